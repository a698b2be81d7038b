"""Tree ensembles on more rows and deeper trees than the recordings have, and the lists that they take."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ops
from fixedpoint import CairoPanic, FP16x16, as_format
from ops import Tensor
from ops.ml import ensembles
from tests.fixedpoint.execution.test_matrices import at_both_speeds
from tests.ops.ml.forests import NODE_LISTS, chain, few_values, lists, random_forest, sums
from tests.support import outcome

seeds = st.integers(0, 2**32).map(np.random.default_rng)
each_width = pytest.mark.parametrize("dtype", ["fp16x16", "fp32x32", "fp64x64"])


@pytest.fixture(autouse=True)
def _short_bands(monkeypatch):
    monkeypatch.setattr(ensembles, "_LEAVES_PER_BAND", 1024)


@pytest.mark.slow
@each_width
@settings(max_examples=15)
@given(seeds, st.sampled_from([1, 129, 300]), st.integers(1, 3), st.integers(0, 5))
def test_sums_are_those_of_one_row_and_one_weight_at_a_time(dtype, rng, rows, columns, headroom):
    shift = as_format(dtype).magnitude_bits - 2 - headroom if headroom else 0
    x, forest = few_values(rng, (rows, 3), dtype), random_forest(rng, dtype, 3, 8, columns, shift)
    expected = outcome(sums, x, forest, columns)
    got = at_both_speeds(ops.tree_ensemble_regressor, x, **forest, n_targets=columns)
    assert got == expected if isinstance(expected, Tensor) else got.split("'")[1] == expected.split("'")[1]


@pytest.mark.slow
@each_width
@settings(max_examples=25)
@given(seeds, st.data())
def test_damaged_forests_end_alike_at_both_speeds(dtype, rng, data):
    prefix, shift = data.draw(st.sampled_from(["target", "class"])), as_format(dtype).fraction_bits - 2
    x, forest = few_values(rng, (140, 3), dtype), random_forest(rng, dtype, 3, 4, 2, shift, prefix)
    name = data.draw(st.sampled_from(sorted(forest)))
    forest[name] = data.draw(st.sampled_from([forest[name], forest[name][:-1], forest[name][::-1]]))
    forest["post_transform"] = data.draw(st.sampled_from(["NONE", "SOFTMAXZERO"]))
    forest["base_values"] = data.draw(st.sampled_from([None, few_values(rng, 280, dtype)]))
    if prefix == "class":
        at_both_speeds(ops.tree_ensemble_classifier, x, **forest, classlabels=[3, 1])
    else:
        aggregate = data.draw(st.sampled_from(ensembles.AGGREGATES))
        at_both_speeds(ops.tree_ensemble_regressor, x, **forest, n_targets=2, aggregate_function=aggregate)


def test_a_long_chain_ends_and_a_cycle_panics_on_the_first_row_that_enters_it():
    x = Tensor.from_raw([[0]] * 700 + [[1], [0], [1]], "fp16x16")
    assert at_both_speeds(ops.tree_ensemble_regressor, x, **chain(300, 300)).to_raw().tolist() == [[1]] * 703
    for back in (0, 200, 299):
        panic = at_both_speeds(ops.tree_ensemble_regressor, x, **chain(300, back))
        assert panic.startswith("'Out of gas' in ml.tree_ensemble_regressor at element [700]") and "cycle" in panic


def test_every_row_finds_its_leaves_before_any_weight_is_read():
    x = Tensor.from_raw([[0]] * 700 + [[1]], "fp16x16")
    forest = chain(2, 2) | {"target_nodeids": [9], "nodes_truenodeids": [1]}
    assert outcome(ops.tree_ensemble_regressor, x, **forest).startswith("'Index out of bounds'")
    assert outcome(ops.tree_ensemble_regressor, x[:700], **forest).startswith("'Attempted to deref null value'")


@pytest.mark.slow
def test_the_divisor_of_an_average_overflows_at_65536_trees():
    def average(trees):
        nodes = lists("nodes", NODE_LISTS, [(tree, 0, "LEAF", 0, FP16x16(0), 0, 0, 0) for tree in range(trees)])
        terms = lists("target", "treeids nodeids ids weights", [(tree, 0, 0, FP16x16(65535)) for tree in range(trees)])
        x = Tensor.from_raw([[0]], "fp16x16")
        return ops.tree_ensemble_regressor(x, **nodes, **terms, aggregate_function="AVERAGE")

    assert average(65535).to_raw().tolist() == [[65535]]
    with pytest.raises(CairoPanic, match="u32_mul Overflow"):
        average(65536)


def as_arrays(forest):
    numbers = {"nodes_values", "target_weights"}
    return {name: Tensor((len(v),), v) if name in numbers else np.array(v) for name, v in forest.items()}


@pytest.mark.parametrize("form", [dict, as_arrays])
def test_a_forest_is_analysed_once_and_again_when_it_changes_in_place(form, monkeypatch):
    rng, analysed, real = np.random.default_rng(1), [], ensembles.Trees
    monkeypatch.setattr(ensembles, "Trees", lambda *arguments: analysed.append(1) or real(*arguments))
    ensembles._analysed.cache_clear()
    x, plain = few_values(rng, (20, 3), "fp16x16"), random_forest(rng, "fp16x16", 4, 4, 2)
    forest, before = form(plain), sums(x, plain, 2)
    for row in range(20):
        assert ops.tree_ensemble_regressor(x[row : row + 1], **forest, n_targets=2) == before[row : row + 1]
    assert ops.tree_ensemble_regressor(x, **form(plain), n_targets=2) == before
    assert len(analysed) == 1
    forest["target_ids"][:] = plain["target_ids"] = [0] * len(plain["target_ids"])
    assert ops.tree_ensemble_regressor(x, **forest, n_targets=2) == sums(x, plain, 2) != before


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("nodes_featureids", [0, -1], "-1 is outside u32"),
        ("nodes_featureids", np.array([0, 2**63], np.uint64), "is outside u32"),
        ("nodes_featureids", [0, 2**70], "is outside u32"),
        ("nodes_featureids", [0, True], "got bool"),
        ("nodes_featureids", np.zeros(2), "got float64"),
        ("nodes_featureids", np.zeros((1, 2), int), r"one dimension, got shape \[1, 2\]"),
        ("nodes_featureids", Tensor.from_raw([0, 0], "fp16x16"), "got FP16x16"),
        ("nodes_modes", "LEAF", "expected a list"),
        ("nodes_modes", ["BRANCH", "LEAF"], "expected one of BRANCH_LEQ"),
        ("nodes_values", np.zeros(2), "Tensor.from_float"),
        ("nodes_values", Tensor.from_raw([0, 0], "fp8x23"), "of fp16x16, got one of fp8x23"),
    ],
)
def test_a_bad_list_is_named(name, value, message):
    with pytest.raises((TypeError, ValueError), match=f"argument '{name}'.*{message}"):
        ops.tree_ensemble_regressor(Tensor.from_raw([[0]], "fp16x16"), **chain(1, 1) | {name: value})
