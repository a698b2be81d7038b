"""The twin beside ONNX on random nodes of every kind: they agree but for precision and some panics.

With literal calls, each difference beyond rounding has a note.
For a longer search, set RANDOM_NODES to the number of nodes of each kind.
"""

import os
import re
from functools import cache
from math import inf

import numpy as np
import pytest

from tests.support import ROOT
from tests.vectors.models import classical_notes
from tests.vectors.models.onnx_models import In, one_node, onnx, reals
from tests.vectors.models.random_nodes import GENERATORS, random_trial
from tests.vectors.models.random_nodes.comparing import compare, reference_outputs, runtime_outputs
from tests.vectors.models.random_nodes.drawing import IMPRECISE, PANICKING, Trial
from vectors.models import Model
from vectors.models.nodes import (
    elementwise,
    images,
    indexing,
    layers,
    quantized,
    reductions,
    shapes,
    symptoms,
    windows,
)
from vectors.models.onnx.graph import DEFINED_AS_FUNCTIONS
from vectors.models.plan.builder import RULES
from vectors.models.plan.departures import DEPARTURES

f32, i8, i64 = np.float32, np.int8, np.int64
SEEDS = range(int(os.environ.get("RANDOM_NODES", "30")))
each_kind = pytest.mark.parametrize("op", GENERATORS)

AT_MOST = {elementwise.HALVES: 1, elementwise.STAIRCASE: 0.011, shapes.HAMMING: 0.007}
AT_MOST |= {quantized.ONE_STEP: 1, quantized.TRUNCATES: 1}
"""These explain a value that is so far off, and nothing else."""
ONLY_SHAPES = {indexing.FEATURE_VECTOR, reductions.KEPT_AXIS}
ONLY_PANICS = {symptoms.TABLE}

SOME_INPUTS = {
    *AT_MOST,
    elementwise.LOST_CONSTANT,
    images.GRID_EDGE,
    images.LOST_PIXEL,
    indexing.TOLERANT_UNIQUE,
    windows.MANY_AXES,
    reductions.MEAN_OF_MEANS,
    shapes.RANGE_LENGTH,
    symptoms.TABLE,
}
"""Given beforehand, though a node may need rare values to show them."""

SHAPED_BY_DATA = re.compile("Compress|NonZero|Range|Unique|.*Window")


@cache
def comparisons(op, **options):
    return {seed: found for seed in SEEDS if (found := compare(random_trial(op, seed), **options))}


def is_explained(found):
    unlimited = found.notes - AT_MOST.keys()
    if found.fails:
        return bool(unlimited - ONLY_SHAPES)
    if found.is_misshapen and not unlimited - ONLY_PANICS:
        return False
    return found.excess <= sum(AT_MOST.get(note, inf) for note in found.notes - ONLY_SHAPES - ONLY_PANICS)


def test_every_kind_has_a_generator():
    assert GENERATORS.keys() == {*RULES, *DEFINED_AS_FUNCTIONS.split()}


@pytest.mark.slow
@each_kind
def test_a_node_gives_onnxs_result_or_is_refused(op):
    for found in comparisons(op).values():
        assert found.refusal or found.is_right, str(found)


@pytest.mark.parametrize("op", DEFINED_AS_FUNCTIONS.split())
def test_a_function_of_onnxs_is_expanded_in_every_opset(op):
    refusals = [found.refusal for found in comparisons(op).values()]
    assert "" in refusals
    assert not any("no such operator" in refusal for refusal in refusals)


@pytest.mark.slow
@each_kind
def test_a_guard_keeps_the_result_and_removes_the_panics_that_name_it(op):
    for seed, guarded in comparisons(op, guard=True).items():
        plain = comparisons(op)[seed]
        if not plain.refusal:
            assert not guarded.refusal, str(guarded)
            assert guarded.is_right, str(guarded)
            assert not guarded.fails or (plain.fails and not plain.names_guard), str(guarded)


@pytest.mark.slow
@pytest.mark.parametrize("op", sorted(GENERATORS.keys() - {"Attention"}))  # Its definition has a mask of -inf.
def test_each_difference_of_literal_calls_has_a_note(op):
    ran = [found for found in comparisons(op, literal=True).values() if not found.refusal]
    assert len(ran) >= len(SEEDS) / 5
    for found in ran:
        assert is_explained(found), str(found)


