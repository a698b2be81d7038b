"""The tables and other shortcuts behind the quantized operators give just what the stages give, at either speed."""

import tracemalloc
from dataclasses import fields
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ops
from fixedpoint import CairoPanic, FP8x23, FP16x16, FP16x16W, FP64x64, running
from fixedpoint.execution import arrays, memory
from fixedpoint.execution.byte_tables import EVERY_I8, Tabulating
from fixedpoint.formats import I8, FixedFormat, is_long
from ops import Tensor
from ops.core.prepared import PreparedCalls
from ops.core.tensor import wrap
from ops.quantized import tables
from ops.quantized.conversion import QLINEAR_TYPES, quantized
from ops.quantized.reciprocal import quantize_quickly
from ops.registry import OPERATORS
from tests.support import outcome, python

SPEEDS = ["plain", "compiled"]


@st.composite
def parameters(draw, f, count):
    """Scales and zero points in turn: mostly ordinary, now and then anything."""
    ordinary = (st.integers(max(f.one // 64, 1), 2 * f.one), st.integers(-3 * f.one, 3 * f.one))
    wild = st.integers(f.low, f.high)
    return [f.element(draw(wild if draw(st.integers(0, 11)) == 0 else ordinary[i % 2])) for i in range(count)]


@st.composite
def byte_tensors(draw, shape):
    reach = draw(st.sampled_from([2, 20, 127, 128]))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    return Tensor.from_numpy(random.integers(-reach, min(reach, 127) + 1, shape, np.int8))


def assert_same_as_stages(speed, function, *arguments, **keywords):
    declared = OPERATORS[f"tensor.{function.__name__}"]
    with pytest.MonkeyPatch.context() as patch, running("plain"):
        patch.setitem(vars(declared), "prepared", None)
        expected = outcome(function, *arguments, **keywords)
    with pytest.MonkeyPatch.context() as patch, running(speed):
        patch.setattr(tables, "_PLAIN_CALL_COST", 1 << 20)
        patch.setattr(tables, "_COMPILED_CALL_COST", 1 << 20)
        patch.setitem(vars(declared), "prepared", calls := PreparedCalls(declared.signature, declared.shortcut))
        for _ in ("seeing the call", "preparing it", "replaying it"):
            assert outcome(function, *arguments, **keywords) == expected
        assert any(calls._calls.values())


@pytest.mark.slow
@pytest.mark.parametrize("speed", SPEEDS)
@pytest.mark.parametrize("f", QLINEAR_TYPES, ids=str)
@given(data=st.data())
def test_one_input_tables_match_the_stages(speed, f, data):
    a, b = (data.draw(byte_tensors((3, data.draw(st.sampled_from([1, 5, 70]))))) for _ in range(2))
    scale, zero, b_scale, b_zero, y_scale, y_zero = data.draw(parameters(f, 6))
    assert_same_as_stages(
        speed, ops.qlinear_concat, [a, b], [scale, b_scale], [zero, b_zero], y_scale, y_zero, 1, dtype=f
    )
    assert_same_as_stages(speed, ops.dequantize_linear, a, scale, zero, dtype=f)
    assert_same_as_stages(speed, ops.qlinear_leakyrelu, a, scale, zero, b_zero, dtype=f)


@pytest.mark.parametrize("shapes", [((4, 70), (70,)), ((4, 1), (1, 70)), ((1,), (2, 3)), ((2, 3, 4), (3, 1))])
@pytest.mark.parametrize("reach", [100, 128])
def test_a_pair_table_broadcasts_as_orion_does(shapes, reach):
    a, b = (Tensor.from_numpy(np.linspace(-reach, 99, prod(s)).astype(np.int8).reshape(s)) for s in shapes)
    scale, zero = FP16x16(700), FP16x16.from_int(3)
    assert_same_as_stages("compiled", ops.qlinear_add, a, scale, zero, b, FP16x16(900), zero, FP16x16(1900), zero)


@pytest.mark.parametrize("speed", SPEEDS)
@pytest.mark.parametrize("number", [FP16x16, FP64x64])
def test_new_scales_need_no_new_preparation(speed, number, monkeypatch):
    x, values = Tensor.from_numpy(np.arange(-100, 100, dtype=np.int8).repeat(3)), np.arange(70) / 70 + 1
    scales, zero = Tensor.from_float(values, number), number.from_int(-3)  # of FP64x64, so many are stored as long
    calls = [([x, x], [scales[i : i + 1], scales[0]], [zero, -i], scales[69 - i] * 2, zero, 0) for i in range(4)]
    with monkeypatch.context() as patch, running("plain"):
        patch.setitem(vars(OPERATORS["tensor.qlinear_concat"]), "prepared", None)
        expected = [ops.qlinear_concat(*call) for call in calls]
    with running(speed):
        ops.qlinear_concat(*calls[0])
        monkeypatch.setattr("ops.registry._accept", None)  # so that only a prepared call can answer
        assert [ops.qlinear_concat(*call) for call in calls] == expected
    assert len(set(expected)) == len(calls)


@pytest.mark.parametrize("speed", SPEEDS)
def test_dequantizing_by_a_table_gives_long_codes(speed):
    x, half = Tensor.from_numpy(np.arange(-127, 128, dtype=np.int8).repeat(600)), FP64x64.from_float(0.5)
    with running(speed):
        y = ops.dequantize_linear(x, half, FP64x64.from_int(1))
    assert is_long(y.stored)
    assert np.array_equal(y.to_float(), (x.to_float() - 1) / 2)


@given(st.lists(parameters(FP16x16.format, 2), min_size=3, max_size=3))
def test_a_prepared_quantizing_takes_new_scales(pairs):
    x = Tensor.from_float([-3, -0.01, 0, 0.7, 100], FP16x16)
    with running("plain"):
        expected = [outcome(ops.quantize_linear, x, *pair) for pair in pairs]
    with running("compiled"):
        assert [outcome(ops.quantize_linear, x, *pair) for pair in pairs] == expected


def test_a_pair_table_also_serves_without_numba():
    a, b = (Tensor.from_numpy(np.random.default_rng(seed).integers(-127, 128, 20_000, np.int8)) for seed in (1, 2))
    scale, zero = FP16x16(700), FP16x16.from_int(3)
    assert_same_as_stages("plain", ops.qlinear_add, a, scale, zero, b, scale, zero, FP16x16(1900), zero)


def test_a_format_that_must_stay_plain_has_tables_too(recwarn):
    stubborn = type("Stubborn", (FixedFormat,), {"plain_only": True})
    f = stubborn(**{field.name: getattr(FP16x16.format, field.name) for field in fields(FixedFormat) if field.init})
    with running("compiled"):
        assert Tabulating(lambda f, x, *_: f.to_i8(f.from_i8(x)), f, 1).tables([])[0].tolist() == EVERY_I8.tolist()
    assert not recwarn


def test_the_earliest_stage_panics_not_the_earliest_element():
    early, late = np.zeros((2, 5000), np.int8)
    early[0], late[-1] = -127, -128
    one, zero = FP16x16.from_int(1), FP16x16(0)
    with pytest.raises(CairoPanic, match=r"i8_mul Overflow.*\[4999\].*dequantizing input 1"):
        ops.qlinear_concat([Tensor.from_numpy(early), Tensor.from_numpy(late)], [one] * 2, [zero] * 2, one, -one, 0)


def test_a_remembered_plan_does_not_excuse_bad_arguments():
    x, one, zero = Tensor.from_numpy(np.ones((2, 600), np.int8)), FP16x16(65536), FP16x16(0)
    good = {
        "tensors": [x, x],
        "scales": [one, one],
        "zero_points": [zero, zero],
        "y_scale": one,
        "y_zero_point": zero,
        "axis": 1,
    }
    assert ops.qlinear_concat(**good).shape == (2, 1200)
    wide = Tensor.from_numpy(np.ones((2, 600), np.int32))
    for change in (
        {"axis": True},
        {"axis": 1.0},
        {"y_scale": FP8x23(65536)},
        {"tensors": [x, wide]},
        {"dtype": FP8x23},
        {"scales": [one, FP8x23(65536)]},
        {"scales": iter([one, one])},
        {"zero_points": {zero: 0, one: 1}},
        {"tensors": Tensor.from_numpy(np.ones((2, 2, 600), np.int8))},
    ):
        with pytest.raises(TypeError):
            ops.qlinear_concat(**good | change)
    assert ops.qlinear_concat(**good | {"y_zero_point": 3}).data[0] == 4
    with pytest.raises(ValueError, match="does not fit"):
        ops.qlinear_concat(**good | {"y_zero_point": 1 << 16})
    with pytest.raises(CairoPanic, match="must have a scale"):
        ops.qlinear_concat(**good | {"scales": [one], "zero_points": [one, zero, zero]})


@pytest.mark.parametrize("speed", SPEEDS)
@pytest.mark.parametrize("shape", [(1, 8_000_000), (1_000_000, 3)])
def test_extra_memory_is_under_a_megabyte(speed, shape):
    x, one, zero = Tensor.from_numpy(np.ones(shape, np.int8)), FP16x16(65536), FP16x16(0)
    arguments = ([x, x], [one, one], [zero, zero], one + one, zero, 1)
    with running(speed):
        ops.qlinear_concat(*arguments)
        memory._spare.clear()
        tracemalloc.start()
        size = ops.qlinear_concat(*arguments).size
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert size <= peak <= size + 1_000_000


def test_the_documented_example_never_imports_numba():
    program = """
import sys, vectors
from fixedpoint import FP16x16
from ops import Tensor, qlinear_concat
n = FP16x16.from_int
a, b = Tensor((2, 2), [5] * 4, "i8"), Tensor((2, 2), [1] * 4, "i8")
y = qlinear_concat([a, b], [n(2), n(4)], [n(5), n(0)], n(4), n(1), 0)
print(y.shape, y.data, sorted({"numba", "llvmlite", "mpmath", "onnx", "matplotlib", "ml_dtypes"} & set(sys.modules)))
"""
    assert python("-c", program).stdout == "(4, 2) [1, 1, 1, 1, 2, 2, 2, 2] []\n"


@pytest.mark.slow
@pytest.mark.parametrize("f", [FP16x16.format, FP8x23.format, FP16x16W.format], ids=str)
@given(st.integers(1, 2**23), st.integers(0, 23), st.integers(-128, 128), st.sampled_from([127, 128]))
def test_quantizing_by_a_reciprocal_is_exact_at_every_step(f, scale, shrink, whole, floor):
    scale, zero_point, low = (
        min(scale >> shrink or 1, f.one),
        f.from_whole(abs(whole), whole < 0),
        f.from_whole(floor, True),
    )
    steps = (np.arange(-260, 261)[:, None] * scale + np.arange(-2, 3)).ravel()
    limit = f.high * scale // f.one
    edges = [f.high, f.low, -1, *(sign * min(limit + step, f.high) for sign in (1, -1) for step in (-1, 0, 1))]
    codes = f.pack([*steps.clip(f.low // 2, f.high // 2).tolist(), *edges])
    with running("compiled"):
        expected, causes, _ = arrays.attempt(quantized, f, codes, scale, zero_point, low, out=I8)
        ordinary = (causes == 0) & (np.arange(len(codes)) < len(steps)) & (abs(expected) < 127)
        results = quantize_quickly(wrap(np.resize(codes[ordinary], 5000), f), scale, zero_point, low)
        assert results.data == np.resize(expected[ordinary], 5000).tolist()
        for index in [0, *np.flatnonzero(~ordinary)[::97], *range(len(steps) - 1, len(codes))]:
            result = quantize_quickly(wrap(np.resize(codes[index : index + 1], 1000), f), scale, zero_point, low)
            assert result is None or (not causes[index] and result[0] == expected[index])
