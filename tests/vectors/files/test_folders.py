"""A folder of vectors passes only if it still has every case that was generated."""

import gzip
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vectors
from tests.support import fpvec
from vectors import BadInput

MUL, ADD, MANIFEST = "fp.mul/fp16x16.json", "fp.add/fp16x16.json", "manifest.json"
WAYS_IN = [".", "fp.mul", MUL, MANIFEST]
WRONG = '{"op":"fp.mul","dtype":"fp16x16","args":{"a":"-1","b":"1"},"ok":"0"}'


def generated(folder, **options):
    vectors.write(vectors.suites("fp.mul", "fp.add", dtype="fp16x16", count=20), folder, **options)
    return folder


@pytest.fixture
def v(tmp_path):
    return generated(tmp_path / "v")


def check(*paths):
    return vectors.check(vectors.load(*paths))


def rewrite(path, field, change):
    value = json.loads(path.read_text())
    path.write_text(json.dumps(value | {field: change(value[field])}))


def with_cases(change):
    return lambda v: rewrite(v / MUL, "cases", change)


def other_question(case):
    """With the right answer, under the old id."""
    return vectors.Case("fp.mul", "fp16x16", {"a": "77", "b": "5"}, id=case["id"]).answered().to_json()


def of_another_seed(cases):
    *_, other = vectors.generate("fp.mul", dtype="fp16x16", seed=9)
    return [*cases[1:], other.to_json()]


DAMAGES = {
    "a valid case of another seed": (with_cases(of_another_seed), "another case has taken the place"),
    "emptied": (lambda v: (v / MUL).write_text(""), "no cases"),
    "blank": (lambda v: (v / MUL).write_text(" \n\n"), "no cases"),
    "deleted": (lambda v: (v / MUL).unlink(), "missing"),
    "cases deleted": (with_cases(lambda cases: cases[:7]), "counts 20 cases in this file, and it has 7"),
    "a case twice": (with_cases(lambda cases: [cases[1], *cases[1:]]), "a copy"),
    "a question changed": (with_cases(lambda cases: [other_question(cases[0]), *cases[1:]]), "not the hash"),
    "another file's cases": (lambda v: shutil.copy(v / ADD, v / MUL), "a copy"),
    "a link to another folder": (
        lambda v: (shutil.rmtree(v / "fp.mul"), (v / "fp.mul").symlink_to("fp.add")),
        "a copy",
    ),
    "an entry lost": (lambda v: rewrite(v / MANIFEST, "files", lambda files: files[:1]), "does not list"),
    "an entry twice": (lambda v: rewrite(v / MANIFEST, "files", lambda files: files[:1] * 2), "does not list"),
    "the manifest emptied": (lambda v: (v / MANIFEST).write_text(""), "not a manifest"),
}


@pytest.mark.parametrize("way_in", WAYS_IN)
@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_is_found_however_the_file_is_reached(v, damage, way_in):
    assert check(v / way_in).ok
    spoil, message = DAMAGES[damage]
    spoil(v)
    with pytest.raises(BadInput, match=message):
        check(v / way_in)


def test_the_command_fails_on_lost_cases_from_inside_the_folder(v):
    DAMAGES["cases deleted"][0](v)
    run = fpvec("check", "fp16x16.json", cwd=v / "fp.mul")
    assert (run.returncode, run.stdout) == (2, "")
    assert "counts 20 cases" in run.stderr


def test_answers_may_be_put_into_the_files(v):
    rewrite(v / MUL, "cases", lambda cases: cases[::-1])
    assert check(v).passed == 40
    rewrite(v / ADD, "cases", lambda cases: [cases[0] | {"ok": "12345"}, *cases[1:]])
    assert (check(v).passed, check(v).total) == (39, 40)


def test_files_without_a_manifest_are_taken_as_they_are(v):
    (v / MANIFEST).unlink()
    DAMAGES["cases deleted"][0](v)
    assert check(v).passed == 27
    (v / MUL).write_text("\n")
    for paths in ([v], [v / ADD, v / MUL]):
        with pytest.raises(BadInput, match="no cases"):
            check(*paths)


@pytest.mark.parametrize("name", ["mine.JSON", "fp.mul/mine.jsonl", "fp.mul/fp8x23.json", ".a/b.ndjson", "c.Json.GZ"])
def test_files_of_ones_own_are_checked_too(v, name):
    (v / name).parent.mkdir(exist_ok=True)
    (v / name).write_bytes(gzip.compress(WRONG.encode()) if name.endswith("GZ") else WRONG.encode())
    assert (check(v).passed, check(v).total) == (40, 41)


