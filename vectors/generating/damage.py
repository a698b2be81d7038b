"""Damage to any operator's well-formed arguments, by their kinds: other shapes, values, lengths and options."""

from collections.abc import Callable, Iterator, Sequence
from math import isqrt, prod
from typing import Any

from fixedpoint import Format
from fixedpoint.formats import BOOL, I32, FixedFormat
from ops.core.kinds import AnyTensorKind, CountKind, ElementKind, Kind, ListKind, OptionKind, TensorKind, TextKind
from ops.core.tensor import Shape, Tensor
from ops.registry import Operator
from ops.runtimes.floats import F32
from ops.runtimes.quantization import OneTensorKind, OutputKind, TensorType, tensor_of, type_of
from vectors.generating.draw import Draw, T, boundary_codes
from vectors.generating.recipes.registry import SHAPE_ERRORS, Arguments, any_value, flag

ODD_INPUT = flag("OddInput", "The main input has an unusual rank or a dimension of 0, and the rest is drawn to suit.")
OTHER_SHAPE = flag("OtherShape", "A tensor of a sound case was given another shape, which may broadcast or not fit.")
OTHER_VALUE = flag("OtherValue", "A number of a sound case was replaced, often by a zero or one near a limit.")
OTHER_COUNT = flag("OtherCount", "An axis, index or size of a sound case was replaced, and may be out of range.")
OTHER_LIST = flag("OtherList", "A list of a sound case was shortened, lengthened or reordered.")
OTHER_OPTION = flag("OtherOption", "An option of a sound case was added, left out or switched.")
SEVERAL = flag("SeveralChanges", "The case was damaged more than once, so a panic may show which check comes first.")

# The parameters that say how much to make, or how often to loop. They stay small, so that Cairo can run the case.
_SIZES = {
    "tensor.range": ("start", "end", "step"),
    **{f"tensor.{name}_window": ("size",) for name in ("hann", "hamming", "blackman")},
    "tensor.constant_of_shape": ("shape",),
    "tensor.onehot": ("depth",),
    "tensor.split": ("num_outputs",),
    "tensor.split_to_sequence": ("split",),
    "tensor.resize": ("scales", "sizes"),
    "nn.conv": ("dilations", "group", "kernel_shape", "pads"),
    "nn.conv_transpose": ("dilations", "group", "kernel_shape", "output_padding", "output_shape", "strides"),
    "nn.col2im": ("image_shape", "pads"),
    "ml.linear_regressor": ("target",),
    "ml.tree_ensemble_regressor": ("n_targets",),
}


def damaged(operator: Operator, draw: Draw, recipe: Callable[[Draw], Arguments]) -> Arguments:
    """The recipe's arguments with one to three things wrong, each of which adds a flag to the draw."""
    count = draw.choice((1, 1, 1, 2, 2, 3))
    arguments = _for_odd_input(draw, recipe) if draw.chance(15) else None
    values, parameters = list(recipe(draw) if arguments is None else arguments), operator.signature.parameters
    shapes, changes = [*_shapes_in(values)], count if arguments is None else count - 1
    for _ in range(changes if values else 0):
        place = draw.below(len(values))
        is_size = parameters[place].name in _SIZES.get(operator.name, ())
        values[place] = _Damage(draw, shapes, is_size).to(parameters[place].kind, values[place])
    if arguments is not None:
        draw.flags.append(ODD_INPUT)
    if count > 1 and values:
        draw.flags.append(SEVERAL)
    draw.flags = [*dict.fromkeys(draw.flags)]
    return values


def _for_odd_input(draw: Draw, recipe: Callable[[Draw], Arguments]) -> Arguments | None:
    """The recipe's arguments for an unusual shape, or `None` if it cannot take that shape."""
    rank = draw.below(7)
    draw.asked_shape = tuple([draw.choice((0, 1, 1, 2, 2, 2, 5 if rank < 3 else 3, 1)) for _ in range(rank)])
    try:
        return recipe(draw)
    except SHAPE_ERRORS:
        draw.flags = []
        return None
    finally:
        draw.asked_shape = None


def _shapes_in(values: Sequence[Any]) -> Iterator[Shape]:
    for value in values:
        if isinstance(value, Tensor):
            yield value.shape
        elif isinstance(value, list | tuple) and value and isinstance(value[0], Tensor):
            yield from _shapes_in(value)


