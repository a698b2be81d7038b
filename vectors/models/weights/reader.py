"""Reading a tensor from Cairo source: a function that only builds arrays of literals and makes a tensor of them."""

import os
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from re import Match

from fixedpoint import Format
from fixedpoint.formats import U32, FixedFormat
from ops.core.tensor import Tensor, checked_shape, wrap
from ops.core.traits import ORION
from vectors.errors import BadInput, brief
from vectors.models.folders import file_within
from vectors.models.weights.scanner import GENERIC, LITERAL, NAME, Scanner, literal_code

_TYPES = {f.number.__name__ if isinstance(f, FixedFormat) else f.name: f for f in ORION} | {"usize": U32}
_MAX_NESTING = 8
_PUBLIC = r"(?:pub\b (?:\( crate \) )?)?"
_FUNCTION = (
    rf"{_PUBLIC}fn\b (?P<name>{NAME}) (?:\( \) -> Tensor (?::: )?< (?P<type>{NAME}) ,? > \{{"
    rf"|\( ref\b (?P<array>{NAME}) : Array (?::: )?< {NAME} ,? > ,? \) \{{|[^{{}};]*+\{{)"
)
_APPEND = rf"(?P<array>{NAME}) \. append \( {LITERAL} ,? \) ;"


@dataclass
class _Array:
    """Literals, each with its file. A span shares its array's list, and `count` fixes how many of them it sees."""

    literals: list[tuple[Scanner, Match[str]]] = field(default_factory=list)
    count: int | None = None

    def span(self) -> "_Array":
        return self if self.count is not None else _Array(self.literals, len(self.literals))

    def codes(self, f: Format, type_name: str) -> list[int]:
        codes = []
        for source, literal in self.literals[: self.count]:
            try:
                codes.append(literal_code(literal, f, type_name))
            except BadInput as error:
                source.refuse(error.problem, literal.start("literal"))
        return codes


@dataclass
class _Tensor:
    shape: _Array
    data: _Array
    position: int


class _Module:
    """A file's functions, and the modules that it declares."""

    def __init__(self, path: Path) -> None:
        self.source = source = Scanner(path)
        self.modules: set[str] = set()
        self.functions: dict[str, Match[str]] = {}
        while source.position < len(source.text):
            if module := source.take(rf"{_PUBLIC}mod\b ({NAME}) ;"):
                self.modules.add(module[1])
            elif not source.take(rf"{_PUBLIC}use\b[\w\s:{{}},*]*+;|#\[[^\]]*+\]"):
                header = source.expect(_FUNCTION, "a function, a `use` or a `mod NAME;`")
                if self.functions.setdefault(header["name"], header) is not header:
                    source.refuse(f"there is already a function {brief(header['name'])}", header.start())
                source.skip_block()

    def child(self, name: str) -> "_Module":
        """Where Cairo looks for a declared module: beside `lib.cairo`, or in the folder named after another file."""
        path = self.source.path
        relative = f"{name}.cairo" if path.name == "lib.cairo" else f"{path.stem}/{name}.cairo"
        try:
            file_within(path.parent, relative)
        except BadInput as error:
            self.source.refuse(error.problem)
        return _Module(path.parent / relative)


