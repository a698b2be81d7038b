"""The verdict on what a runner printed. The logs have the forms of Scarb 2.6.4 and of the runners' sources."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vectors
from fixedpoint.formats import PRIME
from tests.support import REFERENCE, fpvec
from tests.vectors.cairo.test_package import ALONE, CASES, JOINED, TINY
from vectors import BadInput, Case
from vectors.cairo import compare, decode, select, write_package
from vectors.cairo.ids import name_of_test

PASSING = dict.fromkeys(CASES, "ok")
NOT_COMPILING = """   Compiling test(next_unittest) next v0.1.0 (/next/Scarb.toml)
error: Function not found.
 --> /next/src/lib.cairo:58:16
fn x() -> u8 { nope([1,2]) }
               ^**^

error: could not compile `next` due to previous error
Error: `scarb metadata` exited with error
"""


def name_of(case):
    return name_of_test(case if case.answer else case.answered()) if isinstance(case, Case) else case


def named(verdicts):
    """A verdict is "ok", "ignored" or the cause of a failure. Gives them by name, the causes, and the three counts."""
    names = {f"tests::module::{name_of(case)}": verdict for case, verdict in verdicts.items()}
    causes = {name: cause for name, cause in names.items() if cause not in ("ok", "ignored")}
    return names, causes, ([*names.values()].count("ok"), len(causes), [*names.values()].count("ignored"))


def log_of(verdicts, filtered=0):
    """As scarb cairo-test prints it."""
    names, causes, counts = named(verdicts)
    lines = ["testing tests ...", f"running {len(names)} tests"]
    lines += [f"test {name} ... {'fail' if name in causes else verdict}" for name, verdict in names.items()]
    summary = "{} passed; {} failed; {} ignored".format(*counts)
    if causes:
        lines += ["failures:", *(f"   {name} - {cause}." for name, cause in causes.items())]
        return "\n".join([*lines, "", f"Error: test result: FAILED. {summary}\n"])
    return "\n".join([*lines, f"test result: ok. {summary}; {filtered} filtered out;\n"])


def forge_log_of(verdicts, filtered=0):
    names, causes, counts = named(verdicts)
    lines = [f"Collected {len(names)} test(s) from tests package", f"Running {len(names)} test(s) from src/"]
    for name, verdict in names.items():
        if name in causes:
            lines += [f"[FAIL] {name}", "", "Failure data:", f"    {verdict.removeprefix('Panicked with ')}", ""]
        else:
            lines.append(f"[PASS] {name} (l2_gas: ~40000)" if verdict == "ok" else f"[IGNORE] {name}")
    lines.append("Tests: {} passed, {} failed, {} ignored, {} filtered out".format(*counts, filtered))
    return "\n".join([*lines, *(["", "Failures:", *(f"    {name}" for name in causes)] if causes else []), ""])


def passes(output, cases=CASES, **options):
    try:
        return compare(cases, output, **options).ok
    except BadInput:
        return False


WHOLE, FORGE = log_of(PASSING), forge_log_of(PASSING)
each_runner = pytest.mark.parametrize("log", [log_of, forge_log_of])


def mismatch(*felts):
    return f"Panicked with (0x6d69736d61746368 ('mismatch'), {', '.join(hex(felt % PRIME) for felt in felts)})"


@pytest.mark.parametrize(
    ("case", "output", "difference"),
    [
        (TINY, "Run completed successfully, returning [0, 1]", None),
        (TINY, "Run completed successfully, returning [0, 0]", "only the sign of zero"),
        (TINY, log_of({"mine": "ok"}) + "\n[0, 1]", None),
        (JOINED, "Program Output : [2] [-128 4]", "data[1], index [1]: expected 5"),
        (JOINED, "Error: Panicked with 0x61 ('a').", "expected a result, got the panic 'a'"),
        (ALONE, 'Error: Panicked with "Input tensors must be > 1".', None),
    ],
)
def test_one_run(case, output, difference):
    comparison = compare(case, output)
    assert comparison.ok == (difference is None)
    assert (difference or "1 passed, 0 failed") in str(comparison)


@pytest.mark.parametrize(
    ("case", "cause", "shown"),
    [
        (JOINED, mismatch(1, 2, 2, -127, 5), "expected -128 (-128), got -127"),
        (JOINED, mismatch(1, 2, 1, 5), "the result is malformed"),
        (JOINED, mismatch(1, 2, 2, -128, 5), "the twin's result, but the test expects another"),
        (JOINED, "Panicked with 0x6d69736d61746368 ('mismatch')", "it panicked with 'mismatch'"),
        (ALONE, "Panicked with 0x61 ('a')", "got the panic 'a'"),
        (ALONE, "Failed to run the VM", "Failed to run the VM. The expected panic"),
        (ALONE, "panicked with [97 ('a'), ]", "got the panic 'a'"),
        (ALONE, "expected panic but finished successfully", "The expected panic is 'Input tensors must be > 1'"),
    ],
)
def test_a_log_gives_the_failed_cases_with_their_inputs(case, cause, shown):
    comparison = compare(CASES, log_of({TINY: "ok", case: cause}))
    assert (comparison.ok, comparison.passed, comparison.failed, comparison.absent) == (False, 1, 1, 1)
    assert comparison.failures[0].args == case.args
    assert shown in str(comparison) and 'args.tensors: [{"dtype":"i8"' in str(comparison)


@pytest.mark.parametrize(
    ("log", "line"),
    [
        (log_of, "test {} ... ok (gas usage est.: {})"),
        (forge_log_of, "[PASS] {} (gas: ~{})"),
        (forge_log_of, "[PASS] {} (l1_gas: ~0, l1_data_gas: ~96, l2_gas: ~{})"),
    ],
)
def test_the_gas_of_the_cases_tests_is_shown(log, line):
    outdated = name_of(TINY.with_answer({"ok": "5"}))
    verdicts = {TINY: "ok", JOINED: "ok", outdated: "ok"}
    gas, text = dict(zip(named(verdicts)[0], [14_590, 527_000_000, 7], strict=True)), log(verdicts)
    for name, spent in gas.items():
        text = re.sub(f".*{name}.*", line.format(name, spent), text)
    del gas[f"tests::module::{outdated}"]
    both = compare([TINY, JOINED], text)
    assert both.gas == gas
    assert "Gas: 14,590 to 527,000,000 for a test, and 527,014,590 for all 2\n" in str(both)
    assert str(compare(TINY, text)).startswith("Gas: 14,590\n")


@each_runner
def test_a_log_passes_only_if_it_is_right(log):
    assert str(compare(CASES, log(PASSING))).splitlines()[-1] == "3 passed, 0 failed"
    assert passes(log({TINY: "ok"}) + log({JOINED: "ok", ALONE: "ok"}) + log({}))
    assert passes(log(PASSING).replace("case_", "mine_"))
    assert not passes(log({f"case_{TINY.id}": "ok"}), TINY)
    assert not passes(log(PASSING | {"other": "Panicked with 0x1"}))
    assert not passes(log({TINY: "Panicked with 0x1"}) + log(PASSING))
    wrong = TINY.with_answer({"ok": "0"})
    assert compare(wrong, log({wrong: "ok"})).failed == 1
    capped = compare(CASES, log(dict.fromkeys(CASES, "Panicked with 0x1")), most=1)
    assert (capped.failed, len(capped.failures), capped.problems) == (3, 1, [])
    assert str(compare(TINY, log(PASSING))).endswith("1 passed, 0 failed, 2 in the output but not among the cases")


@each_runner
@pytest.mark.parametrize(
    ("verdicts", "filtered", "absent", "left_out"),
    [
        ({TINY: "ok"}, 0, 2, 0),
        ({TINY: "ok"}, 2, 2, 2),
        (PASSING | {ALONE: "ignored"}, 0, 1, 1),
    ],
)
def test_a_partial_run_fails_unless_it_is_allowed(log, verdicts, filtered, absent, left_out):
    comparison = compare(CASES, log(verdicts, filtered))
    assert (comparison.ok, comparison.absent, comparison.left_out) == (False, absent, left_out)
    assert "give --partial" in str(comparison) and len(comparison.absent_ids) == absent
    assert passes(log(verdicts, filtered), partial=True)


@each_runner
def test_other_tests_may_be_left_out(log):
    assert passes(log(PASSING | {"other": "ignored"}, 5))


def test_a_partial_run_needs_a_case_that_ran():
    assert not passes(log_of({TINY: "ignored"}), TINY, partial=True)
    assert not passes(log_of({}, filtered=3), partial=True)


@pytest.mark.parametrize(
    "error",
    [
        NOT_COMPILING,
        "error[E0006]: Identifier not found.\n",
        "Error: failed to compile: .\n",
        "[ERROR] Failed to build test artifacts with Scarb\n",
        '{"type":"error","message":"no such package"}\n',
        "2026-03-01T10:00:01.123Z error: no such package\n",
        "tests-1  | error: no such package\n",
        "step 2> error: could not compile `next` due to previous error\n",
        "thread '<unnamed>' panicked at src/lib.rs:1:1:\n",
        "thread 'main' has overflowed its stack\n",
        "memory allocation of 4096 bytes failed\n",
        "run.sh: line 3:  4242 Killed                  scarb cairo-test\n",
        "Segmentation fault (core dumped)\n",
        "bash: scarb: command not found\n",
        "make: *** [Makefile:2: test] Error 1\n",
        "##[error]Process completed with exit code 1.\n",
        "Error: test result: FAI\n",
        "Run panicked with [0x61 ('a')].\n",
    ],
)
def test_an_error_anywhere_fails(error):
    printed = f"{TINY.id}: [0, 1]\nRun completed successfully, returning []\n"
    for whole in (WHOLE, FORGE, printed):
        assert passes(whole, partial=True)
        for output in (error + whole, whole + error):
            comparison = compare(CASES, output, partial=True)
            assert comparison.passed and not comparison.ok and "ERROR" in str(comparison)
    assert not passes(f"{error}y: [0, 1]\nRun completed successfully, returning []", TINY)
    assert not passes(f"y: [0, 1]\n{error}", TINY, label="y")


@pytest.mark.parametrize(
    ("output", "problem"),
    [
        (WHOLE.partition(f"test tests::module::case_{JOINED.id}")[0], "no verdict for 2 tests"),
        (WHOLE.partition("test result")[0], "no summary line"),
        (WHOLE.partition("test result")[0] + WHOLE, "test run 1 of 2: there is no summary line"),
        (WHOLE.partition("3 tests")[2], "the start of the log is missing"),
        (WHOLE + "test result: FAILED. 39 passed; 1 failed", "test run 2 of 2: no line announces"),
        (WHOLE.replace("ok. 3 passed; 0", "FAILED. 3 passed; 1"), "the summary says 3 passed, 1 failed"),
        (WHOLE.replace("ok. 3", "FAILED. 3"), "says that a test failed"),
        (WHOLE.replace("running 3", "running 2"), "it announces 2 tests, but has 3 verdicts"),
        (WHOLE + "testing next ...\n", "ends before its tests start"),
        (WHOLE + "     Testing next\n", "ends before its tests start"),
        (WHOLE + NOT_COMPILING.partition("error")[0], "ends before its tests start"),
        (FORGE.partition("Tests:")[0], "no summary line"),
        (FORGE.partition("package")[2], "the start of the log is missing"),
        (FORGE.replace("Running 3", "Running 4"), "it announces 4 tests"),
        (FORGE.replace("3 passed", "2 passed"), "the summary says 2 passed"),
        (FORGE + "\nFailures:\n    next::test\n", "says that a test failed"),
        (FORGE + "\nTests summary: 5 passed, 0 failed, 0 ignored, 0 filtered out\n", "all packages says 5 passed"),
    ],
)
def test_a_log_that_is_not_whole_fails_even_as_a_partial_run(output, problem):
    comparison = compare(CASES, output, partial=True)
    assert not comparison.ok and problem in str(comparison)


@pytest.mark.parametrize(
    "output",
    [
        FORGE * 3 + "\nTests summary: 6 passed, 0 failed, 0 ignored, 0 filtered out\n",
        FORGE.replace("0 ignored, 0", "0 skipped, 0 ignored, other"),
        FORGE.replace("0 ignored, 0 filtered out", "0 skipped"),
        "warn: `scarb cairo-test` is deprecated\n     Testing tests\n" + WHOLE.partition("\n")[2],
        "".join(f"2026-03-01T10:00:01.123Z {line}\n" for line in WHOLE.splitlines()),
        WHOLE.replace("3 tests\n", "3 tests\nmax error: 3\nerror: [1, 2]\n"),
        WHOLE.replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_other_forms_of_a_whole_log(output):
    assert compare(CASES, output).ok


def test_captured_logs_are_whole_and_a_panic_is_no_error():
    logs = [path for path in (REFERENCE / "runners").glob("cairo-test*") if "compile_error" not in path.name]
    assert {len(compare(CASES, path.read_text() + WHOLE).problems) for path in logs} == {0}
    assert {len(compare(ALONE, path.read_bytes()).problems) for path in (REFERENCE / "runners").glob("*panic*")} == {0}


def test_a_lone_test_may_give_a_panic_as_the_answer():
    panic = 'Panicked with "Input tensors must be > 1"'
    assert passes(log_of({"mine": panic}), ALONE)
    assert not passes(log_of({"mine": panic, "other": "ok"}), ALONE)
    assert not passes(log_of({"mine": "expected panic but finished successfully"}) + "[0, 1]", TINY)
    assert not passes(log_of({"mine": panic}) + "y: [0, 1]", TINY, label="y")


@st.composite
def damaged(draw, text):
    """The text with one stretch of its characters or lines deleted, blanked or overwritten."""
    pieces = draw(st.sampled_from([text, text.splitlines(keepends=True)]))
    start, end = sorted(draw(st.tuples(*[st.integers(0, len(pieces))] * 2)))
    filler = st.sampled_from(["", "\n", "ok", "0", "PASS", "\0" * (end - start)]) | st.text(max_size=5)
    return "".join(pieces[:start]) + draw(filler) + "".join(pieces[end:])


@pytest.mark.slow
@each_runner
@given(st.sampled_from(CASES), st.data())
def test_no_damage_makes_a_failing_log_pass(log, failing, data):
    verdicts = PASSING | {failing: mismatch(0, 0)}
    for output in data.draw(st.lists(damaged(log(verdicts)), min_size=10, max_size=10)):
        assert not passes(output, partial=True)
    # Where each case has a package, the failing one can be lost whole. Only the count of cases shows that.
    packages = "".join(log({case: verdict}) for case, verdict in verdicts.items())
    for output in data.draw(st.lists(damaged(packages), min_size=10, max_size=10)):
        assert not passes(output)


@each_runner
def test_no_lines_of_a_failing_log_make_a_passing_one(log):
    lines = [line for line in log({TINY: "ok", JOINED: mismatch(0, 0)}).splitlines() if line]
    for kept in range(2 ** len(lines)):
        assert not passes("\n".join(line for index, line in enumerate(lines) if kept >> index & 1), partial=True)


def test_cases_that_can_have_no_test_are_counted_with_the_reason(tmp_path):
    cases = [TINY, Case("ml.normalizer", "i8", {}), Case("nn.relu", "bool", {}), next(vectors.generate("onert.*"))]
    cases.append(JOINED.with_answer({"unsupported": "too large"}))
    comparison = compare(cases, log_of({TINY: "ok"}))
    assert (comparison.ok, comparison.absent, comparison.absent_ids) == (False, 4, [])
    assert comparison.untestable == write_package(cases, tmp_path).skipped
    assert "NO TEST can be written for 1 case: onert.* is another runtime's" in str(comparison)
    assert passes(log_of({TINY: "ok"}), cases, partial=True)


def log_for(folder, cases, **options):
    """The log of a package in which every test passes."""
    write_package(cases, folder, **options)
    sources = "".join(path.read_text() for path in folder.glob("src/*.cairo"))
    return log_of(dict.fromkeys(re.findall(r"fn (case_\w+)", sources), "ok"))


def own_cases(factor, id=None):
    fields = {"op": "own.fee", "dtype": "fp16x16", "signature": "(x: fp16x16) -> fp16x16"}
    return [
        Case.from_json(fields | {"id": f"{id}{x}" if id else "", "args": {"x": str(x)}, "ok": str(x * factor)})
        for x in (0, 5)
    ]


@pytest.mark.parametrize("id", [None, "mine_", "not a word "])
def test_an_old_log_does_not_pass_for_other_answers_even_as_a_partial_run(tmp_path, id):
    log = log_for(tmp_path, own_cases(2, id), function="pool::fee")
    assert compare(own_cases(2, id), log).passed == 2
    comparison = compare(own_cases(3, id), log, partial=True)
    assert (comparison.ok, comparison.passed, comparison.outdated) == (False, 1, 1)
    assert "OUTDATED tests for 1 case" in str(comparison)
    assert passes(log + log_for(tmp_path, own_cases(3, id), function="pool::fee"), own_cases(3, id))


def test_an_old_log_does_not_pass_where_an_edit_replaced_the_inputs(tmp_path):
    kept, old = own_cases(2)
    new = Case.from_json(old.question | {"args": {"x": "6"}, "ok": "18"})
    (module,) = write_package([kept, old], tmp_path, function="pool::fee").modules
    log = log_for(tmp_path, [kept, old], function="pool::fee").replace("::module::", f"::{module}::")
    comparison = compare([kept, new], log, partial=True)
    assert (comparison.ok, comparison.passed, comparison.outdated) == (False, 1, 1)
    assert passes(log, [kept, old, new], partial=True) and passes(log, [kept])


def test_an_old_log_does_not_pass_for_a_mended_answer_or_another_question(tmp_path):
    assert compare(TINY, log_for(tmp_path, [TINY.with_answer({"ok": "0"})])).outdated == 1
    first, second = (Case("fp.mul", "fp16x16", {"a": a, "b": "0"}, id="zero") for a in "12")
    log = log_for(tmp_path, [first])
    assert passes(log, first.answered()) and not passes(log, second)


def test_a_log_says_which_function_its_tests_call(tmp_path):
    orions, mine = log_for(tmp_path, CASES), log_for(tmp_path, CASES, function="mine::{op}")
    assert compare(CASES, mine).functions == ["mine::mul", "mine::concat"]
    assert passes(mine, function="mine::{op}")
    assert compare(CASES, orions, function="mine::{op}").outdated == 3
    assert compare(CASES, mine, function="other::{op}").outdated == 3
    with pytest.raises(BadInput, match="only the verdict of a test"):
        compare(TINY, "[0, 1]", function="mine::mul")


def test_decoding_a_log_shows_that_it_is_not_whole():
    assert decode(WHOLE).keys() == {"tests"}
    assert decode(WHOLE.partition(f"test tests::module::case_{JOINED.id}")[0])["unfinished"] == 2
    assert decode(WHOLE + "Run panicked with [0x61 ('a')].")["errors"] == ["a run panicked with 'a'"]
    with pytest.raises(BadInput, match="give its --type"):
        decode(WHOLE, label="y")


def test_repeats_are_counted():
    assert str(compare([*CASES, TINY, TINY.answered()], WHOLE)) == "3 passed, 0 failed, 2 repeated"
    assert select([TINY.answered(), TINY]).id == TINY.id


@pytest.mark.parametrize("other", [Case(ALONE.op, ALONE.dtype, ALONE.args, id=TINY.id), TINY.with_answer({"ok": "0"})])
def test_one_id_for_two_cases_is_refused(other):
    for cases in ([TINY, other], [other, TINY.answered()]):
        with pytest.raises(BadInput, match="has this id too, and differs"):
            compare(cases, log_of({TINY: "ok"}))
        with pytest.raises(BadInput, match="has this id too, and differs"):
            select(cases, TINY.id)


def test_printed_values_are_matched_by_the_ids_in_their_labels():
    comparison = compare(CASES, f"{JOINED.id}: [1, 2, 2, -128, 5]\ncase {TINY.id} = [0, 0]")
    assert (comparison.passed, [failure.id for failure in comparison.failures]) == (1, [TINY.id])


@pytest.mark.parametrize(
    ("cases", "output", "cause"),
    [
        ([], "[0, 1]", "there is no case"),
        (CASES, "[0, 1]", "give an --id"),
        (CASES, "", "no test's verdict and no result"),
        (CASES, "running 3 tests", "no test's verdict and no result; the log is cut off"),
        ([TINY], log_of({JOINED: "ok"}), "none of the tests that ran"),
        (CASES, "Error: failed to compile: .", "the runner failed"),
    ],
)
def test_outputs_that_allow_no_verdict(cases, output, cause):
    with pytest.raises(BadInput, match=cause):
        compare(cases, output)


@pytest.mark.slow
def test_the_commands(tmp_path):
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases" / "a.jsonl").write_text("\n".join(json.dumps(case.to_json()) for case in CASES))
    assert json.loads(fpvec("cairo", "cases", "--out", "package", "--json", cwd=tmp_path).stdout)["tests"] == 3
    run = fpvec("compare", "cases", "--json", stdin=log_of({TINY: mismatch(0, 0), ALONE: "ok"}), cwd=tmp_path)
    assert (run.returncode, json.loads(run.stdout)["failures"][0]["args"]) == (1, TINY.args)
    for options, status in (([], 1), (["--partial"], 0)):
        assert fpvec("compare", "cases", *options, stdin=log_of({TINY: "ok"}), cwd=tmp_path).returncode == status
    assert fpvec("compare", "cases", "--id", TINY.id, stdin="[0, 1]", cwd=tmp_path).returncode == 0
    assert fpvec("compare", "cases", "--id", TINY.id, stdin="[0, 2]", cwd=tmp_path).returncode == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("encode case.json --runner calldata --force", "--force: this replaces a file"),
        ("encode case.json --runner calldata --dtype fp8x23", "--dtype: this is only for a model"),
        ("compare case.json --partial --label y", "--partial: --id, --label and --row"),
        ("compare case.json --id=", "the id is empty"),
        ("compare case.json --label=", "the label is empty"),
        ("compare m.onnx --function a::b", "--function: this is for cases"),
        ("cairo case.json --out t --function=", "expected a path"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(tmp_path, arguments, message):
    (tmp_path / "case.json").write_text(json.dumps(TINY.to_json()))
    run = fpvec(*arguments.split(), stdin="y: [0, 1]", cwd=tmp_path)
    assert run.returncode == 2 and message in run.stderr
