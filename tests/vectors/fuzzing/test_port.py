"""Ports that break the protocol, and what is left of them afterwards."""

import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from tests.support import ROOT
from vectors import BadInput, Case
from vectors.fuzzing import fuzz
from vectors.fuzzing.port import Port, PortFailure

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's shell and its list of processes")

CASE = Case("fp.abs", "fp16x16", {"a": "-1"})
ANSWER = """echo '{"ok":"1"}'"""


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr("vectors.fuzzing.port._GRACE_SECONDS", 0.4)


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def has_ended(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:  # noqa: PTH123
            return status.read().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.mark.parametrize(
    "command",
    [
        f"read line; {ANSWER}",
        r"""read line; printf '\357\273\277\r\n\n {"ok": "1"} \r\n'""",
        f"""read line; echo '{{"id":"{CASE.id.upper()}","ok":"1"}}'""",
        """sed -u 's/}$/,"ok":"1","flags":[]}/'""",
        f"head -c 300000 /dev/zero >&2; read line; {ANSWER}; exec sleep 60",
        ["sh", "-c", f"read line; {ANSWER}"],
    ],
)
def test_ways_to_answer(command):
    with Port(command, 60) as port:
        assert port.ask(CASE) == {"ok": "1"}
        port.finish()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("no-such-port --fast", "could not start: .*no-such-port.*not found"),
        ("/", "could not start"),
        ("true", "ended with status 0 before its first answer"),
        (f"read line; {ANSWER}", "ended with status 0 before it answered fp.abs .* must read lines until"),
        (f"read line; {ANSWER}; exit 3", "ended with status 3 before it answered fp.abs fp16x16 case"),
        ("sleep 60 & exit 3", "ended with status 3"),
        ("kill -KILL $$", "killed by signal 9"),
        ("exec sleep 60 >&-", "closed its output"),
        ("printf '{\"ok\":'", "having printed '{\"ok\":' and no line break"),
        ("yes", "printed 'y' .* logs belong on standard error"),
        (r"printf '\033[2J\377\n'", r"printed '\\x1b\[2J"),
        ("echo '[1]'", "expected a JSON object"),
        ("cat", "there is no answer"),
        ("""echo '{"result":"1"}'""", "result: unknown field"),
        ("""echo '{"ok":"1","panic":"no"}'""", "a case has one answer"),
        ("""echo '{"id":"7","ok":"1"}'""", "not the case's id"),
        ("""echo '{"args":{"a":"1"},"ok":"1"}'""", "an answer to another case"),
        (f"{ANSWER}; {ANSWER}; {ANSWER}; cat > /dev/null", "after its last answer"),
    ],
)
def test_a_failure_names_its_cause(command, message):
    with pytest.raises(PortFailure, match=message), Port(command, 60) as port:
        port.ask(CASE)
        port.ask(CASE)
        port.finish()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sleep 60", "within 0.3 s: it hangs"),
        ("yes ''", "it hangs"),
        ("yes >&2", "it hangs"),
        ("""sed 's/}$/,"ok":"1"}/'""", "seems to buffer.*flush"),
        ("printf '{}'; sleep 60", "no line break"),
    ],
)
def test_silence_is_told_apart(command, message):
    with pytest.raises(PortFailure, match=message), Port(command, 0.3) as port:
        port.ask(CASE)


def test_a_case_may_be_longer_than_a_pipe_holds():
    tensor = {"dtype": "i32", "shape": [100_000], "data": ["1"] * 100_000}
    case = Case("tensor.abs", "i32", {"self": tensor})
    with Port(f"head -n 1 > /dev/null; {ANSWER}", 60) as port:
        assert port.ask(case) == {"ok": "1"}
    with pytest.raises(PortFailure, match="it hangs"), Port("sleep 60", 0.1) as port:
        port.ask(case)


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr("vectors.fuzzing.port._LONGEST_LINE_BYTES", 100_000)
    with pytest.raises(PortFailure, match="a line of more than"), Port("cat /dev/zero", 60) as port:
        port.ask(CASE)


def test_an_empty_command_is_refused():
    with pytest.raises(BadInput, match="name the program"):
        fuzz("fp.abs", command=" ")


def stubborn(file):
    """A port whose child ignores SIGTERM, and leaves its process id in a file."""
    return f"trap '' TERM HUP INT; sleep 600 & echo $! > {shlex.quote(str(file))}"


def test_the_children_of_a_port_end_with_it(tmp_path):
    with Port(f"{stubborn(tmp_path / 'pid')}; {ANSWER}; wait", 60) as port:
        port.ask(CASE)
        assert not has_ended(child := int((tmp_path / "pid").read_text()))
    assert soon(lambda: has_ended(child))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_to_the_command_ends_the_port(name, tmp_path):
    file, number = tmp_path / "pid", getattr(signal, name)
    port = f"read line; {stubborn(file)}; wait"
    command = [sys.executable, "-m", "vectors", "fuzz", "fp.abs", "--command", port, "--timeout", "600"]
    with subprocess.Popen(
        command, env=os.environ | {"PYTHONPATH": str(ROOT)}, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as run:
        assert soon(lambda: file.exists() and file.read_text())
        run.send_signal(number)
    assert run.returncode == 128 + number
    assert soon(lambda: has_ended(int(file.read_text())))


def test_a_port_is_asked_while_a_thousand_files_are_open():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] < 2000:
        pytest.skip("this system allows too few open files")
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (2000, limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        with Port(f"read line; {ANSWER}", 60) as port:
            assert port.ask(CASE) == {"ok": "1"}
