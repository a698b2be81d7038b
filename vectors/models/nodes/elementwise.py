"""Nodes that work element by element: by Orion's operator of the same name, or else by a formula."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from math import pi, sqrt

import numpy as np

from fixedpoint import Format, Unsupported
from fixedpoint.formats import BOOL, U32, FixedFormat, as_number_format
from ops.registry import OPERATORS
from vectors.models.nodes import guards
from vectors.models.nodes.symptoms import EXPONENTIAL, FEW_BITS, POWER, SMALL_LOGARITHM, TABLE
from vectors.models.nodes.terms import Term, rewrite, rewritten
from vectors.models.onnx.graph import Array, Dimensions
from vectors.models.onnx.values import Value, tensor_of
from vectors.models.plan.builder import Builder, namesake, rule
from vectors.models.plan.departures import Departure, Outcome, watch

_PLAIN = """Abs Acos Acosh Add Asin Asinh Atan BitwiseAnd BitwiseOr BitwiseXor Ceil Cos Cosh Div Erf Exp Greater
GreaterOrEqual Identity IsNaN Less LessOrEqual Log Mul Neg Or Pow Relu Round Sigmoid Sign Sin Sinh Softplus
Softsign Sqrt Sub Tanh Xor"""
DIRECT = {op: namesake(op) for op in _PLAIN.split()}
"""The nodes whose operator in Orion takes their inputs and nothing else."""

WITH_ATTRIBUTES = {
    "HardSigmoid": ("nn.hard_sigmoid", "alpha", "beta"),
    "IsInf": ("tensor.is_inf", "detect_negative", "detect_positive"),
    "LeakyRelu": ("nn.leaky_relu", "alpha"),
    "Shrink": ("tensor.shrink", "bias", "lambd"),
    "ThresholdedRelu": ("nn.thresholded_relu", "alpha"),
    "ai.onnx.ml.Binarizer": ("tensor.binarizer", "threshold"),
}

ELEMENTWISE = {*DIRECT, *WITH_ATTRIBUTES, "And", "Clip", "Equal", "Max", "Min", "Not", "Where"}

CROSSED_BOUNDS = Departure("Orion's clip gives the lower bound to what is below it, even where the bounds are crossed")
HALVES = Departure("Orion rounds halves away from zero, and ONNX to even")
LOST_CONSTANT = Departure("a small epsilon, scale or divisor loses its bits in this type")
NO_SIGN = Departure("Orion's is_inf panics unless it is to look for a sign that the type has")
NOT_STRETCHED = Departure("Orion stretches a dimension of 1 only between tensors of equal rank")
SCALARS = Departure("Orion panics on this tensor of rank 0")
STAIRCASE = Departure("Orion's erf is a staircase, up to 0.011 off")
STEEP_LEAK = Departure("Orion's leaky_relu panics unless alpha is less than 1")

_ALWAYS_NOTED = {"Cos": TABLE, "Erf": STAIRCASE, "Sin": TABLE}
_TELL_ZEROS_APART = ("Equal", "Greater", "GreaterOrEqual", "IsNaN", "Less", "LessOrEqual", "Shrink", "Sqrt")
_FLAT_GELU = 4
"""Beyond this, Gelu's factor is within 0.00004 of 0 or 1."""


def repairs_broadcast(node: Builder, shapes: Iterable[Dimensions | None]) -> bool:
    """Whether operands of these shapes must first be given one rank, of 1 at least. Orion takes each in turn."""
    common, *others = [shape for shape in shapes if shape is not None] or [()]
    for shape in others:
        short, long = sorted((common, shape), key=len)
        stretches = any(a == 1 != b for a, b in zip(short[::-1], long[::-1], strict=False))
        if node.repairs(SCALARS, not long) or node.repairs(NOT_STRETCHED, stretches and len(short) < len(long)):
            return True
        common = tuple(b if a == 1 else a for a, b in zip_longest(short[::-1], long[::-1], fillvalue=1))[::-1]
    return False


def _broadcast(node: Builder, name: str, operands: Sequence[Value] = (), dtype: Format | None = None) -> Value:
    """A call on the operands, which by default are the node's inputs."""
    operands, shape = operands or list(node), node.outputs[0].shape
    if node.op in _TELL_ZEROS_APART:
        operands = list(map(node.without_negative_zero, operands))
    shapes = [value.shape for value in operands]
    # Orion's `where` stretches each of its three operands to the result.
    groups = [[shape, each] for each in shapes] if name == "tensor.where" else [shapes]
    if is_repaired := any(repairs_broadcast(node, group) for group in groups):
        operands = [node.at_rank(value, max(node.rank(node.outputs[0]), 1)) for value in operands]
    result = node.call(name, *([list(operands)] if name in ("tensor.max", "tensor.min") else operands), dtype=dtype)
    return node.reshaped(result, ()) if is_repaired and shape == () else result


