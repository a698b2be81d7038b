import copy
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ops
from fixedpoint import CairoPanic, FP8x23, FP16x16, FP32x32, FP64x64, Unsupported
from ops import Tensor
from ops.core.traits import FIXED


def test_elements_come_back_by_index_data_and_iteration():
    tensor = Tensor((2, 3), range(6), "i8")
    assert (tensor.shape, tensor.dtype, tensor.size, tensor.ndim, len(tensor)) == ((2, 3), "i8", 6, 2, 2)
    assert (tensor[1, 2], tensor[-1][0], tensor.data[4]) == (5, 3, 4)
    assert type(tensor[0, 0]) is int
    assert tensor[:, 1] == Tensor((2,), [1, 4], "i8")
    assert [row.data for row in tensor] == [[0, 1, 2], [3, 4, 5]]
    assert tensor.data[1:3] == (1, 2)
    assert Tensor((), [True], bool)[()] is True


@pytest.mark.parametrize("dtype", ["fp16x16", "FP16x16", FP16x16, None])
def test_a_dtype_is_a_name_a_class_or_shown_by_the_data(dtype):
    tensor = Tensor((1,), [FP16x16(3, True)], dtype)
    assert tensor.dtype == FP16x16
    assert tensor[0] == FP16x16(3, True)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (((1,), [128], "i8"), ValueError),
        (((1,), [-1], "u32"), ValueError),
        (((1,), [1.0], "i32"), TypeError),
        (((1,), [True], "i32"), TypeError),
        (((1,), [1], "bool"), TypeError),
        (((1,), [1], FP16x16), TypeError),
        (((1,), [FP8x23(1)], FP16x16), TypeError),
        (((1,), [1]), TypeError),
        (((1,), [1], "int"), ValueError),
        (((-1,), [1], "i8"), ValueError),
        (((1,) * 33, [1], "i8"), ValueError),
        (((2,), [1], "i8"), ValueError),
        (((2,), [1], "i8"), CairoPanic),
    ],
)
def test_construction_refuses(arguments, error):
    with pytest.raises(error):
        Tensor(*arguments)


