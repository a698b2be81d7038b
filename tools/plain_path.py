"""The plain path: its files, running it alone, and changing its code in this process."""

import gc
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from unittest.mock import patch

import vectors
from fixedpoint.execution.engine import running
from ops.registry import OPERATORS, Operator
from tests.support import REFERENCE, ROOT

_INCLUDED = (
    *(f"fixedpoint/formats/{name}.py" for name in ("fixed", "integers", "comparisons", "primitives")),
    "fixedpoint/functions/*.py",
    *(f"ops/core/{name}.py" for name in ("broadcasting", "checks")),
    *(f"ops/{name}.py" for name in ("elementwise", "sequence")),
    "ops/[!c]*/**/*.py",
    "ops/cubit/*.py",
)
_SHORTCUTS_ONLY = ("__init__.py", "tables.py", "reciprocal.py")


@cache
def files():
    return sorted({str(path) for glob in _INCLUDED for path in ROOT.glob(glob) if path.name not in _SHORTCUTS_ONLY})


def is_arithmetic(path):
    """Every operator uses the formats' arithmetic, and only `fp.*` have to reach all of it."""
    return Path(path).parent.name == "formats"


def operators(*patterns):
    """Sweeps only repeat other operators, and users' operators are not ours to measure."""
    names = {suite.operator.name for suite in vectors.suites(*patterns)}
    return [OPERATORS[name] for name in sorted(names) if not name.startswith(("sweep.", "own."))]


@contextmanager
def alone():
    """No kernels and no prepared calls."""
    with running("plain"), patch.object(Operator, "prepared", property(lambda _: None)):
        yield


@cache
def _caches():
    modules = [module for module in [*sys.modules.values()] if getattr(module, "__file__", None) in files()]
    found = {value for module in modules for value in vars(module).values() if hasattr(value, "cache_clear")}
    return [function for function in found if function.__wrapped__.__code__.co_argcount]


def forget():
    """Empty the caches of results, which would hide a branch from every case but the first."""
    for function in _caches():
        function.cache_clear()


@cache
def _recordings():
    found = {}
    for case in vectors.load(REFERENCE / "orion" / "probed", *sorted(REFERENCE.glob("one/*.gz"))):
        found.setdefault(case.op, []).append(case)
    return found


def recorded(operator):
    """Its recorded cases that have an answer."""
    path = REFERENCE / "orion" / f"{operator.name.replace('.', '/')}.jsonl.gz"
    cases = [*(vectors.load(path) if path.exists() else ()), *_recordings().get(operator.name, ())]
    return [case for case in cases if case.unsupported is None]


@cache
def _live_functions():
    found = {path: [] for path in files()}
    for function in gc.get_objects():
        if type(function) is FunctionType and function.__code__.co_filename in found:
            found[function.__code__.co_filename].append(function)
    return found


def _nested_code(code, found):
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            found.setdefault((inner.co_qualname, inner.co_firstlineno), []).append(inner)
            _nested_code(inner, found)
    return found


def replace_code(path, source):
    """Give each of a file's functions its body in `source`, a text or a tree, wherever the function is held."""
    new = _nested_code(compile(source, path, "exec", dont_inherit=True), {})
    for function in _live_functions()[path]:
        old = function.__code__
        namesakes = new.get((old.co_qualname, old.co_firstlineno), ())
        if len(namesakes) == 1 and namesakes[0].co_freevars == old.co_freevars:
            function.__code__ = namesakes[0]
