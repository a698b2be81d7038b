"""Departures from ONNX that only some values bring about, in operators of several families."""

from contextlib import suppress
from math import log

import numpy as np

from fixedpoint.formats import FP32X32, NEGATIVE_ZERO, FixedFormat, as_fixed_format, as_number_format
from fixedpoint.panics import UNWRAP_FAILED
from ops import registry
from ops.core import traits
from ops.core.tensor import Tensor, wrap
from vectors.models.onnx.graph import Array
from vectors.models.plan.departures import Departure, Outcome, watch
from vectors.support.errors import BadInput

BEYOND_LIMIT = Departure("Orion's searches and open bounds stop at a limit that lies inside the type's range")
EMPTY = Departure("Orion panics on this tensor with no elements")
EXPONENTIAL = Departure("Orion takes exp(abs(x)) on the way, so it panics far from zero on either side")
FEW_BITS = Departure("Orion goes through a number so small that few of its bits are left")
INFINITY = Departure("Orion takes the raw magnitude 2^32 - 1 for infinity")
MASK_SHOWS = Departure("a mask is not as low here as in ONNX, and that shows, as in a row that is wholly masked")
POWER = Departure("Orion's negative or fractional power starts from a reciprocal or a logarithm, which can panic")
SIGNED_ZERO = Departure("Orion's negative zero is less than zero, is not zero, and is NaN")
SMALL_LOGARITHM = Departure("Orion takes the logarithm of a small number through its reciprocal, which overflows")
STEP_OVERFLOWS = Departure("a square, product, sum or count on Orion's way overflows, though the result may fit")
TABLE = Departure("Orion's tables of sines and arctangents panic on some ordinary values")
WIDE = Departure("Orion's wide types go wrong where their tables for exp, log and erf end")

_FEW_UNITS = 64
"""A number of fewer raw units than this is off by more than 1%."""


def names(trait: str, operators: str) -> list[str]:
    return [f"{trait}.{name}" for name in operators.split()]


def overflows(call: Outcome) -> bool:
    return call.panic is not None and call.panic.message.endswith(("Overflow", "Underflow", "overflow", UNWRAP_FAILED))


@watch(EMPTY, *registry.OPERATORS)
def _panics_on_empty(call: Outcome) -> object:
    return call.panic and any(tensor.size == 0 for tensor in call.tensors)


@watch(EXPONENTIAL, *names("tensor", "cosh exp reduce_log_sum_exp sinh tanh"))
@watch(EXPONENTIAL, *names("nn", "logsoftmax sigmoid softmax softplus"))
@watch(TABLE, *names("tensor", "acos asin atan blackman_window hamming_window hann_window"))
def _panics(call: Outcome) -> object:
    return call.panic and not _panics_on_empty(call)


watch(SMALL_LOGARITHM, "tensor.log", "tensor.reduce_log_sum")(overflows)
watch(STEP_OVERFLOWS, "nn.hard_sigmoid", "nn.softsign")(overflows)
watch(STEP_OVERFLOWS, *names("tensor", "acosh asinh layer_normalization range reduce_l2 reduce_mean"))(overflows)


@watch(STEP_OVERFLOWS, "tensor.div")
def _integer_quotient_overflows(call: Outcome) -> bool:
    return not isinstance(call.dtype, FixedFormat) and overflows(call)


@watch(POWER, "tensor.pow")
def _power_panics(call: Outcome) -> object:
    return _panics(call) and ((exponents := call.arguments[1].to_float()) != np.abs(np.trunc(exponents))).any()


@watch(FEW_BITS, "nn.softmax", "nn.logsoftmax", "tensor.reduce_log_sum_exp")
def _adds_small_exponentials(call: Outcome) -> object:
    x, axis = call.arguments[:2]
    if not (call.results and x.size):
        return False
    least = (_least_exponent(call) + log(x.shape[axis])) * as_fixed_format(call.dtype).one
    return x.codes.max(axis, keepdims=True).min() < least


@watch(FEW_BITS, "nn.logsoftmax", "tensor.cosh", "tensor.sinh")
def _goes_through_small_exponential(call: Outcome) -> object:
    """LogSoftmax also takes the logarithm of each share."""
    parts = [call.arguments[0], *call.results] if call.operator.name == "nn.logsoftmax" else call.arguments[:1]
    return call.results and any(part.to_float().min(initial=0) < _least_exponent(call) for part in parts)


