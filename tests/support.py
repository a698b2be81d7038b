"""Paths and helpers that several test modules share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from fixedpoint import CairoPanic, Unsupported

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "tests" / "reference"
PUBLIC = ROOT.parent / "shared" / "reference" / "public"

needs_public = pytest.mark.skipif(not PUBLIC.is_dir(), reason="other people's models are not kept in the project")


def slow_after(count, values):
    """Values for `parametrize`, of which only the first few run by default."""
    return [*values[:count], *(pytest.param(value, marks=pytest.mark.slow) for value in values[count:])]


def python(*arguments, stdin="", cwd=None, env=None, **options):
    """Run a new interpreter on this checkout."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        input=stdin,
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | (env or {}),
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )


def fpvec(*arguments, **options):
    return python("-m", "vectors", *arguments, **options)


def outcome(function, *arguments, **keywords):
    """The result, or all that the failure says, so that two ways of computing can be compared whole."""
    try:
        return function(*arguments, **keywords)
    except (CairoPanic, Unsupported) as failure:
        return str(failure)
