"""Remembering the tables of a quantized call, so that the next call like it need not check its arguments or make them.

An i8 has 256 values, so with one scale per tensor an operator is a table. Its entries come from the same algorithms
as any other result. A plan that meets a poisoned entry gives `None`, and the operator then runs stage by stage,
which is where the order of panics is written.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from fixedpoint import Fixed, Format
from fixedpoint.execution import arrays
from fixedpoint.execution.byte_tables import Gathering
from fixedpoint.formats import I8, Codes
from ops.core.tensor import Shape, Tensor, wrap

Plan: TypeAlias = Callable[[Sequence[Tensor]], Tensor | None]

POISON = -128
"""Quantizing never gives this: each type clamps above it, or panics on it."""

_MOST_PLANS = 256
_CALL_COST = 64  # what a call costs by itself, counted in elements

_plans: dict[tuple[Any, ...] | None, Plan | int] = {}
"""A plan, or until it is worth making, the elements that it would have served."""


def _key(name: object, inputs: Sequence[Tensor], parameters: Sequence[Any]) -> tuple[Any, ...] | None:
    """All that a plan depends on. `None` unless the inputs are i8 and the parameters are single values of one type."""
    key, shared = [name], None
    for tensor in inputs:
        if type(tensor) is not Tensor or tensor.dtype is not I8:
            return None
        key.append(tensor.shape)
    for parameter in parameters:
        if type(parameter) is Tensor and parameter.codes.size == 1:
            f, code = parameter.dtype, parameter.codes.item()
        elif isinstance(parameter, Fixed):
            f, code = parameter.format, parameter._code
        else:
            return None
        if f is not shared and shared is not None:
            return None
        shared = f
        key.append(code)
    key.append(shared)
    return tuple(key)


def replay(name: object, inputs: Sequence[Tensor], parameters: Sequence[Any]) -> Tensor | None:
    """Serve unchecked arguments by the plan of an earlier call, which passed the same checks, if there was one."""
    plan = _plans.get(_key(name, inputs, parameters))
    return plan(inputs) if callable(plan) else None


def by_plan(
    name: object, inputs: Sequence[Tensor], parameters: Sequence[Any], make: Callable[[], Plan], entries: int
) -> Tensor | None:
    """Serve checked arguments by a plan, which is made once such calls have cost as much as its tables' `entries`."""
    if (key := _key(name, inputs, parameters)) is None:
        return None
    plan = _plans.get(key, 0)
    if isinstance(plan, int):
        served = plan + _CALL_COST + sum(tensor.size for tensor in inputs)
        if len(_plans) >= _MOST_PLANS:
            _plans.clear()
        plan = _plans[key] = make() if served >= entries else served
    return plan(inputs) if callable(plan) else None


def gathering(gather: Gathering, shape: Shape, dtype: Format) -> Plan:
    """The plan that looks up each element of one input, or each pair of two, in a table."""

    def plan(inputs: Sequence[Tensor]) -> Tensor | None:
        flat = gather(*[tensor.codes.ravel() for tensor in inputs])
        return None if flat is None else wrap(flat.reshape(shape), dtype)

    return plan


def byte_table(algorithm: arrays.Algorithm, f: Format, *operands: arrays.Operand) -> Codes:
    """An algorithm's i8 results, with the poison where it panics."""
    table, panicked = arrays.attempt(algorithm, f, *operands, out=I8)
    table[panicked] = POISON
    return table
