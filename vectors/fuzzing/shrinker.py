"""Making a case smaller while a port still gets it wrong.

It works on the JSON form of the arguments, so it serves every operator. The twin refuses changes that make no sense.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from math import prod
from time import monotonic
from typing import Any, TypeAlias

from fixedpoint.formats import FixedFormat
from vectors.cases.case import Case
from vectors.cases.codec import encode_json
from vectors.support.bisection import last_where

_Path: TypeAlias = tuple[str | int, ...]
_Change: TypeAlias = dict[_Path, Any]
"""New values for some places in the arguments."""

_is_element = re.compile(r"-?[0-9]+").fullmatch
_MOST_TRIES = 3000
_MOST_SECONDS = 20
_ANSWER_GROWTH = 1000  # An answer may grow by so many bytes, as when a smaller step makes a longer range.
_SINGLE_INDICES = 8  # Up to this length, each index of an axis is tried alone, and each is left out.


class _Spent(Exception):
    """The tries or the time for shrinking have run out."""


class Shrinker:
    """Asks about ever smaller cases, until none differs. The last that differs is the smallest."""

    def __init__(self, case: Case, still_differs: Callable[[Case], bool]) -> None:
        self._case, self._still_differs = case, still_differs
        self._tried, self._deadline = {case.content_id}, monotonic() + _MOST_SECONDS
        self._longest_answer = len(encode_json(case.answer)) + _ANSWER_GROWTH
        self._simplest = ("0", str(case.format.one if isinstance(case.format, FixedFormat) else 1))

    def run(self) -> None:
        before = None
        with suppress(_Spent):
            while before is not self._case:
                before = self._case
                while self._take_first(_structural_changes(self._case.args)):
                    pass
                self._take_first(self._uniform_tensors())
                for path, value in list(_values(self._case.args)):
                    self._simplify(path, value)

    def _take_first(self, changes: Iterable[_Change]) -> bool:
        """Make the first change after which the port still differs."""
        for change in changes:
            if len(self._tried) > _MOST_TRIES or monotonic() > self._deadline:
                raise _Spent
            args = reduce(lambda whole, item: _replaced(whole, *item), change.items(), self._case.args)
            candidate = Case(self._case.op, self._case.dtype, args)
            if self._case.bound:
                candidate = candidate.bound_to(self._case.bound)
            if candidate.id in self._tried:
                continue
            self._tried.add(candidate.id)
            try:
                candidate = candidate.answered()
            except ValueError:
                continue
            is_fit = candidate.unsupported is None and len(encode_json(candidate.answer)) <= self._longest_answer
            if is_fit and self._still_differs(candidate):
                self._case = candidate
                return True
        return False

    def _uniform_tensors(self) -> Iterator[_Change]:
        for path, tensor in _tensors(self._case.args):
            data = tensor["data"]
            if len(data) > 1 and any(value not in self._simplest for value in data):
                yield from ({(*path, "data"): [value] * len(data)} for value in self._simplest)

    def _simplify(self, path: _Path, value: Any) -> None:
        if value is True:
            self._take_first([{path: False}])
        elif type(value) is int:
            self._lower(path, abs(value), lambda size: -size if value < 0 else size)
        elif type(value) is str and _is_element(value):
            simpler = self._simplest[: self._simplest.index(value)] if value in self._simplest else self._simplest
            if not self._take_first({path: other} for other in simpler) and value not in self._simplest:
                sign = "-" if value[0] == "-" and not self._take_first([{path: value[1:]}]) else ""
                self._lower(path, abs(int(value)), lambda size: f"{sign}{size}")

    def _lower(self, path: _Path, size: int, spelled: Callable[[int], Any]) -> None:
        """Try the least magnitudes, and then bisect. That ends on the boundary if the fault has one."""
        if not self._take_first({path: spelled(small)} for small in range(min(size, 4))) and size > 4:
            last_where(lambda middle: self._take_first([{path: spelled(middle)}]), size, 3)


def _replaced(whole: Any, path: _Path, value: Any) -> Any:
    if not path:
        return value
    copy = whole.copy()
    copy[path[0]] = _replaced(whole[path[0]], path[1:], value)
    return copy


def _is_tensor(value: Any) -> bool:
    return type(value) is dict and "shape" in value and "data" in value


def _parts(value: Any, path: _Path = ()) -> Iterator[tuple[_Path, Any]]:
    """A value and all within it, each with its place. A tensor is one part."""
    yield path, value
    if type(value) in (list, dict) and not _is_tensor(value):
        for key, part in value.items() if type(value) is dict else enumerate(value):
            yield from _parts(part, (*path, key))


def _tensors(args: dict[str, Any]) -> list[tuple[_Path, dict[str, Any]]]:
    return [(path, part) for path, part in _parts(args) if path and _is_tensor(part)]


def _values(args: dict[str, Any]) -> Iterator[tuple[_Path, Any]]:
    """Each part, with a tensor's elements in place of it."""
    for path, part in _parts(args):
        yield from _parts(part["data"], (*path, "data")) if path and _is_tensor(part) else [(path, part)]


