"""Each ONNX node against onnxruntime, and the list of those that Orion cannot express."""

from functools import partial

import numpy as np
import pytest

import ops
from ops import Tensor
from ops.registry import OPERATORS
from tests.support import ROOT, outcome
from tests.vectors.models.onnx_models import In, as_list, build, node, one_node, onnx, onnxruntime_outputs, reals
from vectors.models import Model, UnsupportedNodes, cases_of, explain
from vectors.models.onnx.graph import DEFINED_AS_FUNCTIONS
from vectors.models.onnx.quantization import ON_REALS
from vectors.models.plan.builder import RULES

f32, i8 = np.float32, np.int8


def ints(*values):
    return np.array(values, np.int64)


def quantized(*shape, seed=0):
    return (reals(*shape, seed=seed) * 20).astype(i8)


def case(op, *operands, dtype="fp16x16", error=0.002, **options):
    return pytest.param(op, operands, options, dtype, error, id=op.rpartition(".")[2])


X, Y, CUBE = In(reals(2, 3)), In(reals(2, 3, seed=1)), In(reals(2, 3, 4))
POSITIVE, UNIT = In(reals(2, 3, low=1.1, high=3)), In(reals(2, 3, low=-0.9, high=0.9))
TRUE, OTHER = In(reals(2, 3) > 0), In(reals(2, 3, seed=1) > 0)
BITS = In(np.uint32([[12, 5, 255]])), np.uint32([10, 3, 129])
IMAGE = In(reals(1, 4, 6, 6))
QA, QB = (In(quantized(2, 3)), f32(0.125), i8(3)), (In(quantized(2, 3, seed=1)), f32(0.25), i8(-2))
QY = f32(0.5), i8(1)
ORDER = ints([1, 0, -1], [0, 1, 0])
POOL = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 1], "ceil_mode": 1, "opset": 22}

