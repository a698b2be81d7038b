"""Codes past an int64: their storage, and the kernels that compute them in 128 bits."""

import pickle
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ops
import vectors
from fixedpoint import running
from fixedpoint.execution import arrays
from fixedpoint.formats import FP32X32, FP64X64, computable, is_long, reals, to_long
from ops import Tensor
from ops.core.tensor import wrap
from tests.support import outcome

each_format = pytest.mark.parametrize("f", [FP32X32, FP64X64], ids=str)


def codes_of(f, bits=None):
    sizes = st.integers(0, bits or f.magnitude_bits).flatmap(lambda size: st.integers(max(2**size - 3, 0), 2**size))
    sizes = (sizes | st.integers(0, 2 ** (bits or f.magnitude_bits))).map(lambda size: min(size, f.high))
    return sizes | sizes.map(lambda size: ~size)


@pytest.mark.slow
@each_format
@pytest.mark.parametrize("function", [ops.add, ops.mul, ops.div, ops.matmul])
@given(data=st.data())
def test_bits_and_first_panic_are_the_plain_ones(f, function, data):
    bits = data.draw(st.sampled_from([f.magnitude_bits, f.magnitude_bits * 3 // 4 - 1, f.fraction_bits]))
    codes = data.draw(st.lists(codes_of(f, bits), min_size=32, max_size=32))
    a, b = (wrap(part, f) for part in f.pack(codes).reshape(2, 4, 4))
    with running("plain"):
        expected = outcome(function, a, b)
    with running("compiled"):
        assert outcome(function, a, b) == expected


@each_format
def test_only_a_magnitude_from_2_to_the_127_runs_in_python(f, monkeypatch):
    ran, plain = [], arrays.Elements.pending
    monkeypatch.setattr(arrays.Elements, "pending", lambda job, items: ran.extend(items) or plain(job, items))
    half = min(f.high, 2**127 - 1) // 2
    x = Tensor.from_raw([half] * 5000, f)
    with running("compiled"):
        assert (x + x).to_raw().tolist() == [2 * half] * 5000
    assert len(ran) <= 8


def test_larger_magnitudes_are_supplied_in_their_places():
    raw = [1, 2**127, 2**126, -(2**127) - 5, 7] * 20
    with running("compiled"):
        assert (Tensor.from_raw(raw, FP64X64) + Tensor.from_raw([2**126], FP64X64)).to_raw().tolist() == [
            value + 2**126 for value in raw
        ]


@given(
    st.sampled_from([2, 66, 120, 126]).flatmap(lambda bits: st.lists(codes_of(FP64X64, bits), min_size=6, max_size=6))
)
def test_the_storage_makes_no_difference(codes):
    objects = FP64X64.pack(codes).reshape(2, 3)
    plain, long = wrap(objects, FP64X64), wrap(to_long(objects), FP64X64)
    assert is_long(long.stored)
    assert (long, hash(long), repr(long), long[1, 2]) == (plain, hash(plain), repr(plain), plain[1, 2])
    assert pickle.loads(pickle.dumps(long)) == plain
    for function in (
        lambda x: ops.concat([x, plain], 1),
        lambda x: ops.transpose(x, [1, 0]),
        lambda x: ops.less(x, x[0]),
        lambda x: x - x[0],
        lambda x: ops.reduce_sum(x, [1]),
        lambda x: ops.reduce_mean(x, [0]),
        lambda x: ops.argmax(x, 1),
        lambda x: ops.argmin(x, 0, select_last_index=True),
        lambda x: ops.reduce_min(x, [1]),
        lambda x: ops.clip(x, x[0, 0], x[1, 1]),
        lambda x: x.to_float().tolist(),
    ):
        assert outcome(function, long) == outcome(function, plain)


@each_format
@pytest.mark.parametrize("rounding", ["truncate", "nearest"])
@given(st.lists(st.floats(-(2.0**32), 2.0**32, exclude_min=True, exclude_max=True) | st.floats(-1e-18, 1e-18)))
def test_arrays_of_floats_convert_as_single_ones_do(f, rounding, values):
    values = np.array([*values, 2.0**31 + 0.5, 2.5 / f.one, -1.5 / f.one, -0.25 / f.one])
    expected = [reals.code_of_real(f, value, rounding) for value in values.tolist()]
    assert computable(reals.codes_of_floats(f, values, rounding)).tolist() == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", [row.op for row in vectors.operators() if "fp64x64" in row.types])
def test_every_operator_takes_long_codes(name):
    def as_long(value):
        with suppress(OverflowError):
            if isinstance(value, Tensor) and value.dtype is FP64X64:
                return wrap(to_long(value.stored), FP64X64)
        return list(map(as_long, value)) if type(value) is list else value

    with running("plain"):
        for case in vectors.generate(name, dtype=FP64X64):
            assert outcome(case.operator, FP64X64, as_long(case.arguments())) == outcome(case.run)


@pytest.mark.parametrize("rounding", ["truncate", "nearest"])
@pytest.mark.parametrize("f", [FP64X64, FP32X32], ids=str)
def test_floats_at_the_edges_of_each_word(f, rounding):
    top = min(f.magnitude_bits, 127) - f.fraction_bits
    edges = np.outer(np.arange(-7, 8), 2.0 ** np.arange(-70, top - 3)).ravel()
    values = np.concatenate([edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)])
    expected = [reals.code_of_real(f, value, rounding) for value in values.tolist()]
    assert computable(reals._long_codes(f, values, rounding == "nearest")).tolist() == expected
