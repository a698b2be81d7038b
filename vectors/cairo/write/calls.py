"""The Cairo function behind an operator, and the source of a call of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from fixedpoint import Format, Unsupported
from fixedpoint.formats import FixedFormat
from ops.core.kinds import ElementKind, Kind, OptionKind, Parameter, TupleKind
from ops.core.traits import CUBIT
from ops.registry import Operator
from vectors.cairo.types import concrete, cubit_module, element_name, format_of, number_module, parts_of, vector_path
from vectors.cairo.write import helpers
from vectors.cairo.write.literals import Module
from vectors.cairo.write.source import struct
from vectors.cases.case import Case
from vectors.support.errors import BadInput
from vectors.support.text import brief

MAIN = "model.main"
"""The operator that stands for a model's whole program."""

_CORE_TRAITS = {
    **{method: method.title() for method in ("add", "sub", "mul", "div", "rem", "neg")},
    **dict.fromkeys(("eq", "ne"), "PartialEq"),
    **dict.fromkeys(("lt", "le", "gt", "ge"), "PartialOrd"),
}
_CONVERSIONS = ("into_", "try_into_", "widen", "narrow")
# FP32x32 and FP64x64 are aliases of cubit's types. Orion does not define these impls for them, so cubit's apply.
_LEFT_TO_CUBIT = {"FP32x32PartialEq", "FP64x64PartialEq", "FP32x32TryIntoU128", "FP64x64TryIntoU64"}
_is_path = re.compile(r"[A-Za-z_]\w*(?:::[A-Za-z_]\w*)+", re.ASCII).fullmatch

_ML = "orion::operators::ml"
_ATTRIBUTES = f"{_ML}::TreeEnsembleAttributes"
_ML_STRUCTS = {
    "ml.linear_classifier": f"{_ML}::linear::linear_classifier::LinearClassifier",
    "ml.linear_regressor": f"{_ML}::linear::linear_regressor::LinearRegressor",
    "ml.normalizer": f"{_ML}::normalizer::normalizer::Normalizer",
    "ml.svm_classifier": f"{_ML}::svm::svm_classifier::SVMClassifier",
    "ml.svm_regressor": f"{_ML}::svm::svm_regressor::SVMRegressor",
    "ml.tree_ensemble_classifier": f"{_ML}::tree_ensemble::tree_ensemble_classifier::TreeEnsembleClassifier",
    "ml.tree_ensemble_regressor": f"{_ML}::tree_ensemble::tree_ensemble_regressor::TreeEnsembleRegressor",
}
"""The struct of each ML model. A case has its fields as flat parameters, after `X`."""


