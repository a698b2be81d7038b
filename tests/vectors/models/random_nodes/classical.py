"""The models and preprocessors of `ai.onnx.ml`."""

from itertools import count

import numpy as np

from tests.vectors.models.onnx_models import In, onnx
from tests.vectors.models.random_nodes.drawing import generates, remains
from vectors.models.nodes import support_vectors

remains(support_vectors.PROBABILITIES)

TRANSFORMS = ["NONE", "LOGISTIC", "SOFTMAX"]
BRANCHES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def weights(d, size):
    return (d.rng.integers(-1024, 1024, size) / 1024).tolist()


def rows(d, features, reach=1):
    """Now and then the scores are beyond the reach of Orion's `exp`."""
    return In(d.numbers([d.randint(1, 3), features], low=-2, high=2) * np.float32(d.choice([1, 1, 1, reach])))


def labels(d, classes):
    return d.choice([list(range(classes)), d.sample(range(1, 9), classes), [-1, *range(1, classes)]])


@generates("ai.onnx.ml.LinearRegressor")
def linear_regressor(d):
    features, targets = d.randint(1, 4), d.randint(1, 3)
    line = {"coefficients": weights(d, features * targets), "intercepts": weights(d, targets)}
    return d.node(rows(d, features), **line, targets=targets)


@generates("ai.onnx.ml.LinearClassifier")
def linear_classifier(d):
    features, classes = d.randint(1, 4), d.randint(2, 4)
    line = {"coefficients": weights(d, features * classes), "intercepts": weights(d, classes)}
    options = {"classlabels_ints": labels(d, classes), "post_transform": d.maybe(*TRANSFORMS, "SOFTMAX_ZERO")}
    return d.node(rows(d, features, 16), outputs=2, **line, **options)


def machine(d, features, vectors):
    kernel = {"kernel_type": d.maybe("LINEAR", "POLY", "RBF", "SIGMOID"), "kernel_params": [0.25, 0.5, 2.0]}
    return kernel | {"support_vectors": weights(d, features * vectors)}


@generates("ai.onnx.ml.SVMRegressor")
def svm_regressor(d):
    features, vectors = d.randint(1, 4), d.randint(1, 4)
    terms = {"coefficients": weights(d, vectors), "rho": weights(d, 1), "n_supports": vectors}
    return d.node(rows(d, features), **machine(d, features, vectors), **terms)


