"""A port in JavaScript passes vectors, sweeps and fuzzing, and each fault planted in it is found and located."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import vectors
from tests.support import fpvec
from vectors.fuzzing import fuzz

PORT = Path(__file__).with_name("port.mjs")
PORTED = ("fp.*", "tensor.qlinear_concat")

pytestmark = pytest.mark.skipif(
    not shutil.which("node") or os.name != "posix", reason="needs Node.js and a POSIX shell"
)


def planted(folder, right, wrong):
    source = PORT.read_text("utf-8")
    assert source.count(right) == 1
    (path := folder / "port.mjs").write_text(source.replace(right, wrong), "utf-8")
    return path


def checked(port, cases):
    questions = "".join(f"{json.dumps(question)}\n" for question in vectors.questions(cases))
    run = subprocess.run(["node", port], input=questions, capture_output=True, text=True, check=True, timeout=600)
    return vectors.check(cases, map(json.loads, run.stdout.splitlines()))


def catches(port, op):
    """One for each kind of mismatch, wrong values first."""
    return fuzz(op, command=["node", port], dtype="fp16x16", count=30 if "sweep" in op else 5000, timeout=120).catches


def caught(port, op):
    (catch,) = catches(port, op)
    return catch


def test_it_passes_level_1():
    report = checked(PORT, list(vectors.generate(*PORTED, dtype="fp16x16")))
    assert report.ok, str(report)


@pytest.mark.slow
def test_it_passes_the_shorter_sweeps():
    report = checked(PORT, list(vectors.generate("sweep.*", dtype="fp16x16", count=4)))
    assert report.ok, str(report)


@pytest.mark.slow
@pytest.mark.parametrize(("op", "count"), [("fp.*", 20_000), ("qlinear_concat", 5000), ("sweep.exp", 30)])
def test_it_passes_fuzzing(op, count):
    report = fuzz(op, command=["node", PORT], dtype="fp16x16", count=count, seed=7, timeout=120)
    assert report.ok and report.total >= count, str(report)


@pytest.mark.slow
def test_one_spoiled_input_of_exp_escapes_the_vectors_and_is_located_by_sweeps(tmp_path):
    right = "const exp = (a) => exp2(mul(94548, a));"
    port = planted(tmp_path, right, "const exp = (a) => exp2(mul(94548, a)) + (a === -301234 ? 1 : 0);")
    assert checked(port, list(vectors.generate("fp.exp", dtype="fp16x16", level=2))).ok

    options = ("--dtype", "fp16x16", "--command", "node port.mjs", "--seconds", 300, "--timeout", 120)
    run = fpvec("fuzz", "sweep.exp", *options, cwd=tmp_path)
    assert run.returncode == 1 and "the first input that differs is -301234" in run.stdout
    (saved,) = vectors.load(tmp_path / "fuzz-failures")
    assert (saved.op, saved.args) == ("fp.exp", {"a": "-301234"})
    assert checked(port, [saved]).mismatches[0].difference.distance == 1
    assert checked(PORT, [saved]).ok


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong", "op", "first"),
    [
        ("100: 15,", "100: 14,", "sweep.sin", 100 * 402),
        ("SINE.rows[160] = SINE.rows[255];", "", "sweep.sin", 160 * 402),
        ("trunc(abs(a) / ONE + 0.5)", "abs(Math.ceil(abs(a) / ONE - 0.5))", "sweep.round", 32768),
        (
            'check(!isNegative(a), "must be positive");\n  return trunc',
            'check(a >= 0, "");\n  return trunc',
            "sweep.sqrt",
            0,
        ),
    ],
)
def test_a_fault_in_a_function_is_located(tmp_path, right, wrong, op, first):
    port = planted(tmp_path, right, wrong)
    found = min((catch.case["args"]["a"] for catch in catches(port, op)), key=lambda text: abs(int(text)))
    sign = "-" * found.startswith("-")
    assert first <= abs(int(found)) < first + 402  # within the slot of the table
    # Each input up to it is asked alone.
    magnitudes = range(first, abs(int(found)) + 1)
    singles = [vectors.Case(op.replace("sweep", "fp"), "fp16x16", {"a": f"{sign}{mag}"}) for mag in magnitudes]
    assert [finding.id for finding in checked(port, singles).mismatches] == [singles[-1].id]


def test_a_lost_negative_zero_is_named(tmp_path):
    catch = caught(planted(tmp_path, '(Object.is(a, -0) ? "-0" : String(a))', "String(a)"), "fp.mul")
    assert (catch.case["ok"], catch.answer) == ("-0", {"ok": "0"})
    assert catch.finding.suspects[0].name == "LosesNegativeZero"


@pytest.mark.slow
def test_a_missing_range_check_shrinks_to_the_first_overflow(tmp_path):
    catch = caught(planted(tmp_path, 'fit(a + b, "u32_add Overflow")', "a + b"), "fp.add")
    assert (catch.case["panic"], abs(int(catch.answer["ok"]))) == ("u32_add Overflow", 2**32)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong", "panic", "most_elements"),
    [
        ('check(data.length === sizeOf(shape), "wrong tensor shape");', "", "wrong tensor shape", 2),
        ("-128 * ONE), 127", "-127 * ONE), 127", "Option::unwrap failed.", 2),
        ("scales[input], zeroPoints[input]", "scales[0], zeroPoints[input]", None, 2),
        ("toI8(add(a, by))", "toI8(add(whole(trunc(a / ONE)), by))", None, 2),
        ("sizeOf(shape.slice(0, axis))", "1", None, 4),
        ("stretches = shape.length === index.length", "stretches = data.length > 0", "Index out of bounds", 4),
    ],
)
def test_a_fault_in_qlinear_concat_shrinks_to_a_few_elements(tmp_path, right, wrong, panic, most_elements):
    port = planted(tmp_path, right, wrong)
    by_panic = {catch.case.get("panic"): catch.case for catch in reversed(catches(port, "qlinear_concat"))}
    case = vectors.Case.from_json(by_panic[panic])
    assert sum(len(tensor["data"]) for tensor in case.args["tensors"]) <= most_elements
    assert not checked(port, [case]).ok and checked(PORT, [case]).ok
