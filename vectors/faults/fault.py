"""How a fault is declared. None copies an operator: each runs the real one, with one thing changed.

A fault is a function under `@Fault(...).wrapping` or `@Fault(...).altering`. Reports show its name and its docstring.
The annotation of its parameter `f` says which formats it applies to.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeAlias

from fixedpoint import Format
from fixedpoint.formats import AnyFormat
from ops.registry import Operator
from vectors.cases.case import Case, answer_of
from vectors.faults.alterations import Arguments, Budget, Changes, altered, map_codes, named_arguments

RealOperator: TypeAlias = Callable[[Arguments], Any]


@dataclass
class Fault:
    operators: Sequence[str] = ()
    """The operators whose level 1 catches the fault, in every type that it `suits`."""
    everywhere: bool = False
    """Whether it is a suspect for other operators too."""
    lenient: bool = False
    """Whether it can give a result where Orion panics."""
    where: Callable[[str, Format], bool] = lambda op, f: True
    """Whether it makes a difference to an operator in a type."""
    wrapper: Callable[[RealOperator, Arguments, Any], Any] = lambda call, arguments, f: call(arguments)
    changes: Callable[[Any], Changes] | None = None
    family: type[Format] = Format

    def wrapping(self, wrapper: Callable[[RealOperator, Arguments, AnyFormat], Any]) -> Self:
        """The fault changes what goes into the operator, or what comes out."""
        self.wrapper, self.__doc__, self.family = wrapper, wrapper.__doc__, wrapper.__annotations__["f"]
        return self

    def altering(self, changes: Callable[[AnyFormat], Changes]) -> Self:
        """The fault replaces methods or fields of the format. Where it would make no difference, it returns none."""
        self.changes, self.__doc__, self.family = changes, changes.__doc__, changes.__annotations__["f"]
        return self

    def suits(self, op: str, f: Format) -> bool:
        applies = (self.everywhere or op in self.operators) and isinstance(f, self.family) and self.where(op, f)
        return applies and (self.changes is None or bool(self.changes(f)))

    def result(self, operator: Operator, f: Format, arguments: Arguments, budget: Budget) -> Any:
        def call(dtype: Format, given: Arguments) -> Any:
            return operator(dtype, list(given.values()))

        if self.changes is None:
            return self.wrapper(partial(call, f), arguments, f)
        faulty = altered(f, self.changes, budget)
        result = self.wrapper(partial(call, faulty), map_codes(arguments, f, into=faulty), faulty)
        return map_codes(result, faulty, into=f)

    def answer(self, case: Case) -> dict[str, Any]:
        """What a port with this fault answers to a case that the twin supports."""
        run = partial(self.result, case.operator, case.format, named_arguments(case), Budget())
        return answer_of(case.operator, case.format, run)
