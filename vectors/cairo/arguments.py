"""A case's arguments, in the form that a runner takes. Each form is in its runner's module."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from fixedpoint import Unsupported
from ops.core.kinds import TupleKind
from vectors.cairo.calls import call_of
from vectors.cairo.runners import RUNNERS
from vectors.cairo.selection import select
from vectors.cairo.types import TypeLike, as_kind, shown_kind
from vectors.cases.case import Case
from vectors.cases.codec import decode_tensor
from vectors.files.reader import load, read_objects
from vectors.files.sources import Source
from vectors.support.errors import BadInput
from vectors.support.text import brief


def encode(case: Case, runner: str) -> str:
    """The arguments of a `main` that has the operator's parameters, in its order.

    >>> encode(Case("fp.mul", "fp16x16", {"a": "-98304", "b": "1"}), "cairo1-run")
    '98304 1 1 0'
    """
    try:
        call = call_of(case)
        return encode_values(case.arguments(), runner, [parameter.kind for parameter in call.parameters])
    except Unsupported as reason:
        raise BadInput(str(reason), place=case.place) from None


def encode_values(values: Sequence[Any], runner: str, types: Sequence[TypeLike] | None = None) -> str:
    """`encode` for Python values, such as a model's input. Only an Option needs the types named."""
    if (write := RUNNERS.get("-".join(runner.lower().replace("_", " ").split()))) is None:
        raise BadInput(f"expected one of {', '.join(RUNNERS)}, got {brief(runner)}", "runner")
    return write(TupleKind(tuple(map(shown_kind, values) if types is None else map(as_kind, types))), values)


def encode_file(source: Source, runner: str, id: str | None = None) -> str:
    """`encode` for the case in a file. A file of tensors gives an argument for each; `fpvec decode` writes one."""
    if Path(source).is_dir():
        return encode(select(load(source), id), runner)
    objects = read_objects(source)
    first = next(objects, None)
    found = chain([first] if first else [], objects)
    if not (first and _tensors_in(first[1])):
        return encode(select((Case.from_json(value, place) for place, value in found), id), runner)
    if id is not None:
        raise BadInput("this file holds tensors, which have no ids", "--id")
    tensors: list[Any] = []
    for place, value in found:
        try:
            tensors += map(decode_tensor, _tensors_in(value) or [value])
        except BadInput as error:
            raise error.at(place) from None
    return encode_values(tensors, runner)


def _tensors_in(value: Any) -> list[Any]:
    """What looks like tensors in a JSON value: itself, or its answer."""
    if type(value) is not dict or "op" in value:
        return []
    answer = value.get("ok", value)
    items = answer if type(answer) is list else [answer]
    return items if all(type(item) is dict and not item.keys().isdisjoint(("shape", "data")) for item in items) else []