@pytest.mark.slow
@each_kind
def test_a_node_that_cannot_depart_has_no_note(op):
    literal = comparisons(op, literal=True)

    @cache
    def can_differ(seed):
        others = (compare(random_trial(op, seed, attempt), literal=True) for attempt in range(100))
        return any(other and other.differs and other.foreseen >= literal[seed].foreseen for other in others)

    noted = {seed: found for seed, found in literal.items() if all(a.size for a in found.expected)}
    for note in DEPARTURES:
        seeds = [seed for seed, found in noted.items() if note in found.foreseen and not found.refusal]
        if note in SOME_INPUTS:
            assert not seeds or any(map(can_differ, seeds)), note
        else:
            # A long search meets freaks, such as a Conv that reads nothing but padding.
            idle = [str(noted[seed]) for seed in seeds if not can_differ(seed)]
            assert len(idle) <= len(seeds) // 50, idle[0]


@each_kind
def test_a_valid_node_is_planned_with_its_true_shapes(op):
    for found in comparisons(op).values():
        assert not re.search("not valid|depends on the data", found.refusal), str(found)
        for shape, array in zip(found.planned_shapes, found.expected, strict=False):
            assert shape == array.shape or (shape is None and SHAPED_BY_DATA.fullmatch(op)), str(found)


@pytest.mark.slow
@pytest.mark.parametrize("op", sorted(GENERATORS.keys() - {"RandomUniformLike"}))
def test_the_reference_agrees_with_onnxruntime(op):
    """Where it does not, `meaning` must mend it, since reports and constants rest on it too."""
    step = int("QLinear" in op or "QGemm" in op)  # onnxruntime rounds in other places
    for trial in (found.trial for found in comparisons(op).values() if not found.refusal):
        if op == "SplitToSequence" and len(trial.graph.graph.node[0].input) > 1:
            continue  # onnxruntime heeds `keepdims` beside `split`, against ONNX's definition
        if (ours := reference_outputs(trial)) and (theirs := runtime_outputs(trial)):
            assert [array.shape for array in ours] == [array.shape for array in theirs], str(trial)
            for pair in zip(ours, theirs, strict=True):
                assert np.allclose(*np.float64(pair), rtol=1e-3, atol=1e-3 + step), f"{trial}\n{pair}"


def example(op, x, *operands, dtype="fp16x16", **options):
    """A list is of floats."""
    x, *operands = (f32(item) if isinstance(item, list) else item for item in (x, *operands))
    return Trial(*one_node(op, In(x), *operands, **options), dtype)


