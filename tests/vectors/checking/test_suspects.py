"""Explaining mismatches. The wrong answers here are computed without the catalogue."""

import json
from itertools import pairwise

import numpy as np
import pytest

import ops
import vectors
from fixedpoint import FP16x16
from fixedpoint.formats import I8
from ops import Tensor
from ops.registry import OPERATORS
from tests.support import fpvec
from vectors import Case
from vectors.cases import codec
from vectors.checking.checker import check_case
from vectors.faults import FAULTS, alterations, quantized

F = FP16x16.format
RANDOM = np.random.default_rng(0)


def fixed(raw):
    return Tensor.from_raw(np.asarray(raw), F)


def explained(op, arguments, result):
    case = Case.of(OPERATORS[op], F, arguments)
    return check_case(case.with_answer({"ok": codec.encode_tensor(result)}))


def names(finding):
    return [suspect.name for suspect in finding.suspects]


def raw(*shape):
    return RANDOM.integers(-300_000, 300_000, shape)


@pytest.mark.parametrize("size", [40, 20_000])
def test_a_suspect_must_account_for_every_element(size):
    a, b = raw(size), raw(size)
    floored = a * b >> 16
    assert names(explained("tensor.mul", [fixed(a), fixed(b)], fixed(floored)))[0] == "Floors"
    for wrong in (floored[-2] + 5, ops.mul(fixed(a), fixed(b)).to_raw(lose_negative_zero=True)[-2] + 1):
        spoilt = floored.copy()
        spoilt[-2] = wrong
        assert names(explained("tensor.mul", [fixed(a), fixed(b)], fixed(spoilt))) == []


def test_two_s_complement_loses_negative_zero_as_well():
    a, b = np.array([-3, -1, 7]), np.array([40_000, 1, 60_000])
    finding = explained("tensor.mul", [fixed(a), fixed(b)], fixed(np.rint(a * b / 65536).astype(int)))
    assert "suspect RoundsToNearest" in str(finding)
    assert "Negative zero is lost too." in str(finding)


@pytest.mark.parametrize("size", [3, 40])
def test_a_sum_that_is_shifted_once(size):
    a, b, c = raw(size, size), raw(size, size), raw(size)
    assert names(explained("tensor.matmul", [fixed(a), fixed(b)], fixed(a @ b >> 16))) == ["FloorsTheSum"]
    arguments = [fixed(a), fixed(b), fixed(c), None, None, False, True]
    assert names(explained("nn.gemm", arguments, fixed((a @ b.T >> 16) + c))) == ["FloorsTheSum"]
    assert names(explained("nn.linear", [fixed(c), fixed(a), fixed(c)], fixed((a @ c >> 16) + c))) == ["FloorsTheSum"]


@pytest.mark.parametrize(("shape", "least"), [((4, 9), -100), ((16, 28, 28), -100), ((16, 28, 28), -128)])
def test_a_port_that_follows_onnx(shape, least):
    inputs = RANDOM.integers(least, 100, (2, *shape)).astype(np.int8)
    scales, zero_points = [1536, 1792], [3, -4]
    real = np.concatenate([(x - float(z)) * s for x, s, z in zip(inputs, scales, zero_points, strict=True)], 1)
    onnx = np.clip(np.rint(real / (2048 if least == -100 else 1024)) + 7, -128, 127).astype(np.int8)
    arguments = [
        list(map(Tensor.from_numpy, inputs)),
        [fixed([scale]) for scale in scales],
        [fixed([zero_point << 16]) for zero_point in zero_points],
        fixed([2048 if least == -100 else 1024]),
        fixed([7 << 16]),
        1,
    ]
    finding = explained("tensor.qlinear_concat", arguments, Tensor.from_numpy(onnx))
    assert names(finding)[0] == ("ZeroPointAfterRounding" if least == -100 else "QuantizesAsOnnx")
    assert (finding.cause is None) == (least == -100) == bool(finding.steps)


