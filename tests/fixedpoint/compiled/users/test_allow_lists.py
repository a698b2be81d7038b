"""Python that could mislead a compiler gives Python's result, compiled or not."""

import builtins
import enum
import functools
from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from types import SimpleNamespace
from typing import NamedTuple

import mpmath
import numpy as np
import pytest

import ops
from fixedpoint import U8, CairoPanic, FP16x16, running
from fixedpoint.compiled.users import arithmetic, interpreter
from fixedpoint.execution.user_functions import Calls
from ops import Tensor
from tests.ops.core.test_vectorizing import assert_same_as_scalars
from tests.support import python

F = FP16x16
X = Tensor.from_float([5, -2, 0.5, 300], F)
SETTING = None


@pytest.fixture
def unguarded(monkeypatch):
    """The samples that run plain would hide a wrong kernel."""
    monkeypatch.setattr(Calls, "_agrees", lambda *_: True)


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 3


class Switch:
    def __init__(self, on):
        self.state = [on]

    def __bool__(self):
        return self.state[0]


class Computed:
    def __init__(self, rate):
        vars(self).update(rate=1, hidden=rate)

    rate = property(lambda self: self.hidden)


@dataclass
class Settings:
    rate: int = 1


def with_rate(rate):
    def holder():
        pass

    holder.rate = rate
    return holder


@functools.singledispatch
def by_class(setting, x):
    return x


by_class.register(Settings, lambda setting, x: -x)
OF_TWO_CLASSES = [type("C", (base,), {})() for base in (Settings, object)]


def converted(x):
    return x * F.from_float(SETTING)


def as_condition(x):
    return x if SETTING else -x


def by_attribute(x):
    return x * SETTING.rate


@pytest.mark.parametrize(
    ("function", "before", "after", "compiles"),
    [
        (converted, np.float32(0.5), np.float32(3), True),
        (converted, np.int64(1), np.int64(3), True),
        (converted, mpmath.mpf(0.5), mpmath.mpf(3), False),
        (converted, Level.LOW, Level.HIGH, False),
        (as_condition, {}, {"k": 1}, False),
        (as_condition, Switch(False), Switch(True), False),
        (as_condition, np.array(0), np.array(1), False),
        (lambda x: x if "k" in SETTING else -x, {"j"}, {"k"}, False),
        (lambda x: x * SETTING[0], [1], [3], True),
        (by_attribute, Settings(2), Settings(3), True),
        (by_attribute, Computed(2), Computed(3), False),
        (lambda x: x * type(SETTING).rate, *(type("C", (), {"rate": rate})() for rate in (2, 3)), False),
        (by_attribute, with_rate(2), with_rate(3), False),
        (by_attribute, *(type("C", (type("Base", (), {"rate": rate}),), {}) for rate in (2, 3)), True),
        (lambda x: x if isinstance(SETTING, Settings) else -x, *OF_TWO_CLASSES, True),
        (lambda x: by_class(SETTING, x), *OF_TWO_CLASSES, True),
        (lambda x: x * SETTING.fraction_bits, *(replace(F.format, fraction_bits=bits) for bits in (2, 3)), False),
    ],
)
@pytest.mark.usefixtures("unguarded")
def test_a_changed_global_is_never_served_from_a_kernel(function, before, after, compiles, monkeypatch):
    vectorized = ops.vectorize(function)
    for value in (before, after):
        monkeypatch.setitem(globals(), "SETTING", value)
        try:
            function(X[0])
        except TypeError:
            assert vectorized.why_plain(X)
            continue
        assert_same_as_scalars(vectorized, X)
        assert (vectorized.why_plain(X) is None) == compiles


@pytest.mark.usefixtures("unguarded")
def test_changes_to_builtins_a_number_class_and_the_decimal_context_are_seen(monkeypatch):
    monkeypatch.setattr(builtins, "rate", None, raising=False)
    monkeypatch.setattr(F, "rate", None, raising=False)
    functions = (lambda x: x * rate, lambda x: x * F.rate, lambda x: x * F.from_float(float(Decimal(2) / 3)))  # noqa: F821
    for value in (2, 3):
        builtins.rate = F.rate = value
        with localcontext(prec=value):
            for function in functions:
                assert_same_as_scalars(ops.vectorize(function), X)


