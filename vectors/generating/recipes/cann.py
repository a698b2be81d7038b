"""Inputs for CANN's ConcatD and aclnnCat."""

from collections.abc import Iterator, Sequence
from math import prod

from fixedpoint import Format
from fixedpoint.formats import BOOL, I32
from ops import Tensor
from ops.core.tensor import Shape
from ops.runtimes.cann.products import BASE, DTYPES, FLOAT4, MAX_RANK, PRODUCTS
from ops.runtimes.floats import BFLOAT16, E8M0, F32
from vectors.generating.draw import Draw
from vectors.generating.recipes.one import BAD_DTYPE, BIT_PATTERNS, any_bits, extreme_bits, joinable_shapes
from vectors.generating.recipes.registry import (
    BAD_AXIS,
    BAD_SHAPE,
    BOUNDARY,
    EMPTY,
    Arguments,
    Edge,
    edges,
    flag,
    random_inputs,
)

PRODUCT = flag("Product", "Each Ascend product takes its own dtypes, and Kirin also limits its inputs.")
ODD_SIZE = flag("OddSize", "A size is odd from the joined dimension on, which float4's whole bytes do not allow.")
PROMOTION = flag("Promotion", "The inputs' dtypes differ, so aclnnCat promotes them or refuses.")
OUTPUT_CAST = flag("OutputCast", "The output's dtype is not the promoted one, so aclnnCat casts or refuses.")
NULL = flag("Null", "The list of tensors, or one of them, is null.")

_MIXABLE = (*BASE, BFLOAT16)


def _shapes(draw: Draw) -> tuple[list[Shape], int]:
    shapes, axis = joinable_shapes(draw)
    if draw.dtype in FLOAT4 and draw.asked_shape is None:
        shapes = [(*shape[:-1], 2 * shape[-1]) for shape in shapes]
    return shapes, axis


def _small(draw: Draw, shape: Sequence[int], f: Format) -> Tensor:
    """Whole numbers that survive any promotion."""
    greatest = 7 if f in _MIXABLE and f is not BOOL else 1
    numbers = [draw.between(f is E8M0, greatest) for _ in range(prod(shape))]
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
    yield BAD_AXIS, [square, square], 2
    yield BAD_AXIS, [square, square], -3
    yield BAD_SHAPE, [square, wider], 0
    yield BAD_SHAPE, [square, flat], 0
    yield EMPTY, [square, empty], -2
    yield EMPTY, [square, empty], 1
    yield EMPTY, [any_bits(draw, (0,)), square], 0
    yield EMPTY, [scalar, scalar], 0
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
    yield EMPTY, ([any_bits(draw, (0,))] * 2, 5, None, None)
    for rank in (MAX_RANK, MAX_RANK + 1):
        yield BOUNDARY, ([any_bits(draw, [*[1] * (rank - 1), 2])] * 2, 0, None, None)
    for product in PRODUCTS:
        yield PRODUCT, ([pair, pair], 0, None, product.name)
    for other in DTYPES:
        if other is not draw.dtype:
            yield PROMOTION, ([pair, _small(draw, (2,), other)], 0, None, None)
            yield OUTPUT_CAST, ([pair, pair], 0, other.name, None)