def test_what_tools_leave_behind_is_passed_over(v):
    for name in (".fp.mul.1a2b.part", ".fp.mul.1a2b.old"):
        shutil.copytree(v / "fp.mul", v / name)
    (v / "fp.mul/._fp16x16.json").write_bytes(b"\0\5\26\7\0\2\0\0Mac OS X")
    (v / "fp.mul/.#fp16x16.json").symlink_to("someone@somewhere.1")
    (v / "README.md").write_text("notes")
    assert (check(v).passed, check(v).total) == (40, 40)


def test_a_manifest_of_something_else_above_a_file_is_not_ours(tmp_path):
    (tmp_path / MANIFEST).write_text('{"name": "an app"}')
    (tmp_path / "tmp.x1").mkdir()
    (tmp_path / "tmp.x1/cases.json").write_text(WRONG)
    assert check(tmp_path / "tmp.x1").total == 1


@pytest.mark.parametrize("has_manifest", [True, False])
def test_links_are_followed_and_each_folder_is_read_once(v, has_manifest):
    if not has_manifest:
        (v / MANIFEST).unlink()
    rewrite(v / MUL, "cases", lambda cases: [cases[0] | {"ok": "12345"}, *cases[1:]])
    (v / "fp.mul").symlink_to((v / "fp.mul").rename(v.parent / "elsewhere"))
    (v / "fp.add/loop").symlink_to(v)
    (v / "alias").symlink_to("fp.add")
    assert (check(v).passed, check(v).total) == (39, 40)


def test_a_linked_folder_is_held_to_its_own_manifest(v):
    (mine := v.parent / "mine").mkdir()
    (mine / "products").symlink_to(v / "fp.mul")
    assert check(mine).passed == 20
    DAMAGES["cases deleted"][0](v)
    with pytest.raises(BadInput, match="counts 20"):
        check(mine)


@pytest.mark.parametrize("target", ["gone", "more"])
def test_a_link_that_leads_nowhere_is_refused(v, target):
    (v / "more").symlink_to(target)
    with pytest.raises(BadInput, match="more: this leads to no plain file"):
        check(v)


def test_an_unreadable_folder_is_refused(v, monkeypatch):
    def scandir(folder, usual=os.scandir):
        if Path(folder).name == "closed":  # chmod would not stop root
            raise PermissionError(13, "Permission denied", str(folder))
        return usual(folder)

    (v / "closed").mkdir()
    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(BadInput, match="closed: Permission denied"):
        check(v)


def substance(folder):
    """Each file's questions and answers, and the manifest's counts, by a reader that shares nothing with ours."""
    found = {}
    for entry in json.loads((folder / MANIFEST).read_bytes())["files"]:
        content = (folder / entry["path"]).read_bytes()
        text = (gzip.decompress(content) if entry["path"].endswith(".gz") else content).decode()
        cases = json.loads(text)["cases"]
        found[entry["path"]] = entry["count"], sorted(json.dumps(case | {"flags": 0}, sort_keys=True) for case in cases)
    return found


@settings(max_examples=600)
@given(data=st.data())
def test_no_damage_passes_unless_all_questions_answers_and_counts_are_intact(tmp_path_factory, data):
    compress = data.draw(st.sampled_from([False, False, False, True]))
    whole, folder = (tmp_path_factory.getbasetemp() / name for name in (f"whole-{compress}", "damaged"))
    if not whole.exists():
        generated(whole, compress=compress)
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(whole, folder)
    path = data.draw(st.sampled_from(sorted(folder.rglob("*.json*"))))
    content = path.read_bytes()
    units = content.splitlines(True) if data.draw(st.booleans()) else [bytes([byte]) for byte in content]
    random = Random(data.draw(st.integers()))
    start, length = random.randrange(len(units)), random.choice([1, 1, 1, 2, 9, len(units)])
    fillings = [[], [random.randbytes(1)], [b"7"], [b"\0"] * length, units[random.randrange(len(units)) :][:length]]
    units[start : start + length] = random.choice(fillings)
    path.write_bytes(b"".join(units))
    try:
        has_passed = check(folder).ok
    except BadInput:
        has_passed = False
    assert not has_passed or substance(folder) == substance(whole)


def test_operators_that_differ_in_case_may_share_a_folder(tmp_path):
    """As on macOS. A link stands in for the disk's other spelling."""
    (tmp_path / "fp.MAX").mkdir()
    with suppress(FileExistsError):
        (tmp_path / "fp.max").symlink_to("fp.MAX")
    suites = vectors.suites("fp.MAX", dtype="fp16x16") + vectors.suites("fp.max", dtype="cubit_f64")
    count = sum(file.count for file in vectors.write(suites, tmp_path))
    for folder in (tmp_path, tmp_path / "fp.MAX", tmp_path / "fp.max"):
        assert len(list(vectors.load(folder))) == count
