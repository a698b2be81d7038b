"""cubit's vectors, noise, random numbers and conversions as operators, so that cases can name them."""

from collections.abc import Callable
from typing import Any

from fixedpoint import CubitF64, CubitF128
from fixedpoint.formats import CUBIT_F64, CUBIT_F128, FELT, I8, I16, I32, I64, I128, U8, U16, U32, U64, U128, U256
from ops.core.kinds import ELEMENT, CountKind, ElementKind, Kind, OptionKind, Parameter, Signature
from ops.core.traits import CUBIT, Types
from ops.cubit import comp, rand, simplex3
from ops.cubit.vecs import VECTORS, VecKind
from ops.registry import Operator, register

_FELT = ElementKind(FELT)
_MAGNITUDE = ElementKind(lambda f: f.magnitude_format)
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%"}


def _declare(name: str, function: Any, result: Kind, summary: str = "", **parameters: Kind) -> None:
    scalar = getattr(function, "elementwise_function", function)
    _declare_by_type(name, dict.fromkeys(CUBIT, scalar), result, summary, **parameters)


def _declare_by_type(
    name: str, functions: dict[Any, Callable[..., Any]], result: Kind, summary: str = "", **parameters: Kind
) -> None:
    types: Types = tuple(functions)
    declared = tuple(Parameter(*item) for item in parameters.items())
    # By name, since a fault runs the operator in an altered copy of the format.
    signature = Signature(declared, result, lambda f, arguments: functions[f.name](*arguments))
    summary = summary or (functions[types[0]].__doc__ or "").partition("\n")[0]
    register(Operator(name, types, (), lambda: signature, summary))


def _declare_method(name: str, result: Kind, a: Kind) -> None:
    """A method or class method of either number class, or of both."""
    methods = {cls.format: getattr(cls, name) for cls in (CubitF64, CubitF128) if hasattr(cls, name)}
    _declare_by_type(f"fp.{name}", methods, result, a=a)


def _declare_vector(size: int) -> None:
    cls, vector, trait = VECTORS[size], VecKind.of(size), f"vec{size}"
    for name, symbol in _SYMBOLS.items():
        method, summary = getattr(cls, name), f"`a {symbol} b` for each component"
        _declare(f"{trait}.{name}", method, vector, f"{summary}.", a=vector, b=vector)
        if size > 2:
            _declare(f"{trait}.{name}_scalar", method, vector, f"{summary} of `a`.", a=vector, b=ELEMENT)
    _declare(f"{trait}.splat", cls.splat, vector, a=ELEMENT)
    _declare(f"{trait}.abs", cls.abs, vector, a=vector)
    _declare(f"{trait}.floor", cls.floor, vector, a=vector)
    _declare(f"{trait}.norm", cls.norm, ELEMENT, a=vector)
    _declare(f"{trait}.dot", cls.dot, ELEMENT, "The sum of the truncated products.", a=vector, b=vector)
    if size < 4:
        _declare(f"{trait}.cross", cls.cross, ELEMENT if size == 2 else vector, a=vector, b=vector)


for _size in VECTORS:
    _declare_vector(_size)

_declare("fp.max", comp.max, ELEMENT, a=ELEMENT, b=ELEMENT)
_declare("fp.min", comp.min, ELEMENT, a=ELEMENT, b=ELEMENT)
for _source in (U8, U16, U32, U64, U128, I8, I16, I32, I64, I128):
    _declare_method(f"from_{_source}", ELEMENT, ElementKind(_source))
for _source in (U128, U256, I128):
    _declare_method(f"try_from_{_source}", OptionKind(ELEMENT), ElementKind(_source))
_declare_method("pack", _FELT, ELEMENT)
_declare_method("unpack", ELEMENT, _FELT)

_POINT, _OCTAVES = VecKind.of(3), CountKind(lambda f: f.magnitude_format)
_declare("simplex3.noise", simplex3.noise, ELEMENT, v=_POINT)
_declare("simplex3.noise_octaves", simplex3.noise_octaves, ELEMENT, v=_POINT, octaves=_OCTAVES, persistence=ELEMENT)

_declare("rand.derive", rand.derive, _FELT, seed=_FELT, entropy=_FELT)
_declare("rand.fixed_between", rand.fixed_between, ELEMENT, seed=_FELT, low=ELEMENT, high=ELEMENT)
_declare("rand.fixed_normal_between", rand.fixed_normal_between, ELEMENT, seed=_FELT, low=ELEMENT, high=ELEMENT)
for _name in ("between", "normal_between"):
    _draws = {f: getattr(rand, f"{f.magnitude_format}_{_name}") for f in (CUBIT_F64, CUBIT_F128)}
    _declare_by_type(f"rand.int_{_name}", _draws, _MAGNITUDE, "", seed=_FELT, low=_MAGNITUDE, high=_MAGNITUDE)
