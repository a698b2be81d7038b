"""Every option of `generate`, `eval` and `accuracy` is used or refused."""

import pytest

import vectors
from vectors.cli import run_command

FUNCTIONS = """
from fixedpoint import FP16x16 as F
def fee(amount: F) -> F: return amount / 100
def half(x: F) -> F: return x / 2
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.py").write_text(FUNCTIONS)
    return lambda line: run_command(line.split())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("generate fp.floor --shape 3,4", "no input that takes this shape"),
        ("generate sweep.floor --shape 3,4", "no input that takes this shape"),
        ("generate tensor.add vec2.add --shape 3,4", "vec2.add has no input"),
        ("generate f.py:fee --shape 3,4", "have no shape"),
        ("generate fp.floor --dtype fp16x16,i8", "no implementation of fp.floor for i8"),
        ("generate fp.floor --range x=1:2 --dtype fp8x23", "no parameter 'x'"),
        ("generate f.py:fee tensor.abs --range self=1:2", "not for tensor.abs"),
        ("generate f.py:fee sweep.floor --range y=1:2", "no parameter 'y'"),
        ("generate sweep.floor --range x=1:2 --seed 3", "leave out"),
        ("generate sweep.floor --range x=1:2 --level 2", "leave out"),
        ("eval --most 3", "give --steps too"),
        ("accuracy exp --exhaustive --samples 5", "leave this out"),
        ("accuracy exp --force", "give --plot too"),
        ("accuracy exp --range x=0:1 --low 0", "either"),
        ("accuracy exp --range y=0:1", "one range as x="),
        ("accuracy exp --truth f.py:fee", "only for your own"),
        ("accuracy exp erf --dtype cubit_f64", "no implementation of erf"),
        ("accuracy f.py:fee --low 0", "write --range"),
    ],
)
def test_an_option_that_would_go_unused_is_refused(run, line, message):
    with pytest.raises(vectors.BadInput, match=message):
        run(f"{line} --out v" if line.startswith("generate") else line)


@pytest.mark.parametrize("named", ["fp.floor --dtype fp16x16", "f.py:fee"])
def test_a_count_takes_the_first_cases_of_a_level(run, named):
    run(f"generate {named} --level 2 --count 150 --out some")
    run(f"generate {named} --level 2 --out all")
    assert list(vectors.load("some")) == list(vectors.load("all"))[:150]


def test_a_range_reaches_everything_that_has_an_input_of_its_name(run):
    run("generate f.py:fee f.py:half sweep.floor --dtype fp16x16 --range x=1:1.01 --range amount=5 --out v")
    assert [case.args for case in vectors.load("v/sweep.floor")] == [{"first": "65536", "count": 656}]
    assert [case.args for case in vectors.load("v/own.fee")] == [{"amount": "327680"}]
    assert all(65536 <= int(case.args["x"]) < 65536 + 656 for case in vectors.load("v/own.half"))


def test_a_count_beside_a_swept_range_is_for_the_rest(run):
    run("generate f.py:fee sweep.floor --dtype fp16x16 --range x=1:2 --count 5 --out v")
    assert [len(list(vectors.load(f"v/{op}"))) for op in ("own.fee", "sweep.floor")] == [5, 1]


def test_with_a_shape_a_pattern_finds_only_what_takes_one():
    found = {suite.operator.name for suite in vectors.suites("*.add", shape=(2, 2))}
    assert "tensor.add" in found and not {"fp.add", "vec2.add"} & found
