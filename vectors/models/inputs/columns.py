"""Which columns of a table, or fields of a record, go to each of a model's inputs."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from msgspec.structs import replace

from vectors.models.inputs.blocks import Block
from vectors.models.inputs.cells import number_of, numbers, position_finder
from vectors.models.inputs.shapes import fitted, is_open_vector, row_width, wrong_shape_message
from vectors.models.onnx.graph import Array, DeclaredInput
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural, suggestion


@dataclass
class Wanted:
    """What is to be read: the model's inputs, a target, and all but the columns to drop."""

    ports: Sequence[DeclaredInput]
    target: str | None = None
    drop: Sequence[str] = ()
    has_met_names: bool = field(default=False, init=False)
    """Whether anything was read that has columns or fields."""

    @property
    def left_out(self) -> list[str]:
        return list(dict.fromkeys([*self.drop, *([] if self.target is None else [self.target])]))

    @property
    def width(self) -> int | None:
        """How many columns a table has if it holds nothing else, unless the model leaves that open."""
        widths = list(map(row_width, self.ports))
        return None if None in widths else sum(filter(None, widths)) + len(self.left_out)

    @property
    def listed(self) -> str:
        return " and ".join(brief(port.name) for port in self.ports)

    def divided(self, names: Sequence[str], *, has_order: bool = True) -> tuple[int | None, list[int]]:
        """Which of these columns or fields is the target, and which are free for the model."""
        self.has_met_names = True
        target = None if self.target is None else _index(self.target, names, "--target", has_order)
        left_out = {target, *(_index(name, names, "--drop", has_order) for name in self.drop)}
        return target, [index for index in range(len(names)) if index not in left_out]

    def take_target(self, record: dict[str, Any]) -> list[Any] | None:
        """Remove the fields that are to be left out. If there is a target, return its value in a list."""
        if self.target is None and not self.drop:
            return None
        names, values = list(record), list(record.values())
        target, free = self.divided(names, has_order=False)  # The next record may list its fields otherwise.
        record.clear()
        record.update((names[index], values[index]) for index in free)
        return None if target is None else [values[target]]

    def fields_in(self, record: dict[str, Any]) -> list[str]:
        """The field for each of the model's inputs, or none if one is lacking."""
        if all(port.name in record for port in self.ports):
            return [port.name for port in self.ports]
        names = list(record)
        found = [names[index] for port in self.ports for index in _find(port.name, names)]
        return found if len(set(found)) == len(self.ports) else []

    def is_named_by(self, names: Sequence[str]) -> bool:
        """Whether these are sure to be a header, whatever their number."""
        named = [name for name in self.left_out if not name.isdecimal()]
        if named and all(_matching(name, names) for name in named):
            return True
        are_labels = is_numbered(names[1:]) or all(name[:1].isalpha() for name in names[1:])
        is_after_index = len(names) - 1 == self.width and not names[0] and are_labels
        return is_after_index or all(_named(port, names) for port in self.ports)


