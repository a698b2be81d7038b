"""Shape, indexing and image nodes on which Orion's operator of the same name is wrong, with ONNX's answers."""

import numpy as np
import pytest

from tests.vectors.models.onnx_models import In, as_list, build, node, one_node, onnxruntime_outputs, reals
from vectors.models import Model, UnsupportedNodes, cases_of, explain
from vectors.models.nodes import shapes

f32, i64 = np.float32, np.int64
CUBE = In(reals(2, 3, 4))
THIRDS = f32([[[[-2 / 3, 0], [0, 0], [2 / 3, 0]]]])
EARLY_LINE = In(f32([[1, 2, 3, 4], [5, 6, 7, 8]])), f32([0.6, 0.6])
CORNERS_UP = {"coordinate_transformation_mode": "align_corners", "nearest_mode": "ceil"}


def repaired(op, *operands, dtype="fp16x16", rounding="truncate", **attributes):
    return pytest.param(*one_node(op, *operands, **attributes), dtype, rounding, id=op)


REPAIRED = [
    repaired("Split", CUBE, i64([1, 3]), axis=-1, outputs=2),
    repaired("Split", In(reals(2, 2) > 0), num_outputs=2, outputs=2),
    repaired("SplitToSequence", CUBE, axis=0, keepdims=0),
    repaired("Slice", CUBE, i64([-1]), i64([-9]), i64([2]), i64([-2])),
    repaired("Concat", In(reals(2) > 0), np.array([True]), axis=0),
    repaired("Trilu", In(reals(3, 3) > 0), upper=0),
    repaired("Range", In(f32(0)), f32(1), f32(0.2)),
    repaired("Range", f32(1), In(f32(0)), f32(-0.1), dtype="fp8x23"),
    repaired("Pad", In(f32([1, 2, 3])), i64([-4, 2])),
    repaired("Resize", *EARLY_LINE, opset=10),
    repaired("Resize", In(f32([1, 2, 3, 4, 5])), None, None, i64([3]), **CORNERS_UP),
    repaired("Resize", In(reals(1, 600)), None, None, i64([1, 7]), mode="linear", dtype="fp8x23"),
    repaired("GridSample", In(np.ones((1, 1, 1, 3), f32)), THIRDS, rounding="nearest"),
    repaired("GridSample", In(np.ones((1, 1, 1, 3), f32)), In(THIRDS), rounding="nearest"),
    repaired("GridSample", In(reals(1, 1, 2, 2)), In(f32([[[[-0.75, 0.5], [-1, -1]]]])), mode="nearest"),
    repaired("GridSample", In(reals(1, 1, 1, 3)), THIRDS, padding_mode="reflection", align_corners=1),
    repaired("ScatterND", In(reals(3, 2)), i64([[2]]), reals(1, 2)),
    repaired("ScatterND", In(reals(2)), In(i64([[[1], [-2]]])), reals(1, 2)),
    repaired("ScatterND", CUBE, In(i64([[1, -1], [1, 2]])), reals(2, 4), reduction="add"),
    repaired("Unique", In(f32([[200], [201], [200]])), axis=0, outputs=4),
    repaired("Unique", In(np.int8([[[2, 1, 2], [3, 4, 3]]])), axis=2, outputs=4),
    repaired("ReverseSequence", CUBE, In(i64([2, 1, 2]))),
    repaired("ai.onnx.ml.ArrayFeatureExtractor", In(f32([1, 2])), i64([1])),
    repaired("TopK", In(f32([[1, 3, 3, -2], [0, 0, 5, 0]])), i64([3]), outputs=2),
    repaired("TopK", In(i64([[4, 1], [2, 1], [3, 0]])), i64([2]), axis=0, largest=0, outputs=2),
]
TOO_LARGE_FOR_CAIRO = [
    repaired("GatherND", In(reals(70_000)), In(i64([[69_999], [-2]]))),
    repaired("OneHot", In(i64([599])), i64(600), f32([0, 1]), dtype="fp8x23"),
]


@pytest.mark.parametrize(("graph", "feeds", "dtype", "rounding"), REPAIRED + TOO_LARGE_FOR_CAIRO)
def test_the_result_is_onnxruntimes_and_has_no_note(graph, feeds, dtype, rounding):
    model = Model(graph, dtype, rounding)
    outputs, expected = as_list(model.run(feeds)), onnxruntime_outputs(graph, feeds)
    assert [output.shape for output in outputs] == [array.shape for array in expected]
    for output, array in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(output.to_float(), array, rtol=0, atol=0.001)
    assert model.departures == []


@pytest.mark.parametrize(
    ("maker", "constants", "expected"),
    [
        (node("Range", "a, b, c", "y"), {"a": f32(0), "b": f32(1), "c": f32(0.2)}, [0, 0.2, 0.4, 0.6, 0.8]),
        (node("HannWindow", "a", "y"), {"a": i64(4)}, [0, 0.5, 1, 0.5]),
    ],
)
def test_constants_that_orion_gets_wrong_are_worked_out_beforehand(maker, constants, expected):
    model = Model(build([maker], {"x": [1]}, weights=constants))
    assert model.run([0]).to_float().tolist() == pytest.approx(expected, abs=2**-16)
    assert list(cases_of(model, [[0]])) == []


def test_a_computed_step_that_falls_just_short_has_a_note():
    graph, feeds = one_node("Range", f32(0), f32(1), In(f32(0.25)))
    model = Model(graph)
    assert (model.run(feeds).shape, model.departures) == ((4,), [])
    assert model.run({"x2": f32(0.2)}).shape == (6,)
    assert model.departures == [f"Range 'y0' departs from ONNX: {shapes.RANGE_LENGTH.text}"]


@pytest.mark.parametrize("last", [node("NonZero", "z", "y"), node("Unique", "z", "y")], ids=["NonZero", "Unique"])
def test_a_product_that_is_negative_zero_counts_as_zero(last):
    graph = build([node("Mul", "x, w", "z"), last], {"x": [3]}, weights={"w": f32([0, 0, 1])})
    assert Model(graph).run([-1, 1, 2]).to_float().tolist() == ([[2]] if last.op_type == "NonZero" else [0, 2])


def test_the_report_shrinks_as_onnxruntime_does_before_opset_11():
    graph, feeds = one_node("Resize", *EARLY_LINE, opset=10)
    assert explain(Model(graph), [feeds], types=()).types[0].max_error == 0


def test_indexing_by_a_constant_mask_has_a_known_shape():
    nodes = [node("NonZero", "mask", "places"), node("Transpose", "places", "rows"), node("GatherND", "x, rows", "z")]
    graph = build([*nodes, node("ReduceMax", "z", "y")], {"x": [3]}, weights={"mask": [True, False, True]})
    assert Model(graph).run([1, 5, 2]).to_float().tolist() == [2]


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "reason"),
    [
        ("RandomUniformLike", [CUBE], {}, "random numbers are its own"),
        ("Unique", [CUBE], {"axis": 0}, "tolerant"),
    ],
)
def test_a_node_that_no_calls_get_right_is_refused_unless_calls_are_literal(op, operands, attributes, reason):
    graph, _ = one_node(op, *operands, **attributes)
    with pytest.raises(UnsupportedNodes, match=f"{reason}.*--literal"):
        Model(graph)
    assert reason in Model(graph, literal=True).departures[0]
