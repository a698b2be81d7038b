"""The arithmetic steps of a case, as the plain algorithms take them."""

import ast
from collections import Counter
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

import msgspec

from fixedpoint import CairoPanic, Format, Unsupported
from fixedpoint.execution.arrays import Attempts, Elements, Rows
from fixedpoint.formats import IntegerFormat
from ops.maths.totals import running_totals, totals_until_overflow
from ops.nn.running_sums import add_term
from ops.quantized.conversion import saturated
from ops.sweeps import SWEPT, swept_operator
from vectors.cases.case import Case, OwnCase
from vectors.cases.codec import encode_json
from vectors.errors import plural, printable
from vectors.faults.alterations import OverBudget
from vectors.porting.source import nodes_at, requirement, text_of
from vectors.porting.watching import ARITHMETIC, Tracer, module_of, plain_copy, run_watched

_STEPS = ARITHMETIC | {saturated.__code__: "saturate"}
_LONGEST_ANSWER = 400


class Step(msgspec.Struct, omit_defaults=True):
    """An arithmetic step or a function, with its raw operands; or a statement or a heading, which has none."""

    depth: int
    what: str
    operands: list[str] | None = None
    result: str | None = None
    panic: str | None = None

    def __str__(self) -> str:
        call = self.what if self.operands is None else f"{self.what}({', '.join(self.operands)})"
        sign = "  ->" if self.operands is None else " ="
        end = f" panics with '{self.panic}'" if self.panic else f"{sign} {self.result}" if self.result else ""
        return f"{'  ' * self.depth}{call}{end}"


class Steps(msgspec.Struct):
    id: str
    op: str
    dtype: str
    steps: list[Step]
    answer: dict[str, Any]
    notes: list[str] = []
    """Why the steps are not all of the case's."""
    cause: str | None = None
    """Where and why it panics."""

    def __str__(self) -> str:
        ((kind, value),) = self.answer.items()
        answer = self.cause or encode_json(value).decode()
        answer = f"{answer[:_LONGEST_ANSWER]}..." if len(answer) > _LONGEST_ANSWER else answer
        body = [*self.steps, *self.notes, f"{kind}: {answer}"]
        return "\n  ".join(map(printable, [f"{self.op} {self.dtype} case {self.id}", *map(str, body)]))


def steps(case: Case, *, most: int = 1000) -> Steps:
    """The first `most` steps of a case, and the twin's answer. Of a sweep, they are those of its first input.

    >>> print(steps(Case("fp.sub", "fp16x16", {"a": "5", "b": "7"})))
    fp.sub fp16x16 case ...
      sub(5, 7) = -2
      ok: "-2"
    """
    if case.op in SWEPT:
        case.arguments()
        first = steps(Case(swept_operator(case.op).name, case.dtype, {"a": case.args["first"]}), most=most)
        first.notes.append(f"this is only the first input of {case.op} case {case.id}")
        return first
    report = Steps(case.id, case.op, case.dtype, [], case.answered().answer)
    if "unsupported" in report.answer:
        return report
    recorder = _Recorder(case.format, most)
    report.steps = recorder.steps
    try:
        # A user's function names the real number class, and takes no shortcut.
        run_watched(case, case.format if isinstance(case, OwnCase) else plain_copy(case.format), recorder.on_call)
    except Unsupported as reason:
        report.notes.append(f"no steps: {reason}")
        return report
    except (_Enough, OverBudget):
        report.notes.append(f"... and more than these {plural(len(report.steps), 'step')}")
    except CairoPanic:
        pass
    if not (report.steps or report.notes):
        report.notes.append("no arithmetic step is taken")
    if "panic" in report.answer:
        try:
            case.run()
        except CairoPanic as panic:
            report.cause = str(panic)
    return report


class _Enough(BaseException):
    """Ends the run. No operator's handler may catch it."""


