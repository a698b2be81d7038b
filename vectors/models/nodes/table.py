"""The table from ONNX's operators to Orion's."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from vectors.models.lowering import Lowering
from vectors.models.values import Value

Rule: TypeAlias = Callable[[Lowering], Value | Sequence[Value]]
"""Makes a node's calls, and returns its outputs in order."""

RULES: dict[str, Rule] = {}


def rule(*operators: str) -> Callable[[Rule], Rule]:
    def enter(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(operators, function))
        return function

    return enter
