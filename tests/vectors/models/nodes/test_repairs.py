"""Nodes for which Orion's operator of the same name would be wrong, and chains of nodes that one alone cannot show."""

import numpy as np
import pytest

from tests.vectors.models.onnx_models import In, build, node, one_node, onnxruntime_outputs, reals
from vectors.models import Model, UnsupportedNodes, cases_of
from vectors.models.nodes.elementwise import LOST_CONSTANT

f32 = np.float32
TYPES = ["fp8x23", "fp16x16", "fp32x32", "fp64x64"]


def assert_right(graph, feeds, dtype="fp16x16", error=0.002):
    model, (expected,) = Model(graph, dtype), onnxruntime_outputs(graph, feeds)
    result = model.run(feeds).to_float()
    assert (result.shape, model.departures) == (expected.shape, [])
    np.testing.assert_allclose(result, expected, rtol=error, atol=error)
    return result


NODES = {
    "dense layer on a sequence": one_node("MatMul", In(reals(1, 2, 3)), reals(3, 2)),
    "heads of attention": one_node("MatMul", In(reals(1, 2, 3, 4)), In(reals(1, 2, 4, 3))),
    "many small matrices": one_node("MatMul", In(reals(40, 1, 2, 3)), reals(2, 3, 2)),
    "mean of each channel": one_node("Sub", In(reals(1, 4, 4, 4)), reals(4, 1, 1)),
    "one bias": one_node("Gemm", In(reals(2, 3)), reals(3, 4), reals(1)),
    "dilated depthwise": one_node("Conv", In(reals(1, 2, 5, 5)), reals(2, 1, 3, 3), dilations=[2, 2], group=2),
    "one axis": one_node("Conv", In(reals(2, 3, 7)), reals(4, 3, 3), reals(4), pads=[2, 0], strides=[2]),
    "large statistics": one_node("BatchNormalization", In(f32([[60000]])), *f32([[1], [0], [30000], [4e8]])),
    "small factor": one_node("Mul", In(f32([30000])), f32(1e-5)),
    "open above": one_node("Clip", In(f32([-60000, 60000])), f32(0)),
    "open below": one_node("Clip", In(f32([-60000, 60000])), None, f32(0)),
    "small scale": one_node("ai.onnx.ml.Scaler", In(f32([[30000, 2]])), offset=[1.0, 0.0], scale=[1e-5, 3.0]),
    "halves": one_node("Round", In(f32([-2.5, -1.5, -0.5, 0.5, 0.5 + 2**-16, 1.5, 2.5 - 2**-16, 2.5, 3]))),
}


@pytest.mark.parametrize("name", NODES)
def test_a_repaired_node_agrees_with_onnxruntime(name):
    assert_right(*NODES[name])


@pytest.mark.parametrize("name", NODES)
def test_inputs_together_give_what_each_gives_alone(name):
    graph, feeds = NODES[name]
    model, inputs = Model(graph), [{key: x * factor for key, x in feeds.items()} for factor in (1, -0.5, 0)]
    assert list(map(str, model.run_all(inputs))) == [str(*model.run_all([given])) for given in inputs]


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_has_a_sign(dtype):
    assert_right(*one_node("Sign", In(f32([-300, -(2**-16), 0, 2**-16, 300]))), dtype, error=0)


def test_an_open_clip_keeps_the_least_int8():
    assert_right(*one_node("Clip", In(np.int8([-128, 9])), None, np.int8(6)), error=0)


@pytest.mark.parametrize(("op", "indices"), [("ScatterND", [[0, 0]]), ("ScatterElements", [[0]])])
def test_a_sum_of_truth_values_is_a_truth_value(op, indices):
    updates = np.array([True] if op == "ScatterND" else [[True]])
    assert_right(*one_node(op, In(np.array([[True, False]])), np.int64(indices), updates, reduction="add"), error=0)


