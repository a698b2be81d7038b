"""Nodes that make, reshape, join and cut tensors."""

from math import prod

import numpy as np

from tests.vectors.models.onnx_models import onnx
from tests.vectors.models.random_nodes.drawing import generates


@generates("Reshape")
def reshape(d):
    shape = d.shape()
    target, allowzero = d.choice([d.sample(shape, len(shape)), [prod(shape)], [*shape, 1]]), d.maybe(0, 1)
    if target and all(shape):
        place = d.randrange(len(target))
        copies = not allowzero and target[place : place + 1] == shape[place : place + 1]
        target[place] = d.choice([-1, 0 if copies else target[place]])
    return d.node(d.data(shape, d.element()), np.array(target, np.int64), allowzero=allowzero if all(shape) else 1)


@generates("Flatten")
def flatten(d):
    shape = d.shape()
    axis = d.randint(-len(shape), len(shape))
    return d.node(d.data(shape, d.element()), axis=d.maybe(axis) if shape else axis)


@generates("Transpose")
def transpose(d):
    shape = d.shape()
    return d.node(d.data(shape, d.element()), perm=d.maybe(d.sample(range(len(shape)), len(shape))) or None)


@generates("Squeeze")
def squeeze(d):
    shape = d.shape(1)
    axes = d.axes(len(shape))
    for axis in axes:
        shape[axis] = 1
    inputs, attributes = d.listed("axes", axes if d.chance(0.8) else None)
    return d.node(d.data(shape, d.element()), *inputs, **attributes)


@generates("Unsqueeze")
def unsqueeze(d):
    shape, count = d.shape(), d.randint(1, 3)
    inputs, attributes = d.listed("axes", d.axes(len(shape) + count, count)[:count])
    return d.node(d.data(shape, d.element()), *inputs, **attributes)


@generates("Concat")
def concat(d):
    shape, element = d.shape(1), d.element()
    axis, parts = d.axis(len(shape)), []
    for _ in range(d.randint(1, 3)):
        shape[axis] = d.choice([0, 1, 1, 2, 2, 3])
        parts.append(d.data(shape, element))
    return d.node(*parts, axis=axis)


@generates("Slice")
def slice_(d):
    shape = d.shape(1)
    x, axes = d.data(shape, d.element()), d.axes(len(shape))
    starts = [d.choice([0, 0, 0, 1, 2, -1, -2, -9, 9]) for _ in axes]
    ends = [d.choice([0, 1, 2, 3, -1, -9, 9, 2**63 - 1]) for _ in axes]
    steps = [d.choice([1, 1, 1, 1, 2, 2, 3, 9, -1]) for _ in axes]
    # Going backward, a start before the first element is that element, and ONNX's reference takes none.
    starts = [0 if step < 0 and start < -1 else start for start, step in zip(starts, steps, strict=True)]
    if d.opset < 10:
        return d.node(x, starts=starts, ends=ends, axes=d.maybe(axes))
    suits = (2**63 - 1, -1) not in zip(ends, steps, strict=True)  # onnxruntime takes that end for the first element
    lists = np.int64(starts), np.int64(ends), d.maybe(np.int64(axes)), d.maybe(np.int64(steps))
    return d.node(x, *lists, suits_runtime=suits)


def _cuts(d):
    """A shape, an axis, and sizes that add up to it."""
    shape, sizes = d.shape(1), [d.choice([0, 1, 1, 1, 2, 2, 3]) for _ in range(d.randint(1, 3))]
    axis = d.maybe(d.axis(len(shape)), d.axis(len(shape)))
    shape[axis or 0] = sum(sizes)
    return shape, axis, sizes


@generates("Split")
def split(d):
    shape, axis, sizes = _cuts(d)
    count = len(sizes)
    if d.chance():
        inputs, attributes = d.listed("split", sizes)
    else:
        shape[axis or 0] = count * d.randint(2, 3) - (d.opset >= 18 and d.chance())
        inputs, attributes = [], {"num_outputs": count}
    return d.node(d.data(shape, d.element()), *inputs, axis=axis, outputs=count, **attributes)


@generates("SplitToSequence")
def split_to_sequence(d):
    shape, axis, sizes = _cuts(d)
    sizes = d.maybe(np.int64(sizes), np.int64(d.randint(1, 3)))
    return d.node(d.data(shape, d.element()), sizes, axis=axis, keepdims=d.maybe(0, 1))


@generates("Optional")
def optional(d):
    return d.node(d.data(d.shape(), d.element()))


@generates("DepthToSpace", "SpaceToDepth")
def blocks(d):
    (count, channels, height, width), size = d.shape(4, 4), d.randint(1, 3)
    if d.op == "DepthToSpace":
        shape = [count, channels * size**2, height, width]
    else:
        shape = [count, channels, height * size, width * size]
    return d.node(d.data(shape, d.element()), blocksize=size, mode=d.maybe("DCR", "CRD"))


@generates("Trilu")
def trilu(d):
    return d.node(d.data(d.shape(2), d.element()), d.maybe(np.int64(d.randint(-5, 5))), upper=d.maybe(0, 1))


@generates("ConstantOfShape")
def constant_of_shape(d):
    value = onnx.numpy_helper.from_array(d.numbers([1], d.choice([np.float32, np.float32, np.int8, np.int64, bool])))
    return d.node(np.array(d.shape(), np.int64), value=d.maybe(value))


@generates("Range")
def range_(d):
    element = d.element()
    start, end = (np.asarray(np.round(d.numbers([], element) * 4) / 4, element) for _ in range(2))
    if element == np.float32 and d.dtype.startswith("fp") and d.chance(0.4):  # the type cannot hold the step
        return d.node(
            np.float32(0), d.operand(np.float32(d.choice([1, 2, 3]))), np.float32(d.choice([0.1, 0.2, 1 / 3]))
        )
    step = element.type(d.choice([-2, -1, 1, 3, *[0.25, -1.5] * (element.kind == "f")]))
    return d.node(d.operand(start), d.operand(end), d.operand(step))


@generates("BlackmanWindow", "HammingWindow", "HannWindow")
def window(d):
    return d.node(d.operand(np.int64(d.choice([2, 3, 4, 5, 8, 9, 16, 200]))), periodic=d.maybe(0, 1))


@generates("RandomUniformLike")
def random_uniform_like(d):
    x = d.data(d.shape(empty=False), d.element(), -2, 2)
    return d.node(x, low=d.maybe(-1.0, 0.5), high=d.maybe(2.0), seed=d.maybe(3.0))
