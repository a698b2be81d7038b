"""Nodes that make, reshape, join, cut, repeat and pad tensors."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from fixedpoint import Format, Unsupported
from fixedpoint.formats import FixedFormat
from ops.core.tensor import Tensor
from vectors.models.nodes.symptoms import TABLE
from vectors.models.nodes.terms import Term, padded, rewrite
from vectors.models.onnx.reference import evaluator
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, namesake, rule
from vectors.models.plan.departures import Departure, Outcome, watch
from vectors.support.text import brief

HAMMING = Departure("Orion's Hamming window has the constant 25/46, where ONNX has 0.54 from opset 29")
OVERCUT = Departure("a negative pad stops at the other end of the data, where ONNX cuts into that end's padding")
RANDOM = Departure("Orion's random numbers are its own, and run from low to high + 1")
RANGE_LENGTH = Departure("Orion's range adds up a rounded step, so its length can be off, or it steps out of the type")
SPLIT_AXIS = Departure("Orion cuts along axis 1, whatever it is asked")

_HAMMING_ALPHA = 25 / 46


def tried(node: Builder, name: str, *arguments: Any, dtype: Format | None = None) -> Tensor | None:
    """The result of a call on constants, or `None` if it panics. The call is not added to the node's."""
    node.call(name, *arguments, dtype=dtype)
    step = node.layer.steps.pop()
    return next(iter(Outcome.of(step.operator, step.dtype, step.template).results), None)


@rule("Reshape")
def reshape(node: Builder) -> Value:
    return node.call("tensor.reshape", node[0], node.integers("shape", 1), node.flag("allowzero"))


@rule("Flatten")
def flatten(node: Builder) -> Value:
    """ONNX also cuts after the last axis, and Orion's `flatten` does not."""
    if node.attribute("axis") == node.rank(node[0]):
        return node.call("tensor.reshape", node[0], [-1, 1], False)
    return node.call("tensor.flatten", node[0], node.axis())


@rule("Transpose")
def transpose(node: Builder) -> Value:
    """Orion transposes a matrix whatever its axes say."""
    order = [node.from_start(axis) for axis in node.attribute("perm") or range(node.rank(node[0]))[::-1]]
    if order == sorted(order):
        return node.call("tensor.identity", node[0])
    return node.call("tensor.transpose", node[0], order)


@rule("Squeeze")
def squeeze(node: Builder) -> Value:
    """Orion miscounts some lists of several axes, so those are a `reshape`."""
    axes = node.integers("axes", 1)
    if axes and len(axes) > 1:
        return node.reshaped(node[0], node.result_shape)
    return node.call("tensor.squeeze", node[0], [node.from_start(axes[0])] if axes else None)


@rule("Unsqueeze")
def unsqueeze(node: Builder) -> Value:
    axes = sorted(node.from_start(axis, node.outputs[0]) for axis in node.integers("axes", 1) or ())
    return node.call("tensor.unsqueeze", node[0], axes)


@rule("Concat")
def concat(node: Builder) -> Value:
    """Orion's `concat` refuses a single tensor."""
    axis = node.axis()
    if not node.optional(1):
        return node.call("tensor.identity", node[0])
    return node.call("tensor.concat", node.inputs, axis)


@rule("Slice")
def slice_(node: Builder) -> Value:
    """Orion's bounds and steps have no sign, so each is worked out from the shape. A `gather` steps backward."""
    x, starts, ends = Term(node, node[0]), node.integers("starts", 1) or [], node.integers("ends", 2) or []
    axes, steps = node.integers("axes", 3) or range(len(starts)), node.integers("steps", 4) or [1] * len(starts)
    cuts = [(0, size, 1) for size in x.shape]
    for axis, start, end, step in zip(map(node.from_start, axes), starts, ends, steps, strict=True):
        length = x.shape[axis]
        cuts[axis] = slice(max(start, -length), end, min(step, length or 1)).indices(length)
    if min(steps, default=1) < 0:
        for axis, cut in enumerate(cuts):
            x = x.taken(np.array(range(*cut), int), axis)
        return x.value
    starts, ends, steps = ([cut[part] for cut in cuts] for part in range(3))
    return node.call("tensor.slice", node[0], starts, ends, range(x.rank), steps)


def _repairs_split(node: Builder, axis: int, count: int) -> bool:
    """A single part comes out whole, unless it is too short to span axis 1 as well."""
    shape = node.shape(node[0])
    is_miscut = count > 1 or (count == 1 and len(shape) > 1 and shape[axis] < shape[1])
    return node.repairs(SPLIT_AXIS, axis != 1 and len(shape) > 1 and is_miscut)


def _slices(node: Builder, axis: int, sizes: Sequence[int]) -> list[Value]:
    cuts = pairwise(accumulate(sizes, initial=0))
    return [node.call("tensor.slice", node[0], [start], [end], [axis], [1]) for start, end in cuts]


@rule("Split")
def split(node: Builder) -> list[Value]:
    axis = node.axis()
    sizes = [node.shape(output)[axis] for output in node.outputs]
    if _repairs_split(node, axis, len(sizes)):
        return _slices(node, axis, sizes)
    return node.call_many("tensor.split", node[0], axis, None, sizes, count=len(sizes))


