"""Running a user's own function of numbers over tensors."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial, update_wrapper
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar, get_type_hints, overload

import numpy as np
from numpy.typing import NDArray

from fixedpoint import CairoPanic, Format, running
from fixedpoint.compiled import Layout
from fixedpoint.execution.arrays import ArrayOrCode, Attempt
from fixedpoint.execution.user_functions import Calls, UserFunction, layout_of, leaves, located, shaped_like
from fixedpoint.formats import (
    BOOL,
    FELT,
    I64,
    LONG_LIMIT,
    FixedFormat,
    IntegerFormat,
    Stored,
    code_of,
    is_long,
    shortened,
)
from fixedpoint.scalar import Scalar
from ops.core.annotations import annotated_layout, containers
from ops.core.tensor import Shape, Tensor, wrap
from ops.limits import check_size

__all__ = ["Vectorized", "vectorize"]


P = ParamSpec("P")
R = TypeVar("R")

_SHORT_INT = Format("int", I64.low, I64.high, I64.storage)
"""The format of elements that arrive as Python's integers and fit 64 bits. Wider ones have that of a felt."""


@dataclass(frozen=True)
class _CairoIntegers:
    """A tensor whose elements arrive as Cairo's integers, because an annotation names their type."""

    tensor: Tensor


class Outcomes(NamedTuple):
    values: Any
    """What a call would give, with zero where an element panicked."""
    causes: NDArray[np.uint32]
    """0 where an element succeeded, and otherwise a key of `panics`."""
    panics: dict[int, CairoPanic]
    """The first panic of each cause. Elements with one cause panic with the same `message` on the same `line`."""


