"""All that the behaviour of a user's function depends on, so that a kernel is never used after any of it changes."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from types import CodeType, FunctionType, MethodType
from typing import Any

from fixedpoint.compiled import members
from fixedpoint.formats import Format
from fixedpoint.number import Fixed

_BY_VALUE = (int, float, str, Fraction, Decimal, Fixed, Format, range, type(None))


@lru_cache(maxsize=1024)
def _code_facts(code: CodeType) -> tuple[frozenset[str], int, str]:
    """The names that a function and those inside it use, the length of their bytecode, and its meaning."""
    inner = [_code_facts(value) for value in code.co_consts if isinstance(value, CodeType)]
    constants = [value for value in code.co_consts if not isinstance(value, CodeType)]
    own = (
        code.co_code,
        constants,
        code.co_names,
        code.co_varnames,
        code.co_freevars,
        code.co_argcount,
        code.co_exceptiontable,
    )
    names = frozenset(code.co_names).union(*(names for names, _, _ in inner))
    return names, len(code.co_code) + sum(size for _, size, _ in inner), repr((own, [text for _, _, text in inner]))


class Snapshot:
    """A function, the helpers that it can reach, and the present values of the constants that they name."""

    def __init__(self, *roots: Any) -> None:
        self.size = 0
        """The length of all that bytecode."""
        self._names = set[str]()
        self._seen: dict[int, tuple[int, Any]] = {}
        self._holders: list[tuple[Any, set[str]]] = []
        facts = [fact for root in roots for fact in self._facts(root)]
        # A module or an object may be passed to a helper, so any name that is used anywhere may be read from it.
        while pending := [(holder, done) for holder, done in self._holders if done != self._names]:
            for holder, done in pending:
                found, new = members(holder), self._names - done
                done |= new
                for name in sorted(new & found.keys()):
                    facts += (name, *self._facts(found[name]))
        self.facts = tuple(facts)

    def _facts(self, value: Any) -> Iterator[Any]:
        value = value.__func__ if isinstance(value, staticmethod | classmethod) else value
        if isinstance(value, _BY_VALUE) or (isinstance(value, type) and issubclass(value, Fixed)):
            yield hex(value) if type(value) is int else repr(value)
        elif id(value) in self._seen:
            yield self._seen[id(value)][0]
        else:
            self._seen[id(value)] = len(self._seen), value
            # A cached kernel names the modules that it came from, and imports them.
            yield type(value).__qualname__, str(getattr(value, "__module__", ""))
            for part in self._parts(value):
                yield from self._facts(part)
            yield "end"

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, tuple | list):
            yield from (type(value), *value) if hasattr(value, "_fields") else value
        elif isinstance(value, MethodType):
            yield from (value.__self__, value.__func__)
        elif isinstance(value, property) or hasattr(type(value), "elementwise_function"):
            yield value.fget if isinstance(value, property) else value.elementwise_function
        elif isinstance(value, FunctionType) and hasattr(value, "registry"):  # from `singledispatch`
            yield from (part for cls, function in value.registry.items() for part in (repr(cls), function))
        elif isinstance(value, FunctionType):
            yield from self._function_parts(value)
        else:
            yield str(getattr(value, "__name__", ""))
            if isinstance(value, type) and hasattr(value, "_fields"):
                # Its operators are named nowhere, and its constructor holds the defaults.
                yield from (item for name, item in members(value).items() if name.startswith("__") and callable(item))
                yield getattr(value, "_fields", None)
            self._holders.append((value, set()))

    def _function_parts(self, function: FunctionType) -> Iterator[Any]:
        names, size, text = _code_facts(function.__code__)
        self._names |= names
        yield text
        # Another library's function is followed no further. `operations` refuses nearly all that it could do.
        if (function.__module__ or "").partition(".")[0] in sys.stdlib_module_names - {"__main__"}:
            return
        self.size += size
        yield from (function.__defaults__, [*(function.__kwdefaults__ or {}).items()])
        for name in sorted(names & function.__globals__.keys()):
            yield from (name, function.__globals__[name])
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # it is not set yet
                yield cell.cell_contents
