"""Verdicts on functions. Random ones are checked against every input of small boxes, and samples of large ones."""

import json
import random
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fixedpoint
import vectors
from fixedpoint import I32, I64, U16, U32, U64, U128, U256, CairoPanic, CubitF64, CubitF128, FP16x16, unwrap
from tests.support import fpvec
from tests.vectors.bounds.test_enclosures import ranges
from vectors.bounds import prove
from vectors.bounds.functions import FunctionSubject
from vectors.bounds.numbers import arithmetic
from vectors.bounds.numbers.paths import Doubt
from vectors.bounds.subject import OutOfTime, time_limit
from vectors.functions import OwnFunction
from vectors.functions.function import Cause
from vectors.support.ranges import Range

F = CubitF128
FIXED_FORMS = [
    *("({} + {})", "({} - {})", "({} * {})", "({} / {})", "({} % {})", "(-{})", "abs({})", "max({}, {})", "{} ** 2"),
    *(f"{{}}.{name}()" for name in ("sqrt", "exp", "ln", "floor", "ceil", "round", "tanh", "atan")),
    *("({} * {} / {})", "T({}.mag >> 1, {}.sign)", "T.from_int({}.try_into_u8() or 1)"),
    *("T.from_felt({}.into_felt252())", "T(mag={}.mag, sign=True)", "({} * 3 - {} * 3)", "({} - {} / 3 * 3)"),
]
INTEGER_FORMS = [
    *("({} + {})", "({} - {})", "({} * {})", "({} // {})", "({} % {})", "min({}, {})", "{} ** 2", "({} * {} // {})"),
    "({}.try_into(U8) or U8(3)).try_into(T)",
    "({} * 3 - {} * 3)",
    "({} - {} // 3 * 3)",
]
CHOICES = ["({} if {} < {} else {})", "({} if {} >= {} else {})", "({} if {} == {} else {})", "checked({} <= {}, {})"]


def checked(condition, value):
    if not condition:
        raise CairoPanic("checked")
    return value


def expressions(forms):
    def filled(parts):
        return st.sampled_from(forms + CHOICES).flatmap(
            lambda form: st.tuples(*[parts] * form.count("{}")).map(lambda given: f"({form.format(*given)})")
        )

    leaves = st.sampled_from(["x", "y", "x", "y", "T.exactly(0)", "T.exactly(1)", "T.exactly(3)", "T.ONE()"])
    return filled(st.recursive(leaves, filled, max_leaves=6))


@st.composite
def functions_and_boxes(draw):
    number = draw(st.sampled_from([FP16x16, FP16x16, CubitF64, CubitF128, U64, U256, I32]))
    forms = FIXED_FORMS if issubclass(number, fixedpoint.Fixed) else INTEGER_FORMS
    source = f"def f(x: T, y: T) -> T: return {draw(expressions(forms))}"
    names = {"T": number, "U8": fixedpoint.U8, "checked": checked, "__name__": "drawn"}
    exec(source, names)
    box = [draw(ranges(number.format)) for _ in "xy"]
    if draw(st.booleans()):
        box = [(low, min(high, low + 11)) for low, high in box]
    return source, names["f"], [Range(name, number.format, *ends) for name, ends in zip("xy", box, strict=True)]


def assert_sound(function, box):
    """Returns whether the box was shown to be safe."""
    own, rng = OwnFunction(function), random.Random(0)
    subject = FunctionSubject(own, box)
    try:
        ((low, high),) = subject.enclose(subject.box)
    except Doubt:
        return False
    columns = [
        range(each.low, each.high + 1)
        if each.high - each.low < 12
        else [*each.boundaries(), *(rng.randint(each.low, each.high) for _ in range(6))]
        for each in box
    ]
    for point in product(*columns):
        outcome = own.outcome(point)
        assert not isinstance(outcome, Cause) and low <= outcome[0] <= high, (point, outcome, low, high)
    return True


def check_random_functions(count):
    verdicts = []

    @settings(max_examples=count, phases=["generate"])
    @given(functions_and_boxes())
    def check(drawn):
        verdicts.append(assert_sound(*drawn[1:]))

    check()
    assert sum(verdicts) > count / 4


@pytest.mark.parametrize("count", [150, pytest.param(2000, marks=pytest.mark.slow)])
def test_no_random_function_is_wrongly_enclosed(count):
    check_random_functions(count)


def test_an_enclosure_that_tries_only_two_corners_fails_that_test(monkeypatch):
    monkeypatch.setattr(arithmetic, "corners", lambda *codes: zip(*map(arithmetic.ends, codes), strict=True))
    with pytest.raises(AssertionError, match=r"\(\("):
        check_random_functions(400)


