"""Formulas in Orion's operators, for the nodes that it has no operator for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partialmethod
from math import prod, sqrt
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import Format, Unsupported
from fixedpoint.formats import BOOL, U32, FixedFormat, as_number_format
from ops.core.tensor import Shape
from vectors.models.onnx.graph import Array
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule

TermLike: TypeAlias = "Term | Array | float"


@dataclass(frozen=True)
class Term:
    """A value of known shape. Each method adds the calls that give ONNX's result, and avoids Orion's oddities."""

    node: Builder
    value: Value

    @property
    def shape(self) -> Shape:
        return self.node.shape(self.value)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_fixed(self) -> bool:
        return isinstance(self.value.format, FixedFormat)

    @property
    def format(self) -> FixedFormat:
        if not isinstance(f := self.value.format, FixedFormat):
            raise Unsupported(f"its formula needs a fixed-point type, not {f}")
        return f

    @property
    def unit(self) -> float:
        """The least positive number of its fixed-point type."""
        return 1 / self.format.one

    @property
    def span(self) -> float:
        """The least positive number that is too large for its fixed-point type."""
        return (self.format.high + 1) / self.format.one

    @property
    def largest(self) -> float:
        """The greatest whole number of the model's type."""
        f = as_number_format(self.node.conversion.dtype)
        return float(f.high // f.one)

    def made(self, name: str, *arguments: Any, shape: Sequence[int], dtype: Format | None = None) -> "Term":
        """The result of a call in this term's type. Terms may be among the arguments."""
        usual = U32 if self.value.format is BOOL else self.value.format  # Formulas count with truth values.
        result = self.node.call(name, *map(_unwrapped, arguments), dtype=dtype or usual)
        result.shape, result.element = tuple(shape), self.value.element
        return Term(self.node, result)

    def apply(self, name: str, *arguments: Any) -> "Term":
        """An operator that keeps the shape."""
        return self.made(name, self, *arguments, shape=self.shape)

    def term(self, operand: TermLike) -> "Term":
        return operand if isinstance(operand, Term) else Term(self.node, self.node.conversion.constant(operand))

    def as_real(self) -> "Term":
        """Integers or truth values in the model's type."""
        f = self.node.conversion.dtype
        if self.value.is_real and self.value.format is f:
            return self
        real = self.as_whole(f)
        real.value.element = np.dtype(np.float32)
        return real

    def as_whole(self, f: Format | None) -> "Term":
        """Numbers that are sure to be whole, in another type."""
        self.value.is_whole = True
        return self.made("tensor.identity", self, shape=self.shape, dtype=f)

    def reshaped(self, shape: Sequence[int]) -> "Term":
        if self.value.constant is not None or self.shape == tuple(shape):
            return Term(self.node, self.node.reshaped(self.value, shape))
        return self.made("tensor.reshape", self, shape, 0 in shape, shape=shape)

    def at_rank(self, rank: int) -> "Term":
        return self.reshaped((1,) * (rank - self.rank) + self.shape)

    def transposed(self, order: Sequence[int]) -> "Term":
        return self.made("tensor.transpose", self, order, shape=[self.shape[axis] for axis in order])

    def taken(self, indices: Array | int, axis: int) -> "Term":
        """The slices at constant indices along an axis."""
        if np.shape(indices) == (self.shape[axis],) and np.array_equal(indices, np.arange(self.shape[axis])):
            return self
        shape = (*self.shape[:axis], *np.shape(indices), *self.shape[axis + 1 :])
        return self.made("tensor.gather", self, indices, axis, shape=shape)

    def reduced(self, name: str, axes: Sequence[int], *, keepdims: bool = True) -> "Term":
        if not axes:
            return self
        shape = [1 if axis in axes else size for axis, size in enumerate(self.shape) if keepdims or axis not in axes]
        return self.made(name, self, list(axes), keepdims, False, shape=shape)

    def averaged(self, axes: Sequence[int]) -> "Term":
        """Orion's own mean truncates integers after each axis, and counts the terms in the element type."""
        count = prod(self.shape[axis] for axis in axes)
        if not self.is_fixed:
            return self.reduced("tensor.reduce_sum", axes) / count
        if all(self.shape[axis] < self.span for axis in axes):
            return self.reduced("tensor.reduce_mean", axes)
        return (self / sqrt(count)).reduced("tensor.reduce_sum", axes) / sqrt(count)

    def lifts(self, numbers: Array) -> Array:
        """For each small constant, the power of two that gives it more bits: as many as fit below 1."""
        return np.asarray(np.clip(2.0 ** -np.frexp(numbers)[1], 1, self.span / 2))

    def finely_scaled(self, factors: Array) -> "Term":
        """The product with constants that may be too small to keep their bits."""
        return self * np.asarray(factors * self.lifts(factors)) / self.lifts(factors)

    def scaled(self, factors: Any) -> "Term":
        """The product with constants. One that is small or does not fit becomes a division, which keeps more bits."""
        factors = np.asarray(factors, float)
        divides = (factors > self.largest) | ((factors < 1) & (factors * self.largest > 1))
        x = self / (1 / np.where(divides, factors, 1)) if divides.any() else self
        return x if (divides | (factors == 1)).all() else x * np.where(divides, 1, factors)

    def paired(self, name: str, operand: TermLike) -> "Term":
        """An elementwise operator on two tensors, broadcast as in ONNX."""
        return self._broadcast(name, [self, self.term(operand)])

    def _broadcast(self, name: str, terms: list["Term"]) -> "Term":
        shape = np.broadcast_shapes(*(term.shape for term in terms))
        # Orion stretches an operand only if it has the full rank, and cannot pair two tensors of rank 0.
        full = shape or (1,)
        fits = [bool(shape) and term.shape == shape[len(shape) - term.rank :] for term in terms]
        terms = [term if fit else term.at_rank(len(full)) for term, fit in zip(terms, fits, strict=True)]
        arguments = [terms] if name in ("tensor.max", "tensor.min") else terms
        return self.made(name, *arguments, shape=full).reshaped(shape)

    __add__ = partialmethod(paired, "tensor.add")
    __sub__ = partialmethod(paired, "tensor.sub")
    __mul__ = partialmethod(paired, "tensor.mul")
    __truediv__ = partialmethod(paired, "tensor.div")
    at_least = partialmethod(paired, "tensor.max")
    at_most = partialmethod(paired, "tensor.min")

    def __rtruediv__(self, other: float) -> "Term":
        return self._broadcast("tensor.div", [self.term(other), self])

    def __neg__(self) -> "Term":
        return self.apply("tensor.neg")

    def is_zero(self) -> "Term":
        """`abs` makes negative zero equal to zero."""
        return (self.apply("tensor.abs") if self.is_fixed else self).paired("tensor.equal", 0)


def joined(terms: Sequence[Term], axis: int) -> Term:
    first = terms[0]
    shape = (*first.shape[:axis], sum(term.shape[axis] for term in terms), *first.shape[axis + 1 :])
    return first if len(terms) == 1 else first.made("tensor.concat", list(terms), axis, shape=shape)


def padded(x: Term, axis: int, widths: Sequence[int], filling: Any = 0) -> Term:
    """`x` with one number repeated before and after it along an axis."""

    def border(width: int) -> list[Term]:
        shape = (*x.shape[:axis], width, *x.shape[axis + 1 :])
        return [x.made("tensor.constant_of_shape", shape, filling, shape=shape)] if width else []

    return joined([*border(widths[0]), x, *border(widths[1])], axis)


def greatest_of_taps(x: Term, taps: Array, axis: int) -> Term:
    """For each row of `taps`, the greatest of the slices at those indices."""
    first, *others = parts = [x.taken(column, axis) for column in taps.T]
    return x.made("tensor.max", parts, shape=first.shape) if others else first


def greatest(x: Term, axes: Sequence[int], *, keepdims: bool = True, by_halves: bool = False) -> Term:
    """Halving each axis until one slice is left works beyond `reduce_min`'s limit, and needs no integer's negative."""
    if axes and x.is_fixed and not by_halves:
        return -(-x).reduced("tensor.reduce_min", axes, keepdims=keepdims)
    for axis in axes:
        if not x.shape[axis]:
            raise Unsupported("an axis with no elements has no greatest")
        while (length := x.shape[axis]) > 1:
            x = greatest_of_taps(x, np.arange(length - length // 2)[:, None] + [0, length // 2], axis)
    return x.reshaped([size for axis, size in enumerate(x.shape) if keepdims or axis not in axes])


def _unwrapped(argument: Any) -> Any:
    if type(argument) is list:
        return list(map(_unwrapped, argument))
    return argument.value if isinstance(argument, Term) else argument


def rewritten(result: Term) -> Value:
    """A formula's result, as the output of a node that Orion has no operator for."""
    result.node.layer.is_rewritten = True
    return result.value


Rewrite: TypeAlias = Callable[[Builder, Term], Term | Sequence[Term]]
"""From a node and its first input to its outputs."""


def rewrite(*operators: str) -> Callable[[Rewrite], Rewrite]:
    """Enter a formula as the rule of these nodes."""

    def enter(formula: Rewrite) -> Rewrite:
        @rule(*operators)
        def outputs(node: Builder) -> list[Value]:
            made = formula(node, Term(node, node[0]))
            return list(map(rewritten, [made] if isinstance(made, Term) else made))

        return formula

    return enter
