"""Orion's ML models beside onnxruntime's. Run as `python -m benchmarks.ml [TYPE]`; the type defaults to fp16x16."""

import sys
from functools import partial

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

import ops
from benchmarks.timing import describe_machine, duration, print_header, print_row, side_by_side
from fixedpoint import running

ROWS, FEATURES, TREES, VECTORS = 100_000, 20, 100, 120
REAL_LISTS = {
    "nodes_values",
    "coefficients",
    "intercepts",
    "kernel_params",
    "rho",
    "support_vectors",
    "prob_a",
    "prob_b",
}
ONNX_NAMES = {"target": "targets", "classlabels": "classlabels_ints"}
random = np.random.default_rng(0)


def grow(nodes, tree, first, low, high, levels, share):
    """Cut a box of the unit cube in two, until `levels` run out or it holds less than `share` of the rows."""
    node = {"treeids": tree, "nodeids": len(nodes) - first, "modes": "LEAF", "featureids": 0, "values": 0.0}
    node |= {"truenodeids": 0, "falsenodeids": 0, "missing_value_tracks_true": 0}
    nodes.append(node)
    if levels and np.prod(high - low) >= share:
        feature, part = int(random.integers(FEATURES)), random.uniform(*((0.02, 0.98) if share else (0.3, 0.7)))
        cut = round((low[feature] + part * (high[feature] - low[feature])) * 4096) / 4096
        at_cut = np.arange(FEATURES) == feature
        node |= {"modes": "BRANCH_LEQ", "featureids": feature, "values": float(cut)}
        node["truenodeids"] = grow(nodes, tree, first, low, np.where(at_cut, cut, high), levels - 1, share)
        node["falsenodeids"] = grow(nodes, tree, first, np.where(at_cut, cut, low), high, levels - 1, share)
    return node["nodeids"]


def forest(prefix, columns, levels, share=0.0, **others):
    nodes = []
    for tree in range(TREES):
        grow(nodes, tree, len(nodes), np.zeros(FEATURES), np.ones(FEATURES), levels, share)
    terms = [(node, column) for node in nodes if node["modes"] == "LEAF" for column in range(columns)]
    return {
        **{f"nodes_{name}": [node[name] for node in nodes] for name in nodes[0]},
        **{f"{prefix}_{name}": [node[name] for node, _ in terms] for name in ("treeids", "nodeids")},
        f"{prefix}_ids": [column for _, column in terms],
        f"{prefix}_weights": (random.integers(-512, 512, len(terms)) / 8192).tolist(),
        **others,
    }


def reals(count, low=-1.0, high=1.0):
    return random.uniform(low, high, count).tolist()


def svm(kernel, rows=1, rho=1, **others):
    return {
        "kernel_type": kernel,
        "kernel_params": [0.125, 0.0, 3.0],
        "support_vectors": reals(VECTORS * FEATURES, 0, 1),
        "coefficients": reals(rows * VECTORS, -0.5, 0.5),
        "rho": reals(rho),
        **others,
    }


def models():
    regressor, classifier = ops.tree_ensemble_regressor, ops.tree_ensemble_classifier
    two, three, ten = ({"classlabels": [*range(count)]} for count in (2, 3, 10))
    yield "Forest, depth 6", regressor, forest("target", 1, 6, n_targets=1)
    yield "Forest, depth 6, unbalanced", regressor, forest("target", 1, 6, 1 / 8, n_targets=1)
    yield "Forest, depth to 30, unbalanced", regressor, forest("target", 1, 30, 1 / 40, n_targets=1)
    yield "Forest, depth 6, binary, logistic", classifier, forest("class", 1, 6, **two, post_transform="LOGISTIC")
    yield "Forest, depth 6, 3 classes", classifier, forest("class", 3, 6, **three)
    yield "Forest, depth 6, 3 classes, unbalanced", classifier, forest("class", 3, 6, 1 / 8, **three)
    yield "Forest, depth 6, 10 classes, softmax", classifier, forest("class", 10, 6, **ten, post_transform="SOFTMAX")
    linear = {"coefficients": reals(FEATURES), "intercepts": reals(1), "target": 1}
    yield "Linear regressor", ops.linear_regressor, linear
    linear = {"coefficients": reals(3 * FEATURES), "intercepts": reals(3), "post_transform": "SOFTMAX", **three}
    yield "Linear classifier, 3 classes, softmax", ops.linear_classifier, linear
    for kernel in ("LINEAR", "POLY", "RBF"):
        yield f"SVM regressor, {kernel}", ops.svm_regressor, svm(kernel, n_supports=VECTORS)
    calibration = {"prob_a": [-1.0], "prob_b": [0.0], "vectors_per_class": [VECTORS // 2] * 2}
    yield "SVM classifier, RBF, probabilities", ops.svm_classifier, svm("RBF", **two, **calibration)
    yield "Normalizer, L2", ops.normalizer, {"norm": "L2"}


def onnxruntime_session(function, attributes):
    op = function.__name__.title().replace("_", "").replace("Svm", "SVM")
    outputs = {"labels": TensorProto.INT64} if "Classifier" in op else {}
    outputs["scores"] = TensorProto.FLOAT
    names = ONNX_NAMES | ({"classlabels": "classlabels_int64s"} if "Tree" in op else {})
    renamed = {names.get(name, name): value for name, value in attributes.items()}
    graph = helper.make_graph(
        [helper.make_node(op, ["X"], [*outputs], domain="ai.onnx.ml", **renamed)],
        op,
        [helper.make_tensor_value_info("X", TensorProto.FLOAT, None)],
        [helper.make_tensor_value_info(name, kind, None) for name, kind in outputs.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    return onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])


def main(dtype="fp16x16"):
    print(describe_machine("onnxruntime"))
    print_header("Model", f"{ROWS:,} rows", "onnxruntime", "Speed-up", "One row", "onnxruntime")
    x = (random.integers(4096, size=(ROWS, FEATURES)) / 4096).astype(np.float32)
    tensor = ops.Tensor.from_float(x, dtype)
    for name, function, attributes in models():
        # Plain lists are the slowest form that the operators take.
        real = {key for key in attributes if key in REAL_LISTS or key.endswith("_weights")}
        lists = attributes | {key: list(ops.Tensor.from_float(attributes[key], dtype).data) for key in real}
        session = onnxruntime_session(function, attributes)
        ours, theirs = (
            [partial(function, rows, **lists) for rows in (tensor, tensor[:1])],
            [partial(session.run, None, {"X": rows}) for rows in (x, x[:1])],
        )
        with running("compiled"):
            scores = result[1] if isinstance(result := ours[0](), tuple) else result
        assert np.allclose(scores.to_float().ravel(), theirs[0]()[-1].ravel(), atol=0.05), name
        times = side_by_side(ours[0], theirs[0], ours[1], theirs[1], rounds=5)
        print_row(name, *map(duration, times[:2]), f"{times[1] / times[0]:.1f}x", *map(duration, times[2:]))


if __name__ == "__main__":
    main(*sys.argv[1:])