class _Damage:
    """One change to one argument. `shapes` are those of the case's tensors. A size keeps to small numbers."""

    def __init__(self, draw: Draw, shapes: Sequence[Shape], is_size: bool) -> None:
        self.draw, self.shapes, self.is_size = draw, shapes, is_size

    def to(self, kind: Kind, value: Any) -> Any:
        draw = self.draw
        match kind:
            case TensorKind() | AnyTensorKind():
                return self._tensor(value)
            case ElementKind():
                f = kind.resolve(draw.dtype)
                reason = OTHER_OPTION if f is BOOL else OTHER_VALUE
                return self._flagged(reason, f.element(self._code(f, f.code(value))))
            case CountKind():
                return self._flagged(OTHER_COUNT, self._code(kind.resolve(draw.dtype), value))
            case TextKind():
                return self._flagged(OTHER_OPTION, draw.choice(kind.variants or ("", "odd")))
            case OptionKind() if value is None:
                return self._flagged(OTHER_OPTION, self._new(kind.item))
            case OptionKind():
                return self.to(kind.item, value) if draw.chance(85) else self._flagged(OTHER_OPTION, None)
            case ListKind():
                return self._list(kind.item, list(value))
            case OneTensorKind() if draw.chance(60):
                return type_of(value).label(self._tensor(tensor_of(value)))
            case OneTensorKind():
                return self._quantization(type_of(value)).label(tensor_of(value))
            case OutputKind():
                return self._quantization(value)
        return value

    def _flagged(self, reason: str, value: T) -> T:
        self.draw.flags.append(reason)
        return value

    def _new(self, kind: Kind) -> Any:
        try:
            return any_value(kind, self.draw, self.draw.choice(self.shapes or [()]))
        except TypeError:
            return None

    def _list(self, item: Kind, items: list[Any]) -> list[Any]:
        draw = self.draw
        if not items:
            return self._flagged(OTHER_LIST, [value for value in [self._new(item)] if value is not None])
        place = draw.below(len(items))
        if draw.chance(65):
            items[place] = self.to(item, items[place])
            return items
        draw.flags.append(OTHER_LIST)
        return draw.choice([items[:-1], items[:place], items[1:], [*items, items[place]], items[::-1], []])

    def _tensor(self, x: Tensor) -> Tensor:
        draw, f, codes = self.draw, x.dtype, x.codes.ravel().tolist()
        if codes and draw.chance():
            code = self._code(f, draw.choice(codes))
            for _ in range(draw.choice((1, 1, 2, 2 * len(codes)))):
                codes[draw.below(len(codes))] = code if draw.chance(70) else self._code(f, code)
            return self._flagged(OTHER_VALUE, draw.of_codes(codes, x.shape, f))
        shape = self._shape(draw.choice(self.shapes) if self.shapes and draw.chance(30) else x.shape)
        # Further elements are like the first ones, so that the case can still succeed, but show where they go.
        while len(codes) < prod(shape):
            code = draw.choice(codes) if codes else 1
            codes.append(_clipped(f, code + code * draw.between(-2, 2) // 4))
        return self._flagged(OTHER_SHAPE, draw.of_codes(codes[: prod(shape)], shape, f))

    def _shape(self, shape: Shape) -> Shape:
        draw = self.draw
        axis = draw.below(len(shape) or 1)
        before, after = shape[:axis], shape[axis + 1 :]
        return draw.choice(
            [
                (*before, 0, *after),
                (*before, 1, *after),
                (*before, draw.between(2, 4), *after),
                (*before, *after),
                (*before, draw.between(1, 2), *shape[axis:]),
                (*shape, draw.between(1, 2)),
                tuple([draw.choice((1, size)) for size in shape[axis:]]),
                tuple([draw.between(1, 3) for _ in range(draw.below(4))]),
            ]
        )

    def _code(self, f: Format, old: int) -> int:
        draw, one = self.draw, getattr(f, "one", 1)
        if f is BOOL:
            return 1 - old
        if self.is_size or draw.chance(30 if isinstance(f, FixedFormat) else 60):
            halves = f.code_of_raw(draw.between(-8, 10) * one // 2)
            return _clipped(f, draw.choice((halves, halves, 0, -1, old - one, old + one)))
        if draw.chance(30):
            return draw.choice(boundary_codes(f))
        if draw.chance(30):
            return _clipped(f, draw.any_code(f))
        # At about these sizes, adding one, doubling or squaring starts to overflow.
        size = draw.choice((f.high - one, f.high // 2, isqrt(f.high * one), abs(old))) + draw.between(-1, 1)
        return _clipped(f, ~size if f.low < 0 and draw.chance() else size)

    def _quantization(self, old: TensorType) -> TensorType:
        draw, scales = self.draw, old.scales.codes.tolist()
        if not scales or draw.chance(15):
            return self._flagged(OTHER_OPTION, TensorType(old.dtype) if scales else TensorType(old.dtype, 0.5, 1))
        draw.flags.append(OTHER_VALUE)
        if draw.chance():
            return TensorType(old.dtype, old.scales, [self._code(I32, point) for point in old.zero_points])
        other_scales = draw.of_codes([self._code(F32, code) for code in scales], None, F32)
        return TensorType(old.dtype, other_scales, old.zero_points)


def _clipped(f: Format, code: int) -> int:
    return max(f.low, min(code, f.high))
