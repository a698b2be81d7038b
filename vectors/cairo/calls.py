"""The Cairo function behind an operator, and the Cairo names of its types."""

from dataclasses import dataclass, replace
from functools import cache

from fixedpoint import Format, Unsupported
from fixedpoint.formats import FixedFormat
from ops.core.kinds import CountKind, ElementKind, Kind, ListKind, OptionKind, TensorKind, TextKind, TupleKind
from ops.core.registry import Operator
from ops.core.signatures import Parameter
from vectors.cairo.types import concrete, format_of
from vectors.cases.case import Case

TENSOR_PATH = "orion::operators::tensor::Tensor"

_ORION_TRAITS = {"tensor": "Tensor", "nn": "NN"}
_CORE_TRAITS = {
    **{method: method.title() for method in ("add", "sub", "mul", "div", "rem", "neg")},
    **dict.fromkeys(("eq", "ne"), "PartialEq"),
    **dict.fromkeys(("lt", "le", "gt", "ge"), "PartialOrd"),
}
_CONVERSIONS = ("into_", "try_into_", "widen", "narrow")
# Orion's two largest types are cubit's under other names. Orion has its own impl of each core trait but these.
_LEFT_TO_CUBIT = {"FP32x32PartialEq", "FP64x64PartialEq", "FP32x32TryIntoU128", "FP64x64TryIntoU64"}


@dataclass(frozen=True)
class Call:
    """One operator for one type. Its kinds are concrete."""

    operator: Operator
    dtype: Format
    parameters: tuple[Parameter, ...]
    result: Kind
    function: str
    """The path that Cairo calls."""


def call_of(case: Case) -> Call:
    """Raises `Unsupported` where there is nothing to call in Cairo."""
    return _call(case.operator, case.format)


@cache
def _call(operator: Operator, dtype: Format) -> Call:
    trait, _, method = operator.name.partition(".")
    if trait != "fp" and trait not in _ORION_TRAITS:
        raise Unsupported(f"{trait}.* is another runtime's, and has no Cairo")
    if not operator.implements(dtype):
        operator.check_type(dtype)
    compares = _CORE_TRAITS.get(method) == "PartialEq"
    parameters = tuple(
        replace(parameter, kind=concrete(parameter.kind, dtype), snapshot=parameter.snapshot or compares)
        for parameter in operator.signature.parameters
    )
    result = concrete(operator.signature.result, dtype)
    if trait == "fp":
        function = _number_function(method, dtype, parameters, result)
    else:
        impl = f"{_title(dtype)}{_ORION_TRAITS[trait]}{'PartialEq' if compares else ''}"
        function = f"orion::operators::{trait}::implementations::{trait}_{dtype}::{impl}::{method}"
    return Call(operator, dtype, parameters, result, function)


def _number_function(method: str, dtype: Format, parameters: tuple[Parameter, ...], result: Kind) -> str:
    if method in _CORE_TRAITS:
        trait = _CORE_TRAITS[method]
        impl = f"{_title(dtype)}{trait}"
    elif method.startswith(_CONVERSIONS):
        trait, method = ("TryInto", "try_into") if isinstance(result, OptionKind) else ("Into", "into")
        source, target = parameters[0].kind, result.item if isinstance(result, OptionKind) else result
        impl = f"{type_name(source)}{trait}{_capital(type_name(target))}"
    else:
        return f"{_module(dtype)}::{_title(dtype)}Impl::{method}"
    # Given only the trait, the compiler looks for the impl in the type's own module.
    return f"{trait}::{method}" if is_cubit(dtype) or impl in _LEFT_TO_CUBIT else f"{_module(dtype)}::{impl}::{method}"


def is_cubit(f: Format) -> bool:
    return f.name.startswith("cubit_")


def _module(f: Format) -> str:
    if is_cubit(f):
        return f"cubit::{f.name.removeprefix('cubit_')}::types::fixed"
    return f"orion::numbers::fixed_point::implementations::{f}::core"


def _capital(name: str) -> str:
    return name[0].upper() + name[1:]


def _title(f: Format) -> str:
    return _capital(element_name(f))


def element_name(f: Format) -> str:
    if isinstance(f, FixedFormat):
        return "Fixed" if is_cubit(f) else str(f.number.__name__)
    return f.name


def type_name(kind: Kind) -> str:
    """A type as Cairo writes it, given the imports of `type_paths`."""
    match kind:
        case ElementKind() | CountKind():
            return element_name(format_of(kind))
        case TensorKind():
            return f"Tensor<{element_name(format_of(kind))}>"
        case TextKind():
            return kind.cairo.rpartition("::")[2]
        case OptionKind():
            return f"Option<{type_name(kind.item)}>"
        case ListKind():
            return f"{kind.cairo}<{type_name(kind.item)}>"
        case TupleKind():
            return f"({', '.join(map(type_name, kind.items))})"
    raise TypeError(f"Cairo has no type for {kind}")


def type_paths(kind: Kind) -> set[str]:
    """What must be imported to write a type."""
    match kind:
        case ElementKind(format=FixedFormat() as f):
            return {f"{_module(f)}::{element_name(f)}"}
        case TensorKind():
            return {TENSOR_PATH, *type_paths(ElementKind(kind.format))}
        case TextKind() if kind.variants:
            return {kind.cairo}
        case OptionKind() | ListKind():
            return type_paths(kind.item)
        case TupleKind():
            return set().union(*map(type_paths, kind.items))
    return set()
