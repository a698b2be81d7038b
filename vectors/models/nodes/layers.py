"""A network's layers: dense ones, the softmaxes, and those that normalize by statistics."""

from collections.abc import Sequence
from math import inf, prod

import numpy as np

from fixedpoint import Unsupported
from vectors.models.nodes import guards
from vectors.models.nodes.elementwise import LOST_CONSTANT, repairs_broadcast, watch_weights
from vectors.models.nodes.reductions import KEPT_AXIS, averaged, repairs_count, watch_mask
from vectors.models.nodes.symptoms import EXPONENTIAL, FEW_BITS, STEP_OVERFLOWS
from vectors.models.nodes.terms import Term, TermLike, greatest, joined, rewrite
from vectors.models.onnx.graph import Array
from vectors.models.onnx.values import Mask, Value
from vectors.models.plan.builder import Builder, namesake, rule
from vectors.models.plan.departures import Departure
from vectors.models.plan.masks import SURE_MASK

BATCHES = Departure("Orion multiplies only vectors and matrices, and takes no higher rank for a batch")
LARGE_STATISTICS = Departure("one factor and one shift cannot hold statistics that are so large")

_KEEPS_SCORES = -1e4  # Down to this mask, float32 keeps three places of a score that is added to it.
_MOST_PRODUCTS = 32  # A call for each matrix of a batch costs less gas than broadcasting, but makes a longer program.


def matrix_product(a: Term, right: TermLike) -> Term:
    """ONNX's MatMul. A batch on the left alone is only more rows."""
    b = a.term(right)
    rows, columns = a.shape[-2:-1], b.shape[1:][-1:]
    batch, depth = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-1]
    shape, height, width = (*batch, *rows, *columns), prod(rows), prod(columns)
    if prod(b.shape[:-2]) == 1:
        a, b = a.reshaped([prod(batch) * height, depth]), b.reshaped([depth, width])
        return a.made("tensor.matmul", a, b, shape=(a.shape[0], width)).reshaped(shape)
    if not 0 < prod(batch) <= _MOST_PRODUCTS:
        terms = a.reshaped((*a.shape[:-2], height, depth, 1)) * b.reshaped((*b.shape[:-2], 1, depth, width))
        return terms.reduced("tensor.reduce_sum", [terms.rank - 2]).reshaped(shape)
    pairs = zip(_matrices(a, batch, height, depth), _matrices(b, batch, depth, width), strict=True)
    return joined([matrix_product(*pair) for pair in pairs], 0).reshaped(shape)


def _matrices(x: Term, batch: tuple[int, ...], *shape: int) -> list[Term]:
    """The matrix that `x` gives to each place in the batch."""
    count = prod(x.shape[:-2])
    stack = x.reshaped([count, *shape] if count > 1 else shape)
    matrices = [stack.taken(index, 0) for index in range(count)] if count > 1 else [stack]
    return [matrices[index] for index in np.broadcast_to(np.arange(count).reshape(x.shape[:-2]), batch).flat]


@rule("MatMul")
def matmul(node: Builder) -> Value:
    rank = max(node.rank(node[0]), node.rank(node[1]))
    if node.repairs(BATCHES, rank > 2) or node.repairs(KEPT_AXIS, rank == 1):
        product = matrix_product(Term(node, node[0]), Term(node, node[1])).value
    else:
        product = node.call("tensor.matmul", node[0], node[1])
    if not node[0].is_hidden and node.rank(node[1]) <= 2:
        watch_weights(node, "tensor.matmul", 0, node[1].constant, 1 if node.rank(node[1]) == 2 else None)
    return product


