"""Every answer recorded from the originals."""

import pytest

import vectors
from ops.core.registry import MISSING
from tests.support import PUBLIC, REFERENCE, needs_public

MALFORMED = REFERENCE / "orion" / "malformed.jsonl.gz"
RECORDINGS = sorted({*REFERENCE.glob("orion/*/*.jsonl.gz"), *REFERENCE.glob("one/*.jsonl.gz")})


def name_of(path):
    return f"{path.parent.name}.{path.name.removesuffix('.jsonl.gz')}"


@pytest.mark.parametrize("path", RECORDINGS, ids=name_of)
def test_recorded_cases(path):
    report = vectors.check(vectors.load(path))
    assert (report.unsupported if name_of(path) in MISSING else report.passed) == report.total, str(report)


def test_malformed_results_are_unsupported():
    report = vectors.check(vectors.load(MALFORMED))
    assert report.unsupported == report.total == 16


@needs_public
def test_inputs_of_orions_own_node_tests():
    cases = vectors.load(PUBLIC / "orion_node_inputs.jsonl.gz")
    report = vectors.check(case for case in cases if case.op not in MISSING)
    assert report.ok, str(report)
