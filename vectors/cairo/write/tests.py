"""Cases as modules of Cairo tests. A module needs no other, so that it can be run or copied alone."""

import re

from fixedpoint import Unsupported
from fixedpoint.execution.sweeps import MODULUS, MULTIPLIER
from fixedpoint.formats import FixedFormat, as_fixed_format
from fixedpoint.panics import OUT_OF_GAS
from ops.core.kinds import ElementKind, OptionKind, Parameter, TupleKind
from ops.sweeps import panics_anywhere
from vectors.cairo.ids import is_word, name_of_test
from vectors.cairo.types import element_name, holds_matrix
from vectors.cairo.write import helpers
from vectors.cairo.write.calls import OperatorCall, call_of
from vectors.cairo.write.dependency import Dependency
from vectors.cairo.write.literals import Module
from vectors.cairo.write.source import KEYWORDS, block, escaped
from vectors.cases import codec
from vectors.cases.case import Case
from vectors.cases.wordings import REWORDED_BY, wordings
from vectors.support.errors import BadInput

_MODULE_TESTS = 200
_MODULE_CHARACTERS = 200_000
_SWEEP_INPUTS = 1 << 17  # Cairo's runner keeps every step of a test in memory.
_GAS_FOR_A_LOOP = 100_000_000  # cairo-test's own limit, 2^32, takes many seconds to use up.
_GAS_FOR_A_RESULT = 10**13  # cairo-test's own limit stops a computation of a few million products.

# A test must say whether its panic is a short string or a ByteArray. These are Orion's ByteArrays of 31 bytes or less.
_BYTE_ARRAY_PANICS = {"Invalid dimension size", "high must be larger than low"}


def with_expectation(case: Case) -> Case:
    """The case with the answer that its test expects. Raises `Unsupported` if it can have no test."""
    call_of(case)
    if case.operator.loops_over:
        _check_can_loop(case)
    if not case.answer or case.bound:
        case = case.answered()
    if case.unsupported is not None:
        raise Unsupported(case.unsupported)
    return case


