"""The loop that carries a user's function over arrays, and notes the cause of each element that fails."""

from types import FunctionType
from typing import Any

from numba import int64, types
from numba.core import cgutils
from numba.extending import intrinsic

from fixedpoint.compiled import Build, Layout
from fixedpoint.compiled.compiler import prepare
from fixedpoint.compiled.integers.int128 import int128
from fixedpoint.compiled.loops import array_type, operand_at, operand_types
from fixedpoint.compiled.users.arithmetic import bits_of, code_of, from_int
from fixedpoint.compiled.users.interpreter import Interpreter
from fixedpoint.compiled.users.values import Refusal, Variable, class_of, leaves_of, numba_type, with_leaves
from fixedpoint.formats import BOOL, LONG, Format, IntegerFormat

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


def _class_in(f: Any) -> Any:
    """The class of the values at one leaf of a layout."""
    return bool if f is BOOL else getattr(f, "number", int)


def _result_codes(emitter: Interpreter, value: Any, layout: Layout) -> list[Any]:
    """LLVM's value for each leaf of a result. As in plain Python, an `int` converts to an integer type."""
    if isinstance(layout, tuple) and isinstance(value, tuple) and len(value) == len(layout):
        return [code for pair in zip(value, layout, strict=True) for code in _result_codes(emitter, *pair)]
    if isinstance(layout, IntegerFormat) and class_of(value) is int:
        value = from_int(emitter, layout.number, value)
    if isinstance(layout, tuple) or class_of(value) is not _class_in(layout):
        raise Refusal("its result is not always of one type")
    return [bits_of(code_of(emitter, value))]


def _caller(function: FunctionType, arguments: Layout, result: Layout) -> Any:
    """A function for the loop: from the operands, an index and the limit to the codes, the cause and the steps."""
    codes = types.UniTuple(int128, len(leaves_of(Format, result)))
    outcome = types.Tuple([codes, types.uint32, int64])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands, index, limit = values
        flat = zip(signature.args[0], cgutils.unpack_tuple(builder, operands), strict=True)

        def argument(f: Any) -> Variable:
            cls = _class_in(f)
            return Variable(cls, operand_at(context, builder, *next(flat), index, numba_type(cls)))

        emitter = Interpreter(context, builder, limit)
        out = cgutils.alloca_once_value(builder, context.get_value_type(codes)(None))
        for block, value in emitter.ways(emitter.inline(function, *with_leaves(argument, arguments))):
            builder.position_at_end(block)
            if value is None:  # Python refuses this result.
                emitter.leave_to_python()
                continue
            results = _result_codes(emitter, value, result)
            builder.store(context.make_tuple(builder, codes, results), out)
            builder.branch(emitter.end)
        builder.position_at_end(emitter.end)
        steps = builder.sub(limit, builder.load(emitter.steps_left))
        return context.make_tuple(builder, outcome, [builder.load(out), builder.load(emitter.cause), steps])

    return intrinsic(lambda _, operands, index, limit: (outcome(operands, types.uint64, int64), generate))


def build(function: FunctionType, facts: Any, arguments: Layout, result: Layout, *layout: Any) -> Build:
    """`facts` are all that the function's behaviour depends on."""
    outputs = array_type(LONG, 2, readonly=False), types.uint32[::1]
    signature = types.Tuple([int64, types.boolean])(types.uint64, types.uint64, int64, *outputs, operand_types(layout))
    return prepare(elements, signature, _caller(function, arguments, result), facts=[facts])
