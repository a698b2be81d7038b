"""Files that an earlier release wrote still open, whole, and still check."""

import gzip
import json
import shutil

import pytest

import vectors
from tests.support import REFERENCE, fpvec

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
    ("name", "count"),
    [("folder", 29), ("folder/manifest.json", 29), ("answered.jsonl", 8), ("model.json", 4), ("29217c6/folder", 38)],
)
def test_the_answers_are_still_the_twin_s(name, count):
    report = vectors.check(vectors.load(RELEASED / name))
    assert (report.ok, report.passed) == (True, count)


def test_questions_are_joined_to_their_answers():
    report = vectors.check(
        vectors.load(RELEASED / "questions.jsonl"), vectors.load_answers(RELEASED / "answered.jsonl")
    )
    assert (report.ok, report.passed) == (True, 8)


def test_an_earlier_manifest_takes_new_files_and_still_guards_its_own(tmp_path):
    folder = shutil.copytree(RELEASED / "29217c6" / "folder", tmp_path / "v")
    before = json.loads((folder / "manifest.json").read_text())["files"]
    vectors.write(vectors.suites("tensor.sub", dtype="i8", count=2), folder)
    assert json.loads((folder / "manifest.json").read_text())["files"][:-1] == before
    path = folder / "fp.mul" / "fp16x16.json"
    document = json.loads(path.read_text())
    path.write_text(json.dumps(document, indent=1))
    assert vectors.check(vectors.load(folder)).passed == 40
    path.write_text(json.dumps(document | {"cases": document["cases"][1:]}))
    with pytest.raises(vectors.BadInput, match="counts 4 cases"):
        list(vectors.load(folder))


@pytest.mark.parametrize("command", ["eval", "questions"])
def test_stored_cases_keep_their_ids(command):
    paths = [path for path in FILES if "29217c6" in path.parts]
    mine = {"id": "Mine-1", "op": "fp.mul", "dtype": "fp16x16", "args": {"a": "1", "b": "2"}}
    lines = fpvec(command, *paths, "-", stdin=json.dumps(mine)).stdout.splitlines()
    assert [json.loads(line)["id"] for line in lines] == [*(c["id"] for path in paths for c in stored(path)), "Mine-1"]