class _Recorder:
    """Follows calls. A heading is written only once a step is taken under it."""

    def __init__(self, f: Format, most: int) -> None:
        self.steps: list[Step] = []
        self.f, self._most = f, most
        self.last_panic: CairoPanic | None = None
        self._open: list[Step] = []
        self._written = 0
        """How many of the open steps are in `steps`."""
        self._in_arithmetic = False
        self._items = Counter[object]()

    def on_call(self, frame: FrameType, event: str, _: Any) -> Tracer | None:
        if self._in_arithmetic:
            return None
        code, module = frame.f_code, module_of(frame)
        if code in _STEPS:
            return self._arithmetic(frame, _STEPS[code])
        if code is add_term.__code__ and not frame.f_locals["checked"]:
            return self._raw_sum(frame)
        if code is running_totals.__code__:
            self.open(Step(0, "running sums, which are exact, and are not shown one by one"), write=True)
            return self._until_return(lambda _: None)
        if module.startswith("fixedpoint.functions"):
            return _Function(self, frame).on_event
        if code is totals_until_overflow.__code__:
            self.open(Step(0, f"sums along axis {frame.f_locals['axis']}{self._other_type(frame.f_locals['f'])}"))
        elif not (code.co_varnames[:1] == ("f",) and self.heading(frame)):
            return None
        return self._until_return(lambda _: None)

    def _other_type(self, f: Format) -> str:
        return f" in {f}" if f.name != self.f.name else ""

    def _place(self, frame: FrameType) -> str:
        """Which element or row a function is called for, if a job calls it."""
        caller = frame.f_back
        job = caller.f_locals.get("self") if caller and module_of(caller) == Elements.__module__ else None
        if not isinstance(job, Elements | Rows):
            return ""
        self._items[job] += 1
        item = "table entry" if isinstance(job, Attempts) else "row" if job.shape[1:] > (1,) else "element"
        return f" of {item} {self._items[job] - 1}{self._other_type(job.f)}"

    def heading(self, frame: FrameType) -> bool:
        """Open the heading of a function's element, if it has one."""
        if place := self._place(frame):
            self.open(Step(0, f"{frame.f_code.co_name.strip('_')}{place}"))
        return bool(place)

    def _arithmetic(self, frame: FrameType, name: str) -> Tracer:
        values = [frame.f_locals[local] for local in frame.f_code.co_varnames[: frame.f_code.co_argcount]]
        f: Format = self.f if name == "saturate" else values.pop(0)
        is_plain = name in ("from_i8", "from_whole")
        operands = [_plain(value) if is_plain else f.raw_text(int(value)) for value in values]
        # Operators also count and index, in Cairo's integers.
        counts = isinstance(f, IntegerFormat) and f.name != self.f.name
        self.open(step := Step(0, f"{f}_{name}" if counts else name, operands), write=True)
        self._in_arithmetic = True

        def finish(result: int) -> None:
            step.result = str(result) if name == "to_i8" else f.raw_text(result)

        return self._until_return(finish)

    def _raw_sum(self, frame: FrameType) -> Tracer:
        """A sum that cannot overflow, whose total is a raw value and not a code."""
        f, total, term = (frame.f_locals[name] for name in ("f", "total", "term"))
        self.open(step := Step(0, "add", [str(total), f.raw_text(term)]), write=True)
        return self._until_return(lambda result: setattr(step, "result", str(result)))

    def _until_return(self, finish: Callable[[Any], object]) -> Tracer:
        def on_event(frame: FrameType, event: str, value: Any) -> Tracer:
            if event == "exception" and self._in_arithmetic and isinstance(value[1], CairoPanic):
                self._open[-1].panic, self.last_panic = value[1].message, value[1]
            elif event == "return":
                if value is not None:
                    finish(value)
                self._in_arithmetic = False
                self.close()
            return on_event

        return on_event

    def open(self, step: Step, *, write: bool = False) -> None:
        step.depth = len(self._open)
        self._open.append(step)
        for waiting in self._open[self._written :] if write else ():
            if len(self.steps) >= self._most:
                raise _Enough
            self.steps.append(waiting)
            self._written += 1

    def close(self) -> None:
        self._open.pop()
        self._written = min(self._written, len(self._open))


class _Function:
    """A call of one of `fixedpoint.functions`. These also compute on bare magnitudes, so each statement is a step."""

    def __init__(self, recorder: _Recorder, frame: FrameType) -> None:
        self._recorder, self._f = recorder, frame.f_locals.get("f", recorder.f)
        self._has_heading = recorder.heading(frame)
        self._statement: tuple[ast.stmt, Step] | None = None
        code = frame.f_code
        names = code.co_varnames[: code.co_argcount]
        operands = [f"{name}={text}" for name in names if (text := self._text(frame.f_locals[name]))]
        self._call = Step(0, code.co_name.strip("_"), operands)
        recorder.open(self._call, write=True)

    def _text(self, value: object) -> str | None:
        """A negative integer here is always a code. Formats and tables are not shown."""
        if isinstance(value, bool):
            return _plain(value)
        return self._f.raw_text(value) if isinstance(value, int) else None

    def on_event(self, frame: FrameType, event: str, value: Any) -> Tracer:
        if event == "exception":
            # Unless an arithmetic step or an inner statement has raised it, this statement has.
            if self._statement and isinstance(value[1], CairoPanic) and value[1] is not self._recorder.last_panic:
                self._recorder.last_panic = value[1]
                self._statement[1].panic = value[1].message
            self._end_statement(None)
            return self.on_event
        self._end_statement(frame)
        if event == "return":
            self._call.result = self._text(value)
            for _ in range(1 + self._has_heading):
                self._recorder.close()
        elif (nodes := nodes_at(frame.f_code.co_filename, frame.f_lineno)) and _is_shown(nodes):
            self._statement = nodes[-1], Step(0, _statement_text(frame.f_code, nodes[-1]))
            self._recorder.open(self._statement[1], write=True)
        return self.on_event

    def _end_statement(self, frame: FrameType | None) -> None:
        if self._statement:
            node, step = self._statement
            assigned = [n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
            texts = [self._text(frame.f_locals[name]) for name in assigned] if frame else []
            step.result = ", ".join(filter(None, texts)) or None
            self._statement = None
            self._recorder.close()


def _is_shown(nodes: list[ast.stmt]) -> bool:
    """A `for` loop's statements are left out, since its arithmetic steps tell all."""
    last = nodes[-1]
    computes = isinstance(last, ast.Return) and not isinstance(last.value, ast.Name)
    is_simple = computes or isinstance(last, ast.Assign | ast.AugAssign | ast.Expr)
    return is_simple and not any(isinstance(node, ast.For) for node in nodes)


def _statement_text(code: CodeType, node: ast.stmt) -> str:
    call = requirement(node)
    return f"require {text_of(code, call.args[1])}" if call else text_of(code, node)


def _plain(value: int) -> str:
    return str(value).lower()
