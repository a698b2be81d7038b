"""The catalogue of porting faults: each is real, each is otherwise faithful, and level 1 catches them all."""

import re
from functools import cache, partial

import numpy as np
import pytest

import vectors
from fixedpoint.formats import FORMATS
from ops.registry import OPERATORS
from tests.support import REFERENCE
from tests.vectors.faults.witnesses import WITNESSES, witness
from vectors.checking.checker import check_answer, check_case
from vectors.faults import FAULTS, arithmetic, functions
from vectors.faults.arithmetic import truncate
from vectors.faults.fault import Fault

each_fault = pytest.mark.parametrize("name", FAULTS)


@cache
def level_1(op, f):
    return list(vectors.generate(op, dtype=f))


def files_of(fault):
    """The level 1 of each operator and type that a fault concerns."""
    return [level_1(op, f) for op in fault.operators for f in OPERATORS[op].types if fault.suits(op, f)]


def catches(cases, fault):
    return any(fault.answer(case) != case.answer for case in cases)


@pytest.mark.slow
def test_the_catalogue_is_large_and_hidden():
    formats = dict(FORMATS)
    assert len(FAULTS) >= 60
    assert all(catches(files_of(fault)[0], fault) for fault in FAULTS.values())
    assert formats == FORMATS


@pytest.mark.slow
@each_fault
def test_every_file_of_level_1_catches_it(name):
    files = files_of(FAULTS[name])
    assert files
    assert [(cases[0].op, cases[0].dtype) for cases in files if not catches(cases, FAULTS[name])] == []


@pytest.mark.parametrize(("op", "table"), [("fp.sin_fast", "sine_table"), ("fp.atan_fast", "atan_table")])
def test_level_1_catches_any_misplaced_slot(op, table):
    f = FORMATS["fp16x16"]
    slots = getattr(f, table)
    for slot in range(len(slots.starts) - 1):
        fault = Fault(changes=partial(functions.MisplacesSlot.changes, slot=slot))
        inside = [case for case in level_1(op, f) if int(case.args["a"]) // slots.step == slot]
        # Orion panics throughout the slot that it forgets, and in the last few the sine is flat.
        unseen = all(case.panic for case in inside) or slots.highs[slot] == slots.highs[slot + 1]
        assert inside
        assert unseen or catches(inside, fault), slot


@each_fault
def test_it_does_what_it_says(name):
    """Faults in tables and constants have no case that is easily worked out, so a recording must contradict them."""
    fault = FAULTS[name]
    if name in WITNESSES:
        case, faulty = witness(*WITNESSES[name])
        assert check_case(case) is None
        assert fault.answer(case) == faulty != case.answer
        assert name in [suspect.name for suspect in check_answer(case, faulty).suspects]
    else:
        assert fault.changes.__module__ == functions.__name__
        assert catches((case for case in recorded() if case.op in fault.operators and suited(fault, case)), fault)


@cache
def recorded():
    return list(
        vectors.load(*(REFERENCE / "orion" / "fp" / f"{name}.jsonl.gz" for name in ("fp16x16", "fp64x64", "cubit_f64")))
    )


def suited(fault, case):
    return fault.suits(case.op, case.format)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "changes"),
    [
        ("fp16x16", lambda f: {}),
        ("fp32x32", lambda f: arithmetic._rounding(f, truncate, truncate)),
        ("i8,i32,u32", lambda f: {}),
    ],
)
def test_an_altered_format_without_a_fault_is_faithful(dtype, changes):
    """Otherwise a suspect could be named for a difference that is not its own."""
    names = ("fp.*", "tensor.*", "nn.*") if "fp" in dtype else (*arithmetic.WrapsIntegers.operators, "tensor.div")
    port, suites = Fault(changes=changes), vectors.suites(*names, dtype=dtype)
    cases = (case for suite in suites if suite.dtype in suite.operator.types for case in suite)
    assert [case for case in cases if port.answer(case) != case.answer] == []


@each_fault
def test_it_is_right_on_some_real_work(name):
    fault = FAULTS[name]
    assert any(case.panic is None and fault.answer(case) == case.answer for file in files_of(fault) for case in file)


def results(name, keep=lambda case: True):
    """Orion's result and the fault's, wherever Orion has one."""
    fault = FAULTS[name]
    cases = [case for file in files_of(fault) for case in file if case.panic is None and keep(case)]
    return [(case.ok, fault.answer(case).get("ok")) for case in cases]


def raw_values(ok):
    return np.array([int(text) for text in (ok["data"] if isinstance(ok, dict) else [ok])], object)


@pytest.mark.parametrize(
    "name",
    [
        "Saturates",
        "Wraps",
        "HasNoRangeChecks",
        "HasNoIntegerRangeChecks",
        "SaturatesIntegers",
        "WrapsIntegers",
        "DividesByZero",
        "ClampsAtMinus127",
        "AcceptsMinus128",
    ],
)
def test_a_lenient_fault_changes_no_result(name):
    assert all(expected == got for expected, got in results(name))


@pytest.mark.parametrize(
    "name", [n for n in FAULTS if re.match("ZeroPoint|Quantizes|Rounds|Floors(?!Int)|TruncatesThe", n)]
)
def test_a_rounding_fault_moves_one_rounding_by_one_unit(name):
    once = ("fp.mul", "fp.div", "tensor.mul", "tensor.div", "tensor.quantize_linear", "tensor.qlinear_concat")
    sums = "Sum" in name
    for expected, got in results(name, lambda case: case.op == "tensor.matmul" if sums else case.op in once):
        if got is not None:  # rounding up can overflow
            assert max(abs(raw_values(expected) - raw_values(got)), default=0) <= (16 if sums else 1)


def test_faults_leave_the_twin_alone():
    """Quantized operators keep tables by their parameters, and a faulty port must not fill them."""
    case = next(vectors.generate("tensor.qlinear_concat", dtype="fp16x16", shape=[600], seed=7))
    other = vectors.Case(case.op, case.dtype, case.args | {"y_scale": case.args["y_scale"] | {"data": ["4321"]}})
    faulty = FAULTS["QuantizesByFlooring"].answer(other)
    assert other.answered().answer != faulty
    assert FAULTS["QuantizesByFlooring"].answer(other) == faulty
