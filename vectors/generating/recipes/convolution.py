"""Inputs for conv."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

from fixedpoint.formats import NEGATIVE_ZERO, FixedFormat
from ops.nn.convolution import AUTO_PADS
from vectors.generating.draw import Draw
from vectors.generating.recipes import declaring
from vectors.generating.recipes.declaring import Arguments, Edge, edges, flag, random_inputs
from vectors.generating.recipes.linear_algebra import LAYOUT, PARTIAL_SUM, factor, hard_sums
from vectors.generating.recipes.naming import by_name
from vectors.generating.recipes.small_tensors import counting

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
        "nn.conv",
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
        return by_name("nn.conv", draw.of_codes(x, shape), draw.of_codes(w, shape), **attributes)

    for reason, row, weights in hard_sums(draw):
        yield reason, case(row, weights)
    yield declaring.OVERFLOW, case([one], [one], B=[f.element(f.high)])
    # A later position of the first channel comes before the first position of the second.
    yield declaring.CHECK_ORDER, case([one, f.high, f.high, 0], [two, one], 2)
    if f.low < 0:
        minus_one = draw.code(-1)
        yield PARTIAL_SUM, case([f.high, 0, one, minus_one], [one] * 4, 2)
        yield PARTIAL_SUM, case([minus_one, 0, f.high, one], [one] * 4, 2)
        yield PARTIAL_SUM, case([one, minus_one], [one] * 2, 2, B=[f.element(f.high)])
    if isinstance(f, FixedFormat):
        yield declaring.NEGATIVE_ZERO_FLAG, case([~1], [1], B=[f.element(NEGATIVE_ZERO)])


@edges("nn.conv")
def _geometry_edges(draw: Draw) -> Iterator[Edge]:
    def case(x: Sequence[int] = (1, 1, 3, 3), w: Sequence[int] = (1, 1, 2, 2), **attributes: Any) -> Arguments:
        return by_name("nn.conv", counting(draw, *x), counting(draw, *w), **attributes)

    one = draw.number(1)
    yield LAYOUT, case((2, 2, 2, 3), (2, 2, 1, 2))
    yield LAYOUT, case(pads=[1, 0, 0, 1], strides=[1, 2])
    yield LAYOUT, case((2, 2, 2, 2), (4, 1, 1, 2), group=2, B=[one, draw.number(2)] * 2)
    yield LAYOUT, case((1, 1, 2, 2, 2, 3), (1, 1, 1, 2, 1, 2))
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
    yield declaring.BAD_SHAPE, case((3, 3))
    yield declaring.BAD_SHAPE, case((3,))
    yield declaring.BAD_SHAPE, case((1, 2, 3, 3))
    yield declaring.BAD_SHAPE, case(w=(1, 2, 2, 2))
    yield declaring.BAD_SHAPE, case(w=(2, 2, 1, 1))
    yield declaring.BAD_SHAPE, case(kernel_shape=[1, 2])
    yield declaring.BAD_SHAPE, case(pads=[1, 1])
    yield declaring.BAD_SHAPE, case(w=(2, 1, 2, 2), group=2)
    for biases in (1, 3):
        yield declaring.BAD_SHAPE, case(w=(2, 1, 2, 2), B=[one] * biases)
        yield declaring.BAD_SHAPE, case((1, 2, 2, 2), (2, 1, 2, 2), group=2, B=[one] * biases)
    yield declaring.ZERO_DIVISOR, case(strides=[1, 0])
    yield declaring.OVERFLOW, case(pads=[2**32 - 1, 0, 0, 0])
    yield declaring.OVERFLOW, case(dilations=[2**32 - 1, 1], kernel_shape=[3, 3], w=(1, 1, 3, 3))
    yield declaring.OVERFLOW, case(strides=[2**31, 1])
    for stride in (46340, 46341):  # The square of the second passes an i32.
        yield declaring.OVERFLOW, case(strides=[stride, 1], pads=[1, 0, 0, 0])
    yield declaring.OVERFLOW, case((1,) * 6, (1,) * 6, strides=[2**31 - 1, 1, 1, 1], pads=[1] + [0] * 7)
    yield declaring.EMPTY, case((0, 1, 3, 3))
    yield declaring.EMPTY, case((1, 1, 2, 0), (1, 1, 0, 0), pads=[0, 0, 3, 1])
    yield declaring.EMPTY, case((1, 0, 3, 3), B=[one])
    yield declaring.CHECK_ORDER, case(dilations=[2, 2], strides=[0, 0])
    yield declaring.CHECK_ORDER, case(w=(1, 1, 4, 4), strides=[1])
