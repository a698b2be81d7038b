"""Samsung ONE's three runtimes, beyond the recorded cases."""

import pickle
from fractions import Fraction
from math import floor, inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vectors
from fixedpoint import CairoPanic, Unsupported, running
from ops import QuantizedTensor, Tensor, TensorType, luci, mir, onert
from ops.runtimes.quantization import bias_half_away
from vectors.generating.recipes.registry import NOTES

scales = st.floats(2**-10, 4, width=32)


def floats(*values):
    return Tensor((len(values),), values, "f32")


def test_scales_may_be_a_list_an_array_or_a_tensor():
    types = [TensorType("i8", given, 0, 0) for given in ([0.1, 2], np.array([0.1, 2]), floats(0.1, 2))]
    assert types[0] == types[1] == types[2]


def half_away(value):
    size = floor(abs(Fraction(float(value))) + Fraction(1, 2))
    return -size if value < 0 else size


def test_rounding_at_and_beside_every_kind_of_half():
    halves = np.array([k + 0.5 for k in (*range(300), 2**16, 2**22, 2**23 - 1)] + [2**23 + 1, 2**24 + 2, 0], "f4")
    values = np.concatenate([halves, np.nextafter(halves, 0), np.nextafter(halves, inf)])
    values = np.concatenate([values, -values])
    assert bias_half_away(values.copy()).astype(int).tolist() == list(map(half_away, values))


@pytest.mark.parametrize("dtype", onert.TYPES, ids=str)
@given(values=st.lists(st.floats(-1e5, 1e5, width=32), max_size=8), scale=scales, zero_point=st.integers(-300, 300))
def test_onert_follows_the_formulas_in_every_type(dtype, values, scale, zero_point):
    s = np.float32(scale)
    expected = [min(max(half_away(np.float32(v) / s + np.float32(zero_point)), dtype.low), dtype.high) for v in values]
    stored = onert.quantize(floats(*values), TensorType(dtype, scale, zero_point))
    assert stored.tensor.data == expected
    assert stored.dequantize().data == [float(np.float32(q - zero_point) * s) for q in expected]


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
def test_a_channel_axis_scales_each_slice_alone(axis):
    random = np.random.default_rng(1)
    values = random.normal(size=(5, 130, 170)).astype("f4")  # more than one block
    count = values.shape[axis]
    channel_scales, zero_points = random.uniform(0.01, 0.1, count), random.integers(-9, 9, count)
    stored = onert.quantize(Tensor.from_numpy(values), TensorType("i8", channel_scales, zero_points, axis))
    restored = stored.dequantize().to_numpy()
    for channel in range(count):
        output = TensorType("i8", channel_scales[channel], zero_points[channel])
        alone = onert.quantize(Tensor.from_numpy(values.take(channel, axis)), output)
        assert np.array_equal(stored.tensor.to_numpy().take(channel, axis), alone.tensor.to_numpy())
        assert np.array_equal(restored.take(channel, axis), alone.dequantize().to_numpy())
    assert stored.data_at(100_000) == restored.flat[100_000]
    assert stored.set_data_at(100_000, 0.7) == stored.quantize(Tensor.from_numpy(with_item(values, 100_000, 0.7)))


def with_item(array, index, value):
    changed = array.copy()
    changed.flat[index] = value
    return changed


def test_without_an_axis_channel_wise_uses_the_first_scale():
    data = onert.OMQuantizationData(Tensor((2,), [4, 4], "u8"), [0.5, 8], [0, 1])
    assert (data.quantization_type, data.dequantize().data) == ("CWQ", [2.0, 2.0])


@pytest.mark.parametrize(
    ("output", "message"),
    [(TensorType("i8", [1, 2], 0, 1), "no channel axis 1"), (TensorType("i8", [1, 2, 3], 0, 0), "2 channels")],
)
def test_a_channel_axis_must_fit(output, message):
    with pytest.raises(ValueError, match=message):
        onert.quantize(floats(1, 2), output)


def test_a_write_leaves_the_original_alone_and_values_pickle():
    data = onert.OMQuantizationData(Tensor((2,), [4, 4], "u8"), 0.5, 0)
    assert data.set_data_at(1, 3).tensor.data == [4, 6]
    assert data.tensor.data == [4, 4]
    assert {pickle.loads(pickle.dumps(data))} == {data}


