"""A case's arguments, in the form that a runner takes."""

import json
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from fixedpoint import Unsupported
from fixedpoint.formats import PRIME
from ops.core.kinds import Kind, TupleKind
from vectors.cairo.ids import select
from vectors.cairo.serde import Items, is_flat, signed_felts, to_felts
from vectors.cairo.types import TypeLike, as_kind, holds_matrix, shown_kind
from vectors.cairo.write.calls import call_of
from vectors.cases.case import Case
from vectors.cases.codec import decode_tensor
from vectors.files.reader import load, read_objects
from vectors.files.sources import Source
from vectors.support.errors import BadInput
from vectors.support.text import brief

_SCARB_2_6_REFUSAL = (
    "Scarb 2.6 silently empties; use scarb-cairo-run-serde, which is one Serde array for main to deserialize, "
    "or with a later Scarb scarb-cairo-run-2.7"
)
_CAIRO1_RUN_REFUSAL = "cairo1-run cannot read; use cairo1-run-proof, which is one Serde array for main to deserialize"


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


def _in_memory(kind: Kind, values: Any, refusal: str | None = None) -> Items:
    """`refusal` is for a runner that takes no array inside an array, and says what it would do with one."""
    if holds_matrix(kind):
        raise BadInput("no runner takes a MutMatrix as an argument, since it holds a dictionary")
    items = signed_felts(kind, values, nested=True)
    if refusal and not all(is_flat(item) for item in items if isinstance(item, list)):
        raise BadInput(f"the arguments hold an array of arrays or tensors, which {refusal}")
    return items


def _for_json(item: Any) -> Any:
    """Scarb reads a JSON number as a u64, and a string as a decimal with no sign."""
    if isinstance(item, list):
        return list(map(_for_json, item))
    return item if 0 <= item < 2**64 else str(item % PRIME)


def _spaced(items: Items) -> str:
    """There is no newline at the end, since cairo1-run 1.0.0-rc3 crashes on one."""
    return " ".join(f"[{_spaced(item)}]" if isinstance(item, list) else str(item % PRIME) for item in items)


def _arguments_file(kind: Kind, values: Any) -> str:
    return json.dumps([*map(hex, to_felts(values, kind))]) + "\n"


def _inline_arguments(kind: Kind, values: Any) -> str:
    return ",".join(map(str, signed_felts(kind, values)))


RUNNERS: dict[str, Callable[[Kind, Any], str]] = {
    "scarb-cairo-run": lambda kind, values: json.dumps(_for_json(_in_memory(kind, values, _SCARB_2_6_REFUSAL))),
    "scarb-cairo-run-2.7": lambda kind, values: json.dumps(_for_json(_in_memory(kind, values))),
    "scarb-cairo-run-serde": lambda kind, values: json.dumps(_for_json([to_felts(values, kind)])),
    "scarb-execute": _arguments_file,
    "scarb-execute-inline": _inline_arguments,
    "cairo-execute": _arguments_file,
    "cairo-execute-inline": _inline_arguments,
    "cairo1-run": lambda kind, values: _spaced(_in_memory(kind, values, _CAIRO1_RUN_REFUSAL)),
    "cairo1-run-proof": lambda kind, values: _spaced([to_felts(values, kind)]),
    "snforge": lambda kind, values: "".join(f"{felt}\n" for felt in to_felts(values, kind)),
    "calldata": lambda kind, values: " ".join(map(str, to_felts(values, kind))),
}
"""The forms of arguments by name. Each function takes the tuple type of all arguments, and their values."""