CASES = [
    case("Einsum", CUBE, In(reals(2, 5, 4)), equation="bid,bjd->bij"),
    case("Mod", In(np.int32([7, -7, 7, -7, 6])), np.int32([3, 3, -3, -3, -3])),
    *(case(op, X) for op in ("Abs", "Ceil", "Cosh", "Exp", "Identity", "Neg", "Sign", "Sinh", "Tanh", "Asinh", "Atan")),
    *(case(op, X) for op in ("Relu", "Sigmoid", "Softplus", "Softsign", "HardSigmoid", "LeakyRelu", "Shrink")),
    *(case(op, X) for op in ("IsInf", "IsNaN", "NonZero", "Optional")),
    *(case(op, UNIT) for op in ("Acos", "Asin", "Cos", "Sin")),
    *(case(op, POSITIVE, error=0.005) for op in ("Acosh", "Log", "Sqrt")),
    *(case(op, X, Y) for op in ["Add", "Sub", "Mul", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"]),
    *(case(op, X, Y, reals(3)) for op in ("Max", "Min")),
    *(case(op, TRUE, OTHER) for op in ("And", "Or", "Xor", "Equal")),
    *(case(f"Bitwise{op}", *BITS) for op in ("And", "Or", "Xor")),
    case("Not", TRUE),
    case("Mish", X),
    case("Round", In(f32([[0.4, -1.7, 2.6]]))),
    case("Erf", X, error=0.06),
    case("Div", X, POSITIVE),
    case("Mul", X, f32(0.5)),
    case("Pow", POSITIVE, f32(1.5), error=0.005),
    case("Pow", X, np.int64(2)),
    case("Where", TRUE, X, Y),
    case("LeakyRelu", X, alpha=0.25),
    case("HardSigmoid", X, alpha=0.5, beta=0.25),
    case("ThresholdedRelu", X),
    case("Shrink", X, bias=0.25, lambd=1.0),
    case("ai.onnx.ml.Binarizer", X, threshold=0.5),
    case("Clip", X, opset=10),
    case("Clip", X, opset=10, min=-0.5),
    case("Clip", X, None, f32(0.5)),
    case("Clip", X, In(f32(-1)), f32(np.inf)),
    case("Cast", X, to=onnx.TensorProto.DOUBLE),
    case("MatMul", X, reals(3, 4)),
    case("MatMul", X, In(reals(3))),
    case("Gemm", X, reals(3, 4)),
    case("Gemm", X, reals(4, 2), reals(1, 4), alpha=0.5, beta=-2.0, transA=1, transB=1),
    case("Conv", IMAGE, reals(2, 4, 3, 3), reals(2), pads=[1, 0, 2, 1], strides=[2, 1]),
    case("Conv", IMAGE, reals(4, 2, 3, 2), group=2, auto_pad="SAME_LOWER", strides=[2, 1]),
    case("Conv", IMAGE, reals(1, 4, 2, 3), auto_pad="SAME_UPPER"),
    case("Conv", In(reals(1, 1, 7)), reals(2, 1, 3), pads=[1, 1]),
    *(case(op, CUBE, opset=opset, error=0.02) for op in ("Softmax", "LogSoftmax") for opset in (11, 13)),
    case("Softmax", CUBE, axis=-2, opset=12),
    case("Softmax", CUBE, axis=0),
    case("LayerNormalization", CUBE, reals(4), reals(4, seed=1), outputs=3, error=0.03),
    *(case(f"Reduce{op}", CUBE, ints(-1, 0), keepdims=0) for op in ("Sum", "Mean", "Min", "L1", "SumSquare")),
    case("ReduceSum", CUBE, axes=[-2], opset=11),
    case("ReduceSum", CUBE, noop_with_empty_axes=1),
    case("ReduceMean", CUBE, axes=[1], opset=13),
    case("ReduceL2", CUBE, error=0.005),
    case("ReduceProd", X, ints(1)),
    case("ReduceLogSum", POSITIVE, ints(0)),
    case("ReduceLogSumExp", X, ints(1), dtype="fp32x32"),
    case("ArgMax", X),
    case("ArgMin", X, axis=-1, keepdims=0, select_last_index=1),
    case("CumSum", X, np.int64(-1), exclusive=1, reverse=1),
    case("Reshape", CUBE, ints(0, -1, 2)),
    *(case("Flatten", CUBE, axis=axis) for axis in (0, -1, 3)),
    case("Transpose", CUBE),
    case("Transpose", X, perm=[0, 1]),
    case("Squeeze", In(reals(1, 1, 3)), ints(0, 1)),
    case("Squeeze", In(reals(1, 3, 1)), axes=[-1], opset=11),
    case("Squeeze", In(reals(1, 3, 1))),
    case("Unsqueeze", X, ints(-1, 0)),
    case("Unsqueeze", X, axes=[1], opset=11),
    case("Concat", X, Y, reals(2, 1), axis=-1),
    case("Concat", X, axis=0),
    case("Slice", CUBE, ints(-3, 0), ints(2**63 - 1, -1), ints(-1, 1), ints(2, 1)),
    case("Slice", CUBE, ints(-1, 1), ints(-(2**63), -9), ints(-1, 1), ints(-2, -1)),
    case("Split", CUBE, ints(1, 3), axis=-1, outputs=2),
    case("SplitToSequence", CUBE, axis=2, keepdims=0),
    case("Unsqueeze", In(np.array([True, False])), ints(0)),
    case("Slice", CUBE, starts=[1], ends=[9], opset=9),
    case("Split", X, ints(1, 2), axis=-1, outputs=2),
    case("Split", In(reals(5)), num_outputs=2, outputs=2),
    case("Split", X, axis=1, split=[2, 1], outputs=2, opset=11),
    case("SplitToSequence", CUBE, np.int64(2), axis=1),
    case("SplitToSequence", CUBE, axis=1, keepdims=0),
    case("DepthToSpace", IMAGE, blocksize=2, opset=9),
    case("DepthToSpace", In(reals(1, 8, 2, 3)), blocksize=2, mode="CRD"),
    case("SpaceToDepth", IMAGE, blocksize=3),
    case("Trilu", CUBE, np.int64(-1), upper=0),
    case("Range", In(f32(0.5)), f32(3), f32(0.75)),
    case("Gather", CUBE, ints([-1, 0]), axis=-2),
    case("GatherElements", X, In(ORDER), axis=1),
    case("TopK", CUBE, ints(2), axis=1, outputs=2),
    case("GatherND", CUBE, ints([1, -1], [0, 0])),
    case("ScatterElements", X, ORDER, Y, reduction="add"),
    case("Scatter", X, ints([2, 0]), reals(1, 2), axis=1, opset=9),
    case("ScatterND", X, ints([-1]), reals(1, 3), reduction="mul"),
    case("Compress", X, In(np.array([True, False, True])), axis=-1),
    case("Unique", In(f32([3, 1, 3, 2])), outputs=4),
    case("ReverseSequence", X, ints(2, 1, 2)),
    case("OneHot", In(ORDER), np.int64(3), f32([0, 2]), axis=1),
    case("ai.onnx.ml.ArrayFeatureExtractor", X, ints(2, 0)),
    case("ai.onnx.ml.LabelEncoder", In(ints(1, 5, 2)), keys_int64s=[1, 2], values_int64s=[7, 8]),
    case("QuantizeLinear", X, f32(0.125), i8(3), error=1, opset=10),
    case("QuantizeLinear", CUBE, f32([0.5, 0.25, 0.125]), i8([1, 2, 3]), error=1, opset=13),
    case("com.microsoft.QuantizeLinear", X, f32(0.125), i8(3), error=1),
    case("DequantizeLinear", QA[0], f32(0.125), opset=13),
    case("DequantizeLinear", QA[0], f32([0.5, 0.25]), i8([1, 2]), axis=-2),
    case("com.microsoft.DequantizeLinear", *QA),
    case("QLinearMatMul", *QA, quantized(3, 2), f32([0.125, 0.0625]), i8([0, 0]), *QY, error=1),
    case("QLinearMatMul", In(quantized(2, 2, 3)), *QA[1:], quantized(2, 3, 2), *QB[1:], f32(1), i8(1), error=1),
    case("com.microsoft.QLinearAdd", *QA, *QB, *QY, error=1),
    case("com.microsoft.QLinearMul", *QA, *QB, *QY, error=1),
    case("com.microsoft.QLinearLeakyRelu", *QA, *QA[1:], alpha=0.25, error=1),
    case("com.microsoft.QLinearConcat", *QY, *QA, *QB, axis=-1, error=1),
    *(case(op, X, Y, reals(1)) for op in ("Sum", "Mean")),
    *(case(op, X) for op in ("Celu", "Dropout", "Elu", "Floor", "HardSwish", "Selu")),
    *(case(op, UNIT) for op in ("Reciprocal", "Tan")),
    case("Elu", In(f32([[-6, -0.5, 6]])), alpha=0.5),
    case("Gelu", X, approximate="tanh", opset=20),
    case("PRelu", IMAGE, reals(4, 1, 1)),
    case("Cast", TRUE, to=onnx.TensorProto.FLOAT),
    case("Cast", In(f32([[0, -0.25, 3]])), to=onnx.TensorProto.BOOL),
    case("CastLike", In(ORDER), X),
    case("ReduceMax", CUBE, ints(0, -1), keepdims=0),
    case("ReduceMax", In(i8([[-128, -128, -128], [5, -7, 127]])), ints(1)),
    case("ReduceLogSumExp", In(f32([[6, 5, -6]])), ints(1)),
    case("Expand", In(reals(3, 1)), ints(2, 1, 4)),
    case("Tile", X, ints(2, 2)),
    case("Pad", IMAGE, ints(0, 0, 1, -2, 0, 0, 0, 2), f32(0.5)),
    case("Pad", X, ints(1, 2, 0, 1), mode="reflect"),
    case("BatchNormalization", IMAGE, reals(4), reals(4, seed=1), reals(4, seed=2), f32([1, 0.5, 2, 0.01])),
    case("InstanceNormalization", IMAGE, reals(4), reals(4, seed=1), epsilon=0.01, error=0.01),
    *(case(op, IMAGE, **POOL) for op in ("AveragePool", "LpPool", "MaxPool")),
    case("AveragePool", IMAGE, count_include_pad=1, **POOL),
    *(case(f"Global{op}Pool", IMAGE, error=0.005) for op in ("Average", "Lp", "Max")),
    case("Resize", IMAGE, None, f32([1, 1, 2, 3])),
    case("Resize", IMAGE, None, None, ints(1, 4, 4, 9), mode="linear", antialias=0),
    case("Upsample", IMAGE, f32([1, 1, 2, 2]), opset=9),
    case("ConvTranspose", IMAGE, reals(4, 1, 3, 3), reals(2), group=2, strides=[2, 1], auto_pad="SAME_LOWER"),
    case("GridSample", IMAGE, In(reals(1, 2, 3, 2, low=-1, high=1))),
    case("Col2Im", In(reals(1, 4, 4)), ints(3, 3), ints(2, 2)),
    *(
        case(op, CUBE, reals(1, rows, 4) / 4, reals(1, rows, 2), reals(1, 2 * rows), hidden_size=2, outputs=2)
        for op, rows in (("RNN", 2), ("GRU", 6), ("LSTM", 8))
    ),
    case("GatherElements", CUBE, In(ints([[2, -3]], [[-1, 1]])), axis=1),
    case("OneHot", In(ORDER), np.int64(3), f32([-1, 0.5])),
]
NOTED = {"Cos", "Erf", "LayerNormalization", "QuantizeLinear", "Round", "Sin", "Tan", "com.microsoft.QuantizeLinear"}
"""They agree on these values, and not on all."""

MAKERS = [
    node("ConstantOfShape", "size", "made", value=onnx.numpy_helper.from_array(f32([1.5]))),
    node("HannWindow", "length", "made"),
    node("HammingWindow", "length", "made", periodic=0),
    node("BlackmanWindow", "length", "made"),
]


def assert_agrees(graph, feeds, dtype="fp16x16", error=0.002):
    expected, model = onnxruntime_outputs(graph, feeds), Model(graph, dtype)
    outputs = as_list(model.run(feeds))
    assert [output.shape for output in outputs] == [array.shape for array in expected]
    for output, array in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(output.to_float(), array, rtol=0, atol=error)
    return model, outputs, expected


@pytest.mark.parametrize(("op", "operands", "options", "dtype", "error"), CASES)
def test_a_node_agrees_with_onnxruntime(op, operands, options, dtype, error):
    graph, feeds = one_node(op, *operands, **options)
    model, outputs, expected = assert_agrees(graph, feeds, dtype, error)
    assert model.departures == [] or op in NOTED or "QLinear" in op

    # The report measures against a float model of its own, which must be onnxruntime's too.
    (figures,) = explain(model, [feeds], types=()).types
    if op in ("Compress", "NonZero", "Range", "Unique"):  # their shapes depend on the data
        return
    if expected[0].dtype in (bool, np.int64):
        assert (figures.max_error, figures.same_argmax) == (None, 1)
    else:
        worst = max(np.abs(output.to_float() - array).max() for output, array in zip(outputs, expected, strict=True))
        assert figures.max_error == pytest.approx(worst, abs=1e-5)


@pytest.mark.parametrize(("op", "operands", "options", "dtype", "error"), CASES)
def test_inputs_together_give_what_each_gives_alone(op, operands, options, dtype, error):
    graph, feeds = one_node(op, *operands, **options)
    model = Model(graph, dtype)
    first = next(iter(feeds))
    factors = (1, -1, 0, 10_000 if dtype == "fp16x16" else 1, 1) if feeds[first].dtype == f32 else (1, 0, 1)
    inputs = [feeds | {first: (feeds[first] * factor).astype(feeds[first].dtype)} for factor in factors]
    assert list(map(str, model.run_all(inputs))) == [str(*model.run_all([given])) for given in inputs]


@pytest.mark.parametrize("maker", MAKERS, ids=lambda maker: maker.op_type)
def test_a_node_that_makes_a_tensor(maker):
    weights = {"size": ints(4), "length": np.int64(4)}
    graph = build([maker, node("Add", "x, made", "y")], {"x": [4]}, weights=weights)
    assert_agrees(graph, {"x": reals(4)}, "fp8x23", 0.005)


def test_random_numbers_are_orions():
    graph, feeds = one_node("RandomUniformLike", X, seed=3.0, high=2.0)
    (saved,) = cases_of(Model(graph, literal=True), [feeds])
    assert (saved.op, saved.args["high"], saved.args["low"]) == ("tensor.random_uniform_like", "131072", "0")
    assert saved.args["seed"] == 3


def test_dynamic_quantization():
    graph, feeds = one_node("DynamicQuantizeLinear", X, outputs=3)
    outputs, expected = Model(graph).run(feeds), onnxruntime_outputs(graph, feeds)
    assert [output.shape for output in outputs] == [(2, 3), (), ()]
    for output, array, error in zip(outputs, expected, (1, 2**-16, 0), strict=True):
        np.testing.assert_allclose(output.to_float(), array, rtol=0, atol=error)


def test_every_rule_is_tried():
    """Sequences are tried in test_rewrites.py, `ai.onnx.ml` in test_classical.py, and QOperators in test_exports.py."""
    tried = {parameters.values[0] for parameters in CASES} | {maker.op_type for maker in MAKERS}
    untried = {op for op in RULES.keys() - tried if "Sequence" not in op and not op.startswith("ai.onnx.ml")}
    assert untried - ON_REALS.keys() == {"DynamicQuantizeLinear", "RandomUniformLike"}


def test_the_docs_list_every_rule():
    section = (ROOT / "docs" / "reference" / "models.md").read_text().partition("| Layers |")[2].partition("\n\n")[0]
    listed = {name for row in section.splitlines() for name in row.split("|")[-2].replace(",", "").split()}
    assert listed == {op.rpartition(".")[2] for op in (*RULES, *DEFINED_AS_FUNCTIONS.split())}


def test_every_onnx_operator_that_orion_has_is_covered():
    def plain(name):
        return name.rpartition(".")[2].replace("_", "").lower()

    ours = {plain(name) for name in OPERATORS if name.startswith(("tensor.", "nn.", "sequence."))}
    wanted = {plain(schema.name) for schema in onnx.defs.get_all_schemas()} & ours
    assert wanted - set(map(plain, RULES)) == set()


def test_shapes_are_worked_out_beforehand():
    nodes = [
        node("Shape", "x", "shape"),
        node("Constant", "", "zero", value_int=0),
        node("Constant", "", "axes", value_ints=[0]),
        node("Constant", "", "rest", value=onnx.numpy_helper.from_array(ints(-1))),
        node("Gather", "shape, zero", "batch"),
        node("Unsqueeze", "batch, axes", "first"),
        node("Concat", "first, rest", "target", axis=0),
        node("Reshape", "x, target", "rows"),
        node("Cast", "batch", "count", to=onnx.TensorProto.FLOAT),
        node("Div", "rows, count", "y"),
    ]
    model, _, _ = assert_agrees(build(nodes, {"x": ["N", 3, 4]}), {"x": CUBE.values})
    assert [saved.op for saved in cases_of(model, [CUBE.values])] == ["tensor.reshape", "tensor.div"]


@pytest.mark.parametrize("x", [In(reals(3)), ints(1, 2, 3)], ids=["computed", "constant"])
@pytest.mark.parametrize(("axes", "shape"), [([-1], (3, 1)), ([2, 0], (1, 3, 1)), ([-3, -1], (1, 3, 1))])
@pytest.mark.parametrize("opset", [7, 9, 11])
def test_unsqueeze_counts_its_axes_in_the_result(opset, axes, shape, x):
    nodes = [node("Unsqueeze", "x" if isinstance(x, In) else "k", "y", axes=axes)]
    graph = build(nodes, {"x": [3]}, weights={"k": ints(1, 2, 3)}, opset=opset)
    assert Model(graph).run([1, 2, 3]).shape == shape


@pytest.mark.parametrize("opset", [12, 15, 16])
@pytest.mark.parametrize("op", ["GreaterOrEqual", "LessOrEqual"])
def test_the_nodes_after_a_comparison_know_its_type_and_shape(op, opset):
    nodes = [node(op, "x, k", "mask"), node("Where", "mask, x, k", "kept"), node("Transpose", "kept", "y")]
    assert_agrees(build(nodes, {"x": [2, 3]}, weights={"k": X.values[0]}, opset=opset), {"x": X.values})


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("in_attribute", [False, True])
def test_bfloat16_weights_are_numbers_and_not_their_bits(in_attribute, raw):
    bits = np.uint16([0x3FC0, 0x4000])
    data = {"raw_data": bits.tobytes()} if raw else {"int32_data": bits.tolist()}
    tensor = onnx.TensorProto(name="w", data_type=onnx.TensorProto.BFLOAT16, dims=[2], **data)
    graph = build([node("Constant", "", "w", value=tensor)] * in_attribute + [node("Add", "x, w", "y")], {"x": [2]})
    graph.graph.input[0].type.tensor_type.elem_type = tensor.data_type
    graph.graph.initializer.extend([] if in_attribute else [tensor])
    assert Model(graph).run([0, 0]).to_float().tolist() == [1.5, 2]


def test_a_constant_that_needs_no_call_can_be_an_output():
    graph = build([node("Squeeze", "k, axes", "y")], {"x": [1]}, weights={"k": f32([[[1.5]]]), "axes": ints(0, 1)})
    assert Model(graph).run([0]).to_float().tolist() == [1.5]


def test_a_sequence_of_constant_integers_keeps_all_its_parts():
    graph = build([node("SplitToSequence", "k", "y", axis=1)], {"x": [1]}, weights={"k": ints([1, 2])})
    assert [part.data[0] for part in Model(graph).run([0])] == [1, 2]


def test_truth_values_and_indices_pass_between_orions_types():
    nodes = [
        node("Greater", "x, zero", "above"),
        node("Less", "x, one", "below"),
        node("And", "above, below", "between"),
        node("Where", "between, x, one", "kept"),
        node("ArgMin", "kept", "place", axis=1, keepdims=0),
        node("Gather", "kept, place", "y", axis=1),
    ]
    assert_agrees(build(nodes, {"x": [2, 3]}, weights={"zero": f32(0), "one": f32(1)}), {"x": X.values})


@pytest.mark.parametrize(
    ("op", "operands", "options", "reason"),
    [
        ("Hardmax", [X], {}, "no such operator"),
        ("MaxPool", [IMAGE], {"kernel_shape": [2, 2], "outputs": 2}, "not their indices"),
        ("MaxPool", [IMAGE], {"kernel_shape": [1, 1], "pads": [1] * 4}, "nothing but padding"),
        ("MaxPool", [In(reals(1, 1, 40_000))], {"kernel_shape": [40_000]}, "limit of 32,768 calls"),
        ("AveragePool", [IMAGE], {"kernel_shape": [7, 7]}, "longer than the padded image"),
        ("LpPool", [IMAGE], {"kernel_shape": [2, 2], "p": 3}, "only p = 1 and p = 2"),
        ("Dropout", [X, f32(0.5), np.array(True)], {}, "evaluation mode"),
        ("BatchNormalization", [X, *[f32([1, 1, 1])] * 4], {"training_mode": 1, "outputs": 3}, "evaluation mode"),
        ("BatchNormalization", [X, *[f32([1, 1, -1])] * 4], {}, "nan"),
        ("Pad", [X, In(ints(0, 1, 0, 1))], {}, "needs it as a constant"),
        ("Expand", [X, In(ints(2, 3))], {}, "needs it as a constant"),
        ("DequantizeLinear", [In(np.int32([1])), f32(0.5)], {}, "needs it as a constant"),
        ("RNN", [CUBE, reals(1, 2, 4), reals(1, 2, 2)], {"hidden_size": 2, "clip": 1.0}, "attribute clip"),
        ("RNN", [CUBE, reals(1, 2, 4), reals(1, 2, 2)], {"hidden_size": 2, "activations": ["Affine"]}, "Affine"),
        ("SequenceAt", [X, np.int64(0)], {}, "not a sequence"),
        ("MatMul", [X, reals(4, 2)], {}, "not valid"),
        ("MatMul", [X, np.full((3, 2), 1e6, f32)], {}, "in 'x1', .* does not fit fp16x16"),
        ("ScatterElements", [In(reals(3)), ints(0), reals(1)], {}, "in a matrix"),
        ("ScatterND", [X, ints([0, 3]), reals(1)], {}, "beyond the data"),
        ("Reshape", [X, In(ints(3, 2))], {}, "needs it as a constant"),
        ("Cast", [X], {"to": onnx.TensorProto.INT8}, "from float32 to int8"),
        ("com.microsoft.QuantizeLinear", [X, f32(0.5), np.int16(0)], {}, "int8 or uint8, not int16"),
        ("com.microsoft.QLinearGlobalAveragePool", [*QA, *QY], {"channels_last": 1}, "channels first"),
        ("com.microsoft.QLinearAdd", [QA[0]], {}, "needs a scale"),
        ("Trilu", [X], {"opset": 13}, "not in opset 13"),
        ("Relu", [X], {"slope": 2}, "not valid"),
        ("Slice", [X], {"starts": ["first"], "ends": [1], "opset": 9}, "not valid"),
    ],
)
def test_what_orion_cannot_express_is_refused(op, operands, options, reason):
    with pytest.raises(UnsupportedNodes, match=reason):
        Model(one_node(op, *operands, **options)[0])


@pytest.mark.parametrize(
    ("op", "operands", "options", "by_hand", "how"),
    [
        ("MatMul", [CUBE, reals(4, 2)], {}, ops.matmul, "only vectors and matrices"),
        ("MatMul", [CUBE, reals(2, 4, 2)], {}, ops.matmul, "only vectors and matrices"),
        ("Conv", [IMAGE, reals(1, 4, 2, 2)], {"dilations": [2, 2]}, partial(ops.conv, dilations=[2, 2]), "dilation"),
        ("Conv", [In(reals(1, 2, 5)), reals(1, 2, 2)], {}, ops.conv, "one spatial axis"),
        ("Split", [In(reals(2, 2))], {"num_outputs": 2, "outputs": 2}, lambda x: ops.split(x, 0, 2), "along axis 1"),
    ],
)
def test_where_orion_departs_from_onnx_its_answer_comes_with_a_note(op, operands, options, by_hand, how):
    graph, feeds = one_node(op, *operands, **options)
    model = Model(graph, literal=True)
    tensors = [Tensor.from_float(x.values if isinstance(x, In) else x, "fp16x16") for x in operands]
    assert outcome(model.run, feeds) == outcome(by_hand, *tensors)
    (note,) = explain(model, [feeds]).departures
    assert note.startswith(f"{op} 'y0' departs from ONNX")
    assert how in note


def test_a_node_is_not_blamed_for_the_unsupported_one_before_it():
    nodes = [node("com.microsoft.FastGelu", "x", "filled"), node("MatMul", "filled, w", "y")]
    with pytest.raises(UnsupportedNodes) as refusal:
        Model(build(nodes, {"x": ["N", 3]}, weights={"w": reals(3, 2)}))
    assert [name for _, name, _ in refusal.value.nodes] == ["filled"]


def test_all_unsupported_nodes_come_in_one_message():
    nodes = [
        node("LRN", "x", "p1", size=1),
        node("Relu", "p1", "fine"),
        node("LRN", "fine", "p2", size=1),
        node("Cast", "p2", "whole", to=onnx.TensorProto.INT8),
        node("acme.Magic", "whole", "magic"),
        node("Relu", "magic", "unknown"),
        node("Hardmax", "unknown", "y"),
    ]
    with pytest.raises(UnsupportedNodes) as refusal:
        Model(build(nodes, {"x": [1, 1, 5, 5]}))
    assert [name for _, name, _ in refusal.value.nodes] == ["p1", "p2", "whole", "magic", "y"]
    assert str(refusal.value).startswith("5 unsupported nodes: LRN 'p1', 'p2' (Orion has no such operator); Cast")
