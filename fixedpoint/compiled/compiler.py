"""Compiling plain functions with Numba, through a disk cache that is never stale."""

import dis
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from fixedpoint.compiled import CannotCompile, Entry
from fixedpoint.compiled import primitives as replacements
from fixedpoint.compiled.format_type import OPTIONS, allow_method, fingerprint, watcher
from fixedpoint.compiled.processor import FEATURES
from fixedpoint.formats import Format, primitives


def compile_function(template: Any, signature: Any, algorithm: Any = None, f: Format | None = None) -> Entry:
    """Compile `template`, whose globals `ALGORITHM` and `watch()` give these two.

    The result skips Numba's dispatch, so it checks nothing: its arguments must be just those of the signature.
    """
    if numba.config.DISABLE_JIT:
        raise CannotCompile
    function = FunctionType(
        template.__code__, template.__globals__ | {"ALGORITHM": algorithm, "watch": f and watcher(f)}
    )
    # Numba's cache watches only the template's own file. So all else that shapes the code goes into the name,
    # which also gives each kernel files of its own, with no index for two processes to race on.
    facts = [
        _package_digest(),
        str(signature),
        f and fingerprint(f),
        *(_admit(algorithm, type(f), set()) if algorithm else ()),
    ]
    facts += [numba.__version__, sys.version, str(numba.config.CPU_NAME), *sorted(FEATURES)]
    function.__qualname__ = f"{template.__name__}_{hashlib.sha256(repr(facts).encode()).hexdigest()[:24]}"
    options = {**OPTIONS, "forceinline": False, "nogil": True}
    # Numba raises RuntimeError when it finds no folder that it may write to, and OSError when the disk is full.
    with suppress(RuntimeError, OSError):
        return _through_cache(numba.njit(cache=True, **options)(function), signature)
    entry: Entry = numba.njit(**options)(function).compile(signature)
    return entry


def _through_cache(dispatcher: Any, signature: Any) -> Entry:
    """Numba would run damaged machine code, so its files are used only if they match the checksum beside them."""
    folder, name = Path(dispatcher.stats.cache_path), dispatcher.py_func.__qualname__
    checksum = folder / f"{name}.sha256"

    def digest() -> bytes:
        return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob(f"*.{name}-*.nb?")))).digest()

    if not (is_whole := checksum.is_file() and checksum.read_bytes() == digest()):
        for path in folder.glob(f"*.{name}-*.nb?"):
            path.unlink(missing_ok=True)
    entry: Entry = dispatcher.compile(signature)
    if not is_whole or dispatcher.stats.cache_misses:
        checksum.write_bytes(digest())
    return entry


@cache
def _package_digest() -> str:
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _admit(function: FunctionType, format_class: type, seen: set[FunctionType]) -> Iterator[str]:
    """Let Numba compile a function and all that it calls, and yield the facts that its code depends on."""
    if function in seen:
        return
    seen.add(function)
    _register(function)
    if function.__module__ == primitives.__name__:
        return
    if function.__closure__:
        raise TypeError(f"{function.__qualname__} is a closure; pass its variables as operands")
    code = function.__code__
    yield repr((function.__qualname__, code.co_code, code.co_consts, code.co_names, function.__defaults__))
    value: Any = None
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if instruction.opname == "LOAD_GLOBAL":
            value = function.__globals__.get(name)
        elif instruction.opname not in ("LOAD_ATTR", "LOAD_METHOD"):
            value = None
        elif isinstance(value, ModuleType):
            value = getattr(value, name)
        elif isinstance(value := getattr(format_class, name, None), FunctionType):
            allow_method(name, value.__code__.co_argcount)
        if isinstance(value, FunctionType):
            yield from _admit(value, format_class, seen)
        elif isinstance(value, int | float | str | tuple):
            yield repr(value)
        elif isinstance(value, np.ndarray):
            yield value.tobytes().hex()


@cache
def _register(function: FunctionType) -> None:
    is_primitive = function.__module__ == primitives.__name__
    choose = getattr(replacements, function.__name__) if is_primitive else lambda *_: function
    overload(function, jit_options=OPTIONS, strict=False)(choose)
