"""Inputs for the operators of Samsung ONE and CANN. Each float is drawn as bits, or made from such in float32."""

from collections.abc import Iterator, Sequence
from math import inf, nan, prod

import numpy as np

from fixedpoint import Format
from fixedpoint.formats import BOOL, I32, U8
from ops import QuantizedTensor, Tensor, TensorType
from ops.core.tensor import Shape
from ops.runtimes import luci
from ops.runtimes.cann import BASE, DTYPES, MAX_RANK, PRODUCTS
from ops.runtimes.floats import BFLOAT16, E8M0, F32, FLOAT4
from vectors.generating.draw import Draw, boundary_codes
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge, edges, flag, random_inputs

HALF_AWAY = flag("HalfAway", "A value lies at or next to a half, which ONE rounds away from zero and ONNX to even.")
CLAMPED = flag("Clamped", "A result is past the type's range, and saturates.")
FIRST_SCALE = flag("FirstScale", "There are several scales or zero points, and ONE uses only the first of each.")
ODD_QUANTIZATION = flag("OddQuantization", "A scale is negative, zero or tiny, or a zero point is outside the type.")
REWRITTEN = flag("Rewritten", "An index is written twice, and the later value stays.")
BAD_DTYPE = flag("BadDtype", "An element type is one that the operator refuses, or differs from the first input's.")
BAD_QUANTIZATION = flag("BadQuantization", "Quantization is missing, or differs where it has to match.")
BIT_PATTERNS = flag("BitPatterns", "Extreme bit patterns, such as NaNs with payloads, which a copy must keep.")
RECIPROCAL = flag("Reciprocal", "The scales' ratio comes from a rounded reciprocal, and each later step rounds too.")

_SCALE_BITS = (0x3A80_0000, 0x4080_0000)  # These are 2^-10 and 4.
_ODD_PARAMETERS = ((-0.25, 3), (1e-40, 0), (0.5, -70_000), (1.0, 2**24 + 1))


def any_bits(draw: Draw, shape: Sequence[int], dtype: Format | None = None) -> Tensor:
    f = dtype or draw.dtype
    return draw.of_codes([draw.between(f.low, f.high) for _ in range(prod(shape))], shape, f)