@dataclass(frozen=True)
class OperatorCall:
    """One operator for one type, with that type in place of `T` in every kind."""

    operator: Operator
    dtype: Format
    parameters: tuple[Parameter, ...]
    result: Kind
    function: str
    """The path that Cairo calls. It is empty for a user's own function, whose path only the user knows."""

    def name_in(self, module: Module) -> str:
        """Import the function's impl into a module, and return what the function is called there."""
        impl, _, method = self.function.rpartition("::")
        return f"{module.use(impl)}::{method}" if "::" in impl else self.function

    def passing(self, module: Module, arguments: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        """The statements that come before the call, and what it then takes, from an expression for each parameter."""
        if (op := self.operator.name) in _ML_STRUCTS:
            helpers.use_ml_impls(module, self.dtype)
        if op not in _ML_STRUCTS or op == "ml.normalizer":  # The normalizer takes its one field as it is.
            return [], dict(arguments)
        nodes = {name: text for name, text in arguments.items() if name.startswith("nodes_")}
        fields = {name: text for name, text in arguments.items() if name != "X" and name not in nodes}
        statements = []
        if nodes:
            attributes = struct(module.use(_ATTRIBUTES), nodes)
            ensemble = module.call(helpers.ENSEMBLE, attributes, paths=[f"{_ML}::TreeEnsemble", _ATTRIBUTES])
            statements.append(f"let ensemble = {ensemble};")
            fields = {"ensemble": "ensemble", **fields}
        statements.append(f"let mut model = {struct(module.use(_ML_STRUCTS[op]), fields)};")
        return statements, {"model": "ref model" if op.startswith("ml.svm") else "model", "X": arguments["X"]}


def call_of(case: Case) -> OperatorCall:
    """Raises `Unsupported` where there is nothing to call in Cairo."""
    return operator_call(case.operator, case.format)


def users_function(pattern: str | None, case: Case) -> str | None:
    """The path of the function that is called in Orion's place. The pattern may hold `{op}` and `{dtype}`."""
    if pattern is None:
        return None
    path = pattern.replace("{op}", case.op.partition(".")[2]).replace("{dtype}", case.dtype)
    if not _is_path(path):
        raise BadInput(f"expected a path such as my_package::concat, got {brief(pattern)}", "function")
    return path


@cache
def operator_call(operator: Operator, dtype: Format) -> OperatorCall:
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
    if path := _cubit_function(operator.name, dtype):
        function = path
    elif trait == "fp" or operator.loops_over:
        function = _number_function(method, dtype, parameters, result)
    elif not operator.has_cairo_function:
        _check_one_library(dtype, TupleKind((result, *(parameter.kind for parameter in parameters))))
        function = ""
    elif trait == "ml":
        function = f"{_ML_STRUCTS[operator.name]}Trait::predict"
    else:
        impl = f"{_title(element_name(dtype))}{operator.trait.cairo}{'PartialEq' if compares else ''}"
        function = f"orion::operators::{trait}::implementations::{trait}_{dtype}::{impl}::{method}"
    return OperatorCall(operator, dtype, parameters, result, function)


def _check_one_library(dtype: Format, kind: Kind) -> None:
    for part in parts_of(kind):
        f = part.format if isinstance(part, ElementKind) else None
        if isinstance(f, FixedFormat) and (f in CUBIT) != (dtype in CUBIT):
            raise Unsupported(f"no package can hold both {dtype} and {f}, since Orion needs an older cubit")


def _number_function(method: str, dtype: Format, parameters: tuple[Parameter, ...], result: Kind) -> str:
    if method in _CORE_TRAITS:
        trait = _CORE_TRAITS[method]
        impl = f"{_title(element_name(dtype))}{trait}"
    elif method.startswith(_CONVERSIONS):
        trait, method = ("TryInto", "try_into") if isinstance(result, OptionKind) else ("Into", "into")
        source, target = parameters[0].kind, result.item if isinstance(result, OptionKind) else result
        assert isinstance(source, ElementKind) and isinstance(target, ElementKind)
        impl = f"{element_name(format_of(source))}{trait}{_title(element_name(format_of(target)))}"
    else:
        return f"{number_module(dtype)}::{_title(element_name(dtype))}Impl::{method}"
    # cubit's impls need no path: the compiler finds them in the module that defines the type.
    return (
        f"{trait}::{method}"
        if dtype in CUBIT or impl in _LEFT_TO_CUBIT
        else f"{number_module(dtype)}::{impl}::{method}"
    )


def _cubit_function(op: str, f: Format) -> str | None:
    """The path of a function that only cubit has, or `None` for an operator that is found as Orion's are."""
    trait, _, name = op.partition(".")
    match trait, name.split("_"):
        case "vec2" | "vec3" | "vec4", ["add" | "sub" | "mul" | "div" | "rem"]:
            return f"{name.title()}::{name}"
        case "vec2" | "vec3" | "vec4", [method, *_]:
            return f"{vector_path(int(trait[-1]), f)}Impl::{method}"
        case "simplex3" | "rand", _:
            return f"{cubit_module(f)}::procgen::{trait}::{name.replace('int_', f'u{f.high.bit_length()}_')}"
        case "fp", ["max" | "min"]:
            return f"{cubit_module(f)}::math::comp::{name}"
        case "fp", ["pack" | "unpack"]:
            return f"{cubit_module(f)}::types::fixed::PackFixed::{name}"
        case "fp", ["from", source] if source != "felt":
            return "Into::into"
        case "fp", ["try", "from", _]:
            return "TryInto::try_into"
    return None


def _title(name: str) -> str:
    """A type as the names of Orion's impls spell it."""
    return name[0].upper() + name[1:]