class _Body:
    """The statements of one function, carried out in order."""

    def __init__(self, module: _Module, header: Match[str], variables: dict[str, _Array | _Tensor]) -> None:
        self.module, self.source, self.variables = module, module.source, variables
        self.source.position = header.end()
        self.chunks: set[str] = set()

    def returned(self) -> _Tensor:
        source = self.source
        while self.appends() or self.binding() or self.chunk():
            pass
        source.take(r"return\b")
        start, result = source.position, self.expression()
        if not isinstance(result, _Tensor):
            source.position = start
            source.unexpected("a `let`, an `append` of a literal, or the tensor")
        source.expect(r";? \}", "the end of the function")
        return result

    def appends(self) -> bool:
        source, start = self.source, self.source.position
        for statement in source.take_all(_APPEND):
            self.appendable(statement["array"], statement.start()).append((source, statement))
        if source.take(rf"{NAME} \. append \("):
            source.unexpected("a literal, then `);`")
        return source.position > start

    def binding(self) -> bool:
        if let := self.source.take(rf"let\b (?:mut\b )?({NAME}) (?::[\w\s:<>,]*+)?="):
            self.variables[let[1]] = self.expression()
            self.source.expect(";", "`;`")
        return bool(let)

    def chunk(self) -> bool:
        source = self.source
        if not (call := source.take(rf"({NAME}) :: ({NAME}) \( ref\b ({NAME}) ,? \) ;")):
            return False
        name, function, array = call.groups()
        after, source.position = source.position, call.start()
        if name not in self.module.modules or name in self.chunks:
            source.refuse(f"the module {brief(name)} is {'called twice' if name in self.chunks else 'not declared'}")
        self.chunks.add(name)
        literals, child = self.appendable(array, call.start()), self.module.child(name)
        header = child.functions.get(function)
        if not (header and header["array"]):
            source.refuse(f"{child.source.path} has no function {brief(function)} that takes a `ref` array")
        _Body(child, header, {header["array"]: _Array(literals)}).appends()
        child.source.expect(r"\}", "an `append` of a literal")
        source.position = after
        return True

    def appendable(self, name: str, position: int) -> list[tuple[Scanner, Match[str]]]:
        array = self.variables.get(name)
        if not isinstance(array, _Array) or array.count is not None:
            self.source.refuse(f"{brief(name)} is not an array", position)
        return array.literals

    def expression(self, depth: int = 0) -> _Array | _Tensor:
        source, start = self.source, self.source.position
        if depth > _MAX_NESTING:
            source.refuse("this is nested too deeply")
        if source.take(rf"TensorTrait{GENERIC} :: new \("):
            return self.tensor(start, depth, named=False)
        if source.take(rf"Tensor{GENERIC} \{{"):
            return self.tensor(start, depth, named=True)
        value: _Array | _Tensor
        if source.take(rf"ArrayTrait{GENERIC} :: new \( \)"):
            value = _Array()
        elif source.take(r"array ! \["):
            value = _Array([(source, literal) for literal in source.take_all(rf"{LITERAL} (?:,|(?=\]))")])
            source.expect(r"\]", "a literal, then `,` or `]`")
        elif (name := source.take(NAME)) and name[0].rstrip() in self.variables:
            value = self.variables[name[0].rstrip()]
        else:
            source.position = start
            source.unexpected("an array or a tensor of literals")
        return value.span() if isinstance(value, _Array) and source.take(r"\. span \( \)") else value

    def tensor(self, start: int, depth: int, *, named: bool) -> _Tensor:
        """The two fields of a struct, in either order, or the two arguments of `new`, named or not."""
        source, parts = self.source, dict[str, _Array | _Tensor]()
        for expected in ("shape", "data"):
            label = source.take(r"(shape|data) (?::|(?=[,}]))" if named else f"({expected}) :")
            if label and not label[0].rstrip().endswith(":"):  # `Tensor { shape, data }` names two variables
                source.position = label.start()
            elif named and not label:
                source.unexpected("the field `shape` or `data`")
            parts[label[1] if label else expected] = self.expression(depth + 1)
            if not source.take(",") and expected == "shape":
                source.unexpected("`,` and the other span")
        source.expect(r"\}" if named else r"\)", "the end of the tensor")
        shape, data = parts.get("shape"), parts.get("data")
        if not (isinstance(shape, _Array) and isinstance(data, _Array)):
            source.refuse("a tensor is made of two spans, `shape` and `data`", start)
        return _Tensor(shape.span(), data.span(), start)


def read_weights(path: str | os.PathLike[str], function: str | None = None) -> Tensor:
    """The tensor that a Cairo file returns. `function` chooses where there are several.

    A folder stands for its `lib.cairo` or `src/lib.cairo`. Raises `BadInput`, naming the line.
    """
    file = Path(path)
    if file.is_dir():
        file = file / "lib.cairo" if (file / "lib.cairo").exists() else file / "src" / "lib.cairo"
    module = _Module(file)
    header = _chosen(module, function)
    source, type_name = module.source, header["type"]
    f = _TYPES.get(type_name)
    if f is None:
        source.refuse(f"Orion has no tensor of {brief(type_name)} that can be read", header.start())
    tensor = _Body(module, header, {}).returned()
    dimensions, codes = tensor.shape.codes(U32, "usize"), tensor.data.codes(f, type_name)
    try:
        shape = checked_shape(dimensions)
        if prod(shape) != len(codes):
            raise ValueError(f"the shape {dimensions} needs {prod(shape)} elements, and there are {len(codes)}")
        return wrap(f.pack(codes).reshape(shape), f)
    except ValueError as error:
        source.refuse(str(error), tensor.position)


def _chosen(module: _Module, function: str | None) -> Match[str]:
    headers = {name: header for name, header in module.functions.items() if header["type"]}
    if not headers:
        first = min((header.start() for header in module.functions.values()), default=0)
        module.source.refuse("no function here takes nothing and returns a Tensor", first)
    if function is None and len(headers) == 1:
        return next(iter(headers.values()))
    if function not in headers:
        raise BadInput(f"choose a function with --name: {', '.join(headers):.400}", place=str(module.source.path))
    return headers[function]