@pytest.mark.parametrize("shape", [(2, 3), (200, 300)])
def test_layouts_and_scales(shape):
    a = raw(*shape)
    for result, name in (
        (a.T, "TransposesResult"),
        (a.T.reshape(shape), "WritesColumnMajor"),
        (a << 7, "AnswersAsFP8x23"),
    ):
        assert names(explained("tensor.add", [fixed(a), fixed([[0]])], fixed(result)))[0] == name


def test_a_case_past_the_budget_names_no_suspect(monkeypatch):
    monkeypatch.setattr(alterations, "MOST_STEPS", 1000)
    a, b = raw(2000), raw(2000)
    finding = explained("tensor.mul", [fixed(a), fixed(b)], fixed(a * b >> 16))
    assert finding.suspects == []
    assert "too large" in str(finding)


def test_the_steps_of_a_quantized_element():
    inputs = [Tensor((1,), [1], I8), Tensor((2,), [0, 100], I8)]
    arguments = [
        inputs,
        [fixed([1]), fixed([1, 98304])],
        [fixed([0]), fixed([0, 65536])],
        fixed([49152]),
        fixed([5]),
        0,
    ]
    assert explained("tensor.qlinear_concat", arguments, Tensor((3,), [0, 0, -58], I8)).steps == [
        "input             100 -> 6553600 (100)",
        "minus zero point  6553600 (100) - 65536 (1) = 6488064 (99)",
        "times scale       6488064 (99) * 98304 (1.5) = 9732096 (148.5)",
        "over scale        9732096 (148.5) / 49152 (0.75) = 12976128 (198)",
        "plus zero point   12976128 (198) + 5 (0.0000762939) = 12976133 (198.000)",
        "saturated         12976133 (198.000) -> 8323072 (127)",
        "truncated to i8   8323072 (127) -> 127",
    ]


@pytest.mark.parametrize("op", sorted({*quantized.QUANTIZING, *quantized.DEQUANTIZING}))
def test_every_quantized_operator_shows_its_steps(op):
    cases = [case for case in vectors.generate(op, dtype=["fp8x23", "i8"]) if case.ok and case.ok["data"]]
    for case in cases[::3]:
        *data, last = case.ok["data"]
        finding = check_case(case.with_answer({"ok": case.ok | {"data": [*data, "2" if last == "1" else "1"]}}))
        if finding.steps or not {"BadShape", "Reshaped"} & set(case.flags):
            assert last in finding.steps[-1].split()[-2:]


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["fp16x16", "fp64x64", "i32"])
def test_any_operator_s_mismatch_can_be_explained(dtype):
    """Each case is given its neighbour's answer, which the suspects are then tried on."""
    for suite in vectors.suites(dtype=dtype):
        cases = list(suite)[::17]
        for case, neighbour in pairwise(cases):
            if finding := check_case(wrong := case.with_answer(neighbour.answer)):
                for suspect in finding.suspects:
                    assert suspect.loses_negative_zero or FAULTS[suspect.name].answer(case) == wrong.answer


def test_the_report_names_the_suspect_that_fits_all():
    cases = list(vectors.generate("fp.div", dtype="fp8x23"))
    answers = [{"id": case.id} | FAULTS["RoundsToEven"].answer(case) for case in cases]
    report = vectors.check(cases, answers)
    assert "RoundsToEven" in [suspect.name for suspect in report.common_suspects]
    assert "mismatches shown:\n  suspect Rounds" in str(report)
    assert vectors.check(cases, [{"id": cases[0].id, "ok": "12345"}, *answers[1:]]).common_suspects == []


def test_the_command_s_json_has_the_suspects():
    case = Case("fp.add", "fp16x16", {"a": "4294967295", "b": "1"}, {"ok": "4294967295"})
    (finding,) = json.loads(fpvec("check", "--json", stdin=json.dumps(case.to_json())).stdout)["mismatches"]
    assert [suspect["name"] for suspect in finding["suspects"]] == ["Saturates"]
    assert "needs more than 32 bits" in finding["cause"]
