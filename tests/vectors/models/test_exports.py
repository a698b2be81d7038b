"""Models as scikit-learn, XGBoost, LightGBM and onnxruntime's quantizer export them, beside onnxruntime."""

from importlib import import_module

import numpy as np
import pytest

from tests.support import PUBLIC, needs_public
from tests.vectors.models.onnx_models import as_list, build, helper, node, onnx, onnxruntime_outputs, reals
from vectors.models import Model, cases_of, explain

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]

NETWORK = "sklearn.neural_network.MLPClassifier", {"hidden_layer_sizes": (8,), "max_iter": 300, "random_state": 0}
SCALER, LOGISTIC = ("sklearn.preprocessing.StandardScaler", {}), ("sklearn.linear_model.LogisticRegression", {})
FEW, QUIET = {"n_estimators": 5, "random_state": 0}, {"n_jobs": 1, "verbosity": 0}
ESTIMATORS = {
    "logistic": [LOGISTIC],
    "scaled logistic": [SCALER, LOGISTIC],
    "pipeline": [("sklearn.impute.SimpleImputer", {}), ("sklearn.preprocessing.Normalizer", {}), LOGISTIC],
    "network": [NETWORK],
    "forest": [("sklearn.ensemble.RandomForestClassifier", FEW)],
    "boosting": [("sklearn.ensemble.GradientBoostingClassifier", FEW)],
    "AdaBoost": [("sklearn.ensemble.AdaBoostClassifier", FEW)],
    "linear SVC": [("sklearn.svm.LinearSVC", {})],
    "ridge": [("sklearn.linear_model.Ridge", {})],
    "SVC": [SCALER, ("sklearn.svm.SVC", {})],
    "polynomial SVC": [SCALER, ("sklearn.svm.SVC", {"kernel": "poly"})],
    "SVR": [("sklearn.svm.SVR", {})],
    "XGBoost": [("xgboost.XGBClassifier", FEW | QUIET)],
    "XGBoost regressor": [("xgboost.XGBRegressor", FEW | QUIET)],
    "LightGBM": [("lightgbm.LGBMClassifier", FEW | QUIET | {"verbosity": -1})],
    "LightGBM regressor": [("lightgbm.LGBMRegressor", FEW | QUIET | {"verbosity": -1})],
}


def exported(name, x, y):
    steps = []
    for path, options in ESTIMATORS[name]:
        module, _, estimator = path.rpartition(".")
        steps.append(getattr(pytest.importorskip(module), estimator)(**options))
    if module.startswith("sklearn"):
        pipeline = import_module("sklearn.pipeline").make_pipeline(*steps) if len(steps) > 1 else steps[0]
        return pytest.importorskip("skl2onnx").to_onnx(pipeline.fit(x, y), x[:1])
    convert = getattr(pytest.importorskip("onnxmltools"), f"convert_{module}")
    declared = import_module("onnxmltools.convert.common.data_types").FloatTensorType([None, x.shape[1]])
    return convert(steps[0].fit(x, y), initial_types=[("input", declared)])


def check_against_onnxruntime(graph, x, most_error, **options):
    model = Model(graph, **options)
    outputs = [as_list(result.unwrap()) for result in model.run_all(x)]
    reported = explain(model, x, ()).types[0].max_error
    assert reported < most_error
    truths = onnxruntime_outputs(graph, {graph.graph.input[0].name: x})
    for output, true, *tensors in zip(graph.graph.output, truths, *outputs, strict=True):
        got = np.array([tensor.to_float() for tensor in tensors]).reshape(true.shape)
        if true.dtype.kind == "f":
            assert np.abs(got - true).max() <= reported + 2e-6  # onnxruntime's own rounding
        else:
            labels = model.labels.get(output.name)
            assert (np.array(labels)[got.astype(int)] if labels else got).tolist() == true.tolist()


@pytest.fixture(scope="module")
def iris():
    x, y = pytest.importorskip("sklearn.datasets").load_iris(return_X_y=True)
    return x.astype(np.float32), y


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_ordinary_export(name, classes, iris):
    x, y = (part[-50 * classes :] for part in iris)
    graph = exported(name, x, y - y.min())
    for guard in [True] if name == "SVC" else [False, True]:  # Its kernel is beyond the reach of Orion's `exp`.
        check_against_onnxruntime(graph, x[::5], 0.005, guard=guard)


def test_categories_that_are_given_as_floats(iris):
    x = np.round(iris[0])
    encoder = import_module("sklearn.preprocessing").OneHotEncoder().fit(x)
    check_against_onnxruntime(pytest.importorskip("skl2onnx").to_onnx(encoder, x[:1]), x[::5], 0.005)


def test_k_means(iris):
    x = iris[0]
    clusters = pytest.importorskip("sklearn.cluster").KMeans(3, n_init=1, random_state=0).fit(x)
    labels, distances = Model(pytest.importorskip("skl2onnx").to_onnx(clusters, x[:1])).run(x)
    assert labels.tolist() == clusters.predict(x).tolist()
    assert np.abs(distances.to_float() - clusters.transform(x)).max() < 0.005


