"""Telling cases apart by their ids, and the names of their tests."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from vectors.cases.case import Case
from vectors.cases.codec import encode_sorted_json
from vectors.support.errors import BadInput
from vectors.support.text import brief

ids_in = re.compile(r"(?<![0-9a-f])[0-9a-f]{16}(?![0-9a-f])").findall
"""Finds each `content_id`, which is 16 hex digits, in a test's name or a label."""
is_word = re.compile(r"[A-Za-z0-9_]{1,64}").fullmatch


def name_of_test(case: Case, function: str | None = None) -> str:
    """The name says all that the test's passing shows, so the log of other tests cannot pass for it.

    The case holds the answer that the test expects. `function` is the one that it calls in Orion's place.
    """
    name = f"case_{id_in_name(case)}_{claim_of(case)}"
    return f"{name}_of_{function.replace('::', '__')}" if function else name


def parts_of_name(test: str) -> tuple[str, ...]:
    """The id, the claim and the function in a test's name. Those that it lacks are empty."""
    found = re.fullmatch(r"(?:case_)?(\w+?)(?:_([0-9a-f]{8})(?:_of_(\w+))?)?", test.rpartition("::")[2])
    return found.groups("") if found else ("", "", "")


def claim_of(case: Case) -> str:
    """A hash of the question and the answer."""
    return _digest([case.question, case.answer]).hex()[:8]


def id_in_name(case: Case) -> str:
    """The case's id, or its `content_id` if a Cairo name cannot hold that."""
    return case.id if is_word(case.id) else case.content_id


def select(cases: Iterable[Case], id: str | None = None) -> Case:
    """The only case, or the one with this id. The start of an id will do, and so will a test's name."""
    if id == "":
        raise BadInput("the id is empty")
    start = next(iter(ids_in(id.lower())), id.lower()) if id else ""
    matching = (case for case in cases if case.id == id or case.id.lower().startswith(start))
    distinct = (case for case, is_repeat in with_repeats(matching) if not is_repeat)
    # Without an id, a second case already settles it, so a large file is not read to its end.
    chosen = list(distinct if id else islice(distinct, 2))
    chosen = [case for case in chosen if case.id == id] or chosen[:2]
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
