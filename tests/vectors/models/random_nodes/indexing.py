"""Nodes that pick or place elements by index."""

import numpy as np

from tests.vectors.models.onnx_models import onnx
from tests.vectors.models.random_nodes.drawing import generates, remains
from vectors.models.nodes import indexing

remains(indexing.REVERSAL)


@generates("Gather")
def gather(d):
    shape = d.shape(1, empty=False)
    axis = d.maybe(d.axis(len(shape)))
    return d.node(d.data(shape, d.element()), d.operand(d.indices(d.shape(0, 2), shape[axis or 0])), axis=axis)


def _element_indices(d):
    """The shape of the data, an axis, and the shape of indices along it."""
    shape = d.shape(1, empty=False)
    axis = d.maybe(-1, d.axis(len(shape)))
    inner = [d.randint(1, size) if d.chance(0.2) else size for size in shape]
    return shape, axis, inner


@generates("GatherElements")
def gather_elements(d):
    shape, axis, inner = _element_indices(d)
    inner[axis or 0] += d.chance(0.2)
    return d.node(d.data(shape, d.element()), d.operand(d.indices(inner, shape[axis or 0])), axis=axis)


def _reduction(d):
    return d.maybe(*["none", "add", "mul"] * (d.opset >= 16), *["max", "min"] * (d.opset >= 18))


@generates("Scatter", "ScatterElements")
def scatter(d):
    (shape, axis, inner), element, reduction = _element_indices(d), d.element(), _reduction(d)
    along, reduction = axis or 0, None if element.kind == "b" else reduction
    if reduction in (None, "none"):  # an element is then written at most once
        order = d.rng.random([*inner[: along % len(shape)], shape[along], *inner[along:][1:]]).argsort(along)
        indices = order.take(range(inner[along]), along) - shape[along] * d.chance(0.3)
    else:
        inner[along] += d.chance(0.2)
        indices = d.indices(inner, shape[along])
    x, updates = (d.data(part, element, -2, 2) for part in (shape, inner))
    return d.node(x, d.operand(indices), updates, axis=axis, reduction=reduction)


@generates("GatherND")
def gather_nd(d):
    shape = d.shape(1, empty=False)
    batch = d.randrange(len(shape)) if d.opset >= 12 and d.chance() else 0
    rows, depth = shape[:batch] + d.shape(0, 2), d.randint(1, len(shape) - batch)
    indices = np.stack([d.indices(rows, size) for size in shape[batch:][:depth]], -1)
    return d.node(d.data(shape, d.element()), d.operand(indices), batch_dims=batch or None)


@generates("ScatterND")
def scatter_nd(d):
    shape, element = d.shape(1, empty=False), d.element()
    depth = d.choice([1, 1, 1, d.randint(1, len(shape))])
    places = np.array(list(np.ndindex(*shape[:depth])))
    count = d.randint(1, len(places))
    rows = d.choice(
        [[count], [count], [count, 1], [1, count], [count] * (count > 1), [2, 2] if count == 4 else [count]]
    )
    indices = (d.rng.permutation(places)[:count] - np.array(shape[:depth]) * d.chance(0.2)).reshape(*rows, depth)
    x, updates = (d.data(part, element, -2, 2) for part in (shape, rows + shape[depth:]))
    given = indices if d.chance() else d.operand(indices)
    return d.node(x, given, updates, reduction=None if element.kind == "b" else _reduction(d))


@generates("TopK")
def top_k(d):
    shape = d.shape(1, empty=False)
    axis = d.axis(len(shape))
    inputs, attributes = [np.int64([count := d.randint(1, shape[axis])])], {"k": count, "largest": d.maybe(0, 1)}
    element = d.element()
    x = d.operand(d.numbers(shape, element) + element.type(0))  # Orion puts negative zero below zero
    return d.node(x, *inputs * (d.opset >= 10), axis=axis, outputs=2, **attributes)


@generates("Compress")
def compress(d):
    shape = d.shape(1, empty=False)
    axis = d.maybe(d.axis(len(shape)))
    length = d.randint(1, np.prod(shape) if axis is None else shape[axis])
    return d.node(d.data(shape, d.element()), d.data([length], bool), axis=axis)


@generates("NonZero")
def nonzero(d):
    return d.node(d.data(d.shape(1), d.element()))


@generates("Unique")
def unique(d):
    shape = d.shape(1, 3, empty=False)
    x = d.data(shape, d.element(), *d.choice([(-2, 2), (100, 101)]))
    return d.node(x, axis=d.maybe(d.axis(len(shape))), sorted=d.maybe(0, 1), outputs=d.choice([1, 4]))


@generates("ReverseSequence")
def reverse_sequence(d):
    shape, batch = d.shape(2, d.choice([2, 3]), empty=False), d.randrange(2)
    lengths = d.rng.integers(d.chance(0.7), shape[1 - batch] + 1, shape[batch])
    axes = {"batch_axis": batch, "time_axis": 1 - batch} if batch == 0 or d.chance() else {}
    return d.node(d.data(shape, d.element()), d.operand(lengths), **axes)


@generates("OneHot")
def onehot(d):
    shape, depth = d.shape(1, 3), d.randint(1, 4)
    indices = d.indices(shape, depth + 1) if d.opset >= 11 else d.rng.integers(0, depth + 1, shape)
    values = np.float32(d.choice([[0, 1], [0, 1], [3, 2], [-1, 0.5]]))
    return d.node(d.operand(indices), np.int64(depth), values, axis=d.maybe(d.axis(len(shape) + 1)))


@generates("ai.onnx.ml.ArrayFeatureExtractor")
def array_feature_extractor(d):
    shape = d.shape(1, empty=False)
    indices = d.rng.integers(0, shape[-1], d.shape(0, 2, empty=False))
    return d.node(d.data(shape, d.element()), d.operand(indices))


@generates("ai.onnx.ml.LabelEncoder")
def label_encoder(d):
    d.opset = max(d.opset, 2)  # the first version maps only to or from strings
    name, element = d.choice([("float", np.float32), ("int64", np.int64)])
    keys, values = np.array(d.sample(range(-2, 3), 3), element), d.numbers([3], element)
    if d.opset >= 4 and d.chance():
        tensors = {"keys_tensor": keys, "values_tensor": values, "default_tensor": np.array([7], element)}
        attributes = {name: onnx.numpy_helper.from_array(array) for name, array in tensors.items()}
    else:
        default = d.maybe(element(7).item())
        attributes = {f"keys_{name}s": keys.tolist(), f"values_{name}s": values.tolist(), f"default_{name}": default}
    return d.node(d.data(d.shape(), element, -2, 2), **attributes)
