"""Values as Cairo literals, and the module that collects the imports and functions that they need."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fixedpoint import Format
from fixedpoint.formats import FixedFormat, magnitude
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
from ops.core.tensor import Tensor
from ops.core.traits import CUBIT
from ops.cubit.vecs import VecKind
from vectors.cairo.serde import signed_felts
from vectors.cairo.types import element_name, format_of, number_module, unknown_kind, vector_path
from vectors.cairo.write.source import block, child_file, declarations, escaped, long_function, split

TENSOR_PATH = "orion::operators::tensor::Tensor"

# A Cairo function can address only 2^15 cells, so a long array is built by several.
_LITERAL_CHARACTERS = 4_000
_PART_CHARACTERS = 16_000
_CHUNK_ITEMS = 1000  # Giza's files have as many.
_SHORT_FUNCTION_LINES = 20

_TENSOR = """
fn tensor<T, +Drop<T>>(shape: Array<usize>, data: Array<T>) -> Tensor<T> {
    Tensor { shape: shape.span(), data: data.span() }
}
"""


class Module:
    """One file of Cairo source. Each method returns an expression or a name, and adds to the file what that needs.

    Helper functions go into the module `helpers` if there is one, and otherwise into this one.
    """

    def __init__(self, helpers: "Module | None" = None, dtype: Format | None = None) -> None:
        self.helpers, self._dtype = helpers or self, dtype
        self._paths: dict[str, str] = {}
        self._functions: dict[str, str] = {}
        self.parts: list[str] = []
        """The functions that build long arrays."""

    def text(self, first: Iterable[str] = (), last: Iterable[str] = ()) -> str:
        """The file, with some functions before its helpers and some after them."""
        imports = "".join(f"use {path};\n" for path in sorted(self._paths.values()))
        functions = [*first, *self._functions.values(), *last, *self.parts]
        return imports + "".join(f"\n{function.strip()}\n" for function in functions)

    def use(self, path: str) -> str:
        """Import a path, unless another has its last word: each of Orion's ML models has its own enums."""
        name = path.rpartition("::")[2]
        return name if self._paths.setdefault(name, path) == path else path

    def call(self, source: str, *arguments: str, paths: Iterable[str] = (), generic: str = "") -> str:
        """A call of the helper function with this source, which needs these imports."""
        name = re.findall(r"fn (\w+)", source)[0]
        self.helpers._functions[name] = source
        for path in paths:
            self.helpers.use(path)
        function = name if self.helpers is self else f"helpers::{name}{generic}"
        return f"{function}({', '.join(arguments)})"

    def type(self, kind: Kind) -> str:
        match kind:
            case VecKind():
                self.type(kind.component)
                return self.use(vector_path(len(kind.items), format_of(kind.component)))
            case ElementKind() | CountKind():
                return self.element(format_of(kind))
            case MatrixKind():
                self.use(TENSOR_PATH)
                return f"{self.use('orion::operators::matrix::MutMatrix')}<{self.element(format_of(kind))}>"
            case TensorKind():
                return f"{self.use(TENSOR_PATH)}<{self.element(format_of(kind))}>"
            case TextKind():
                return self.use(kind.cairo) if kind.variants else kind.cairo
            case OptionKind():
                return f"Option<{self.type(kind.item)}>"
            case ListKind():
                return f"{kind.cairo}<{self.type(kind.item)}>"
            case TupleKind():
                return f"({', '.join(map(self.type, kind.items))})"
        raise unknown_kind(kind)

    def element(self, f: Format) -> str:
        """Both of cubit's types are called `Fixed`. The module's own `dtype` gets that name, and the other its path."""
        if not isinstance(f, FixedFormat):
            return f.name
        path = f"{number_module(f)}::{element_name(f)}"
        return path if f in CUBIT and f is not self._dtype else self.use(path)

    def literal(self, kind: Kind, value: Any) -> str:
        match kind:
            case VecKind():
                pairs = zip(value._fields, value, strict=True)
                fields = ", ".join(f"{name}: {self.literal(kind.component, x)}" for name, x in pairs)
                return f"{self.type(kind)} {{ {fields} }}"
            case ElementKind() | CountKind():
                return _element(format_of(kind).code(value), format_of(kind), self.type(kind))
            case TensorKind():
                return self.tensor(kind.accept(value, format_of(kind)))
            case TextKind():
                return f"{self.use(kind.cairo)}::{value}" if kind.variants else f"'{escaped(value)}'"
            case OptionKind():
                return "Option::None" if value is None else f"Option::Some({self.literal(kind.item, value)})"
            case ListKind():
                array = self.array(self.type(kind.item), [self.literal(kind.item, item) for item in value])
                return f"{array}.span()" if kind.cairo == "Span" else array
        raise unknown_kind(kind)

    def tensor(self, tensor: Tensor) -> str:
        element = self.element(tensor.dtype)
        shape, data = f"array!{list(tensor.shape)}", self.array(element, _elements(tensor))
        # A test's `run` gives the type of an integer literal, but a program has to name it.
        return self.call(_TENSOR, shape, data, paths=[TENSOR_PATH], generic=f"::<{element}>")

    def felts(self, kind: Kind, value: Any) -> str:
        return self.array("felt252", list(map(str, signed_felts(kind, value))))

    def array(self, item_type: str, items: Sequence[str]) -> str:
        if not items:
            return f"ArrayTrait::<{item_type}>::new()"
        if sum(map(len, items)) + 2 * len(items) <= _LITERAL_CHARACTERS:
            return f"array![{', '.join(items)}]"
        steps = [f"items.append({item});" for item in items]
        while len(groups := split(steps, max(2, _PART_CHARACTERS // max(map(len, steps))))) > 1:
            steps = [f"{self._part(f'(ref items: Array<{item_type}>)', group)}(ref items);" for group in groups]
        return f"{self._part(f'() -> Array<{item_type}>', ['let mut items = array![];', *steps, 'items'])}()"

    def _part(self, signature: str, statements: Sequence[str]) -> str:
        name = f"part_{len(self.parts)}"
        self.parts.append(long_function(f"fn {name}{signature}", statements))
        return name


def _element(code: int, f: Format, name: str) -> str:
    if isinstance(f, FixedFormat):
        return f"{name} {{ mag: {magnitude(code)}, sign: {'true' if code < 0 else 'false'} }}"
    return f.raw_text(code)


def _elements(tensor: Tensor) -> list[str]:
    name = element_name(tensor.dtype)
    return [_element(code, tensor.dtype, name) for code in tensor.codes.ravel().tolist()]


def constant_files(file: Path, function: str, kind: TensorKind | ListKind, value: Any) -> dict[Path, str]:
    """A module whose `function` returns a tensor or a Span, in the layout of Giza's transpiler."""
    module, chunk, files = Module(), Module(), dict[Path, str]()
    item = ElementKind(kind.format) if isinstance(kind, TensorKind) else kind.item
    literals = _elements(value) if isinstance(kind, TensorKind) else [module.literal(item, each) for each in value]
    array, steps = f"Array<{chunk.type(item)}>", [f"data.append({literal});" for literal in literals]
    if len(steps) > _CHUNK_ITEMS:
        for number, group in enumerate(split(steps, _CHUNK_ITEMS)):
            files[child_file(file, f"chunk{number}")] = chunk.text([_public(f"compute(ref data: {array})", group)])
        steps = [f"{path.stem}::compute(ref data);" for path in files]
    body = [f"let mut data: {array} = array![];", *steps, "data.span()"]
    if isinstance(kind, TensorKind):
        body.insert(0, f"let shape: Array<usize> = array!{list(value.shape)};")
        body[-1] = "Tensor { shape: shape.span(), data: data.span() }"
    source = module.text([_public(f"{function}() -> {module.type(kind)}", body)])
    return files | {file: declarations(path.stem for path in files) + source}


def _public(signature: str, statements: Sequence[str]) -> str:
    spelled = long_function if len(statements) > _SHORT_FUNCTION_LINES else block
    return spelled(f"pub fn {signature}", statements)
