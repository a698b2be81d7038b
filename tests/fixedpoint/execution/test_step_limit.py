"""A loop that never ends meets the same limit at both speeds and in every command."""

import json
import os
import signal
import subprocess
import sys

import pytest

import ops
from fixedpoint import CairoPanic, FP16x16, TooManySteps, running
from fixedpoint.execution import step_limit
from ops import Tensor
from tests.support import ROOT, python

F = FP16x16
SPEEDS = pytest.mark.parametrize("speed", ["plain", "compiled"])


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(step_limit, "MAX_STEPS", 60)


def by_for(x):
    for _ in range(int(x)):
        x = max(
            x,
            x - 1,
        )
    return x


def by_while(x):
    while x > 0 and x < 1000:
        x -= 1
    return x


def by_break(x):
    while True:
        if x < 1:
            break
        x -= 1
    return x


def by_continue(x):
    while x > 0:
        x -= 1
        if x > 9:
            continue
        x += 0
    return x


def in_helpers(x):
    return by_for(x - 30) + by_while(F.from_int(30))


def by_comprehension(x):
    return [x for _ in range(int(x))][-1]


def by_recursion(x):
    return by_recursion(x - 1) if x > 0 else x


@SPEEDS
@pytest.mark.parametrize(
    "function", [by_for, by_while, by_break, by_continue, in_helpers, by_comprehension, by_recursion]
)
def test_the_limit_is_exact(function, speed):
    vectorized = ops.vectorize(function)
    with running(speed):
        assert vectorized(Tensor.from_float([31, 60] * 3, F))[1] == function(F.from_int(60))
        with pytest.raises(TooManySteps, match=r"test_step_limit.py:\d+: .* after 60 steps for FP16x16\(3997696, "):
            vectorized.attempt(Tensor.from_float([31, 61, 62] * 2, F))


@SPEEDS
def test_the_earlier_of_a_panic_and_an_endless_loop_is_raised(speed):
    vectorized = ops.vectorize(lambda x: by_break(x.sqrt()))
    with running(speed):
        with pytest.raises(CairoPanic, match=r"element \[1\]"):
            vectorized(Tensor.from_float([1, -1, 9999, 1], F))
        with pytest.raises(TooManySteps):
            vectorized(Tensor.from_float([1, 9999, -1, 1], F))


@pytest.mark.parametrize(
    "loop",
    [
        "while True: pass",
        "while True:\n  pass",
        "while True:\n  continue",
        "while x: x += 0",
        "any(x < 0 for _ in iter(int, 1))",
        "while True:\n  try: x / 0\n  except Exception: continue",
        "while True:\n  try:\n   while x: x += 0\n  except: pass",
        "def spin(y):\n  while y: y += 0\n while True:\n  try: spin(x)\n  except BaseException as error: continue",
        "while 1:" + "\n  x = x + 0" * 99,
    ],
    ids=range(9),
)
def test_every_form_of_loop_is_stopped(loop):
    exec(f"def stuck(x):\n {loop}\n return x", names := {})
    with pytest.raises(TooManySteps):
        ops.vectorize(names["stuck"])(Tensor.from_float([1] * 9, F))


@pytest.mark.parametrize("call", ["x.spin()", "stuck.spin(x)", "globals()['spin'](x)", "getattr(x, 'sp' + 'in')()"])
def test_a_loop_is_stopped_however_it_is_reached(call, monkeypatch):
    exec(f"def stuck(x): return {call}", names := {"spin": by_break})
    monkeypatch.setattr(names["stuck"] if call.startswith("stuck") else F, "spin", by_break, raising=False)
    with pytest.raises(TooManySteps):
        ops.vectorize(names["stuck"])(Tensor.from_float([99] * 9, F))


def test_a_function_cannot_catch_the_limit():
    def stubborn(x):
        try:
            return by_break(x)
        except BaseException:
            return x

    with pytest.raises(TooManySteps):
        ops.vectorize(stubborn)(Tensor.from_float([99], F))


def test_a_truth_meets_the_limit(tmp_path):
    (tmp_path / "f.py").write_text("def same(x): return x\ndef truth(x):\n while True: x += 0")
    arguments = ["accuracy", "f.py:same", "--dtype", "fp16x16", "--truth", "f.py:truth", "--samples", "9"]
    result = python("-c", COMMAND, *arguments, cwd=tmp_path)
    assert (result.returncode, "has not ended after 500 steps" in result.stderr) == (2, True)


NEWTON = """
from fixedpoint import FP16x16 as F
def root(x: F) -> F:
    guess = x
    while True:
        better = (guess + x / guess) / 2
        if better == guess:
            return guess
        guess = better
"""
COMMAND = """
from fixedpoint.execution import step_limit
from vectors.cli import main
step_limit.MAX_STEPS = 500
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "eval f.py:root",
        "eval f.py:root --steps",
        "check f.py:root cases.jsonl",
        "cairo f.py:root cases.jsonl --function a::root --out t",
        "accuracy f.py:root --range x=3.9999:4",
        "generate f.py:root --range x=3.9999:4 --level 3 --out v",
    ],
)
def test_every_command_meets_the_limit(command, tmp_path):
    case = json.dumps({"op": "own.root", "dtype": "fp16x16", "args": {"x": "262140"}, "ok": "131071"})
    (tmp_path / "f.py").write_text(NEWTON)
    (tmp_path / "cases.jsonl").write_text(case)
    result = python("-c", COMMAND, *command.split(), stdin=case, cwd=tmp_path)
    assert result.returncode == 2
    assert "f.py:" in result.stderr
    assert "has not ended after 500 steps for x=3.9999" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_long_kernel(number):
    program = f"""
import signal, sys, ops, numpy as np
from fixedpoint import FP16x16, running
signal.signal({int(number)}, lambda *_: sys.exit(7))
@ops.vectorize
def slow(x: FP16x16) -> FP16x16:
    for _ in range(200_000):
        x = (x + 3).sqrt()
    return x
x = ops.Tensor.from_float(np.ones(1_000_000), "fp16x16")
assert slow.why_plain(x) is None
from fixedpoint.execution.user_functions import Calls
run = Calls._share
Calls._share = lambda *arguments: print(flush=True) or run(*arguments)
with running("compiled"):
    slow(x)
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, env=environment) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(number)
            assert process.wait(60) == 7  # The whole call would take hours.
        finally:
            process.kill()


def test_a_module_that_is_named_as_one_of_pythons_is_the_users():
    module = {"__name__": "sched", "__file__": "/mine/sched.py"}
    exec("def slow(x):\n    for _ in range(99):\n        x += 0\n    return x", module)
    with pytest.raises(TooManySteps):
        step_limit.StepCounter().run(module["slow"], 1)
