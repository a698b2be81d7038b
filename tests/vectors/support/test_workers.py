"""Several processes give what one gives: the same bytes, reports and errors, and nothing left behind."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from textwrap import dedent

import pytest

import vectors
from tests.support import ROOT, python
from tests.vectors.cli.test_command import capped, contents
from vectors.support import workers

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs fork, /proc and Linux's resource limits"),
]

# Every job gets two workers, however small it is and however many cores there are.
EAGER = """
from vectors.support import workers
workers.MOST_WORKERS, workers.SECONDS_PER_WORKER, workers._BATCH_SECONDS = 2, {"fork": 1e-9, "spawn": 1e-9}, 1e-9
"""
each_method = pytest.mark.parametrize("method", ["fork", "spawn"])
SUITES = ("fp.mul", "fp.div", "tensor.add", "--dtype", "fp16x16,fp64x64")


def command(method, *arguments):
    program = f"{EAGER}workers.start_method = lambda: {method!r}\nfrom vectors import cli\ncli.main()"
    return ["-c", program, *map(str, arguments)]


def ending(method, *arguments, **options):
    run = python(*command(method, *arguments), **options)
    return run.returncode, run.stdout, run.stderr


def run_program(folder, text):
    (folder / "program.py").write_text(EAGER + dedent(text))
    run = python("program.py", cwd=folder)
    assert (run.returncode, run.stderr) == (0, "")
    return run.stdout


@pytest.fixture
def v(tmp_path):
    vectors.write(vectors.suites(*SUITES[:3], dtype=SUITES[-1]), tmp_path / "v")
    return tmp_path / "v"


@each_method
def test_generating_gives_the_same_bytes(v, tmp_path, method):
    assert ending(method, "generate", *SUITES, "--out", tmp_path / "w")[::2] == (0, "")
    assert contents(tmp_path / "w") == contents(v)


def spoil(path, **fields):
    document = json.loads(path.read_text())
    for case in document["cases"][5::4]:
        if "ok" in case:
            del case["ok"]
            case |= fields
    path.write_text(json.dumps(document))


@each_method
@pytest.mark.parametrize("has_bad_input", [False, True])
def test_checking_gives_the_same_report(v, tmp_path, method, has_bad_input):
    spoil(v / "fp.div/fp64x64.json", ok="7")
    spoil(v / "fp.mul/fp16x16.json", unsupported="not yet")
    spoil(v / "fp.mul/fp64x64.json", ok="x" if has_bad_input else "-0")
    spoil(v / "tensor.add/fp16x16.json", panic=7 if has_bad_input else "no")

    def outcome(method):
        with_junit = ending(method, "check", v, "--most", 30, "--junit", tmp_path / "j.xml")
        return ending(method, "check", *sorted(v.glob("*/")), "--json"), with_junit, (tmp_path / "j.xml").read_text()

    assert (alone := outcome(None)) == outcome(method)
    assert alone[0][0] == 1 + has_bad_input


@each_method
def test_a_pipe_among_the_files_is_read_once(v, method):
    case = '{"op":"fp.mul","dtype":"fp16x16","args":{"a":"-1","b":"1"},"ok":"-0"}'
    for name in ("-", "/dev/stdin"):
        status, report, _ = ending(method, "check", v, name, stdin=case)
        assert (status, int(report.split()[0])) == (0, vectors.check(vectors.load(v)).total + 1)


@each_method
def test_a_full_disk_leaves_the_earlier_files(v, method):
    before, full = contents(v), capped("RLIMIT_FSIZE", 100_000)
    arguments = ("generate", *SUITES, "--count", 600, "--out", v)
    assert ending(method, *arguments, preexec_fn=full) == (2, "", "fpvec: File too large\n")
    assert contents(v) == before


def running(group):
    """The processes of a group that have not ended."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, its_group = path.read_text().rpartition(")")[2].split()[:3]
            found += [path.parent.name] * (int(its_group) == group and state != "Z")
    return found