SQUARE, BYTES, ONE = f32([[1, 2], [3, 4]]), i8([[3, -3]]), (f32(1), i8(0))
CORNERS_UP = {"coordinate_transformation_mode": "align_corners", "nearest_mode": "ceil"}
TENTH = f32(0.1), i8(2)
EXAMPLES = {
    **classical_notes.EXAMPLES,
    elementwise.CROSSED_BOUNDS: example("Clip", [0], f32(2), f32(1)),
    elementwise.HALVES: example("Round", [0.5, 2.5]),
    elementwise.LOST_CONSTANT: example("LayerNormalization", [0.001, 0.002], [1, 1]),
    elementwise.NO_SIGN: example("IsInf", [1], detect_negative=0, detect_positive=0),
    elementwise.NOT_STRETCHED: example("Mul", SQUARE, [2]),
    elementwise.SCALARS: example("Add", f32(1), f32(2)),
    elementwise.STAIRCASE: example("Erf", [0.001]),
    elementwise.STEEP_LEAK: example("LeakyRelu", [1], alpha=1.0),
    images.GRID_EDGE: example("GridSample", SQUARE[None, None], [[[[-0.75, 0.5]]]], mode="nearest"),
    images.LONE_PIXEL: example("GridSample", [[[[1]]]], [[[[0, 0]]]], padding_mode="reflection", align_corners=1),
    images.LOST_PIXEL: example("GridSample", [[[[1, 1]]]], [[[[-1 - 2**-16, 0]]]], align_corners=1),
    images.OTHER_PIXELS: example("Resize", [1, 2, 3, 4, 5], None, None, i64([3]), **CORNERS_UP),
    indexing.FEATURE_VECTOR: example("ai.onnx.ml.ArrayFeatureExtractor", [1, 2], i64([0])),
    indexing.LARGE_OFFSET: example("GatherND", reals(70_000), i64([69_999])),
    indexing.MALFORMED_UNIQUE: example("Unique", np.int32([[[1], [2]]]), axis=2),
    indexing.REVERSAL: example("ReverseSequence", SQUARE, i64([0, 1])),
    indexing.SCATTER_RANK: example("ScatterND", [[1], [2], [3]], i64([[2]]), [[9]]),
    indexing.SCATTERED_ROWS: example("ScatterND", [1, 2], i64([[[0], [1]]]), [[8, 9]]),
    indexing.TOLERANT_UNIQUE: example("Unique", [200, 201], axis=0),
    layers.BATCHES: example("MatMul", reals(2, 3, 4), reals(4, 2)),
    windows.DILATION: example("Conv", reals(1, 1, 3, 3), reals(1, 1, 2, 2), dilations=[2, 2]),
    windows.LARGE_KERNEL: example("Conv", reals(1, 1, 2, 2), reals(1, 1, 3, 3), pads=[1] * 4),
    windows.MANY_AXES: example("Conv", reals(1, 1, 2, 2, 2, 2), reals(1, 1, 2, 2, 2, 2), pads=[1] * 8),
    windows.ONE_AXIS: example("Conv", reals(1, 2, 5), reals(1, 2, 2)),
    windows.THIRD_AXIS: example("Conv", reals(1, 1, 1, 1, 2), reals(1, 1, 1, 1, 1)),
    windows.WIDE_PADDING: example("Conv", SQUARE[None, None], [[[[1]]]], pads=[0, 2, 0, 0]),
    layers.LARGE_STATISTICS: example("BatchNormalization", [[60000]], [1], [0], [30000], [4e8]),
    quantized.FRACTIONAL_ZERO_POINT: example("DynamicQuantizeLinear", [-1, 1], outputs=3),
    quantized.NO_SATURATION: example("DequantizeLinear", i8([-128]), *ONE),
    quantized.ONE_STEP: example("QuantizeLinear", [0.5, 2.5], f32(1), np.uint8(0)),
    quantized.TRUNCATES: example("QuantizeLinear", [0.25, 0.75, 1.25, 1.75], f32(0.5), i8(0)),
    quantized.UNEQUAL_BATCHES: example("QLinearMatMul", BYTES[None], *ONE, BYTES.T, *ONE, *ONE),
    reductions.KEPT_AXIS: example("ArgMax", [1, 2], keepdims=0),
    reductions.MEAN_OF_MEANS: example("ReduceMean", np.int32([[1, 2], [2, 3]])),
    shapes.HAMMING: example("HammingWindow", i64(2), opset=onnx.defs.onnx_opset_version()),
    shapes.OVERCUT: example("Pad", [1, 2, 3], i64([-4, 2])),
    shapes.RANDOM: example("RandomUniformLike", SQUARE),
    shapes.RANGE_LENGTH: example("Range", f32(0), f32(1), f32(0.2)),
    shapes.SPLIT_AXIS: example("Split", SQUARE, num_outputs=2, outputs=2),
    symptoms.BEYOND_LIMIT: example("ReduceMin", [300], dtype="fp8x23"),
    symptoms.EMPTY: example("Add", [[]], [[1]]),
    symptoms.EXPONENTIAL: example("Sigmoid", [12]),
    symptoms.FEW_BITS: example("Softmax", [-10, -10.5]),
    symptoms.INFINITY: example("IsInf", np.float64([1 - 2**-32]), dtype="fp32x32"),
    symptoms.POWER: example("Pow", [0], f32(0.5)),
    symptoms.SIGNED_ZERO: example("Less", [-0.0], f32(0)),
    symptoms.SMALL_LOGARITHM: example("Log", [0.001], dtype="fp8x23"),
    symptoms.STEP_OVERFLOWS: example("ReduceL2", [300]),
    symptoms.TABLE: example("Sin", [0.985], dtype="fp32x32"),
    symptoms.WIDE: example("Exp", [14], dtype="fp16x16wide"),
}


