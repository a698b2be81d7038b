"""CANN's published rules, restated here by name so that the tests share no table with the code."""

import json
from itertools import product as pairs
from math import inf, nan

import numpy as np
import pytest

import vectors
from fixedpoint import CairoPanic, Unsupported, as_format
from ops import Tensor, cann
from tests.support import python

BASE = ["float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "bool", "complex64"]
WIDE = ["uint16", "uint32", "uint64"]
FLOAT8 = ["hifloat8", "e5m2", "e4m3fn", "e8m0"]
FLOAT4 = ["e1m2", "e2m1"]
ALL = [*BASE, *WIDE, *FLOAT8, *FLOAT4, "bfloat16"]
INTEGERS = [name for name in ALL if "int" in name]
KIRIN = ["Kirin X90", "Kirin 9030"]

each_dtype = pytest.mark.parametrize("dtype", ALL)


def ones(dtype, shape=(2,)):
    return Tensor(shape, [True if dtype == "bool" else 1] * int(np.prod(shape)), dtype)


def flat(dtype, *values):
    return Tensor((len(values),), values, dtype)


def verdict(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords).dtype
    except CairoPanic as panic:
        return panic.message
    except Unsupported:
        return "open"


@each_dtype
@pytest.mark.parametrize("join", [cann.concat_d, cann.cat])
@pytest.mark.parametrize("axis", [0, 1, -1, -3])
def test_every_dtype_is_copied_bit_for_bit(dtype, join, axis):
    f = as_format(dtype)
    bits = np.random.default_rng(3).integers(f.low, f.high, (3, 4, 5, 6), f.storage, endpoint=True)
    assert join([Tensor.from_raw(part, f) for part in bits], axis) == Tensor.from_raw(np.concatenate(bits, axis), f)


NO_BFLOAT16 = ALL[:-1]
PRODUCT_RULES = {
    "Ascend 950PR": (ALL, ALL),
    "Ascend 950DT": (ALL, ALL),
    "Atlas A2": ([*BASE, "bfloat16", *FLOAT8], [*BASE, "bfloat16"]),
    "Atlas A3": ([*BASE, "bfloat16", *FLOAT8], [*BASE, "bfloat16"]),
    "Atlas 200I/500 A2": (NO_BFLOAT16, [*BASE, "bfloat16"]),
    "Atlas inference": (NO_BFLOAT16, BASE),
    "Atlas training": (NO_BFLOAT16, BASE),
    **dict.fromkeys(KIRIN, (["float16", "float32", *INTEGERS], None)),
}


@each_dtype
@pytest.mark.parametrize("product", PRODUCT_RULES)
def test_each_products_dtypes(product, dtype):
    kernel, wrapper = PRODUCT_RULES[product]
    inputs, accepted = [ones(dtype)] * 2, as_format(dtype)
    assert verdict(cann.concat_d, inputs, 0, 2, product) == (accepted if dtype in kernel else "161002")
    if wrapper is not None and dtype not in wrapper:
        assert verdict(cann.cat, inputs, 0, product=product) == "161002"
        assert verdict(cann.cat, [ones("bool")], 0, dtype, product) == "161002"
    else:
        disputed = wrapper is None or "200I" in product
        assert verdict(cann.cat, inputs, 0, product=product) == ("open" if disputed else accepted)


@pytest.mark.parametrize("product", KIRIN)
def test_kirin_limits_its_inputs(product):
    one = ones("int8")
    for inputs in [one] * 32, [ones("int8", [1] * 8)]:
        assert verdict(cann.concat_d, inputs, 0, product=product) == "i8"
    for inputs in [one] * 33, [one, ones("int8", [0])], [ones("int8", [1] * 9)]:
        assert verdict(cann.concat_d, inputs, 0, product=product) == "161002"
        assert verdict(cann.concat_d, inputs, 0) == "i8"
    assert (verdict(cann.concat_d, [], 0, product=product), verdict(cann.concat_d, [], 0)) == ("161002", "open")


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        *((name.upper(), name) for name in PRODUCT_RULES),
        ("ascend_950", "Ascend 950PR"),
        ("Ascend 950PR/950DT", "Ascend 950PR"),
        ("a3", "Atlas A3"),
        ("Atlas A2 training series", "Atlas A2"),
        ("atlas-200i", "Atlas 200I/500 A2"),
        ("Atlas 500 A2", "Atlas 200I/500 A2"),
        ("kirin", "Kirin X90"),
        ("Kirin X90 processor series products", "Kirin X90"),
    ],
)
def test_product_spellings(spelling, name):
    assert cann.find_product(spelling).name == name


def test_an_unknown_product_lists_the_known():
    with pytest.raises(ValueError, match="unknown product 'Atlas A9'; the products are Ascend 950PR"):
        cann.cat([ones("int8")], 0, product="Atlas A9")


