"""Files that an earlier release wrote still open, whole, and still check."""

import gzip
import json

import pytest

import vectors
from tests.support import REFERENCE

RELEASED = REFERENCE / "released"
FILES = sorted(path for path in RELEASED.rglob("*.json*") if path.name != "manifest.json")


def stored(path):
    """The cases of a file, by the standard library alone."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return list(map(json.loads, content.splitlines())) if path.suffix == ".jsonl" else json.loads(content)["cases"]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(RELEASED).as_posix())
def test_each_file_opens_whole(path):
    assert [case.to_json() for case in vectors.load(path)] == [{"flags": []} | case for case in stored(path)]


@pytest.mark.parametrize(
    ("name", "count"), [("folder", 29), ("folder/manifest.json", 29), ("answered.jsonl", 8), ("model.json", 4)]
)
def test_the_answers_are_still_the_twin_s(name, count):
    report = vectors.check(vectors.load(RELEASED / name))
    assert (report.ok, report.passed) == (True, count)


def test_questions_are_joined_to_their_answers():
    report = vectors.check(
        vectors.load(RELEASED / "questions.jsonl"), vectors.load_answers(RELEASED / "answered.jsonl")
    )
    assert (report.ok, report.passed) == (True, 8)