@generates("ai.onnx.ml.SVMClassifier")
def svm_classifier(d):
    features, classes = d.randint(1, 4), d.choice([2, 2, 3, 4])
    sizes = [d.randint(1, 3) for _ in range(classes)]
    coefficients = np.abs(weights(d, sum(sizes) * (classes - 1)))
    coefficients[-1] *= -1
    terms = {"coefficients": coefficients.tolist(), "rho": weights(d, classes * (classes - 1) // 2)}
    terms |= {"vectors_per_class": sizes, "classlabels_ints": labels(d, classes)}
    if d.chance(0.3):  # onnxruntime stops its search for these early.
        pairs = len(terms["rho"])
        terms |= {"prob_a": [-2.0] * pairs, "prob_b": weights(d, pairs), "error": 0.005, "suits_runtime": False}
    return d.node(rows(d, features), outputs=2, **machine(d, features, sum(sizes)), **terms)


def forest(d, features, prefix, columns):
    """Every leaf has a weight for each of the columns."""
    nodes, leaves = [], []

    def grow(tree, ids, depth):
        nodes.append(node := [tree, next(ids), "LEAF", 0, 0.0, 0, 0])
        if depth and d.chance(0.8):
            split = d.choice(BRANCHES), d.randrange(features), d.choice([-1.0, -0.5, 0.0, 0.5, 1.0])
            node[2:] = *split, grow(tree, ids, depth - 1), grow(tree, ids, depth - 1)
        else:
            leaves.extend((tree, node[1], column) for column in range(columns))
        return node[1]

    for tree in range(d.randint(2, 3)):
        grow(tree, count(), 3)
    names = "treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids"
    lists = {f"nodes_{name}": list(items) for name, *items in zip(names, *nodes, strict=True)}
    lists |= {
        f"{prefix}_{name}": list(items) for name, *items in zip(("treeids", "nodeids", "ids"), *leaves, strict=True)
    }
    lists["nodes_missing_value_tracks_true"] = [0] * len(nodes)
    return lists | {f"{prefix}_weights": weights(d, len(leaves)), "base_values": d.maybe(weights(d, columns))}


@generates("ai.onnx.ml.TreeEnsembleRegressor")
def tree_ensemble_regressor(d):
    features, targets = d.randint(1, 4), d.randint(1, 3)
    options = {"n_targets": targets, "aggregate_function": d.maybe("SUM", "AVERAGE", "MIN", "MAX")}
    return d.node(rows(d, features), **forest(d, features, "target", targets), **options)


@generates("ai.onnx.ml.TreeEnsembleClassifier")
def tree_ensemble_classifier(d):
    features, classes = d.randint(1, 4), d.randint(2, 4)
    options = {"classlabels_int64s": labels(d, classes), "post_transform": d.maybe(*TRANSFORMS)}
    if classes == 2:  # as boosting writes it
        options |= {"classlabels_int64s": [0, 1], "post_transform": "LOGISTIC"}
    trees = forest(d, features, "class", 1 if classes == 2 else classes)
    return d.node(rows(d, features), outputs=2, **trees, **options)


@generates("ai.onnx.ml.TreeEnsemble")
def tree_ensemble(d):
    """A branch leads to a leaf or to a later branch, so the trees share nodes."""
    features, branches, leaves, targets = d.randint(1, 4), d.randint(2, 6), 5, d.randint(1, 2)
    modes, lists = [d.choice([0, 1, 2, 3, 4, 5, 6, 6]) for _ in range(branches)], {}
    for side in ("true", "false"):
        is_leaf = [int(index == branches - 1 or d.chance()) for index in range(branches)]
        ids = [d.randrange(leaves) if leaf else d.randrange(n + 1, branches) for n, leaf in enumerate(is_leaf)]
        lists |= {f"nodes_{side}leafs": is_leaf, f"nodes_{side}nodeids": ids}
    points = [-1.0, -0.5, 0.0, 0.5, 1.0]
    members = [member for _ in range(modes.count(6)) for member in (*d.sample(points, 2), np.nan)]
    tensors = {"nodes_splits": d.choices(points, k=branches), "leaf_weights": weights(d, leaves)}
    tensors |= {"membership_values": members} if members else {}
    lists |= {name: onnx.numpy_helper.from_array(np.float32(numbers)) for name, numbers in tensors.items()}
    lists |= {"nodes_modes": onnx.numpy_helper.from_array(np.uint8(modes)), "tree_roots": [0, 1]}
    lists |= {"nodes_featureids": d.choices(range(features), k=branches), "n_targets": targets}
    options = {"leaf_targetids": d.choices(range(targets), k=leaves), "aggregate_function": d.maybe(0, 1)}
    if targets == 1:  # The reference has no answer for the extreme of no weights.
        options["aggregate_function"] = d.randrange(4)
    x = rows(d, features)
    # onnxruntime drops a feature's fraction before it tests membership.
    return d.node(In(np.round(x.values) + 0) if members else x, **lists, **options)


@generates("ai.onnx.ml.Scaler")
def scaler(d):
    shape = d.shape(1, 2, empty=False)
    size = d.choice([1, shape[-1]])
    return d.node(
        d.data(shape, d.choice([np.float32, np.float32, np.int64])), offset=weights(d, size), scale=weights(d, size)
    )


@generates("ai.onnx.ml.Normalizer")
def normalizer(d):
    return d.node(d.data(d.shape(2, 2, empty=False)), norm=d.choice(["MAX", "L1", "L2"]), error=0.005)


@generates("ai.onnx.ml.Imputer")
def imputer(d):
    shape = d.shape(2, 2, empty=False)
    options = {"replaced_value_float": d.choice([np.nan, 0.0, 1.0]), "imputed_value_floats": weights(d, shape[1])}
    return d.node(d.data(shape, low=-1, high=1), **options)


@generates("ai.onnx.ml.OneHotEncoder")
def one_hot_encoder(d):
    return d.node(d.data(d.shape(1, 2, empty=False), np.int64, -2, 2), cats_int64s=d.sample(range(-2, 3), 3))


@generates("ai.onnx.ml.FeatureVectorizer")
def feature_vectorizer(d):
    count, widths = d.randint(1, 3), [d.randint(1, 3) for _ in range(d.randint(1, 3))]
    return d.node(*(d.data([count, width]) for width in widths), inputdimensions=widths)


@generates("ai.onnx.ml.ZipMap")
def zip_map(d):
    shape = d.shape(2, 2, empty=False)
    return d.node(d.data(shape), classlabels_int64s=list(range(shape[1])))
