"""What fixed-point numbers and Cairo's integers share: a format, a code, methods of algorithms, and conversions."""

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, ParamSpec, Protocol, Self, SupportsIndex, TypeVar

from fixedpoint.formats import FORMATS, IntegerFormat, register
from fixedpoint.panics import UNWRAP_FAILED, CairoPanic

T = TypeVar("T")
P = ParamSpec("P")
S = TypeVar("S", bound="Scalar")

_allocate = object.__new__


class Scalar:
    """One immutable value. Defining a subclass with a `format` makes it the `number` of that format."""

    __slots__ = ("_code",)
    __array_ufunc__ = None  # Without this, NumPy's integers and floats would not ask this class.
    _code: int
    format: ClassVar[Any]
    _family: ClassVar[str]
    """A panic names its operation as this, a dot and the algorithm."""
    _operands: ClassVar[tuple[type, ...]]
    """What it either mixes with or refuses by itself. Anything else, such as a tensor, is asked in turn."""

    def __init_subclass__(cls) -> None:
        if not hasattr(cls, "format"):
            return
        if hasattr(cls.format, "number"):
            raise TypeError(f"{cls.format.name} already has a class")
        vars(cls.format)["number"] = cls
        if (known := FORMATS.get(cls.format.name)) and known is cls.format:
            register(known, cls.__name__.lower())

    @classmethod
    def _of(cls, code: int) -> Self:
        number = _allocate(cls)
        number._code = code
        return number

    @classmethod
    def exactly(cls, value: Any) -> Self:
        raise NotImplementedError

    def _comparable(self, other: Any) -> int:
        """An operand of another class as a code, which need not lie in the type's range."""
        raise NotImplementedError

    @classmethod
    def ZERO(cls) -> Self:
        """Zero, with no sign."""
        return cls._of(0)

    @classmethod
    def ONE(cls) -> Self:
        """One."""
        return cls._of(cls.format.one)

    @property
    def raw_text(self) -> str:
        """The sign and raw magnitude, as vector files write them."""
        text: str = self.format.raw_text(self._code)
        return text

    def into(self, target: type[S]) -> S:
        """Cairo's `into`. Raises `TypeError` where Cairo has none for the two types."""
        converted: S = conversion(type(self), target, False)(self)
        return converted

    def try_into(self, target: type[S]) -> S | None:
        """Cairo's `try_into`, with `None` for `Option::None`."""
        converted: S | None = conversion(type(self), target, True)(self)
        return converted

    def __pos__(self) -> Self:
        return self


def name_operation(panic: CairoPanic, operation: str, *operands: str, family: str = "fp") -> CairoPanic:
    panic.operator, panic.operands = f"{family}.{operation.rstrip('_')}", operands
    return panic


class Constructor(Protocol[P]):
    """A class method that gives a value of its class."""

    def __get__(self, instance: object, owner: type[S], /) -> Callable[P, S]: ...


def constant(code_in: Callable[[Any], int], summary: str) -> Constructor[[]]:
    """A class method for one value, whose code is a function of the format."""

    def method(cls: Any) -> Any:
        return cls._of(code_in(cls.format))

    method.__doc__ = summary
    return classmethod(method)


def unary(algorithm: Callable[[Any, int], int], summary: str) -> Callable[[S], S]:
    """An algorithm as a method."""

    def method(self: S) -> S:
        result = _allocate(type(self))
        try:
            result._code = algorithm(self.format, self._code)
        except CairoPanic as panic:
            name_operation(panic, algorithm.__name__, self.raw_text, family=self._family)
            raise
        return result

    method.__name__ = method.__qualname__ = algorithm.__name__.rstrip("_")
    method.__doc__ = summary
    vars(method)["algorithm"] = algorithm  # A vectorized function compiles this in place of the method.
    return method


def binary(algorithm: Callable[[Any, int, int], int]) -> Callable[[S, S | SupportsIndex], S]:
    def method(self: S, other: Any) -> S:
        cls = type(self)
        if type(other) is not cls:
            if type(other) is not int and not isinstance(other, cls._operands):
                return NotImplemented  # type: ignore[no-any-return]
            other = cls.exactly(other)
        result = _allocate(cls)
        try:
            result._code = algorithm(cls.format, self._code, other._code)
        except CairoPanic as panic:
            name_operation(panic, algorithm.__name__, self.raw_text, other.raw_text, family=cls._family)
            raise
        return result

    vars(method)["algorithm"] = algorithm
    return method


def reflected(method: Callable[[Any, Any], Any]) -> Callable[[S, SupportsIndex], S]:
    def swapped(self: S, other: Any) -> Any:
        return method(self.exactly(other), self) if isinstance(other, self._operands) else NotImplemented

    return swapped


def comparison(compare: Callable[[int, int], bool]) -> Callable[[S, S | SupportsIndex], bool]:
    def method(self: S, other: Any) -> bool:
        if type(other) is type(self):
            return compare(self._code, other._code)
        return compare(self._code, self._comparable(other)) if isinstance(other, self._operands) else NotImplemented

    return method


def conversion(source: Any, target: Any, may_fail: bool) -> Callable[[Any], Any]:
    """The function behind `into`, or with `may_fail` behind `try_into`, which also serves wherever `into` does."""
    if not (isinstance(target, type) and issubclass(target, Scalar) and hasattr(target, "format")):
        raise TypeError(f"expected a class such as U128 or CubitF64, got {target!r}")
    certain, uncertain = _conversions(source.format, target.format)
    if found := certain or (uncertain if may_fail else None):
        return found
    advice = "; write try_into" if uncertain else ""
    raise TypeError(f"Cairo has no `into` from {source.__name__} to {target.__name__}{advice}")


@cache
def _conversions(f: Any, g: Any) -> tuple[Callable[[Any], Any] | None, Callable[[Any], Any] | None]:
    """The function for `into` and the one for `try_into`, where Cairo has them."""
    source, target = f.number, g.number
    if source is target:
        return Scalar.__pos__, None
    if isinstance(f, IntegerFormat) and isinstance(g, IntegerFormat):
        always_fits = g.low <= f.low and f.high <= g.high
        return (target if always_fits else None), target._if_it_fits
    if isinstance(f, IntegerFormat):
        return getattr(target, f"from_{f}", None), getattr(target, f"try_from_{f}", None)
    if isinstance(g, IntegerFormat):
        return None, (target._of_whole_part if g.low == 0 and hasattr(source, f"try_into_{g}") else None)
    if hasattr(source, "widen") and type(source.ZERO().widen()) is target:
        return source.widen, None
    if hasattr(source, "narrow") and type(source.ZERO().narrow()) is target:
        return None, source.narrow
    return None, None


def unwrap(option: T | None) -> T:
    """Cairo's `Option::unwrap`: the value, or its panic on `None`."""
    if option is None:
        raise CairoPanic(UNWRAP_FAILED)
    return option
