"""Inputs as Python and JSON give them: tensors, arrays, lists, records and data frames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from ops.core.tensor import Tensor
from ops.limits import MAX_RANK
from vectors.cases.codec import decode_tensor
from vectors.models.inputs.blocks import Block, Inputs, Part
from vectors.models.inputs.cells import array_for, numbers
from vectors.models.inputs.columns import Columns, Wanted, is_numbered
from vectors.models.inputs.shapes import fitted, row_width
from vectors.models.onnx.graph import Array, DeclaredInput
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural


def blocks_of(inputs: Iterable[Any], wanted: Wanted) -> Iterator[Block]:
    """The rows of an array or a data frame, or the items of any other iterable."""
    if isinstance(inputs, Inputs):
        yield from inputs.blocks()
    elif _is_frame(inputs):
        yield from filter(len, [_of_frame(inputs, wanted)])
    elif isinstance(inputs, np.ndarray) and len(wanted.ports) == 1 and inputs.ndim and inputs.dtype.kind in "fiub":
        yield from filter(len, [Block((array_for(inputs, wanted.ports[0]),), _numbered)])
    else:
        for row, given in enumerate(inputs):
            yield given if isinstance(given, Block) else one_input(given, wanted, _numbered(row))


def one_input(given: Any, wanted: Wanted, place: str) -> Block:
    """`given` is a tensor, an array, a frame or a record. For a model with several inputs, it may be a sequence."""
    ports = wanted.ports
    try:
        if _is_frame(given):
            return Block.of_one(map(_as_batch, _of_frame(given, wanted).parts, ports), place)
        if len(ports) > 1 and hasattr(given, "_asdict") and wanted.fields_in(given._asdict()):
            given = given._asdict()  # A frame's `itertuples` gives named tuples, in the order of its own columns.
        if isinstance(given, Mapping) or (len(ports) > 1 and hasattr(given, "keys")):  # A frame's row has keys.
            record = {str(name): value for name, value in given.items()}
            targets = wanted.take_target(record)
            values = _take_values(record, wanted)
            return Block.of_one(map(_part, values, ports), place, record, targets)
        if len(ports) == 1:
            return Block.of_one([_part(given, ports[0])], place)
        if (isinstance(given, list | tuple) or np.ndim(given)) and len(given) == len(ports):
            return Block.of_one(map(_part, given, ports), place)
        raise BadInput(f"expected a value for each of the model's inputs: {wanted.listed}")
    except BadInput as error:
        raise error.at(place) from None


def is_tensor(value: Any) -> bool:
    """Whether this is meant for a tensor in JSON."""
    return isinstance(value, dict) and not value.keys().isdisjoint(("dtype", "shape", "data"))


def _part(given: Any, port: DeclaredInput) -> Part:
    """An array is copied, since it waits for its block, and a generator may fill the same array again."""
    if isinstance(given, dict):
        return decode_tensor(given)
    return given if isinstance(given, Tensor) else array_for(given, port).copy()


def _take_values(record: dict[str, Any], wanted: Wanted) -> list[Any]:
    """A value for each of the model's inputs. Only the unused fields stay in the record."""
    ports, names = wanted.ports, wanted.fields_in(record)
    if "input_data" in record and ("input_shapes" in record or not names):
        return _take_input_data(record, ports)
    if record.keys() >= {"dtype", "shape"} or not names:  # A tensor's field `data` is not an input of that name.
        names = ["input"] if len(ports) == 1 and "input" in record else []
    if names:
        return list(map(record.pop, names))
    if record.get("op") == "model.main" and isinstance(record.get("args"), dict):  # `bounds` prints such a case.
        tensors = list(record["args"].values())
    elif list(record) == ["ok"]:  # `decode` and `run --json` print this form.
        tensors = record["ok"] if isinstance(record["ok"], list) else [record["ok"]]
    else:
        tensors = [record.copy()]
    if not all(map(is_tensor, tensors)):
        raise BadInput(f"expected a tensor, or an object with {wanted.listed}, got the fields {brief(list(record))}")
    if len(tensors) != len(ports):
        raise BadInput(f"the model has {plural(len(ports), 'input')}, and this has {len(tensors)}")
    record.clear()
    return tensors


def _take_input_data(record: dict[str, Any], ports: Sequence[DeclaredInput]) -> list[Array]:
    """The `input.json` of ezkl and Giza: one run, with a flat list for each of the model's inputs."""
    data, shapes = record.pop("input_data"), record.pop("input_shapes", None)
    if not (isinstance(data, list) and len(data) == len(ports)):
        raise BadInput(f"expected a list for each of the model's inputs, which has {len(ports)}", "input_data")
    record.pop("output_data", None)
    shapes = shapes if isinstance(shapes, list) and len(shapes) == len(ports) else [None] * len(ports)
    return list(map(_shaped, map(numbers, data), shapes, ports))


def _shaped(flat: Array, shape: Any, port: DeclaredInput) -> Array:
    """The model's own shape comes first, since these files often state one that leaves out or adds an axis."""
    is_shape = isinstance(shape, list) and len(shape) <= MAX_RANK and all(type(n) is int and n > 0 for n in shape)
    stated = [tuple(shape)] if is_shape and prod(shape) == flat.size else []
    known = prod(filter(None, port.shape or ()))
    filled = [tuple(d or flat.size // known for d in port.shape)] if port.shape and port.shape.count(None) == 1 else []
    choices = [flat.shape, *stated, *filled] if row_width(port) else [*stated, flat.shape, *filled]
    return flat.reshape(next((c for c in choices if prod(c) == flat.size and fitted(c, port)), flat.shape))


def _numbered(row: int) -> str:
    return f"input {row + 1}"


def _is_frame(given: Any) -> bool:
    """A data frame is known by what it offers, so that no library of them has to be imported."""
    return hasattr(given, "columns") and hasattr(given, "to_numpy")


def _of_frame(frame: Any, wanted: Wanted) -> Block:
    keys = list(frame.columns)
    if len(set(keys)) < len(keys):
        raise BadInput("two columns of this frame have the same name")
    names = list(map(str, keys))
    columns = Columns(wanted, [""] * len(keys) if is_numbered(names) and not wanted.left_out else names)
    return columns.of_cells([np.asarray(frame[key]) for key in keys], _numbered)


def _as_batch(rows: Any, port: DeclaredInput) -> Any:
    """Flat rows in the shape of one input that holds them all."""
    fit = fitted(rows.shape[1:], port)
    return rows.reshape(len(rows), *fit[0][1:]) if fit and fit[0][:1] == (1,) else rows
