"""Values to felts and back, and arguments as each runner takes them."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fixedpoint import I8, U256, FP16x16, FP64x64, as_format
from fixedpoint.formats import PRIME
from ops import Tensor
from ops.core.kinds import TextKind
from ops.core.traits import ORION
from tests.support import REFERENCE, fpvec
from vectors import BadInput, Case
from vectors.cairo import decode_value, encode, encode_values, from_felts, to_felts
from vectors.cairo.types import as_kind
from vectors.cases import codec

RUNNERS = REFERENCE / "runners"
ARGUMENTS = [entry for entry in json.loads((RUNNERS / "expected.json").read_text()) if "args" in entry]
ONE_BYTE = {"dtype": "i8", "shape": [1], "data": ["-1"]}
CONCAT = Case("tensor.concat", "i8", {"tensors": [ONE_BYTE, ONE_BYTE], "axis": 0})


@st.composite
def tensors(draw):
    f = draw(st.sampled_from(ORION))
    shape = draw(st.lists(st.integers(0, 3), max_size=3))
    size = int(np.prod(shape))
    codes = st.sampled_from([f.low, f.high, max(f.low, -1)]) | st.integers(f.low, f.high)
    return Tensor(shape, map(f.element, draw(st.lists(codes, min_size=size, max_size=size))), f)


@given(tensors())
def test_round_trip(tensor):
    cairo_type = f"Tensor<{tensor.dtype}>"
    felts = to_felts(tensor)
    assert all(type(felt) is int and 0 <= felt < PRIME for felt in felts)
    assert from_felts(felts, cairo_type) == tensor
    for runner in ("cairo1-run", "cairo1-run-proof"):
        assert decode_value(f"Program Output : {encode_values([tensor], runner)}", cairo_type) == tensor
    for runner in ("calldata", "snforge", "scarb-execute", "scarb-execute-inline"):
        assert decode_value(encode_values([tensor], runner), cairo_type) == tensor


@pytest.mark.parametrize(
    ("value", "cairo_type", "felts"),
    [
        (FP16x16(0, True), "orion::numbers::FP16x16", [0, 1]),
        (-1, "felt252", [PRIME - 1]),
        ([3, 1], "Span::<usize>", [2, 3, 1]),
        ((None, True), "Option<i8>, bool", [1, 1]),
        (FP64x64(2**128 - 1), "OPTION<@fp64x64>", [0, 2**128 - 1, 0]),
        ([Tensor((), [7], "u32")], "Array<Tensor<usize>>", [1, 0, 1, 7]),
    ],
)
def test_layouts(value, cairo_type, felts):
    assert to_felts(value, cairo_type) == felts
    assert from_felts(felts, cairo_type) == value


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("cubit::f128::types::fixed::Fixed", "cubit_f128"),
        ("Span::<@cubit::f64::Fixed>", "Span<cubit_f64>"),
        ("(Tensor<f64::types::fixed::Fixed>, cubit::f128::types::Fixed)", "(Tensor<cubit_f64>, cubit_f128)"),
    ],
)
def test_cubits_types_are_told_apart_by_their_paths(written, meant):
    assert as_kind(written) == as_kind(meant)


def test_cairos_integers_tell_their_type():
    assert to_felts((U256(2**128 + 5), [I8(-3)])) == [5, 1, 1, PRIME - 3]


def test_values_of_another_type_are_refused():
    with pytest.raises(TypeError, match="expected a tensor of i8"):
        to_felts(Tensor((1,), [1], "i32"), "Tensor<i8>")
    with pytest.raises(ValueError, match="outside i8"):
        to_felts(128, "i8")
    with pytest.raises(BadInput, match="needs at least"):
        from_felts([2**32 - 1, 1], "Span<u8>")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Tensor",
        "Tensor<>",
        "Tensor<i8",
        "Tensor<fp9>",
        "i8)",
        "i8) (i8",
        "Span<" * 99,
        "Array<u8, u8>",
        "u8 # i8",
        "1if",
    ],
)
def test_bad_types(text):
    with pytest.raises(BadInput, match="type: "):
        as_kind(text)


def test_a_type_may_be_pasted_with_any_spaces():
    assert as_kind("Span<\u00a0u8>,\n  i8") == as_kind("(Span<u8>, i8)")


def test_some_none_is_not_taken_for_none():
    assert [from_felts(felts, "Option<Option<u8>>") for felts in ([1], [0, 0, 7])] == [None, 7]
    for output in ("[0, 1]", "Run completed successfully, returning [0, 1, 0]", "Program Output : None"):
        with pytest.raises(BadInput, match=r"Some\(None\)"):
            decode_value(output, "Option<Option<u8>>")


@pytest.mark.parametrize("entry", ARGUMENTS, ids=lambda entry: entry["file"])
def test_captured_arguments(entry):
    name, types = entry["file"], entry["type"].split(", ")
    values = [codec.decode(as_kind(t), value, as_format("i8")) for t, value in zip(types, entry["args"], strict=True)]
    if name.startswith("cairo-execute"):
        runner = "cairo-execute-inline" if "inline" in name else "cairo-execute"
    else:
        runner = "cairo1-run-proof" if "proof_serde" in name else "cairo1-run"
    accepted = (RUNNERS / name).read_text()
    if "minus" in name or "trailing_newline" in name:  # forms that the runner takes too, and we do not write
        accepted = accepted.replace("-128", str(PRIME - 128)).replace("-1", str(PRIME - 1)).strip()
    assert encode_values(values, runner) == accepted


def test_scarb_cairo_run_takes_nested_lists_and_strings_past_u64():
    minus_one = str(PRIME - 1)
    assert json.loads(encode(CONCAT, "scarb cairo-run 2.7")) == [[[1], [minus_one], [1], [minus_one]], 0]
    assert json.loads(encode(CONCAT, "scarb-cairo-run-serde")) == [[2, 1, 1, 1, minus_one, 1, 1, 1, minus_one, 0]]
    assert encode_values([FP64x64(2**64 - 1), FP64x64(2**64)], "scarb-cairo-run") == f'[{2**64 - 1}, 0, "{2**64}", 0]'


def test_options_and_enums_lie_in_memory_otherwise_than_in_serde():
    padding = TextKind("PAD", ("A", "B", "C", "D"))
    values, types = [None, [4], "B"], ["Option<Span<usize>>", "Option<Span<usize>>", padding]
    assert encode_values(values, "cairo1-run", types) == "1 0 0 0 [4] 5"
    assert encode_values(values, "calldata", types) == "1 0 1 4 1"


def test_what_a_runner_cannot_take():
    with pytest.raises(BadInput, match="use cairo1-run-proof"):
        encode(CONCAT, "cairo1-run")
    with pytest.raises(BadInput, match="silently empties; use scarb-cairo-run-serde"):
        encode(CONCAT, "scarb-cairo-run")
    with pytest.raises(BadInput, match="expected one of scarb-cairo-run"):
        encode(CONCAT, "cairo")


def test_the_command(tmp_path):
    other = Case("fp.neg", "fp8x23", {"a": "-0"})
    lines = "\n".join(json.dumps(case.to_json()) for case in (CONCAT, other))
    assert fpvec("encode", "--runner", "cairo1-run", "--id", other.id[:6], stdin=lines).stdout == "0 1"
    assert "give an --id" in fpvec("encode", "--runner", "calldata", stdin=lines).stderr
    (path := tmp_path / "args.txt").write_text("mine")
    arguments = ("encode", "--runner", "snforge", "--id", f"case_{other.id}", "--out", path)
    assert (fpvec(*arguments, stdin=lines).returncode, path.read_text()) == (2, "mine")
    assert (fpvec(*arguments, "--force", stdin=lines).returncode, path.read_text()) == (0, "0\n1\n")
