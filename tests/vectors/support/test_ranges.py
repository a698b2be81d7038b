from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fixedpoint import FP16x16, as_format
from ops.core.traits import EVERY_FIXED
from vectors import BadInput
from vectors.support.ranges import read_range, value_text


@pytest.mark.parametrize(
    ("dtype", "text", "raws"),
    [
        ("fp16x16", "0.00001:1", ("1", "65536")),
        ("fp16x16", "-1:-0.00001", ("-65536", "-1")),
        ("fp16x16", " -0.1 : 0.1 ", ("-6553", "6553")),
        ("fp16x16", "0.1", ("6553", "6553")),
        ("fp16x16", "-0", ("-0", "-0")),
        ("fp16x16", "1:", ("65536", "4294967295")),
        ("fp16x16", (None, FP16x16(3)), ("-4294967295", "3")),
        ("u64", "1_000:1.8e19", ("1000", "18000000000000000000")),
        ("bool", "False:", ("false", "true")),
    ],
)
def test_a_range_holds_the_values_between_its_ends(dtype, text, raws):
    found = read_range("x", f := as_format(dtype), text)
    assert (f.raw_text(found.low), f.raw_text(found.high)) == raws


def test_a_wide_integer_is_read_exactly():
    wide = replace(as_format("u64"), high=2**256 - 1)
    assert read_range("x", wide, f"1e30:{2**256 - 1}")[2:4] == (10**30, 2**256 - 1)


@pytest.mark.parametrize(
    ("dtype", "text", "message"),
    [
        ("fp16x16", "1e-9:2e-9", "no value from"),
        ("fp16x16", "2:1", "from 2 down to 1"),
        ("fp16x16", "0:nan", "does not fit"),
        ("fp16x16", "", "expected LOW:HIGH"),
        ("u8", "0.5:3", "whole number"),
        ("u8", "0:1e999999999", "outside u8"),
        ("bool", "2", "true or false"),
    ],
)
def test_a_bad_range_is_refused(dtype, text, message):
    with pytest.raises(BadInput, match=f"range of x: .*{message}"):
        read_range("x", as_format(dtype), text)


@given(st.sampled_from(EVERY_FIXED), st.data())
def test_a_printed_value_reads_back(f, data):
    code = data.draw(st.integers(f.low, f.high) | st.integers(-3, 3))
    text = value_text(f, code)
    assert f.code(f.number.from_str(text)) == f.code(f.number.from_str(text, "nearest")) == code
    assert read_range("x", f, text)[2:4] == (code, code)
