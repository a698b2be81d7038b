"""The arithmetic steps of a case."""

from contextlib import suppress
from functools import partial

import msgspec

from fixedpoint import CairoPanic, Unsupported
from fixedpoint.formats import NumberFormat
from vectors.cases.case import Case
from vectors.cases.values import invoke, named_arguments
from vectors.faults.alterations import Budget, OverBudget
from vectors.faults.fault import Fault


class Steps(msgspec.Struct):
    steps: list[str]

    def __str__(self) -> str:
        return "\n".join(self.steps)


def steps(case: Case, *, most: int = 1000) -> Steps:
    """The first `most` sums, differences, products and quotients of a case."""
    lines, f = list[str](), case.format

    def take(name: str, a: int, b: int) -> int:
        result: int = getattr(f, name)(a, b)
        lines.append(f"{name}({f.raw_text(a)}, {f.raw_text(b)}) = {f.raw_text(result)}")
        return result

    if isinstance(f, NumberFormat):
        noting = Fault(changes=lambda _: {name: partial(take, name) for name in ("add", "sub", "mul", "div")})
        with suppress(CairoPanic, Unsupported, OverBudget):
            noting.result(partial(invoke, case.operator), named_arguments(case), f, Budget())
    return Steps(lines[:most])
