"""Nodes that work element by element."""

import numpy as np

from tests.vectors.models.onnx_models import helper
from tests.vectors.models.random_nodes.drawing import generates, remains
from vectors.models.nodes import elementwise, symptoms

remains(elementwise.STAIRCASE, error=0.011)
remains(elementwise.LOST_CONSTANT, symptoms.FEW_BITS, symptoms.MASK_SHOWS, error=np.inf)
remains(elementwise.LOST_CONSTANT, symptoms.EXPONENTIAL, symptoms.POWER, symptoms.SMALL_LOGARITHM)
remains(symptoms.STEP_OVERFLOWS, symptoms.TABLE)
remains(symptoms.WIDE, error=np.inf)  # It comes only beyond half of the range of the narrow type.

_DOMAINS = {"Acos": (-1, 1), "Asin": (-1, 1), "Acosh": (1, 300), "Log": (2**-16, 2000), "Sqrt": (0, 300)}


@generates("Abs", "Ceil", "Identity", "IsNaN", "Neg", "Not", "Relu", "Round", "Sign")
def exact_function(d):
    return d.node(d.data(d.shape(), d.element(), -127, 300))


@generates(*_DOMAINS, "Asinh", "Atan", "Cos", "Cosh", "Erf", "Exp", "Sigmoid", "Sin", "Sinh", "Softplus", "Softsign")
@generates("Tanh")
def function(d):
    reach = d.choice([4, 11, 16, 300])
    error = 0.02 if d.op in ("Cosh", "Sinh") else 0.005
    return d.node(d.data(d.shape(), d.element(), *_DOMAINS.get(d.op, (-reach, reach))), error=error)


@generates("HardSigmoid", "IsInf", "LeakyRelu", "Shrink", "ThresholdedRelu", "ai.onnx.ml.Binarizer")
def with_attributes(d):
    reals = {name: d.maybe(-1.0, 0.0, 0.1, 0.5, 1.0, 2.0) for name in ("alpha", "beta", "bias", "lambd", "threshold")}
    switches = {name: d.maybe(0, 1) for name in ("detect_negative", "detect_positive")}
    return d.node(d.data(d.shape(), d.element(), -128, 127), error=0.003, **reals, **switches)


@generates("Add", "And", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Div", "Mul", "Or", "Sub", "Xor")
@generates("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
def pair(d):
    element = d.element()
    reach = 16 if element.itemsize > 1 or d.op == "Div" else 11  # ONNX wraps a product round
    left, right = (d.numbers(shape, element, -reach, reach) for shape in d.broadcasting(2))
    if d.op == "Div":
        right = np.where(right == 0, element.type(1), right)
    if d.op == "Sub" and element.kind == "u":
        left = left + element.type(reach)
    return d.node(d.operand(left), d.operand(right))


@generates("Pow")
def power(d):
    (base, exponent), element = d.broadcasting(2), d.element()
    is_whole = d.chance()
    exponents = d.numbers(exponent, element if d.opset < 12 else d.element(1), -3, 3)
    exponents = np.trunc(exponents).astype(exponents.dtype) if is_whole else exponents
    return d.node(d.data(base, element, -4 * is_whole, 4), d.operand(exponents), error=0.01)


@generates("Max", "Min")
def extreme(d):
    element = d.element()
    shapes = d.broadcasting(d.randint(1, 3)) if d.opset > 7 else [d.shape()] * d.randint(1, 3)
    return d.node(*(d.data(shape, element) for shape in shapes))


@generates("Where")
def where(d):
    (condition, *shapes), element = d.broadcasting(3), d.element(1)
    return d.node(d.data(condition, bool), *(d.data(shape, element) for shape in shapes))


@generates("Clip")
def clip(d):
    element = d.element()
    x, far = d.data(d.shape(), element, -300, 300), [3e38] * (element.kind == "f")
    low, high = d.maybe(0, 1, 2, *np.negative(far)), d.maybe(0, 1, 6, *far)
    if d.opset < 11:
        return d.node(x, min=None if low is None else float(low), max=None if high is None else float(high))
    return d.node(x, *(None if bound is None else d.operand(element.type(bound)) for bound in (low, high)))


@generates("Cast", "CastLike")
def cast(d):
    source = d.element()
    target = d.choice([source, np.dtype(f"{source.kind}8".replace("b8", "?")), d.element()])
    low = 0 if target.kind == "u" else -16
    like = d.data([1], target) if d.op == "CastLike" else None
    return d.node(d.data(d.shape(), source, low), like, to=helper.np_dtype_to_tensor_dtype(target))