def _structural_changes(args: dict[str, Any]) -> Iterator[_Change]:
    """Fewer items, shorter axes and lower ranks. Sizes that are equal may have to stay so, and are cut together."""
    lists = [(path, part) for path, part in _parts(args) if type(part) is list and len(path) == 1]
    for group in _together_then_alone([(len(items), (path, items)) for path, items in lists]):
        for kept in _selections(len(group[0][1])):
            yield {path: [items[index] for index in kept] for path, items in group}

    tensors = dict(_tensors(args))
    axes = [(size, (path, axis)) for path, tensor in tensors.items() for axis, size in enumerate(tensor["shape"])]
    from_back = [((size, len(tensors[path]["shape"]) - axis), (path, axis)) for size, (path, axis) in axes]
    for places in (*_together_then_alone(from_back), *_together_then_alone(axes)):
        path, axis = places[0]
        for kept in filter(None, _selections(tensors[path]["shape"][axis])):
            cut: _Change = {}
            for path, axis in places:
                cut[path] = _cut(cut.get(path, tensors[path]), axis, kept)
            yield cut

    for places in _together_then_alone([entry for entry in from_back if entry[0][0] == 1]):
        squeezed: _Change = {
            (*path, "shape"): shape[:axis] + shape[axis + 1 :]
            for path, axis in places
            if len(shape := tensors[path]["shape"]) > 1
        }
        yield squeezed
        if type(args.get("axis")) is int and args["axis"] > 0 and squeezed:
            yield squeezed | {("axis",): args["axis"] - 1}


def _together_then_alone(keyed: list[tuple[Any, Any]]) -> list[list[Any]]:
    """The groups of items that share a key, and then each item by itself."""
    groups: dict[Any, list[Any]] = {}
    for key, item in keyed:
        groups.setdefault(key, []).append(item)
    return [group for group in groups.values() if len(group) > 1] + [[item] for _, item in keyed]


def _selections(length: int) -> list[list[int]]:
    """Ways to keep fewer than all of some indices, the boldest first."""
    every = list(range(length)) if length < 1 << 20 else []  # An empty tensor may have a vast dimension.
    ways = [every[: length // 2], every[length // 2 :]]
    if length <= _SINGLE_INDICES:
        ways = [*([index] for index in every), *ways, *(every[:index] + every[index + 1 :] for index in every)]
    return [way for way in ways if len(way) < length]


def _cut(tensor: dict[str, Any], axis: int, kept: list[int]) -> dict[str, Any]:
    shape, data = tensor["shape"], tensor["data"]
    run = prod(shape[axis + 1 :])
    blocks = range(0, len(data), run * shape[axis]) if data else ()
    starts = (block + index * run for block in blocks for index in kept)
    data = [value for start in starts for value in data[start : start + run]]
    return tensor | {"shape": [*shape[:axis], len(kept), *shape[axis + 1 :]], "data": data}