@pytest.mark.slow
@given(functions_and_boxes())
def test_the_verdict_and_the_bounds_agree_with_every_input_of_a_box(drawn):
    _, function, box = drawn
    box = [each._replace(high=min(each.high, each.low + 24)) for each in box]
    own = OwnFunction(function)
    outcomes = [own.outcome(point) for point in product(*(range(each.low, each.high + 1) for each in box))]
    texts = {each.name: [str(each.format.element(code)) for code in (each.low, each.high)] for each in box}
    if any(ends[0] in ("0", "-0") or ends[1] in ("0", "-0") for ends in texts.values()):
        return  # The two zeros are one real number, so these ends would read as another box.
    found = prove(function, texts, seconds=20)
    assert found.verdict == ("panics" if any(isinstance(each, Cause) for each in outcomes) else "safe")
    if found.ok:
        assert found.proved[0][0] <= min(outcomes)[0] and max(outcomes)[0] <= found.proved[0][1]


def double_root(x: FP16x16) -> FP16x16:
    return (x * x - FP16x16.from_str("2.6") * x + FP16x16.from_str("1.69")).sqrt()


def test_a_panic_on_20_of_262145_inputs_is_found_and_its_case_replays():
    found = prove(double_root, {"x": (0, 4)})
    assert found.verdict == "panics" and found.case["panic"] == "must be positive"
    with pytest.raises(CairoPanic):
        double_root(FP16x16(int(found.case["args"]["x"])))
    assert prove(double_root, {"x": (1.4, 4)}, seconds=5).ok


def test_a_panic_on_one_input_of_128_bits_is_found():
    secret = F(0x1_3C6E_F372_FE94_F82B)
    target = secret * secret * 3 + secret

    def pole(x: F) -> F:
        return checked(x * x * 3 + x != target, x)

    assert prove(pole, {"x": (0, 1000)}).case["args"] == {"x": secret.raw_text}


def test_negative_zero_is_an_input():
    assert prove("fp.sqrt", {"a": "-0:1"}, dtype="fp16x16").case["args"] == {"a": "-0"}
    assert prove("fp.sqrt", {"a": "-0:1"}, dtype="fp16x16").problem == "'must be positive' at a=-0"
    assert prove("fp.sqrt", {"a": "0:1"}, dtype="fp16x16").ok


def test_the_bounds_of_a_rational_function_come_close_to_its_extremes():
    def doppler(u: F, v: F, t: F) -> F:
        speed = F.from_str("331.4") + F.from_str("0.6") * t
        return -speed * v / ((speed + u) * (speed + u))

    found = prove(doppler, {"u": (-100, 100), "v": (20, 20000), "t": (-30, 50)})
    least, greatest = -313.4 * 20000 / 213.4**2, -361.4 * 20 / 461.4**2
    assert 1.05 * least < float(found.lowest) <= least and greatest <= float(found.highest) < 0.95 * greatest


def unchecked_interest(rate: U64, now: Annotated[int, "u64"], start: U64) -> U64:
    return rate * (now - start)


@dataclass(frozen=True)
class Grant:
    total: U128
    start: U64
    duration: U64

    def locked(self, now: U64) -> U128:
        if now <= self.start:
            return self.total
        elapsed = now - self.start
        if elapsed >= self.duration:
            return U128(0)
        vested = self.total.into(U256) * elapsed.into(U256) // self.duration.into(U256)
        return self.total - unwrap(vested.try_into(U128))


def test_guards_between_integers_are_followed_over_their_whole_types():
    assert prove(unchecked_interest, {"rate": (0, 9)}).case["panic"] in ("u64_sub Overflow", "u64_mul Overflow")
    found = prove(Grant.locked)
    assert (found.verdict, found.lowest, found.highest) == ("safe", "0", str(U128.MAX()))


def test_an_open_question_is_undecided_and_names_its_line():
    def scrambled(x: U128) -> U128:
        return checked((x * x) % 1000003 != (x * x + 1) % 1000003 or x * x + 1 == 0, x)

    found = prove(scrambled, {"x": (0, 1e18)}, seconds=1)
    assert found.verdict == "undecided" and found.safe_share < Fraction(1, 2) and found.lowest is None
    assert "test_functions.py" in found.problem and "'checked' may be raised" in found.problem


@pytest.mark.slow
def test_a_function_cannot_hide_a_panic_by_catching_it_or_by_keeping_state():
    def forgiving(x: F) -> F:
        try:
            return checked(1 / (x - 1) < 1 << 62, x)
        except Exception:
            raise CairoPanic("caught") from None

    assert prove(forgiving, {"x": (0, 3)}).case["panic"] == "caught"
    calls = []

    def counting(x: U64) -> U64:
        calls.append(0)
        return U64(len(calls))

    assert prove(counting, {"x": (0, 10**9)}).verdict == "undecided"


def test_an_error_that_the_function_catches_does_not_stand_for_the_whole_box():
    def bare(x: FP16x16) -> bool:
        try:
            1 / (x - 1)
        except:  # noqa: E722
            return False
        return checked(x != FP16x16(123457), True)

    def saturating(x: U64) -> bool:
        try:
            return checked(U16(x) != 12345, True)
        except ValueError:
            return False

    def by_float(x: FP16x16) -> bool:
        with suppress(TypeError):
            return checked(x.mag / 2 != 61728.5, True)
        return False

    for function, number in ((bare, FP16x16), (saturating, U64), (by_float, FP16x16)):
        assert not assert_sound(function, [Range("x", number.format, 0, 200_000)])


