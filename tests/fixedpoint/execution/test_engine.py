"""When a kernel is loaded, and what becomes of large results' memory. Times here are stated, not measured."""

import numpy as np
import pytest

from fixedpoint.compiled import Build
from fixedpoint.execution import engine, memory


@pytest.fixture
def kernel_that_compiles_in(monkeypatch):
    for name, value in {"_allowance": 0.0, "_any_loaded": True, "_slowness": lambda: 1}.items():
        monkeypatch.setattr(engine, name, value)
    return lambda seconds: engine.Kernel(lambda: Build(lambda: print, seconds))


def test_repeated_calls_compile_only_after_twice_the_price(kernel_that_compiles_in):
    kernel, spent = kernel_that_compiles_in(2), 0
    while kernel.entry() is None:
        kernel.ran_plain(0.01)
        spent += 0.01
    assert 4 < spent < 6


@pytest.mark.parametrize(("price", "expected", "loads"), [(2, 0.9, False), (2, 3, True), (0, 0.9, True)])
def test_one_call_compiles_only_if_that_is_sooner_done(kernel_that_compiles_in, price, expected, loads):
    assert (kernel_that_compiles_in(price).entry(expected) is not None) == loads


def test_one_kernels_gain_does_not_buy_another_that_is_seldom_used(kernel_that_compiles_in):
    assert kernel_that_compiles_in(1).entry(100)
    assert kernel_that_compiles_in(1).entry(0.02) is None


def test_memory_is_used_again_only_when_no_view_is_left():
    def make():
        return memory.empty((1 << 21,), np.dtype(np.int8))

    view = make()[5:].reshape(-1, 1)
    address = view.ctypes.data - 5
    assert not np.shares_memory(view, other := make())
    del view
    assert make().ctypes.data == address != other.ctypes.data