@watch(FEW_BITS, "tensor.layer_normalization")
def _has_small_variance(call: Outcome) -> object:
    return call.results and call.results[2].to_float().max() ** 2 * _FEW_UNITS > as_fixed_format(call.dtype).one


@watch(FEW_BITS, "tensor.reduce_l2")
def _has_small_squares(call: Outcome) -> object:
    if call.is_literal or not call.results:
        return False
    sizes = np.abs(call.arguments[0].to_float()).max(call.arguments[1], initial=0)
    return ((sizes > 0) & (sizes**2 * as_fixed_format(call.dtype).one < _FEW_UNITS)).any()


def _least_exponent(call: Outcome) -> float:
    """Below this, `exp` gives fewer than `_FEW_UNITS` raw units."""
    return log(_FEW_UNITS / as_fixed_format(call.dtype).one)


@watch(BEYOND_LIMIT, *names("tensor", "argmax argmin clip reduce_min"))
def _passes_nominal_limit(call: Outcome) -> object:
    """Literal calls get the note for any element beyond the limit. Others refuse an input whose answer is wrong."""
    codes, (least, most) = call.arguments[0].codes, as_number_format(call.dtype).nominal_range
    if codes.size == 0:
        return call.results and call.results[0].size
    if call.is_literal:
        return int(codes.min()) < least or int(codes.max()) > most
    reaches_limit = int(codes.min()) <= least or int(codes.max()) >= most
    if reaches_limit and call.results and call.operator.name != "tensor.clip" and _is_missed(call, codes, most):
        raise BadInput(f"{BEYOND_LIMIT.text}, and these numbers pass it; try --guard or a type with more range")
    return False


def _is_missed(call: Outcome, codes: Array, most: int) -> object:
    axis, takes_last = call.arguments[1], call.arguments[3]
    if call.operator.name == "tensor.reduce_min":
        return axis and int(codes.min(tuple(axis), keepdims=True).max()) > most
    search = np.argmax if call.operator.name == "tensor.argmax" else np.argmin
    true = codes.shape[axis] - 1 - search(np.flip(codes, axis), axis) if takes_last else search(codes, axis)
    return not np.array_equal(np.ravel(true), call.results[0].codes.ravel())


@watch(INFINITY, "tensor.is_inf")
def _finds_infinity(call: Outcome) -> object:
    """No input is infinite, since it would not fit the type."""
    return call.results and call.results[0].codes.any()


@watch(SIGNED_ZERO, *names("tensor", "argmax argmin equal greater greater_equal is_nan less less_equal nonzero"))
@watch(SIGNED_ZERO, *names("tensor", "pow shrink sqrt unique"))
def _sign_of_zero_matters(call: Outcome) -> bool:
    f = call.dtype
    if not (isinstance(f, FixedFormat) and any((tensor.codes == NEGATIVE_ZERO).any() for tensor in call.tensors)):
        return False
    unsigned = [
        wrap(np.where(item.codes == NEGATIVE_ZERO, 0, item.codes), f) if type(item) is Tensor else item
        for item in call.arguments
    ]
    ours, theirs = ([x.to_float() for x in made.results] for made in (call, Outcome.of(call.operator, f, unsigned)))
    return len(ours) != len(theirs) or not all(map(np.array_equal, ours, theirs))


@watch(SIGNED_ZERO, "tensor.range")
def _has_signed_zero(call: Outcome) -> bool:
    return isinstance(call.dtype, FixedFormat) and NEGATIVE_ZERO in map(call.dtype.code, call.arguments)


@watch(WIDE, *names("tensor", "acosh asinh cosh erf exp log pow reduce_log_sum sinh"))
def _wide_type_is_off(call: Outcome) -> bool:
    """FP32x32 has longer tables, so it shows what the answer should be."""
    if call.dtype not in traits.WIDE or call.panic:
        return False
    with suppress(ValueError):  # An argument does not fit.
        items = [Tensor.from_float(x.to_float(), FP32X32) if type(x) is Tensor else x for x in call.arguments]
        better = Outcome.of(call.operator, FP32X32, items).results
        return not (better and np.allclose(call.results[0].to_float(), better[0].to_float(), rtol=0.005, atol=0.005))
    return True
