"""Every answer recorded from the originals."""

import pytest

import vectors
from tests.support import PUBLIC, REFERENCE, needs_public

MALFORMED = REFERENCE / "orion" / "malformed.jsonl.gz"
RECORDINGS = sorted({*REFERENCE.glob("orion/*/*.jsonl.gz"), *REFERENCE.glob("one/*.jsonl.gz")})


def name_of(path):
    return f"{path.parent.name}.{path.name.removesuffix('.jsonl.gz')}"


@pytest.mark.parametrize("path", RECORDINGS, ids=name_of)
def test_recorded_cases(path):
    report = vectors.check(vectors.load(path))
    assert report.passed == report.total, str(report)


def test_malformed_results_are_unsupported():
    report = vectors.check(vectors.load(MALFORMED))
    assert report.unsupported == report.total == 16


@needs_public
def test_inputs_of_orions_own_node_tests():
    report = vectors.check(vectors.load(PUBLIC / "orion_node_inputs.jsonl.gz"))
    assert report.ok, str(report)
