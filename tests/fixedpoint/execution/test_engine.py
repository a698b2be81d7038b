"""When a kernel is loaded, and what becomes of large results' memory. Times here are stated, not measured."""

import numpy as np
import pytest

from fixedpoint.compiled import Build, cache
from fixedpoint.execution import engine, memory
from tests.support import python


@pytest.fixture
def new_kernel(monkeypatch, tmp_path):
    """Makes the same kernel as a new process would. `imports` counts the times that one needed Numba."""
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path)

    def make(key="key"):
        def prepare():
            make.imports += 1
            return Build(key, lambda path: path.touch() or print)

        monkeypatch.setattr(engine, "_any_loaded", False)
        monkeypatch.setattr(engine, "_any_compiled", False)
        return engine.Kernel(prepare, ["a kernel"])

    make.imports = 0
    return make


def plain_seconds_until_loaded(kernel):
    for milliseconds in range(1000):
        if kernel.entry():
            return milliseconds / 1000
        kernel.ran_plain(0.001)
    return None


def test_a_kernel_is_compiled_after_half_a_second_and_then_loaded_much_sooner(new_kernel):
    assert plain_seconds_until_loaded(new_kernel()) == pytest.approx(0.5, abs=0.002)
    assert plain_seconds_until_loaded(new_kernel()) == pytest.approx(0.05, abs=0.002)


def test_once_numba_is_imported_a_cached_kernel_hardly_waits(new_kernel):
    first, second = new_kernel(), new_kernel()
    assert first.entry(1)
    assert plain_seconds_until_loaded(second) < 0.005


def test_once_the_compiler_has_started_another_kernel_is_compiled_sooner(new_kernel):
    first, second = new_kernel("first"), new_kernel("second")
    assert first.entry(1)
    assert plain_seconds_until_loaded(second) == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize(("expected", "loads"), [(0.4, False), (0.6, True)])
def test_one_long_call_compiles(new_kernel, expected, loads):
    assert (new_kernel().entry(expected) is not None) == loads


def test_numba_is_not_imported_for_a_kernel_that_is_not_cached(new_kernel):
    assert (new_kernel().entry(0.4), new_kernel.imports) == (None, 0)


def test_another_version_of_a_cached_kernel_is_not_compiled_early(new_kernel):
    assert new_kernel("old").entry(1)
    assert plain_seconds_until_loaded(new_kernel("new")) == pytest.approx(0.5, abs=0.002)


@pytest.mark.slow
@pytest.mark.parametrize(
    "call", ["x * x", "x @ x.T", "x + x[0]", "ops.qlinear_concat([b, b], [n, n], [0, 0], n + i % 999, 0, 0)"]
)
def test_small_calls_come_to_a_kernel_by_default(call, tmp_path):
    program = f"""
import ops
from fixedpoint import FP16x16
from fixedpoint.execution import engine
engine._FIRST_COMPILE_AFTER = 0.02
x, b, n = ops.Tensor.from_float([[1, 2, 3]] * 2, FP16x16), ops.Tensor((2,), [1, 2], "i8"), FP16x16.ONE()
for i in range(100_000):
    {call}
    if engine._any_loaded:
        break
print(engine._any_loaded)
"""
    assert python("-c", program, env={"NUMBA_CACHE_DIR": str(tmp_path)}).stdout == "True\n"


def test_memory_is_used_again_only_when_no_view_is_left():
    def make():
        return memory.empty((1 << 21,), np.dtype(np.int8))

    view = make()[5:].reshape(-1, 1)
    address = view.ctypes.data - 5
    assert not np.shares_memory(view, other := make())
    del view
    assert make().ctypes.data == address != other.ctypes.data
