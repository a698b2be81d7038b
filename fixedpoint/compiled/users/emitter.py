"""Writing the code for one element in LLVM's instructions: its ways, their meetings, and its exits."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from fixedpoint.compiled import UNDECIDED
from fixedpoint.compiled.users.values import Variable, leaves_of, shape_of, with_leaves

CAUSE = ir.IntType(32)


@dataclass(frozen=True)
class Fork:
    """A result that has another shape on each way, as an Option has. With no ways, the element never gets here."""

    ways: Sequence[tuple[Any, Any]] = ()
    """Each is the block of LLVM's in which the code goes on, and the result there."""


class Junction:
    """A place where ways meet. Those that bring values of one shape go on as one, and the others stay apart."""

    def __init__(self, builder: Any) -> None:
        self._builder = builder
        self._ways: dict[Hashable, tuple[Any, Any]] = {}

    def arrive(self, value: Any) -> tuple[Any, Any] | None:
        """End the present way here. If it is the first of its shape, this gives the way that goes on."""
        shape, builder = shape_of(value), self._builder
        if is_new := shape not in self._ways:
            onward = ir.IRBuilder(builder.append_basic_block())

            def merged(leaf: Any) -> Any:
                return Variable(leaf.cls, onward.phi(leaf.bits.type)) if isinstance(leaf, Variable) else leaf

            self._ways[shape] = onward.block, with_leaves(merged, value)
        block, common = self._ways[shape]
        for merge, variable in zip(leaves_of(Variable, common), leaves_of(Variable, value), strict=True):
            merge.bits.add_incoming(variable.bits, builder.block)
        builder.branch(block)
        return (block, common) if is_new else None

    def result(self) -> Any:
        """What has arrived, once every way has."""
        if len(self._ways) != 1:
            return Fork([*self._ways.values()])
        ((block, value),) = self._ways.values()
        self._builder.position_at_end(block)
        return value


@cache
def _resolved(typing: Any, function: Any, kinds: tuple[Any, ...]) -> tuple[Any, Any]:
    typing.refresh()  # The function may have been registered just now.
    callee = typing.resolve_value_type(function)
    return callee, typing.resolve_function_type(callee, kinds, {})


class Emitter:
    """Every way ends in the block `end`. One that fails first stores its `cause`, which is otherwise 0."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder
        self.cause, self.end = cgutils.alloca_once_value(builder, CAUSE(0)), builder.append_basic_block()
        self._sites = count(1)

    def inline(self, function: Any, *arguments: Any) -> Any:
        """The result of a Python function, which may be a `Fork`. There is an argument for each parameter."""
        raise NotImplementedError

    def ways(self, result: Any) -> Sequence[tuple[Any, Any]]:
        return result.ways if isinstance(result, Fork) else [(self.builder.block, result)]

    def native(self, function: Callable[..., Any], result: Any, *arguments: tuple[Any, Any]) -> Any:
        """Call a function that Numba compiles. `result` is one of its types, and each argument is a type with bits."""
        kinds = tuple(kind for kind, _ in arguments)
        callee, signature = _resolved(self.context.typing_context, function, kinds)
        bits = self.context.get_function(callee, signature)(self.builder, [bits for _, bits in arguments])
        return self.context.cast(self.builder, bits, signature.return_type, result)

    def fail(self, cause: Any) -> Fork:
        """End the way with a cause, which then also tells this place from every other."""
        is_undecided = self.builder.icmp_unsigned("==", cause, CAUSE(UNDECIDED))
        # The two lowest bits stay, since they keep a panic's cause apart from 0 and from `UNDECIDED`.
        placed = self.builder.xor(cause, CAUSE(next(self._sites) << 2))
        self.builder.store(self.builder.select(is_undecided, cause, placed), self.cause)
        self.builder.branch(self.end)
        return Fork()

    def leave_to_python(self) -> Fork:
        return self.fail(CAUSE(UNDECIDED))

    def require(self, condition: Variable | bool) -> None:
        """Leave the element to Python unless the condition holds."""
        if condition is not True:
            fails = self.builder.not_(condition.bits) if condition else cgutils.true_bit
            with cgutils.if_unlikely(self.builder, fails):
                self.leave_to_python()
