"""A port's process, which reads a case on each line and prints an answer on each line."""

import os
import select
import shlex
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic
from typing import Any, Self

import msgspec

from vectors.cases.case import Case
from vectors.cases.codec import encode_json
from vectors.checking.answers import Answer
from vectors.support.errors import BadInput
from vectors.support.text import brief, printable

_LONGEST_LINE_BYTES = 1 << 28
_KEPT_ERROR_BYTES = 4096
_SHOWN_ERROR_LINES = 12
_GRACE_SECONDS = 1.0  # The port has this long to end by itself.
_POLL_SECONDS = 0.1
_NOT_RUN = (126, 127)  # A shell ends with these when it cannot run or find a command.
_BYTE_ORDER_MARK = "\ufeff".encode()


class PortFailure(Exception):
    """The port gave no answer that could be checked. `case` is what it was asked, unless that is not to blame."""

    def __init__(self, problem: str, case: Case | None = None) -> None:
        super().__init__(printable(f"the port {problem}"))
        self.case = case


class Port:
    """A running command. Leaving the `with` block ends it, and whatever it has started."""

    def __init__(self, command: str | Sequence[str], timeout: float) -> None:
        if os.name != "posix":
            raise BadInput("running a port needs Linux, macOS or WSL")
        self._command = command if isinstance(command, str) else shlex.join(map(os.fspath, command))
        if not self._command.strip():
            raise BadInput("name the program that answers, such as 'node port.mjs'", "command")
        self._timeout = timeout
        self._answered = 0
        self._unread, self._errors = bytearray(), b""
        self._unsent = memoryview(b"")

    def __enter__(self) -> Self:
        pipe = subprocess.PIPE
        # In a session of its own, it and its children can be ended together.
        self._process = process = subprocess.Popen(
            self._command, shell=True, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
        )
        assert process.stdin and process.stdout and process.stderr
        self._input, self._output, self._error_output = process.stdin, process.stdout, process.stderr
        os.set_blocking(self._input.fileno(), False)
        return self

    def __exit__(self, *_: object) -> None:
        with self._process, suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    @property
    def errors(self) -> list[str]:
        """The last lines of its standard error."""
        lines = filter(str.strip, self._errors.decode(errors="replace").expandtabs().splitlines())
        return [printable(line[:200]) for line in lines][-_SHOWN_ERROR_LINES:]

    def ask(self, case: Case) -> dict[str, Any]:
        """The port's `ok`, `panic` or `unsupported`. It never sees the twin's. Raises `PortFailure`."""
        self._unsent = memoryview(encode_json({"id": case.id, **case.question}) + b"\n")
        self._exchange(0)
        if (line := self._line(self._timeout)) is None:
            raise self._silence(case)
        try:
            answer = _read_answer(line, case)
        except BadInput as error:
            raise PortFailure(f"printed {_shown(line)} in answer to {_named(case)}: {error}", case) from None
        if self._unsent:
            raise PortFailure(f"answered {_named(case)} before it had read it", case)
        self._answered += 1
        return answer

    def finish(self) -> None:
        """Close its input, so that it can end by itself. Raises `PortFailure` if it prints any more."""
        self._input.close()
        if line := self._line(_GRACE_SECONDS) or bytes(self._unread).strip():
            raise PortFailure(f"printed {_shown(line)} after its last answer; print one line for each case")

    def _line(self, seconds: float) -> bytes | None:
        """The next line that is not blank, or `None` if the time or the output ends first."""
        deadline, searched = monotonic() + seconds, 0
        while True:
            if (end := self._unread.find(b"\n", searched)) >= 0:
                line, searched = bytes(self._unread[:end]).removeprefix(_BYTE_ORDER_MARK).strip(), 0
                del self._unread[: end + 1]
                if line:
                    return line
            elif (searched := len(self._unread)) > _LONGEST_LINE_BYTES:
                raise PortFailure(f"printed a line of more than {_LONGEST_LINE_BYTES:,} bytes: {_shown(self._unread)}")
            elif self._output.closed or (left := deadline - monotonic()) <= 0:
                return None
            else:
                # A child of a port that has ended may hold the pipe open, so the wait is in short spells.
                has_ended = self._process.poll() is not None
                if not self._exchange(0 if has_ended else min(left, _POLL_SECONDS)) and has_ended:
                    return None

    def _exchange(self, seconds: float) -> bool:
        """Serve the pipes that become ready within some time, and tell whether any did."""
        outputs = [stream for stream in (self._output, self._error_output) if not stream.closed]
        poll = select.poll()  # `select.select` fails in a program that has over a thousand files open.
        for stream in outputs:
            poll.register(stream, select.POLLIN)
        if is_sending := bool(self._unsent) and not self._input.closed:
            poll.register(self._input, select.POLLOUT)
        ready = dict(poll.poll(seconds * 1000))
        # It is sent only what the pipe takes, since a port that does not read must not block us.
        if is_sending and self._input.fileno() in ready:
            try:
                self._unsent = self._unsent[self._input.write(self._unsent) or 0 :]
            except BrokenPipeError:
                self._unsent = self._unsent[:0]
        for stream in outputs:
            if stream.fileno() not in ready:
                continue
            if not (block := stream.read(1 << 16)):
                stream.close()
            elif stream is self._output:
                self._unread += block
            else:
                self._errors = (self._errors + block)[-_KEPT_ERROR_BYTES:]
        return bool(ready)

    def _silence(self, case: Case) -> PortFailure:
        """Find out why there is no answer."""
        if self._output.closed or self._process.poll() is not None:
            return self._ending(case)
        if self._unread.strip():
            return PortFailure(f"printed {_shown(self._unread)} and no line break in answer to {_named(case)}", case)
        waited = f"did not answer {_named(case)} within {self._timeout:g} s"
        self._input.close()
        if self._line(_GRACE_SECONDS) or self._unread.strip():
            advice = "answer each line as it comes, and flush the output after it"
            return PortFailure(f"{waited}, but did once its input was closed, so it seems to buffer: {advice}")
        return PortFailure(f"{waited}: it hangs, skips the case, or needs a longer --timeout", case)

    def _ending(self, case: Case) -> PortFailure:
        deadline = monotonic() + _GRACE_SECONDS
        while not self._error_output.closed and (left := deadline - monotonic()) > 0:
            self._exchange(left)
        try:
            status = self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            return PortFailure(f"closed its output before it answered {_named(case)}", case)
        if status in _NOT_RUN and not self._answered:
            return PortFailure(f"could not start: {self.errors[-1] if self.errors else brief(self._command)}")
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        printed = f", having printed {_shown(self._unread)} and no line break" if self._unread.strip() else ""
        if not self._answered:
            return PortFailure(f"{how} before its first answer, to {_named(case)}{printed}", case)
        advice = "; it must read lines until its input ends" if status == 0 else ""
        return PortFailure(f"{how} before it answered {_named(case)}{printed}{advice}", case)


def _read_answer(line: bytes, case: Case) -> dict[str, Any]:
    try:
        value = msgspec.json.decode(line, type=dict[str, Any])
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise BadInput("expected a JSON object on one line; logs belong on standard error") from None
    answer = Answer.from_json({"id": case.id, **value})  # Only one case is open, so the id may be left out.
    if answer.id.lower() != case.id.lower():
        raise BadInput("this is not the case's id; print one line for each case")
    if difference := answer.other_question(case):
        raise BadInput(str(difference))
    return answer.answer


def _named(case: Case) -> str:
    return f"{case.op} {case.dtype} case {case.id}"


def _shown(printed: bytes | bytearray) -> str:
    return brief(printed[:100].decode(errors="replace"))
