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
from pathlib import Path

import pytest

from ops.registry import OPERATORS
from tests.support import ROOT, slow_after

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OPTIONS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PRELUDE = f'fpvec() {{ {shlex.quote(sys.executable)} -m vectors "$@"; }}; export -f fpvec\n'
ENVIRONMENT = {"PYTHONPATH": str(ROOT), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def run_console(block):
    for command, expected in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
        run = subprocess.run(
            ["bash", "-c", PRELUDE + command],
            env=os.environ | ENVIRONMENT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert doctest.OutputChecker().check_output(expected, run.stdout, OPTIONS), f"$ {command}\n{run.stdout}"


@pytest.mark.parametrize("page", slow_after(1, PAGES), ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch):
    for module in re.findall(
        r"^(?:>>> )?from (lightgbm|onnxmltools|onnxruntime|skl2onnx|xgboost)[ .]", page.read_text("utf-8"), re.M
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
        elif file := re.match(r"(?:#|//) ([\w/]+\.(?:py|cairo|toml|sh))\n", block):
            (tmp_path / file[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file[1]).write_text(block, "utf-8")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors_of(page):
    """GitHub makes an anchor of each heading, in lower case and without punctuation."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
