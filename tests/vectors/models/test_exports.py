"""Models as scikit-learn, XGBoost, LightGBM and onnxruntime's quantizer export them, beside onnxruntime."""

from importlib import import_module

import numpy as np
import pytest

from tests.vectors.models.onnx_models import as_list, mlp, onnx, onnxruntime_outputs
from vectors.models import Model, UnsupportedNodes, explain

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]

NETWORK = "sklearn.neural_network.MLPClassifier", {"hidden_layer_sizes": (8,), "max_iter": 300, "random_state": 0}
SCALER, LOGISTIC = ("sklearn.preprocessing.StandardScaler", {}), ("sklearn.linear_model.LogisticRegression", {})
FEW, QUIET = {"n_estimators": 5, "random_state": 0}, {"n_jobs": 1, "verbosity": 0}
ESTIMATORS = {
    "scaled logistic": [SCALER, LOGISTIC],
    "pipeline": [("sklearn.impute.SimpleImputer", {}), ("sklearn.preprocessing.Normalizer", {}), LOGISTIC],
    "network": [NETWORK],
    "forest": [("sklearn.ensemble.RandomForestClassifier", FEW)],
    "boosting": [("sklearn.ensemble.GradientBoostingClassifier", FEW)],
    "linear SVC": [("sklearn.svm.LinearSVC", {})],
    "ridge": [("sklearn.linear_model.Ridge", {})],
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


def check_against_onnxruntime(graph, x, most_error):
    model = Model(graph)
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
    check_against_onnxruntime(exported(name, x, y - y.min()), x[::5], 0.005)


@pytest.mark.parametrize("name", ["scaled logistic", "network", "forest", "LightGBM"])
def test_text_labels(name, iris):
    x, y = iris
    check_against_onnxruntime(exported(name, x, np.array(["setosa", "versicolor", "virginica"])[y]), x[::5], 0.005)


def quantized(folder, x, **options):
    tools = pytest.importorskip("onnxruntime.quantization")

    class Calibration(tools.CalibrationDataReader):
        batches = iter([{"x": x}])

        def get_next(self):
            return next(self.batches, None)

    onnx.save(onnx.shape_inference.infer_shapes(mlp()[0]), folder / "float.onnx")
    tools.quantize_static(folder / "float.onnx", folder / "int8.onnx", Calibration(), **options)
    return onnx.load(folder / "int8.onnx")


def test_the_settings_that_the_messages_name_make_a_quantized_model_run(tmp_path, iris):
    x, types = iris[0], pytest.importorskip("onnxruntime.quantization").QuantType
    with pytest.raises(UnsupportedNodes, match=r"QuantType\.QInt8 as activation_type"):
        Model(quantized(tmp_path, x, activation_type=types.QUInt8))
    model = Model(quantized(tmp_path, x), "fp32x32")
    assert any(result.panic for result in model.run_all(x))
    assert any("{'ActivationSymmetric': True}" in note for note in model.departures)
    check_against_onnxruntime(quantized(tmp_path, x, extra_options={"ActivationSymmetric": True}), x[::5], 0.3)