@each_method
@pytest.mark.parametrize(
    ("send", "name"), [(os.killpg, "SIGINT"), (os.killpg, "SIGHUP"), (os.kill, "SIGTERM"), (os.kill, "SIGKILL")]
)
def test_a_signal_ends_the_workers_too(tmp_path, tmp_path_factory, monkeypatch, method, send, name):
    number = signal.Signals[name]
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path_factory.mktemp("scratch")))
    arguments = [sys.executable, *command(method, "generate", *SUITES, "--level", 3, "--out", tmp_path)]
    heeding = partial(signal.signal, signal.SIGHUP if name == "SIGHUP" else signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(arguments, cwd=ROOT, stderr=subprocess.PIPE, preexec_fn=heeding, process_group=0) as process:
        while process.poll() is None and len(list(tmp_path.rglob("*.part"))) < 2:
            time.sleep(0.01)
        assert len(running(process.pid)) >= 3
        send(process.pid, number)
        errors = process.communicate(timeout=60)[1]  # This waits for every process that holds the pipe.
    assert list(scratch.glob("fpvec-*")) == []
    if number != signal.SIGKILL:
        assert (process.returncode, errors, list(tmp_path.iterdir())) == (128 + number, b"", [])


def test_a_job_that_a_worker_cannot_do_is_left_to_the_caller(tmp_path):
    program = """
    import multiprocessing, os, threading
    def work(job, advance):
        advance(10)
        return os._exit(1) if job == "dies" else 1 // job

    for jobs in ([1, 0, lambda: "cannot be pickled", 2, -1], ["dies", "dies", 1, 2]):
        steps = []
        with workers.in_workers(work, jobs, [1] * len(jobs), steps.append) as results:
            print(*results, sum(steps) >= 10, multiprocessing.active_children() != [])
    print(threading.active_count())
    """
    expected = "1 None None 0 -1 True True\nNone None None None True False\n1\n"
    assert run_program(tmp_path, program) == expected


def test_workers_start_after_our_threads_have_run_and_under_the_default_start_method(tmp_path):
    program = """
    import multiprocessing, os, threading
    from fixedpoint.execution import threads
    def work(job, advance):
        return os.getpid()

    multiprocessing.get_start_method()  # This fixes the default, which is not fork from Python 3.14.
    threads.CORES = 2
    for _ in range(2):
        threads.share(lambda start, stop: False, 8, 2)
        print(threading.active_count())
        with workers.in_workers(work, [1, 2], [1, 1]) as results:
            print(all(pid not in (None, os.getpid()) for pid in results))
    """
    assert run_program(tmp_path, program) == "2\nTrue\n2\nTrue\n"


def test_a_system_that_allows_no_process_leaves_every_job_to_the_caller(tmp_path):
    program = """
    import os
    def fork():
        raise BlockingIOError
    os.fork = fork
    with workers.in_workers(max, [1, 2], [1, 1]) as results:
        print(*results)
    """
    assert run_program(tmp_path, program) == "None None\n"


@pytest.mark.parametrize(("method", "processes"), [("fork", 2), ("spawn", 1)])
def test_a_program_s_own_operator_and_recipe_are_used_and_it_runs_once(tmp_path, method, processes):
    program = f"""
    import multiprocessing, os
    import vectors
    from ops import Tensor
    from ops.registry import NUMBERS, operator
    from vectors.generating.recipes.registry import random_inputs

    multiprocessing.set_start_method({method!r})

    @operator("tensor", NUMBERS)
    def square(x: Tensor, /) -> Tensor:
        open(f"{{os.getpid()}}.pid", "w").close()
        return x * x

    @random_inputs("tensor.square")
    def _(draw):
        return [draw.tensor([11])]

    vectors.write(vectors.suites("tensor.square", dtype="fp16x16,i32"), "v")
    print(sum(name.endswith(".pid") for name in os.listdir()), vectors.check(vectors.load("v")).passed)
    print({{case.ok["shape"][0] for case in vectors.load("v")}})
    """
    assert run_program(tmp_path, program) == f"{processes} 64\n{{11}}\n"


def test_only_the_command_spawns_or_forks_among_threads(monkeypatch):
    monkeypatch.setattr("threading.active_count", lambda: 2)
    monkeypatch.setattr("multiprocessing.get_start_method", lambda allow_none: None)
    for platform, method in (("linux", "fork"), ("darwin", "spawn")):
        monkeypatch.setattr(sys, "platform", platform)
        for file, is_command in (("/bin/fpvec", True), ("/lib/vectors/__main__.py", True), ("/my/fpvec.py", False)):
            monkeypatch.setattr(sys.modules["__main__"], "__file__", file, raising=False)
            assert workers.start_method() == (method if is_command else None)


def test_a_small_job_starts_no_worker(v, monkeypatch):
    monkeypatch.delattr(workers, "start_method")
    vectors.write(vectors.suites("fp.mul"), v)
    assert vectors.check(vectors.load(v)).ok


def test_cases_that_were_already_read_are_not_checked(v):
    total, cases = vectors.check(vectors.load(v)).total, vectors.load(v)
    next(cases)
    assert (vectors.check(cases).total, list(cases)) == (total - 1, [])