def extreme_bits(draw: Draw) -> Tensor:
    """A tensor of two rows of extreme values. For a float they hold both zeros, a subnormal and NaNs."""
    top = draw.dtype.high
    return draw.of_codes(codes := [*boundary_codes(draw.dtype), top // 2, top // 2 + 1] * 2, (2, len(codes) // 2))


def joinable_shapes(draw: Draw) -> tuple[list[Shape], int]:
    """One shape or more that join along an axis, which is negative half of the time."""
    first = draw.shape()
    axis = draw.below(len(first))
    asked = draw.asked_shape is not None
    lengths = [first[axis] if asked else draw.between(1, 3) for _ in range(1 if asked else draw.below(3))]
    return [first, *((*first[:axis], n, *first[axis + 1 :]) for n in lengths)], axis - len(first) * draw.below(2)


def _any_type(draw: Draw, channels: int = 1) -> TensorType:
    f = draw.dtype
    scales = draw.of_codes([draw.between(*_SCALE_BITS) for _ in range(channels)], dtype=F32)
    return TensorType(f, scales, [draw.between(max(f.low, -128), min(f.high, 255)) for _ in range(channels)])


def _onert_type(draw: Draw) -> TensorType:
    if draw.chance(75):
        return _any_type(draw)
    draw.flags.append(FIRST_SCALE)
    return _any_type(draw, draw.between(2, 4))


def _stored(draw: Draw, shape: Sequence[int], tensor_type: TensorType) -> QuantizedTensor:
    return QuantizedTensor.of(any_bits(draw, shape), tensor_type)


def _reals(draw: Draw, shape: Sequence[int], tensor_type: TensorType) -> Tensor:
    """Eighths of a step around the zero point, so that some are ties, or miss one only by float32's rounding."""
    eighths = np.array([draw.between(-1100, 1100) for _ in range(prod(shape))], np.float32)
    return Tensor.from_numpy((eighths / 8 * tensor_type.scales.to_numpy()[0]).reshape(shape))


def _floats(*values: float) -> Tensor:
    return Tensor((len(values),), values, F32)


@random_inputs("onert.quantize")
def _quantize(draw: Draw) -> Arguments:
    output = _onert_type(draw)
    return _reals(draw, draw.shape(), output), output


@random_inputs("onert.dequantize", "onert.quantization_type")
def _one_tensor(draw: Draw) -> Arguments:
    return [_stored(draw, draw.shape(), _onert_type(draw))]


@random_inputs("onert.data_at")
def _data_at(draw: Draw) -> tuple[QuantizedTensor, list[int]]:
    stored = _stored(draw, draw.shape(), _onert_type(draw))
    return stored, [draw.below(stored.tensor.size) for _ in range(draw.between(1, 4) if stored.tensor.size else 0)]


@random_inputs("onert.set_data_at")
def _set_data_at(draw: Draw) -> Arguments:
    stored, indices = _data_at(draw)
    return stored, indices, _reals(draw, [len(indices)], stored.type)


@edges("onert.quantize")
def _hard_values(draw: Draw) -> Iterator[Edge]:
    f = draw.dtype
    for zero_point in (0, 3):
        halves = _floats(-2.5, -1.5, -0.5, -0.49999997, -0.0, 0.49999997, 0.5, 1.5, 2.5)
        yield HALF_AWAY, (halves, TensorType(f, 1.0, zero_point))
    yield CLAMPED, (_floats(-inf, -3e38, f.low - 1, f.low - 0.5, f.low), TensorType(f, 1.0, 0))
    yield CLAMPED, (_floats(f.high - 0.5, f.high, f.high + 0.5, 3e38, inf), TensorType(f, 1.0, 0))
    yield FIRST_SCALE, (_floats(1, 2, 3), TensorType(f, [0.5, 2, 8], [1, 7]))
    for scale, zero_point in _ODD_PARAMETERS:
        yield ODD_QUANTIZATION, (_floats(-(2**24), -1, 0, 1e-39, 35_001), TensorType(f, scale, zero_point))
    yield flags.EMPTY, (_floats(), TensorType(f, 1.0, 0))


@edges("onert.set_data_at")
def _set_data_at_edges(draw: Draw) -> Iterator[Edge]:
    for why, (values, output) in _hard_values(draw):
        yield why, (_stored(draw, values.shape, output), list(range(values.size)), values)
    yield REWRITTEN, (_stored(draw, (2, 2), TensorType(draw.dtype, 0.5, 1)), [3, 0, 3], _floats(1, 2, 3))


@edges("onert.dequantize", "onert.quantization_type")
def _hard_tensors(draw: Draw) -> Iterator[Edge]:
    extremes = draw.of_codes(boundary_codes(draw.dtype))
    yield flags.BOUNDARY, [QuantizedTensor(extremes, 0.1, 0)]
    yield FIRST_SCALE, [QuantizedTensor(extremes, [0.5, 2], [0])]
    yield FIRST_SCALE, [QuantizedTensor(extremes, [0.5], [0, 7])]
    for scale, zero_point in (*_ODD_PARAMETERS, (0.0, 0)):
        yield ODD_QUANTIZATION, [QuantizedTensor(extremes, scale, zero_point)]
    yield flags.EMPTY, [QuantizedTensor(draw.of_codes([]), 1.0, 0)]


@edges("onert.data_at")
def _data_at_edges(draw: Draw) -> Iterator[Edge]:
    return ((why, [stored, list(range(stored.tensor.size))]) for why, (stored,) in _hard_tensors(draw))


@random_inputs("luci.pack")
def _pack(draw: Draw) -> Arguments:
    if draw.dtype in luci.REJECTED_TYPES:  # All inputs fail alike, so one case will do.
        draw.flags.append(BAD_DTYPE)
        return [draw.of_codes([0])], 0, 1, TensorType(draw.dtype)
    shape, count = draw.shape(0), draw.between(1, 3)
    output = _any_type(draw) if draw.dtype in luci.QUANTIZED_TYPES else TensorType(draw.dtype)
    inputs = [output.label(any_bits(draw, shape)) for _ in range(count)]
    return inputs, draw.between(-len(shape) - 1, len(shape)), count, output


@edges("luci.pack")
def _pack_edges(draw: Draw) -> Iterator[Edge]:
    f = draw.dtype
    output = TensorType(f, 0.5, 3) if f in luci.QUANTIZED_TYPES else TensorType(f)
    pair, longer, square, scalar, empty = (output.label(any_bits(draw, s)) for s in [(2,), (3,), (2, 2), (), (2, 0)])
    other = any_bits(draw, (2,), F32 if f is I32 else I32)
    yield flags.CHECK_ORDER, ([pair], 2, 2, output)
    yield flags.BAD_AXIS, ([pair], 2, 1, output)
    yield flags.BAD_AXIS, ([pair], -3, 1, output)
    if f in luci.REJECTED_TYPES:
        return
    yield BIT_PATTERNS, ([output.label(extreme_bits(draw))] * 2, -1, 2, output)
    yield flags.EMPTY, ([scalar, scalar], -1, 2, output)
    yield flags.EMPTY, ([empty, empty], 1, 2, output)
    yield flags.BAD_SHAPE, ([], 0, 1, output)
    for why, later in (
        (BAD_DTYPE, [other]),
        (flags.BAD_SHAPE, [square]),
        (flags.BAD_SHAPE, [longer]),
        (flags.CHECK_ORDER, [longer, other]),
        (flags.CHECK_ORDER, [other, square]),
    ):
        yield why, ([pair, *later], 0, 1 + len(later), output)
    for differing in (TensorType(f, 0.5, 4), TensorType(f, 0.25, 3), TensorType(f, 0.25, 4)):
        yield BAD_QUANTIZATION, ([pair], 0, 1, differing)
        yield BAD_QUANTIZATION, ([pair, _stored(draw, (2,), differing)], 0, 2, output)
    for scale, output_scale in ((0.0, -0.0), (nan, nan)):
        yield ODD_QUANTIZATION, ([_stored(draw, (2,), TensorType(f, scale, 0))], 0, 1, TensorType(f, output_scale, 0))


@random_inputs("mir.concat")
def _concat(draw: Draw) -> Arguments:
    shapes, axis = joinable_shapes(draw)
    if draw.dtype is not U8:
        return [any_bits(draw, shape) for shape in shapes], axis, TensorType(draw.dtype)
    # Scales within a factor of four of one another, or nearly every element would saturate.
    least = draw.between(*_SCALE_BITS)
    output, *types = (
        TensorType(U8, draw.of_codes([least + draw.below(1 << 24)], dtype=F32), draw.below(256))
        for _ in range(len(shapes) + 1)
    )
    inputs = [_stored(draw, shape, t if draw.chance(80) else output) for shape, t in zip(shapes, types, strict=True)]
    return inputs, axis, output


@edges("mir.concat")
def _concat_edges(draw: Draw) -> Iterator[Edge]:
    f = draw.dtype
    output = TensorType(f, 0.5, 3) if f is U8 else TensorType(f)
    row, longer, flat, empty = (output.label(any_bits(draw, s)) for s in [(1, 2), (1, 3), (2,), (0, 2)])
    other = QuantizedTensor(any_bits(draw, (1, 2), F32 if f is I32 else I32), 0.5, 3)
    yield BIT_PATTERNS, ([output.label(extreme_bits(draw))] * 2, -1, output)
    for why, second in ((BAD_DTYPE, other), (flags.BAD_SHAPE, flat), (flags.BAD_SHAPE, longer), (flags.EMPTY, empty)):
        yield why, ([row, second], 0, output)
    if f is not U8:
        return
    yield BAD_QUANTIZATION, ([row, any_bits(draw, (1, 2))], 0, output)
    yield BAD_QUANTIZATION, ([row], 0, TensorType(f))
    # Any other element would overflow an int32, where ONE is undefined.
    yield ODD_QUANTIZATION, ([QuantizedTensor(draw.of_codes([7]), 1e12, 7)], 0, output)
    for why, source, target in (
        (HALF_AWAY, (0.5, 128), (1.0, 101)),
        (CLAMPED, (1.0, 128), (0.25, 128)),
        (CLAMPED, (1.0, 3), (1.0, 7)),
        (RECIPROCAL, (0.05, 128), (0.1, 128)),
        (RECIPROCAL, (0.21, 77), (0.42, 100)),
        (ODD_QUANTIZATION, (-0.5, 1000), (3.0, -100)),
    ):
        yield why, ([QuantizedTensor(draw.of_codes(range(256)), *source)], 0, TensorType(f, *target))


# CANN's ConcatD and aclnnCat

PRODUCT = flag("Product", "Each Ascend product takes its own dtypes, and Kirin also limits its inputs.")
ODD_SIZE = flag("OddSize", "A size is odd from the joined dimension on, which float4's whole bytes do not allow.")
PROMOTION = flag("Promotion", "The inputs' dtypes differ, so aclnnCat promotes them or refuses.")
OUTPUT_CAST = flag("OutputCast", "The output's dtype is not the promoted one, so aclnnCat casts or refuses.")
NULL = flag("Null", "The list of tensors, or one of them, is null.")

_MIXABLE = (*BASE, BFLOAT16)


def _shapes(draw: Draw) -> tuple[list[Shape], int]:
    """Shapes to join. Those of a float4 end in an even dimension, so that it fills whole bytes."""
    shapes, axis = joinable_shapes(draw)
    if draw.dtype in FLOAT4 and draw.asked_shape is None:
        shapes = [(*shape[:-1], 2 * shape[-1]) for shape in shapes]
    return shapes, axis


def _small(draw: Draw, shape: Sequence[int], f: Format) -> Tensor:
    """Whole numbers that survive any promotion."""
    greatest = 7 if f in _MIXABLE and f is not BOOL else 1
    numbers = [draw.between(1 if f is E8M0 else 0, greatest) for _ in range(prod(shape))]
    return Tensor(shape, map(bool, numbers) if f is BOOL else numbers, f)


@random_inputs("cann.concat_d")
def _concat_d(draw: Draw) -> Arguments:
    shapes, axis = _shapes(draw)
    product = draw.optional(draw.choice([p.name for p in PRODUCTS if draw.dtype in p.concat_types]))
    return [any_bits(draw, shape) for shape in shapes], axis, len(shapes), product


@random_inputs("cann.cat")
def _cat(draw: Draw) -> Arguments:
    shapes, axis = _shapes(draw)
    if draw.dtype not in _MIXABLE or len(shapes) == 1 or draw.chance():
        product = draw.optional(draw.choice([p.name for p in PRODUCTS if draw.dtype in p.cat_types]))
        return [any_bits(draw, shape) for shape in shapes], axis, draw.optional(draw.dtype.name), product
    draw.flags.append(PROMOTION)
    dtypes = [draw.dtype, *(draw.choice(_MIXABLE) for _ in shapes[1:])]
    return [_small(draw, shape, f) for shape, f in zip(shapes, dtypes, strict=True)], axis, None, None


def _shared_edges(draw: Draw) -> Iterator[tuple[str, list[Tensor], int]]:
    square, wider, flat, empty, odd, scalar = (any_bits(draw, s) for s in [(2, 2), (2, 4), (2,), (0, 2), (2, 3), ()])
    yield BIT_PATTERNS, [extreme_bits(draw)] * 2, 0
    yield flags.BAD_AXIS, [square, square], 2
    yield flags.BAD_AXIS, [square, square], -3
    yield flags.BAD_SHAPE, [square, wider], 0
    yield flags.BAD_SHAPE, [square, flat], 0
    yield flags.EMPTY, [square, empty], -2
    yield flags.EMPTY, [square, empty], 1
    yield flags.EMPTY, [any_bits(draw, (0,)), square], 0
    yield flags.EMPTY, [scalar, scalar], 0
    yield ODD_SIZE, [square, odd], 1
    yield ODD_SIZE, [odd, odd], 0


@edges("cann.concat_d")
def _concat_d_edges(draw: Draw) -> Iterator[Edge]:
    for why, tensors, axis in _shared_edges(draw):
        yield why, (tensors, axis, len(tensors), None)
    pair = any_bits(draw, (2,))
    yield BAD_DTYPE, ([pair, any_bits(draw, (2,), F32 if draw.dtype is I32 else I32)], 0, 2, None)
    for product in PRODUCTS:
        yield PRODUCT, ([pair, pair], 0, 1, product.name)
    kirin = PRODUCTS[-1]
    if draw.dtype in kirin.concat_types:
        for tensors in ([pair] * 32, [pair] * 33, [pair, any_bits(draw, (0,))], [any_bits(draw, [1] * (MAX_RANK + 1))]):
            yield PRODUCT, (tensors, 0, len(tensors), kirin.name)


@edges("cann.cat")
def _cat_edges(draw: Draw) -> Iterator[Edge]:
    for why, tensors, axis in _shared_edges(draw):
        yield why, (tensors, axis, None, None)
    pair = _small(draw, (2,), draw.dtype)
    yield NULL, ([pair, None], 0, None, None)
    yield flags.EMPTY, ([any_bits(draw, (0,))] * 2, 5, None, None)
    for rank in (MAX_RANK, MAX_RANK + 1):
        yield flags.BOUNDARY, ([any_bits(draw, [*[1] * (rank - 1), 2])] * 2, 0, None, None)
    for product in PRODUCTS:
        yield PRODUCT, ([pair, pair], 0, None, product.name)
    for other in DTYPES:
        if other is not draw.dtype:
            yield PROMOTION, ([pair, _small(draw, (2,), other)], 0, None, None)
            yield OUTPUT_CAST, ([pair, pair], 0, other.name, None)
