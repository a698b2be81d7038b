from dataclasses import replace
from statistics import fmean

import pytest

from fixedpoint import running
from vectors import BadInput, accuracy
from vectors.accuracy import exhaustive
from vectors.generating.truths import TRUTHS


def raws_in(stretches):
    return {(raw, stretch.panic) for stretch in stretches for raw in range(stretch.low, stretch.high + 1)}


@pytest.mark.parametrize(
    ("function", "low", "high"),
    [("sin", "0.03", "0.035"), ("exp", "-11.092", "-11.088"), *((name, "-0.0003", "0.0003") for name in TRUTHS)],
)
def test_it_equals_mpmath_on_every_input(function, low, high):
    (study,) = accuracy.studies(function, dtype="fp16x16", low=low, high=high, samples=2)
    samples = [study.at(raw) for raw in range(study.low, study.high + 1)]
    errors = [abs(sample.error) for sample in samples if sample.error is not None]
    with running("plain"):
        result = accuracy.exhaust(study)
    faults = enumerate(map(study.fault, samples), study.low)
    assert raws_in(result.stretches) == {(raw, fault[0]) for raw, fault in faults if any(fault)}
    assert result.panic_share == fmean(study.fault(sample)[0] is not None for sample in samples)
    assert result.mean == (pytest.approx(fmean(errors), abs=1e-6) if errors else None)
    assert (result.worst and abs(result.worst.error)) == max(errors, default=None)


def test_panics_outside_the_range_are_exact_too(monkeypatch):
    (study,) = accuracy.studies("tanh", dtype="fp16x16", samples=2)
    study = replace(study, ranges=[study.ranges[0]._replace(low=0, high=9)])
    monkeypatch.setattr(exhaustive, "_searched", lambda _: [range(10), range(10, 3_000_000), range(-1, -3_000_000, -1)])
    stretches = accuracy.exhaust(study).stretches
    assert (stretches[0].low, stretches[-1].high) == (-2_999_999, 2_999_999)
    first = min(stretch.low for stretch in stretches if stretch.low > 0)
    assert study.at(first).cause and not study.at(first - 1).cause


def test_every_input_is_tried_once():
    assert exhaustive.inputs_of(*accuracy.studies("ln", dtype="fp8x23")) == 2**33 - 1


def test_a_wider_type_is_refused():
    with pytest.raises(BadInput, match="too many inputs"):
        accuracy.exhaust(*accuracy.studies("exp", dtype="fp32x32"))
