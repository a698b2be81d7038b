"""Quantized calls as tables.

An i8 has 256 values, so with one scale per tensor an operator is a table. Its entries come from the same algorithms
as any other result. A table that meets a poisoned entry gives `None`, and the operator then runs stage by stage,
which is where the order of panics is written.
"""

from collections.abc import Callable, Sequence
from typing import Any

from fixedpoint import Format
from fixedpoint.execution import arrays
from fixedpoint.execution.byte_tables import Gathering
from fixedpoint.formats import I8, Codes
from ops.core.prepared import Blank, Run
from ops.core.tensor import Shape, Tensor, wrap

POISON = -128
"""Quantizing never gives this: each type clamps above it, or panics on it."""

_CALL_COST = 64  # what a call costs by itself, counted in elements


def is_preparing(x: Tensor, parameters: Sequence[Any]) -> bool:
    """Whether this call is being prepared, and has a single value for each scale and zero point."""
    return type(x) is Blank and all(parameter.size == 1 for parameter in parameters)


def by_table(inputs: Sequence[Tensor], shape: Shape, dtype: Format, make: Callable[[], Run], entries: int) -> Blank:
    """A prepared call that makes its tables once the calls so far have cost as much as their `entries` would."""
    table: Run | None = None
    cost = _CALL_COST + sum(x.size for x in inputs)

    def run(tensors: Sequence[Tensor]) -> Tensor | None:
        nonlocal table, entries
        if table is None:
            if (entries := entries - cost) > 0:
                return None
            table = make()
        return table(tensors)

    return Blank.of(shape, dtype, inputs, run)


def gathering(gather: Gathering, shape: Shape, dtype: Format) -> Run:
    """The call that looks up each element of one input, or each pair of two, in a table."""

    def run(inputs: Sequence[Tensor]) -> Tensor | None:
        flat = gather(*[tensor.stored.ravel() for tensor in inputs])
        return None if flat is None else wrap(flat.reshape(shape), dtype)

    return run


def byte_table(algorithm: arrays.Algorithm, f: Format, *operands: arrays.Operand) -> Codes:
    """An algorithm's i8 results, with the poison where it panics."""
    attempt = arrays.attempt(algorithm, f, *operands, out=I8)
    attempt.stored[attempt.panicked] = POISON
    return attempt.stored
