"""The number operations as `fp.*` operators, so that cases can name them."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fixedpoint import Fixed, Format
from fixedpoint.formats import FELT, I8, I32, U8, U16, U32, U64, U128
from fixedpoint.records import FP8X23, FP16X16
from ops.kinds import ELEMENT, FLAG, ElementKind, Kind, OptionKind
from ops.registry import FIXED, WIDE, Operator, Parameter, Signature, Types

_ONE = {"a": ELEMENT}
_TWO = {"a": ELEMENT, "b": ELEMENT}


def _declare(
    name: str,
    function: Callable[..., Any],
    parameters: Mapping[str, Kind],
    result: Kind = ELEMENT,
    types: Types = FIXED,
    *,
    on_class: bool = False,
) -> None:
    def run(dtype: Any, arguments: Sequence[Any]) -> Any:
        return function(dtype.number, *arguments) if on_class else function(*arguments)

    signature = Signature(tuple(Parameter(*item) for item in parameters.items()), result, run)
    Operator(f"fp.{name}", types, (), lambda: signature)


for _name, _function in {"div": operator.truediv, "rem": operator.mod}.items():
    _declare(_name, _function, _TWO)
for _name in ("add", "sub", "mul"):
    _declare(_name, getattr(operator, _name), _TWO)
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    _declare(_name, getattr(operator, _name), _TWO, FLAG)
_declare("neg", operator.neg, _ONE)

_RAW = {"mag": ElementKind(lambda f: f.magnitude_format), "sign": FLAG}
_declare("new", lambda cls, mag, sign: cls(mag, sign), _RAW, on_class=True)
_declare("new_unscaled", lambda cls, mag, sign: cls.new_unscaled(mag, sign), _RAW, on_class=True)
_declare("from_felt", lambda cls, a: cls.from_felt(a), {"a": ElementKind(FELT)}, on_class=True)
_declare("into_felt252", Fixed.into_felt252, _ONE, ElementKind(FELT))
_declare("into_i32", Fixed.into_i32, _ONE, ElementKind(I32), (FP16X16, FP8X23, *WIDE))
_target: Format
for _target in (I8, U8, U16, U32, U64, U128):
    _declare(f"try_into_{_target}", getattr(Fixed, f"try_into_{_target}"), _ONE, OptionKind(ElementKind(_target)))