class Vectorized(Generic[P, R]):
    """What `vectorize` gives."""

    def __init__(self, function: Callable[P, R]) -> None:
        update_wrapper(self, function, updated=())
        self._function = function
        self._callers = cache(partial(UserFunction, function))

    @property
    def elementwise_function(self) -> Callable[..., Any]:
        return self._function

    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    @overload
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The function of each broadcast element. Raises the first panic. With no tensor it is an ordinary call."""
        args, kwargs = self._converted(args, kwargs)
        if not any(isinstance(leaf, Tensor | _CairoIntegers) for leaf in leaves((*args, *kwargs.values()))):
            return self.elementwise_function(*args, **kwargs)
        job, shape = self._job(args, kwargs, stops=True)
        try:
            stored = job.run()
            if job.causes.any():
                raise job.panic_at(int(job.causes.astype(bool).argmax()))
        except CairoPanic as panic:
            raise located(panic).renumbered(lambda index: np.unravel_index(index, shape)) from None
        return _tensors(stored, job.result, shape)

    def attempt(self, *args: Any, **kwargs: Any) -> tuple[Any, NDArray[np.object_]]:
        """Go on past panics. Gives the values, zero at a panic, and an array of Cairo's text, empty at a success."""
        values, causes, panics = self.outcomes(*args, **kwargs)
        texts = np.full(causes.shape, "", object)
        for cause, panic in panics.items():
            texts[causes == cause] = panic.message
        return values, texts

    def outcomes(self, *args: Any, **kwargs: Any) -> Outcomes:
        """As `attempt`, with the panics told apart by their line too."""
        job, shape = self._job(*self._converted(args, kwargs), stops=False)
        attempt = Attempt(job.run(), job.causes, job.panic_at)
        panics = {cause: located(panic) for cause, panic in attempt.panics().items()}
        for panic in panics.values():
            panic.renumbered(lambda index: np.unravel_index(index, shape))
        return Outcomes(_tensors(attempt.stored, job.result, shape), job.causes.reshape(shape), panics)

    def why_plain(self, *args: Any, **kwargs: Any) -> str | None:
        """Why the function cannot be compiled for arguments of these types, or `None` if it can. This compiles it."""
        kernel = self._job(*self._converted(args, kwargs), stops=False)[0].kernel(128)
        with running("compiled"):
            return None if kernel.entry() else str(kernel.failure)

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.elementwise_function)

    @cached_property
    def declared(self) -> dict[str, Layout]:
        """The layouts that annotations give, by parameter and for `return`."""
        layouts = {}
        with suppress(NameError, TypeError):  # An annotation may name something that is not at hand.
            for name, hint in get_type_hints(self.elementwise_function, include_extras=True).items():
                with suppress(ValueError):  # It may name no type of Cairo's, and the argument then passes as it is.
                    layouts[name] = annotated_layout(hint, {})
        return {name: layout for name, layout in layouts.items() if not containers(layout)}

    def _converted(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments, checked against the annotations. An `int` becomes the number that one asks for."""
        if self.declared.keys() <= {"return"}:
            return args, kwargs
        bound = self._signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            bound.arguments[name] = _as_declared(name, value, self.declared.get(name))
        return bound.args, bound.kwargs

    def _job(self, args: tuple[Any, ...], kwargs: dict[str, Any], *, stops: bool) -> tuple[Calls, Shape]:
        given = leaves(arguments := (*args, *kwargs.values()))
        if not given:
            raise TypeError("there is no argument to run the function over")
        function = self._callers(len(arguments), tuple(kwargs))
        bare = [leaf.tensor if isinstance(leaf, _CairoIntegers) else leaf for leaf in given]
        shape = np.broadcast_shapes(*(leaf.shape for leaf in bare if isinstance(leaf, Tensor)))
        count = check_size(shape)
        formats, operands = zip(*(_operand(leaf, shape) for leaf in given), strict=True)
        layout = shaped_like(arguments, iter(formats))
        result = self.declared.get("return") or _first_result(Calls(function, layout, None, operands, count, False))
        result = result or next((f for f in formats if isinstance(f, FixedFormat | IntegerFormat)), BOOL)
        return Calls(function, layout, result, operands, count, stops), shape


def vectorize(function: Callable[P, R]) -> Vectorized[P, R]:
    """Run an ordinary function of numbers over tensors, which broadcast as in NumPy. It also serves as a decorator.

    On large tensors Numba compiles the function. One that cannot be compiled runs as it is, with the same results.
    An element that does not end within the limit on steps raises `fixedpoint.TooManySteps`.

    >>> from fixedpoint import FP16x16
    >>> @vectorize
    ... def mean(a: FP16x16, b: FP16x16) -> FP16x16:
    ...     return (a + b) / 2
    >>> mean(Tensor.from_float([1, 4], FP16x16), 2).to_float().tolist()
    [1.5, 3.0]
    >>> mean.attempt(Tensor.from_float([1, 65535], FP16x16), 2)[1].tolist()
    ['', 'u32_add Overflow']
    """
    return function if isinstance(function, Vectorized) else Vectorized(function)


def _as_declared(name: str, value: Any, layout: Layout) -> Any:
    if isinstance(layout, tuple) and isinstance(value, tuple) and len(layout) == len(value):
        parts = (_as_declared(name, *pair) for pair in zip(value, layout, strict=True))
        return tuple.__new__(type(layout if hasattr(layout, "_fields") else value), parts)
    if not isinstance(layout, FixedFormat | IntegerFormat):
        return value
    if not isinstance(value, Tensor):
        return layout.number.exactly(value)
    if value.dtype is not layout:
        raise TypeError(f"argument {name!r}: expected a tensor of {layout}, got one of {value.dtype}")
    return _CairoIntegers(value) if isinstance(layout, IntegerFormat) else value


def _operand(value: Any, shape: Shape) -> tuple[Format | None, ArrayOrCode]:
    if isinstance(value, _CairoIntegers):
        return value.tensor.dtype, _operand(value.tensor, shape)[1]
    if isinstance(value, Tensor) and ((f := value.dtype) in (BOOL, FELT) or isinstance(f, FixedFormat | IntegerFormat)):
        if isinstance(f, IntegerFormat):
            f = _SHORT_INT if f.high <= I64.high else FELT
        if value.size == 1:
            return f, _repeated(code_of(value.stored.flat[0]), shape)
        return f, np.broadcast_to(value.stored, shape).ravel()
    if isinstance(value, Scalar):
        return value.format, _repeated(value._code, shape)
    if isinstance(value, int | np.integer):
        return BOOL if type(value) is bool else None, _repeated(int(value), shape)
    problem = f"expected a tensor, a number, an int or a bool, got {type(value).__name__}"
    if isinstance(value, float | np.ndarray | list):
        problem += "; write T.from_float(x) or Tensor.from_float(x, T)"
    raise TypeError(problem)


def _repeated(code: int, shape: Shape) -> ArrayOrCode:
    """One that no kernel can hold becomes an array, whose elements are then left to Python."""
    return code if -LONG_LIMIT <= code < LONG_LIMIT else np.full(shape, code, object).ravel()


def _first_result(job: Calls) -> Layout:
    """Without an annotation, the first element that succeeds shows what the function gives."""
    for index in range(job.count):
        with suppress(CairoPanic):
            return layout_of(next(job.values(range(index, index + 1))))
    return None


def _tensors(stored: Stored, result: Layout, shape: Shape) -> Any:
    def columns() -> Iterator[Tensor]:
        for index, f in enumerate(leaves(result)):
            column = stored[:, index].reshape(shape)
            if is_long(column) and not f.exceeds_machine:
                column = column["low"].astype(f.storage) if isinstance(f, IntegerFormat) else shortened(column)
            yield wrap(column, f)

    return shaped_like(result, columns())