def test_a_caught_panic_of_a_conversion_does_not_stand_for_the_whole_box():
    def forgiving(x: FP16x16) -> bool:
        try:
            x.try_into_i8()  # It panics from 128, and gives `None` from 256.
        except CairoPanic:
            return True
        return checked(x != FP16x16(123457), True)

    assert prove(forgiving, {"x": (0, 300)}).case["args"] == {"x": "123457"}


def test_code_that_could_tell_an_interval_from_an_int_is_not_called_safe():
    def by_type(x: FP16x16) -> bool:
        return checked(type(x.mag) is not int or x.mag != 123457, True)

    def by_instance(x: FP16x16) -> bool:
        return checked(isinstance(x.mag, int), True)

    box = [Range("x", FP16x16.format, 0, 200_000)]
    assert not assert_sound(by_type, box) and assert_sound(by_instance, box)


def test_a_product_of_integers_is_no_share_once_it_is_a_magnitude():
    def ratio(x: U32, y: U32, z: U32) -> bool:
        return checked(FP16x16(x * y) / FP16x16(z) < 1 or x != 77 or y != 33, True)

    assert prove(ratio, {"x": (0, 100), "y": (0, 50), "z": (60, 1000)}).verdict == "panics"


def test_both_ways_are_followed_for_a_copy_of_a_number():
    def copied(x: U64) -> bool:
        copy = deepcopy(x)
        return checked(copy >= 777 or copy < 776, True)

    assert prove(copied).case["args"] == {"x": "776"}


def test_a_line_that_needs_a_real_int_is_named_at_once():
    def hashed(x: U64) -> bool:
        return x in {1, 2}

    subject = FunctionSubject(OwnFunction(hashed), [Range("x", U64.format, 0, 10**9)])
    with pytest.raises(Doubt, match=r"test_functions.py:\d+: this code needs a real int"):
        subject.enclose(subject.box)


def by_keywords(a: F, b: F) -> F:
    return F(mag=a.mag, sign=False).sqrt()


def guarded_before_widening(a: I32, b: I32) -> bool:
    return a < b or checked(a.into(I64) - b.into(I64) >= 0, True)


def guarded_before_scaling(a: U32, b: U32) -> F:
    return (F.from_int(a) - F.from_int(b)).sqrt() if a > b else F(0)


def rounded_down(a: U64, b: U64) -> U64:
    return a if b == 0 else a - a % b


def time_of_day(now: U64) -> U64:
    rest = now - now // 86400 * 86400
    return checked(rest < 86400, rest)


def fraction(x: F) -> F:
    return x if x < 0 else checked(x - x.floor() < 1, (x - x.floor()).sqrt())


@pytest.mark.parametrize(
    "function", [by_keywords, guarded_before_widening, guarded_before_scaling, rounded_down, time_of_day, fraction]
)
def test_a_plainly_safe_function_is_enclosed_over_its_whole_types(function):
    own = OwnFunction(function)
    assert assert_sound(function, [Range(name, f, f.low, f.high) for name, f in own.inputs.items()])


def test_the_time_limit_ends_a_loop_that_is_being_enclosed():
    passes = []

    def long(x: U64) -> U64:
        for number in range(1000):
            passes.append(number)
        return x

    subject = FunctionSubject(OwnFunction(long), [Range("x", U64.format, 0, 1000)])
    with time_limit(-1), pytest.raises(OutOfTime):
        subject.enclose(subject.box)
    assert not passes


def test_the_number_classes_are_as_before_afterwards():
    before = [dict(vars(cls)) for cls in F.__mro__[:-1]], F.__add__.__closure__[0].cell_contents
    prove(double_root, {"x": (2, 4)}, seconds=1)
    assert before == ([dict(vars(cls)) for cls in F.__mro__[:-1]], F.__add__.__closure__[0].cell_contents)


@pytest.mark.parametrize(("ends", "status", "verdict"), [("-20:20", 0, "safe"), ("-50:20", 1, "panics")])
def test_the_command_gives_the_verdict_as_its_status(ends, status, verdict):
    run = fpvec("bounds", "fp.exp", "--dtype", "cubit_f128", "--range", f"a={ends}", "--json")
    found = json.loads(run.stdout)
    assert (run.returncode, found["verdict"]) == (status, verdict)
    if verdict == "safe":
        assert 0 < float(found["lowest"]) < 2.07e-9 and 485165195 < float(found["highest"]) < 485165196
    else:
        assert vectors.check([vectors.Case.from_json(found["case"])]).passed == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fp.exp", "--dtype"),
        ("fp.exp --dtype fp16x16 --guard", "only for a model"),
        ("fp.exp --dtype fp16x16 --range b=1:2", "no parameter 'b'"),
        ("fp.exp --dtype fp16x16 --seconds 0", "above zero"),
        ("tensor.add --dtype fp16x16", "write a function or a model"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    run = fpvec("bounds", *arguments.split())
    assert run.returncode == 2 and message in run.stderr
