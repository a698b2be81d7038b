"""Cases as modules of Cairo tests. A module needs no other, so that it can be run or copied alone."""

import re
from collections import Counter
from collections.abc import Iterable

from fixedpoint import Unsupported
from fixedpoint.formats import as_fixed_format
from fixedpoint.panics import OUT_OF_GAS
from ops.core.kinds import ElementKind, OptionKind, Parameter, TupleKind
from ops.sweeps import panics_anywhere
from vectors.cairo.ids import id_in_name, is_word, name_of_test, with_repeats
from vectors.cairo.types import holds_matrix
from vectors.cairo.write import helpers
from vectors.cairo.write.calls import MAIN, OperatorCall, call_of, users_function
from vectors.cairo.write.dependency import Dependency
from vectors.cairo.write.literals import Module
from vectors.cairo.write.source import KEYWORDS, block, escaped
from vectors.cases import codec
from vectors.cases.case import Case
from vectors.cases.wordings import REWORDED_BY, wordings
from vectors.support.errors import BadInput

_MODULE_TESTS = 200
_MODULE_CHARACTERS = 200_000
_PROGRAM_TESTS = 10_000
_PROGRAM_CHARACTERS = 100_000_000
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

    def __init__(self, call: OperatorCall, function: str | None, theirs: Dependency | None) -> None:
        if not (function or call.function):
            raise Unsupported(f"{call.operator.name} is your own function, so give its Cairo path with --function")
        self.call, self.function, self._theirs, self._is_main = call, function, theirs, call.operator.name == MAIN
        self._takes_snapshot = bool(theirs and function and theirs.takes_snapshot(function))
        self.count = self.panics = self._characters = 0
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
            self.panics += 1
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
        self._characters += sum(map(len, [tests[-1], *parts]))
        if self._is_main and (self.count > _PROGRAM_TESTS or self._characters > _PROGRAM_CHARACTERS):
            limits = f"{_PROGRAM_TESTS:,} tests, or {_PROGRAM_CHARACTERS:,} characters of them"
            raise BadInput(f"this input is past the limit of {limits}", place=case.place)

    def sources(self, stem: str) -> dict[str, str]:
        """The modules by name. Their numbers are padded, since a filter for `_1` would also match `_10`."""
        digits = len(str(len(self._modules)))
        return {
            f"{stem}_{number:0{digits}}": module.text([self._run_function(module)], tests)
            for number, (module, tests) in enumerate(self._modules, 1)
        }

    def _module_with_room(self) -> tuple[Module, list[str]]:
        characters = self._characters - self._characters_before_module
        if not self._modules or len(self._modules[-1][1]) >= _MODULE_TESTS or characters >= _MODULE_CHARACTERS:
            self._modules.append((Module(dtype=self.call.dtype), []))
            self._characters_before_module = self._characters
        return self._modules[-1]

    def _should_panic(self, case: Case, text: str) -> str:
        """The attribute takes one text in one form. Where either of two may be right, it has to take any panic."""
        if not text.isascii():
            raise Unsupported("the panic's text is not ASCII, as Cairo's strings are")
        if len(text) > 31 or text in _BYTE_ARRAY_PANICS or text.startswith("assertion failed: "):
            forms = {'"'}
        else:
            forms = self._theirs.panic_forms(text) if self._theirs else set()
        if len(forms) > 1 or not self._is_wording_certain(case):
            return f"// The panic is '{escaped(text)}', which has two forms.\n#[should_panic]"
        literal = f'"{escaped(text)}"' if '"' in forms else f"('{escaped(text)}',)"
        return f"#[should_panic(expected: {literal})]"

    def _is_wording_certain(self, case: Case) -> bool:
        """Our own toolchain has the older wording. The user's is only known to have the newer, from some version on."""
        if not (texts := wordings(case)):
            return True
        older, newer = texts
        if self._theirs:
            return case.panic == newer and self._theirs.least_cairo >= REWORDED_BY
        return case.panic == older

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
            result = module.call(helpers.sweep(as_fixed_format(call.dtype), function), *passed.values())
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


def tests_by_operator(
    cases: Iterable[Case], function: str | None = None, theirs: Dependency | None = None
) -> tuple[list[OperatorTests], dict[str, int]]:
    """Also counts the cases that get no test, by reason."""
    series: dict[tuple[str, str], OperatorTests] = {}
    skipped = Counter[str]()
    for given, is_repeat in with_repeats(cases, id_in_name):
        try:
            case = with_expectation(given)
            if is_repeat:
                raise Unsupported("the input is a repeat" if case.op == MAIN else "the case is a repeat")
            call = call_of(case)
            if (case.op, case.dtype) not in series:
                series[case.op, case.dtype] = OperatorTests(call, users_function(function, case), theirs)
            tests = series[case.op, case.dtype]
            if (call.parameters, call.result) != (tests.call.parameters, tests.call.result):
                raise BadInput("an earlier case of this function has other types", "signature", case.place)
            tests.add(case)
        except Unsupported as reason:
            skipped[str(reason)] += 1
    return [tests for tests in series.values() if tests.count], dict(skipped)


def _name(parameter: Parameter) -> str:
    name = re.sub(r"[^ -~]", lambda found: f"u{ord(found[0]):x}", parameter.name)
    return f"{name}_" if name in KEYWORDS else name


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