def test_dtype_spellings():
    names = ["Float16", "BF16", "float8_e5m2", "FLOAT8_E4M3FN", "float8_e8m0fnu", "float4_e2m1fn", "fp4_e1m2", "uint8"]
    assert list(map(as_format, names)) == ["f16", "bfloat16", "e5m2", "e4m3fn", "e8m0", "e2m1", "e1m2", "u8"]


@pytest.mark.parametrize(("n", "expected"), [(1, "i8"), (3, "i8"), (None, "i8"), (2, "open"), (0, "open")])
def test_n_is_the_count_or_its_default(n, expected):
    assert verdict(cann.concat_d, [ones("int8")] * 3, 0, n) == expected


@pytest.mark.parametrize("join", [cann.concat_d, cann.cat])
@pytest.mark.parametrize(
    ("shapes", "axis"),
    [([(2,)], 1), ([(2,)], -2), ([()], 0), ([(2, 2), (2,)], 0), ([(2, 2), (2, 3)], 0), ([(2, 2), (0, 3)], 0)],
)
def test_bad_shapes(join, shapes, axis):
    assert verdict(join, [ones("int8", shape) for shape in shapes], axis) == "161002"


@pytest.mark.parametrize("join", [cann.concat_d, cann.cat])
@pytest.mark.parametrize("dtype", FLOAT4)
def test_float4_needs_even_sizes_from_the_axis_on(join, dtype):
    assert join([ones(dtype, (2, 3))] * 2, 0).shape == (4, 3)
    assert verdict(join, [ones(dtype, (2, 3))] * 2, 1) == "161002"
    assert verdict(join, [ones(dtype, (2, 3)), ones(dtype, (1, 3))], 0) == "161002"


def test_only_the_wrapper_promotes_and_drops_empty_inputs():
    for inputs in [ones("int8"), ones("int16")], [ones("uint64", [0]), ones("int16", (2, 2))]:
        assert (verdict(cann.concat_d, inputs, 0), verdict(cann.cat, inputs, 0)) == ("161002", "i16")


def test_the_wrappers_own_rules():
    assert cann.cat([ones("e1m2", [0])], 9, "bool", "Atlas A2") == Tensor((0,), [], "bool")
    assert cann.cat([ones("int8", (1, 2)), ones("float32", (0, 2))], 0) == ones("float32", (1, 2))
    assert cann.cat([ones("int8")] * 1000, 0).shape == (2000,)
    assert [verdict(cann.cat, [ones("int8", [1] * rank)], 0) for rank in (8, 9)] == ["i8", "161002"]
    assert verdict(cann.cat, None, 0) == verdict(cann.cat, [ones("int8"), None], 0) == "161001"


def test_a_lone_input_skips_the_promoted_dtype():
    large = Tensor((1, 1), [100_001], "i32")
    assert cann.cat([large, ones("float16", (0, 1))], 0, "f32").data == [100_001.0]
    assert verdict(cann.cat, [large, ones("float16", (1, 1))], 0, "f32") == "open"


ORDER = ["bool", "int8", "uint8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64", "complex64"]
EXCEPTIONS = {("int8", "uint8"): "int16", ("float16", "bfloat16"): "float32", ("float64", "complex64"): None}


@pytest.mark.parametrize("first", ALL)
def test_promotion_of_every_pair(first):
    for second in ALL:
        if first == second or (first == "complex64" and second in ("uint16", "uint32")):
            expected = as_format(first)
        elif {first, second} & {*FLOAT8, *FLOAT4}:
            expected = "open"
        elif {first, second} & {*WIDE}:
            expected = "161002"
        else:
            lower, higher = sorted([first, second], key=ORDER.index)
            name = EXCEPTIONS.get((lower, higher), higher)
            expected = as_format(name) if name else "161002"
        assert verdict(cann.cat, [ones(first), ones(second)], 0) == expected, second


def test_promotion_folds_from_the_left():
    assert cann.promote("complex64", "u16", "i8") == "complex64"
    with pytest.raises(CairoPanic, match="161002"):
        cann.promote("i8", "u16", "complex64")


def test_output_cast_of_every_pair():
    for source, target in pairs(ALL, ALL):
        refused = source != target and (
            source == "complex64" or target == "bool" or (source not in [*INTEGERS, "bool"] and target in INTEGERS)
        )
        if refused:
            assert verdict(cann.cat, [ones(source)] * 2, 0, target) == "161002", (source, target)
        else:
            assert cann.cat([ones(source)] * 2, 0, target) == ones(target, [4]), (source, target)


