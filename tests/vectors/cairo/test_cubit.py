"""What only cubit has, through the commands."""

import pytest

import vectors
from fixedpoint import CubitF64, CubitF128
from ops.cubit import Vec2
from tests.support import REFERENCE, fpvec
from vectors.cairo import decode, decode_value, encode, from_felts, to_felts, write_package
from vectors.faults import FAULTS

SUM = vectors.Case("vec2.add", "cubit_f64", {"a": ["1", "-2"], "b": ["3", "-0"]})


def source_of(op, dtype, folder):
    write_package(vectors.generate(op, dtype=dtype, count=1), folder)
    return next(folder.glob("src/*_1.cairo")).read_text()


@pytest.mark.parametrize(
    ("op", "dtype", "text"),
    [
        ("vec3.mul", "cubit_f64", "let result: Vec3 = Mul::mul(a, b);"),
        ("vec4.mul_scalar", "cubit_f128", "use cubit::f128::types::vec4::Vec4Impl;"),
        ("vec2.abs", "cubit_f64", "Vec2 { x: Fixed { mag: 0, sign: false }, y: Fixed {"),
        ("simplex3.noise_octaves", "cubit_f128", "fn run(v: Vec3, octaves: u128, persistence: Fixed)"),
        ("rand.int_normal_between", "cubit_f128", "= rand::u128_normal_between(seed, low, high);"),
        ("fp.try_from_u256", "cubit_f64", "let result: Option<Fixed> = TryInto::try_into(a);"),
        ("fp.widen", "cubit_f128", "cubit::f64::types::fixed::Fixed { mag: 0, sign: false }"),
    ],
)
def test_cairo_source(op, dtype, text, tmp_path):
    assert text in source_of(op, dtype, tmp_path)


def test_a_vector_is_its_components_in_a_row():
    assert encode(SUM, "cairo1-run") == "1 0 2 1 3 0 0 1"
    output = "Run completed successfully, returning [4, 0, 2, 1]"
    for name in ("cubit::f64::Vec2", "cubit::f64::types::vec2::Vec2", "Vec2<cubit_f64>"):
        assert decode(output, name) == SUM.answered().answer
    assert decode_value(output, "cubit::f128::Vec2").y == CubitF128(2, True)
    with pytest.raises(vectors.BadInput, match="cubit::f64::Vec2"):
        decode(output, "Vec2")


def test_a_printed_vector_has_each_sign_first():
    output = "".join(f"[DEBUG]\t{felt:#x}\n" for felt in (int.from_bytes(b"false"), 4, int.from_bytes(b"true"), 2))
    assert decode_value(output, "cubit::f64::Vec2") == Vec2(CubitF64(4), CubitF64(2, True))


def test_a_u256_is_two_felts():
    assert to_felts(2**129 + 7, "u256") == [7, 2]
    assert from_felts([7, 2], "u256") == 2**129 + 7


def test_level_1_reaches_every_recorded_panic():
    def panics(cases):
        return {(case.op, case.dtype, case.panic) for case in cases if case.panic}

    recorded = panics(vectors.load(REFERENCE / "orion" / "cubit"))
    assert recorded - panics(vectors.generate(*{op for op, _, _ in recorded})) == set()


def test_a_fault_explains_a_wrong_vector():
    cases = vectors.generate("vec3.mul", dtype="cubit_f64")
    report = vectors.check(case.with_answer(FAULTS["Floors"].answer(case)) for case in cases)
    assert report.mismatched and "Floors" in str(report)


def test_an_own_function_takes_cubits_vector(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from fixedpoint import CubitF64 as F\nfrom ops.cubit import Vec2\n"
        "def unit(v: Vec2[F]) -> Vec2[F]:\n    return v / v.norm()\n"
    )
    assert fpvec("generate", "mine.py:unit", "--count", 3, "--out", "v", cwd=tmp_path).returncode == 0
    write_package(vectors.load(tmp_path / "v"), tmp_path / "t", function="mine::unit")
    source = next(tmp_path.glob("t/src/*_1.cairo")).read_text()
    assert "mine::unit(from_felts(v))" in source and "Vec2 {" not in source


def test_a_name_finds_one_operator():
    found = [[row.op for row in vectors.operators(name)] for name in ("fp.max", "fp.MAX", "floor", "noise")]
    assert found == [["fp.max"], ["fp.MAX"], ["fp.floor"], ["simplex3.noise"]]