BYTES = Tensor((2,), [0, 255], "u8")
PLAIN = TensorType("u8", 1.0, 0)
STORED = QuantizedTensor(BYTES, 1.0, 0)


@pytest.mark.parametrize(
    ("reason", "call"),
    [
        ("NaN", lambda: onert.quantize(floats(1, nan), PLAIN)),
        ("NaN", lambda: onert.quantize(floats(inf), TensorType("u8", inf, 0))),
        ("scale is zero", lambda: onert.quantize(floats(1), TensorType("u8", -0.0, 0))),
        ("without a scale", lambda: onert.quantize(floats(1), TensorType("u8", 1.0))),
        ("without a scale", lambda: onert.dequantize(BYTES)),
        ("without a scale", lambda: onert.quantization_type(BYTES)),
        ("saturates i32", lambda: onert.quantize(floats(2**31), TensorType("i32", 1.0, 0))),
        ("saturates u32", lambda: onert.quantize(floats(inf), TensorType("u32", 1.0, 0))),
        ("saturates i64", lambda: onert.quantize(floats(2**63), TensorType("i64", 1.0, 0))),
        ("overflows int64", lambda: onert.dequantize(QuantizedTensor(BYTES, 1.0, 255 - 2**63))),
        ("overflows int64", lambda: onert.dequantize(QuantizedTensor(Tensor((), [-2], "i8"), 1.0, 2**63 - 1))),
        ("NaN", lambda: onert.dequantize(QuantizedTensor(BYTES, inf, 0))),
        ("index 2", lambda: onert.data_at(STORED, [2])),
        ("index -1", lambda: onert.set_data_at(STORED, [-1], floats(1))),
        ("without inputs", lambda: luci.pack([], 0, 0, PLAIN)),
        ("output is i8", lambda: luci.pack([STORED], 0, 1, TensorType("i8", 1.0, 0))),
        ("0 scales", lambda: luci.pack([BYTES], 0, 1, PLAIN)),
        ("2 scales", lambda: luci.pack([STORED], 0, 1, TensorType("u8", [1, 1], [0, 0]))),
        ("without inputs", lambda: mir.concat([], 0, PLAIN)),
        ("no axis 1", lambda: mir.concat([STORED], 1, PLAIN)),
        ("no axis -2", lambda: mir.concat([STORED], -2, PLAIN)),
        ("for i8", lambda: mir.concat([Tensor((1,), [1], "i8")], 0, TensorType("i8"))),
        ("for i8", lambda: mir.concat([Tensor((1,), [1], "i8")], 0, TensorType("i8"), dtype="u8")),
        ("for f16", lambda: onert.quantize(floats(1), TensorType("f16", 1.0, 0), dtype="u8")),
        ("output is f32", lambda: mir.concat([STORED], 0, TensorType("f32"))),
        ("scale is zero", lambda: mir.concat([STORED], 0, TensorType("u8", 0.0, 0))),
        ("int32", lambda: mir.concat([STORED], 0, TensorType("u8", 1.0, 2**31))),
        ("beyond int32", lambda: mir.concat([STORED], 0, TensorType("u8", 1e-8, 0))),
        ("beyond int32", lambda: mir.concat([STORED], 0, TensorType("u8", 1.0, 2**31 - 1))),
        ("NaN", lambda: mir.concat([QuantizedTensor(BYTES, nan, 0)], 0, PLAIN)),
    ],
)
def test_what_one_leaves_undefined_is_refused(reason, call):
    with pytest.raises(Unsupported, match=reason):
        call()


def test_the_last_defined_values_are_answered():
    assert onert.quantize(floats(2**31 - 128, -inf), TensorType("i32", 1.0, 0)).tensor.data == [2**31 - 128, -(2**31)]
    assert onert.dequantize(QuantizedTensor(BYTES, 1.0, 256 - 2**63)).data == [2.0**63] * 2
    small = QuantizedTensor(Tensor((2,), [0, 1], "u8"), 1.0, 0)
    assert mir.concat([small], 0, TensorType("u8", 1e-8, 0)).tensor.data == [0, 255]


