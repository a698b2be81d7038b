"""What the linear models, SVMs and trees of `ai.onnx.ml` share: their input, lists, labels and `post_transform`."""

from typing import Any

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.formats import I32
from ops.core.registry import OPERATORS
from ops.ml.attributes import NUMBERS, USIZES, Packed
from vectors.models.departures import Call, Departure, watch
from vectors.models.graph import Array
from vectors.models.lowering import Lowering
from vectors.models.ml_meaning import class_labels
from vectors.models.nodes.symptoms import EXPONENTIAL
from vectors.models.values import Value

NO_PROBIT = Departure("Orion has no PROBIT, and panics")

_OPERATORS = [name for name in OPERATORS if name.startswith("ml.") and name != "ml.normalizer"]


def reals(node: Lowering, name: str) -> Array:
    """A list of real numbers, which from opset 3 may be a tensor of doubles. It is empty if it is not given."""
    lists = node.attribute(f"{name}_as_tensor"), node.attribute(name), ()
    return np.ravel(np.asarray(next(listed for listed in lists if listed is not None), np.float64))


def numbers(node: Lowering, name: str, array: Array | None = None) -> Packed:
    """An attribute, or an array in its place, in the model's type. It is packed once, and not for each input."""
    f, constant = node.conversion.dtype, node.conversion.constant(reals(node, name) if array is None else array, name)
    return NUMBERS.accept(node.conversion.tensor(constant, f), f)


def usizes(node: Lowering, name: str) -> Packed:
    return USIZES.accept(node.attribute(name) or (), node.conversion.dtype)


def predict(node: Lowering, name: str, **arguments: Any) -> list[Value]:
    """Call a model on the node's input, which Orion needs as a matrix, and with its `post_transform`."""
    transform = node.attribute("post_transform")
    node.note(NO_PROBIT, transform == "PROBIT")
    arguments["post_transform"] = "SOFTMAXZERO" if transform == "SOFTMAX_ZERO" else transform
    arguments["X"] = node[0] if node.rank(node[0]) == 2 else node.reshaped(node[0], (1, *node.shape(node[0])))
    ordered = (arguments[parameter] for parameter in OPERATORS[name].parameter_names)
    return node.call_many(name, *ordered, dtype=node.conversion.dtype)


def classify(node: Lowering, name: str, **arguments: Any) -> list[Value]:
    """Orion's labels have no sign. If one is negative, Orion gets their positions, and a `gather` follows."""
    node.ignore("classlabels_ints", "classlabels_int64s")
    labels = class_labels(node.node)
    if not I32.low <= min(labels) <= max(labels) <= I32.high:
        raise Unsupported("a label does not fit i32")
    is_signed = min(labels) < 0
    given = USIZES.accept(range(len(labels)) if is_signed else labels, node.conversion.dtype)
    chosen, scores = predict(node, name, classlabels=given, **arguments)
    if is_signed:
        chosen = node.call("tensor.gather", node.conversion.constant(labels), chosen, 0)
    return [chosen, scores]


def succeeds_with(call: Call, **changes: Any) -> bool:
    """Whether a call that panicked would succeed with other arguments. Those that it does not have are left out."""
    pairs = zip(call.operator.parameter_names, call.arguments, strict=True)
    return not Call.of(call.operator, call.dtype, [changes.get(name, given) for name, given in pairs]).panic


@watch(EXPONENTIAL, *_OPERATORS)
def _panics_only_with_exponentials(call: Call) -> object:
    """The transforms take `exp`, and so do two of the kernels."""
    given = dict(zip(call.operator.parameter_names, call.arguments, strict=True))
    if not call.panic or given["post_transform"] == "PROBIT" or succeeds_with(call, prob_a=()):
        return False
    kernel = "POLY" if given.get("kernel_type") == "POLY" else "LINEAR"
    return succeeds_with(call, post_transform="NONE", kernel_type=kernel, prob_a=())