@pytest.mark.parametrize(
    ("source", "target", "exact", "inexact"),
    [
        ("i64", "f16", [2048, -65504], [2049, 65536]),
        ("i64", "f64", [-(2**63), 2**53], [2**53 + 1, 2**63 - 1]),
        ("u64", "f32", [2**63], [2**64 - 1]),
        ("i32", "f32", [2**24], [2**24 + 1, 2**31 - 1]),
        ("i16", "i8", [-128, 127], [128, -129]),
        ("i64", "u64", [2**63 - 1], [-1]),
        ("u64", "i64", [2**63 - 1], [2**63]),
        ("f32", "f16", [-0.0, inf, 2**-24], [0.1, 1e5, 2**-25, nan]),
        ("f64", "bfloat16", [1.5, -inf], [1 + 2**-8, 1 + 2**-40, nan]),
        ("f64", "complex64", [-0.0, 0.5], [0.1, nan]),
        ("f16", "f32", [65504, -inf], [nan]),
        ("f32", "e4m3fn", [448, -0.0], [480, inf]),
        ("f32", "hifloat8", [32768, 2**-22, inf], [-0.0, 49152]),
        ("f32", "e8m0", [2**-127], [0, 3, -1]),
        ("f32", "e2m1", [-6, 1.5], [5, nan]),
    ],
)
def test_a_cast_is_answered_only_if_it_changes_no_value(source, target, exact, inexact):
    assert cann.cat([flat(source, *exact)] * 2, 0, target) == flat(target, *exact, *exact)
    for value in inexact:
        with pytest.raises(Unsupported, match="no exact"):
            cann.cat([flat(source, 1, value)], 0, target)


def test_complex64_has_its_real_part_in_the_low_half():
    assert flat("complex64", 1 - 2j).to_raw().tolist() == [0xC000_0000_3F80_0000]


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "float8_e4m3fn", "float8_e8m0fnu", "float4_e2m1fn"])
def test_every_code_has_the_value_that_ml_dtypes_gives_it(name):
    native = getattr(pytest.importorskip("ml_dtypes"), name)
    tensor = Tensor.from_raw(np.arange(as_format(name).high + 1), name)
    array = tensor.to_numpy()
    assert array.dtype == native
    assert Tensor.from_numpy(array) == tensor
    with np.errstate(invalid="ignore"):
        assert list(map(repr, tensor.data)) == list(map(repr, array.astype("f8").tolist()))


def test_the_formats_that_ml_dtypes_lacks():
    assert Tensor.from_raw(range(16), "e1m2").data == [sign * code / 4 for sign in (1, -1) for code in range(8)]
    values = list(Tensor.from_raw(range(256), "hifloat8").data)
    known = {0x00: 0, 0x01: 2**-22, 0x08: 1, 0x0F: 1.875, 0x10: 2, 0x18: 0.5, 0x20: 4, 0x40: 16, 0x6E: 32768, 0x6F: inf}
    assert {code: values[code] for code in known} == known
    assert np.isnan(values[0x80])
    assert values[0x81:] == [-value for value in values[1:0x80]]
    assert len(set(values)) == 256


@each_dtype
def test_device_bytes_go_there_and_back(dtype):
    f = as_format(dtype)
    tensor = Tensor.from_raw([[f.low, f.high, 1], [0, 1, f.high]], f)
    assert cann.from_bytes(cann.to_bytes(tensor), (2, 3), dtype) == tensor


def test_float4_is_packed_low_nibble_first():
    assert cann.to_bytes(Tensor.from_raw([1, 2, 3, 15], "e1m2")) == b"\x21\xf3"
    with pytest.raises(Unsupported, match="half a byte"):
        cann.to_bytes(ones("e2m1", [3]))
    with pytest.raises(ValueError, match="needs 2 bytes, not 1"):
        cann.from_bytes(b"\0", [4], "e2m1")


def test_cases_need_no_extra_and_headers_carry_the_caveat(tmp_path):
    script = "import sys; sys.modules['ml_dtypes'] = None; from vectors.cli import main; main()"
    assert python("-c", script, "generate", "cann.*", "--out", tmp_path).returncode == 0
    cases = list(vectors.load(tmp_path))
    assert vectors.check(cases).passed == len(cases)
    assert {case.panic for case in cases} == {None, "161001", "161002"}
    files = [path for path in tmp_path.rglob("*.json") if path.name != "manifest.json"]
    assert len(files) == 40
    assert all("not confirmed on hardware" in json.loads(path.read_text())["reference"]["caveat"] for path in files)


def test_a_float_is_never_half_of_a_complex_number():
    tensor = Tensor((1,), [1 + 2j], "complex64")
    with pytest.raises(TypeError, match="imaginary part"):
        tensor.to_float()
    assert tensor.to_numpy().tolist() == [1 + 2j]
