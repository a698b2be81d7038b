"""A case's arguments, as each runner takes them."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from fixedpoint import Unsupported
from fixedpoint.formats import PRIME
from ops.kinds import Kind, TupleKind
from vectors.cairo.calls import call_of
from vectors.cairo.nesting import Items, is_flat, nested
from vectors.cairo.serde import signed_felts, to_felts
from vectors.cairo.types import TypeLike, as_kind, shown_kind
from vectors.cases import Case
from vectors.errors import BadInput, brief


def _spaced(items: Items) -> str:
    return " ".join(f"[{_spaced(item)}]" if isinstance(item, list) else str(item % PRIME) for item in items)


def _json_items(items: Items) -> Items:
    """Scarb reads a JSON number as a u64, and a string as a decimal with no sign."""
    return [
        _json_items(item) if isinstance(item, list) else item if 0 <= item < 2**64 else str(item % PRIME)
        for item in items
    ]


def _one_deep(items: Items, refusal: str) -> Items:
    if not all(is_flat(item) for item in items if isinstance(item, list)):
        raise BadInput(f"the arguments hold an array of arrays or tensors, which {refusal}")
    return items


def _scarb_cairo_run(kind: Kind, values: Any) -> str:
    refusal = (
        "Scarb 2.6 silently empties; use scarb-cairo-run-serde, which is one Serde array for main to deserialize, "
        "or with a later Scarb scarb-cairo-run-2.7"
    )
    return json.dumps(_json_items(_one_deep(nested(kind, values), refusal)))


def _cairo1_run(kind: Kind, values: Any) -> str:
    refusal = "cairo1-run cannot read; use cairo1-run-proof, which is one Serde array for main to deserialize"
    return _spaced(_one_deep(nested(kind, values), refusal))


def _hex_file(kind: Kind, values: Any) -> str:
    return json.dumps([*map(hex, to_felts(values, kind))]) + "\n"


def _inline(kind: Kind, values: Any) -> str:
    return ",".join(map(str, signed_felts(kind, values)))


# Only files that may end in a newline do: cairo1-run 1.0.0-rc3 crashes on one.
RUNNERS: dict[str, Callable[[Kind, Any], str]] = {
    "scarb-cairo-run": _scarb_cairo_run,
    "scarb-cairo-run-2.7": lambda kind, values: json.dumps(_json_items(nested(kind, values))),
    "scarb-cairo-run-serde": lambda kind, values: json.dumps(_json_items([to_felts(values, kind)])),
    "scarb-execute": _hex_file,
    "scarb-execute-inline": _inline,
    "cairo-execute": _hex_file,
    "cairo-execute-inline": _inline,
    "cairo1-run": _cairo1_run,
    "cairo1-run-proof": lambda kind, values: _spaced([to_felts(values, kind)]),
    "snforge": lambda kind, values: "".join(f"{felt}\n" for felt in to_felts(values, kind)),
    "calldata": lambda kind, values: _spaced(to_felts(values, kind)),
}


def encode(case: Case, runner: str) -> str:
    """The arguments of a `main` that has the operator's parameters, in its order.

    >>> encode(Case("fp.mul", "fp16x16", {"a": "-98304", "b": "1"}), "cairo1-run")
    '98304 1 1 0'
    """
    try:
        call = call_of(case)
        return encode_values(call.arguments(case), runner, [parameter.kind for parameter in call.parameters])
    except Unsupported as reason:
        raise BadInput(str(reason), place=case.place) from None


def encode_values(values: Sequence[Any], runner: str, types: Sequence[TypeLike] | None = None) -> str:
    """`encode` for Python values, such as a model's input. Only an Option needs the types named."""
    if (write := RUNNERS.get("-".join(runner.lower().replace("_", " ").split()))) is None:
        raise BadInput(f"expected one of {', '.join(RUNNERS)}, got {brief(runner)}", "runner")
    return write(TupleKind(tuple(map(shown_kind, values) if types is None else map(as_kind, types))), values)