def _kept_positive(node: Builder, value: Value) -> Value:
    """An epsilon keeps a divisor from zero, so a guard does not let it become zero itself."""
    if node.calls == "literal" or value.constant is None or value.size != 1 or not value.is_fixed:
        return value
    if not 0 < value.constant.item() < (unit := Term(node, value).unit) or node.converted(value).any():
        return value
    if node.guards(LOST_CONSTANT):
        return node.conversion.constant(np.full(value.constant.shape, unit), value.name)
    node.note(LOST_CONSTANT)
    return value


@rule(*DIRECT, "Max", "Min")
def direct(node: Builder) -> Value:
    op, x, f = node.op, Term(node, node[0]), node[0].format
    if op == "Exp" and node[0].mask:
        return guards.exp(x).value
    if op in guards.FUNCTIONS and node[0].is_fixed and node.guards(EXPONENTIAL, FEW_BITS, SMALL_LOGARITHM, TABLE):
        return guards.FUNCTIONS[op](x).value
    if op in _ALWAYS_NOTED:
        node.note(_ALWAYS_NOTED[op])
    if op == "Sign" and node[0].is_fixed and f not in OPERATORS["tensor.sign"].types and node.calls != "literal":
        return rewritten(guards.clipped(x, x.unit) / x.unit)
    if op == "Erf" and isinstance(f, FixedFormat) and f.erf_excess_bits and node.calls != "literal":
        # The last entry of this type's table is wrong.
        return node.call("tensor.erf", node.call("tensor.clip", node[0], -3.375, 3.375))
    if op in ("Add", "Max"):
        return _broadcast(node, namesake(op), [_kept_positive(node, value) for value in node])
    return _broadcast(node, namesake(op))


def _is_coarse(node: Builder, constant: Value) -> bool:
    """Whether a small constant moves by more than 1/256 of itself in the type, and the calls may make up for it."""
    if node.calls == "literal" or constant.constant is None or not (node[0].is_fixed and node[1].is_fixed):
        return False
    return bool(np.abs(constant.constant).min(initial=1) < 1) and node.is_coarse(constant)


@rule("Mul")
def mul(node: Builder) -> Value:
    """A learned weight among many may lose its bits. Factors that are all small, or that scale features, may not."""
    for x, factor in ((node[0], node[1]), (node[1], node[0])):
        if (numbers := factor.constant) is None or not x.is_fixed:
            continue
        are_all_small = (np.abs(numbers) < 256 * Term(node, x).unit).all()
        scales_features = not x.is_hidden and (numbers > 0).all()
        if (are_all_small or scales_features) and _is_coarse(node, factor):
            return Term(node, x).finely_scaled(numbers.astype(np.float64)).value
    product = _broadcast(node, "tensor.mul")
    watch_weights(node, "tensor.mul", 0, node[1].constant)
    watch_weights(node, "tensor.mul", 1, node[0].constant)
    return product


def watch_weights(node: Builder, operator: str, place: int, weights: Array | None, across: int | None = None) -> None:
    """Note an input so large that the bits which a small weight has lost move their product by more than 1/256.

    The input is the call's argument at `place`. A dense layer's weights have their outputs along the axis `across`.
    """
    f = node.conversion.dtype
    if node.calls == "literal" or weights is None or weights.dtype.kind != "f" or not isinstance(f, FixedFormat):
        return
    small = np.where(np.abs(weights) < 256 / f.one, weights, np.float64(0))
    lost = np.abs(small - tensor_of(small, f, node.conversion.rounding).to_float())
    lost = np.where(lost > np.abs(small) / 256, lost, 0).max(() if across is None else across, initial=0)

    def is_magnified(call: Outcome) -> object:
        x = call.arguments[place]
        greatest = max(int(x.codes.max(initial=0)), -int(x.codes.min(initial=0))) / x.dtype.one
        return greatest > 256 and (np.abs(x.to_float()) * lost > 1 / 256).any()  # The first test is the quick one.

    if lost.any():
        node.watch(LOST_CONSTANT, operator, is_magnified)


