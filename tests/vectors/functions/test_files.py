"""A function's cases in files, with and without the function."""

import json

import pytest

import vectors
from tests.support import fpvec
from vectors import BadInput, Case, cairo, functions

SOURCE = """\
from fixedpoint import CubitF64 as F
print("loading")
def inverse(x: F, type: bool) -> F:
    return 1 / x
"""
CASE = {
    "op": "own.inverse",
    "dtype": "cubit_f64",
    "signature": "(x: cubit_f64, type: bool) -> cubit_f64",
    "args": {"type": True, "x": str(2 << 32)},
    "ok": str(1 << 31),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(functions.edges, "_PROBES", 40)
    (tmp_path / "mine.py").write_text(SOURCE)
    vectors.write(functions.suites("mine.py:inverse", {"x": (0, 9)}, count=20), "v")
    return tmp_path


def check(*names):
    return vectors.check(functions.bind(vectors.load("v"), *names))


def test_the_function_checks_its_cases_and_an_edit_is_seen(folder):
    assert check("mine.py:inverse").passed == 20
    (folder / "mine.py").write_text(SOURCE.replace("1 / x", "2 / x"))
    assert check("mine.py:inverse").mismatched
    (folder / "mine.py").write_text(SOURCE.replace("type: bool", "type: F"))
    with pytest.raises(BadInput, match="but the function is"):
        check("mine.py:inverse")


def test_without_the_function_only_an_unchanged_file_passes(folder):
    (folder / "mine.py").unlink()
    assert check().ok
    path = folder / "v/own.inverse/cubit_f64.json"
    path.write_text(path.read_text().replace("Division by 0", "other"))
    assert (check().ok, check().passed) == (False, 0)
    assert "name it too, as FILE.py:inverse" in str(check())


def test_the_file_judges_answers_from_elsewhere(folder):
    answers = [{"id": case.id, **case.answer} for case in vectors.load("v")]
    assert vectors.check(vectors.load("v"), answers).ok
    answers[-1] = {"id": answers[-1]["id"], "ok": "7"}
    report = vectors.check(vectors.load("v"), answers)
    assert (report.passed, report.mismatched) == (19, 1)


def test_the_file_gives_cairo_its_types_and_answers(tmp_path):
    case = Case.from_json(CASE)
    assert cairo.encode(case, "calldata") == f"{2 << 32} 0 1"
    assert cairo.compare(case, f"Program Output : {1 << 31} false").ok
    assert cairo.compare(case, "Program Output : 5 false").failures[0].finding.difference.expected == CASE["ok"]
    with pytest.raises(BadInput, match="--function"):
        cairo.write_package([case], tmp_path)
    cairo.write_package([case], tmp_path, function="pool::inverse")
    source = (tmp_path / "src/own_inverse_cubit_f64_1.cairo").read_text()
    assert "let result: Fixed = pool::inverse(x, type_);" in source
    assert f"check(got, array![{1 << 31}, 0]);" in source


def test_tuples_go_to_cairo_as_felts_and_names_as_ascii(tmp_path):
    signature = "(\u03c3: cubit_f64, p: (cubit_f64, i8)) -> (bool, cubit_f64)"
    case = CASE | {"signature": signature, "args": {"\u03c3": "1", "p": ["-2", "-3"]}, "ok": [True, "4"]}
    cairo.write_package([Case.from_json(case)], tmp_path, function="pool::f")
    source = (tmp_path / "src/own_inverse_cubit_f64_1.cairo").read_text()
    assert "let result = pool::f(u3c3, from_felts(p));" in source
    assert "array![2, 1, -3]" in source
    mixed = Case.from_json(case | {"signature": signature.replace("i8", "fp16x16")})
    with pytest.raises(BadInput, match="no package can hold both"):
        cairo.write_package([mixed], tmp_path, function="pool::f")


@pytest.mark.parametrize(
    "change",
    [
        {"signature": "(x: cubit_f64): pass\nimport os\ndef f()"},
        {"signature": "(x: print(1)) -> bool"},
        {"signature": "(x: f99) -> bool"},
        {"signature": "(x: bool, x: bool) -> bool"},
        {"signature": f"(x: {'(' * 500}bool{',)' * 500}) -> bool"},
        {"signature": 3},
        {"signature": ""},
        {"op": "own.../../x"},
        {"op": "fp.abs"},
        {"ok": True},
        {"args": {"x": "1"}},
    ],
)
def test_a_damaged_case_is_refused(change):
    with pytest.raises(BadInput):
        Case.from_json(CASE | change).answered()


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        (SOURCE, "mine.py:invers", "did you mean 'inverse'"),
        (SOURCE, "mine.py", "write FILE.py:NAME; it has inverse"),
        (SOURCE, "other.py:inverse", "other.py: No such file"),
        (f"{SOURCE}other = inverse", "mine.py:other", "no case of own.other"),
        ("def (", "mine.py:f", "SyntaxError.*line 1"),
        ("\nimport sys; sys.exit(0)", "mine.py:f", "mine.py:2: SystemExit"),
    ],
)
def test_a_function_that_cannot_be_had_is_refused(folder, source, name, message):
    (folder / "mine.py").write_text(source)
    with pytest.raises(BadInput, match=message):
        check(name)


@pytest.mark.slow
def test_each_command_takes_the_function(folder):
    name, question = "mine.py:inverse", json.dumps({key: CASE[key] for key in ("op", "dtype", "args")})
    (folder / "case.json").write_text(question)
    assert "'Division by 0' on mine.py:4" in fpvec("generate", name, "--range", "x=0:9", "--out", "v").stdout
    assert json.loads(fpvec("eval", name, stdin=question).stdout).items() >= CASE.items()
    assert fpvec("check", "v", name).returncode == 0
    assert fpvec("cairo", name, "case.json", "--function", "pool::inverse", "--out", "t").returncode == 0
    assert fpvec("encode", name, "case.json", "--runner", "calldata").stdout.split() == [str(2 << 32), "0", "1"]
    assert fpvec("compare", name, "case.json", stdin="Program Output : 5 false").returncode == 1
    assert fpvec("generate", "tensor.abs", "--range", "self=0:1", "--out", "w").returncode == 2


def test_evaluating_without_the_function_keeps_the_stored_answers(folder):
    assert list(vectors.evaluate(vectors.load("v"))) == list(vectors.load("v"))
