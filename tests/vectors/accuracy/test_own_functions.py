"""A user's function against its truth."""

import json
import math
import re
from fractions import Fraction

import numpy as np
import pytest

from fixedpoint import CubitF128, FP16x16
from vectors import BadInput, Case, functions
from vectors.accuracy import own
from vectors.functions import edges

F = FP16x16


@pytest.fixture(autouse=True)
def few_probes(monkeypatch):
    monkeypatch.setattr(edges, "_PROBES", 40)


def hypotenuse(a: F, b: F) -> F:
    squares = a * a + b * b
    return squares.sqrt()


def test_the_share_that_panics_by_cause_and_line(tmp_path):
    result = own.measure(hypotenuse, np.hypot, {"a": (0, 512), "b": 0}, samples=400)
    (panic,) = result.panics
    assert panic.cause.order()[1:] == (hypotenuse.__code__.co_firstlineno + 1, "Option::unwrap failed.")
    assert panic.share == panic.needless_share == pytest.approx(0.5, abs=0.06)
    assert f"Panics: {panic.share:.2%}" in own.table(result)
    assert int(own.as_json(result)["panics"][0]["example"]["a"]) >= 256 << 16


@pytest.mark.slow
def test_the_plot_is_a_picture(tmp_path):
    pytest.importorskip("matplotlib")
    for truth in (math.hypot, None):
        own.plot(own.measure(hypotenuse, truth, {"a": (0, 512)}, samples=50), tmp_path / "errors.png")
        assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")


def test_an_error_too_narrow_for_the_samples_is_found_at_a_branch():
    def clipped(x: F) -> tuple[F, bool]:
        return (x if x * 4096 > 1 else x + 1), x > 2

    result = own.measure(clipped, lambda x: (x, x > 3), {"x": (0, 4)}, samples=50)
    assert (result.worst(0).errors[0], result.mean(0)) == (65536, 0)
    assert "Wrong answers of result.1: " in own.table(result)
    assert result.mean(1) == pytest.approx(0.25, abs=0.15)


def exactly_a_third(x: Fraction):
    return x / 3


@pytest.mark.parametrize("truth", [lambda x: x / 3, exactly_a_third])
def test_errors_of_128_bits_are_exact(truth):
    def third(x: CubitF128) -> CubitF128:
        return x / 3

    result = own.measure(third, truth, {"x": (1, 1000)}, samples=20)
    assert own.as_json(result)["worst_error"] == pytest.approx(2 / 3)
    assert "floats" not in own.table(result)
    assert "floats" in own.table(own.measure(third, lambda x: float(x) / 3, samples=20))


def test_inputs_without_a_true_value_are_counted():
    def root(x: F) -> F:
        return abs(x).sqrt()

    for truth in (math.sqrt, np.sqrt, lambda x: x**0.5):
        assert own.measure(root, truth, samples=100).undefined_share == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (lambda a: a, "takes 1 positional argument"),
        (lambda a, b: (a, b), "gives 2 values"),
        (lambda a, b: None, "TypeError"),
        (lambda a, b: math.log(-1), "no real value at any input. ValueError"),
    ],
)
def test_a_truth_that_does_not_fit_is_refused(truth, message):
    with pytest.raises(BadInput, match=message):
        own.measure(hypotenuse, truth, samples=5)


def test_a_worst_error_at_a_corner_is_found():
    def ridge(a: F, b: F) -> F:
        return a / (1 + abs(a - b))

    result = own.measure(ridge, lambda a, b: 0, {"a": (1000, 4000), "b": (1000, 4000)}, samples=50)
    assert "Worst error: 4e+03 (2.6e+08 raw) at a=4000, b=4000" in own.table(result)


def test_a_share_of_wrong_answers_counts_the_inputs_that_panic():
    def is_large(x: F) -> bool:
        return x.sqrt() > 100

    result = own.measure(is_large, lambda x: True, {"x": (-9, 1)}, samples=200)
    assert f"Wrong answers: {1 - result.panic_share:.2%}" in own.table(result)
    assert own.as_json(result)["measured_share"] == pytest.approx(0.1, abs=0.06)


def test_a_printed_input_gives_the_panic_again():
    def grow(x: CubitF128) -> CubitF128:
        return x.exp()

    (suite,) = functions.suites(grow, {"x": (0, 50)})
    for text in (suite.findings(), own.table(own.measure(grow, None, {"x": (0, 50)}, samples=2))):
        decimal, args = re.findall(r'(?:x=|rises to )(\S+)\n +"args": (.*)', text)[0]
        (case,) = functions.bind([Case("own.grow", "cubit_f128", json.loads(args))], grow)
        assert case.arguments() == [CubitF128.from_str(decimal)]
        assert f"'{case.answered().panic}'" in text
