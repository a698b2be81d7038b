"""Inputs for conv, col2im and conv_transpose."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

from fixedpoint.formats import NEGATIVE_ZERO, U32, FixedFormat
from ops.nn.convolution import AUTO_PADS
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags
from vectors.generating.recipes.linear_algebra import factor, hard_sums
from vectors.generating.recipes.registry import Arguments, Edge, by_name, edges, flag, random_inputs

NOT_ONNX = flag("NotOnnxConv", "Orion's conv departs from ONNX here: it pads, steps or clips otherwise, or fails.")


@random_inputs("nn.conv")
def _conv(draw: Draw) -> Arguments:
    count = draw.choice((1, 2, 2, 2, 3))
    small = (draw.between(1, 2), draw.between(1, 2), *(draw.between(2, 4 if count < 3 else 2) for _ in range(count)))
    shape = draw.asked_shape or small
    _, channels, *lengths = shape
    if not lengths:
        raise ValueError("conv needs a spatial axis")
    group = 2 if channels % 2 == 0 and draw.chance(30) else 1
    kernel = [draw.between(1, min(max(length, 1), 3)) for length in lengths]
    filters, terms = group * draw.between(1, 2), channels // group * prod(kernel)
    return by_name(
        draw,
        factor(draw, shape, terms),
        factor(draw, (filters, channels // group, *kernel), terms),
        B=draw.optional([draw.element() for _ in range(filters)]),
        auto_pad=draw.choice(AUTO_PADS) if draw.chance(20) else None,
        dilations=draw.optional([1] * len(kernel)),
        group=draw.optional(1) if group == 1 else group,
        kernel_shape=draw.optional(kernel),
        pads=draw.optional([draw.below(size) for size in kernel * 2]),
        strides=draw.optional([draw.between(1, 2) for _ in kernel]),
    )


@edges("nn.conv")
def _arithmetic_edges(draw: Draw) -> Iterator[Edge]:
    f, one, two = draw.dtype, draw.code(1), draw.code(2)

    def case(x: Sequence[int], w: Sequence[int], channels: int = 1, **attributes: Any) -> Arguments:
        shape = (1, channels, 1, -1)
        return by_name(draw, draw.of_codes(x, shape), draw.of_codes(w, shape), **attributes)

    for reason, row, weights in hard_sums(draw):
        yield reason, case(row, weights)
    yield flags.OVERFLOW, case([one], [one], B=[f.element(f.high)])
    # A later position of the first channel comes before the first position of the second.
    yield flags.CHECK_ORDER, case([one, f.high, f.high, 0], [two, one], 2)
    if f.low < 0:
        minus_one = draw.code(-1)
        yield flags.PARTIAL_SUM, case([f.high, 0, one, minus_one], [one] * 4, 2)
        yield flags.PARTIAL_SUM, case([minus_one, 0, f.high, one], [one] * 4, 2)
        yield flags.PARTIAL_SUM, case([one, minus_one], [one] * 2, 2, B=[f.element(f.high)])
    if isinstance(f, FixedFormat):
        yield flags.NEGATIVE_ZERO, case([~1], [1], B=[f.element(NEGATIVE_ZERO)])


@edges("nn.conv")
def _geometry_edges(draw: Draw) -> Iterator[Edge]:
    def case(x: Sequence[int] = (1, 1, 3, 3), w: Sequence[int] = (1, 1, 2, 2), **attributes: Any) -> Arguments:
        return by_name(draw, draw.counting(*x), draw.counting(*w), **attributes)

    one = draw.number(1)
    yield flags.LAYOUT, case((2, 2, 2, 3), (2, 2, 1, 2))
    yield flags.LAYOUT, case(pads=[1, 0, 0, 1], strides=[1, 2])
    yield flags.LAYOUT, case((2, 2, 2, 2), (4, 1, 1, 2), group=2, B=[one, draw.number(2)] * 2)
    yield flags.LAYOUT, case((1, 1, 2, 2, 2, 3), (1, 1, 1, 2, 1, 2))
    for auto_pad in AUTO_PADS[1:]:
        yield NOT_ONNX, case(auto_pad=auto_pad)
        yield NOT_ONNX, case((1, 1, 4, 4), (1, 1, 3, 2), auto_pad=auto_pad, strides=[2, 2])
    yield NOT_ONNX, case(dilations=[2, 2])
    yield NOT_ONNX, case((2, 2, 4), (1, 2, 2))
    yield NOT_ONNX, case((1, 1, 2, 2), (1, 1, 3, 3), pads=[1] * 4)
    yield NOT_ONNX, case((1, 1, 2, 2, 3), (1, 1, 1, 1, 2))
    yield NOT_ONNX, case((1, 2, 1, 3, 2), (1, 2, 1, 1, 2), pads=[0, 0, 0, 0, 0, 1])
    yield NOT_ONNX, case((1, 1, 2, 2, 2, 2), (1, 1, 2, 2, 1, 1), pads=[0, 1, 0, 0, 0, 0, 0, 0])
    for pads in ([2, 2, 2, 2], [3, 0, 0, 0], [0, 3, 0, 0], [0, 0, 3, 0]):
        yield NOT_ONNX, case(pads=pads)
    yield NOT_ONNX, case((1,) * 5, (1,) * 5, pads=[0, 1, 0, 2, 0, 0])
    yield NOT_ONNX, case((1,) * 6, (1,) * 6, pads=[0, 0, 0, 0, 2, 0, 0, 0])
    yield flags.BAD_SHAPE, case((3, 3))
    yield flags.BAD_SHAPE, case((3,))
    yield flags.BAD_SHAPE, case((1, 2, 3, 3))
    yield flags.BAD_SHAPE, case(w=(1, 2, 2, 2))
    yield flags.BAD_SHAPE, case(w=(2, 2, 1, 1))
    yield flags.BAD_SHAPE, case(kernel_shape=[1, 2])
    yield flags.BAD_SHAPE, case(pads=[1, 1])
    yield flags.BAD_SHAPE, case(w=(2, 1, 2, 2), group=2)
    for biases in (1, 3):
        yield flags.BAD_SHAPE, case(w=(2, 1, 2, 2), B=[one] * biases)
        yield flags.BAD_SHAPE, case((1, 2, 2, 2), (2, 1, 2, 2), group=2, B=[one] * biases)
    yield flags.ZERO_DIVISOR, case(strides=[1, 0])
    yield flags.OVERFLOW, case(pads=[U32.high, 0, 0, 0])
    yield flags.OVERFLOW, case(dilations=[U32.high, 1], kernel_shape=[3, 3], w=(1, 1, 3, 3))
    yield flags.OVERFLOW, case(strides=[2**31, 1])
    for stride in (46340, 46341):  # The square of the second passes an i32.
        yield flags.OVERFLOW, case(strides=[stride, 1], pads=[1, 0, 0, 0])
    yield flags.OVERFLOW, case((1,) * 6, (1,) * 6, strides=[2**31 - 1, 1, 1, 1], pads=[1] + [0] * 7)
    yield flags.EMPTY, case((0, 1, 3, 3))
    yield flags.EMPTY, case((1, 1, 2, 0), (1, 1, 0, 0), pads=[0, 0, 3, 1])
    yield flags.EMPTY, case((1, 0, 3, 3), B=[one])
    yield flags.CHECK_ORDER, case(dilations=[2, 2], strides=[0, 0])
    yield flags.CHECK_ORDER, case(w=(1, 1, 4, 4), strides=[1])


# col2im and conv_transpose

NOT_ONNX_TRANSPOSE = flag(
    "NotOnnxConvTranspose", "Orion's conv_transpose pads or adds its bias otherwise than ONNX, or fails."
)


def _small(draw: Draw, count: int, largest: int) -> list[int]:
    return [draw.between(1, largest) for _ in range(count)]


def _unless_usual(draw: Draw, values: list[int], usual: int) -> list[int] | None:
    return draw.optional(values) if set(values) == {usual} else values


def _spacing(draw: Draw, kernel: Sequence[int], counts: Sequence[int]) -> tuple[list[int], dict[str, Any]]:
    """The shape of an image that has room for just so many blocks, and the attributes that lay them out."""
    dilations, strides = (_small(draw, len(kernel), draw.between(1, 2)) for _ in range(2))
    axes = zip(counts, strides, kernel, dilations, strict=True)
    extents = [max(count - 1, 0) * stride + (size - 1) * dilation + 1 for count, stride, size, dilation in axes]
    pads = [draw.below(min(extent + 1, 5) // 2) for extent in extents * 2] if draw.chance() else [0, 0] * len(kernel)
    image = [extent - sum(pads[axis :: len(kernel)]) for axis, extent in enumerate(extents)]
    return image, {
        "dilations": _unless_usual(draw, dilations, 1),
        "pads": _unless_usual(draw, pads, 0),
        "strides": _unless_usual(draw, strides, 1),
    }


def _factors(draw: Draw, total: int, count: int) -> list[int]:
    """Numbers with this product, all but the last of them small."""
    found = []
    for _ in range(count - 1):
        found.append(draw.choice([size for size in (1, 2, 3) if total % size == 0]))
        total //= found[-1]
    return [*found, total]


@random_inputs("nn.col2im")
def _col2im(draw: Draw) -> Arguments:
    rank, channels = draw.choice((1, 2, 2, 2, 3)), draw.between(1, 2)
    small = draw.between(1, 2), channels * draw.choice((1, 2, 3, 4, 6)), draw.choice((1, 2, 3, 4, 6))
    _, rows, blocks = shape = draw.asked_shape or small
    kernel = _factors(draw, rows // channels if rows % channels == 0 else rows, rank)
    image, attributes = _spacing(draw, kernel, _factors(draw, blocks, rank))
    return by_name(draw, factor(draw, shape, prod(kernel)), image, kernel, **attributes)


@edges("nn.col2im")
def _col2im_sums(draw: Draw) -> Iterator[Edge]:
    f, one = draw.dtype, draw.code(1)

    def on_one_pixel(*codes: int) -> Arguments:
        return by_name(draw, draw.of_codes(codes, (1, -1, 1)), [1], [len(codes)], dilations=[0])

    yield flags.BOUNDARY, on_one_pixel(f.high - 1, 1)
    yield flags.OVERFLOW, on_one_pixel(f.high, 1)
    yield flags.BOUNDARY, by_name(draw, draw.of_codes([f.high] * 4, (1, 2, 2)), [1], [2], pads=[0, 2])
    if f.low < 0:
        minus_one = draw.code(-1)
        yield flags.OVERFLOW, on_one_pixel(f.low, minus_one)
        yield flags.PARTIAL_SUM, on_one_pixel(f.high, one, minus_one)
        yield flags.PARTIAL_SUM, on_one_pixel(minus_one, one, f.high)
        # The second row of the last pixel comes before the third row of the first.
        columns = draw.of_codes([f.high, f.low, 0, minus_one, one, 0], (1, 3, 2))
        yield flags.CHECK_ORDER, by_name(draw, columns, [2], [3], dilations=[0])
    if isinstance(f, FixedFormat):
        yield flags.NEGATIVE_ZERO, on_one_pixel(NEGATIVE_ZERO)


@edges("nn.col2im")
def _col2im_geometry(draw: Draw) -> Iterator[Edge]:
    def case(
        data: Sequence[int] = (1, 4, 2), image: Sequence[int] = (2, 3), block: Sequence[int] = (2, 2), **attributes: Any
    ) -> Arguments:
        return by_name(draw, draw.counting(*data), image, block, **attributes)

    yield flags.LAYOUT, case((2, 8, 2))
    yield flags.LAYOUT, case((1, 4, 6), pads=[1, 0, 0, 1])
    yield flags.LAYOUT, case(image=(3, 5), dilations=[2, 1], strides=[1, 2])
    yield flags.LAYOUT, case((1, 2, 4), (2, 1, 2, 2), (1, 1, 2, 1))
    yield flags.BAD_SHAPE, case((4,))
    yield flags.BAD_SHAPE, case((1, 4))
    yield flags.BAD_SHAPE, case((1, 5, 2))
    yield flags.BAD_SHAPE, case((1, 4, 3))
    yield flags.BAD_SHAPE, case((1, 4, 2, 2))
    yield flags.BAD_SHAPE, case(image=(1, 3))
    yield flags.BAD_SHAPE, case(image=(3,))
    yield flags.BAD_SHAPE, case(block=(4,), image=(4, 2))
    for count in (3, 5, 6):
        yield flags.BAD_SHAPE, case(pads=[0] * count)
    yield flags.ZERO_DIVISOR, case(block=(2, 0))
    yield flags.ZERO_DIVISOR, case(strides=[1, 0])
    yield flags.OVERFLOW, case(pads=[U32.high, 0, 0, 0])
    yield flags.OVERFLOW, case(block=(2**16, 2**16))
    yield flags.OVERFLOW, case(block=(2**31, 1))
    yield flags.EMPTY, case((0, 4, 7))
    yield flags.EMPTY, case((1, 4, 0))
    yield flags.EMPTY, case((1, 2, 1, 0), (1,), (2,), dilations=[5], pads=[2, 3])  # Every tap is in the padding.
    yield flags.EMPTY, case((1, 4, 1), ())
    yield flags.EMPTY, case(image=(0, 3), pads=[1, 0, 1, 0])
    yield flags.CHECK_ORDER, case(image=(2, 1), strides=[0, 1])


@random_inputs("nn.conv_transpose")
def _conv_transpose(draw: Draw) -> Arguments:
    rank = draw.choice((1, 2, 2, 2, 3))
    small = (draw.between(1, 2), draw.choice((1, 2, 2, 4)), *_small(draw, rank, 3 if rank < 3 else 2))
    _, channels, *lengths = shape = draw.asked_shape or small
    if not lengths:
        raise ValueError("conv_transpose needs a spatial axis")
    group = 2 if channels % 2 == 0 and draw.chance(30) else 1
    filters, kernel = draw.between(1, 2), _small(draw, len(lengths), 3 if len(lengths) < 3 else 2)
    image, attributes = _spacing(draw, kernel, lengths)
    terms = channels // group * prod(kernel)
    return by_name(
        draw,
        factor(draw, shape, terms),
        factor(draw, (channels, filters, *kernel), terms),
        B=draw.optional(draw.tensor((group * filters,))),
        auto_pad=draw.choice(AUTO_PADS) if draw.chance(30) else None,
        group=draw.optional(1) if group == 1 else group,
        kernel_shape=draw.optional(kernel),
        output_padding=[*map(draw.below, attributes["strides"] or [1] * len(kernel))] if draw.chance(30) else None,
        output_shape=image if draw.chance(20) else None,
        **attributes,
    )


@edges("nn.conv_transpose")
def _conv_transpose_sums(draw: Draw) -> Iterator[Edge]:
    f, one, two = draw.dtype, draw.code(1), draw.code(2)

    def case(x: Sequence[int], w: Sequence[int], channels: int = 1, batch: int = 1, **attributes: Any) -> Arguments:
        images, filters = draw.of_codes(x, (batch, channels, -1)), draw.of_codes(w, (channels, 1, -1))
        return by_name(draw, images, filters, **attributes)

    for reason, row, weights in hard_sums(draw):
        yield reason, case(row, weights, len(row))
    yield flags.OVERFLOW, case([f.high, 1], [one, one])
    yield flags.OVERFLOW, case([one], [one], B=draw.of_codes([f.high]))
    # An image's whole product comes before its overlaps and after those of the image before. Groups come first of all.
    yield flags.CHECK_ORDER, case([f.high, 1], [one, one, two])
    yield flags.CHECK_ORDER, case([f.high // 2, f.high // 2, f.high, 0], [two, one], batch=2)
    yield flags.CHECK_ORDER, case([0, 0, f.high, 0, f.high, 1, 0, 0], [one, one, two, two], 2, 2, group=2)
    yield flags.CHECK_ORDER, case([f.high], [two], output_shape=[2])
    yield flags.CHECK_ORDER, case([f.high, 1], [one, one], B=draw.of_codes([]))
    if f.low < 0:
        minus_one = draw.code(-1)
        yield flags.PARTIAL_SUM, case([minus_one, one, f.high], [one] * 3)
        yield flags.PARTIAL_SUM, case([f.high, one, minus_one], [one] * 3, pads=[2, 2])
        yield flags.PARTIAL_SUM, case([f.high, one], [one, one], B=draw.of_codes([minus_one]))


@edges("nn.conv_transpose")
def _conv_transpose_geometry(draw: Draw) -> Iterator[Edge]:
    def case(x: Sequence[int] = (1, 1, 2, 2), w: Sequence[int] = (1, 1, 2, 3), **attributes: Any) -> Arguments:
        return by_name(draw, draw.counting(*x), draw.counting(*w), **attributes)

    yield flags.LAYOUT, case((2, 2, 1, 2), (2, 2, 2, 1), B=draw.counting(2))
    yield flags.LAYOUT, case(dilations=[2, 1], pads=[1, 0, 0, 1], strides=[1, 2], output_padding=[0, 1])
    yield flags.LAYOUT, case((2, 2, 2), (2, 2, 2), group=2)
    yield flags.LAYOUT, case((1, 1, 1, 2, 1, 2), (1, 1, 2, 1, 1, 2))
    for auto_pad in AUTO_PADS[1:]:
        yield flags.LAYOUT, case(auto_pad=auto_pad, strides=[1, 2])
        yield NOT_ONNX_TRANSPOSE if auto_pad == "VALID" else flags.LAYOUT, case(auto_pad=auto_pad, output_shape=[3, 3])
    yield NOT_ONNX_TRANSPOSE, case((1, 2, 2), (2, 1, 2), group=2, B=draw.counting(2))
    yield NOT_ONNX_TRANSPOSE, case(output_shape=[2, 4])
    yield NOT_ONNX_TRANSPOSE, case(output_padding=[1, 0], dilations=[2, 1])
    yield NOT_ONNX_TRANSPOSE, case(auto_pad="SAME_UPPER", strides=[3, 3])
    yield flags.BAD_SHAPE, case((2,))
    yield flags.BAD_SHAPE, case((1, 1), (1, 1))
    yield flags.BAD_SHAPE, case(w=(3,))
    yield flags.BAD_SHAPE, case(w=(2, 1, 2, 3))
    yield flags.BAD_SHAPE, case(w=(1, 1, 2, 3, 2))
    yield flags.BAD_SHAPE, case(w=(1, 2, 2, 3), B=draw.counting(1))
    yield flags.BAD_SHAPE, case(kernel_shape=[3, 3], strides=[2, 2])
    yield flags.BAD_SHAPE, case(strides=[1, 1, 1])
    for channels, in_w in (3, 3), (2, 1), (2, 3):
        yield flags.BAD_SHAPE, case((1, channels, 2), (in_w, 1, 2), group=2)
    yield flags.ZERO_DIVISOR, case(group=0)
    yield flags.ZERO_DIVISOR, case(strides=[1, 0])
    yield flags.OVERFLOW, case(strides=[U32.high, 1])
    yield flags.OVERFLOW, case(dilations=[1, 2**31])
    yield flags.OVERFLOW, case(pads=[2, 0, 2, 0])
    yield flags.EMPTY, case((0, 3, 2, 2))
    for group in (1, 2):  # Only with groups is the size of the output's image computed.
        yield flags.OVERFLOW, case((0, 4, 1), (4, 2, 1), group=group, output_shape=[2**16, 2**16])
    yield flags.EMPTY, case((1, 0, 2, 2), (0, 1, 2, 3), B=draw.counting(1))
    yield flags.EMPTY, case(w=(1, 0, 2, 3))
    yield flags.EMPTY, case((1, 1, 0, 2), output_shape=[3, 4])
    yield flags.EMPTY, case((1, 0, 1), (0, 2**31, 0), output_shape=[1])