@pytest.mark.parametrize("f", FIXED, ids=str)
@given(data=st.data())
def test_magnitudes_and_signs_round_trip(f, data):
    edges = st.sampled_from([0, f.high, f.high // 2, f.high // 2 + 1])
    pairs = data.draw(st.lists(st.tuples(edges | st.integers(0, f.high), st.booleans()), max_size=5))
    mags, signs = [mag for mag, _ in pairs], [sign for _, sign in pairs]
    tensor = Tensor.from_mag_sign(mags, signs, f)
    assert tensor == Tensor((len(pairs),), [f.number(*pair) for pair in pairs], f)
    assert (tensor.mag.tolist(), tensor.sign.tolist()) == (mags, signs)
    assert Tensor.from_mag_sign(tensor.mag, tensor.sign, f) == tensor
    raw = tensor.to_raw(lose_negative_zero=True)
    assert raw.tolist() == [-mag if sign else mag for mag, sign in pairs]
    assert Tensor.from_raw(raw, f).data == [f.number(mag, sign and mag > 0) for mag, sign in pairs]
    assert tensor.to_float().tolist() == [float(element) for element in tensor.data]
    for twin in (pickle.loads(pickle.dumps(tensor)), copy.deepcopy(tensor)):
        assert twin == tensor
        assert hash(twin) == hash(tensor)


@pytest.mark.parametrize("number", [FP16x16, FP32x32, FP64x64])
def test_rank_0_converts_like_any_other(number):
    tensor = Tensor.from_raw(-5, number)
    assert tensor == Tensor.from_mag_sign(5, True, number) == Tensor((), [number(5, True)])
    assert (tensor.to_raw(), tensor.mag, tensor.sign, tensor.to_float()) == (-5, 5, True, float(number(5, True)))


def test_raw_values_never_lose_negative_zero_unasked():
    with pytest.raises(ValueError, match="negative zero"):
        Tensor.from_mag_sign([0], [True], FP16x16).to_raw()


@pytest.mark.parametrize(("raw", "error"), [([2**32], ValueError), (np.array([0.5]), TypeError), ([0.5], TypeError)])
def test_raw_values_are_checked(raw, error):
    with pytest.raises(error):
        Tensor.from_raw(raw, FP16x16)


def test_numpy_arrays_are_copied_unless_shared_on_request():
    array = np.arange(6, dtype=np.int8).reshape(2, 3)
    copied, shared = Tensor.from_numpy(array), Tensor.from_numpy(array, copy=False)
    assert np.shares_memory(shared.to_numpy(), array)
    array[0, 0] = 9
    assert copied[0, 0] == 0
    assert Tensor.from_numpy(array.T, copy=False).data == [9, 3, 1, 4, 2, 5]
    assert Tensor.from_numpy(np.array([1, 2], ">i4")) == Tensor((2,), [1, 2], "i32")


def test_numpy_takes_a_tensor_whole():
    assert np.asarray(-Tensor((2,), [1, -2], "i8")).tobytes() == bytes([255, 2])
    assert np.asarray(Tensor.from_float([[1.5]], FP16x16)).tolist() == [[FP16x16(98304)]]


def test_a_tensor_cannot_be_changed():
    tensor = Tensor((2,), [1, 2], "i8")
    with pytest.raises(AttributeError):
        tensor.shape = (1, 2)
    with pytest.raises(TypeError):
        tensor.data[0] = 5
    with pytest.raises(ValueError, match="read-only"):
        tensor.to_numpy()[0] = 5


def test_equality_compares_shape_and_bits():
    zero = Tensor((1,), [FP16x16(0)])
    others = [Tensor((1,), [FP16x16(0, True)]), Tensor((1, 1), [FP16x16(0)]), None]
    assert all(zero != other for other in others)


def test_repr_round_trips_and_stays_short():
    tensor = Tensor((1, 2), [FP16x16(0, True), FP16x16(7)])
    assert eval(repr(tensor)) == tensor
    assert len(repr(Tensor.from_raw(np.arange(10**6), FP16x16))) < 250


def test_an_operand_of_lower_rank_is_not_stretched():
    rows = Tensor((2, 2), [1, 2, 3, 4], "i32")
    assert (rows + Tensor((1, 1), [10], "i32")).data == [11, 12, 13, 14]
    with pytest.raises(CairoPanic, match="Index out of bounds"):
        rows + Tensor((1,), [10], "i32")


def test_a_panic_says_what_cairo_never_tells():
    big = Tensor.from_float([[1, 2], [-300, 4]], FP16x16)
    with pytest.raises(CairoPanic) as caught:
        big * big
    panic = pickle.loads(pickle.dumps(caught.value))
    assert (panic.message, panic.operator, panic.element) == ("Option::unwrap failed.", "tensor.mul", (1, 0))
    assert "-19660800, -19660800" in str(panic)
    assert "more than 32 bits" in str(panic)


ONES = Tensor((2,), [1, 1], "i8")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ONES + Tensor((2,), [1, 1], "i32"), TypeError, "'rhs'"),
        (lambda: ONES + "1", TypeError, "unsupported operand"),
        (lambda: ops.concat([ONES, ONES], -1), ValueError, "'axis'"),
        (lambda: ops.concat([ONES, ONES]), TypeError, "needs the argument 'axis'"),
        (lambda: ops.concat([ONES, ONES], axes=0), TypeError, "'axes'"),
        (lambda: ops.concat(ONES, 0), TypeError, "list"),
        (lambda: ops.dequantize_linear(ONES, 2, 0), TypeError, "dtype="),
        (lambda: ops.dequantize_linear(ONES, 0.5, FP16x16(0)), TypeError, "'x_scale'"),
        (lambda: ops.concat([Tensor((1,), [1], "u8")] * 2, 0), Unsupported, "u8"),
    ],
)
def test_a_callers_mistake_is_never_a_panic(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_dtype_names_the_type_where_no_argument_shows_it():
    assert ops.dequantize_linear(ONES, 2, -1, dtype="i32") == Tensor((2,), [4, 4], "i32")


@pytest.mark.parametrize("values", [[2**63 + 1, 1], [2**53 + 1, 0.5], [[2**64 - 1], [-1]], [Fraction(1, 4), 3]])
def test_from_float_is_exact_where_numpy_would_round(values):
    exact = [Fraction(value) for value in np.array(values, object).flat]
    assert [number.to_fraction() for number in Tensor.from_float(values, "fp64x64").data] == exact


@pytest.mark.parametrize("number", [FP8x23, FP16x16, FP32x32])
@pytest.mark.parametrize("rounding", ["truncate", "nearest"])
@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_from_float_agrees_with_one_number_where_raw_values_outgrow_32_bits(number, rounding, real):
    step = float(number(1, False))
    edges = np.array([sign * raw * step for raw in (0.5, 1, 1.5, 2**24, 2**30, 2**31) for sign in (1, -1)], real)
    for value in np.concatenate([edges, np.nextafter(edges, 0), np.nextafter(edges, 2 * edges)]):
        assert Tensor.from_float(value[None], number, rounding)[0] == number.from_float(float(value), rounding)


def test_membership_looks_at_the_elements():
    t = Tensor((2, 2), [1, 2, 3, 4], "i32")
    assert [value in t for value in (3, 5, 2**40, t[1], -t[1])] == [True, False, False, True, False]


@pytest.mark.parametrize("dtype", ["fp16x16", "fp64x64"])
def test_numpy_compares_fixed_point_tensors(dtype):
    t = Tensor.from_float([[1.5, -2]], dtype)
    assert (np.array_equal(t, t), np.array_equal(t, -t)) == (True, False)


def test_an_unaligned_array_serves_as_any_other():
    array = np.frombuffer(b"\0" + np.arange(4, dtype="i4").tobytes(), "i4", offset=1).reshape(2, 2)
    t = Tensor.from_numpy(array, copy=False)
    assert (t @ t).to_numpy().tolist() == [[2, 3], [6, 11]]
