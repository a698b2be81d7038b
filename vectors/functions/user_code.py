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
from types import ModuleType, SimpleNamespace
from typing import Any, TypeAlias

from fixedpoint import CairoPanic
from fixedpoint.compiled.users.allow_lists import is_users
from ops.core.vectorized import Vectorized
from vectors.support.errors import BadInput
from vectors.support.text import brief, suggestion

FunctionLike: TypeAlias = Callable[..., Any] | str
"""A function, or `FILE.py:NAME`."""

_reference = re.compile(r"(.+?\.py)(?:::?([^/\\]*))?", re.IGNORECASE | re.DOTALL).fullmatch


def name_of(function: FunctionLike) -> str:
    return re.split("[:.]", function)[-1] if isinstance(function, str) else getattr(function, "__name__", "")


def load(function: FunctionLike) -> Callable[..., Any]:
    """The function itself. Its file is run as a module, and may import those beside it."""
    return _found(function)[0] if isinstance(function, str) else function


def owner_of(function: FunctionLike) -> type | None:
    """The class of a method, if it can be found by its name."""
    if isinstance(function, str):
        owner = _found(function)[1]
    else:
        module = SimpleNamespace(**getattr(unwrapped(function), "__globals__", {}))
        owner = _attribute(module, getattr(function, "__qualname__", "").rpartition(".")[0])
    return owner if isinstance(owner, type) else None


def _found(reference: str) -> tuple[Callable[..., Any], Any]:
    """The function, and what holds it."""
    if not (parts := _reference(reference)):
        raise BadInput(f"expected FILE.py:NAME, got {brief(reference)}")
    file, name = parts.groups("")
    try:
        module = _module(Path(file).absolute(), Path(file).read_bytes())
    except OSError as error:
        raise BadInput(error.strerror or str(error), place=file) from None
    found = _attribute(module, name)
    if not callable(found) or isinstance(found, type):
        own = list(_function_names(module, module.__name__))
        problem = f"there is no function {brief(name)}{suggestion(name, own)}" if name else "write FILE.py:NAME"
        raise BadInput(problem if problem[-1] == "?" else f"{problem}; it has {', '.join(own) or 'none'}", place=file)
    return found, _attribute(module, name.rpartition(".")[0])


def _attribute(holder: Any, dotted: str) -> Any:
    """Such as `Pool.swap` of a module, or `None`. For a property it is the function."""
    for name in dotted.split("."):
        holder = getattr(holder, name, None)
    return holder.fget if isinstance(holder, property) else holder


def _function_names(holder: Any, module: str) -> Iterator[str]:
    for name, value in vars(holder).items():
        if getattr(value, "__module__", None) != module or name.startswith("__"):
            continue
        if isfunction(unwrapped(value)):
            yield name
        elif isinstance(value, type) and isinstance(holder, ModuleType):
            yield from (f"{name}.{method}" for method in _function_names(value, module))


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
