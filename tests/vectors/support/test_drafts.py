"""Files that belong together are replaced all at once or not at all."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Barrier

import jsonschema
import numpy as np
import onnx
import pytest

import vectors
from ops import Tensor
from tests.support import fpvec, python
from vectors import BadInput, cairo
from vectors.models import Model, read_weights, save_cases, write_weights
from vectors.support import drafts


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def weights(folder, version):
    write_weights(Tensor((3500 - 500 * version,), [version] * (3500 - 500 * version), "i32"), folder)


def package(folder, version):
    cairo.write_package(vectors.generate("fp.mul", ("fp.add", "fp.sub")[version], dtype="fp8x23", seed=version), folder)


def vector_folder(folder, version):
    vectors.write(vectors.suites("fp.mul", ("fp.add", "fp.sub")[version], dtype="fp8x23", seed=version), folder)


@pytest.mark.parametrize("write", [weights, package, vector_folder])
@pytest.mark.parametrize(("method", "error"), [("open", OSError), ("replace", OSError), ("replace", KeyboardInterrupt)])
def test_a_failure_at_any_step_changes_nothing(tmp_path, monkeypatch, write, method, error):
    write(tmp_path, 0)
    before, real = contents(tmp_path), getattr(Path, method)
    for failing in count():
        steps = count()

        def step(path, *arguments, failing=failing, steps=steps, **options):
            if arguments[:1] not in ((), ("rb",)) and next(steps) == failing:
                raise error
            return real(path, *arguments, **options)

        with monkeypatch.context() as patch, suppress(error):
            patch.setattr(Path, method, step)
            write(tmp_path, 1)
            break
        assert contents(tmp_path) == before
    assert failing > 2
    assert contents(tmp_path) != before


@pytest.mark.parametrize("write", [weights, package, vector_folder])
def test_an_interrupt_while_the_old_files_are_removed_leaves_none_of_them(tmp_path, monkeypatch, write):
    write(tmp_path, 0)
    real, removals = Path.unlink, count()

    def unlink(path, **options):
        if path.suffix == ".old" and next(removals) == 0:
            raise KeyboardInterrupt
        real(path, **options)

    monkeypatch.setattr(Path, "unlink", unlink)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, 1)
    assert [path for path in tmp_path.rglob(".*") if path.suffix in (".old", ".part", ".lock")] == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGHUP")
@pytest.mark.parametrize("command", ["generate fp.mul fp.add --dtype fp8x23", "cairo v", "weights w.npy"])
def test_hangups_while_publishing_change_nothing(tmp_path, command):
    """A closing terminal often sends two, and the second then comes during the cleaning up."""
    program = """if True:
        import itertools, pathlib, signal
        from vectors import cli
        real, moves = pathlib.Path.replace, itertools.count()
        def replace(path, target):
            if next(moves) > 1:
                signal.raise_signal(signal.SIGHUP)
            return real(path, target)
        pathlib.Path.replace = replace
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        cli.main()
    """
    vector_folder(tmp_path / "v", 0)
    np.save(tmp_path / "w.npy", np.arange(3000, dtype=np.int32))
    arguments = [*command.split(), "--out", "written"]
    assert fpvec(*arguments, cwd=tmp_path).returncode == 0
    before, run = contents(tmp_path), python("-c", program, *arguments, cwd=tmp_path)
    assert (run.returncode, run.stderr, contents(tmp_path)) == (129, "", before)


def test_a_kill_at_any_step_never_leaves_a_mix_that_reads(tmp_path, monkeypatch):
    weights(tmp_path, 0)
    seen, real = set(), Path.replace

    def look_then_replace(path, target):
        with suppress(BadInput):
            seen.add(frozenset(read_weights(tmp_path).data))
        return real(path, target)

    monkeypatch.setattr(Path, "replace", look_then_replace)
    weights(tmp_path, 1)
    assert seen == {frozenset([0])}


@pytest.mark.parametrize("write", [weights, package])
def test_what_an_earlier_set_had_and_this_one_lacks_is_removed(tmp_path, write):
    write(tmp_path / "old", 0)
    for folder in ("old", "new"):
        write(tmp_path / folder, 1)
    assert contents(tmp_path / "old") == contents(tmp_path / "new")


def test_two_runs_into_one_folder_are_both_listed(tmp_path):
    both_started = Barrier(2)

    def generate(op):
        vectors.write(vectors.suites(op, dtype="fp8x23", count=5), tmp_path, advance=lambda _: both_started.wait(10))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(generate, ["fp.mul", "fp.add"]))
    assert vectors.check(vectors.load(tmp_path / "manifest.json")).passed == 10


def test_a_lock_that_is_never_released_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(drafts, "_LOCK_WAIT_SECONDS", 0)
    (tmp_path / drafts.LOCK_NAME).touch()
    with pytest.raises(BadInput, match="another run"):
        vector_folder(tmp_path, 0)
    assert list(contents(tmp_path)) == [Path(drafts.LOCK_NAME)]


def test_generating_more_does_not_hide_a_lost_file(tmp_path):
    vector_folder(tmp_path, 0)
    (tmp_path / "fp.add" / "fp8x23.json").unlink()
    vector_folder(tmp_path, 1)
    with pytest.raises(BadInput, match="missing"):
        list(vectors.load(tmp_path))


def test_saved_cases_outlast_a_run_that_makes_none(tmp_path):
    source = '<ir_version: 8, opset_import: ["": 17]> m (float[1] x) => (float[1] y) { y = Relu (x) }'
    model = Model(onnx.parser.parse_model(source))
    assert save_cases(model, [[1.0]], tmp_path / "s.json") == 1
    before = contents(tmp_path)
    with pytest.raises(BadInput, match="no case"):
        save_cases(model, [[1e30]], tmp_path / "s.json")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("answer", [{}, {"ok": "1", "panic": "x"}])
def test_the_schema_demands_one_answer(tmp_path, answer):
    vector_folder(tmp_path, 0)
    document = json.loads((tmp_path / "fp.mul" / "fp8x23.json").read_text())
    jsonschema.validate(document, vectors.json_schema())
    document["cases"][0] = {
        name: document["cases"][0][name] for name in ("id", "op", "dtype", "args", "flags")
    } | answer
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, vectors.json_schema())
