"""A model's input as a runner takes it: raw values, which do not name their type, so the model's is assumed."""

import re
from collections.abc import Sequence
from typing import Any

from ops.core.kinds import TensorKind, TupleKind
from vectors.cairo.read.literals import NUMBER, WORD, NoLiteral, read_all
from vectors.cairo.serde import from_felts, from_nested, is_flat
from vectors.models.inputs.blocks import Block
from vectors.models.onnx.graph import DeclaredInput
from vectors.support.errors import BadInput
from vectors.support.text import brief

# A shape and the start of its data, as for cairo1-run; or its one Serde array, of a rank, sizes, a count and data.
starts_arguments = re.compile(
    rf"""\s*+['"]?\[[0-9 ]*+\]\s*+\[\s*+(?:{NUMBER}|{WORD})(?:\s|\]|$)"""
    r"""|\s*+['"]?\[[0-9]++(?: ++[0-9]++){3,}+\]['"]?\s*+$"""
).match
_is_hex = re.compile(r"0[xX][0-9a-fA-F]{1,100}").fullmatch


def read_arguments(line: str, ports: Sequence[DeclaredInput], place: str) -> Block:
    """A line such as `[1 2] [65536 0 196608 0]`."""
    if not all(port.format for port in ports):
        raise BadInput("raw values need the types that a `Model` gives its `inputs`", place=place)
    kind = TupleKind(tuple(TensorKind(port.format) for port in ports))
    try:
        items = read_all(line.strip().strip("'\""))
        is_serde_array = len(items) == 1 and isinstance(items[0], list) and is_flat(items[0])
        return Block.of_one(from_felts(items[0], kind) if is_serde_array else from_nested(items, kind), place)
    except NoLiteral:
        raise BadInput(f"expected a runner's arguments, got {brief(line.strip())}", place=place) from None
    except BadInput as error:
        raise BadInput(f"as a runner's arguments, {error.problem}", place=place) from None


def is_serde(value: Any) -> bool:
    """Whether a JSON value is the felts of `scarb execute`. Real numbers are never written in hex."""
    return isinstance(value, list) and bool(value) and all(isinstance(item, str) and _is_hex(item) for item in value)
