"""The number operations of `fixed_point/core.cairo` as `fp.*` operators, and as methods of fixed-point tensors."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fixedpoint import Fixed, functions
from fixedpoint.formats import FELT, I8, I32, U8, U16, U32, U64, U128, as_fixed_format
from fixedpoint.formats.catalogue import CUBIT_F64, CUBIT_F128, FP8X23, FP16X16, FP32X32, FP64X64
from ops.core.broadcasting import numbers_as_tensors
from ops.core.kinds import ELEMENT, FLAG, TENSOR, ElementKind, Kind, Operand, OptionKind, Parameter, Signature
from ops.core.methods import METHODS, add_method
from ops.core.tensor import Tensor
from ops.core.traits import CUBIT, EVERY_FIXED, FIXED, WIDE, Types
from ops.elementwise import map_elements, map_pairs
from ops.maths.functions import sign
from ops.registry import Operator, register

_ONE = {"a": ELEMENT}
_TWO = {"a": ELEMENT, "b": ELEMENT}
_RAW = {"mag": ElementKind(lambda f: f.magnitude_format), "sign": FLAG}
_FELT = {"a": ElementKind(FELT)}
_NARROWER = {FP16X16.wide: FP16X16, FP8X23.wide: FP8X23, CUBIT_F128: CUBIT_F64}
_NARROW = ElementKind(_NARROWER.__getitem__)


def _declare(
    name: str,
    summary: str,
    run: Callable[[Any, Sequence[Any]], Any],
    parameters: Mapping[str, Kind],
    result: Kind = ELEMENT,
    types: Types = EVERY_FIXED,
    refused: Types = (),
) -> None:
    signature = Signature(tuple(Parameter(*item) for item in parameters.items()), result, run)
    register(Operator(f"fp.{name}", types, refused, lambda: signature, summary))


def _declare_symbol(
    name: str, summary: str, function: Callable[..., Any], parameters: Mapping[str, Kind], result: Kind = ELEMENT
) -> None:
    _declare(name, summary, lambda _, arguments: function(*arguments), parameters, result)


def _declare_method(
    name: str,
    parameters: Mapping[str, Kind],
    result: Kind = ELEMENT,
    types: Types = EVERY_FIXED,
    refused: Types = (),
    method: str = "",
) -> None:
    """A method or class method of the number classes, whose docstring gives the summary."""
    method = method or name
    summary = (getattr(as_fixed_format(types[0]).number, method).__doc__ or "").partition("\n")[0]
    _declare(
        name, summary, lambda f, arguments: getattr(f.number, method)(*arguments), parameters, result, types, refused
    )


_declare_symbol("add", "The sum. Equal and opposite magnitudes give positive zero.", operator.add, _TWO)
_declare_symbol("sub", "The difference, as the sum with the negation.", operator.sub, _TWO)
_declare_symbol("mul", "The truncated product, which keeps its sign even at zero.", operator.mul, _TWO)
_declare_symbol("div", "The truncated quotient, which keeps its sign even at zero.", operator.truediv, _TWO)
_declare_symbol("rem", "The remainder `a - floor(a / b) * b`, truncating at each step.", operator.mod, _TWO)
_declare_symbol("neg", "The negation. Either zero keeps its sign.", operator.neg, _ONE)
for _name, _symbol in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _summary = f"Whether `a {_symbol} b`, where negative zero is less than zero."
    _declare_symbol(_name, _summary, getattr(operator, _name), _TWO, FLAG)

_declare("new", "The number with this raw magnitude and sign.", lambda f, arguments: f.number(*arguments), _RAW)
_declare_method("new_unscaled", _RAW)
_declare_method("from_felt", _FELT)
_declare_method("from_unscaled_felt", _FELT, types=CUBIT)
for _name in ("ZERO", "ONE"):
    _declare_method(_name, {})
for _name in ("HALF", "MAX", "NaN", "INF", "POS_INF", "NEG_INF"):
    _declare_method(_name, {}, types=FIXED)
for _name in ("is_nan", "is_inf", "is_pos_inf", "is_neg_inf"):
    _declare_method(_name, _ONE, FLAG, FIXED)

_declare_method("pow", _TWO)
_declare_method("erf", _ONE, types=FIXED)
_declare_method("sign", _ONE, types=(FP16X16, FP8X23, *WIDE), refused=(FP32X32, FP64X64), method="signum")
for _name in functions.__all__:
    if _name not in ("pow_", "erf", "sign"):
        _declare_method(_name.rstrip("_"), _ONE)

_declare(
    "widen",
    "The same value in the wide type.",
    lambda _, arguments: arguments[0].widen(),
    {"a": _NARROW},
    types=(*_NARROWER,),
)
_declare_method("narrow", _ONE, OptionKind(_NARROW), (*_NARROWER,))
_declare_method("into_felt252", _ONE, ElementKind(FELT))
_declare_method("into_i32", _ONE, ElementKind(I32), (FP16X16, FP8X23, *WIDE))
_declare_method("try_into_i8", _ONE, OptionKind(ElementKind(I8)), FIXED)
for _target in (U8, U16, U32, U64, U128):
    _declare_method(f"try_into_{_target}", _ONE, OptionKind(ElementKind(_target)))


def _of_each_element(name: str) -> Callable[[Tensor], Tensor]:
    def method(x: Tensor, /) -> Tensor:
        as_fixed_format(x.dtype)
        return map_elements(getattr(functions, name), x)

    method.__name__, method.__doc__ = name, getattr(Fixed, name).__doc__
    return method


def rem(a: Operand, /, other: Operand) -> Tensor:
    """The remainder `a - floor(a / other) * other` of each broadcast pair, also written `a % other`."""
    left, right = numbers_as_tensors([a, other], None)
    f = as_fixed_format(left.dtype)
    return map_pairs(type(f).rem, left, TENSOR.accept(right, f))


# A tensor has the functions that TensorTrait lacks, such as `floor` and `tan`, as methods.
add_method("rem", rem)
for _name in functions.__all__:
    if _name.rstrip("_") not in METHODS:
        add_method(_name, _of_each_element(_name))
add_method("signum", sign)  # As for a number, `sign` is the field.
