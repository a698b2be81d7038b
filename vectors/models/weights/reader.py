"""Reading a tensor from Cairo source: a function that only builds arrays of literals and makes a tensor of them."""

import os
import re
from dataclasses import dataclass
from math import prod
from pathlib import Path
from re import Match
from typing import TypeAlias

from fixedpoint import Format
from fixedpoint.formats import U32, FixedFormat
from ops.core.tensor import Tensor, checked_shape, wrap
from ops.core.traits import ORION
from vectors.cairo.write.source import child_file
from vectors.models.onnx.graph import file_within
from vectors.models.weights.scanner import GENERIC, LITERAL, NAME, Array, Literal, Scanner, compiled
from vectors.support.errors import BadInput
from vectors.support.text import brief

_TYPES = {f.number.__name__ if isinstance(f, FixedFormat) else f.name: f for f in ORION} | {"usize": U32}
_MAX_NESTING = 8
_PUBLIC = r"(?:pub\b (?:\( crate \) )?)?"
_FUNCTION = (
    rf"{_PUBLIC}fn\b (?P<name>{NAME}) (?:\( \) -> (?P<holder>Tensor|Span|Array) (?::: )?<"
    rf" (?P<type>{NAME}) ,? > \{{"
    rf"|\( ref\b (?P<array>{NAME}) : Array (?::: )?< {NAME} ,? > ,? \) \{{|[^{{}};]*+\{{)"
)
# Early Orion's tensors had a third field, which named the fixed-point format.
_EXTRA = (r"(?:Option (?::: < ExtraParams > )?:: (?:None\b(?: \( \( \) \))?|Some \( (?:EXTRA|\w++) \))|EXTRA)").replace(
    "EXTRA", r"ExtraParams \{[^{};]*+\}"
)
_END = rf"(?:(?P<array>{NAME}) \. len \( \)|(?P<count>[0-9]{{1,10}}+))"
_LOOP = rf"loop\b \{{ if\b \(? (?P<index>{NAME}) [=>]= {_END} \)? \{{ break\b (?:\( \))? ;? \}} ;?"
_WHILE = rf"while\b \(? (?P<index>{NAME}) (?:<|!=) {_END} \)? \{{"
_NO_EFFECT = r"(?:core :: )?internal :: revoke_ap_tracking \( \) ;"
_APPEND = rf"(?P<array>{NAME}) \. append \( {LITERAL} ,? \) ;"


@dataclass
class _Tensor:
    shape: Array
    data: Array
    position: int


_Value: TypeAlias = Array | _Tensor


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
        path = self.source.path
        relative = child_file(Path(path.name), name).as_posix()
        try:
            file_within(path.parent, relative)
        except BadInput as error:
            self.source.refuse(error.problem)
        return _Module(path.parent / relative)


