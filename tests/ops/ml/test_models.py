"""SVMs on many rows at both speeds, and real exported models."""

import gzip
import json

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ops
from fixedpoint import CairoPanic, as_format
from ops import Tensor
from ops.ml import svm
from ops.ml.svm_kernels import KERNELS
from tests.fixedpoint.execution.test_matrices import at_both_speeds
from tests.ops.ml.test_trees import seeds
from tests.support import PUBLIC, needs_public, outcome


def message(result):
    return result.split("'")[1] if isinstance(result, str) else None


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["fp16x16", "fp64x64"])
@settings(max_examples=25)
@given(seeds, st.sampled_from(KERNELS), st.sampled_from([0, 2, 3]), st.booleans(), st.integers(0, 3))
def test_an_svm_gives_on_a_batch_what_it_gives_row_by_row(dtype, rng, kernel, classes, is_calibrated, outliers):
    def numbers(*shape):
        return Tensor.from_float(rng.uniform(-1, 1, shape), dtype)

    f, codes = as_format(dtype), list(numbers(20 * 3).data)
    for place in rng.integers(len(codes), size=outliers):
        codes[place] = f.element(f.low >> int(rng.integers(f.magnitude_bits // 2)))
    x, pairs = Tensor((20, 3), codes), classes * (classes - 1) // 2
    model = {"kernel_type": kernel, "kernel_params": Tensor.from_float([0.25, 1, 2], dtype), "rho": numbers(pairs or 1)}
    model |= {"support_vectors": numbers(6 * 3), "coefficients": numbers(6 * max(classes - 1, 1))}
    if classes:
        model |= {"classlabels": range(classes), "vectors_per_class": [6 // classes] * classes}
        model |= {"prob_a": numbers(pairs), "prob_b": numbers(pairs)} if is_calibrated else {}
    predict, model = (ops.svm_classifier, model) if classes else (ops.svm_regressor, model | {"n_supports": 6})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(svm, "_KERNELS_PER_BAND", 50)
        whole = at_both_speeds(predict, x, **model)
    rows = [outcome(predict, x[row : row + 1], **model) for row in range(len(x))]
    if failed := [row for row, result in enumerate(rows) if message(result)]:
        # Probabilities come after the scores of all rows, so a later row's score can panic first.
        assert message(whole) in [message(rows[row]) for row in failed[: None if is_calibrated else 1]]
    elif classes:
        assert whole == ([labels[0] for labels, _ in rows], ops.concat([scores for _, scores in rows], 0))
    else:
        assert whole == ops.concat(rows, 0)


def test_an_attribute_may_be_a_list_an_array_or_a_tensor():
    x, weights = Tensor.from_float([[1, 2]], "fp16x16"), Tensor.from_float([0.5, 3, 1, -1], "fp16x16")
    labels = np.array([7, 9])
    expected = ops.linear_classifier(x, classlabels=[7, 9], coefficients=list(weights))
    assert expected[0] == [7]
    assert ops.linear_classifier(x, classlabels=labels, coefficients=weights) == expected
    assert ops.linear_classifier(x, classlabels=Tensor((2,), [7, 9], "u32"), coefficients=weights) == expected
    labels[0] = 8  # A change in place is noticed, though the array is remembered.
    assert ops.linear_classifier(x, classlabels=labels, coefficients=weights)[0] == [8]


def test_votes_overflow_in_the_element_type():
    def classify(classes):
        ones = Tensor.from_float(np.ones(classes), "fp8x23")
        sizes = [0] * (classes - 1) + [1]
        model = {"rho": ones, "support_vectors": ones[:1], "vectors_per_class": sizes}
        return outcome(ops.svm_classifier, ones[None, :1], range(classes), ones, **model)

    assert (message(classify(512)), message(classify(513))) == ("Index out of bounds", "u32_add Overflow")


def predict_exported(node, row):
    attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
    renamed = {"targets": "target", "classlabels_ints": "classlabels", "classlabels_int64s": "classlabels"}
    model = {}
    for name, value in attributes.items():
        if isinstance(value, list) and isinstance(value[0], float):
            value = Tensor.from_float(value, row.dtype)
        elif name in ("nodes_modes", "kernel_type", "post_transform", "aggregate_function"):
            value = np.char.decode(value).tolist()
        model[renamed.get(name, name)] = value
    model.pop("nodes_hitrates", None)
    if node.op_type == "TreeEnsembleClassifier" and "base_values" in model:
        model["base_values"] = [*model["base_values"], row.dtype.element(0)]
    names = {name.replace("_", ""): name for name in ops.__all__}
    return getattr(ops, names[node.op_type.lower()])(row, **model)


@needs_public
@pytest.mark.parametrize(
    "name", ["boosted_diabetes", "forest_wine", "linear_diabetes", "svc_iris", "xgboost_breast_cancer"]
)
def test_exported_models_give_orions_answers(name):
    folder = PUBLIC / "classical" / name
    (node,) = (
        n for n in onnx.load(folder / "model.onnx").graph.node if n.op_type.endswith(("Regressor", "Classifier"))
    )
    inputs = np.loadtxt(folder / "inputs.csv", delimiter=",")
    for run in map(json.loads, gzip.decompress((folder / "runs.jsonl.gz").read_bytes()).splitlines()):
        try:
            result = predict_exported(node, Tensor.from_float(inputs[run["row"]][None], run["dtype"]))
        except CairoPanic as panic:
            assert panic.message == run.get("panic")
            continue
        *labels, scores = result if isinstance(result, tuple) else (result,)
        raw = [scores.dtype.raw_text(code) for code in scores.codes.ravel().tolist()]
        assert [*([*map(str, part)] for part in labels), raw] == run["outputs"]
