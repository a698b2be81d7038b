"""Linear models and support vector machines, from `ai.onnx.ml`."""

from typing import Any

from vectors.models.departures import Call, Departure, watch
from vectors.models.lowering import Lowering
from vectors.models.ml_meaning import class_labels
from vectors.models.nodes.predicting import classify, numbers, predict, succeeds_with, usizes
from vectors.models.nodes.table import rule
from vectors.models.values import Value

LABEL_TWICE = Departure("Orion's SVC looks its label up twice, which is right only for the labels 0, 1, 2 and so on")
MISREAD_COEFFICIENTS = Departure("Orion's SVC misreads the coefficients of three classes or more")
PROBABILITIES = Departure("Orion's search for an SVC's probabilities can run away, and then panics")


def _line(node: Lowering) -> dict[str, Any]:
    return {"coefficients": numbers(node, "coefficients"), "intercepts": numbers(node, "intercepts") or None}


@rule("ai.onnx.ml.LinearRegressor")
def linear_regressor(node: Lowering) -> list[Value]:
    return predict(node, "ml.linear_regressor", **_line(node), target=node.attribute("targets"))


@rule("ai.onnx.ml.LinearClassifier")
def linear_classifier(node: Lowering) -> list[Value]:
    return classify(node, "ml.linear_classifier", **_line(node), multi_class=node.attribute("multi_class"))


def _machine(node: Lowering, *more: str) -> dict[str, Any]:
    names = "coefficients", "kernel_params", "rho", "support_vectors", *more
    return {name: numbers(node, name) for name in names} | {"kernel_type": node.attribute("kernel_type")}


@rule("ai.onnx.ml.SVMRegressor")
def svm_regressor(node: Lowering) -> Value:
    """Orion gives a vector, and ONNX a column."""
    counts = {name: node.attribute(name) for name in ("n_supports", "one_class")}
    (scores,) = predict(node, "ml.svm_regressor", **_machine(node), **counts)
    return node.reshaped(scores, node.shape(node.outputs[0]))


@rule("ai.onnx.ml.SVMClassifier")
def svm_classifier(node: Lowering) -> list[Value]:
    labels, sizes = class_labels(node.node), usizes(node, "vectors_per_class")
    node.note(MISREAD_COEFFICIENTS, sizes.codes.any() and len(labels) > 2)
    node.note(LABEL_TWICE, min(labels) >= 0 and labels != list(range(len(labels))))
    return classify(node, "ml.svm_classifier", **_machine(node, "prob_a", "prob_b"), vectors_per_class=sizes or None)


@watch(PROBABILITIES, "ml.svm_classifier")
def _panics_only_with_probabilities(call: Call) -> object:
    return call.panic and succeeds_with(call, prob_a=())
