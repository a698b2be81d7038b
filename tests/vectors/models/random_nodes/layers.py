"""Dense and convolutional layers, and normalization."""

from tests.vectors.models.random_nodes.drawing import generates

_SMALL = {"low": -2, "high": 2}
"""So that no partial sum overflows."""


@generates("MatMul")
def matmul(d):
    element, (rows, depth, columns) = d.element(), d.shape(3, 3)
    batch = d.shape(0, 2) if d.chance(0.3) else []
    left = [depth] if d.chance(0.25) else [*d.narrowed(batch), rows, depth]
    right = [depth] if d.chance(0.25) else [*d.narrowed(batch), depth, columns]
    return d.node(d.data(left, element, **_SMALL), d.data(right, element, **_SMALL))


@generates("Einsum")
def einsum(d):
    element, sizes = d.element(), {letter: d.randint(1, 3) for letter in "abcdE"}
    operands = ["".join(d.sample(list(sizes), d.randint(0, 3))) for _ in range(d.choice([1, 2, 2, 2]))]
    letters = sorted(set("".join(operands)))
    result = " -> " + "".join(d.sample(letters, d.randint(0, len(letters)))) if not letters or d.chance(0.8) else ""
    data = [d.data([sizes[letter] for letter in operand], element, -1, 1) for operand in operands]
    return d.node(*data, equation=",".join(operands) + result, error=0.003)


@generates("Gemm")
def gemm(d):
    element, (rows, depth, columns) = d.element(), d.shape(3, 3)
    flips = {"transA": d.maybe(0, 1), "transB": d.maybe(0, 1)}
    shapes = [[rows, depth][:: -1 if flips["transA"] else 1], [depth, columns][:: -1 if flips["transB"] else 1]]
    result = [rows, columns]
    if d.opset >= 29 and d.chance():  # the first may then have any rank
        shapes[0], result = d.choice([([depth], [columns]), ([2, *shapes[0]], [2, *result])])
    if d.opset < 11 or d.chance(0.7):
        shapes.append(d.narrowed(result))
    factors = {name: d.maybe(0.0, 1.0, 2.0, *[0.3, -1.0] * (element.kind == "f")) for name in ("alpha", "beta")}
    return d.node(*(d.data(shape, element, **_SMALL) for shape in shapes), **flips, **factors)


@generates("Conv")
def conv(d):
    rank, group = d.choice([1, 1, 2, 2, 2, 2, 3, 3, 4]), d.choice([1, 1, 2])
    count, channels, filters = (d.choice([1, 1, 2, 3]) for _ in range(3))
    kernel = [d.randint(1, 3 if rank < 4 else 2) for _ in range(rank)]
    auto_pad = d.maybe(None, None, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    dilations = [d.choice([1, 2]) for _ in kernel] if d.chance(0.1) and "SAME" not in (auto_pad or "") else None
    pads = (
        [d.choice([0, 0, 1, 1, 1, 2, 3]) for _ in kernel * 2] if auto_pad in (None, "NOTSET") and d.chance() else None
    )
    windows = [(size - 1) * gap + 1 for size, gap in zip(kernel, dilations or [1] * rank, strict=True)]
    margins = [sum(pads[axis::rank]) if pads else 2 * ("SAME" in (auto_pad or "")) for axis in range(rank)]
    image = [max(d.randint(1, 5), window - margin) for window, margin in zip(windows, margins, strict=True)]
    if d.chance(0.3):
        image = [max(image)] * rank
    x = d.data([count, group * channels, *image], low=-1, high=1)
    w = d.data([group * filters, channels, *kernel], low=-1, high=1)
    bias = d.data([group * filters], **_SMALL) if d.chance() else None
    attributes = {"auto_pad": auto_pad, "dilations": dilations, "group": group, "pads": pads}
    strides = d.maybe([d.randint(1, 3) for _ in kernel])
    return d.node(x, w, bias, kernel_shape=d.maybe(kernel), strides=strides, error=0.003, **attributes)


@generates("Softmax", "LogSoftmax")
def softmax(d):
    shape, (low, high) = d.shape(1), d.choice([(-2, 2), (-5, 5), (-11, -6), (-16, 16)])
    axis = d.axis(len(shape)) if len(shape) == 1 or d.chance(0.7) else None
    return d.node(d.data(shape, d.element(), low, high), axis=axis, error=0.02)


@generates("LayerNormalization")
def layer_normalization(d):
    shape = [2, 512] if d.chance(0.1) else d.shape(1)
    axis, reach = d.maybe(d.axis(len(shape))), d.choice([2, 30])
    row = shape[-1 if axis is None else axis :]
    scale, bias = (d.data(d.choice([row, d.narrowed(row)]), **_SMALL) for _ in range(2))
    operands = d.data(shape, low=-reach, high=reach), scale, d.maybe(bias)
    return d.node(*operands, axis=axis, epsilon=d.maybe(1e-12, 1e-3, 0.25), outputs=d.choice([1, 3]), error=0.03)
