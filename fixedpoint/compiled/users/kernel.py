"""The loop that carries a user's function over arrays, and notes the cause of each element that fails."""

from collections.abc import Iterator
from types import FunctionType
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import intrinsic

from fixedpoint.compiled import UNDECIDED, Build, CannotCompile, Entry, Layout
from fixedpoint.compiled.compiler import prepare
from fixedpoint.compiled.integers.int128 import int128
from fixedpoint.compiled.loops import array_type, operand_at, operand_types
from fixedpoint.compiled.users.rewriting import Compilation
from fixedpoint.compiled.users.sites import DECIDED, STATUS
from fixedpoint.compiled.users.values import NumberType, Refusal, number_type
from fixedpoint.formats import BOOL, LONG, FixedFormat, Format

ALGORITHM: Any = None  # `prepare` binds this anew for each kernel

_SECONDS_PER_BYTE = 0.002  # of bytecode, to compile
_SECONDS_FOR_ALGORITHMS = 2.0


def elements(start: Any, stop: Any, out: Any, causes: Any, operands: Any) -> Any:
    troubled = False
    for index in range(start, stop):
        results, cause = ALGORITHM(operands, index)
        for column in range(len(results)):
            out[index, column] = results[column]
        causes[index] = cause
        troubled |= cause != 0
    return troubled


def _numba_type(layout: Layout) -> Any:
    if layout is None or isinstance(layout, Format):
        if isinstance(layout, FixedFormat):
            return number_type(layout)
        return types.boolean if layout is BOOL else types.int64 if layout and layout.high < 1 << 63 else int128
    return types.BaseTuple.from_types(
        list(map(_numba_type, layout)), type(layout) if hasattr(layout, "_fields") else None
    )


def _integer_of(kind: Any) -> Any:
    return kind.compiled.integer if isinstance(kind, NumberType) else kind


def _caller(compilation: Compilation, function: FunctionType, arguments: Layout, result: Layout) -> Any:
    """A function for the loop: from the operands and an index to the results' codes and the cause."""

    def typed(typing: Any, operands: Any, index: Any) -> Any:
        dispatcher, kinds, expected = compilation.compiled(function), tuple(_numba_type(arguments)), _numba_type(result)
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
        outcome = types.Tuple([codes, types.uint32])

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            flat = zip(operands, cgutils.unpack_tuple(builder, values[0]), strict=True)

            def argument(kind: Any) -> Any:
                if isinstance(kind, types.BaseTuple):
                    return context.make_tuple(builder, kind, list(map(argument, kind)))
                return operand_at(context, builder, *next(flat), values[1], _integer_of(kind))

            context.add_linking_libs([inner.library])
            status, value = context.call_internal_no_propagate(
                builder, inner.fndesc, inner.signature, list(map(argument, kinds))
            )
            failed = builder.or_(status.is_error, status.is_none)  # Python refuses a result that is `None`
            is_panic = builder.icmp_signed(">=", status.code, STATUS(DECIDED))
            results = [
                context.cast(builder, item, _integer_of(kind), int128)
                for kind, item in leaves(builder, expected, value)
            ]
            cause = builder.select(failed, builder.select(is_panic, status.code, STATUS(UNDECIDED)), STATUS(0))
            results = [builder.select(failed, item.type(0), item) for item in results]
            return context.make_tuple(builder, outcome, [context.make_tuple(builder, codes, results), cause])

        return outcome(operands, types.uint64), generate

    return intrinsic(typed)


def build(function: FunctionType, facts: Any, size: int, arguments: Layout, result: Layout, *layout: Any) -> Build:
    """`facts` are all that the function's behaviour depends on, and `size` is how much bytecode it reaches."""
    compilation = Compilation()
    outputs = array_type(LONG, 2, readonly=False), types.uint32[::1]
    signature = types.boolean(types.uint64, types.uint64, *outputs, operand_types(layout))
    caller = _caller(compilation, function, arguments, result)
    seconds = _SECONDS_FOR_ALGORITHMS + size * _SECONDS_PER_BYTE
    ready = prepare(elements, signature, caller, seconds=seconds, facts=[facts, str(_numba_type((arguments, result)))])

    def load() -> Entry:
        try:
            return ready.load()
        except (Refusal, NumbaError, UnsupportedBytecodeError) as error:
            raise CannotCompile(compilation.reason or _in_brief(error)) from error

    return ready._replace(load=load)


def _in_brief(error: Exception) -> str:
    """Numba's innermost complaint. The lines above it only tell how it came there."""
    lines = [line.strip() for line in str(error).splitlines()]
    start = max((number for number, line in enumerate(lines) if "Failed in" in line), default=-1)
    return " ".join(filter(None, lines[start + 1 : start + 4]))[:300] or type(error).__name__
