"""Checking another implementation: answers by id, JUnit XML and pytest."""

import json
import operator
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vectors
from ops.core.kinds import Kind
from ops.registry import OPERATORS
from tests.support import fpvec, python
from vectors import BadInput, Case
from vectors.checking.answers import load_answers
from vectors.checking.checker import assert_agrees, check_case, each_case
from vectors.checking.differences import _any_dtype
from vectors.checking.findings import Finding
from vectors.checking.junit import junit_report

CASES = [Case("fp.add", "fp16x16", {"a": str(number), "b": "1"}).answered() for number in range(5)]
RIGHT = [{"id": case.id, "ok": str(number + 1)} for number, case in enumerate(CASES)]
AMISS = [
    RIGHT[0],
    RIGHT[1] | {"ok": "7"},
    {"id": CASES[2].id, "unsupported": "not ported <yet> \x1b[0m"},
    RIGHT[4],
    RIGHT[4] | {"ok": "9"},
    {"id": 'no "such" \x00 case', "ok": "1"},
]
COUNTS = ("total", "passed", "mismatched", "unsupported", "missing", "repeated", "unknown", "disputed")


def counts(report):
    return {name: getattr(report, name) for name in COUNTS if getattr(report, name)}


def lines(objects):
    return "".join(json.dumps(value) + "\n" for value in objects)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "cases.jsonl").write_text(lines(case.to_json() for case in CASES))
    return tmp_path


@given(st.permutations(RIGHT))
def test_answers_may_come_in_any_order(answers):
    assert vectors.check(CASES, answers).ok


@given(st.permutations(CASES))
def test_each_kind_of_trouble_is_counted_apart(cases):
    report = vectors.check(cases, AMISS)
    expected = {"total": 5, "passed": 2, "mismatched": 1, "unsupported": 1, "missing": 1, "repeated": 1, "unknown": 1}
    assert counts(report) == expected
    assert {f.status: f.id for f in report.unchecked} == {"unsupported": CASES[2].id, "missing": CASES[3].id}


@pytest.mark.parametrize("answers", [[], RIGHT[1:], [*RIGHT, RIGHT[0]], [*RIGHT, {"id": "x", "ok": "1"}]])
def test_nothing_less_than_one_answer_to_each_case_passes(answers):
    report = vectors.check(CASES, answers, most=0)
    assert not report.ok
    assert not report.mismatched


@pytest.mark.parametrize("answers", [RIGHT, RIGHT * 2])
def test_a_case_that_stands_twice_may_be_answered_once_or_twice(answers):
    assert vectors.check(CASES * 2, answers).ok


def test_one_id_for_two_cases_is_refused():
    cases = [Case(case.op, case.dtype, case.args, id="mine") for case in CASES]
    with pytest.raises(BadInput, match="other content"):
        vectors.check(cases, [{"id": "mine", "ok": "1"}])


@pytest.mark.parametrize(("answer", "verdict"), [("1", "passed"), ("8", "mismatched")])
def test_the_twin_outranks_the_vector_file(answer, verdict):
    report = vectors.check([CASES[0].with_answer({"ok": "8"})], [RIGHT[0] | {"ok": answer}])
    assert counts(report) == {"total": 1, verdict: 1, "disputed": 1}
    assert not report.ok


def test_a_copy_of_a_case_is_counted_and_its_own_answer_is_checked():
    report = vectors.check([*CASES, CASES[0].with_answer({"ok": "8"})], RIGHT)
    assert (report.copies, report.disputed, report.ok) == (1, 1, False)


MINE = Case("fp.add", "fp16x16", {"a": "1", "b": "1"}, id="mine-1")


@pytest.mark.parametrize("other", [{"op": "fp.sub"}, {"dtype": "fp8x23"}, {"args": {"a": "2", "b": "0"}}])
def test_an_answer_to_another_case_fails_whatever_its_id(other):
    assert vectors.check([MINE], [{"id": "mine-1", "ok": "2"} | other]).mismatched == 1
    assert vectors.check_answer(MINE, {"ok": "2"} | other)


def test_a_whole_case_answers_one_that_has_an_id_of_its_own():
    assert vectors.check([MINE], [{"op": "FP.add", "dtype": "FP16x16", "args": MINE.args, "ok": "2"}]).ok


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["absent.json"], ["--answers", "-"]])
def test_no_green_report_outlasts_a_failed_check(folder, arguments):
    assert fpvec("check", "cases.jsonl", "--junit", "j.xml", cwd=folder).returncode == 0
    assert fpvec("check", *arguments, "--junit", "j.xml", cwd=folder).returncode == 2
    assert ElementTree.parse(folder / "j.xml").getroot().get("errors") == "1"


def test_a_whole_case_needs_no_id():
    answers = [{"op": case.op, "dtype": case.dtype, "args": case.args, "ok": case.ok} for case in CASES]
    assert vectors.check(CASES, answers).ok


def test_a_result_outside_its_type_is_a_mismatch():
    case = Case("fp.add", "fp16x16", {"a": "4294967295", "b": "1"})
    (finding,) = vectors.check([case], [{"id": case.id, "ok": "4294967296"}]).mismatches
    assert "expected the panic 'u32_add Overflow'" in str(finding)
    assert "4294967296 is outside fp16x16" in str(finding)


ONE = {"dtype": "i8", "shape": [1], "data": ["1"]}


