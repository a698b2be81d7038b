"""Typing and lowering the operations of a user's function. Each is a *site*, and all are calls of `perform`.

A site that fails returns from its function with a status that Numba's callers pass on, as they do an exception's.
That status is the cause: it tells both the site and what went wrong there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import fix_returning_optional, lower_builtin
from numba.core.typing.templates import AbstractTemplate, infer_global

from fixedpoint.compiled import UNDECIDED
from fixedpoint.compiled.users.allow_lists import is_ours
from fixedpoint.compiled.users.operations import Constant, Input, Invocation, Meaning, Repacking, Step, Stop
from fixedpoint.compiled.users.values import Known, Refusal, constant

STATUS, STEPS = ir.IntType(32), ir.IntType(64)
DECIDED = 4
"""A bit of each status that is a panic's cause. Numba's own statuses are below it, or negative."""
_UNDECIDED_STATUS = 2
_MIXER = 0x01000193  # It is odd, so different causes stay different.


@dataclass(frozen=True)
class Site:
    meaning: Callable[..., Meaning]
    """Takes the operands."""
    number: int
    compiled: Callable[[Any], Any]
    """Gives Numba's form of a user's function."""
    refuse: Callable[[Refusal], None]

    def resolve(self, typing: Any, kinds: Any) -> tuple[Meaning, Any, Any, Any]:
        """The meaning and its type; for a call also the function's type and the signature."""
        try:
            meaning = self.meaning(*map(_operand, range(len(kinds)), kinds))
            if not isinstance(meaning, Invocation):
                return meaning, types.none if isinstance(meaning, Stop | Step) else meaning.kind, None, None
            function = self.compiled(meaning.function) if meaning.style == "user" else meaning.function
            kinds = tuple(types.unliteral(argument.kind) for argument in meaning.arguments)
        except Refusal as refusal:
            self.refuse(refusal)
            raise TypingError(str(refusal)) from None
        typing.refresh()  # A step may have been registered just now.
        callee = typing.resolve_value_type(function)
        signature = typing.resolve_function_type(callee, kinds, {})
        return (
            meaning,
            signature.return_type[0] if meaning.style == "step" else signature.return_type,
            callee,
            signature,
        )


def _operand(place: int, kind: Any) -> Input:
    return Input(place, kind.type, may_be_none=True) if isinstance(kind, types.Optional) else Input(place, kind)


def steps_left(builder: Any, shared: Any) -> Any:
    """The place of the count of steps that an element may still take.

    Numba passes each function a pointer to one word, for an exception. All the functions of an element get the same
    pointer from `call_sharing`, and the count is in the next word.
    """
    return builder.gep(builder.bitcast(shared, STEPS.as_pointer()), [STATUS(1)])


def call_sharing(context: Any, builder: Any, function: Any, arguments: Any, shared: Any) -> tuple[Any, Any]:
    """Call a compiled function, which shares the count of steps. Gives its status and its result."""
    context.add_linking_libs([function.library])
    pointer = builder.bitcast(shared, builder.function.args[1].type)
    status, result = context.call_internal_no_propagate(builder, function.fndesc, function.signature, arguments)
    status.code.replace_usage(status.code.args[1], pointer)
    return status, result


def perform(site: Any, *operands: Any) -> Any:
    """Exists only in compiled code."""


@infer_global(perform)
class _Typing(AbstractTemplate):
    prefer_literal = True

    def generic(self, kinds: Any, _: Any) -> Any:
        return kinds[0].value.resolve(self.context, kinds[1:])[1](*kinds)


@lower_builtin(perform, Known, types.VarArg(types.Any))
def _lower(context: Any, builder: Any, outer: Any, values: Any) -> Any:
    site = outer.args[0].value
    meaning, _, callee, signature = site.resolve(context.typing_context, outer.args[1:])

    operands = list(values[1:])
    first = meaning.arguments[0].kind if isinstance(meaning, Invocation) and meaning.arguments else None
    if not isinstance(first, types.Optional):
        for place, kind in enumerate(outer.args[1:]):  # The cast fails on `None`, and then Python runs the element.
            operands[place] = context.cast(builder, operands[place], kind, _operand(place, kind).kind)

    def value_of(source: Input | Constant) -> Any:
        return (
            operands[source.place]
            if isinstance(source, Input)
            else constant(context, builder, source.kind, source.value)
        )

    def fail(cause: Any) -> None:
        status = builder.and_(
            builder.or_(builder.add(cause, STATUS(site.number << 3)), STATUS(DECIDED)), STATUS(2**31 - 1)
        )
        builder.ret(
            builder.select(builder.icmp_unsigned("==", cause, STATUS(UNDECIDED)), STATUS(_UNDECIDED_STATUS), status)
        )

    if isinstance(meaning, Stop):
        with builder.if_then(cgutils.true_bit):
            fail(STATUS(meaning.cause))
        return context.get_dummy_value()
    shared = builder.function.args[1]
    if isinstance(meaning, Step):
        place = steps_left(builder, shared)
        builder.store(left := builder.sub(builder.load(place), STEPS(1)), place)
        with cgutils.if_unlikely(builder, builder.icmp_signed("<", left, STEPS(0))):
            fail(STATUS(UNDECIDED))
        return context.get_dummy_value()
    if isinstance(meaning, Repacking):
        source, order = value_of(meaning.source), meaning.order
        if order is None or isinstance(order, int):
            return source if order is None else builder.extract_value(source, order)
        return context.make_tuple(builder, meaning.kind, [builder.extract_value(source, place) for place in order])
    if not isinstance(meaning, Invocation):
        return value_of(meaning)
    pairs = zip(meaning.arguments, signature.args, strict=True)
    arguments = [context.cast(builder, value_of(source), source.kind, kind) for source, kind in pairs]
    if meaning.style == "user":
        status, result = call_sharing(context, builder, callee.dispatcher.overloads[signature.args], arguments, shared)
        with cgutils.if_unlikely(builder, status.is_error):
            if is_ours(meaning.function):  # The user's line is this one, so this site joins the cause.
                mixed = builder.or_(builder.mul(status.code, STATUS(_MIXER)), STATUS(DECIDED))
                fail(builder.select(builder.icmp_signed(">=", status.code, STATUS(DECIDED)), mixed, STATUS(UNDECIDED)))
            else:
                builder.ret(status.code)
        return fix_returning_optional(context, builder, signature, status, result)
    result = context.get_function(callee, signature)(builder, arguments)
    if meaning.style != "step":
        return result
    cause = context.cast(builder, builder.extract_value(result, 1), signature.return_type[1], types.uint32)
    with cgutils.if_unlikely(builder, builder.icmp_unsigned("!=", cause, STATUS(0))):
        fail(cause)
    return builder.extract_value(result, 0)