class _Body:
    """The statements of one function, carried out in order."""

    def __init__(self, module: _Module, header: Match[str], variables: dict[str, _Value]) -> None:
        self.module, self.source, self.variables = module, module.source, variables
        self.source.position = header.end()
        self.chunks: set[str] = set()
        self.zeros: set[str] = set()
        """The variables that a loop may count with."""
        self.has_looped = False

    def returned(self, holder: str) -> _Value:
        source = self.source
        while self.appends() or self.binding() or self.chunk() or self.loop() or source.take(_NO_EFFECT):
            pass
        source.take(r"return\b")
        start, result = source.position, self.expression()
        if isinstance(result, _Tensor) != (holder == "Tensor"):
            source.position = start
            source.unexpected(f"a `let`, an `append` of a literal, or the {holder.lower()}")
        source.expect(r";? \}", "the end of the function")
        return result

    def appends(self) -> bool:
        source, start = self.source, self.source.position
        for found in source.take_all(_APPEND):
            self.appendable(found["array"], found.start()).append(Literal(source, found.start("literal"), found))
        if source.take(rf"{NAME} \. append \("):
            source.unexpected("a literal, then `);`")
        return source.position > start

    def binding(self) -> bool:
        source = self.source
        if not (let := source.take(rf"let\b (?:mut\b )?({NAME}) (?::[\w\s:<>,]*+)?=")):
            return False
        if source.take(r"0(?:_u32|_usize)?\b"):
            self.zeros.add(let[1])
        elif not source.take(_EXTRA):
            self.variables[let[1]] = self.expression()
        source.expect(";", "`;`")
        return True

    def loop(self) -> bool:
        """A loop that counts up, and appends one literal whose parts come from arrays, such as magnitudes and signs."""
        source, start = self.source, self.source.position
        if not (head := source.take(_LOOP) or source.take(_WHILE)):
            return False
        if self.has_looped or (index := head["index"]) not in self.zeros:
            source.refuse("expected one loop, which counts from 0", start)
        self.has_looped = True
        append = source.expect(rf"({NAME}) \. append \(([^;]{{1,500}}+);", "an `append`")
        source.expect(
            rf"{index} (?:\+=|= {index} \+) 1(?:_u32|_usize)? ;? \}} ;?", f"`{index} += 1`, and the loop's end"
        )

        def literals_of(name: str) -> list[Literal]:
            if not isinstance(array := self.variables.get(name), Array):
                source.refuse(f"{brief(name)} is not an array", start)
            return array.literals[: array.count]

        item = compiled(rf"\* ({NAME}) (?:\. at \( {index} \)|\[ {index} \])")
        columns = {name: literals_of(name) for name in item.findall(append[2])}
        count = len(literals_of(head["array"])) if head["array"] else int(head["count"])
        if min(map(len, columns.values()), default=-1) < count:
            source.refuse(f"expected a loop over arrays that each have {count} elements", start)
        pieces, whole, appended = re.split(item, append[2].lstrip()), compiled(rf"{LITERAL} ,? \)"), []
        for row in range(count):
            text = "".join(columns[piece][row].found["literal"] if n % 2 else piece for n, piece in enumerate(pieces))
            if not (found := whole.fullmatch(text)):
                source.refuse(f"expected the loop to append a literal, got {brief(text.rstrip()[:-1])}", append.start())
            appended.append(Literal(source, append.start(), found))
        self.appendable(append[1], start).extend(appended)
        return True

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
        body = _Body(child, header, {header["array"]: Array(literals)})
        child.source.take(_NO_EFFECT)
        body.appends()
        child.source.expect(r"\}", "an `append` of a literal")
        source.position = after
        return True

    def appendable(self, name: str, position: int) -> list[Literal]:
        array = self.variables.get(name)
        if not isinstance(array, Array) or array.count is not None:
            self.source.refuse(f"{brief(name)} is not an array", position)
        return array.literals

    def expression(self, depth: int = 0) -> _Value:
        source, start = self.source, self.source.position
        if depth > _MAX_NESTING:
            source.refuse("this is nested too deeply")
        if source.take(rf"TensorTrait{GENERIC} :: new \("):
            return self.tensor(start, depth, named=False)
        if source.take(rf"Tensor{GENERIC} \{{"):
            return self.tensor(start, depth, named=True)
        value: _Value
        if source.take(rf"ArrayTrait{GENERIC} :: new \( \)"):
            value = Array()
        elif source.take(r"array ! \["):
            value = Array([Literal(source, f.start(), f) for f in source.take_all(rf"{LITERAL} (?:,|(?=\]))")])
            source.expect(r"\]", "a literal, then `,` or `]`")
        elif (name := source.take(NAME)) and name[0].rstrip() in self.variables:
            value = self.variables[name[0].rstrip()]
        else:
            source.position = start
            source.unexpected("an array or a tensor of literals")
        return value.span() if isinstance(value, Array) and source.take(r"\. span \( \)") else value

    def tensor(self, start: int, depth: int, *, named: bool) -> _Tensor:
        """The two fields of a struct, in either order, or the two arguments of `new`, named or not."""
        source, parts = self.source, dict[str, _Value]()
        for expected in ("shape", "data"):
            label = source.take(r"(shape|data) (?::|(?=[,}]))" if named else f"({expected}) :")
            if label and not label[0].rstrip().endswith(":"):  # `Tensor { shape, data }` names two variables.
                source.position = label.start()
            elif named and not label:
                source.unexpected("the field `shape` or `data`")
            parts[label[1] if label else expected] = self.expression(depth + 1)
            if not source.take(",") and expected == "shape":
                source.unexpected("`,` and the other span")
        source.take(rf"(?:extra : )?(?:{_EXTRA}|{NAME}) ,?")
        source.expect(r"\}" if named else r"\)", "the end of the tensor")
        shape, data = parts.get("shape"), parts.get("data")
        if not (isinstance(shape, Array) and isinstance(data, Array)):
            source.refuse("a tensor is made of two spans, `shape` and `data`", start)
        return _Tensor(shape.span(), data.span(), start)


def read_weights(path: str | os.PathLike[str], function: str | None = None) -> Tensor:
    """The tensor that a Cairo file returns. `function` chooses where there are several. A span has one axis.

    A folder stands for its `lib.cairo` or `src/lib.cairo`. Raises `BadInput`, naming the line.
    """
    file = Path(path)
    if file.is_dir():
        file = file / "lib.cairo" if (file / "lib.cairo").exists() else file / "src" / "lib.cairo"
    module = _Module(file)
    header = _chosen(module, function)
    source, type_name = module.source, header["type"]
    f = _early_format(source, header) if type_name == "FixedType" else _TYPES.get(type_name)
    if f is None:
        source.refuse(f"Orion has no tensor of {brief(type_name)} that can be read", header.start())
    tensor = _Body(module, header, {}).returned(header["holder"])
    if isinstance(tensor, Array):
        return wrap(f.pack(tensor.codes(f, type_name)), f)
    dimensions, codes = tensor.shape.codes(U32, "usize"), tensor.data.codes(f, type_name)
    try:
        shape = checked_shape(dimensions)
        if prod(shape) != len(codes):
            raise ValueError(f"the shape {dimensions} needs {prod(shape)} elements, and there are {len(codes)}")
        return wrap(f.pack(codes).reshape(shape), f)
    except ValueError as error:
        source.refuse(str(error), tensor.position)


def _early_format(source: Scanner, header: Match[str]) -> Format:
    """Early Orion had one `FixedType`. Its format shows in the function's `ExtraParams`, or else in the imports."""
    source.position = header.end()
    source.skip_block()
    for text in (source.text[header.end() : source.position], source.text):
        if len(named := set(re.findall("(?:FP|fp|impl_)(16x16|8x23)", text))) == 1:
            return _TYPES[f"FP{named.pop()}"]
    return source.refuse("this FixedType may be FP16x16 or FP8x23; write one of those in its place", header.start())


def _chosen(module: _Module, function: str | None) -> Match[str]:
    headers = {name: header for name, header in module.functions.items() if header["type"]}
    if not headers:
        first = min((header.start() for header in module.functions.values()), default=0)
        module.source.refuse("no function here takes nothing and returns a Tensor or a Span", first)
    likeliest = [header for header in headers.values() if header["holder"] == "Tensor"] or [*headers.values()]
    if function is None and len(likeliest) == 1:
        return likeliest[0]
    if function not in headers:
        raise BadInput(f"choose a function with --name: {', '.join(headers):.400}", place=str(module.source.path))
    return headers[function]
