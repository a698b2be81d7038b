"""Support vector machines. Where Orion's own would go wrong, the kernel and the votes are formulas."""

from itertools import combinations
from math import log, sqrt
from typing import Any

import numpy as np

from fixedpoint import Unsupported
from ops.limits import check_size
from vectors.models.nodes import guards
from vectors.models.nodes.classical import (
    best_labels,
    classify,
    numbers,
    predict,
    rows_of,
    succeeds_with,
    transformed,
    usizes,
)
from vectors.models.nodes.layers import matrix_product
from vectors.models.nodes.symptoms import EXPONENTIAL
from vectors.models.nodes.terms import Term, joined
from vectors.models.onnx.graph import Array
from vectors.models.onnx.inference import class_labels
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure, Outcome, watch
from vectors.support.text import brief

LABEL_TWICE = Departure("Orion's SVC looks its label up twice, which is right only for the labels 0, 1, 2 and so on")
MISREAD_COEFFICIENTS = Departure("Orion's SVC misreads the coefficients of three classes or more")
PROBABILITIES = Departure("Orion's search for an SVC's probabilities can run away, and then panics")
SMALL_GAMMA = Departure("a kernel's small gamma loses its bits in this type")

_SQUARINGS = 12


def _machine(node: Builder, *more: str) -> dict[str, Any]:
    names = "coefficients", "kernel_params", "rho", "support_vectors", *more
    return {name: numbers(node, name) for name in names} | {"kernel_type": node.attribute("kernel_type")}


def _repairs_kernel(node: Builder) -> bool:
    if node.attribute("kernel_type") == "LINEAR" or not node.reals("support_vectors").size:
        return False
    return node.repairs(SMALL_GAMMA, node.is_coarse(node.reals("kernel_params")[:1])) or node.guards(EXPONENTIAL)


def _kernels(node: Builder, count: int) -> Term:
    """Each row's kernel with each support vector. Both are first scaled by gamma's root, so their products fit."""
    x, kind = rows_of(node).as_real(), node.attribute("kernel_type")
    vectors = node.reals("support_vectors").reshape(count, x.shape[1])
    if kind == "LINEAR":
        node.ignore("kernel_params")
        return matrix_product(x, vectors.T)
    gamma, offset, degree = node.reals("kernel_params").tolist()
    centre = vectors.mean(0) if kind == "RBF" else np.zeros(x.shape[1])
    x, vectors = (x - centre if centre.any() else x).scaled(sqrt(gamma)), (vectors - centre) * sqrt(gamma)
    if kind == "RBF":
        x = guards.clipped(x, np.abs(vectors).max() + sqrt(-log(x.unit)))  # Further out, every kernel is zero.
        closeness = matrix_product(x, 2 * vectors.T) - (x * x).reduced("tensor.reduce_sum", [1]) - (vectors**2).sum(1)
        return guards.exp(closeness.at_most(0))
    products = matrix_product(x, vectors.T) + offset
    if kind not in ("POLY", "SIGMOID"):
        raise Unsupported(f"it is not valid: there is no kernel {brief(kind)}")
    return products.paired("tensor.pow", degree) if kind == "POLY" else guards.tanh(products)


@rule("ai.onnx.ml.SVMRegressor")
def svm_regressor(node: Builder) -> Value:
    count, one_class = node.attribute("n_supports"), node.attribute("one_class")
    if not (count and _repairs_kernel(node)):
        return predict(node, "ml.svm_regressor", **_machine(node), n_supports=count, one_class=one_class)[0]
    weights = node.reals("coefficients").reshape(count, 1)
    scores = matrix_product(_kernels(node, count), weights) + node.reals("rho")[:1]
    return transformed(scores.paired("tensor.greater", 0).as_real() * 2 - 1 if one_class else scores).value


@rule("ai.onnx.ml.SVMClassifier")
def svm_classifier(node: Builder) -> list[Value]:
    labels, sizes = class_labels(node.node), usizes(node, "vectors_per_class")
    is_misread = node.repairs(MISREAD_COEFFICIENTS, sizes.codes.any() and len(labels) > 2)
    is_guarded = bool(node.reals("prob_a").size) and node.guards(PROBABILITIES, EXPONENTIAL)
    if sizes.codes.any() and (is_misread or _repairs_kernel(node) or is_guarded):
        return _by_votes(node, len(labels), sizes.codes)
    by_position = node.repairs(LABEL_TWICE, min(labels) >= 0 and labels != list(range(len(labels))))
    arguments = _machine(node, "prob_a", "prob_b") | {"vectors_per_class": sizes or None}
    return classify(node, "ml.svm_classifier", by_position=by_position, **arguments)


def _by_votes(node: Builder, classes: int, sizes: Array) -> list[Value]:
    """Each pair of classes has a score, which is a vote for the first if it is positive, and else for the second."""
    coefficients = node.reals("coefficients").reshape(classes - 1, int(sizes.sum()))
    check_size((coefficients.shape[1] + classes, classes * (classes - 1) // 2))
    firsts, seconds = np.array([*combinations(range(classes), 2)]).T
    owners, every_class = np.repeat(np.arange(classes), sizes)[:, None], np.arange(classes)
    # A vector counts only in its own class's pairs, and the other class picks its row of coefficients.
    weights = (owners == firsts) * coefficients[seconds - 1].T + (owners == seconds) * coefficients[firsts].T
    scores = matrix_product(_kernels(node, len(owners)), weights) + node.reals("rho")
    if_won, if_lost = (np.equal.outer(side, every_class).astype(float) for side in (firsts, seconds))
    votes = matrix_product(scores.paired("tensor.greater", 0).as_real(), if_won - if_lost) + if_lost.sum(0)
    slopes, shifts = node.reals("prob_a"), node.reals("prob_b")
    if slopes.size:
        scores = _probabilities(guards.sigmoid(scores * -slopes - shifts), classes)
    elif classes == 2:
        scores = scores * np.array([[-1.0, 1.0]])
    return [best_labels(votes), transformed(scores).value]


def _probabilities(wins: Term, classes: int) -> Term:
    """The shares that best fit each pair's chance of a win, which minimize Wu, Lin and Weng's form Q.

    A step down its slope is a matrix. Squaring that takes many steps at once, with no division that could run away.
    """
    chances, pairs = joined([wins, -wins + 1], 1), wins.shape[1]
    if classes == 2:
        return chances
    (upper, lower), same = np.triu_indices(classes, 1), np.eye(classes)
    places = np.zeros((classes, classes), int)
    places[upper, lower], places[lower, upper] = np.arange(pairs), pairs + np.arange(pairs)
    won, lost = chances.taken(places, 1), chances.taken(places.T, 1) * (1 - same)
    form = (lost * lost).reduced("tensor.reduce_sum", [2]) * same - won * lost
    step = form / -classes + same
    for _ in range(_SQUARINGS):
        step = step - step.averaged([1]) + 1 / classes  # Each column adds up to 1, so the shares keep their sum.
        terms = step.reshaped((*step.shape, 1)) * step.reshaped((step.shape[0], 1, classes, classes))
        step = guards.clipped(terms.reduced("tensor.reduce_sum", [2], keepdims=False), 2)
    shares = step.reduced("tensor.reduce_sum", [2], keepdims=False).at_least(0)
    return shares / shares.reduced("tensor.reduce_sum", [1]).at_least(1)


@watch(PROBABILITIES, "ml.svm_classifier")
def _panics_only_with_probabilities(call: Outcome) -> object:
    return call.panic and succeeds_with(call, prob_a=())
