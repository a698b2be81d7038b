"""Calling the user's true function, which is written with mpmath, floats or fractions."""

import inspect
from collections.abc import Callable, Sequence
from fractions import Fraction
from numbers import Rational
from typing import Any

import mpmath
import numpy as np

from fixedpoint import Fixed
from fixedpoint.execution.user_functions import leaves
from vectors.functions.function import OwnFunction, Point
from vectors.functions.loading import FunctionLike, load, name_of, users_code
from vectors.support.errors import BadInput
from vectors.support.text import plural

_PRECISION_BITS = 256


def _as_mpf(x: Fixed) -> Any:
    return mpmath.ldexp(int(x.into_felt252()), -x.format.fraction_bits)


class Truth:
    """It gets mpmath's numbers, unless its parameters are annotated otherwise or it cannot take them."""

    def __init__(self, truth: FunctionLike, function: OwnFunction) -> None:
        self.truth, self.function = load(truth), function
        self.name = name_of(truth)
        self.place = truth if isinstance(truth, str) else self.name
        self.gives_floats = False
        self.first_refusal = ""
        """Why it had no value, the first time that it had none."""
        try:
            hints = {
                getattr(p.annotation, "__name__", p.annotation)
                for p in inspect.signature(self.truth).parameters.values()
            }
        except ValueError:  # a built-in, such as math.log
            hints = set()
        self._convert: Callable[[Fixed], Any] = (
            float if "float" in hints else Fixed.to_fraction if "Fraction" in hints else _as_mpf
        )

    def raw_values(self, point: Point) -> list[Fraction] | None:
        """The true result in raw units, or `None` where it has no real value."""
        with users_code(self.place), mpmath.workprec(_PRECISION_BITS), np.errstate(all="ignore"):
            try:
                result = self._call(self.function.elements(point))
            except (ValueError, ArithmeticError) as error:
                self.first_refusal = self.first_refusal or f"{type(error).__name__}: {error!s:.200}"
                return None
            values = leaves(tuple(result) if isinstance(result, list) or np.ndim(result) else result)
            if len(values) != len(outputs := self.function.outputs.values()):
                problem = f"this gives {plural(len(values), 'value')}, and {self.function.name} {len(outputs)}"
                raise BadInput(problem, place=self.place)
            exact = list(map(self._exactly, values))
        raw = [x * getattr(f, "one", 1) for x, f in zip(exact, outputs, strict=True) if x is not None]
        return raw if len(raw) == len(exact) else None

    def _call(self, elements: Sequence[Any]) -> Any:
        try:
            return self.function.apply(self.truth, [self._convert(x) if isinstance(x, Fixed) else x for x in elements])
        except (TypeError, AttributeError):
            if self._convert is not _as_mpf:
                raise
        # NumPy and SciPy refuse mpmath's numbers.
        return self.function.apply(self.truth, [float(x) if isinstance(x, Fixed) else x for x in elements])

    def _exactly(self, value: Any) -> Fraction | None:
        value = value.item() if isinstance(value, np.generic | np.ndarray) else value
        if isinstance(value, Rational | Fixed):
            return value.to_fraction() if isinstance(value, Fixed) else Fraction(value)
        self.gives_floats |= isinstance(value, float)
        number = mpmath.mpmathify(value)
        if not mpmath.isfinite(number) or number.imag:
            return None
        # A power such as 2^(10^9) must not be written out. Anything that large fits no type.
        scaled = max(-mpmath.ldexp(1, 400), min(mpmath.ldexp(number.real, 128), mpmath.ldexp(1, 400)))
        return Fraction(int(scaled), 1 << 128)