@pytest.mark.usefixtures("unguarded")
def test_an_addition_to_a_number_class_is_seen_when_it_stops_being_none(monkeypatch):
    vectorized = ops.vectorize(lambda x: x if F.rate is None else -x)
    for value in (None, 2):
        monkeypatch.setattr(F, "rate", value, raising=False)
        assert_same_as_scalars(vectorized, X)


@pytest.mark.usefixtures("unguarded")
def test_an_attribute_that_moves_to_another_object_is_missed():
    first, second = SimpleNamespace(), SimpleNamespace(rate=2)
    vectorized = ops.vectorize(lambda x: x * second.rate if x < 0 and first is not None else x)
    assert_same_as_scalars(vectorized, X)
    first.rate = vars(second).pop("rate")
    with running("compiled"), pytest.raises(AttributeError):
        vectorized(X)


@pytest.mark.usefixtures("unguarded")
def test_a_name_that_is_not_defined_raises():
    vectorized = ops.vectorize(lambda x: -x if x < 0 and nowhere is not None else x)  # noqa: F821
    with running("compiled"), pytest.raises(NameError):
        vectorized(X)


def inner_keyword(a):
    def clamp(x, lo=None, hi=None):
        if lo is not None and x < lo:
            return F.from_int(lo)
        return F.from_int(hi) if hi is not None and x > hi else x

    return clamp(a, hi=1)


def inner_default(a):
    def line(x, slope=1, offset=2):
        return x * slope + offset

    return line(a, 3)


def inner_by_names(a):
    def less(x: F, y: F) -> F:
        return x - y

    return less(y=a, x=a * 3)


def late_binding(a):
    def read():
        return a

    a = a + 1
    return read()


class Doubled(NamedTuple("Doubled", [("value", F)])):
    def __new__(cls, value):
        return super().__new__(cls, value * 2)


class InPlace(NamedTuple):
    value: F

    def __add__(self, other):
        return InPlace(self.value + other)

    def __iadd__(self, other):
        return InPlace(self.value - other)


def in_place(a):
    total = InPlace(a)
    total += a
    return total.value


def plus_one(function):
    @functools.wraps(function)
    def wrapper(x, by=5):
        return function(x, by) + 1

    return wrapper


@plus_one
def decorated(x, by=2):
    return x * by


@functools.wraps(F.sqrt)
def like_sqrt(x):
    return x + 1


@ops.vectorize
def squared_plus(x: F, by: F) -> F:
    return x + (by * by - 65536 if by > 0 else by)


def spent_iterator(a):
    weights, total = reversed((1, 2)), a
    for _ in range(2):
        for weight in weights:
            total += weight
    return total


def longest_range(a):
    for _ in range(-(2**62) * int(a > 0), 2**62 + 2**61):
        return a
    return -a


def every_loop(a):
    count = int(a) % 7
    for place, (weight, step) in enumerate(zip([1, 2, 3], reversed(range(count, -4, -3))), 2):  # noqa: B905
        a += place * weight * step
    for _ in ():
        a = -a
    return a + 18


def halving_a_float(a):
    factor = 1.0
    for _ in range(int(a) % 7 - 2):
        factor /= 2
    return a * F.from_float(factor)


def raising_from(a):
    if a < 0:
        raise CairoPanic("negative") from None
    return a


def or_zero(option):
    return 0 if option is None else option


def options_in_a_row(a):
    a += or_zero(a.try_into_u8()) + or_zero(a.try_into_u8()) + or_zero(a.try_into_u8())
    a += or_zero(a.try_into_u8()) + or_zero(a.try_into_u8()) + or_zero(a.try_into_u8())
    return a + or_zero(a.try_into_u8())


def catching(a):
    try:
        return a.sqrt()
    except Exception:
        return a


