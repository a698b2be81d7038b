"""The files of kernels: which are kept, and that trouble with them costs only time."""

import os

import pytest

from fixedpoint.compiled import cache


@pytest.fixture
def process(monkeypatch, tmp_path):
    """Start as a new process of some install does, with one cache for all."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def forget():
        for function in (cache._source, cache._folder, cache._remove_old_kernels):
            function.cache_clear()

    def start(install, source):
        (package := tmp_path / install).mkdir(exist_ok=True)
        (package / "module.py").write_text(source)
        monkeypatch.setattr(cache, "_PACKAGE", package)
        forget()

    yield start
    forget()


def written(key="key"):
    cache.write(path := cache.path_of("hint", key), b"code")
    return path


def test_a_new_source_removes_only_its_own_installs_older_kernels(process, tmp_path):
    process("other", "1")
    others = written()
    process("ours", "1")
    old = written()
    (foreign := tmp_path / "cache" / "a users function.nbc").touch()
    process("ours", "2")
    assert not cache.may_hold("hint")
    new = written()
    process("ours", "2")
    sibling = written("for another Python")
    assert [cache.read(path) for path in (others, old, new, sibling)] == [b"code", None, b"code", b"code"]
    assert foreign.exists()


def test_a_kernel_that_nobody_has_read_for_a_month_is_removed(process):
    process("other", "1")
    idle, used = written("idle"), written("used")
    for path in (idle, used):
        os.utime(path, (0, 0))
    cache.read(used)
    process("ours", "1")
    written()
    assert (idle.exists(), used.exists()) == (False, True)


def test_the_kernels_of_earlier_releases_are_removed(process, tmp_path):
    process("ours", "1")
    (folder := tmp_path / "ours/compiled/__pycache__").mkdir(parents=True)
    for name in ("loops.elements_1-66.py311.nbi", "loops.elements_1-66.py311.1.nbc", "elements_1.sha256", "loops.pyc"):
        (folder / name).touch()
    written()
    assert [path.name for path in folder.iterdir()] == ["loops.pyc"]


def test_a_cache_that_cannot_be_written_is_only_empty(process, tmp_path):
    (tmp_path / "cache").touch()
    process("ours", "1")
    assert (cache.read(written()), cache.may_hold("hint")) == (None, False)