@rule("SplitToSequence")
def split_to_sequence(node: Builder) -> list[Value]:
    """A single number is the size of the pieces in ONNX, and their count in Orion, so each size is spelled out."""
    axis, keepdims = node.axis(), node.attribute("keepdims")
    shape, given, sizes = node.shape(node[0]), node.optional(1), node.integers("split", 1)
    if (length := shape[axis]) > 1 << 16:
        raise Unsupported(f"a sequence has at most {1 << 16:,} tensors")
    if sizes and given and not given.shape:
        sizes = [min(sizes[0], length - start) for start in range(0, length, sizes[0])]
    lengths, has_axis = sizes or [1] * length, bool(sizes or keepdims)
    shapes = [(*shape[:axis], *([size] if has_axis else []), *shape[axis + 1 :]) for size in lengths]
    if sizes and len(sizes) == 1:
        parts = [node.call("tensor.identity", node[0])]
    elif _repairs_split(node, axis, len(shapes)):
        parts = [part if has_axis else node.reshaped(part, shapes[0]) for part in _slices(node, axis, lengths)]
    else:
        parts = node.call_many("tensor.split_to_sequence", node[0], axis, keepdims, sizes, count=len(shapes))
    for part, part_shape in zip(parts, shapes, strict=True):
        part.element, part.shape = node[0].element, part_shape
    return parts


@rule("Optional")
def optional(node: Builder) -> Value:
    return node.call("tensor.optional", node[0])


@rule("DepthToSpace", "SpaceToDepth")
def move_blocks(node: Builder) -> Value:
    modes = [node.attribute("mode") or "DCR"] if node.op == "DepthToSpace" else []
    return node.call(namesake(node.op), node[0], node.attribute("blocksize"), *modes)


@rule("Trilu")
def trilu(node: Builder) -> Value:
    return node.call("tensor.trilu", node[0], node.flag("upper"), (node.integers("k", 1) or [0])[0])


@rule("ConstantOfShape")
def constant_of_shape(node: Builder) -> Value:
    value = node.attribute("value")
    filling = node.conversion.constant(0.0 if value is None else value)
    return node.call("tensor.constant_of_shape", node.integers("shape", 0), filling)


def _answer(node: Builder) -> Value | None:
    """ONNX's result, if the node's inputs are all constants."""
    arrays = [value and value.constant for value in node.inputs]
    return None if any(array is None for array in arrays) else node.conversion.constant(evaluator(node.node)(arrays)[0])


@rule("Range")
def range_(node: Builder) -> Value:
    """Orion adds up the converted step, so the length can be off. A range of constants is then a constant."""
    start, end, step = (node.without_negative_zero(node[index]) for index in range(3))
    if answer := _answer(node):
        ours = tried(node, "tensor.range", start, end, step)
        if node.repairs(RANGE_LENGTH, ours is None or ours.shape != answer.shape):
            return answer
    elif step.constant is not None and isinstance(f := step.format, FixedFormat):
        # A step that is rounded away from zero does not fall short of an end that is a multiple of it.
        longer = np.sign(step.constant) * np.ceil(abs(float(step.constant)) * f.one) / f.one
        if node.repairs(RANGE_LENGTH, node.converted(step) != longer):
            step = node.conversion.constant(longer)
    return node.call("tensor.range", start, end, step)


@watch(RANGE_LENGTH, "tensor.range")
def _ends_within_rounding(call: Outcome) -> object:
    """Each step can be a unit short, so an element that is so near the end may be meant to be the end itself."""
    if not (isinstance(f := call.dtype, FixedFormat) and call.results and (codes := call.results[0].codes).size):
        return False
    return abs(f.code(call.arguments[1]) - int(codes[-1])) < codes.size


@rule("BlackmanWindow", "HammingWindow", "HannWindow")
def window(node: Builder) -> Value:
    is_rescaled, f = node.repairs(HAMMING, "alpha" in node.node.defaults), node.outputs[0].format
    call = namesake(node.op), node[0], node.attribute("periodic")
    if (answer := _answer(node)) and (node.repairs(TABLE, tried(node, *call, dtype=f) is None) or is_rescaled):
        return answer
    result = node.call(*call, dtype=f)
    if not is_rescaled:
        return result
    factor = node.attribute("beta") / (1 - _HAMMING_ALPHA)
    shift = node.attribute("alpha") - factor * _HAMMING_ALPHA
    return node.call("tensor.add", node.call("tensor.mul", result, [factor]), [shift])


@rule("RandomUniformLike")
def random_uniform_like(node: Builder) -> Value:
    node.refuse(RANDOM)
    seed = node.attribute("seed")
    if seed is not None and not seed.is_integer():
        raise Unsupported("Orion's seed is a whole number")
    arguments = node[0], node.attribute("high"), node.attribute("low"), None if seed is None else int(seed)
    return node.call("tensor.random_uniform_like", *arguments, dtype=node.outputs[0].format)


@rewrite("Expand", "Tile")
def repeated(node: Builder, x: Term) -> Term:
    node.known(node[1])
    x = x.at_rank(len(node.result_shape))
    for axis, size in enumerate(node.result_shape):
        x = x.taken(np.arange(size) % max(x.shape[axis], 1), axis)
    return x


@rewrite("Pad")
def pad(node: Builder, x: Term) -> Term:
    """A negative pad cuts elements off, which happens before any are added."""
    mode, pads = node.attribute("mode"), node.integers("pads", 1) or []
    axes = [node.from_start(axis) for axis in node.integers("axes", 3) or range(x.rank)]
    filling = node.optional(2) or node.attribute("value") or 0
    if mode not in ("constant", "edge", "reflect", "wrap"):
        raise Unsupported(f"it is not valid: there is no mode {brief(mode)}")
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        kept, widths = np.arange(max(-before, 0), x.shape[axis] - max(-after, 0)), (max(before, 0), max(after, 0))
        if mode == "constant":
            excess = min(x.shape[axis] + min(before, after), 0)
            if node.repairs(OVERCUT, excess):
                widths = max(before + excess, 0), max(after + excess, 0)
            x = padded(x.taken(kept, axis), axis, widths, filling)
        else:
            x = x.taken(np.pad(kept, widths, mode), axis)
    return x
