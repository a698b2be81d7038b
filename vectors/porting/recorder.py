"""The one recorder of steps. An operator runs in an altered format, where it takes no shortcut, and each call of that
format's arithmetic is noted under the algorithms that made it.

The calls are seen by Python's profiling hook. A user's function names the real number class, so an altered method
would never see its arithmetic.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any, Self

from fixedpoint import CairoPanic, Format, functions
from fixedpoint.execution.engine import running
from fixedpoint.formats import FixedFormat, IntegerFormat, NumberFormat
from ops import limits
from ops.nn.running_sums import add_term
from ops.quantized.conversion import saturated
from vectors.cases.case import MAX_ELEMENTS, Case
from vectors.faults.alterations import MOST_STEPS, Arguments, Budget, OverBudget, altered, map_codes

_OF_INTEGERS = ("quotient", "remainder", "power", "sqrt", "bit_and", "bit_or", "bit_xor")
_ARITHMETIC = {saturated.__code__, add_term.__code__} | {
    method.__code__
    for family in (FixedFormat, IntegerFormat)
    for name, method in vars(family).items()
    if name in ("add", "sub", "mul", "div", "neg", "floor", "from_whole", "from_i8", "to_i8", *_OF_INTEGERS)
}


@dataclass
class Record:
    """One call: of an arithmetic step, of a function such as `exp`, or of another algorithm that takes steps."""

    code: CodeType
    f: Format
    arguments: dict[str, Any]
    is_function: bool = False
    """Whether it is `exp`, `sin` or the like, or a part of one."""
    result: Any = None
    """It stays `None` if the call does not return."""
    inner: list[Self] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "add" if self.code is add_term.__code__ else self.code.co_name.strip("_")

    @property
    def is_arithmetic(self) -> bool:
        return self.code in _ARITHMETIC

    def descendants(self) -> Iterator[tuple[Self, Self]]:
        """Every call within this one, in order, each after its caller."""
        for record in self.inner:
            yield self, record
            yield from record.descendants()


class _Enough(BaseException):
    """This ends the run, and no `except Exception` on its way can catch it."""


class Recording:
    """The first `most` steps of a case's operator on some arguments. `prepare` is first given the altered format."""

    def __init__(
        self, case: Case, arguments: Arguments, most: int = MOST_STEPS, prepare: Callable[[Format], None] | None = None
    ) -> None:
        operator, f, plain = case.operator, case.format, case.format
        # A user's function and another runtime's operator take no shortcut, and would take a copy for another type.
        if operator.takes_altered_formats and operator.trait.cairo and isinstance(f, NumberFormat):
            plain = altered(f, lambda _: {}, Budget())
            if prepare:
                prepare(plain)
        self.root = Record(operator.signature.run.__code__, f, arguments)
        self.panic: CairoPanic | None = None
        self.is_complete = True
        self._steps_left = most
        self._open: list[tuple[FrameType | None, Record]] = [(None, self.root)]
        values = list(map_codes(arguments, f, into=plain).values())
        earlier, token = sys.getprofile(), limits.max_elements.set(MAX_ELEMENTS)
        try:
            operator.check_type(f)
            with running("plain"):
                sys.setprofile(self._on_event)
                self.root.result = operator.signature.run(plain, values)
        except CairoPanic as panic:
            self.panic = panic
        except (_Enough, OverBudget):
            self.is_complete = False
        finally:
            sys.setprofile(earlier)
            limits.max_elements.reset(token)

    def _on_event(self, frame: FrameType, event: str, result: Any) -> None:
        innermost, caller = self._open[-1]
        if event == "return" and frame is innermost:
            self._open.pop()
            caller.result = result
            if not (caller.inner or caller.is_arithmetic or caller.is_function):
                self._open[-1][1].inner.pop()
        elif event == "call" and not caller.is_arithmetic and (record := _record_of(frame, caller.f)):
            if record.is_arithmetic or record.is_function:
                if not self._steps_left:
                    raise _Enough
                self._steps_left -= 1
            caller.inner.append(record)
            self._open.append((frame, record))


def _record_of(frame: FrameType, callers_format: Format) -> Record | None:
    """An algorithm is a function, not a method, whose first argument is a format. Other calls have no record."""
    code = frame.f_code
    if code not in _ARITHMETIC and code.co_qualname != code.co_name:
        return None
    call = inspect.getargvalues(frame)
    arguments = {name: call.locals[name] for name in call.args}
    is_function = frame.f_globals.get("__package__") == functions.__name__
    if arguments and isinstance(arguments[call.args[0]], Format):
        return Record(code, arguments.pop(call.args[0]), arguments, is_function)
    return Record(code, callers_format, arguments, is_function) if code in _ARITHMETIC or is_function else None
