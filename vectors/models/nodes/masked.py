"""Softmaxes of masked scores. Where a whole row is masked, the mask's own number decides the result."""

from math import inf

from fixedpoint.formats import as_fixed_format
from vectors.models.nodes import guards
from vectors.models.nodes.symptoms import MASK_SHOWS
from vectors.models.nodes.terms import Term, greatest
from vectors.models.onnx.values import Mask
from vectors.models.plan.builder import Builder
from vectors.models.plan.masks import SURE_MASK

_KEEPS_SCORES = -1e4  # Down to this mask, float32 keeps three places of a score that is added to it.


def watch_mask(node: Builder, mask: Mask, *, in_any_element: bool = False) -> None:
    """Note a row that is wholly masked. `greatest` negates the elements, and then takes the least of each row."""
    limit = mask.depth / 2 * as_fixed_format(node.conversion.dtype).one
    operator = "tensor.neg" if in_any_element else "tensor.reduce_min"
    node.watch(MASK_SHOWS, operator, lambda call: call.results and int(call.results[0].codes.max()) > limit)


def masked_softmax(x: Term, axis: int, mask: Mask) -> Term:
    """Padding can mask a whole row. Float32 then gives even weights, or for -inf NaN, which exports replace by zero."""
    node, (lowest, *others) = x.node, sorted(mask.numbers)
    departs = others or lowest == -inf or (mask.is_added and lowest < _KEEPS_SCORES)
    if node.op == "LogSoftmax":
        result = guards.log_softmax(x, axis)
        if departs or not node.takes_masks:  # In the second case the masked elements are read as numbers.
            watch_mask(node, mask, in_any_element=not node.takes_masks)
        return result
    most, is_padding = greatest(x, [axis]), mask.varies and not others
    lowered = x - most
    if is_padding and mask.is_added and -inf < lowest <= SURE_MASK:
        # An open row keeps all of its scores. A wholly masked one keeps only those that are masked once more.
        is_kept = lowered.paired("tensor.less", (_is_open(most, mask) - 0.5) * mask.depth)
        return guards.lowered_softmax(lowered * is_kept.as_real(), axis)
    if departs:
        watch_mask(node, mask)
    weights = guards.lowered_softmax(lowered, axis)
    return weights * _is_open(most, mask) if is_padding and lowest == -inf else weights


def _is_open(most: Term, mask: Mask) -> Term:
    """1 for a row whose greatest score is not masked, and otherwise 0."""
    return most.paired("tensor.greater", -mask.depth / 2).as_real()
