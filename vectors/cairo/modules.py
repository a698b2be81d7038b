"""The Cairo source of a module of tests. A module needs no other, so that it can be run or copied alone."""

import re
from typing import Any

from fixedpoint import Unsupported
from fixedpoint.formats import as_fixed_format
from fixedpoint.panics import OUT_OF_GAS
from ops.core.kinds import CountKind, ElementKind, Kind, ListKind, OptionKind, TensorKind, TextKind, TupleKind
from ops.core.signatures import Parameter
from ops.cubit.kinds import VecKind
from ops.sweeps import SWEPT
from vectors.cairo.calls import TENSOR_PATH, Call, element_name, model_impls, type_name, type_paths
from vectors.cairo.serde import signed_felts
from vectors.cairo.spelling import KEYWORDS, element_literal, escaped
from vectors.cairo.structs import MATRIX_AS_TENSOR, MODELS
from vectors.cairo.sweeps import loop
from vectors.cairo.types import OtherFixedKind, format_of, holds_matrix, unknown_kind
from vectors.cases import codec
from vectors.cases.case import Case
from vectors.support.errors import BadInput

MISMATCH = "mismatch"
"""A failing test panics with this text and then the felts that it got, so that its log holds the whole result."""

MAX_TESTS = 200
MAX_CHARACTERS = 200_000
"""A module is full once it has that many tests, or this many characters."""

# A Cairo function can address only 2^15 cells, so a long array is built by several. These sizes are in characters.
_LONGEST_LITERAL = 4_000
_LONGEST_PART = 16_000
_GAS_FOR_A_LOOP = 100_000_000  # cairo-test's own limit, 2^32, takes many seconds to use up.
_GAS_FOR_A_RESULT = 10**13

# A test must say whether its panic is a short string or a ByteArray. These are Orion's ByteArrays of 31 bytes or less.
_BYTE_ARRAY_PANICS = {"Invalid dimension size", "high must be larger than low"}
_is_word = re.compile(r"[A-Za-z0-9_]{1,64}").fullmatch

_TENSOR = """
fn tensor<T, +Drop<T>>(shape: Array<usize>, data: Array<T>) -> Tensor<T> {
    Tensor { shape: shape.span(), data: data.span() }
}
"""
_FROM_FELTS = """
fn from_felts<T, +Serde<T>, +Drop<T>>(felts: Array<felt252>) -> T {
    let mut rest = felts.span();
    let value = Serde::<T>::deserialize(ref rest).expect('a parameter has other fields');
    assert(rest.is_empty(), 'a parameter has other fields');
    value
}
"""
_CHECK = f"""
fn check(got: Array<felt252>, expected: Array<felt252>) {{
    if got.span() != expected.span() {{
        let mut report = array!['{MISMATCH}'];
        report.append_span(got.span());
        panic(report);
    }}
}}
"""


def name_of_test(case: Case) -> str:
    """From the case's id, or from its `content_id` if a Cairo name cannot hold that."""
    return f"case_{case.id if _is_word(case.id) else case.content_id}"


