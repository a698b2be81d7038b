"""`fpvec` as a process: its output, its status and its manners."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

import vectors
from tests.support import ROOT, fpvec, python

CASE = {"op": "fp.mul", "dtype": "fp16x16", "args": {"a": "-1", "b": "1"}}

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits and signals")
UNSUPPORTED = {"op": "fp.erf", "dtype": "cubit_f64", "args": {"a": "1"}}


def lines(*cases):
    return "".join(f"{json.dumps(case)}\n" for case in cases)


def capped(name, limit):
    import resource

    return lambda: resource.setrlimit(getattr(resource, name), (limit, limit))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_generate_then_check_with_the_same_bytes_every_time(tmp_path):
    for out, hash_seed in (("v", "1"), ("w", "2")):
        run = fpvec("generate", "tensor.qlinear_concat", "--out", out, cwd=tmp_path, env={"PYTHONHASHSEED": hash_seed})
        assert (run.returncode, run.stderr) == (0, "")
    assert contents(tmp_path / "v") == contents(tmp_path / "w")
    assert fpvec("check", "v", cwd=tmp_path).returncode == 0


def test_eval_answers_each_case_in_order():
    cases = [CASE | {"ok": "7"}, CASE | {"op": "fp.div", "args": {"a": "1", "b": "0"}}, UNSUPPORTED]
    run = fpvec("eval", stdin=lines(*cases))
    first, second, third = map(json.loads, run.stdout.splitlines())
    assert (run.returncode, first["id"], first["ok"], second["panic"]) == (0, "d8d8d4e082d1ba42", "-0", "Division by 0")
    assert "no implementation" in third["unsupported"]


def test_a_mismatch_shows_index_raw_values_decimals_and_distance():
    def tensor(*data):
        return {"dtype": "fp16x16", "shape": [1, 2], "data": data}

    case = {"op": "tensor.add", "dtype": "fp16x16", "args": {"lhs": tensor("1", "65536"), "rhs": tensor("1", "32768")}}
    run = fpvec("check", "-", stdin=lines(case | {"ok": tensor("2", "81920")}))
    assert run.returncode == 1
    assert "index [0, 1]: expected 98304 (1.5), got 81920 (1.25), distance 16384" in run.stdout


@pytest.mark.parametrize(
    ("case", "status"),
    [(CASE | {"ok": "-0"}, 0), (CASE | {"ok": "0"}, 1), (UNSUPPORTED | {"ok": "0"}, 1), (CASE, 2)],
)
def test_the_status_of_check(case, status):
    assert fpvec("check", stdin=lines(case)).returncode == status


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "absent.json"],
        ["check", "."],
        ["eval", "."],
        ["genrate"],
        ["generate", "fp.mul"],
        ["generate", "fp.mul", "--level", "[bold]\n", "--out", "v"],
        ["generate", "fp.mul", "--out", "-"],
        ["check", "--junit", ".", "--force"],
        ["generate", "qlinear_konkat", "--out", "v"],
        ["generate", "nn.relu", "--dtype", "bool", "--out", "v"],
        ["generate", "fp.mul", "nn.relu", "--dtype", "i32", "--out", "v"],
        ["generate", "fp.mul", "--level", "9", "--out", "v"],
        ["generate", "tensor.add", "--shape", "2,x", "--out", "v"],
        ["generate", "tensor.add", "--shape", "99999,99999", "--out", "v"],
    ],
    ids=" ".join,
)
def test_bad_input_gets_one_line_and_status_2(tmp_path, arguments):
    run = fpvec(*arguments, cwd=tmp_path)
    assert (run.returncode, run.stdout, run.stderr.count("\n"), contents(tmp_path)) == (2, "", 1, {})


def test_ops_lists_types():
    report = json.loads(fpvec("ops", "qlinear_concat", "--json").stdout)
    (row,) = report["operators"]
    assert "fp16x16" in row["types"]
    assert "fp16x16wide" in row["refused"]


def test_the_version_is_that_of_the_package():
    run = fpvec("--version")
    assert (run.returncode, run.stdout) == (0, f"fpvec {vectors.__version__}\n")


def test_checking_loads_no_recipe():
    program = "import sys; from vectors import cli\ntry: cli.main()\nfinally: print(*sys.modules)"
    run = python("-c", program, "check", stdin=lines(CASE | {"ok": "0"}))
    assert "vectors.faults" in run.stdout
    assert "recipes" not in run.stdout


def test_a_closed_pipe_ends_quietly(tmp_path):
    (tmp_path / "cases").write_text(lines(CASE) * 20_000)
    command = [sys.executable, "-m", "vectors", "eval", tmp_path / "cases"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_the_help_starts_with_what_a_newcomer_needs():
    names = re.findall(r"^\W (\w+)  ", fpvec("--help").stdout, re.M)
    assert (names[:3], len(names)) == (["generate", "check", "eval"], 15)


@posix_only
def test_a_terminal_is_told_to_paste_and_one_end_of_input_is_enough():
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"\x04")
    command = [sys.executable, "-m", "vectors", "eval"]
    run = subprocess.run(command, cwd=ROOT, stdin=terminal, capture_output=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert (run.returncode, b"Ctrl-D" in run.stderr) == (0, True)


def test_text_that_the_locale_lacks_is_escaped():
    run = fpvec("check", stdin=lines(CASE | {"id": "\u2603", "ok": "5"}), env={"PYTHONIOENCODING": "ascii"})
    assert (run.returncode, run.stderr) == (1, "")
    assert "case \\u2603" in run.stdout


@posix_only
def test_a_pipe_or_a_link_is_never_read_or_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    for name in ("pipe", "link"):
        run = fpvec("check", "--junit", name, "--force", stdin=lines(CASE | {"ok": "-0"}), cwd=tmp_path)
        assert (run.returncode, (tmp_path / name).is_fifo()) == (2, True)


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_quietly_and_leaves_no_draft(tmp_path, number):
    command = [sys.executable, "-m", "vectors", "generate", "fp.mul", "--level", "3", "--out", tmp_path]
    # A shell's background job inherits an ignored SIGINT.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, preexec_fn=heeding) as process:
        while process.poll() is None and not any(tmp_path.rglob("*.part")):
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.stderr.read(), process.wait(), contents(tmp_path)) == (b"", 128 + number, {})


def test_an_unexpected_exception_has_a_status_of_its_own():
    run = python("-c", "from vectors import cli; cli.run_command = lambda _: [][0]; cli.main()")
    assert (run.returncode, run.stderr.count("\n")) == (70, 1)
    assert "IndexError" in run.stderr


def test_the_arguments_for_a_refused_type_are_still_read():
    case = {"op": "tensor.exp", "dtype": "bool", "args": {"self": "garbage"}, "panic": "not supported!"}
    assert fpvec("check", stdin=lines(case)).returncode == 2


def empty(*shape):
    return {"dtype": "fp16x16", "shape": shape, "data": []}


HUGE = {
    "tensor.constant_of_shape": {"shape": [60000, 60000], "value": "1"},
    "tensor.matmul": {"self": empty(60000, 0), "other": empty(0, 60000)},
    "tensor.range": {"start": "0", "end": "4000000000", "step": "1"},
    "tensor.reduce_sum": {"self": empty(60000, 0, 60000), "axes": [1], "keepdims": None, "noop_with_empty_axes": None},
}


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("op", HUGE)
def test_a_short_case_cannot_ask_for_a_huge_tensor(op):
    case = {"op": op, "dtype": "fp16x16", "args": HUGE[op]}
    run = fpvec("eval", stdin=lines(case), env={"OPENBLAS_NUM_THREADS": "1"}, preexec_fn=capped("RLIMIT_AS", 1 << 29))
    assert run.returncode == 2
    assert "past the limit" in run.stderr


@posix_only
def test_a_full_disk_leaves_earlier_files_whole(tmp_path):
    generate = ["generate", "tensor.add", "--dtype", "i8", "--out", tmp_path]
    assert fpvec(*generate).returncode == 0
    before = contents(tmp_path)
    run = fpvec(*generate, "--level", "2", preexec_fn=capped("RLIMIT_FSIZE", 100_000))
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert contents(tmp_path) == before
