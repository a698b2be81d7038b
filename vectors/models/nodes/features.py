"""The nodes of `ai.onnx.ml` that prepare a model's features, or present its scores."""

import numpy as np

from fixedpoint import Unsupported
from ops.core.traits import NOT_WIDE
from vectors.models.nodes.elementwise import LOST_CONSTANT
from vectors.models.nodes.symptoms import STEP_OVERFLOWS, overflows
from vectors.models.nodes.terms import Term, greatest
from vectors.models.onnx.graph import Array
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure, watch

MAX_MAGNITUDE = Departure("Orion's MAX norm is the greatest magnitude, and ONNX's the greatest value")
SMALL_SQUARES = Departure("Orion's L2 norm loses the squares of small numbers")

watch(STEP_OVERFLOWS, "ml.normalizer")(overflows)


def _by_feature(node: Builder, numbers: Array, name: str, rank: int) -> Value:
    """A constant along the last axis. Orion stretches a dimension of 1 only between tensors of equal rank."""
    return node.conversion.constant(np.reshape(numbers, (*[1] * (rank - 1), -1)), name)


@rule("ai.onnx.ml.Scaler")
def scaler(node: Builder) -> Value:
    node.layer.is_rewritten = True
    offset, scale = node.reals("offset"), node.reals("scale")
    if not offset.size or {offset.size, scale.size} - {1, *node.shape(node[0])[-1:]}:
        raise Unsupported("it is not valid: it needs one offset and scale, or one for each feature")
    centre, factors = (_by_feature(node, *part, node.rank(node[0])) for part in ((offset, "offset"), (scale, "scale")))
    centred = node.call("tensor.sub", node[0], centre, dtype=node.conversion.dtype)
    if node.repairs(LOST_CONSTANT, node.is_coarse(factors)):
        centred.shape, centred.element = node[0].shape, np.dtype(np.float32)
        return Term(node, centred).finely_scaled(node.known(factors)).value
    return node.call("tensor.mul", centred, factors, dtype=node.conversion.dtype)


@rule("ai.onnx.ml.Normalizer")
def normalizer(node: Builder) -> Value:
    """Orion takes only a matrix."""
    shape = node.shape(node[0])
    if len(shape) not in (1, 2):
        raise Unsupported("it is not valid: it takes a vector or a matrix")
    rows, norm, f = Term(node, node[0]).at_rank(2), node.attribute("norm"), node.conversion.dtype
    if node.repairs(MAX_MAGNITUDE, norm == "MAX" and shape[-1] and f in NOT_WIDE):
        most = greatest(rows := rows.as_real(), [1])
        return (rows / (most + most.is_zero().as_real())).reshaped(shape).value  # A greatest of 0 changes nothing.
    # Once the greatest magnitude is 1, a sum neither vanishes nor overflows.
    is_scaled = node.repairs(SMALL_SQUARES, norm == "L2") or node.guards(STEP_OVERFLOWS)
    for kind in ("MAX", norm) if is_scaled else (norm,):
        rows = rows.made("ml.normalizer", rows, kind, shape=rows.shape, dtype=f)
        rows.value.element = np.dtype(np.float32)
    return rows.reshaped(shape).value


@rule("ai.onnx.ml.Imputer")
def imputer(node: Builder) -> Value:
    """No type holds NaN or an infinity, so replacing one leaves nothing to do."""
    node.layer.is_rewritten = True
    node.ignore("imputed_value_floats", "imputed_value_int64s", "replaced_value_float", "replaced_value_int64")
    x, number = node[0], "float" if node[0].is_real else "int64"
    if not np.isfinite(missing := node.attribute(f"replaced_value_{number}")):
        return x
    rank = node.rank(x)
    substitutes = _by_feature(node, np.array(node.attribute(f"imputed_value_{number}s")), "imputed_value", rank)
    replaced = _by_feature(node, np.array(missing), "replaced_value", rank)
    is_missing = node.call("tensor.equal", node.without_negative_zero(x), replaced)
    return node.call("tensor.where", is_missing, substitutes, x, dtype=x.format)


@rule("ai.onnx.ml.OneHotEncoder")
def one_hot_encoder(node: Builder) -> Value:
    """Without `zeros`, ONNX fails on an unknown category. The program then divides by the number of matches."""
    node.layer.is_rewritten = True
    if node[0].is_real:
        raise Unsupported("Orion does not cast real categories to integers")
    shape, categories = node.shape(node[0]), np.array(node.attribute("cats_int64s") or (), np.int64)
    rank = len(shape) + 1
    found = node.call("tensor.equal", node.reshaped(node[0], (*shape, 1)), _by_feature(node, categories, "cats", rank))
    one, zero = (_by_feature(node, np.array([number], np.float32), "", rank) for number in (1, 0))
    marks = node.call("tensor.where", found, one, zero, dtype=node.conversion.dtype)
    if node.flag("zeros") or node.calls == "literal":
        return marks
    return node.call("tensor.div", marks, node.call("tensor.reduce_sum", marks, [rank - 1], True, False))


@rule("ai.onnx.ml.ZipMap")
def zip_map(node: Builder) -> Value:
    """Orion has no maps, so the scores stay a tensor, with a column for each label."""
    node.ignore("classlabels_int64s", "classlabels_strings")
    return node[0]


@rule("ai.onnx.ml.FeatureVectorizer")
def feature_vectorizer(node: Builder) -> Value:
    """skl2onnx puts one before a pipeline that was fitted to a DataFrame."""
    node.layer.is_rewritten = True
    parts = list(node)
    if [node.shape(part)[1:] for part in parts] != [(width,) for width in node.attribute("inputdimensions") or ()]:
        raise Unsupported("only matrices of the stated widths are joined")
    if len(parts) == 1:
        return node.call("tensor.identity", parts[0], dtype=node.conversion.dtype)
    return node.call("tensor.concat", parts, 1, dtype=node.conversion.dtype)
