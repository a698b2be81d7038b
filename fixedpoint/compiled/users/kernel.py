"""The loop that carries a user's function over arrays, and notes the cause of each element that fails."""

from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

from numba import int64, types
from numba.core import cgutils
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import intrinsic

from fixedpoint.compiled import UNDECIDED, Build, CannotCompile, Entry, Layout
from fixedpoint.compiled.compiler import prepare
from fixedpoint.compiled.integers.int128 import int128
from fixedpoint.compiled.loops import array_type, operand_at, operand_types
from fixedpoint.compiled.users.passes import Compilation
from fixedpoint.compiled.users.sites import DECIDED, STATUS, STEPS, call_sharing, steps_left
from fixedpoint.compiled.users.values import NumberType, Refusal, layout_type
from fixedpoint.formats import LONG

ALGORITHM: Any = None  # `prepare` binds this anew for each kernel.


def elements(start: Any, stop: Any, limit: Any, out: Any, causes: Any, operands: Any) -> Any:
    """Python cannot answer a signal meanwhile, so this returns once the elements together pass the limit on steps.

    It gives the count of elements that are done, and whether the last one passed the limit by itself.
    """
    total = 0
    for index in range(start, stop):
        results, cause, steps = ALGORITHM(operands, index, limit)
        for column in range(len(results)):
            out[index, column] = results[column]
        causes[index] = cause
        total += steps
        if steps and total > limit:
            return int64(index - start) + 1, steps > limit
    return int64(stop - start), False


def _integer_of(kind: Any) -> Any:
    return kind.compiled.integer if isinstance(kind, NumberType) else kind


def _caller(compilation: Compilation, function: FunctionType, arguments: Layout, result: Layout) -> Any:
    """A function for the loop: from the operands, an index and the limit to the codes, the cause and the steps."""

    def typed(typing: Any, operands: Any, index: Any, limit: Any) -> Any:
        dispatcher, kinds, expected = compilation.compiled(function), tuple(layout_type(arguments)), layout_type(result)
        dispatcher.compile(kinds)
        inner = dispatcher.overloads[kinds]
        if types.unliteral(inner.signature.return_type) not in (expected, types.Optional(expected)):
            raise Refusal("its result is not always of one type")

        def leaves(builder: Any, kind: Any, value: Any) -> Iterator[tuple[Any, Any]]:
            if not isinstance(kind, types.BaseTuple):
                yield kind, value
            for place, item in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
                yield from leaves(builder, item, builder and builder.extract_value(value, place))

        codes = types.UniTuple(int128, len(list(leaves(None, expected, None))))
        outcome = types.Tuple([codes, types.uint32, int64])

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            flat = zip(operands, cgutils.unpack_tuple(builder, values[0]), strict=True)

            def argument(kind: Any) -> Any:
                if isinstance(kind, types.BaseTuple):
                    return context.make_tuple(builder, kind, list(map(argument, kind)))
                return operand_at(context, builder, *next(flat), values[1], _integer_of(kind))

            shared = cgutils.alloca_once(builder, STEPS, 2)
            builder.store(values[2], steps_left(builder, shared))
            status, value = call_sharing(context, builder, inner, list(map(argument, kinds)), shared)
            steps = builder.sub(values[2], builder.load(steps_left(builder, shared)))
            failed = builder.or_(status.is_error, status.is_none)  # Python refuses a result that is `None`.
            is_panic = builder.icmp_signed(">=", status.code, STATUS(DECIDED))
            results = [
                context.cast(builder, item, _integer_of(kind), int128)
                for kind, item in leaves(builder, expected, value)
            ]
            cause = builder.select(failed, builder.select(is_panic, status.code, STATUS(UNDECIDED)), STATUS(0))
            results = [builder.select(failed, item.type(0), item) for item in results]
            return context.make_tuple(builder, outcome, [context.make_tuple(builder, codes, results), cause, steps])

        return outcome(operands, types.uint64, int64), generate

    return intrinsic(typed)


def build(function: FunctionType, facts: Any, arguments: Layout, result: Layout, *layout: Any) -> Build:
    """`facts` are all that the function's behaviour depends on."""
    compilation = Compilation()
    outputs = array_type(LONG, 2, readonly=False), types.uint32[::1]
    signature = types.Tuple([int64, types.boolean])(types.uint64, types.uint64, int64, *outputs, operand_types(layout))
    caller = _caller(compilation, function, arguments, result)
    ready = prepare(elements, signature, caller, facts=[facts])

    def load(path: Path) -> Entry:
        try:
            return ready.load(path)
        except (Refusal, NumbaError, UnsupportedBytecodeError) as error:
            raise CannotCompile(compilation.reason or _in_brief(error)) from error

    return ready._replace(load=load)


def _in_brief(error: Exception) -> str:
    """Numba's innermost complaint. The lines above it only tell how it came there."""
    lines = [line.strip() for line in str(error).splitlines()]
    start = max((number for number, line in enumerate(lines) if "Failed in" in line), default=-1)
    return " ".join(filter(None, lines[start + 1 : start + 4]))[:300] or type(error).__name__
