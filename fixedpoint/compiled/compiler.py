"""Compiling plain functions with Numba, through a disk cache that is never stale."""

import dis
import pickle
import sys
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.extending import overload

from fixedpoint.compiled import OPTIONS, Build, CannotCompile, Entry
from fixedpoint.compiled.cache import digest, read, write
from fixedpoint.compiled.integers import long_primitives
from fixedpoint.compiled.integers import primitives as short_primitives
from fixedpoint.compiled.integers.format_type import FormatType, allow_method, watcher
from fixedpoint.compiled.processor import FEATURES
from fixedpoint.formats import primitives


def prepare(
    template: Any, signature: Any, algorithm: Any = None, f: FormatType | None = None, facts: Iterable[Any] = ()
) -> Build:
    """A kernel of `template`, whose globals `ALGORITHM` and `watch()` give these two.

    `facts` are whatever else shapes the code. The kernel skips Numba's dispatch, so it checks nothing: its arguments
    must be just those of the signature.
    """
    if numba.config.DISABLE_JIT:
        raise CannotCompile("Numba is disabled")
    function = FunctionType(
        template.__code__, template.__globals__ | {"ALGORITHM": algorithm, "watch": f and watcher(f)}
    )
    facts = [*facts, template.__name__, str(signature), str(f)]
    if f and algorithm:
        facts += _admit(algorithm, type(f.format), set())
    facts += [numba.__version__, sys.version, numba.config.CPU_NAME or get_host_cpu_name(), *sorted(FEATURES)]
    key = digest(facts)
    function.__qualname__ = f"{template.__name__}_{key}"  # Two kernels in one process must not share a symbol.
    return Build(key, partial(_load, function, signature))


def _load(function: FunctionType, signature: Any, path: Path) -> Entry:
    """Numba's own cache would watch only the template's file, and would first load all that compiling needs."""
    if contents := read(path):
        if numba.config.DEBUG_CACHE:
            print(f"[cache] data loaded from {path}")
        with global_compiler_lock:
            rtsys.initialize(cpu_target.target_context)
            result = CompileResult._rebuild(cpu_target.target_context, *pickle.loads(contents))
    else:
        (result,) = compiled(function, signature).overloads.values()
        if not result.library.has_dynamic_globals:
            write(path, serialize.dumps(result._reduce()))
    entry: Entry = result.entry_point
    return entry


def compiled(function: FunctionType, signature: Any) -> Any:
    """Numba's dispatcher, with just this signature."""
    return numba.njit(signature, **OPTIONS | {"forceinline": False, "nogil": True, "no_cfunc_wrapper": True})(function)


@cache
def admit(algorithm: Any, format_class: Any) -> None:
    """Let compiled code call an algorithm."""
    list(_admit(algorithm, format_class, set()))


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
    name = function.__name__

    def replacement(f: FormatType, *arguments: Any) -> Any:
        choose = getattr(long_primitives, name, None) if f.width == 128 else None
        return (choose or getattr(short_primitives, name))(f, *arguments)

    choose = replacement if function.__module__ == primitives.__name__ else lambda *_: function
    overload(function, jit_options=OPTIONS, strict=False, prefer_literal=function is primitives.require)(choose)
