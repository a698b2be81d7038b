"""`sweep.*`: for each `fp.*` function of one number, one answer that stands for a whole range of inputs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from fixedpoint import Fixed, Format, functions
from fixedpoint.execution import sweeps
from fixedpoint.execution.arrays import Algorithm
from fixedpoint.formats import U64, FixedFormat, as_fixed_format
from ops.core.kinds import ELEMENT, CountKind, ElementKind, Parameter, Signature
from ops.limits import TooLarge
from ops.maths import scalars  # noqa: F401  # It declares the `fp.*` operators, whose types a sweep has.
from ops.registry import OPERATORS, Operator, register

MAX_COUNT = 2**32
"""The most inputs of one sweep: all that FP16x16 has of one sign."""


def _neg(f: FixedFormat, a: int) -> int:
    return f.neg(a)


SWEPT: dict[str, Algorithm] = {
    "sweep.neg": _neg,
    **{f"sweep.{name.rstrip('_')}": getattr(functions, name) for name in functions.__all__ if name != "pow_"},
}
"""The function that each sweep runs."""


def panics_anywhere(sweep: str, first: Fixed, count: int) -> bool:
    f = first.format
    return any(sweeps.results(SWEPT[sweep], f, codes).causes.any() for codes in sweeps.pieces(*_range(first, count)))


def _range(first: Fixed, count: int) -> tuple[int, int]:
    f = first.format
    if count > MAX_COUNT:
        raise TooLarge(f"a sweep has at most {MAX_COUNT:,} inputs, not {count:,}")
    if first.mag + count - 1 > f.max_magnitude:
        raise ValueError(f"{count:,} magnitudes from {first.mag} run past {f.max_magnitude}, the greatest of {f}")
    return f.code(first), count


def _run(algorithm: Algorithm, dtype: Format, arguments: Sequence[Any]) -> int:
    return sweeps.checksum(algorithm, as_fixed_format(dtype), *_range(*arguments))


_PARAMETERS = (Parameter("first", ELEMENT), Parameter("count", CountKind(U64)))

for _name, _algorithm in SWEPT.items():
    _swept = OPERATORS[_name.replace("sweep.", "fp.")]
    _describe = partial(Signature, _PARAMETERS, ElementKind(U64), partial(_run, _algorithm))
    _doc = f"The checksum of `{_swept.name}` on `count` inputs, from `first` away from zero."
    register(Operator(_name, _swept.types, (), _describe, _doc, loops_over=_swept, gives_checksum=True, is_slow=True))