class OperatorTests:
    """The tests of one operator and type. They call the user's `function`, or a program's `main`, or else Orion."""

    def __init__(
        self,
        call: OperatorCall,
        function: str | None = None,
        theirs: Dependency | None = None,
        *,
        is_main: bool = False,
    ) -> None:
        if not (function or call.function):
            raise Unsupported(f"{call.operator.name} is your own function, so give its Cairo path with --function")
        self.call, self.function, self._theirs, self._is_main = call, function, theirs, is_main
        self._takes_snapshot = bool(theirs and function and theirs.takes_snapshot(function))
        self.count = self.characters = 0
        self._modules: list[tuple[Module, list[str]]] = []
        self._characters_before_module = 0

    def add(self, case: Case) -> None:
        """Add a test that expects the case's answer."""
        arguments = case.arguments()
        expected = self._result(case) if case.panic is None else self._should_panic(case, case.panic)
        module, tests = self._module_with_room()
        earlier_parts = len(module.parts)
        pairs = zip(self.call.parameters, arguments, strict=True)
        passed = "".join(f"\n    {self._argument(module, parameter, value)}," for parameter, value in pairs)
        run = f"run({passed}\n)" if passed else "run()"
        heading = [f"// {', '.join(flags)}"] if (flags := [*filter(is_word, case.flags)]) else []
        heading.append("#[test]")
        if case.panic is None:
            check = module.call(helpers.CHECK, "got", module.felts(self.call.result, expected))
            body = [f"let got = {run};", f"{check};"]
        else:
            heading.append(str(expected))
            body = [f"{run};"]
        parts = module.parts[earlier_parts:]
        if self._theirs and self._theirs.uses_snforge:
            pass  # snforge limits a test's steps, and its own attribute for gas has another form.
        elif case.panic == OUT_OF_GAS:
            heading.append(f"#[available_gas({_GAS_FOR_A_LOOP})]")
        elif parts or self._is_main or case.operator.loops_over:
            heading.append(f"#[available_gas({_GAS_FOR_A_RESULT})]")
        tests.append(block("\n".join([*heading, f"fn {name_of_test(case, self.function)}()"]), body))
        self.count += 1
        self.characters += sum(map(len, [tests[-1], *parts]))

    def sources(self, stem: str) -> dict[str, str]:
        """The modules by name. Their numbers are padded, since a filter for `_1` would also match `_10`."""
        digits = len(str(len(self._modules)))
        return {
            f"{stem}_{number:0{digits}}": module.text([self._run_function(module)], tests)
            for number, (module, tests) in enumerate(self._modules, 1)
        }

    def _module_with_room(self) -> tuple[Module, list[str]]:
        characters = self.characters - self._characters_before_module
        if not self._modules or len(self._modules[-1][1]) >= _MODULE_TESTS or characters >= _MODULE_CHARACTERS:
            self._modules.append((Module(dtype=self.call.dtype), []))
            self._characters_before_module = self.characters
        return self._modules[-1]

    def _should_panic(self, case: Case, text: str) -> str:
        """The attribute takes one text in one form. Where either of two may be right, it has to take any panic."""
        if not text.isascii():
            raise Unsupported("the panic's text is not ASCII, as Cairo's strings are")
        theirs, texts = self._theirs, wordings(case)
        is_wording_known = (
            text == texts[1] and theirs.least_cairo >= REWORDED_BY if texts and theirs else text in texts[:1]
        )
        if len(text) > 31 or text in _BYTE_ARRAY_PANICS or text.startswith("assertion failed: "):
            forms = {'"'}
        else:
            forms = theirs.panic_forms(text) if theirs else set()
        if len(forms) > 1 or (texts and not is_wording_known):
            return f"// The panic is '{escaped(text)}', which has two forms.\n#[should_panic]"
        literal = f'"{escaped(text)}"' if '"' in forms else f"('{escaped(text)}',)"
        return f"#[should_panic(expected: {literal})]"

    def _result(self, case: Case) -> object:
        try:
            return codec.decode_field(self.call.result, case.ok, self.call.dtype, "ok")
        except BadInput as error:
            if reason := case.answered().unsupported:
                raise Unsupported(reason) from None
            raise error.at(case.place) from None

    def _run_function(self, module: Module) -> str:
        """The function `run`, which each test calls. It returns the Serde felts of the result."""
        call = self.call
        function = "super::super::main" if self._is_main else self.function or call.name_in(module)
        statements, passed = call.passing(module, {p.name: self._passed(module, p) for p in call.parameters})
        annotation = f": {module.type(call.result)}" if call.function or isinstance(call.result, ElementKind) else ""
        if call.operator.loops_over:
            result = module.call(_sweep(as_fixed_format(call.dtype), function), *passed.values())
        else:
            result = f"{function}({', '.join(passed.values())})"
        statements.append(f"let result{annotation} = {result};")
        if holds_matrix(call.result):
            tensor = helpers.as_tensor(module, "result", call.dtype)
            if isinstance(call.result, TupleKind):
                statements += ["let (labels, result) = result;", f"let result = (labels, {tensor});"]
            else:
                statements.append(f"let result = {tensor};")
        statements += ["let mut felts = array![];", "result.serialize(ref felts);", "felts"]
        parameters = ", ".join(
            f"{_name(p)}: {'Array<felt252>' if self._goes_as_felts(p) else module.type(p.kind)}"
            for p in call.parameters
        )
        return block(f"fn run({parameters}) -> Array<felt252>", statements)

    def _goes_as_felts(self, parameter: Parameter) -> bool:
        """An own function may take a snapshot, or a struct that we cannot name. Cairo then infers the type."""
        is_plain = isinstance(parameter.kind, ElementKind) and parameter.name != "self" and not self._takes_snapshot
        return not (self.call.function or self._is_main or is_plain)

    def _argument(self, module: Module, parameter: Parameter, value: object) -> str:
        return (module.felts if self._goes_as_felts(parameter) else module.literal)(parameter.kind, value)

    def _passed(self, module: Module, parameter: Parameter) -> str:
        name = _name(parameter)
        if self._goes_as_felts(parameter):
            return module.call(helpers.FROM_FELTS, name)
        if parameter.snapshot and isinstance(parameter.kind, OptionKind):  # Orion takes an Option<@Tensor>.
            return f"match @{name} {{ Option::Some(value) => Option::Some(value), Option::None => Option::None }}"
        return f"@{name}" if parameter.snapshot else name


def _name(parameter: Parameter) -> str:
    name = re.sub(r"[^ -~]", lambda found: f"u{ord(found[0]):x}", parameter.name)
    return f"{name}_" if name in KEYWORDS else name


def _sweep(f: FixedFormat, function: str) -> str:
    """The Cairo function `sweep`, which calls `function` on `count` numbers in a row and sums up the results."""
    number = element_name(f)
    offset = "done.try_into().unwrap()" if f.magnitude_bits < 64 else "done.into()"
    return f"""
fn sweep(first: {number}, count: u64) -> u64 {{
    let mut checksum: u128 = 0;
    let mut done: u64 = 0;
    loop {{
        if done == count {{
            break;
        }}
        let result: {number} = {function}({number} {{ mag: first.mag + {offset}, sign: first.sign }});
        let mag: u128 = result.mag.into();
        let term = 2 * (mag % {MODULUS}) + if result.sign {{ 2 }} else {{ 1 }};
        checksum = (checksum * {MULTIPLIER} + term) % {MODULUS};
        done += 1;
    }};
    checksum.try_into().unwrap()
}}
"""


def _check_can_loop(case: Case) -> None:
    """Raises `Unsupported` for a sweep that Cairo cannot answer."""
    first, count = case.arguments()
    if count > _SWEEP_INPUTS:
        raise Unsupported(f"a sweep of more than {_SWEEP_INPUTS:,} inputs is too long for Cairo's runner")
    try:
        panics = panics_anywhere(case.op, first, count)
    except ValueError as error:
        raise BadInput(str(error), "args", case.place) from None
    if panics:
        raise Unsupported("an input of the sweep panics, and a Cairo loop cannot go on past a panic")