@pytest.mark.parametrize(
    ("op", "dtype", "args", "ok"),
    [
        ("fp.lt", "fp16x16", {"a": "0", "b": "1"}, 1),
        ("fp.lt", "fp16x16", {"a": "1", "b": "0"}, 0.0),
        ("tensor.mul", "i8", {"lhs": ONE, "rhs": ONE}, ONE | {"shape": [True]}),
        ("tensor.mul", "i8", {"lhs": ONE, "rhs": ONE}, ONE | {"shape": [1.0]}),
    ],
)
def test_what_only_python_takes_for_equal_does_not_pass(op, dtype, args, ok):
    case = Case(op, dtype, args, {"ok": ok})
    assert case.answered().ok == ok
    with pytest.raises(BadInput):
        check_case(case)
    assert vectors.check([case.answered()], [{"id": case.id, "ok": ok}]).mismatched == 1


def test_every_operator_s_kind_of_result_is_known_and_no_other():
    assert all(_any_dtype(declared.signature.result) for declared in OPERATORS.values())
    with pytest.raises(NotImplementedError):
        _any_dtype(Kind())


def test_another_spelling_of_a_type_passes():
    assert check_case(Case("tensor.mul", "i8", {"lhs": ONE, "rhs": ONE}, {"ok": ONE | {"dtype": "I8"}})) is None


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"ok": "1"}, "id: this field is missing"),
        ({"id": 1, "ok": "1"}, "id: expected a string"),
        ({"id": "a"}, "ok: there is no answer"),
        ({"id": "a", "ok": "1", "result": "2"}, "result: unknown field"),
        ({"id": "a", "ok": "1", "panic": "x"}, "ok and panic: a case has one answer"),
    ],
)
def test_a_bad_answer_line_is_named(folder, answer, message):
    (path := folder / "answers.jsonl").write_text(lines([RIGHT[0], answer]))
    with pytest.raises(BadInput, match=f"answers.jsonl:2: {message}"):
        vectors.check(CASES, load_answers(path))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([*ONE, "a"]), inner),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(["id", "ok", "panic", "unsupported", "op", "args"]), JSON, max_size=2))
def test_any_answer_gets_a_verdict_or_a_refusal(fields):
    answer = {"id": CASES[0].id} | fields
    try:
        report = vectors.check(CASES[:1], [answer])
    except BadInput:
        return
    assert report.ok == (answer["id"] == CASES[0].id and answer.get("ok") == "1")


def test_answers_as_windows_saves_them(folder):
    text = "My port, build 7\n\n" + lines(answer | {"id": answer["id"].upper()} for answer in RIGHT) + "\n"
    (path := folder / "answers.jsonl").write_text(text, "utf-8-sig", newline="\r\n")
    assert vectors.check(CASES, load_answers(path)).ok


@pytest.mark.slow
def test_the_command_takes_a_pipe(folder):
    asked = fpvec("questions", "cases.jsonl", cwd=folder).stdout
    assert [list(json.loads(line)) for line in asked.splitlines()] == [["id", "op", "dtype", "args"]] * 5
    answered = fpvec("eval", stdin=asked).stdout
    assert fpvec("check", "cases.jsonl", "--answers", "-", stdin=answered, cwd=folder).returncode == 0
    run = fpvec("check", "cases.jsonl", "--answers", "-", "--junit", "out.xml", stdin=lines(AMISS), cwd=folder)
    assert run.returncode == 1
    assert run.stdout.endswith("5 cases: 2 passed, 1 mismatched, 1 unsupported, 1 missing, 1 repeated, 1 unknown\n")
    assert ElementTree.parse(folder / "out.xml").getroot().get("failures") == "1"
    assert fpvec("check", "--answers", "-").returncode == 2


def test_junit_has_a_test_for_everything(tmp_path):
    with junit_report(tmp_path / "out.xml") as watch:
        vectors.check(CASES, AMISS, most=0, watch=watch)
    (suite,) = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["7", "1", "4"]
    assert len({test.get("name") for test in suite}) == 7
    assert [(child.tag, child.get("type")) for test in suite for child in test] == [
        ("failure", "mismatch"),
        *(("error", status) for status in ("unsupported", "missing", "repeated", "unknown")),
    ]


def test_junit_keeps_no_passed_test_in_memory(tmp_path):
    passed = Finding("passed", "a", "fp.abs", "fp16x16")
    with junit_report(tmp_path / "out.xml") as watch:
        references = sys.getrefcount(passed)
        watch(passed)
        assert sys.getrefcount(passed) == references


def test_junit_replaces_only_its_own_file(tmp_path):
    def write(cases):
        with junit_report(path) as watch:
            vectors.check(cases, watch=watch)

    path = tmp_path / "out.xml"
    write(CASES)
    write(CASES[:1])
    assert ElementTree.parse(path).getroot().get("tests") == "1"
    path.write_text("mine")
    with pytest.raises(BadInput, match="--force"):
        write(CASES)
    assert path.read_text() == "mine"


@each_case(vectors.generate("fp.div", dtype="fp16x16", count=5))
def test_a_function_that_agrees(case):
    assert_agrees(case, operator.truediv)


def test_pytest_names_and_explains_the_cases_that_fail(folder):
    (folder / "test_port.py").write_text(
        "from vectors import load\n"
        "from vectors import assert_agrees, each_case\n"
        "@each_case(load('cases.jsonl'))\n"
        "def test_add(case):\n"
        "    assert_agrees(case, {'ok': '1'})\n"
    )
    output = python("-m", "pytest", "-q", cwd=folder).stdout
    assert "4 failed, 1 passed" in output
    assert f"test_add[fp.add-fp16x16-{CASES[1].id}]" in output
    assert "ok: expected 2 " in output


def test_no_cases_is_not_a_pass():
    with pytest.raises(BadInput, match="no cases"):
        each_case([])


def test_force_is_refused_where_no_file_is_written(folder):
    run = fpvec("check", "cases.jsonl", "--force", cwd=folder)
    assert run.returncode == 2 and "--junit" in run.stderr