@pytest.mark.parametrize(
    ("function", "first", "reason"),
    [
        (inner_keyword, 1, "clamp has defaults"),
        (inner_default, 17, "line has defaults"),
        (inner_by_names, 10, None),
        (late_binding, 6, "an inner function that reads a local variable"),
        (lambda a: Doubled(a).value, 10, "Doubled changes how a tuple is built"),
        (in_place, 0, "InPlace changes"),
        (lambda a: decorated(a), 26, None),
        (lambda a: like_sqrt(a), 6, None),
        (lambda a: squared_plus(a, 300) if a < 1 else a, 5, None),
        (lambda a: a * (1, 2, 3)[-1 - int(a > 0)], 10, None),
        (lambda a: F.from_int((int(a) << 62) * 4 >> 64), 5, None),
        (spent_iterator, 8, "keeps the iterator"),
        (longest_range, 5, None),
        (every_loop, 93, None),
        (lambda a: a * max(a, 0) + min(a, a - 1, a / 2), F.from_float(27.5), None),
        (lambda a: a * (a, 2, None)[int(a > 0)], 10, None),
        (lambda a: a * (int(a) // -2 * (-int(a) % 4)), -45, None),
        (lambda a: a * len(range(int(a) % 7, 0, -2)) + len(range(1, 0)), 15, None),
        (options_in_a_row, 160, None),
        (lambda a: a * (1, 2, 3)[int(a > 0) :][0], 10, "it calls slice"),
        (raising_from, 5, "raising_from"),
        (halving_a_float, F.from_float(0.625), "not always of one type"),
        (catching, F.from_int(5).sqrt(), "try or with"),
        (lambda a: sum([a for _ in range(2)]), 10, "it uses"),
    ],
)
@pytest.mark.usefixtures("unguarded")
def test_python_has_the_last_word(function, first, reason):
    vectorized = ops.vectorize(function)
    assert_same_as_scalars(vectorized, X)
    with running("compiled"):
        assert vectorized(X[:1])[0] == first
    found = vectorized.why_plain(X)
    assert found is None if reason is None else reason in found


@pytest.mark.usefixtures("unguarded")
def test_an_int_in_a_result_converts_to_the_annotated_type():
    @ops.vectorize
    def whole(x) -> tuple[U8, bool]:
        if x < 0:
            return 0, False
        return int(x), True

    assert whole.why_plain(X) is None
    with running("compiled"):
        assert whole(X[:3])[0] == Tensor((3,), [5, 0, 0], U8)
        with pytest.raises(ValueError, match="300 is outside u8"):
            whole(X)


def test_helpers_that_multiply_do_not_keep_the_compiler(monkeypatch):
    def twice(inner):
        return lambda x: inner(x) if x > 0 else inner(-x)

    monkeypatch.setattr(interpreter, "_MOST_STATEMENTS", 500)
    function = abs
    for _ in range(40):
        function = twice(function)
    assert "too long" in ops.vectorize(function).why_plain(X)


def test_a_named_tuple_with_its_own_constructor_is_built_once():
    with running("compiled"):
        assert ops.vectorize(lambda d: d.value)(tuple.__new__(Doubled, [X])) == X
        assert ops.vectorize(lambda x: Doubled(x))(X).value[0] == 10


@pytest.mark.slow
def test_a_kernel_that_differs_from_python_is_dropped(tmp_path):
    program = f"""
import operator, ops
from fixedpoint import running
from {arithmetic.__name__} import _DIVISIONS
_DIVISIONS[operator.floordiv] = operator.add
function = ops.vectorize(lambda x: -x.mag // 7 != -(x.mag // 7) - 1)
x = ops.Tensor.from_float([1] * 100, "cubit_f128")
with running("compiled"):
    print(function.why_plain(x), any(function(x).data), function.why_plain(x))
"""
    result = python("-c", program, env={"NUMBA_CACHE_DIR": str(tmp_path)})
    assert result.stdout == "None False compiled code gave another result than Python\n"


def truth_or_two(x):
    if x > 0:
        return True
    return 2


@pytest.mark.usefixtures("unguarded")
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * 3 if isinstance(True if x > 0 else 2, bool) else x,
        lambda x: x * 3 if type(max(x > 0, 0)) is bool else x,
        lambda x: x * 3 if isinstance(truth_or_two(x), bool) else x,
        lambda x: x * 3 if isinstance(((True, x) if x > 0 else (2, x))[0], bool) else x,
    ],
)
def test_a_bool_that_meets_an_int_stays_a_bool(function):
    assert_same_as_scalars(ops.vectorize(function), X)
