"""The Cairo function behind an operator, and the Cairo names of its types."""

from dataclasses import dataclass, replace
from functools import cache

from fixedpoint import Format, Unsupported
from fixedpoint.formats import FixedFormat
from ops.core.kinds import (
    CountKind,
    ElementKind,
    Kind,
    ListKind,
    MatrixKind,
    OptionKind,
    TensorKind,
    TextKind,
    TupleKind,
)
from ops.core.registry import Operator
from ops.core.signatures import Parameter
from ops.core.traits import CUBIT
from ops.cubit.kinds import VecKind
from ops.sweeps import SWEPT
from vectors.cairo.cubit import cubit_function, cubit_module, vector_path
from vectors.cairo.structs import MATRIX_PATH, MODELS
from vectors.cairo.sweeps import check_can_loop
from vectors.cairo.types import OtherFixedKind, concrete, format_of, parts_of, unknown_kind
from vectors.cases.case import Case

TENSOR_PATH = "orion::operators::tensor::Tensor"

_CORE_TRAITS = {
    **{method: method.title() for method in ("add", "sub", "mul", "div", "rem", "neg")},
    **dict.fromkeys(("eq", "ne"), "PartialEq"),
    **dict.fromkeys(("lt", "le", "gt", "ge"), "PartialOrd"),
}
_CONVERSIONS = ("into_", "try_into_", "widen", "narrow")
# FP32x32 and FP64x64 are aliases of cubit's types. Orion does not define these impls for them, so cubit's apply.
_LEFT_TO_CUBIT = {"FP32x32PartialEq", "FP64x64PartialEq", "FP32x32TryIntoU128", "FP64x64TryIntoU64"}


@dataclass(frozen=True)
class Call:
    """One operator for one type, with that type in place of `T` in every kind."""

    operator: Operator
    dtype: Format
    parameters: tuple[Parameter, ...]
    result: Kind
    function: str
    """The path that Cairo calls. It is empty for a user's own function, whose path only the user knows."""


def call_of(case: Case) -> Call:
    """Raises `Unsupported` where there is nothing to call in Cairo."""
    return _call(case.operator, case.format)


def with_expectation(case: Case) -> Case:
    """The case with the answer that its test expects. Raises `Unsupported` if it can have no test."""
    call_of(case)
    if case.op in SWEPT:
        check_can_loop(case)
    if (answered := case if case.answer else case.answered()).unsupported is not None:
        raise Unsupported(answered.unsupported)
    return answered


@cache
def _call(operator: Operator, dtype: Format) -> Call:
    trait, _, method = operator.name.partition(".")
    if not operator.trait.cairo:
        raise Unsupported(f"{trait}.* is another runtime's, and has no Cairo")
    if not operator.implements(dtype):
        operator.check_type(dtype)
    compares = _CORE_TRAITS.get(method) == "PartialEq"
    parameters = tuple(
        replace(parameter, kind=concrete(parameter.kind, dtype), snapshot=parameter.snapshot or compares)
        for parameter in operator.signature.parameters
    )
    result = concrete(operator.signature.result, dtype)
    if path := cubit_function(operator.name, dtype):
        function = path
    elif trait in ("fp", "sweep"):
        function = _number_function(method, dtype, parameters, result)
    elif trait == "own":
        _check_one_library(dtype, TupleKind((result, *(parameter.kind for parameter in parameters))))
        function = ""
    elif trait == "ml":
        function = MODELS[operator.name].function
    else:
        impl = f"{_title(dtype)}{operator.trait.cairo}{'PartialEq' if compares else ''}"
        function = f"orion::operators::{trait}::implementations::{trait}_{dtype}::{impl}::{method}"
    return Call(operator, dtype, parameters, result, function)


def _check_one_library(dtype: Format, kind: Kind) -> None:
    for part in parts_of(kind):
        f = part.format if isinstance(part, ElementKind) else None
        if isinstance(f, FixedFormat) and (f in CUBIT) != (dtype in CUBIT):
            raise Unsupported(f"no package can hold both {dtype} and {f}, since Orion needs an older cubit")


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
    # cubit's impls need no path: the compiler finds them in the module that defines the type.
    return f"{trait}::{method}" if dtype in CUBIT or impl in _LEFT_TO_CUBIT else f"{_module(dtype)}::{impl}::{method}"


def model_impls(f: Format) -> set[str]:
    """Orion's models are generic, so their caller must import each impl that they need for `T`."""
    title, tensors = _title(f), "orion::operators::tensor::implementations::tensor"
    return {
        f"orion::numbers::{title}Number",
        f"orion::operators::nn::implementations::nn_{f}::{title}NN",
        f"{tensors}_u32::U32Tensor",
        f"{tensors}_{f}::{{{title}Tensor, {title}TensorAdd, {title}TensorDiv}}",
    }


def _module(f: Format) -> str:
    if f in CUBIT:
        return f"{cubit_module(f)}::types::fixed"
    return f"orion::numbers::fixed_point::implementations::{f}::core"


def _capital(name: str) -> str:
    return name[0].upper() + name[1:]


def _title(f: Format) -> str:
    return _capital(element_name(f))


def element_name(f: Format) -> str:
    if isinstance(f, FixedFormat):
        return "Fixed" if f in CUBIT else str(f.number.__name__)
    return f.name


def type_name(kind: Kind) -> str:
    """A type as Cairo writes it, given the imports of `type_paths`."""
    match kind:
        case OtherFixedKind():
            return f"{_module(format_of(kind))}::Fixed"
        case VecKind():
            return f"Vec{len(kind.items)}"
        case ElementKind() | CountKind():
            return element_name(format_of(kind))
        case TensorKind():
            return f"{'MutMatrix' if isinstance(kind, MatrixKind) else 'Tensor'}<{element_name(format_of(kind))}>"
        case TextKind():
            return kind.cairo.rpartition("::")[2]
        case OptionKind():
            return f"Option<{type_name(kind.item)}>"
        case ListKind():
            return f"{kind.cairo}<{type_name(kind.item)}>"
        case TupleKind():
            return f"({', '.join(map(type_name, kind.items))})"
    raise unknown_kind(kind)


def type_paths(kind: Kind) -> set[str]:
    """What must be imported to write a type."""
    paths = set[str]()
    for part in parts_of(kind):
        if isinstance(part, OtherFixedKind):
            continue
        if isinstance(part, VecKind):
            paths.add(vector_path(len(part.items), format_of(part.component)))
        if isinstance(part, TensorKind):
            paths.update([TENSOR_PATH, MATRIX_PATH] if isinstance(part, MatrixKind) else [TENSOR_PATH])
        if isinstance(part, TensorKind | ElementKind) and isinstance(f := part.format, FixedFormat):
            paths.add(f"{_module(f)}::{element_name(f)}")
        if isinstance(part, TextKind) and part.variants:
            paths.add(part.cairo)
    return paths
