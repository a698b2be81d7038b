"""Nodes that pool, pad, resample or spread images."""

from math import prod

import numpy as np

from tests.vectors.models.random_nodes.drawing import generates

_TRANSFORMATIONS = ["half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"]


def _image(d, lengths, element=np.float32):
    return d.data([d.randint(1, 2), d.randint(1, 3), *lengths], element, -2, 2)


@generates("AveragePool", "LpPool", "MaxPool")
def pool(d):
    kernel = [d.randint(1, 3) for _ in range(d.choice([1, 2, 2, 3]))]
    auto_pad = d.maybe(None, None, None, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    is_explicit = auto_pad in (None, "NOTSET")
    dilations = [d.choice([1, 2]) for _ in kernel] if is_explicit and d.chance(0.3) else None
    # onnxruntime pads SAME by a negative amount where a stride is longer than the kernel.
    strides = d.maybe([d.randint(1, 3 if is_explicit else size) for size in kernel])
    pads = d.maybe([d.randrange(size) for size in kernel * 2]) if is_explicit else None
    x = _image(d, [d.randint(2 * size - 1, 7) for size in kernel], d.element())
    attributes = {"auto_pad": auto_pad, "dilations": dilations, "pads": pads, "strides": strides, "p": d.maybe(1, 2)}
    switches = {"ceil_mode": d.maybe(0, 1) if is_explicit else None, "count_include_pad": d.maybe(0, 1)}
    return d.node(x, kernel_shape=kernel, error=0.02 if d.op == "LpPool" else 0.001, **attributes, **switches)


@generates("GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool")
def global_pool(d):
    return d.node(_image(d, d.shape(1, 3, empty=False)), p=d.maybe(1, 2), error=0.02 if "Lp" in d.op else 0.001)


@generates("Pad")
def pad(d):
    shape, element = d.shape(1, empty=False), d.element()
    mode = d.maybe("constant", "edge", "reflect", *["wrap"] * (d.opset >= 19))
    axes = d.maybe(d.axes(len(shape))) if d.opset >= 18 else None
    lengths = shape if axes is None else [shape[axis] for axis in axes]
    least = -1 if mode in (None, "constant") else 0
    pads = [d.randint(least * (size > 2), size - 1 if mode in ("reflect", "wrap") else 2) for size in lengths * 2]
    if least and d.chance(0.2):  # one end's cut reaches into the other's padding
        pads[0], pads[len(lengths)] = d.sample([-lengths[0] - 1, 2], 2)
    if d.opset < 11:
        return d.node(d.data(shape, element), pads=pads, mode=mode, value=d.maybe(1.0))
    filling = d.maybe(d.data([], element))
    return d.node(d.data(shape, element), np.int64(pads), filling, axes and np.int64(axes), mode=mode)


@generates("Expand", "Tile")
def repeated(d):
    shape, target = d.broadcasting(2)
    counts = target if d.op == "Expand" else [d.choice([0, 1, 1, 1, 2, 2, 3]) for _ in shape]
    return d.node(d.data(shape, d.element()), np.array(counts, np.int64))


@generates("Resize", "Upsample")
def resize(d):
    lengths = [d.randint(2, 5), d.choice([2, 3, 4, 5, 5, 600])]
    x, mode = _image(d, lengths), d.maybe("nearest", "linear", *["cubic"] * (d.opset >= 11))
    if mode == "nearest":
        x = _image(d, lengths, d.element())
    if d.opset < 11:
        scales = [1.0, 1.0, *(d.choice([1.0, 1.5, 2.0, 3.0, *[0.625, 0.75] * (d.op == "Resize")]) for _ in lengths)]
        return d.node(x, np.float32(scales) if d.opset > 8 else None, scales=scales, mode=mode, error=0.005)
    axes = d.maybe([2, 3], [-2, -1]) if d.opset >= 18 else None
    transformation = d.maybe(*_TRANSFORMATIONS, "tf_crop_and_resize")
    first = [] if axes else list(getattr(x, "values", x).shape[:2])
    absent = None if d.opset >= 13 else np.float32([])
    roi = np.float32([*[0] * len(first), 0.25, 0, *[1] * len(first), 0.75, 1.5])
    inputs = [roi if transformation == "tf_crop_and_resize" else absent]
    # ONNX's reference and onnxruntime disagree on a length that is not whole, and on a length of 1.
    if transformation != "tf_crop_and_resize" and d.chance():
        fractions = [0.75, 1.5] * (transformation != "align_corners")
        inputs.append(np.float32([*[1] * len(first), *(d.choice([2, 3, *fractions * (n > 2)]) for n in lengths)]))
    else:
        inputs += [absent, np.int64([*first, d.randint(2, 8), d.randint(2, 8)])]
    attributes = {"coordinate_transformation_mode": transformation, "extrapolation_value": d.maybe(1.5)}
    if mode == "cubic":
        attributes |= {"cubic_coeff_a": d.maybe(-0.5), "exclude_outside": d.maybe(0, 1)}
    if mode in (None, "nearest"):
        attributes["nearest_mode"] = d.maybe("floor", "ceil", "round_prefer_ceil")
    elif transformation is None:
        attributes["antialias"] = d.maybe(0, 1)
    suits = transformation != "tf_crop_and_resize"  # onnxruntime does not crop an axis that keeps its length
    return d.node(x, *inputs, axes=axes, mode=mode, error=0.005, suits_runtime=suits, **attributes)


@generates("ConvTranspose")
def conv_transpose(d):
    rank, group = d.choice([1, 2, 2, 3]), d.choice([1, 1, 2])
    count, channels, filters = (d.choice([1, 1, 2, 3]) for _ in range(3))
    kernel, image = ([d.randint(least, 3) for _ in range(rank)] for least in (1, 2))
    auto_pad = d.maybe(None, None, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    is_explicit = auto_pad in (None, "NOTSET")
    strides = [d.randint(1, 3 if is_explicit else size) for size in kernel]
    attributes = {"auto_pad": auto_pad, "group": group, "kernel_shape": d.maybe(kernel), "strides": strides}
    if is_explicit and d.chance(0.2):
        sizes = zip(image, strides, kernel, strict=True)
        attributes["output_shape"] = [(length - 1) * step + size - d.randrange(size) for length, step, size in sizes]
    elif is_explicit:
        attributes["dilations"] = d.maybe([d.randint(1, 2) for _ in kernel])
        attributes["pads"] = d.maybe([d.randrange(min(size, 2)) for size in kernel * 2])
        attributes["output_padding"] = d.maybe([d.randrange(step) for step in strides])
    x = d.data([count, group * channels, *image], low=-1, high=1)
    w = d.data([group * channels, filters, *kernel], low=-1, high=1)
    return d.node(x, w, d.maybe(d.data([group * filters], low=-2, high=2)), error=0.003, **attributes)


@generates("GridSample")
def grid_sample(d):
    rank = 2 if d.opset < 20 else d.choice([2, 2, 3])
    x = _image(d, [d.choice([1, 2, 2, 3, 3, 4, 5]) for _ in range(rank)])
    shape = [len(getattr(x, "values", x)), *(d.randint(1, 3) for _ in range(rank)), rank]
    prefix = "bi" * (d.opset < 20)
    mode = d.maybe(f"{prefix}linear", "nearest", *[f"{prefix}cubic"] * (rank == 2))
    attributes = {"align_corners": d.maybe(0, 1), "padding_mode": d.maybe("zeros", "border", "reflection")}
    suits = not (attributes["padding_mode"] == "border" and "cubic" in (mode or ""))
    grid = d.numbers(shape, low=-1.25, high=1.25)
    if d.chance(0.3):  # at the first pixel, or just before it
        grid = np.float32(d.rng.choice([-1, -2 / 3, -4 / 5, -1 - 2**-16, -1 - 2**-23, -1.1], shape))
    if mode == "nearest":  # a number that the type must round could fall on either side of a pixel's edge
        grid = np.round(grid * 2**16) / 2**16
    return d.node(x, d.operand(grid), mode=mode, error=0.005, suits_runtime=suits, **attributes)


@generates("Col2Im")
def col2im(d):
    block = [d.randint(1, 3) for _ in range(d.choice([2, 2, 3]))]
    dilations, strides = ([d.randint(1, 2) for _ in block] for _ in range(2))
    pads, image = [d.randint(0, 1) for _ in block * 2], [d.randint(2 * size - 1, 6) for size in block]
    rooms = np.add(image, pads[: len(block)]) + pads[len(block) :] - np.multiply(dilations, np.subtract(block, 1)) - 1
    x = d.data([d.randint(1, 2), d.randint(1, 2) * prod(block), int(prod(rooms // strides + 1))], low=-2, high=2)
    attributes = {"dilations": dilations, "pads": pads, "strides": strides}
    return d.node(x, np.int64(image), np.int64(block), suits_runtime=len(block) == 2, **attributes)
