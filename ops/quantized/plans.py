"""Remembering how a quantized call was served, so that the next one like it skips the checks and the tables' making.

An i8 has 256 values, so with one scale per tensor an operator is a table. Its entries come from the same algorithms
as any other result. A plan that meets a poisoned entry gives `None`, and the operator then runs stage by stage,
which is where the order of panics is written.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import Fixed, Format, arrays
from fixedpoint.formats import I8, Codes
from ops.tensor import Tensor

Plan: TypeAlias = Callable[[Sequence[Tensor]], Tensor | None]

EVERY_I8 = np.arange(256, dtype=np.uint8).view(np.int8)
"""In the order of a table."""

POISON = -128
"""Quantizing never gives this: each type clamps above it, or panics on it."""

_MOST_PLANS = 256
_plans: dict[tuple[Any, ...], Plan | None] = {}


def _key(inputs: Sequence[Tensor], parameters: Sequence[Any], *rest: object) -> tuple[Any, ...] | None:
    """All that a plan depends on, or `None` unless the inputs are i8 tensors and each parameter is a single value."""
    key = [*rest]
    for tensor in inputs:
        if type(tensor) is not Tensor or tensor.dtype is not I8:
            return None
        key.append(tensor.shape)
    for parameter in parameters:
        if type(parameter) is Tensor and parameter.codes.size == 1:
            key += parameter.dtype.name, parameter.codes.item()
        elif isinstance(parameter, Fixed):
            key += parameter.format.name, parameter._code
        else:
            return None
    return tuple(key)


def replay(inputs: Sequence[Tensor], parameters: Sequence[Any], *rest: object) -> Tensor | None:
    """Serve unchecked arguments by the plan of an earlier call, which passed the same checks, if there was one."""
    plan = _plans.get(_key(inputs, parameters, *rest) or ())
    return plan(inputs) if plan else None


def by_plan(
    make: Callable[[], Plan], worth: int, inputs: Sequence[Tensor], parameters: Sequence[Any], *rest: object
) -> Tensor | None:
    """Serve checked arguments by a plan, which is made for inputs of `worth` elements, or when a call is repeated."""
    if (key := _key(inputs, parameters, *rest)) is None:
        return None
    if (plan := _plans.get(key)) is None:
        pays = key in _plans or sum(tensor.size for tensor in inputs) >= worth
        if len(_plans) >= _MOST_PLANS:
            _plans.clear()
        plan = _plans[key] = make() if pays else None
    return plan(inputs) if plan else None


def byte_table(algorithm: arrays.Algorithm, f: Format, *operands: arrays.Operand) -> Codes:
    """An algorithm's i8 results, with the poison where it panics."""
    table, panicked = arrays.attempt(algorithm, f, *operands, out=I8)
    table[panicked] = POISON
    return table
