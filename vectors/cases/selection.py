"""The operators and types that a user names."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from fixedpoint import DTypeLike, Format, as_format
from ops.core.traits import CUBIT
from ops.registry import OPERATORS, Operator
from vectors.cases.case import operator_name
from vectors.support.errors import BadInput


def find_operators(names: Iterable[str]) -> list[Operator]:
    """Operators by full name, by the part after the dot where that is unique, or by a pattern such as `fp.*`.

    A slow operator is found only by a name or pattern that begins with its family, such as `sweep`.
    """
    found: dict[str, Operator] = {}
    for name in names:
        pattern = name.lower() if "." in name or "*" in name else f"*.{name.lower()}"
        matches = sorted(known for known in OPERATORS if fnmatchcase(known.lower(), pattern))
        if name in matches:  # `fp.max` and `fp.MAX` differ only in case.
            matches = [name]
        matches = [m for m in matches if not OPERATORS[m].is_slow or pattern.startswith(m.partition(".")[0])]
        if pattern != name.lower():  # `floor` is the number's, though cubit's vectors have one too.
            matches = [match for match in matches if OPERATORS[match].types != CUBIT] or matches
        if len(matches) > 1 and pattern != name.lower():
            raise BadInput(f"{name} could be {' or '.join(matches)}")
        for match in matches or [operator_name(name)]:
            found[match] = OPERATORS[match]
    return list(found.values())


def named_formats(dtype: DTypeLike | Sequence[DTypeLike] | None) -> list[Format]:
    """The distinct formats of one type, several or none. A name may be several, between commas."""
    given = [dtype] if isinstance(dtype, str | Format | type) else dtype or ()
    names = (name for each in given for name in (map(str.strip, each.split(",")) if isinstance(each, str) else [each]))
    return list(dict.fromkeys(map(as_format, names)))


def check_all_used(formats: Sequence[Format], used: Sequence[Format], names: Sequence[str]) -> None:
    """Refuse a type that was asked for, if none of the named operators has it."""
    if unused := [f.name for f in formats if f not in used]:
        raise BadInput(f"there is no implementation of {', '.join(names) or 'anything'} for {', '.join(unused)}")