def test_a_mean_of_more_terms_than_the_type_can_count():
    assert_right(*one_node("ReduceMean", In(reals(2, 1000, low=1)), np.int64([1])), "fp8x23")


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("low", [-np.inf, -3.4e38, -1e9, -1e4])
@pytest.mark.parametrize("masking", ["Add", "Where"])
def test_a_mask_gives_a_weight_of_zero(masking, low, dtype):
    is_hidden = np.triu(np.ones((3, 3), bool), 1)
    weights = {"hidden": is_hidden, "low": f32(low), "mask": np.where(is_hidden, f32(low), f32(0))}
    nodes = [
        node(masking, "x, mask" if masking == "Add" else "hidden, low, x", "masked"),
        node("Softmax", "masked", "y"),
    ]
    result = assert_right(build(nodes, {"x": [3, 3]}, weights=weights), {"x": reals(3, 3)}, dtype)
    assert not result[is_hidden].any()


@pytest.mark.parametrize(
    ("mask", "outputs", "options"),
    [([0, -np.inf], "y masked", {}), ([-1e5, -2e5], "y", {}), ([0, -np.inf], "y", {"literal": True})],
    ids=["is an output too", "may be real scores", "literal"],
)
def test_a_low_constant_that_is_no_mask_must_fit(mask, outputs, options):
    nodes = [node("Add", "x, mask", "masked"), node("Softmax", "masked", "y")]
    with pytest.raises(UnsupportedNodes, match="in 'mask'"):
        Model(build(nodes, {"x": [2]}, outputs, {"mask": f32(mask)}), **options)


def test_a_mask_may_be_scaled_where_the_type_has_room():
    nodes = [node("Add", "x, mask", "masked"), node("Div", "masked, k", "scaled"), node("Softmax", "scaled", "y")]
    graph = build(nodes, {"x": [2]}, weights={"mask": f32([0, -1e20]), "k": f32(16)})
    assert assert_right(graph, {"x": f32([-1, 1])})[1] == 0
    with pytest.raises(UnsupportedNodes, match="stays a mask"):
        Model(graph, "fp8x23")


@pytest.mark.parametrize(("op", "k"), [("Div", 5000), ("Mul", 1 / 5000)])
def test_a_mask_that_is_scaled_nearly_to_zero_needs_a_wider_type(op, k):
    nodes = [node("Add", "x, mask", "masked"), node(op, "masked, k", "scaled"), node("Softmax", "scaled", "y")]
    graph = build(nodes, {"x": [2]}, weights={"mask": f32([0, -np.inf]), "k": f32(k)})
    assert assert_right(graph, {"x": f32([1, 1])}, "fp32x32")[1] == 0
    with pytest.raises(UnsupportedNodes, match="stays a mask"):
        Model(graph)


@pytest.mark.parametrize(
    "last",
    [node(op, "moved, zero", "y") for op in ("Equal", "GreaterOrEqual", "Less")]
    + [node(op, "moved", "y") for op in ("ArgMax", "IsNaN", "Sqrt")],
    ids=lambda last: last.op_type,
)
def test_a_product_of_zero_and_a_negative_number_is_zero(last):
    nodes = [node("Mul", "x, signs", "product"), node("Identity", "product", "moved"), last]
    graph = build(nodes, {"x": [2]}, weights={"signs": f32([-1, 1]), "zero": f32(0)})
    assert_right(graph, {"x": f32([0, 0])})


def test_a_comparison_after_a_dense_layer_keeps_its_one_call():
    nodes = [node("Mul", "x, x", "square"), node("Gemm", "square, w", "scores"), node("ArgMax", "scores", "y", axis=1)]
    model = Model(build(nodes, {"x": [1, 2]}, weights={"w": reals(2, 3)}))
    assert [case.op for case in cases_of(model, [[[1, 2]]])] == ["tensor.mul", "nn.gemm", "tensor.argmax"]


def calls_of(graph, feeds):
    return [case.op for case in cases_of(Model(graph), [feeds])]


def test_a_min_max_scaler_keeps_a_feature_with_a_wide_range():
    assert_right(*one_node("Mul", In(f32([[40, 60000, 0.5]])), f32([0.0164, 9.09e-6, 1.005])))


