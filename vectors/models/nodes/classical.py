"""The linear models of `ai.onnx.ml`, and what they share with its SVMs and trees: rows, transforms and labels."""

from math import pi, sqrt
from typing import Any

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.formats import I32, FixedFormat, as_fixed_format
from ops.core.traits import NOT_WIDE
from ops.ml.attributes import NUMBERS, USIZES, Packed
from ops.registry import OPERATORS
from vectors.models.nodes import guards
from vectors.models.nodes.elementwise import watch_weights
from vectors.models.nodes.symptoms import EXPONENTIAL, FEW_BITS
from vectors.models.nodes.terms import Term
from vectors.models.onnx.graph import Array
from vectors.models.onnx.inference import class_labels
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure, Outcome, watch
from vectors.support.text import brief

NO_PROBIT = Departure("Orion has no PROBIT, and panics")

_OPERATORS = [name for name in OPERATORS if name.startswith("ml.") and name != "ml.normalizer"]
_WINITZKI = 0.147
"""The constant of the approximate inverse of erf, by which ONNX's runtimes compute PROBIT."""


def numbers(node: Builder, name: str, array: Array | None = None) -> Packed:
    """An attribute, or an array in its place, in the model's type. It is packed once, and not for each input."""
    f, constant = fixed_format(node), node.conversion.constant(node.reals(name) if array is None else array, name)
    return NUMBERS.accept(node.conversion.tensor(constant, f), f)


def usizes(node: Builder, name: str) -> Packed:
    return USIZES.accept(node.attribute(name) or (), node.conversion.dtype)


def fixed_format(node: Builder) -> FixedFormat:
    if (f := node.conversion.dtype) not in NOT_WIDE:
        raise Unsupported(f"Orion has classical models only in {', '.join(map(str, NOT_WIDE))}, not {f}")
    return as_fixed_format(f)


def rows_of(node: Builder) -> Term:
    """The node's input, which Orion needs as a matrix."""
    fixed_format(node)
    x = Term(node, node[0])
    return x if node.rank(x.value) == 2 else x.at_rank(2)


def predict(node: Builder, name: str, **arguments: Any) -> list[Value]:
    """Call a model on the node's input. Its `post_transform` is the node's, unless one is given or a repair is due."""
    transform = node.attribute("post_transform")
    is_apart = "post_transform" not in arguments and (
        node.repairs(NO_PROBIT, transform == "PROBIT") or (transform != "NONE" and node.guards(EXPONENTIAL))
    )
    arguments.setdefault("post_transform", "NONE" if is_apart else transform.replace("SOFTMAX_", "SOFTMAX"))
    arguments["X"] = rows_of(node).value
    ordered = (arguments[parameter] for parameter in OPERATORS[name].parameter_names)
    *labels, scores = node.call_many(name, *ordered, dtype=node.conversion.dtype)
    features = node.shape(node[0])[-1]
    if name.startswith("ml.linear_") and (weights := node.reals("coefficients")).size % features == 0:
        watch_weights(node, name, OPERATORS[name].parameter_names.index("X"), weights.reshape(-1, features), 0)
    shape = node.shape(node.outputs[-1])
    if name == "ml.svm_regressor":  # Orion gives a vector, and ONNX a column.
        scores = node.reshaped(scores, shape)
    scores.shape, scores.element = shape, np.dtype(np.float32)
    return [*labels, transformed(Term(node, scores)).value if is_apart else scores]


def transformed(scores: Term) -> Term:
    """The node's `post_transform`, in calls that do not panic far from zero."""
    match transform := scores.node.attribute("post_transform"):
        case "NONE":
            return scores
        case "LOGISTIC":
            return guards.sigmoid(scores)
        case "SOFTMAX":
            return guards.softmax(scores, 1)
        case "SOFTMAX_ZERO":  # A zero is lowered until it has no share, and then stays zero.
            is_zero = scores.is_zero().as_real()
            return guards.softmax(scores - is_zero * (scores.span / 4), 1) * (is_zero - 1).apply("tensor.abs")
        case "PROBIT":
            return _probit(scores)
    raise Unsupported(f"it is not valid: there is no post_transform {brief(transform)}")


def _probit(shares: Term) -> Term:
    """Near a half, the square root magnifies what the logarithm has lost."""
    shares.node.note(FEW_BITS, shares.unit > 1e-9)
    x = shares * 2 - 1
    fall = -guards.ln((-x * x + 1).at_least(x.unit))
    middle = fall / 2 - 2 / (pi * _WINITZKI)
    size = guards.root(middle + guards.root(middle * middle + fall / _WINITZKI))
    return size * (x.paired("tensor.greater", 0).as_real() * 2 - 1) * sqrt(2)


def labels_at(node: Builder, positions: Value) -> Value:
    node.ignore("classlabels_ints", "classlabels_int64s")
    return node.call("tensor.gather", node.conversion.constant(class_labels(node.node), "labels"), positions, 0)


def best_labels(strengths: Term) -> Value:
    """The label of each row's greatest strength, or of the first such."""
    return labels_at(strengths.node, strengths.node.call("tensor.argmax", strengths.value, 1, False, False))


def classify(node: Builder, name: str, *, by_position: bool = False, **arguments: Any) -> list[Value]:
    """Orion's labels have no sign. If one is negative, Orion gets their positions, and a `gather` follows."""
    node.ignore("classlabels_ints", "classlabels_int64s")
    labels = class_labels(node.node)
    if not I32.low <= min(labels) <= max(labels) <= I32.high:
        raise Unsupported("a label does not fit i32")
    by_position = by_position or min(labels) < 0
    given = USIZES.accept(range(len(labels)) if by_position else labels, node.conversion.dtype)
    chosen, scores = predict(node, name, classlabels=given, **arguments)
    return [labels_at(node, chosen) if by_position else chosen, scores]


def succeeds_with(call: Outcome, **changes: Any) -> bool:
    """Whether a call that panicked would succeed with other arguments. Those that it does not have are left out."""
    pairs = zip(call.operator.parameter_names, call.arguments, strict=True)
    return not Outcome.of(call.operator, call.dtype, [changes.get(name, given) for name, given in pairs]).panic


@watch(EXPONENTIAL, *_OPERATORS)
def _panics_only_with_exponentials(call: Outcome) -> object:
    """The transforms take `exp`, and so do two of the kernels."""
    given = dict(zip(call.operator.parameter_names, call.arguments, strict=True))
    if not call.panic or given["post_transform"] == "PROBIT" or succeeds_with(call, prob_a=()):
        return False
    kernel = "POLY" if given.get("kernel_type") == "POLY" else "LINEAR"
    return succeeds_with(call, post_transform="NONE", kernel_type=kernel, prob_a=())


def _line(node: Builder) -> dict[str, Any]:
    return {"coefficients": numbers(node, "coefficients"), "intercepts": numbers(node, "intercepts") or None}


@rule("ai.onnx.ml.LinearRegressor")
def linear_regressor(node: Builder) -> list[Value]:
    return predict(node, "ml.linear_regressor", **_line(node), target=node.attribute("targets"))


@rule("ai.onnx.ml.LinearClassifier")
def linear_classifier(node: Builder) -> list[Value]:
    return classify(node, "ml.linear_classifier", **_line(node), multi_class=node.attribute("multi_class"))
