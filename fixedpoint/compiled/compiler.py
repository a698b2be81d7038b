"""Compiling plain functions with Numba, through a disk cache that is never stale."""

import dis
import hashlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from fixedpoint.compiled import OPTIONS, Build, CannotCompile, Entry
from fixedpoint.compiled.integers import long_primitives
from fixedpoint.compiled.integers import primitives as short_primitives
from fixedpoint.compiled.integers.format_type import FormatType, allow_method, watcher
from fixedpoint.compiled.processor import FEATURES
from fixedpoint.formats import primitives

# What compiling takes, in the seconds of `execution.engine`'s prices.
_SECONDS_PER_LOOP = 0.35
_SECONDS_PER_FUNCTION = 0.08


def prepare(
    template: Any,
    signature: Any,
    algorithm: Any = None,
    f: FormatType | None = None,
    seconds: float = 0.0,
    facts: Iterable[Any] = (),
) -> Build:
    """A kernel of `template`, whose globals `ALGORITHM` and `watch()` give these two.

    `seconds` is what a template takes to compile beyond a simple loop, and `facts` are whatever else shapes the code.
    The kernel skips Numba's dispatch, so it checks nothing:
    its arguments must be just those of the signature.
    """
    if numba.config.DISABLE_JIT:
        raise CannotCompile("Numba is disabled")
    function = FunctionType(
        template.__code__, template.__globals__ | {"ALGORITHM": algorithm, "watch": f and watcher(f)}
    )
    # Numba's cache watches only the template's own file. So all else that shapes the code goes into the name,
    # which also gives each kernel files of its own, with no index for two processes to race on.
    reached = set[FunctionType]()
    facts = [
        *facts,
        _package_digest(),
        str(signature),
        str(f),
        *(_admit(algorithm, type(f.format), reached) if f and algorithm else ()),
    ]
    facts += [numba.__version__, sys.version, str(numba.config.CPU_NAME), *sorted(FEATURES)]
    function.__qualname__ = f"{template.__name__}_{hashlib.sha256(repr(facts).encode()).hexdigest()[:24]}"
    seconds += _SECONDS_PER_LOOP + _SECONDS_PER_FUNCTION * len(reached)
    cached = _Cached(function)
    return Build(partial(cached.load, signature), 0 if cached.is_whole() else seconds)


class _Cached:
    """A kernel's files in Numba's cache. Numba would run damaged machine code, so a checksum stands beside them."""

    def __init__(self, function: FunctionType) -> None:
        self._function, self._name = function, function.__qualname__
        self._options = {**OPTIONS, "forceinline": False, "nogil": True}
        self._dispatcher = None
        with suppress(RuntimeError):  # Numba finds no folder that it may write to
            self._dispatcher = numba.njit(cache=True, **self._options)(function)
            self._folder = Path(self._dispatcher.stats.cache_path)

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob(f"*.{self._name}-*.nb?"))

    def _checksum(self) -> bytes:
        return hashlib.sha256(b"".join(path.read_bytes() for path in self._files())).digest()

    def is_whole(self) -> bool:
        with suppress(OSError):
            return bool(self._dispatcher) and (self._folder / f"{self._name}.sha256").read_bytes() == self._checksum()
        return False

    def load(self, signature: Any) -> Entry:
        entry: Entry | None = None
        with suppress(OSError):  # the disk is full
            if self._dispatcher:
                for path in () if self.is_whole() else self._files():
                    path.unlink(missing_ok=True)
                entry = self._dispatcher.compile(signature)
                if self._dispatcher.stats.cache_misses:
                    (self._folder / f"{self._name}.sha256").write_bytes(self._checksum())
        return entry or numba.njit(**self._options)(self._function).compile(signature)


@cache
def _package_digest() -> str:
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def admit(algorithm: Any, format_class: type) -> None:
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
