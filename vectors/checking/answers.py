"""Another implementation's answers, joined to their cases by id."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from vectors.cases.case import QUESTION, Case, read_entry
from vectors.checking.differences import Difference, identical
from vectors.checking.findings import Finding
from vectors.files.reader import read_objects
from vectors.files.sources import Source
from vectors.support.errors import BadInput
from vectors.support.text import brief


class Answer(NamedTuple):
    id: str
    answer: dict[str, Any]
    """One of `ok`, `panic` and `unsupported` with its value, as in a case."""
    place: str = ""
    repeats: Mapping[str, Any] = {}
    """Those of its case's `op`, `dtype` and `args` that it repeats."""

    @classmethod
    def from_json(cls, value: Any, place: str = "") -> "Answer":
        """An object with an `id` and an answer. It may repeat its case's fields, which then stand in for the id."""
        if type(value) is dict and "id" not in value and "args" in value:
            value = {"id": Case.from_json(value, place).id, **value}
        entry, answer = read_entry(value, ("id",), place)
        if not answer:
            raise BadInput("there is no answer: give ok, panic or unsupported", "ok", place)
        return cls(entry.id, answer, place, {name: getattr(entry, name) for name in QUESTION if name in value})

    def other_question(self, case: Case) -> Difference | None:
        """Where the fields that it repeats are not this case's."""
        for name, value in self.repeats.items():
            if not identical(own := case.question[name], value):
                return Difference("invalid", name, brief(own), f"an answer to another case, with {brief(value)}")
        return None


def load_answers(*sources: Source) -> Iterator[Answer]:
    """The answers in files and folders, lazily. `-` is standard input. Raises `BadInput`, a `ValueError`."""
    return (Answer.from_json(value, place) for place, value in read_objects(*sources))


def questions(cases: Iterable[Case]) -> Iterator[dict[str, Any]]:
    """Each case as JSON without its answer, for an implementation that should not see it."""
    return ({"id": case.id, **case.question} for case in cases)


class Join:
    """Pairs cases with answers in any order. It reads ahead only as needed, so answers in order are not held."""

    def __init__(self, answers: Iterable[Answer | dict[str, Any]]) -> None:
        self._unread = (answer if isinstance(answer, Answer) else Answer.from_json(answer) for answer in answers)
        self._waiting: defaultdict[str, deque[Answer]] = defaultdict(deque)
        self._asked: dict[str, str] = {}
        """Each id so far, and the id that its case's content gives."""

    def pairs(self, cases: Iterable[Case]) -> Iterator[tuple[Case, Answer | None, bool]]:
        """Each case, its answer if there is one, and whether the vectors have had this case before."""
        for case in cases:
            key, content = case.id.lower(), case.content_id
            again = key in self._asked
            if self._asked.setdefault(key, content) != content:
                raise BadInput(f"an earlier case with other content is also {brief(case.id)}", "id", case.place)
            yield case, self._take(key, content), again

    def _take(self, *keys: str) -> Answer | None:
        for key in keys:
            if waiting := self._waiting.get(key):
                return waiting.popleft()
        for answer in self._unread:
            if answer.id.lower() in keys:
                return answer
            self._waiting[answer.id.lower()].append(answer)
        return None

    def left_over(self) -> Iterator[Finding]:
        """Once all cases are paired, the answers that none took."""
        for answers in (*self._waiting.values(), self._unread):
            for answer in answers:
                if answer.id.lower() in self._asked:
                    yield Finding("repeated", answer.id, place=answer.place, reason="this id is already answered")
                else:
                    yield Finding("unknown", answer.id, place=answer.place, reason="no case has this id")
