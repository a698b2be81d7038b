"""The steps of a case."""

import json
import sys

import pytest

import vectors
from fixedpoint import FP16x16
from ops.registry import OPERATORS
from ops.sweeps import SWEPT
from tests.support import fpvec
from vectors import Case
from vectors.porting import steps

ONE = 1 << 16
EXACT = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: (abs(a * b) >> 16) * (-1 if a * b < 0 else 1),
    "div": lambda a, b: (abs(a << 16) // abs(b)) * (-1 if a * b < 0 else 1),
}


def tensor(*data, dtype="fp16x16"):
    return {"dtype": dtype, "shape": [len(data)], "data": list(map(str, data))}


def lines(op, **args):
    return [line[2:] for line in str(steps(Case(op, "fp16x16", args))).splitlines()[1:]]


def test_a_dot_product():
    assert lines("tensor.matmul", self=tensor(-1, 3 * ONE), other=tensor(1, 5))[:-1] == [
        "dot",
        "  mul(-1, 1) = -0",
        "  add(0, -0) = 0",
        "  mul(196608, 5) = 15",
        "  add(0, 15) = 15",
    ]


def test_quantizing_tells_an_i8_from_a_raw_value():
    shown = lines(
        "tensor.qlinear_concat",
        tensors=[tensor(-3, dtype="i8"), tensor(100, dtype="i8")],
        scales=[tensor(ONE), tensor(2 * ONE)],
        zero_points=[tensor(0), tensor(0)],
        y_scale=tensor(ONE),
        y_zero_point=tensor(0),
        axis=0,
    )
    assert shown[1] == "  from_i8(-3) = -196608"
    assert "    to_i8(-196608) = -3" in shown
    assert shown[-3:-1] == ["    saturated(13107200, -8388608, 8323072) = 8323072", "    to_i8(8323072) = 127"]


def test_softmax_shows_its_sums_and_its_wide_type():
    shown = lines("nn.softmax", tensor=tensor(0, ONE))
    at = shown.index("sum, in fp16x16wide")
    assert shown[at + 2 : at + 4] == ["    add(0, 65536) = 65536", "    add(65536, 178142) = 243678"]
    assert "  div(178142, 243678) = 47910" in shown


def test_a_sine_shows_its_reduced_angle_and_where_it_panics():
    shown = lines("fp.sin", a=str(-411775 - 62310))
    assert shown[:2] == ["sin(a=-474085)", "  interpolate(x=62310) panics with 'u32_sub Overflow'"]
    assert shown[2].startswith("panic: 'u32_sub Overflow'")


def test_a_sine_at_the_start_of_a_slot():
    assert lines("fp.sin", a="402") == [
        "sin(a=402) = 402",
        "  interpolate(x=402) = 402",
        "    div(0, 402) = 0",
        "    mul(0, 402) = 0",
        "    add(0, 402) = 402",
        'ok: "402"',
    ]


def test_a_function_that_takes_no_arithmetic_step():
    assert lines("tensor.sqrt", self=tensor(4 * ONE, 0))[:-1] == ["sqrt(a=262144) = 131072", "sqrt(a=0) = 0"]


@pytest.mark.parametrize("op", ["fp.exp", "fp.cosh", "nn.softmax", "nn.conv", "tensor.resize", "ml.svm_regressor"])
def test_every_step_is_true(op):
    cases = list(vectors.generate(op, dtype="fp16x16"))[-8:]
    taken = [step for case in cases for step in steps(case, most=200).steps if step.what in EXACT and step.result]
    taken = [step for step in taken if not step.dtype]
    assert taken
    assert [step for step in taken if EXACT[step.what](*map(int, step.operands)) != int(step.result)] == []


@pytest.mark.slow
def test_any_operator_can_be_recorded():
    for op in OPERATORS.keys() - SWEPT.keys():
        for case in list(vectors.generate(op, dtype=OPERATORS[op].types[-1]))[::16]:
            assert steps(case, most=100).answer == case.answer


def test_most_cuts_the_steps_and_not_the_answer():
    case, profiler = Case("tensor.exp", "fp16x16", {"self": tensor(*range(900))}), sys.getprofile()
    report = steps(case, most=7)
    assert (len(report.steps), report.notes) == (7, ["... and more than these 7 steps"])
    assert report.answer == case.answered().answer
    assert sys.getprofile() is profiler


def test_a_sweep_shows_its_first_input():
    report = steps(Case("sweep.sin", "fp16x16", {"first": "402", "count": 2**31}))
    assert (report.op, report.answer) == ("fp.sin", {"ok": "402"})
    assert "only the first input" in str(report)


def test_a_user_s_function():
    def price(x: FP16x16) -> FP16x16:
        return x * x + FP16x16.ONE()

    question = {"op": "own.price", "dtype": "fp16x16", "args": {"x": "131072"}}
    case = Case.from_json(question | {"signature": "(x: fp16x16) -> fp16x16", "ok": "327680"})
    assert "no steps: only its Python function can tell" in str(steps(case))
    case = case.bound_to(vectors.functions.OwnFunction(price).operator)
    assert list(map(str, steps(case).steps)) == ["mul(131072, 131072) = 262144", "add(262144, 65536) = 327680"]
    assert len(steps(case, most=1).steps) == 1


def test_the_command_s_json():
    case = {"op": "fp.div", "dtype": "fp16x16", "args": {"a": "1", "b": "-0"}}
    report = json.loads(fpvec("eval", "--steps", "--json", stdin=json.dumps(case)).stdout)
    assert report["steps"] == [{"depth": 0, "what": "div", "operands": ["1", "-0"], "panic": "Division by 0"}]
