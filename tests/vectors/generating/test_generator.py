import gzip
import json
from itertools import islice

import pytest

import vectors
from ops.registry import OPERATORS
from tests.support import REFERENCE, ROOT, slow_after
from vectors.cases.coverage import coverage_table

SHIPPED = ("fp.*", "tensor.*qlinear*", "tensor.*quantize_linear")
SHIPPED_SWEEPS = [f"sweep.{name}" for name in ("exp", "ln", "sqrt", "sin", "cos", "tanh", "erf")]


def ids(*arguments, **options):
    return [case.id for case in vectors.generate(*arguments, **options)]


@pytest.mark.slow
@pytest.mark.parametrize("name", [row.op for row in vectors.operators()])
def test_level_1_is_small_distinct_and_survives_json(name):
    for suite in vectors.suites(name):
        cases = list(suite)
        assert 0 < len(cases) == len({case.id for case in cases}) <= 400, suite.dtype
        reread = [vectors.Case.from_json(json.loads(json.dumps(case.to_json()))) for case in cases]
        assert vectors.check(reread).ok


@pytest.mark.parametrize(
    "name", sorted(name for name in OPERATORS if name.startswith(("tensor.", "nn.", "ml.", "sequence.")))
)
def test_level_1_reaches_every_recorded_kind_of_panic(name):
    def kinds(cases):
        """Overflows of the same operation count as one, whatever the width."""
        return {case.panic.partition("_")[2] or case.panic for case in cases if case.panic}

    recorded = vectors.load(REFERENCE / "orion" / f"{name.replace('.', '/')}.jsonl.gz")
    assert kinds(recorded) - kinds(vectors.generate(name)) == set()


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(OPERATORS))
@pytest.mark.parametrize("shape", [(5,), (1, 2, 4, 4), (0, 2), ()])
def test_any_shape_gives_cases_or_a_refusal(name, shape):
    try:
        cases = list(vectors.generate(name, dtype=OPERATORS[name].types[0], shape=shape, count=2))
    except vectors.BadInput as refusal:
        assert "shape" in str(refusal)
    else:
        assert cases


def test_the_main_input_has_the_shape_that_was_asked_for():
    cases = list(vectors.generate("qlinear_concat", dtype="fp16x16", shape=(1, 8, 28, 28)))
    assert {tuple(case.args["tensors"][0]["shape"]) for case in cases} == {(1, 8, 28, 28)}
    assert all(case.ok for case in cases)


def test_a_level_starts_with_the_one_below_and_is_a_hundred_times_as_large():
    first, second = (ids("fp.mul", dtype="fp16x16", level=level) for level in (1, 2))
    assert second[: len(first)] == first
    assert len(set(second)) == 100 * len(first)


def test_edges_come_first_and_the_seed_changes_the_rest():
    one, two = (list(vectors.generate("tensor.add", dtype="fp16x16", seed=seed)) for seed in (1, 2))
    assert all(case.flags for case in islice(one, 20))
    assert not {case.id for case in one[-20:]} & {case.id for case in two}


def test_an_operator_with_few_inputs_ends():
    assert len(ids("fp.ONE", dtype="fp16x16", level=3)) == 1


def test_the_shipped_vectors_are_current_and_small():
    """To renew them: fpvec generate 'fp.*' '*qlinear*' '*quantize_linear' --gzip --out vectors/data"""
    data = ROOT / "vectors" / "data"
    assert sum(path.stat().st_size for path in data.rglob("*") if path.is_file()) <= 3_000_000
    suites = vectors.suites(*SHIPPED)
    assert len(list(data.rglob("*.gz"))) == len(suites) + 2 * len(SHIPPED_SWEEPS)
    for suite in suites:
        document = json.loads(gzip.decompress((data / suite.operator.name / f"{suite.dtype}.json.gz").read_bytes()))
        assert document["cases"] == [case.to_json() for case in suite], (suite.operator.name, suite.dtype)


@pytest.mark.parametrize("op", slow_after(1, SHIPPED_SWEEPS))
def test_the_shipped_sweeps_hold_every_input_and_the_short_ones_are_right(op):
    """To renew them: fpvec generate OP --dtype fp16x16,fp8x23 --count 32 --gzip --out vectors/data"""
    cases = list(vectors.load(ROOT / "vectors" / "data" / op))
    assert len(set(cases)) == len(cases) and sum(case.args["count"] for case in cases) == 2 * 2**33
    assert vectors.check(case for case in cases if case.args["count"] < 2**18).ok


def test_every_operator_of_orion_is_here():
    recorded = {f"{path.parent.name}.{path.name.partition('.')[0]}" for path in REFERENCE.glob("orion/[tnms]*/*.gz")}
    assert recorded and recorded <= set(OPERATORS)


def test_the_coverage_table_in_the_docs_is_current():
    """To renew it, paste the output of `fpvec ops`."""
    assert coverage_table(vectors.operators()) in (ROOT / "docs" / "reference" / "operators.md").read_text("utf-8")
