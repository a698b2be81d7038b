"""`fpvec accuracy`."""

import json
import math

import pytest

from fixedpoint import FP16x16
from tests.support import fpvec, outcome
from vectors import BadInput, accuracy


def test_errors_agree_with_the_math_module():
    result = accuracy.measure("exp", FP16x16, low=0, high="0.03125", samples=5000)
    errors = [abs(FP16x16(mag).exp().mag - math.exp(mag / 65536) * 65536) for mag in range(2049)]
    assert result.worst.point == (errors.index(max(errors)),)
    assert abs(result.worst.error) == pytest.approx(max(errors))
    assert result.mean == pytest.approx(sum(errors) / len(errors))


def test_the_ends_of_a_panicking_range_are_exact_and_true_overflow_is_left_out():
    stretches = accuracy.measure("exp", FP16x16, samples=50).stretches
    assert stretches[0].low == -(2**32 - 1)
    last = stretches[-1].high
    assert last < 0
    assert "u32_mul Overflow" in outcome(FP16x16.from_felt(last).exp)
    assert FP16x16.from_felt(last + 1).exp() == FP16x16(1)


def test_every_panic_of_the_first_quadrant_is_found():
    stretches = accuracy.measure("sin", FP16x16, low=0, high=102_943 / 65536, samples=2).stretches
    assert sum(stretch.high - stretch.low + 1 for stretch in stretches) == 4456


def test_results_that_are_far_off_are_found():
    found = accuracy.as_json(accuracy.measure("erf", "fp16x16wide"))
    assert found["far_off"] == [{"low": "-229375", "high": "-222823"}, {"low": "222823", "high": "229375"}]


def test_a_range_with_no_result_has_no_error():
    result = accuracy.measure("ln", FP16x16, low=-2, high=0, samples=5)
    assert (result.worst, result.mean, result.stretches) == (None, None, [])
    lines = accuracy.table([result]).splitlines()
    assert (lines[1].split()[-5:], lines[-1]) == (["-", "-", "-", "-", "none"], "  ln fp16x16: 100.0%")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("exq", {}, "did you mean 'exp'"),
        ("exp", {"dtype": "i8"}, "not a fixed-point type"),
        ("erf", {"dtype": "cubit_f64"}, "no implementation"),
        ("erf", {"dtype": "fp16x16,cubit_f64"}, "no implementation of erf for cubit_f64"),
        ("exp", {"low": 7}, "from 7 down to 6"),
        ("exp", {"samples": 1}, "expected 2 to"),
        ("exp", {"samples": 10**9}, "expected 2 to"),
    ],
)
def test_bad_requests(name, options, message):
    with pytest.raises(BadInput, match=message):
        accuracy.studies(name, **options)


def test_the_command_prints_json():
    run = fpvec("accuracy", "SQRT", "--dtype", "FP8x23", "--samples", 50, "--json")
    [result] = json.loads(run.stdout)["results"]
    assert (result["function"], result["dtype"], result["panics"], run.stderr) == ("sqrt", "fp8x23", [], "")
    assert 0 < result["mean_error"] < result["worst_error"] < 1


def test_a_plot_marks_panics_and_replaces_only_a_plot(tmp_path):
    image = pytest.importorskip("matplotlib.image")
    path = tmp_path / "error.png"
    red = []
    for name in ("sqrt", "exp"):
        accuracy.plot([accuracy.measure(name, FP16x16, samples=20)], path)
        pixels = image.imread(path)
        red.append((pixels[..., 0] - pixels[..., 2] > 0.3).sum())
    assert red[1] > 5 * red[0]
    path.write_bytes(b"a photograph")
    with pytest.raises(BadInput, match="did not write"):
        accuracy.plot([accuracy.measure("abs", FP16x16, samples=2)], path)
    assert path.read_bytes() == b"a photograph"


def test_a_narrow_panic_next_to_one_is_found():
    assert accuracy.measure("asin", "fp8x23").stretches[-1].high == 2**23 - 1


@pytest.mark.parametrize("options", [("--low", "0.00001", "--high", "1"), ("--range", "x=0.00001:1")])
def test_a_range_holds_no_input_below_its_low_end(options):
    run = fpvec("accuracy", "sqrt", "--dtype", "fp16x16", "--samples", 5, "--json", *options)
    assert json.loads(run.stdout)["results"][0]["low"] == "1"


@pytest.mark.parametrize("dtype", ["fp16x16", "fp64x64"])
def test_the_printed_input_is_the_worst_one(dtype):
    result = accuracy.measure("exp", dtype, low=-1, high="0.7", samples=20)
    printed = accuracy.table([result]).splitlines()[1].split()[-3]
    assert result.study.dtype.number.from_str(printed).raw_text == accuracy.as_json(result)["worst_at"]
