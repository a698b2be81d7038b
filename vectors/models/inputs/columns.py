"""Which columns of a table, or fields of a record, go to each of a model's inputs."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

from vectors.models.inputs.blocks import Block
from vectors.models.inputs.cells import position_finder
from vectors.models.inputs.shapes import fitted, row_width, wrong_shape_message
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
        wanted.has_met_names = True
        self.names, ports = names, wanted.ports
        self.target = None if wanted.target is None else self._index(wanted.target, "--target")
        left_out = {self.target, *(self._index(name, "--drop") for name in wanted.drop)}
        free = [index for index in range(len(names)) if index not in left_out]
        self.indices = self._shared_out(ports, free)
        """For each of the model's inputs, its columns."""
        pairs = [(port, index) for port, indices in zip(ports, self.indices, strict=True) for index in indices]
        self.reals = [index for port, index in pairs if port.categories is None]
        self.texts = {index: position_finder(port.categories) for port, index in pairs if port.categories is not None}
        self._unused = tuple(names[index] for index in sorted(set(free) - {*self.reals, *self.texts}))
        self._labels = [list(map(self.label, indices)) for indices in self.indices]

    def label(self, index: int) -> str:
        return f"column {index + 1}, {brief(self.names[index])}" if self.names[index] else f"column {index + 1}"

    def block(self, rows: Array, targets: Sequence[Any] | None, place: Callable[[int], str]) -> Block:
        """`rows` has every column, with each text as its position."""
        everything = list(range(len(self.names)))
        parts = tuple(rows if indices == everything else rows.take(indices, 1) for indices in self.indices)
        return Block(parts, place, self._unused, targets, self._labels)

    def _index(self, name: str, option: str) -> int:
        if (index := find(name, self.names)) is not None:
            return index
        if name.isdecimal() and len(name) < 10 and 0 < int(name) <= len(self.names):
            return int(name) - 1
        hint = suggestion(name, self.names) or f"; give a name in the header, or a number from 1 to {len(self.names)}"
        raise BadInput(f"there is no column {brief(name)}{hint}", option)

    def _shared_out(self, ports: Sequence[DeclaredInput], free: list[int]) -> list[list[int]]:
        """ONNX does not name the columns of a lone input, so it takes them as they stand if their number is right."""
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
        if not all(widths) or sum(widths) != len(free):
            listed = ", ".join(brief(port.name) for port in ports)
            raise BadInput(f"the model's inputs are {listed}, and this has {plural(len(free), 'column')} without names")
        return [free[start:stop] for start, stop in pairwise([0, *accumulate(widths)])]


def is_numbered(names: Sequence[str]) -> bool:
    """This is how pandas labels the columns of a frame that was made from an array."""
    return list(names) == list(map(str, range(len(names))))


def _matching(name: str, names: Iterable[str]) -> list[int]:
    """Where a name stands; or else where it does but for letter case and punctuation, which exporters change."""
    listed, key = list(names), _key(name)
    exact = [index for index, other in enumerate(listed) if other == name]
    return exact or [index for index, other in enumerate(listed) if key and _key(other) == key]


def find(name: str, names: Iterable[str]) -> int | None:
    if len(indices := _matching(name, names)) > 1:
        raise BadInput(f"{len(indices)} columns or fields are named {brief(name)}")
    return next(iter(indices), None)


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def _named(port: DeclaredInput, names: Sequence[str]) -> list[int]:
    """The column of an input's name. One of several elements takes those of its name and a number, as in `a_0`."""
    if (width := row_width(port)) in (1, None) and (index := find(port.name, names)) is not None:
        return [index]
    pattern = re.compile(re.escape(_key(port.name)) + r"_?(\d{1,9})")
    found = {int(match[1]): index for index, name in enumerate(names) if (match := pattern.fullmatch(_key(name)))}
    return [found[number] for number in sorted(found)] if width in (len(found), None) else []
