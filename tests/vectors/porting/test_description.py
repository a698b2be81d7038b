"""An operator's checks and constants."""

import json
import re

import pytest

import vectors
from ops.registry import OPERATORS
from ops.sweeps import SWEPT
from tests.support import fpvec
from vectors.porting import describe


def test_the_order_of_qlinear_concat_s_checks():
    """As `qlinear_concat.cairo` has them."""
    panics = [check.panic for check in describe("qlinear_concat").checks]
    expected = [
        "Each Tensors must have a scale",
        "Input tensors must be > 1",
        "Out of bounds for dimension",
        "Dimension not the same",
        "Shape is not the same",
        "i8_mul Overflow",
        "Division by 0",
    ]
    assert panics[:6] == expected[:6]
    assert expected[6] in panics[6:]


def test_shapes_are_checked_before_elements():
    panics = [check.panic for check in describe("tensor.add", "i8").checks]
    assert panics.index("tensors shape must match") < panics.index("i8_add Overflow")


@pytest.mark.parametrize("dtype", ["fp16x16", "fp8x23"])
def test_the_constants_are_enough_to_port_exp(dtype):
    constants = describe("fp.exp", dtype).constants
    bits, one = int(constants["fraction_bits"]), int(constants["one"])
    cases = [case for case in vectors.generate("fp.exp", dtype=dtype) if case.ok]
    for case in cases:
        whole, fraction = divmod(abs(int(case.args["a"])) * int(constants["log2_e"]) >> bits, one)
        total = 0
        for coefficient in constants["exp2_polynomial"]:
            total = (total * fraction >> bits) + int(coefficient)
        assert int(case.ok) == (one * one // (total << whole) if case.args["a"][0] == "-" else total << whole)
    assert cases


def test_only_the_constants_that_the_type_reads():
    by_table, by_series = describe("fp.sin", "fp16x16").constants, describe("fp.sin", "cubit_f64").constants
    assert (by_table["sine_table.step"], len(by_table["sine_table.lows"])) == ("402", 256)
    assert by_series["SINE_TERMS"] == "8"
    assert not {"log2_e", "SINE_TERMS"} & by_table.keys()
    assert "sine_table.step" not in by_series


def test_a_constant_of_the_wide_type_is_named_apart():
    assert describe("softmax").constants["max_magnitude in fp16x16wide"] == str(2**64 - 1)


@pytest.mark.parametrize("op", ["qlinear_concat", "fp.tan"])
def test_each_example_panics_when_pasted_and_no_source_is_shown(op):
    description = describe(op)
    examples = re.findall(r"^ +\d+\. (\{.*)$", str(description), re.MULTILINE)
    answers = map(json.loads, fpvec("eval", stdin="\n".join(examples)).stdout.splitlines())
    assert [answer["panic"] for answer in answers] == [check.panic for check in description.checks] != []
    assert not re.search(r"per_tensor|:=|by_table|sine_repaired", str(description))


@pytest.mark.slow
def test_each_operator_lists_the_panics_of_its_level_1():
    for op in OPERATORS.keys() - SWEPT.keys():
        description = describe(op)
        panics = {case.id: case.panic for case in vectors.generate(op, dtype=description.dtype) if case.panic}
        assert {check.panic for check in description.checks} == set(panics.values())
        assert all(panics[check.example] == check.panic for check in description.checks)


def test_a_sweep_is_not_run():
    assert "goes through fp.sin" in str(describe("sweep.sin"))


@pytest.mark.parametrize(("op", "dtype", "message"), [("fp.*", None, "name one"), ("softmax", "i8", "not for i8")])
def test_refusals(op, dtype, message):
    with pytest.raises(vectors.BadInput, match=message):
        describe(op, dtype)


def test_the_command_describes_names_and_not_patterns():
    report = json.loads(fpvec("ops", "fp.ln", "fp.a*", "--dtype", "fp8x23", "--json").stdout)
    assert len(report["operators"]) > 5
    assert [(each["op"], each["constants"]["ln_2"]) for each in report["descriptions"]] == [("fp.ln", "5814540")]


@pytest.mark.parametrize(
    ("op", "dtype"), [("mir.concat", "i32"), ("mir.concat", "u8"), ("luci.pack", "i8"), ("cann.cat", "u64")]
)
def test_another_runtime_s_checks_are_those_that_its_cases_meet(op, dtype):
    checks = describe(op, dtype).checks
    assert {check.panic for check in checks} == {case.panic for case in vectors.generate(op, dtype=dtype)} - {None}
    for check in checks:
        assert vectors.Case(op, dtype, check.args).answered().panic == check.panic