@rewrite("Einsum")
def einsum(node: Builder, x: Term) -> Term:
    """Two operands become batches of matrices, whose product sums over the letters that they share and that go."""
    left, arrow, wanted = node.attribute("equation").replace(" ", "").partition("->")
    operands = left.split(",")
    if len(operands) > 2 or "." in left or any(len(set(letters)) < len(letters) for letters in operands):
        raise Unsupported("only one or two operands are rewritten, with no ellipsis and no diagonal")
    if not arrow:
        wanted = sorted(letter for letter in "".join(operands) if left.count(letter) == 1)
    if len(operands) == 1:
        return _arranged(x, left, *wanted)
    (first, second), y = operands, Term(node, node[1])
    batch = [letter for letter in wanted if letter in first and letter in second]
    rows, columns = ([letter for letter in wanted if letter not in other] for other in (second, first))
    depth = [letter for letter in first if letter in second and letter not in wanted]
    product = matrix_product(_arranged(x, first, *batch, rows, depth), _arranged(y, second, *batch, depth, columns))
    sizes, letters = dict(zip(wanted, node.result_shape, strict=True)), batch + rows + columns
    return _arranged(product.reshaped([sizes[letter] for letter in letters]), letters, *wanted)


def _arranged(x: Term, letters: Sequence[str], *groups: Sequence[str]) -> Term:
    """`x`, whose axes have these letters, with one axis for each group of them. The other axes are summed."""
    order, sizes = [letter for group in groups for letter in group], dict(zip(letters, x.shape, strict=True))
    kept = [letter for letter in letters if letter in order]
    x = x.reduced("tensor.reduce_sum", [letters.index(letter) for letter in letters if letter not in order])
    if kept != order:
        x = x.reshaped([sizes[letter] for letter in kept]).transposed([kept.index(letter) for letter in order])
    return x.reshaped([prod(sizes[letter] for letter in group) for group in groups])


@rule("Gemm")
def gemm(node: Builder) -> Value:
    a, bias, shape = node[0], node.optional(2), node.outputs[0].shape
    alpha, beta, flips_a, flips_b = *map(node.attribute, ("alpha", "beta")), node.flag("transA"), node.flag("transB")
    if node.repairs(BATCHES, node.rank(a) > 2):
        x = Term(node, a)
        x = x.transposed([*range(x.rank - 2), x.rank - 1, x.rank - 2]) if flips_a else x
        rows, shape = x.reshaped([prod(x.shape[:-1]), x.shape[-1]]), node.result_shape
        arguments = rows, node[1], None, alpha, None, False, flips_b
        product = x.made("nn.gemm", *arguments, shape=(rows.shape[0], shape[-1])).reshaped(shape)
        return (product + Term(node, bias) * beta if bias else product).value
    if bias and repairs_broadcast(node, [shape, bias.shape]):
        bias = node.at_rank(bias, 2)
    result = node.call("nn.gemm", a, node[1], bias, alpha, beta, flips_a, flips_b)
    if not (a.is_hidden or flips_a):
        watch_weights(node, "nn.gemm", 0, node[1].constant, 0 if flips_b else 1)
    return result


@rule("Softmax", "LogSoftmax")
def softmax(node: Builder) -> Value:
    """Before opset 13, the axis and all after it count as one."""
    x, axis = node[0], node.axis()
    if node.opset >= 13 or axis == node.rank(x) - 1:
        # Of the two, only Orion's softmax takes a negative axis.
        return _softmax(node, x, node.attribute("axis") if node.op == "Softmax" else axis)
    shape = node.shape(x)
    rows = Term(node, x).reshaped([prod(shape[:axis]), prod(shape[axis:])])
    return node.reshaped(_softmax(node, rows.value, 1), shape)


def _softmax(node: Builder, x: Value, axis: int) -> Value:
    if x.is_fixed and x.size and (mask := node[0].mask):
        return _masked_softmax(Term(node, x), node.from_start(axis, x), mask).value
    if x.is_fixed and x.size and node.guards(EXPONENTIAL, FEW_BITS):
        formula = guards.softmax if node.op == "Softmax" else guards.log_softmax
        return formula(Term(node, x), node.from_start(axis, x)).value
    return node.call(namesake(node.op), x, axis)


