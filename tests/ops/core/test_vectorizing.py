"""A user's function over tensors gives what it gives on each element, compiled or not."""

import math
from fractions import Fraction
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ops
from fixedpoint import CairoPanic, CubitF64, CubitF128, FP16x16, FP16x16W, running
from fixedpoint.execution.user_functions import Calls, leaves
from ops import Tensor
from ops.core.tensor import wrap
from ops.core.traits import EVERY_FIXED
from tests.support import python, slow_after

F = FP16x16
WEIGHTS = [F.from_float(0.5), F(3, True), F.from_int(2)]
SETTINGS = SimpleNamespace(rate=0.25, steps=3)


def horner(x, weights, start=None):
    total = F.ZERO() if start is None else start
    for weight in reversed(weights):
        total = total * x + weight
    return total


def with_constants(x, y):
    for step in range(SETTINGS.steps):
        y -= horner(x, weights=WEIGHTS[1:]) * F.from_float(SETTINGS.rate * 2) + step
    if y.is_nan() or not y:
        raise CairoPanic("nothing left")
    return max(y, F.from_fraction(Fraction(1, 3)), F.from_float(math.pi)) / min(x, y).abs(), x < 1 <= y


def in_any_type(x, y):
    number = type(x)
    guess = number.ONE()
    while abs(x) > 2 * guess and guess < 40:
        guess = 1 + guess * 2 - guess % 3
    return -(x / guess).sqrt() * y + number.new_unscaled(int(guess) // 2, y.sign) + number(y.mag & 0xFF)


def with_integers(x, y):
    mixed = (x.mag * y.mag * 6364136223846793005 >> 7) % 1000 - int(y) // 7
    return F.from_int(mixed if x else -abs(mixed))


class Pair(NamedTuple):
    a: F
    b: F

    def __mul__(self, other):
        return Pair(self.a * other.a, b=self.b * other.b)

    def total(self):
        return self.a + self.b


def with_named_tuples(x, y):
    def twice(value):
        return value + value

    product = Pair(x, y) * Pair(y, twice(x))
    return product, (product.total().widen() * FP16x16W.from_int(70000), x == y)


def element_by_element(function, *tensors):
    for row in zip(*(tensor.data for tensor in tensors), strict=True):
        try:
            yield leaves(function(*row))
        except CairoPanic as panic:
            yield panic.message


def assert_same_as_scalars(vectorized, *tensors):
    expected = list(element_by_element(vectorized.elementwise_function, *tensors))
    for speed in ("plain", "compiled"):
        with running(speed):
            values, panics = vectorized.attempt(*tensors)
            assert [text or [part[i] for part in leaves(values)] for i, text in enumerate(panics)] == expected
            if first := next(((i,) for i, text in enumerate(panics) if text), None):
                with pytest.raises(CairoPanic) as caught:
                    vectorized(*tensors)
                assert (caught.value.element, caught.value.message) == (first, panics[first])
            else:
                assert vectorized(*tensors) == values


def tensors_of(f):
    sizes = st.integers(0, 8 * f.one) | st.integers(0, f.high) | st.sampled_from([0, 1, f.one, f.high])
    codes = st.lists(sizes | sizes.map(lambda size: ~size), min_size=12, max_size=12)
    return codes.map(lambda some: wrap([f.one, *some], f))


IN_ANY_TYPE = ops.vectorize(in_any_type)


@pytest.mark.parametrize("f", slow_after(1, EVERY_FIXED), ids=str)
@given(data=st.data())
def test_every_type(f, data):
    tensors = data.draw(tensors_of(f)), data.draw(tensors_of(f))
    assert IN_ANY_TYPE.why_plain(*tensors) is None
    assert_same_as_scalars(IN_ANY_TYPE, *tensors)


@pytest.mark.parametrize("vectorized", [*map(ops.vectorize, [with_constants, with_integers, with_named_tuples])])
@given(tensors_of(F.format), tensors_of(F.format))
def test_ordinary_python_compiles(vectorized, x, y):
    assert vectorized.why_plain(x, y) is None
    assert_same_as_scalars(vectorized, x, y)


def through_a_float(x):
    return F.from_float(float(x) * 0.1)


def by_recursion(x, depth=2):
    return by_recursion(x * x, depth - 1) if depth else x


def changing_a_list(x):
    terms = [x]
    terms.append(x * x)
    return terms[-1]


@pytest.mark.parametrize(
    ("function", "reason"),
    [(through_a_float, "calls float"), (by_recursion, "calls itself"), (changing_a_list, "takes .append")],
)
def test_what_cannot_compile_runs_plain_and_says_why(function, reason):
    x, vectorized = Tensor.from_float([1.5, -3, 300], F), ops.vectorize(function)
    assert_same_as_scalars(vectorized, x)
    assert vectorized.why_plain(x).startswith("test_vectorizing.py:")
    assert reason in vectorized.why_plain(x)


@pytest.mark.slow
def test_the_first_function_of_a_process_may_read_a_long_magnitude(tmp_path):
    program = "import ops; print(ops.vectorize(lambda x: x.mag > 3).why_plain(ops.Tensor.from_float([3], 'cubit_f64')))"
    assert python("-c", program, env={"NUMBA_CACHE_DIR": str(tmp_path)}).stdout == "None\n"


def test_pythons_own_errors_come_through():
    def sometimes_unset(x):
        if x > 0:
            y = x
        return y

    with running("compiled"), pytest.raises(UnboundLocalError):
        ops.vectorize(sometimes_unset).attempt(Tensor.from_float([1, -1], F))


def test_broadcasting_keywords_and_kinds_of_argument():
    @ops.vectorize
    def scaled(x: F, by: F, times, *, negate=False) -> F:
        return (-x if negate else x) * by * times

    x, times = Tensor.from_float([[1], [2]], F), Tensor((3,), [1, 2, -3], "i8")
    for speed in ("plain", "compiled"):
        with running(speed):
            assert scaled(x, 2, times, negate=True).to_float().tolist() == [[-2, -4, 6], [-4, -8, 12]]
            assert scaled(x[:0], F.ONE(), 1) == x[:0]
    assert scaled(F.ONE(), 2, 3) == 6
    for wrong, advice in ((0.5, "from_float"), (Tensor.from_float([1], "fp8x23"), "fp16x16")):
        with pytest.raises(TypeError, match=advice):
            scaled(x, wrong, 1)


@pytest.mark.parametrize("number", [CubitF64, CubitF128])
def test_one_element_is_rerun_for_each_cause_and_line(number, monkeypatch):
    @ops.vectorize
    def roots(x: number) -> number:
        first = x.sqrt()
        return first + (x - 1).sqrt()

    ran, values = [], Calls.values
    monkeypatch.setattr(Calls, "values", lambda job, items, **how: ran.extend(items) or values(job, items, **how))
    with running("compiled"):
        outcomes = roots.outcomes(Tensor.from_float(np.linspace(-2, 2, 4000), number))
    start = roots.elementwise_function.__code__.co_firstlineno
    assert [panic.line for panic in outcomes.panics.values()] == [f"{__file__}:{start + n}" for n in (2, 3)]
    assert (ran, np.count_nonzero(outcomes.causes)) == ([3999, 0, 0, 2000], 3000)  # Two samples come first.


def test_a_changed_constant_is_seen_at_once(monkeypatch):
    factor = 2
    vectorized, x = ops.vectorize(lambda x: x * factor + SETTINGS.steps), Tensor.from_float([1], F)
    with running("compiled"):
        results = [vectorized(x)[0]]
        factor = 5
        results.append(vectorized(x)[0])
        monkeypatch.setattr(SETTINGS, "steps", 10)
        assert [*results, vectorized(x)[0]] == [5, 8, 15]


@pytest.mark.slow
def test_an_edited_helper_is_never_served_from_the_cache(tmp_path):
    program = """
import ops, helpers
from fixedpoint import running
with running("compiled"):
    print(ops.vectorize(lambda x: helpers.step(x))(ops.Tensor.from_float([3], "fp16x16"))[0])
"""

    def run(source):
        (tmp_path / "helpers.py").write_text(source)
        output = python("-Bc", program, cwd=tmp_path, env={"NUMBA_DEBUG_CACHE": "1", "NUMBA_CACHE_DIR": "cache"}).stdout
        return output.split()[-1], "data loaded" in output

    source = "BY = 2\ndef step(x):\n    return x * BY\n"
    assert [run(source), run(source)] == [("6", False), ("6", True)]
    assert run(source.replace("*", "+")) == ("5", False)