@rule("Div")
def div(node: Builder) -> Value:
    divisor = node[1]
    if _is_coarse(node, divisor):
        x, numbers = Term(node, node[0]), node.known(divisor).astype(np.float64)
        divisor = node.conversion.constant(numbers * x.lifts(numbers), divisor.name)
        result = (x * x.lifts(numbers) / Term(node, divisor)).value
    else:
        result = _broadcast(node, "tensor.div")
    if divisor.is_real and divisor.constant is not None:
        node.note(LOST_CONSTANT, np.count_nonzero(node.converted(divisor)) < np.count_nonzero(divisor.constant))
    return result


@rule("Pow")
def power(node: Builder) -> Value:
    exponents = node[1].constant
    if exponents is not None and exponents.size and (exponents % 1).all() and node[0].is_fixed and node.guards(POWER):
        exponent = exponents.item() if exponents.size == 1 else exponents
        return guards.power(Term(node, node[0]), exponent).reshaped(node.result_shape).value
    return _broadcast(node, "tensor.pow", [node[0], node.without_negative_zero(node[1])])


@rule("Round")
def round_(node: Builder) -> Value:
    """From the nearest even number, a step to an odd one is taken only for more than a half."""
    if not node.repairs(HALVES, isinstance(node[0].format, FixedFormat)):
        return node.call("tensor.round", node[0])
    x = Term(node, node[0])
    even = (x / 2).apply("tensor.round") * 2
    return (even + (x - even).apply("tensor.shrink", x.unit, 0).apply("tensor.round")).value


@rule(*WITH_ATTRIBUTES)
def with_attributes(node: Builder) -> Value:
    name, *attributes = WITH_ATTRIBUTES[node.op]
    numbers = list(map(node.attribute, attributes))
    if node.repairs(STEEP_LEAK, node.op == "LeakyRelu" and node.converted(numbers[0]) >= 1):
        x = Term(node, node[0])
        return (x.at_least(0) + x.at_most(0) * float(numbers[0])).value
    if node.op == "IsInf":
        (negative, positive), f = numbers, node[0].format
        mistakes_a_number = node.calls != "literal" and isinstance(f, FixedFormat) and f.high > U32.high
        if node.repairs(NO_SIGN, not positive and (not negative or f is U32)) or mistakes_a_number:
            return node.conversion.constant(np.zeros(node.shape(node[0]), bool))  # No type holds an infinity.
    return node.call(name, node.without_negative_zero(node[0]) if node.op in _TELL_ZEROS_APART else node[0], *numbers)


@rule("And", "Not")
def logic(node: Builder) -> Value:
    return _broadcast(node, namesake(node.op), dtype=BOOL)


@rule("Equal", "Where")
def equal_or_where(node: Builder) -> Value:
    """Orion compares truth values as u32, and its condition has the type of the two that it chooses from."""
    are_infinite = [x.size and np.isinf(x.constant).all() for x in node if x.constant is not None]
    if node.op == "Equal" and are_infinite == [True] and node.calls != "literal":
        return node.conversion.constant(np.zeros(node.result_shape, bool))  # No computed number is infinite.
    return _broadcast(node, namesake(node.op), dtype=U32 if node[1].format is BOOL else node[1].format)


def _bound(node: Builder, index: int, name: str, outward: int) -> Value | None:
    """It is an attribute before opset 11. An open end is often written as the largest float."""
    bound, f = node.optional(index), as_number_format(node[0].format or node.conversion.dtype)
    if bound is None and (number := node.attribute(name)) is not None:
        bound = node.conversion.constant(number, name)
    end, orions = (f.high, f.nominal_range[1]) if outward > 0 else (f.low, f.nominal_range[0])
    limit = min(f.high / f.one, np.nextafter((f.high + 1) / f.one, 0)) if isinstance(f, FixedFormat) else abs(end)
    if bound and (bound.constant is None or not bound.constant.item() * outward > limit):
        return bound
    # Orion's own open end lies inside the range of most types.
    return None if node.calls == "literal" or end == orions else node.conversion.constant(limit * outward, name)


@rule("Clip")
def clip(node: Builder) -> Value:
    low, high = _bound(node, 1, "min", -1), _bound(node, 2, "max", 1)
    low = low and _kept_positive(node, low)
    if low and high and low.constant is not None and high.constant is not None:
        low = high if node.repairs(CROSSED_BOUNDS, low.constant.item() > high.constant.item()) else low
    elif low and high and node.calls != "literal" and node[0].size is not None:  # Computed bounds may cross.
        least, most = (Term(node, bound).reshaped(()) for bound in (low, high))
        return Term(node, node[0]).at_least(least).at_most(most).value
    return node.call("tensor.clip", node[0], low, high)


@watch(CROSSED_BOUNDS, "tensor.clip")
def _bounds_are_crossed(call: Outcome) -> object:
    _, low, high = call.arguments
    return low is not None and high is not None and low > high