class Columns:
    """The use of each column of one table. A column with no name has an empty one."""

    def __init__(self, wanted: Wanted, names: Sequence[str]) -> None:
        self.names = names
        self.target, free = wanted.divided(names)
        self._indices = self._shared_out(wanted, free)
        """For each of the model's inputs, its columns."""
        self.port_of = {index: port for port, its in zip(wanted.ports, self._indices, strict=True) for index in its}
        self._unused = tuple(names[index] for index in free if index not in self.port_of)
        self._labels = [list(map(self._label, indices)) for indices in self._indices]

    def of_numbers(self, rows: Array, place: Callable[[int], str]) -> Block:
        """`rows` has every column, with each text as its position."""
        everything = list(range(len(self.names)))
        parts = tuple(rows if indices == everything else rows.take(indices, 1) for indices in self._indices)
        targets = None if self.target is None else rows[:, self.target].tolist()
        return Block(parts, place, self._unused, targets, self._labels)

    def of_cells(
        self, columns: Sequence[Any], place: Callable[[int], str], to_number: Callable[[Any], float] = number_of
    ) -> Block:
        """`columns` has the cells of every column. Those of a frame may be arrays of numbers already."""
        rows = np.zeros((len(columns[0]) if columns else 0, len(columns)), order="F")
        for index, port in self.port_of.items():
            try:
                if port.categories is not None:
                    rows[:, index] = list(map(position_finder(port.categories), columns[index]))
                elif isinstance(columns[index], np.ndarray) and columns[index].dtype.kind not in "OSTU":
                    rows[:, index] = numbers(columns[index])
                else:
                    rows[:, index] = list(map(to_number, columns[index]))
            except BadInput as error:
                raise error.within(self._label(index)) from None
        block = self.of_numbers(rows, place)
        return block if self.target is None else replace(block, targets=list(columns[self.target]))

    def _label(self, index: int) -> str:
        return f"column {index + 1}, {brief(self.names[index])}" if self.names[index] else f"column {index + 1}"

    def _shared_out(self, wanted: Wanted, free: list[int]) -> list[list[int]]:
        """ONNX does not name the columns of a lone input, so it takes them as they stand if their number is right."""
        ports = wanted.ports
        names, widths = [self.names[index] for index in free], [row_width(port) or 0 for port in ports]
        if len(ports) == 1 and fitted((len(free),), ports[0]):
            return [free]
        if all(by_name := [_named(port, names) for port in ports]):
            return [[free[index] for index in indices] for indices in by_name]
        if len(ports) == 1:
            if len(free) == widths[0] + 1 and not names[0] and all(names[1:]):
                return [free[1:]]  # This is how pandas writes its index.
            hint = "; leave out a column with --drop, or name it with --target" if len(free) > widths[0] > 0 else ""
            raise BadInput(wrong_shape_message((len(free),), ports[0]) + hint)
        if any(names):
            port = ports[by_name.index([])]
            hint = suggestion(port.name, names) or "; to take the columns in order, pass over the header"
            if (width := row_width(port) or 0) > 1:
                hint = f"; it takes {width}, named as {brief(f'{port.name}_0')} is"
            raise BadInput(f"no column is named after the model's input {brief(port.name)}{hint}")
        widths = [1 if is_open_vector(port) else width for port, width in zip(ports, widths, strict=True)]
        if not all(widths) or sum(widths) != len(free):
            raise BadInput(f"the model takes {wanted.listed}, and this has {plural(len(free), 'column')} without names")
        return [free[start:stop] for start, stop in pairwise([0, *accumulate(widths)])]


def is_numbered(names: Sequence[str]) -> bool:
    """This is how pandas labels the columns of a frame that was made from an array."""
    return list(names) == list(map(str, range(len(names))))


def _matching(name: str, names: Iterable[str]) -> list[int]:
    """Where a name stands; or else where it does but for letter case and punctuation, which exporters change."""
    listed, key = list(names), _key(name)
    exact = [index for index, other in enumerate(listed) if other == name]
    return exact or [index for index, other in enumerate(listed) if key and _key(other) == key]


def _find(name: str, names: Iterable[str]) -> list[int]:
    """As `_matching`, where a name may stand only once."""
    if len(indices := _matching(name, names)) > 1:
        raise BadInput(f"{len(indices)} columns or fields are named {brief(name)}")
    return indices


def _index(name: str, names: Sequence[str], option: str, has_order: bool) -> int:
    """The column or field that an option gives by its name, or the column that it gives by its number."""
    if found := _find(name, names):
        return found[0]
    if not has_order:
        raise BadInput(f"no field is named {brief(name)}{suggestion(name, names)}", option)
    if name.isdecimal() and len(name) < 10 and 0 < int(name) <= len(names):
        return int(name) - 1
    hint = suggestion(name, names) or f"; give its name, or a number from 1 to {len(names)}"
    raise BadInput(f"there is no column {brief(name)}{hint}", option)


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def _named(port: DeclaredInput, names: Sequence[str]) -> list[int]:
    """The column of an input's name. One of several elements takes those of its name and a number, as in `a_0`."""
    if (width := row_width(port)) in (1, None) and (indices := _find(port.name, names)):
        return indices
    pattern = re.compile(re.escape(_key(port.name)) + r"_?(\d{1,9})")
    found = {int(match[1]): index for index, name in enumerate(names) if (match := pattern.fullmatch(_key(name)))}
    return [found[number] for number in sorted(found)] if width in (len(found), None) else []
