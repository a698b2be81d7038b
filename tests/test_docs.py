"""The examples in the README and the docs.

A page's `pycon` and `console` blocks run in order in one empty folder, and `...` stands for any text.
A `sh` block is only shown: it installs something, or needs Cairo.
A block whose first line is a comment with a file's name is saved as that file.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys

import pytest

from ops.registry import OPERATORS
from tests.support import ROOT, slow_after

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OPTIONS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PRELUDE = f'fpvec() {{ {shlex.quote(sys.executable)} -m vectors "$@"; }}\n'


def run_console(block):
    for command, expected in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        run = subprocess.run(
            ["bash", "-c", PRELUDE + command],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert doctest.OutputChecker().check_output(expected, run.stdout, OPTIONS), f"$ {command}\n{run.stdout}"


@pytest.mark.parametrize("page", slow_after(1, PAGES), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    for module in re.findall(
        r"^>>> from (lightgbm|onnxmltools|onnxruntime|skl2onnx|xgboost)[ .]", page.read_text("utf-8"), re.M
    ):
        pytest.importorskip(module, reason=f"this page needs {module}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(OPERATORS, "tensor.square", None)  # so that the page's example operator is removed afterwards
    del OPERATORS["tensor.square"]
    names = {}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S):
        if language == "console":
            run_console(block)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=OPTIONS).run(test, clear_globs=False).failed
            names = test.globs
        elif file := re.match(r"(?:#|//) ([\w/]+\.(?:py|cairo|toml))\n", block):
            (tmp_path / file[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file[1]).write_text(block, "utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
