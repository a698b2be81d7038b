"""All that the behaviour of a user's function depends on, so that a kernel is never used after any of it changes."""

import builtins
import dis
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from fixedpoint.compiled.users import allow_lists
from fixedpoint.compiled.users.allow_lists import is_our_member, is_users, key_of, members
from fixedpoint.execution.step_limit import backward_jumps
from fixedpoint.scalar import Scalar

_CODE_FIELDS = ("code", "names", "varnames", "freevars", "argcount", "posonlyargcount", "kwonlyargcount", "flags")
_METHODS = (FunctionType, staticmethod, classmethod, property)
_LOOKUPS = ("getattr", "globals", "vars", "eval", "exec", "__dict__")  # These can reach code that nothing names.


class CodeFacts:
    """What a function's bytecode holds, together with that of the functions inside it."""

    def __init__(self, code: CodeType) -> None:
        inner = [_code_facts(value) for value in code.co_consts if isinstance(value, CodeType)]
        constants = [key_of(value) or value for value in code.co_consts if not isinstance(value, CodeType)]
        loaded = {each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"}
        self.names: set[str] = set(code.co_names).union(*(each.names for each in inner))
        self.globals: list[str] = sorted(loaded.union(*(each.globals for each in inner)))
        self.may_loop: bool = bool(inner or backward_jumps(code) or allow_lists.unlisted_instruction(code))
        own = [getattr(code, f"co_{field}") for field in _CODE_FIELDS]
        self.text: str = repr((own, code.co_exceptiontable, constants, [each.text for each in inner]))


_code_facts = lru_cache(maxsize=1024)(CodeFacts)


def _is_added_to_a_number(cls: type[Scalar], names: set[str]) -> bool:
    """Whether the user has set a method with one of these names on the class or on a subclass."""
    found = [vars(cls)[name] for name in vars(cls).keys() & names]
    if any(isinstance(member, _METHODS) and not is_our_member(member) for member in found):
        return True
    return any(_is_added_to_a_number(subclass, names) for subclass in cls.__subclasses__())


class Snapshot:
    """A function, the helpers that it can reach, and the present values of the constants that they name."""

    def __init__(self, *roots: Any) -> None:
        self.users_code: list[CodeType] = []
        self._may_loop = False
        self._names = set[str]()
        self._seen: dict[int, tuple[int, Any]] = {}
        self._unfinished = set[int]()
        self._holders: list[tuple[Any, set[str]]] = []
        facts = [fact for root in roots for fact in self._facts(root)]
        reached_directly = len(self.users_code)
        # A module or an object may be passed to a helper, so any name that is used anywhere may be read from it.
        while pending := [(holder, done) for holder, done in self._holders if done != self._names]:
            for holder, done in pending:
                found, new = members(holder), self._names - done
                done |= new
                for name in sorted(new & found.keys()):
                    facts += (self._number(holder), name, *self._facts(found[name]))
        # `isinstance` and `singledispatch` can tell which of the classes that were reached an object belongs to.
        for holder, _ in self._holders:
            facts.append(tuple(self._number(cls) for cls in type(holder).__mro__ if id(cls) in self._seen))
        self._may_loop |= len(self.users_code) > reached_directly  # Calls of methods could form a cycle unseen.
        self.facts = tuple(facts)

    @cached_property
    def may_loop(self) -> bool:
        """It is false only if the user's code surely has no loop and no recursion."""
        return self._may_loop or not self._names.isdisjoint(_LOOKUPS) or _is_added_to_a_number(Scalar, self._names)

    def _number(self, value: Any) -> int:
        """Values are numbered as they are first seen, which is the same in every process."""
        return self._seen[id(value)][0]

    def _facts(self, value: Any) -> Iterator[Any]:
        if (key := key_of(value)) is not None:
            yield key
        elif id(value) in self._seen:
            self._may_loop |= id(value) in self._unfinished and type(value) is FunctionType
            yield self._number(value)
        else:
            self._seen[id(value)] = len(self._seen), value
            self._unfinished.add(id(value))
            # A cached kernel names the modules that it came from, and imports them.
            yield type(value).__qualname__, str(getattr(value, "__module__", ""))
            for part in self._parts(value):
                yield from self._facts(part)
            self._unfinished.remove(id(value))
            yield "end"

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, tuple | list):
            if type(value) not in (tuple, list):
                yield from (type(value), bool(getattr(value, "__dict__", None)))
            yield from value
        elif type(value) in (staticmethod, classmethod, MethodType):
            yield from (getattr(value, "__self__", None), value.__func__)
        elif type(value) is property:
            yield value.fget
        elif allow_lists.is_vectorized(value):
            yield from (value.elementwise_function, [*value.declared.items()])
        elif allow_lists.is_dispatching(value):
            yield from value.registry.items()
        elif type(value) is FunctionType:
            yield from self._function_parts(value)
        elif isinstance(value, type):
            yield from (repr(value), getattr(value, "_fields", None), *value.__bases__)
            if issubclass(value, tuple) or value.__module__ != "builtins":
                # Special methods are called without being named, and a constructor holds the defaults.
                special = [item for item in members(value).items() if item[0].startswith("__")]
                yield from (item for item in special if isinstance(item[1], FunctionType | staticmethod))
            self._holders.append((value, set()))
        elif isinstance(value, ModuleType | BuiltinFunctionType):
            yield value.__name__
            self._holders.append((value, set()))
        elif type(value).__name__ != "_tuplegetter":
            self._may_loop = True  # It may hold code that is not seen here, as a dict or a `partial` does.
            self._holders.append((value, set()))

    def _function_parts(self, function: FunctionType) -> Iterator[Any]:
        code = _code_facts(function.__code__)
        yield from (code.text, function.__defaults__, [*(function.__kwdefaults__ or {}).items()])
        if is_users(function.__globals__):
            self.users_code.append(function.__code__)
            self._may_loop |= code.may_loop or any(map(callable, vars(function).values()))
        elif not allow_lists.is_ours(function):  # Another library's function is not compiled, and may wrap the user's.
            self._may_loop |= bool(function.__closure__)
            return
        self._names |= code.names
        for name in code.globals:
            yield function.__globals__.get(name, vars(builtins).get(name, ...))
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # It is not set yet.
                yield cell.cell_contents
