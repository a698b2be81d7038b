"""For each note on the models of `ai.onnx.ml`, a node that shows it."""

import numpy as np

from tests.vectors.models.onnx_models import In, one_node
from tests.vectors.models.random_nodes.drawing import Trial
from vectors.models.nodes import classical, features, support_vectors, trees


def stump(prefix, threshold=0.5, mode="BRANCH_LEQ"):
    """One tree. Its weight is 1 where the first feature passes the test, and 2 where it does not."""
    nodes = {"treeids": [0, 0, 0], "nodeids": [0, 1, 2], "featureids": [0, 0, 0], "modes": [mode, "LEAF", "LEAF"]}
    nodes |= {"values": [threshold, 0.0, 0.0], "truenodeids": [1, 0, 0], "falsenodeids": [2, 0, 0]}
    leaves = {"treeids": [0, 0], "nodeids": [1, 2], "ids": [0, 0], "weights": [1.0, 2.0]}
    return {f"nodes_{k}": v for k, v in nodes.items()} | {f"{prefix}_{k}": v for k, v in leaves.items()}


def trial(op, x, dtype="fp16x16", **attributes):
    outputs = 1 + op.endswith("Classifier")
    return Trial(*one_node(f"ai.onnx.ml.{op}", In(np.float32(x).reshape(1, -1)), outputs=outputs, **attributes), dtype)


def svc(x, labels, coefficients, **more):
    classes = len(labels)
    lists = {"support_vectors": [1.0] * classes, "vectors_per_class": [1] * classes, "kernel_params": [1.0, 0.0, 3.0]}
    lists |= {"rho": [0.0] * (classes * (classes - 1) // 2), "coefficients": coefficients, "classlabels_ints": labels}
    return trial("SVMClassifier", x, **lists | more)


def regressor(x, dtype="fp16x16", **changes):
    return trial("TreeEnsembleRegressor", x, dtype, **stump("target") | {"n_targets": 1} | changes)


EXAMPLES = {
    support_vectors.LABEL_TWICE: svc(1, [3, 4], [2.0, -1.0]),
    support_vectors.MISREAD_COEFFICIENTS: svc(1, [0, 1, 2], [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
    support_vectors.PROBABILITIES: svc(2, [0, 1], [2.0, -1.0], prob_a=[-3.0], prob_b=[0.0]),
    support_vectors.SMALL_GAMMA: svc(100, [0, 1], [2.0, -1.0], kernel_type="RBF", kernel_params=[1e-5, 0.0, 3.0]),
    features.MAX_MAGNITUDE: trial("Normalizer", [-4, 1, 2], norm="MAX"),
    features.SMALL_SQUARES: trial("Normalizer", [3 / 1024, 2 / 1024], norm="L2"),
    trees.UNSET_SCORE: regressor(0, n_targets=2, post_transform="LOGISTIC"),
    classical.NO_PROBIT: regressor(0, target_weights=[0.25, 0.5], post_transform="PROBIT"),
    trees.AVERAGE: regressor(0, "fp8x23", aggregate_function="AVERAGE"),
    trees.BINARY_COLUMN: trial(
        "TreeEnsembleClassifier", 0, **stump("class") | {"class_ids": [1, 1]}, classlabels_int64s=[0, 1]
    ),
    trees.EMPTY_LEAF: regressor(1, target_treeids=[0], target_nodeids=[1], target_ids=[0], target_weights=[1.0]),
    trees.ZERO_THRESHOLD: regressor(0, nodes_values=[-1e-35, 0.0, 0.0]),
}