@rewrite("Sum", "Mean")
def total(node: Builder, x: Term) -> Term:
    others = [Term(node, value) for value in node][1:]
    result = sum(others, x)
    return result / len(node.inputs) if node.op == "Mean" and others else result


@rewrite("Reciprocal")
def reciprocal(node: Builder, x: Term) -> Term:
    return 1 / x


@rewrite("Mod")
def remainder(node: Builder, x: Term) -> Term:
    """Orion's quotient is truncated, so what is left has the dividend's sign. Without `fmod` it has the divisor's."""
    if x.value.is_real:
        raise Unsupported("only the remainder of integers is rewritten")
    divisor = Term(node, node[1])
    left = x - x / divisor * divisor
    if node.flag("fmod") or x.value.format is U32:
        return left
    shifted = left + divisor
    return shifted - shifted / divisor * divisor


@rewrite("Dropout")
def dropout(node: Builder, x: Term) -> list[Term]:
    """Outside training it drops nothing, so its mask is all true."""
    node.ignore("ratio", "seed")
    if (training := node.optional(2)) and node.known(training).any():
        raise Unsupported("it drops at random in training mode; export the model in evaluation mode")
    return [x, *(x.term(np.ones(x.shape, mask.element)) for mask in node.outputs[1:])]


@rewrite("Floor")
def floor_(node: Builder, x: Term) -> Term:
    return -(-x).apply("tensor.ceil")


@rewrite("Tan")
def tan(node: Builder, x: Term) -> Term:
    if x.is_fixed and node.guards(TABLE):
        return guards.sin(x) / guards.cos(x)
    node.note(TABLE)
    return x.apply("tensor.sin") / x.apply("tensor.cos")


@rewrite("PRelu")
def prelu(node: Builder, x: Term) -> Term:
    return x.at_least(0) + x.at_most(0) * Term(node, node[1])


@rewrite("Elu", "Celu", "Selu")
def exponential_unit(node: Builder, x: Term) -> Term:
    alpha, below = node.attribute("alpha"), x.at_most(0)
    if node.op == "Celu" and alpha <= 0:
        raise Unsupported("only a positive alpha is rewritten")
    if node.op == "Celu" and alpha < 1 and x.is_fixed and node.calls != "literal":
        below = below.at_least(-alpha * x.span / 2)  # Further down the curve is flat, and the quotient overflows.
    curve = guards.decay(below / alpha if node.op == "Celu" and alpha != 1 else below) - 1
    result = x.at_least(0) + (curve if alpha == 1 else curve * alpha)
    return result * node.attribute("gamma") if node.op == "Selu" else result


@rewrite("HardSwish")
def hard_swish(node: Builder, x: Term) -> Term:
    return x * x.apply("nn.hard_sigmoid", 1 / 6, 0.5)


@rewrite("Mish")
def mish(node: Builder, x: Term) -> Term:
    return x * guards.tanh(guards.softplus(x))


@rewrite("Gelu")
def gelu(node: Builder, x: Term) -> Term:
    near = x.apply("tensor.clip", -_FLAT_GELU, _FLAT_GELU)
    if node.attribute("approximate") == "tanh":
        step = ((near + near * near * near * 0.044715) * sqrt(2 / pi)).apply("tensor.tanh")
    else:
        step = (near / sqrt(2)).apply("tensor.erf")
    return x.at_least(-_FLAT_GELU) * ((step + 1) / 2)


@rule("Cast", "CastLike")
def cast(node: Builder) -> Value:
    """Between two floats, or between int32 and int64, there is nothing to do."""
    source, target, x = node[0], node.outputs[0], Term(node, node[0])
    before, after = np.dtype(source.element), np.dtype(target.element)
    if source.format and target.format:
        is_wide = target.is_real or min(before.itemsize, after.itemsize) >= 4
        if before == after or (before.kind == after.kind and is_wide):
            return source
        if after.kind == "b":
            return rewritten(x.is_zero().is_zero())
        fits = after in (np.int32, np.int64) if source.is_real else target.is_real or np.can_cast(before, after)
        if fits and (source.is_whole or not source.is_real):
            return rewritten(Term(node, node.call("tensor.identity", source, dtype=target.format)))
        if fits:  # scikit-learn's exports cast real categories to integers, and also sums that they test for zero.
            if x.is_fixed:
                x = x.at_most(0).apply("tensor.ceil") - (-x).at_most(0).apply("tensor.ceil")
            return rewritten(x.as_whole(target.format))
    raise Unsupported(f"Orion has no operator from {before} to {after}")