def test_factors_that_are_all_small_keep_their_bits_after_a_layer():
    nodes = [node("MatMul", "x, w", "hidden"), node("Mul", "factors, hidden", "y")]
    graph = build(nodes, {"x": [1, 2]}, weights={"w": np.eye(2, dtype=f32), "factors": f32([1e-5, -7e-5])})
    assert_right(graph, {"x": f32([[30000, 20000]])})


def test_learned_weights_with_one_near_zero_keep_their_one_call():
    assert calls_of(*one_node("Mul", In(reals(1, 3)), f32([0.7, 1e-5, -0.4]))) == ["tensor.mul"]
    nodes = [node("MatMul", "x, w", "hidden"), node("Mul", "hidden, gains", "y")]
    graph = build(nodes, {"x": [1, 2]}, weights={"w": reals(2, 3), "gains": f32([0.7, 1e-5, 1.2])})
    assert calls_of(graph, {"x": reals(1, 2)}) == ["tensor.matmul", "tensor.mul"]


WEIGHTS, ROW = f32([[0.5, 1.3e-5], [-0.25, -1e-5]]), In(f32([[0, 0]]))
SMALL_WEIGHTS = {
    "Mul": one_node("Mul", WEIGHTS[1], ROW),
    "Gemm": one_node("Gemm", ROW, WEIGHTS, transB=1),
    "MatMul": one_node("MatMul", ROW, WEIGHTS.T),
    "MatMul by a vector": one_node("MatMul", ROW, WEIGHTS[0]),
    "MatMul of a sequence": one_node("MatMul", In(f32([[[0, 0]]])), WEIGHTS.T),
    "regressor": one_node("ai.onnx.ml.LinearRegressor", ROW, coefficients=WEIGHTS[0].tolist()),
    "classifier": one_node(
        "ai.onnx.ml.LinearClassifier", ROW, coefficients=WEIGHTS.ravel().tolist(), classlabels_ints=[0, 1], outputs=2
    ),
}


@pytest.mark.parametrize("name", SMALL_WEIGHTS)
def test_a_small_weight_is_noted_once_its_feature_is_large(name):
    graph, feeds = SMALL_WEIGHTS[name]
    ((key, zeros),) = feeds.items()
    inputs = [{key: zeros + f32(row)} for row in ([1, 1], [30000, 100], [1, -30000])]
    model, wide = Model(graph), Model(graph, "fp32x32")
    assert not any(result.panic for result in (*model.run_all(inputs[:2]), *wide.run_all(inputs)))
    assert model.departures == wide.departures == []
    assert not any(result.panic for result in model.run_all(inputs))
    assert [note.endswith(LOST_CONSTANT.text) for note in model.departures] == [True]


def test_a_guarded_gather_nd_counts_a_negative_index_from_the_end():
    graph, feeds = one_node("GatherND", In(f32([[1, 2, 3], [4, 5, 6]])), In(np.int64([[0, -1], [-1, 1]])))
    assert Model(graph, guard=True).run(feeds).to_float().tolist() == [3, 5]


def test_an_infinity_is_never_imputed_and_equals_nothing():
    x = In(f32([[1, -2]]))
    assert_right(*one_node("ai.onnx.ml.Imputer", x, imputed_value_floats=[0.0], replaced_value_float=np.inf), error=0)
    assert_right(*one_node("Equal", x, f32(-np.inf)), error=0)
    graph = build(
        [node("Equal", "mask, low", "y")], {"x": [1]}, weights={"mask": f32([0, -np.inf]), "low": f32(-np.inf)}
    )
    with pytest.raises(UnsupportedNodes, match="does not fit"):
        Model(graph)


def test_a_guarded_power_takes_a_fraction_for_each_feature():
    graph, feeds = one_node("Pow", In(f32([[0, 4, 9]])), f32([0.5, 1.5, -0.5]))
    assert Model(graph, guard=True).run(feeds).to_float()[0] == pytest.approx([0, 8, 1 / 3], abs=0.002)