def _masked_softmax(x: Term, axis: int, mask: Mask) -> Term:
    """Padding can mask a whole row. Float32 then gives even weights, or for -inf NaN, which exports replace by zero."""
    node, (lowest, *others) = x.node, sorted(mask.numbers)
    departs = others or lowest == -inf or (mask.is_added and lowest < _KEEPS_SCORES)
    if node.op == "LogSoftmax":
        result = guards.log_softmax(x, axis)
        if departs or not node.takes_masks:  # In the second case the masked elements are read as numbers.
            watch_mask(x, mask, in_any_element=not node.takes_masks)
        return result
    most = greatest(x, [axis])
    lowered, is_repaired = x - most, departs and mask.varies and not others and lowest <= SURE_MASK
    if is_repaired:
        is_open = most.paired("tensor.greater", -mask.depth / 2).as_real()
    if is_repaired and lowest > -inf:
        # An open row keeps all of its scores. A wholly masked one keeps only those that are masked once more.
        lowered *= lowered.paired("tensor.less", (is_open - 0.5) * mask.depth).as_real()
    elif departs:
        watch_mask(x, mask)
    weights = guards.lowered_softmax(lowered, axis)
    return weights * is_open if is_repaired and lowest == -inf else weights


def _guards_normalization(node: Builder) -> bool:
    return bool(node[0].size) and node.guards(LOST_CONSTANT, FEW_BITS, STEP_OVERFLOWS)


def _epsilon(node: Builder) -> float:
    epsilon: float = node.attribute("epsilon")
    node.note(LOST_CONSTANT, epsilon and not node.converted(epsilon))
    return epsilon


@rule("LayerNormalization")
def layer_normalization(node: Builder) -> list[Value]:
    axis, bias = node.axis(), node.optional(2)
    if not _guards_normalization(node):
        epsilon = _epsilon(node)
        if not repairs_count(node, prod(size or 1 for size in (node[0].shape or ())[axis:])):
            return node.call_many("tensor.layer_normalization", node[0], node[1], bias, axis, epsilon, None)
    x = Term(node, node[0])
    mean = guards.mean(x, axes := range(axis, x.rank))
    result, scale, deviation = guards.standardized(x - mean, axes, node.attribute("epsilon"))
    result *= Term(node, node[1])
    outputs = [result + Term(node, bias) if bias else result, mean]
    if len(node.node.proto.output) > 2:
        outputs.append(1 / deviation / scale)
    return [term.value for term in outputs]


def _by_channel(node: Builder, x: Term) -> list[Term]:
    """The inputs after the first, shaped to lie along its second axis."""
    _, *parts = (Term(node, value) for value in node)
    return [part.reshaped((1, *part.shape, *[1] * x.rank)[: x.rank]) for part in parts]


@rewrite("BatchNormalization")
def batch_normalization(node: Builder, x: Term) -> Term:
    """Constant statistics become one factor and one shift beforehand, so a small epsilon or variance is not lost."""
    node.ignore("spatial")
    if node.flag("training_mode") or len(node.outputs) > 1:
        raise Unsupported("it updates its statistics in training mode; export the model in evaluation mode")
    scale, bias, mean, variance = parts = _by_channel(node, x)
    if any(part.value.constant is None for part in parts):
        return (x - mean) / (variance + _epsilon(node)).apply("tensor.sqrt") * scale + bias
    scales, biases, means, variances = (node.known(part.value).astype(np.float64) for part in parts)
    with np.errstate(all="ignore"):  # A factor that is not finite is refused when it is converted.
        deviations: Array = np.sqrt(variances + node.attribute("epsilon"))
        factors: Array = scales / deviations
    is_coarse = np.abs(factors - node.converted(factors)) * deviations > 1 / 256
    if x.is_fixed and node.repairs(LARGE_STATISTICS, (is_coarse | (np.abs(means * factors) > x.span / 2)).any()):
        return (x - mean).finely_scaled(factors) + bias
    # The shift makes up for what the factor loses in this type, so the error does not grow with the mean.
    return x * factors + np.asarray(biases - means * node.converted(factors))


@rewrite("InstanceNormalization")
def instance_normalization(node: Builder, x: Term) -> Term:
    (scale, bias), axes, epsilon = _by_channel(node, x), range(2, x.rank), node.attribute("epsilon")
    centred = x - averaged(x, axes)
    if _guards_normalization(node):
        return guards.standardized(centred, axes, epsilon)[0] * scale + bias
    node.note(LOST_CONSTANT, node.calls == "default" and x.is_fixed and epsilon < 4 * x.unit)
    return centred / (averaged(centred * centred, axes) + _epsilon(node)).apply("tensor.sqrt") * scale + bias
