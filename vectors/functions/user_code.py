"""Importing a function that the user names as `FILE.py:NAME`, and reporting its mistakes."""

import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import lru_cache
from inspect import isfunction
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from fixedpoint import CairoPanic
from fixedpoint.compiled.users.allow_lists import is_users
from ops.core.vectorizing import Vectorized
from vectors.support.errors import BadInput
from vectors.support.text import brief, suggestion

FunctionLike: TypeAlias = Callable[..., Any] | str
"""A function, or `FILE.py:NAME`."""

_reference = re.compile(r"(.+?\.py)(?:::?([^/\\]*))?", re.IGNORECASE | re.DOTALL).fullmatch


def name_of(function: FunctionLike) -> str:
    return function.rpartition(":")[2] if isinstance(function, str) else getattr(function, "__name__", "")


def load(function: FunctionLike) -> Callable[..., Any]:
    """The function itself. Its file is run as a module, and may import those beside it."""
    if not isinstance(function, str):
        return function
    if not (parts := _reference(function)):
        raise BadInput(f"expected FILE.py:NAME, got {brief(function)}")
    file, name = parts.groups()
    try:
        module = _module(Path(file).absolute(), Path(file).read_bytes())
    except OSError as error:
        raise BadInput(error.strerror or str(error), place=file) from None
    found: Callable[..., Any] | None = getattr(module, name or "", None)
    if not callable(found):
        own = [n for n, v in vars(module).items() if isfunction(unwrapped(v)) and v.__module__ == module.__name__]
        problem = f"there is no function {brief(name)}{suggestion(name, own)}" if name else "write FILE.py:NAME"
        raise BadInput(problem if problem[-1] == "?" else f"{problem}; it has {', '.join(own) or 'none'}", place=file)
    return found


def unwrapped(function: Any) -> Any:
    """What `ops.vectorize` was given, if this came from there."""
    return function.elementwise_function if isinstance(function, Vectorized) else function


@lru_cache(maxsize=16)
def _module(path: Path, source: bytes) -> ModuleType:
    """Python's own import could serve a file that was edited within the last second from its cache."""
    module = ModuleType(f"fpvec_own_{path.stem}")
    module.__file__, folder = str(path), str(path.parent)
    sys.modules[module.__name__] = module
    sys.path.insert(0, folder)
    try:
        with users_code(str(path)):
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.path.remove(folder)
    if folder not in sys.path:
        sys.path.append(folder)  # At the end, the user's files cannot hide a library that is imported later.
    return module


def short_place(place: str) -> str:
    """A file or `FILE:LINE`, without the current folder."""
    return place.removeprefix(os.path.join(Path.cwd(), ""))  # noqa: PTH118


@contextmanager
def users_code(place: str, *, may_panic: bool = False) -> Iterator[None]:
    """Turn an error into `BadInput` at the user's line, or else at `place`. What is printed stays out of our output."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        if isinstance(error, BadInput) or (may_panic and isinstance(error, CairoPanic)):
            raise
        problem = f"{type(error).__name__}: {error!s:.300}".removesuffix(": ")
        for frame, line in traceback.walk_tb(error.__traceback__):
            if is_users(frame.f_globals):
                place = f"{frame.f_code.co_filename}:{line}"
        if isinstance(error, AssertionError):
            problem += "; for Cairo's assert, raise fixedpoint.CairoPanic with its text"
        raise BadInput(problem, place=short_place(place)) from error
