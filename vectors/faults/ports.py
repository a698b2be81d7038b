"""What a faulty port is made of. None copies an operator: each runs the real one, with one thing changed.

A `Port` changes what goes into the operator or comes out. A `Variant` is also a format: a stand-in for a real one,
with a method or a field of its own, which the operator then computes with. It is not in `FORMATS`.
"""

from collections.abc import Callable
from dataclasses import fields
from functools import cache, cached_property, partial
from types import ModuleType
from typing import Any, ClassVar, TypeAlias

import numpy as np

from fixedpoint import CairoPanic, Fixed, Format
from fixedpoint.formats import NEGATIVE_ZERO, Codes, FixedFormat, IntegerFormat, NumberFormat
from ops.core.registry import Operator
from ops.core.tensor import Tensor, wrap
from vectors.cases import codec
from vectors.cases.case import Case

Arguments: TypeAlias = dict[str, Any]
"""By Orion's names, in Orion's order."""
Call: TypeAlias = Callable[[Arguments], Any]

MOST_STEPS = 1_000_000


class OverBudget(Exception):
    """The allowed steps are spent."""


class Budget:
    """Variants run as plain Python, and a fault can prolong a loop, so their arithmetic steps are counted."""

    def __init__(self) -> None:
        self.steps = MOST_STEPS

    def spend(self, steps: int = 1) -> None:
        if steps > self.steps:
            raise OverBudget
        self.steps -= steps


class Port:
    """A faithful port. A subclass is a fault, and its docstring says what it does wrong."""

    operators: ClassVar[tuple[str, ...]] = ()
    """Those whose level 1 catches the fault, in every type that it `affects`."""
    everywhere: ClassVar[bool] = False
    """Whether it is a suspect for other operators too."""
    lenient: ClassVar[bool] = False
    """Whether it can give a result where Orion panics."""

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        """Whether the fault makes a difference for one of its operators in this type."""
        return True

    @classmethod
    def suits(cls, op: str, f: Format) -> bool:
        return (cls.everywhere or op in cls.operators) and cls.affects(op, f)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        """The port's result, where `call` is the real operator."""
        return call(arguments)

    @classmethod
    def result(cls, call: Callable[[Format, Arguments], Any], arguments: Arguments, f: Format, budget: Budget) -> Any:
        return cls.run(partial(call, f), arguments, f)

    @classmethod
    def answer(cls, case: Case) -> dict[str, Any]:
        """What this port answers to a case that the twin supports."""
        try:
            result = cls.result(partial(invoke, case.operator), named_arguments(case), case.format, Budget())
        except CairoPanic as panic:
            return {"panic": panic.message}
        return {"ok": codec.encode(case.operator.signature.result, result, case.format)}


class Variant(Port, NumberFormat):
    """A port with arithmetic of its own."""

    plain_only = True
    family: ClassVar[type[Format]]
    real: Any
    budget: Budget

    @classmethod
    def suits(cls, op: str, f: Format) -> bool:
        return isinstance(f, cls.family) and super().suits(op, f)

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        """The fields of the format's record that differ."""
        return {}

    @classmethod
    def of(cls, real: Format, budget: Budget) -> Any:
        variant = _counting(cls)(**{field.name: getattr(real, field.name) for field in fields(real) if field.init})  # type: ignore[arg-type]
        vars(variant).update(cls.changes(real), real=real, budget=budget)
        return variant

    @classmethod
    def result(cls, call: Callable[[Format, Arguments], Any], arguments: Arguments, f: Format, budget: Budget) -> Any:
        variant = cls.of(f, budget)
        result = cls.run(partial(call, variant), map_codes(arguments, f, into=variant), variant)
        return map_codes(result, variant, into=f)


class IntegerVariant(Variant, IntegerFormat):
    family = IntegerFormat


class FixedVariant(Variant, FixedFormat):
    family = FixedFormat

    @classmethod
    def of(cls, real: Any, budget: Budget) -> Any:
        variant = super().of(real, budget)
        symbols = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "mod": "rem", "neg": "neg"}
        methods = {f"__{symbol}__": _number_method(name) for symbol, name in symbols.items()}
        type(real.number.__name__, (real.number,), {"__slots__": (), "format": variant, **methods})  # enters itself
        return variant

    @cached_property
    def wide(self) -> FixedFormat:
        wide: FixedFormat = self.of(self.widens_to, self.budget) if self.widens_to else self
        return wide


def _number_method(name: str) -> Callable[..., Fixed]:
    return lambda a, *others: a.format.element(getattr(a.format, name)(*map(a.format.code, (a, *others))))


@cache
def _counting(variant: type[Variant]) -> type[Variant]:
    def counted(method: Callable[[Any, int, int], int]) -> Callable[[Any, int, int], int]:
        def step(self: Variant, a: int, b: int) -> int:
            self.budget.spend()
            return method(self, a, b)

        return step

    return type(variant.__name__, (variant,), {name: counted(getattr(variant, name)) for name in ("add", "mul", "div")})


def faults_in(*modules: ModuleType) -> dict[str, type[Port]]:
    """The public ports that some modules define, in order."""
    return {
        name: port
        for module in modules
        for name, port in vars(module).items()
        if isinstance(port, type) and issubclass(port, Port) and port.__module__ == module.__name__ and name[0] != "_"
    }


def named_arguments(case: Case) -> Arguments:
    return {p.name: value for p, value in zip(case.operator.signature.parameters, case.arguments(), strict=False)}


def invoke(operator: Operator, f: Format, arguments: Arguments) -> Any:
    return operator(f, list(arguments.values()))


def map_values(value: Any, change: Callable[[Any], Any]) -> Any:
    """Arguments or a result, with each tensor, number or other leaf changed."""
    if isinstance(value, dict):
        return {name: map_values(item, change) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map_values(item, change) for item in value)
    return change(value)


def map_codes(value: Any, f: Format, change: Callable[[Codes], Any] = np.asarray, into: Format | None = None) -> Any:
    """Arguments or a result, with the codes of each tensor and number of type `f` changed or given another type."""

    def leaf(item: Any) -> Any:
        if isinstance(item, Tensor) and item.dtype is f:
            return wrap(change(item.codes), into or f)
        if isinstance(item, Fixed) and item.format is f:
            return (into or f).element(int(change(np.array([f.code(item)], object))[0]))
        return item

    return map_values(value, leaf)


def without_negative_zero(value: Any, f: Format) -> Any:
    return map_codes(value, f, lambda codes: np.where(codes == NEGATIVE_ZERO, 0, codes))