def test_pack_checks_each_input_whole_before_the_next():
    first, longer, other = Tensor((1,), [1], "i32"), Tensor((2,), [1, 2], "i32"), Tensor((1,), [1], "i64")
    for later, message in ([longer, other], "shape_mismatch"), ([other, longer], "dtype_mismatch"):
        with pytest.raises(CairoPanic, match=message):
            luci.pack([first, *later], 0, 3, TensorType("i32"))


@pytest.mark.parametrize("axis", range(-4, 4))
def test_pack_is_numpys_stack(axis):
    arrays = list(np.arange(72, dtype="f4").reshape(3, 2, 3, 4))
    packed = luci.pack(list(map(Tensor.from_numpy, arrays)), axis, 3, TensorType("f32"))
    assert packed == Tensor.from_numpy(np.stack(arrays, axis))


@pytest.mark.parametrize("speed", ["plain", "compiled"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_mir_rescales_large_inputs_by_the_formula(speed, axis):
    first, second = np.random.default_rng(2).integers(0, 256, (2, 7, 40, 33), "u1")
    m = np.float32(0.05) * (np.float32(1) / np.float32(0.1))
    table = np.array([half_away(np.float32(q) * m + np.float32(-77) * m) + 9 for q in range(256)]).clip(0, 255)
    inputs = [QuantizedTensor(Tensor.from_numpy(first), 0.05, 77), QuantizedTensor(Tensor.from_numpy(second), 0.1, 9)]
    with running(speed):
        joined = mir.concat(inputs, axis, TensorType("u8", 0.1, 9))
    assert np.array_equal(joined.tensor.to_numpy(), np.concatenate([table[first], second], axis))


def test_a_channel_axis_travels_in_json():
    tensor = {"dtype": "u8", "shape": [2], "data": ["4", "4"], "scale_bits": ["1056964608", "1073741824"]}
    case = vectors.Case("onert.dequantize", "u8", {"tensor": tensor | {"zero_point": ["0"], "channel_axis": 0}})
    assert case.run().data == [2.0, 8.0]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"scale_bits": [0.5]}, r"output\.scale_bits\[0\]"),
        ({"zero_point": "3"}, r"output\.zero_point"),
        ({"channel_axis": "0"}, r"output\.channel_axis"),
        ({"scale": ["1"]}, "did you mean 'scale_bits'"),
    ],
)
def test_bad_quantization_in_json_names_its_field(change, field):
    arguments = {"values": {"dtype": "f32", "shape": [0], "data": []}, "output": {"dtype": "u8"} | change}
    with pytest.raises(vectors.BadInput, match=field):
        vectors.Case("onert.quantize", "u8", arguments).answered()


def test_check_notices_a_wrong_zero_point():
    case = next(vectors.generate("onert.quantize", dtype="u8"))
    assert not vectors.check([case.with_answer({"ok": case.ok | {"zero_point": ["99"]}})])


def test_generated_cases_survive_json_and_reach_every_failure():
    cases = list(vectors.generate("onert.*", "luci.*", "mir.*"))
    assert vectors.check(cases).passed == len(cases)
    assert {flag for case in cases for flag in case.flags} <= set(NOTES)
    shapes = {"dtype_mismatch", "rank_mismatch", "shape_mismatch"}
    assert {case.panic for case in cases if case.op == "mir.concat"} == shapes | {
        *(None, "empty_tensor", "input_not_quantized", "output_not_quantized")
    }
    assert {case.panic for case in cases if case.op == "luci.pack"} == shapes | {
        *(None, "values_count_mismatch", "axis_out_of_range", "unsupported_type"),
        *(f"{role}_{part}_mismatch" for role in ("input", "output") for part in ("scale", "zero_point")),
    }


def test_an_array_of_scales_is_read_as_a_list_is():
    scales = [0.1, -0.0, 1e-45, 3.4e38, np.inf]
    assert TensorType("i8", np.array(scales), np.arange(5)) == TensorType("i8", scales, range(5))
    for too_large in ([1.0, 1e39], np.array([1.0, 1e39]), [10**400]):
        with pytest.raises(ValueError, match="outside f32"):
            TensorType("i8", too_large, 0)
