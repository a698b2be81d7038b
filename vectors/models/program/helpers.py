"""The module `helpers` of a program: what `main` needs between Orion's calls, since their types differ."""

from fixedpoint import Format
from fixedpoint.formats import BOOL, FixedFormat
from ops.core.kinds import MatrixKind, TensorKind
from vectors.cairo.calls import TENSOR_PATH, element_name, model_impls, type_paths
from vectors.cairo.structs import ENSEMBLE, ENSEMBLE_PATHS, MATRIX_AS_TENSOR
from vectors.models.program.imports import Imports

_TENSOR = """
fn tensor<T, +Drop<T>>(shape: Array<usize>, data: Array<T>) -> Tensor<T> {
    Tensor { shape: shape.span(), data: data.span() }
}
"""
_SHOW = """
fn show<T, +Serde<T>>(result: @T) {
    let mut felts = array![];
    result.serialize(ref felts);
    println!("result: {:?}", felts);
}
"""
_VECTOR = """
fn vector<T>(data: Span<T>) -> Tensor<T> {
    Tensor { shape: array![data.len()].span(), data }
}
"""
_CONVERSION = """
fn {name}(given: Tensor<{source}>) -> Tensor<{target}> {{
    let mut data: Array<{target}> = array![];
    while data.len() != given.data.len() {{
        let item = *given.data.at(data.len());
{statements}    }};
    Tensor {{ shape: given.shape, data: data.span() }}
}}
"""


class Helpers:
    """Each method adds a function, and returns the expression that calls it."""

    def __init__(self) -> None:
        self._imports, self._functions = Imports([TENSOR_PATH]), {"tensor": _TENSOR}

    def source(self) -> str:
        return "".join([str(self._imports), *self._functions.values()])

    def show(self, result: str) -> str:
        return self._call("show", _SHOW, f"@{result}")

    def vector(self, span: str) -> str:
        return self._call("vector", _VECTOR, span)

    def ensemble(self, attributes: str) -> str:
        self._imports.add(ENSEMBLE_PATHS)
        return self._call("ensemble", ENSEMBLE, attributes)

    def as_tensor(self, matrix: str, f: Format) -> str:
        self._imports.add(type_paths(MatrixKind(f)) | model_impls(f))
        name = f"{f}_matrix_as_tensor"
        return self._call(name, MATRIX_AS_TENSOR.format(T=element_name(f)).replace("as_tensor", name), matrix)

    def retyped(self, tensor: str, source: Format, target: Format) -> str:
        """As `values.retyped`: whole numbers or truth values in another type."""
        if source is target:
            return tensor
        self._imports.add(type_paths(TensorKind(source)) | type_paths(TensorKind(target)))
        statements = "".join(f"        {line}\n" for line in [*_as_whole(source), *_from_whole(target)])
        name, types = f"{source}_to_{target}", {"source": element_name(source), "target": element_name(target)}
        return self._call(name, _CONVERSION.format(name=name, statements=statements, **types), tensor)

    def _call(self, name: str, function: str, argument: str) -> str:
        self._functions[name] = function
        return f"helpers::{name}({argument})"


def _as_whole(f: Format) -> list[str]:
    if not isinstance(f, FixedFormat):
        return ["let whole: felt252 = item.into();"]
    return [f"let whole: felt252 = (item.mag / {f.one}).into();", "let whole = if item.sign { -whole } else { whole };"]


def _from_whole(f: Format) -> list[str]:
    if not isinstance(f, FixedFormat):
        return [f"data.append({'whole != 0' if f is BOOL else 'whole.try_into().unwrap()'});"]
    return [
        "let signed: i128 = whole.try_into().unwrap();",
        "let sign = signed < 0;",
        f"let mag = (if sign {{ -whole }} else {{ whole }}) * {f.one};",
        f"data.append({element_name(f)} {{ mag: mag.try_into().unwrap(), sign }});",
    ]
