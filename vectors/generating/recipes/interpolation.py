"""Inputs for resize and grid_sample. Orion interpolates every line of the input for each output, so they are small."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from math import prod
from typing import Any

from fixedpoint.formats import NEGATIVE_ZERO
from ops.core.tensor import Tensor
from ops.nn.grid_samples import PADDING_MODES
from ops.nn.interpolation import MODES
from ops.nn.resizes import NEAREST_MODES, POLICIES, TRANSFORMATIONS
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge, by_name, edges, flag, random_inputs

NOT_ONNX = flag("NotOnnxSampling", "Orion takes other pixels or weights than ONNX does here, or fails.")
BETWEEN_PIXELS = flag("BetweenPixels", "A point lies on a pixel, half-way between two, or at or past the image's edge.")
UNUSED_LINE = flag("UnusedLine", "A sum overflows on a line that the result does not use. Orion still takes it.")

_LONGEST_SURPLUS = 512  # Cairo makes this many outputs before the index overflows.
_CROP = "TF_CROP_AND_RESIZE"


def _overshooting(draw: Draw, *shape: int) -> Tensor:
    """Zeros, and then a line of four whose cubic curve rises past the largest value."""
    high, zeros = draw.dtype.high, prod(shape) - 4
    return draw.of_codes([0] * zeros + [0, high, high, 0], shape)


@random_inputs("tensor.resize")
def _resize(draw: Draw) -> Arguments:
    shape = draw.shape(1, 3, 4)
    axes = draw.shuffled(range(len(shape)))[: draw.between(1, 2)] if draw.chance(40) else None
    # As with images, only the last two axes change.
    changes = [(shape[axis], axis >= len(shape) - 2) for axis in (range(len(shape)) if axes is None else axes)]
    attributes: dict[str, Any] = {"axes": axes}
    if draw.chance():
        attributes["sizes"] = [draw.between(1, length + 2) if free else length for length, free in changes]
        attributes["keep_aspect_ratio_policy"] = draw.optional(draw.choice(POLICIES[: 2 if axes is None else 3]))
    else:
        tenths = [draw.between(5 if length > 1 else 10, 20) if free else 10 for length, free in changes]
        attributes["scales"] = [draw.number(scale, 10) for scale in tenths]
    if (transformation := draw.optional(draw.choice(TRANSFORMATIONS))) == _CROP:
        ends = [
            draw.between(low, low + 4) if free else usual for low, usual in ((-1, 0), (5, 8)) for _, free in changes
        ]
        attributes |= {"roi": draw.of_ratios(ends, 8), "extrapolation_value": draw.optional(draw.element())}
    if (mode := draw.choice((None, *MODES, *MODES[1:]))) in MODES[1:]:
        attributes["antialias"] = draw.below(2) if draw.chance(40) else None
        attributes["exclude_outside"] = draw.optional(draw.chance())
        attributes["cubic_coeff_a"] = draw.optional(draw.element(-1, 0)) if mode == "CUBIC" else None
    else:
        attributes["nearest_mode"] = draw.optional(draw.choice(NEAREST_MODES))
    x = draw.tensor(shape)
    return by_name(draw, x, coordinate_transformation_mode=transformation, mode=mode, **attributes)


def _resizing(
    draw: Draw, x: Tensor, sizes: Sequence[int] | None, mode: str = "LINEAR", by: str | None = None, **more: Any
) -> Arguments:
    return by_name(draw, x, sizes=sizes, mode=mode, coordinate_transformation_mode=by, **more)


@edges("tensor.resize")
def _resize_values(draw: Draw) -> Iterator[Edge]:
    f, line, roi, case = draw.dtype, draw.counting(4), draw.of_ratios([1, 10], 8), partial(_resizing, draw)
    for by in TRANSFORMATIONS:
        for size in (1, 7):
            yield BETWEEN_PIXELS, case(line, [size], by=by, roi=roi, extrapolation_value=draw.number(9))
        yield flags.TRUNCATION, case(draw.counting(3), [1], by=by, roi=roi)
        yield flags.TRUNCATION, case(line, None, "CUBIC", by, roi=roi, scales=[draw.number(3, 5)])
    for nearest_mode, by in product(NEAREST_MODES, ("ASYMMETRIC", "HALF_PIXEL")):
        yield BETWEEN_PIXELS, case(line, [8], "NEAREST", by, nearest_mode=nearest_mode)
    for mode, antialias, excludes in product(MODES[1:], (None, 0, 1), (False, True)):
        yield BETWEEN_PIXELS, case(draw.counting(7), [3], mode, antialias=antialias, exclude_outside=excludes)
    yield NOT_ONNX, case(line, [2], "NEAREST", antialias=0)
    yield NOT_ONNX, case(draw.counting(7), [2], "NEAREST", "ALIGN_CORNERS", nearest_mode="CEIL")
    yield flags.ZERO_DIVISOR, case(line, [8], "NEAREST", nearest_mode="FLOOR", exclude_outside=True)
    yield flags.TRUNCATION, case(draw.of_codes([1, 3, ~1, ~3], (2, 2)), [3, 3])
    yield flags.BOUNDARY, case(draw.of_codes([f.high, f.high, f.low]), [5])
    yield flags.OVERFLOW, case(_overshooting(draw, 4), [8], "CUBIC")
    yield flags.OVERFLOW, case(line, [8], "CUBIC", cubic_coeff_a=f.element(f.high))
    yield flags.OVERFLOW, case(line, None, scales=[f.element(f.high)])
    yield UNUSED_LINE, case(_overshooting(draw, 5, 4), [1, 1], "CUBIC", _CROP, roi=draw.of_ratios([0, 0, 0, 8], 8))
    zero, outside = f.element(NEGATIVE_ZERO), draw.of_ratios([-8, -8, 8, 8], 8)
    yield flags.NEGATIVE_ZERO, case(draw.of_codes([NEGATIVE_ZERO]), [1], "NEAREST")
    yield flags.NEGATIVE_ZERO, case(line, None, scales=[zero])
    yield flags.NEGATIVE_ZERO, case(draw.counting(2, 2), [2, 2], by=_CROP, roi=outside, extrapolation_value=zero)
    if (too_long := f.high // draw.code(1) + 1) < 2**32:
        yield flags.OVERFLOW, case(line, [too_long])
    if too_long <= _LONGEST_SURPLUS:
        yield flags.OVERFLOW, case(draw.counting(1), [1, too_long + 1], "NEAREST")
        # The count of taps overflows.
        for mode, length in product(MODES[1:], (too_long // 4, too_long // 2 - 1)):
            yield flags.OVERFLOW, case(draw.of_codes([0] * length), [1], mode, antialias=1)
    # The first axis finds its taps after the first output's sums along the last, and before the second output's.
    far = draw.of_codes([f.high, 0, f.high, draw.code(1)])
    for size in (1, 3):
        yield flags.CHECK_ORDER, case(_overshooting(draw, 3, 4), [1, size], "CUBIC", _CROP, roi=far)


@edges("tensor.resize")
def _resize_shapes(draw: Draw) -> Iterator[Edge]:
    x, two, case = draw.counting(2, 3), draw.number(2), partial(_resizing, draw)
    yield flags.LAYOUT, case(draw.counting(2, 2, 2), [3, 1, 3])
    yield flags.LAYOUT, case(x, [2, 3], by=_CROP, axes=[1, 0], roi=draw.of_ratios([1, 2, 5, 7], 8))
    yield flags.LAYOUT, case(x, [3, 2], scales=[two, two])
    for policy in POLICIES[1:]:
        yield flags.LAYOUT, case(x, [3, 2], keep_aspect_ratio_policy=policy)
        yield flags.BAD_AXIS, case(x, [3, 2], axes=[0, 2], keep_aspect_ratio_policy=policy)
    yield flags.BAD_AXIS, case(x, [3, 2, 4], axes=[1, 2, 1])
    yield flags.BAD_SHAPE, case(x, None)
    yield flags.BAD_SHAPE, case(x, [3])
    yield flags.BAD_SHAPE, case(x, [1, 2, 2])
    yield flags.BAD_SHAPE, case(x, [3], axes=[1, 0])
    yield flags.BAD_SHAPE, case(x, [3, 2], by=_CROP)
    for count in (0, 1, 2, 4):
        yield flags.BAD_SHAPE, case(draw.counting(1, 1, 2), None, scales=[two] * count)
    for count in (1, 3, 5):
        yield flags.BAD_SHAPE, case(x, [3, 2], roi=draw.of_ratios(range(count), 8))
        yield flags.BAD_SHAPE, case(draw.counting(3), [2], by=_CROP, roi=draw.of_ratios(range(count), 8))
    yield flags.EMPTY, case(x, [2, 0])
    yield flags.EMPTY, case(draw.counting(0, 2), [2, 2])
    yield flags.EMPTY, case(draw.counting(), [2])
    yield flags.OVERFLOW, case(draw.counting(1), [1, *[256] * 4])


@random_inputs("nn.grid_sample")
def _grid_sample(draw: Draw) -> Arguments:
    rank = draw.choice((1, 2, 2, 2, 3))
    small = (draw.between(1, 2), draw.between(1, 2), *(draw.between(2, 4 if rank < 3 else 2) for _ in range(rank)))
    batch, _, *lengths = shape = draw.asked_shape or small
    if not lengths:
        raise ValueError("grid_sample needs a spatial axis")
    points, reach = [draw.between(1, 3 if len(lengths) < 3 else 2) for _ in lengths], draw.choice((1, 1, 2, 5))
    return (
        draw.tensor(shape),
        draw.tensor((batch, *points, len(lengths)), -reach, reach),
        draw.optional(draw.below(2)),
        draw.optional(draw.choice(MODES)),
        draw.optional(draw.choice(PADDING_MODES)),
    )


@edges("nn.grid_sample")
def _grid_sample_values(draw: Draw) -> Iterator[Edge]:
    f, one = draw.dtype, draw.code(1)

    def case(x: Tensor, codes: Sequence[int], *attributes: Any) -> Arguments:
        grid = draw.of_codes(codes, (1, -1, *[1] * (x.ndim - 3), x.ndim - 2))
        return by_name(draw, x, grid, *attributes)

    line, five = draw.counting(1, 1, 4), draw.counting(1, 1, 5)
    eighths = [draw.code(numerator, 8) for numerator in (-40, -20, -12, -10, -8, -6, -4, 0, 2, 4, 6, 8, 10, 12, 20)]
    for aligned, mode, padding in product((0, 1), MODES, PADDING_MODES):
        yield BETWEEN_PIXELS, case(five if aligned else line, eighths, aligned, mode, padding)
    for padding in PADDING_MODES:
        yield NOT_ONNX, case(line, [draw.code(-7, 8)], 0, "NEAREST", padding)
        yield flags.NEGATIVE_ZERO, case(line, [~(one + 1)], 1, "LINEAR", padding)
        yield flags.EMPTY, case(draw.counting(1, 1, 0), [~one], 0, "LINEAR", padding)
    yield flags.NEGATIVE_ZERO, case(draw.of_codes([NEGATIVE_ZERO], (1, 1, 1)), [0], 0, "NEAREST")
    yield flags.NEGATIVE_ZERO, case(draw.of_codes([NEGATIVE_ZERO], (1, 1, 1)), [0])
    yield flags.ZERO_DIVISOR, case(draw.counting(1, 1, 1), [0], 1, "LINEAR", "REFLECTION")
    yield flags.TRUNCATION, case(draw.of_codes([1, 3, ~1, ~3], (1, 1, 2, 2)), [one // 3, one // 5])
    yield flags.BOUNDARY, case(draw.of_codes([f.high, f.high, f.low], (1, 1, 3)), eighths)
    yield flags.OVERFLOW, case(line, [f.high])
    yield flags.OVERFLOW, case(line, [f.high // 2])
    for mode in MODES[:2]:  # The coordinate fits, and the whole number next to it does not.
        yield flags.OVERFLOW, case(line, [~(f.high // 3 * 2 + one - 2)], 1, mode)
    yield flags.OVERFLOW, case(_overshooting(draw, 1, 1, 4), [0], 0, "CUBIC")
    yield UNUSED_LINE, case(_overshooting(draw, 1, 1, 5, 4), [0, ~one], 1, "CUBIC")
    # All the points of the first channel come before the second channel.
    yield flags.CHECK_ORDER, case(_overshooting(draw, 1, 1, 4), [0, f.high // 2], 0, "CUBIC")
    yield flags.CHECK_ORDER, case(_overshooting(draw, 1, 2, 4), [0, f.high // 2], 0, "CUBIC")
    yield flags.CHECK_ORDER, case(_overshooting(draw, 1, 1, 1, 4), [0, 0], 1, "CUBIC", "REFLECTION")
    yield flags.CHECK_ORDER, case(_overshooting(draw, 1, 1, 2, 1, 4), [0, 0, 0], 1, "CUBIC", "REFLECTION")


@edges("nn.grid_sample")
def _grid_sample_shapes(draw: Draw) -> Iterator[Edge]:
    def case(x: Sequence[int], grid: Sequence[int], *attributes: Any) -> Arguments:
        return by_name(draw, draw.counting(*x), draw.tensor(grid, -1, 1), *attributes)

    image = 1, 1, 2, 3
    yield flags.LAYOUT, case((2, 2, 2, 3), (2, 1, 2, 2))
    yield flags.LAYOUT, case((1, 1, 2, 1, 2, 2), (1, 1, 1, 2, 1, 4), 2)
    for grid in (2,), (1, 2), (1, 3, 2), (1, 1, 1, 1, 2), (1, 1, 1, 1), (1, 1, 1, 3), (2, 1, 1, 2):
        yield flags.BAD_SHAPE, case(image, grid)
    yield flags.BAD_SHAPE, case((3,), (1, 1, 1))
    yield flags.BAD_SHAPE, case((2, 1, 2, 3), (1, 1, 1, 2))
    yield flags.BAD_SHAPE, case((1, 1, 2, 2, 2), (1, 2, 3))
    yield flags.EMPTY, case(image, (1, 0, 1, 2))
    yield flags.EMPTY, case((1, 1, 2), (0, 2, 0))
    for lengths in ((0, 1, 1), (1, 0, 1), (1, 1, 0)):
        yield flags.EMPTY, case((1, 1, *lengths), (1, 1, 1, 1, 3), 0, "NEAREST", "BORDER")
    yield flags.EMPTY, case((1, 0, 2, 3), (1, 1, 1, 2))
    yield flags.EMPTY, case((1, 1, 0, 2, 2), (1, 2, 3))
    yield flags.OVERFLOW, case((1, 1, 0, 2**16), (1, 1, 1, 2))
    yield flags.OVERFLOW, case((1, 1, 0, 2**16, 2**16), (1, 1, 1, 1, 3))