class Module:
    """The tests of one operator and type. They call `function`, or else Orion. `gas` raises the limit of each."""

    def __init__(self, call: Call, function: str | None = None, gas: int | None = None) -> None:
        self.call, self.function, self._gas = call, function or call.function, gas
        if not self.function:
            raise Unsupported(f"{call.operator.name} is your own function, so give its Cairo path with --function")
        self.tests: list[str] = []
        self._parts: list[str] = []
        self._characters = 0

    @property
    def is_full(self) -> bool:
        return len(self.tests) >= MAX_TESTS or self._characters >= MAX_CHARACTERS

    def add(self, case: Case) -> None:
        """Add a test that expects the case's answer."""
        pairs = zip(self.call.parameters, case.arguments(), strict=True)
        expected, parts = self._expected(case), len(self._parts)
        arguments = "".join(f"\n        {self._literal(parameter.kind, value)}," for parameter, value in pairs)
        run = f"run({arguments}\n    )" if arguments else "run()"
        lines = [f"// {', '.join(flags)}"] if (flags := [*filter(_is_word, case.flags)]) else []
        lines.append("#[test]")
        if case.panic is None:
            body = f"let got = {run};\n    check(got, {self._array('felt252', expected)});"
        else:
            lines.append(f"#[should_panic(expected: {expected[0]})]")
            body = f"{run};"
        gas = self._gas or (_GAS_FOR_A_RESULT if len(self._parts) > parts or case.op in SWEPT else None)
        if gas := _GAS_FOR_A_LOOP if case.panic == OUT_OF_GAS else gas:
            lines.append(f"#[available_gas({gas})]")
        self.tests.append("\n".join(["", *lines, f"fn {name_of_test(case)}() {{", f"    {body}", "}\n"]))
        self._characters += sum(map(len, [self.tests[-1], *self._parts[parts:]]))

    def source(self) -> str:
        call = self.call
        paths = set().union(*map(type_paths, [call.result, *(parameter.kind for parameter in call.parameters)]))
        function = self.function
        if function == call.function and function.count("::") > 1:
            paths.add(function.rpartition("::")[0])
            function = "::".join(function.split("::")[-2:])
        statements, passed, helpers = list[str](), ", ".join(_passed(call, p) for p in call.parameters), ""
        if model := MODELS.get(call.operator.name):
            statements, struct_paths, helpers = model.build([parameter.name for parameter in call.parameters])
            paths, passed = paths | struct_paths | model_impls(call.dtype), model.passing
        if call.operator.name in SWEPT:
            helpers, function = loop(element_name(call.dtype), as_fixed_format(call.dtype), function), "sweep"
        annotation = "" if _is_users_group(call, call.result) else f": {type_name(call.result)}"
        statements.append(f"let result{annotation} = {function}({passed});")
        if holds_matrix(call.result):
            helpers += MATRIX_AS_TENSOR.format(T=element_name(call.dtype))
            is_pair = isinstance(call.result, TupleKind)
            statements += ["let (labels, result) = result;"] * is_pair
            statements.append(f"let result = {'(labels, as_tensor(result))' if is_pair else 'as_tensor(result)'};")
        statements += ["let mut felts = array![];", "result.serialize(ref felts);", "felts"]
        groups = [p for p in call.parameters if _is_users_group(call, p.kind)]
        parameters = ", ".join(
            f"{_name(p)}: {'Array<felt252>' if p in groups else type_name(p.kind)}" for p in call.parameters
        )
        run = f"\nfn run({parameters}) -> Array<felt252> {{\n{_indented(statements)}}}\n"
        imports = [f"use {path};\n" for path in sorted(paths)]
        helpers = _CHECK + _TENSOR * (TENSOR_PATH in paths) + _FROM_FELTS * bool(groups) + helpers
        return "".join([*imports, run, helpers, *self.tests, *self._parts])

    def _expected(self, case: Case) -> list[str]:
        """The literals of the result's felts, or the one of the panic."""
        if case.panic is not None:
            return [_panic_literal(case.panic)]
        try:
            result = codec.decode_field(self.call.result, case.ok, self.call.dtype, "ok")
        except BadInput as error:
            if reason := case.answered().unsupported:
                raise Unsupported(reason) from None
            raise error.at(case.place) from None
        return list(map(str, signed_felts(self.call.result, result)))

    def _literal(self, kind: Kind, value: Any) -> str:
        match kind:
            case OtherFixedKind():
                return self._literal(ElementKind(kind.format), value).replace("Fixed", type_name(kind))
            case VecKind():
                pairs = zip(value._fields, value, strict=True)
                fields = ", ".join(f"{name}: {self._literal(kind.component, x)}" for name, x in pairs)
                return f"{type_name(kind)} {{ {fields} }}"
            case TupleKind():
                return self._array("felt252", list(map(str, signed_felts(kind, value))))
            case ElementKind() | CountKind():
                return element_literal(format_of(kind).code(value), format_of(kind))
            case TensorKind():
                f = format_of(kind)
                data = [element_literal(code, f) for code in kind.accept(value, f).codes.ravel().tolist()]
                return f"tensor(array!{list(value.shape)}, {self._array(element_name(f), data)})"
            case TextKind():
                return f"{type_name(kind)}::{value}" if kind.variants else _short_string(value)
            case OptionKind():
                return "Option::None" if value is None else f"Option::Some({self._literal(kind.item, value)})"
            case ListKind():
                array = self._array(type_name(kind.item), [self._literal(kind.item, item) for item in value])
                return f"{array}.span()" if kind.cairo == "Span" else array
        raise unknown_kind(kind)

    def _array(self, item_type: str, items: list[str]) -> str:
        if not items:
            return f"ArrayTrait::<{item_type}>::new()"
        if sum(map(len, items)) + 2 * len(items) <= _LONGEST_LITERAL:
            return f"array![{', '.join(items)}]"
        steps = [f"items.append({item});" for item in items]
        while len(runs := _runs(steps)) > 1:
            steps = [f"{self._part(f'(ref items: Array<{item_type}>)', run)}(ref items);" for run in runs]
        return f"{self._part(f'() -> Array<{item_type}>', ['let mut items = array![];', *steps, 'items'])}()"

    def _part(self, signature: str, statements: list[str]) -> str:
        # Without `revoke_ap_tracking`, the cells that a part uses would count toward its caller's limit too.
        body = _indented(["core::internal::revoke_ap_tracking();", *statements])
        name = f"part_{len(self._parts)}"
        self._parts.append(f"\n#[inline(never)]\nfn {name}{signature} {{\n{body}}}\n")
        return name


def _indented(statements: list[str]) -> str:
    return "".join(f"    {line}\n" for line in statements)


def _runs(statements: list[str]) -> list[list[str]]:
    size = max(2, _LONGEST_PART // max(map(len, statements)))
    return [statements[start : start + size] for start in range(0, len(statements), size)]


def _name(parameter: Parameter) -> str:
    name = re.sub(r"[^ -~]", lambda found: f"u{ord(found[0]):x}", parameter.name)
    return f"{name}_" if name in KEYWORDS else name


def _is_users_group(call: Call, kind: Kind) -> bool:
    """A tuple of a user's function. In Cairo it may be a struct that we cannot name, so it goes through Serde."""
    return not call.function and isinstance(kind, TupleKind)


def _passed(call: Call, parameter: Parameter) -> str:
    name = _name(parameter)
    if _is_users_group(call, parameter.kind):
        return f"from_felts({name})"
    if parameter.snapshot and isinstance(parameter.kind, OptionKind):  # Orion's is an Option<@Tensor>
        return f"match @{name} {{ Option::Some(value) => Option::Some(value), Option::None => Option::None }}"
    return f"@{name}" if parameter.snapshot else name


def _short_string(text: str) -> str:
    return f"'{escaped(text)}'"


def _panic_literal(text: str) -> str:
    if not text.isascii():
        raise Unsupported("the panic's text is not ASCII, as Cairo's strings are")
    return f'"{escaped(text)}"' if len(text) > 31 or text in _BYTE_ARRAY_PANICS else f"({_short_string(text)},)"
