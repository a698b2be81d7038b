"""Telling cases apart by their ids, and the names of their tests."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from vectors.cases.case import Case
from vectors.cases.codec import encode_sorted_json
from vectors.support.errors import BadInput
from vectors.support.text import brief

ids_in = re.compile(r"(?<![0-9a-f])[0-9a-f]{16}(?![0-9a-f])").findall
"""Finds each `content_id`, which is 16 hex digits, in a test's name or a label."""
is_word = re.compile(r"[A-Za-z0-9_]{1,64}").fullmatch
_name_parts = re.compile(r"(?:case_)?(\w+?)(?:_([0-9a-f]{8})(?:_of_(\w+))?)?").fullmatch


class NameOfTest(NamedTuple):
    """The name of a test says all that its passing shows, so the log of other tests cannot pass for it."""

    id: str
    claim: str
    """A hash of the question and the expected answer."""
    function: str
    """The function that is called in Orion's place, if any, with `__` for `::`."""

    @classmethod
    def of(cls, case: Case, function: str | None = None) -> "NameOfTest":
        """The case holds the answer that the test expects."""
        claim = _digest([case.question, case.answer]).hex()[:8]
        return cls(id_in_name(case), claim, (function or "").replace("::", "__"))

    @classmethod
    def read(cls, path: str) -> "NameOfTest":
        """The parts that a name lacks are empty."""
        found = _name_parts(path.rpartition("::")[2])
        return cls(*found.groups("")) if found else cls("", "", "")

    def __str__(self) -> str:
        name = f"case_{self.id}_{self.claim}"
        return f"{name}_of_{self.function}" if self.function else name


def id_in_name(case: Case) -> str:
    """The case's id, or its `content_id` if a Cairo name cannot hold that."""
    return case.id if is_word(case.id) else case.content_id


def select(cases: Iterable[Case], id: str | None = None) -> Case:
    """The only case, or the one with this id. The start of an id will do, and so will a test's name."""
    if id == "":
        raise BadInput("the id is empty")
    start = next(iter(ids_in(id.lower())), id.lower()) if id else ""
    exact, chosen = None, list[Case]()
    for case, is_repeat in with_repeats(case for case in cases if case.id == id or case.id.lower().startswith(start)):
        if case.id == id:
            exact = exact or case
        elif not is_repeat and len(chosen) < 2:
            chosen.append(case)
        if len(chosen) == 2 and not id:
            break
    if exact:
        return exact
    if not chosen:
        raise BadInput(f"no case has the id {brief(id)}" if id else "there is no case")
    if len(chosen) > 1:
        examples = " and ".join(brief(case.id) for case in chosen)
        raise BadInput(f"there are several cases, such as {examples}; give an --id")
    return chosen[0]


def with_repeats(cases: Iterable[Case], id_of: Callable[[Case], str] = lambda c: c.id) -> Iterator[tuple[Case, bool]]:
    """Each case, and whether it came before. Raises `BadInput` if one id stands for two different cases."""
    seen: dict[str, tuple[bytes, bytes | None, str]] = {}
    for case in cases:
        question, answer = _digest(case.question), _digest(case.answer) if case.answer else None
        if (id := id_of(case)) not in seen:
            seen[id] = question, answer, case.place
            yield case, False
            continue
        earlier_question, earlier_answer, place = seen[id]
        if (answer is None) != (earlier_answer is None):  # A case without an answer expects the twin's.
            twin = _digest(case.answered().answer)
            answer, earlier_answer = answer or twin, earlier_answer or twin
        if (question, answer) != (earlier_question, earlier_answer):
            raise BadInput(f"{place or 'an earlier case'} has this id too, and differs", "id", case.place)
        yield case, True


def _digest(value: Any) -> bytes:
    """`with_repeats` keeps this in place of the value, since a folder's cases may not fit in memory together."""
    return hashlib.sha256(encode_sorted_json(value)).digest()