@pytest.mark.parametrize("note", DEPARTURES, ids=lambda note: note.text[:50])
def test_each_note_explains_a_difference_that_no_other_does(note):
    if note is symptoms.MASK_SHOWS:
        pytest.skip("literal calls know no masks, so test_masks.py has its examples")
    if note is shapes.HAMMING and onnx.defs.onnx_opset_version() < 29:
        pytest.skip("this onnx has only Orion's Hamming window")
    found = compare(EXAMPLES[note], literal=True)
    assert is_explained(found), str(found)
    found.notes.remove(note)
    assert not is_explained(found), str(found)


@pytest.mark.parametrize(
    ("note", "answer"),
    [
        (elementwise.HALVES, "[1.0, 3.0]"),
        (elementwise.LOST_CONSTANT, "panic at node 'y0': 'Division by 0'"),
        (windows.WIDE_PADDING, "[[[[1.0, 0.0, 1.0, 2.0], [3.0, 0.0, 3.0, 4.0]]]]"),
        (quantized.TRUNCATES, "[0, 1, 2, 3]"),
    ],
)
def test_the_note_comes_before_the_run_and_the_answer_stays_orions(note, answer):
    trial = EXAMPLES[note]
    model = Model(trial.graph, literal=True)
    assert model.departures == [f"{trial.graph.graph.node[0].op_type} 'y0' departs from ONNX: {note.text}"]
    assert str(*model.run_all([trial.feeds])).startswith(answer)


@pytest.mark.parametrize(
    ("trial", "notes"),
    [
        (example("Div", [0.001], f32(1e-6)), set()),
        (example("Div", [0], f32(1e-12)), {elementwise.LOST_CONSTANT}),
        (example("DequantizeLinear", i8([100]), f32(1e-4)), {elementwise.LOST_CONSTANT}),
        (example("DequantizeLinear", i8([100]), f32(1e-4), dtype="fp32x32"), set()),
        (example("LayerNormalization", [1, 2], [1, 1], dtype="fp8x23"), set()),
        (Trial(*one_node("com.microsoft.QLinearConcat", *TENTH, *[In(BYTES), *TENTH] * 2, axis=0)), set()),
        (example("DequantizeLinear", BYTES, In(f32(0.5))), set()),
        (example("com.microsoft.QLinearAdd", BYTES, In(f32(0.5)), i8(0), BYTES, *ONE, *ONE), {quantized.TRUNCATES}),
        (example("Conv", reals(1, 1, 5), reals(2, 1, 2)), set()),
        (example("Sigmoid", [-11, 11]), set()),
        (example("Softmax", [-9, 0, 9]), set()),
        (example("Greater", [-0.0], f32(0)), set()),
    ],
)
def test_a_note_depends_on_the_type_the_constants_and_the_values(trial, notes):
    assert compare(trial).notes == notes


def test_the_page_of_oddities_lists_every_note():
    """The first table has those that remain by default."""
    tables = (ROOT / "docs" / "reference" / "oddities.md").read_text().split("| Note | ")[1:]
    remaining = PANICKING | IMPRECISE.keys()
    for table, notes in zip(tables, [remaining, set(DEPARTURES) - remaining], strict=True):
        rows = table.partition("\n\n")[0].splitlines()[2:]
        listed = [row.split(" | ")[0].removeprefix("| ").replace("`", "") for row in rows]
        assert sorted(listed) == sorted(note.text for note in notes)


def test_a_repair_gives_onnxs_result_and_literal_calls_give_the_note():
    trial = example("LeakyRelu", [-1, 2], alpha=1.5)
    repaired, literal = Model(trial.graph), Model(trial.graph, literal=True)
    assert (repaired.run(trial.feeds).to_float().tolist(), repaired.departures) == ([-1.5, 2], [])
    assert literal.departures == [f"LeakyRelu 'y0' departs from ONNX: {elementwise.STEEP_LEAK.text}"]
    with pytest.raises(ValueError, match="give one of them"):
        Model(trial.graph, guard=True, literal=True)