def test_the_probabilities_of_ten_classes():
    x, y = pytest.importorskip("sklearn.datasets").load_digits(return_X_y=True)
    x = x[:200].astype(np.float32)
    machine = import_module("sklearn.svm").SVC(probability=True, random_state=0).fit(x, y[:200])
    graph = pytest.importorskip("skl2onnx").to_onnx(machine, x[:1])
    _, shares = Model(graph, "fp32x32").run(x[:10])
    # onnxruntime stops its search early, and the report's reference does not.
    assert np.abs(shares.to_float() - onnxruntime_outputs(graph, {"X": x[:10]})[1]).max() < 0.01
    assert explain(Model(graph, "fp32x32"), x[:10], ()).types[0].max_error < 1e-5


def test_a_guarded_logistic_regression_runs_on_every_digit():
    x, y = pytest.importorskip("sklearn.datasets").load_digits(return_X_y=True)
    x = x[:300].astype(np.float32)
    graph = exported("logistic", x, y[:300])
    assert any(result.panic for result in Model(graph).run_all(x))
    check_against_onnxruntime(graph, x, 0.005, guard=True)


@pytest.mark.parametrize("name", ["scaled logistic", "network", "forest", "LightGBM"])
def test_text_labels(name, iris):
    x, y = iris
    check_against_onnxruntime(exported(name, x, np.array(["setosa", "versicolor", "virginica"])[y]), x[::5], 0.005)


def branching_network():
    """It has each kind of node that the quantizer gives a QOperator of its own."""
    nodes = [
        node("Conv", "x, k1, b1", "c1", pads=[1] * 4),
        node("Relu", "c1", "left"),
        node("Conv", "x, k2, b2", "c2"),
        node("LeakyRelu", "c2", "right", alpha=0.1),
        node("Sigmoid", "c2", "gate"),
        node("Mul", "left, gate", "gated"),
        node("Add", "gated, right", "sum"),
        node("Concat", "sum, right", "both", axis=1),
        node("MaxPool", "both", "most", kernel_shape=[2, 2]),
        node("AveragePool", "most", "mean", kernel_shape=[2, 2]),
        node("GlobalAveragePool", "mean", "all"),
        node("Flatten", "all", "flat"),
        node("MatMul", "flat, w1", "hidden"),
        node("Gemm", "hidden, w2, b2", "scores", transB=1),
        node("Softmax", "scores", "y"),
    ]
    shapes = {"k1": (3, 1, 3, 3), "b1": (3,), "k2": (3, 1, 1, 1), "b2": (3,), "w1": (6, 4), "w2": (3, 4)}
    weights = {name: reals(*shape, low=-0.7, high=0.7, seed=n) for n, (name, shape) in enumerate(shapes.items())}
    graph = build(nodes, {"x": ["N", 1, 4, 4]}, weights=weights)
    graph.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["N", 3]))
    del graph.opset_import[1:]
    return graph


IMAGES = reals(12, 1, 4, 4)


def quantized(folder, form="QDQ", element="QInt8", **options):
    tools = pytest.importorskip("onnxruntime.quantization")

    class Calibration(tools.CalibrationDataReader):
        batches = iter([{"x": IMAGES}])

        def get_next(self):
            return next(self.batches, None)

    onnx.save(onnx.shape_inference.infer_shapes(branching_network()), folder / "float.onnx")
    options |= {"activation_type": tools.QuantType[element], "weight_type": tools.QuantType[element]}
    files = folder / "float.onnx", folder / "int8.onnx"
    tools.quantize_static(*files, Calibration(), quant_format=tools.QuantFormat[form], **options)
    return onnx.load(folder / "int8.onnx")


@pytest.mark.parametrize("options", [{}, {"per_channel": True}, {"element": "QUInt8"}], ids=str)
@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_a_guarded_quantized_export(form, options, tmp_path):
    graph = quantized(tmp_path, form, **options)
    assert (form == "QOperator") == any(each.op_type == "QLinearConcat" for each in graph.graph.node)
    for dtype in ("fp16x16", "fp32x32"):
        check_against_onnxruntime(graph, IMAGES, 0.03, dtype=dtype, guard=True)


def test_a_model_that_saturates_downward_is_told_what_helps(tmp_path):
    model = Model(quantized(tmp_path, extra_options={"ActivationSymmetric": True}), "fp32x32")
    assert any(result.panic for result in model.run_all(IMAGES * 2))
    notes = [note for note in model.departures if "panics on -128" in note]
    assert {note.partition("; ")[2] for note in notes} == {
        "only quantize_linear in FP16x16 stops at -127; --guard avoids this"
    }


@needs_public
@pytest.mark.parametrize("name", ["branches_qoperator", "towers_qdq"])
def test_a_quantized_pytorch_network(name):
    graph, digits = onnx.load(PUBLIC / "pytorch" / f"{name}.onnx"), PUBLIC / "pytorch" / "digits.csv"
    shape = [size.dim_value for size in graph.graph.input[0].type.tensor_type.shape.dim[1:]]
    x = np.loadtxt(digits, np.float32, delimiter=",", skiprows=1)[:, :64].reshape(-1, *shape)
    check_against_onnxruntime(graph, x, 0.3, guard=True)
    calls = {case.op for case in cases_of(Model(graph, guard=True), x[:1])}
    assert ("tensor.qlinear_concat" in calls) == ("qoperator" in name)
