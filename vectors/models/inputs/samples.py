"""Inputs as Python gives them: tensors, arrays, lists, mappings and data frames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import nan
from types import NoneType
from typing import Any

import numpy as np

from ops.core.tensor import Tensor
from vectors.models.inputs.blocks import Block, Inputs, Part, Sample
from vectors.models.inputs.cells import number_of, position_finder
from vectors.models.inputs.columns import Columns, Wanted, find, is_numbered
from vectors.models.inputs.shapes import fitted
from vectors.models.onnx.graph import Array, DeclaredInput
from vectors.support.errors import BadInput
from vectors.support.text import brief, suggestion

_NUMBERS = (int, float, np.floating, np.integer, np.bool_, NoneType)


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
            yield given if isinstance(given, Block) else sample_of(given, wanted, _numbered(row)).as_block()


def sample_of(given: Any, wanted: Wanted, place: str) -> Sample:
    """`given` is a tensor, an array or a frame. For several inputs, it is a mapping by name or a sequence in order."""
    if isinstance(given, Sample):
        return given
    ports = wanted.ports
    try:
        if _is_frame(given):
            return Sample(tuple(map(_as_batch, _of_frame(given, wanted).parts, ports)), place)
        if len(ports) > 1 and hasattr(given, "_asdict") and field_names(given._asdict(), ports):
            given = given._asdict()  # A frame's `itertuples` gives named tuples, in the order of its own columns.
        if isinstance(given, Mapping) or (len(ports) > 1 and hasattr(given, "keys")):  # A frame's row has keys.
            record = {str(name): value for name, value in given.items()}
            target = take_target(record, wanted)
            if names := field_names(record, ports):
                parts = tuple(part_of(record[name], port) for name, port in zip(names, ports, strict=True))
                return Sample(parts, place, tuple(name for name in record if name not in names), target)
        elif len(ports) == 1:
            return Sample((part_of(given, ports[0]),), place)
        elif (isinstance(given, list | tuple) or np.ndim(given)) and len(given) == len(ports):
            return Sample(tuple(map(part_of, given, ports)), place)
        raise BadInput(f"expected a value for each of the model's inputs: {', '.join(brief(p.name) for p in ports)}")
    except BadInput as error:
        raise error.at(place) from None


def field_names(record: Mapping[str, Any], ports: Sequence[DeclaredInput]) -> list[str]:
    """The field for each of the model's inputs, or none if one is lacking."""
    if all(port.name in record for port in ports):
        return [port.name for port in ports]
    names, indices = list(record), [find(port.name, record) for port in ports]
    return [] if None in indices else [names[index or 0] for index in indices]


def take_target(record: dict[str, Any], wanted: Wanted) -> Any:
    """Remove the fields that are to be left out, and return the target's value, if there is to be one."""
    wanted.has_met_names, target = True, None
    for name in wanted.left_out:
        if (index := find(name, record)) is None:
            option = "--target" if name == wanted.target else "--drop"
            raise BadInput(f"nothing here is named {brief(name)}{suggestion(name, record)}", option)
        value = record.pop(list(record)[index])
        if name == wanted.target:
            target = nan if value is None else value
    return target


def part_of(given: Any, port: DeclaredInput) -> Part:
    """An array is copied, since it waits for its block, and a generator may fill the same array again."""
    return given if isinstance(given, Tensor) else array_for(given, port).copy()


def array_for(given: Any, port: DeclaredInput) -> Array:
    """Real numbers or, for an input that is text, positions."""
    if port.categories is None:
        return numbers(given)
    cells = np.array(given, object)
    if any(isinstance(cell, list | dict) for cell in cells.ravel()):
        raise BadInput(f"expected text in rows of equal length, got {brief(given)}")
    return np.fromiter(map(position_finder(port.categories), cells.ravel()), float).reshape(cells.shape)


def numbers(given: Any) -> Array:
    """An array, from one or from nested lists of numbers. `None` is a missing number, and so is a masked one."""
    if isinstance(given, np.ndarray | np.generic) and not given.dtype.hasobject:
        if given.dtype.kind not in "fiub":
            raise BadInput(f"expected real numbers, got an array of {given.dtype}")
        return np.where(given.mask, nan, given) if hasattr(given, "mask") else np.asarray(given)
    try:
        # Left to itself, NumPy would read text as numbers.
        items = np.array(given, object)
        if all(issubclass(kind, _NUMBERS) for kind in set(map(type, items.ravel()))):
            return items.astype(np.float64)
    except (ValueError, OverflowError):
        pass
    raise BadInput(f"expected real numbers in rows of equal length, got {brief(given)}")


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
    rows = np.zeros((len(frame), len(keys)), order="F")
    for index in (*columns.reals, *columns.texts):
        cells = np.asarray(frame[keys[index]])
        try:
            if index in columns.texts or cells.dtype.kind in "OSTU":
                cells = np.fromiter(map(columns.texts.get(index, number_of), cells), float)
            rows[:, index] = numbers(cells)
        except BadInput as error:
            raise error.within(columns.label(index)) from None
    targets = None if columns.target is None else list(frame[keys[columns.target]])
    return columns.block(rows, targets, _numbered)


def _as_batch(rows: Any, port: DeclaredInput) -> Any:
    """Flat rows in the shape of one input that holds them all."""
    fit = fitted(rows.shape[1:], port)
    return rows.reshape(len(rows), *fit[0][1:]) if fit and fit[0][:1] == (1,) else rows
