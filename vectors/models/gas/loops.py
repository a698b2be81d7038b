"""How often each of Orion's loops runs in a call. The gas is close to a weighted sum of these counts."""

from collections import Counter
from collections.abc import Mapping
from math import ceil, log2, prod
from typing import Any, TypeAlias

import numpy as np

from ops.core.tensor import Shape, Tensor
from vectors.models.onnx.windows import windows_of

Counts: TypeAlias = Mapping[str, float]

_BROADCASTING = """add and bitwise_and bitwise_or bitwise_xor div equal greater greater_equal less less_equal max min
mul or pow sub where xor"""


def loop_counts(operator: str, given: dict[str, Any], operands: list[Shape], results: list[Shape]) -> Counter[str]:
    """`given` has the arguments by name. Orion finds most elements by unravelling an index, a step for each axis."""
    name, x, y = operator.partition(".")[2], next(iter(operands), ()), next(iter(results), ())
    outputs = sum(map(prod, results))
    counts: Counts
    if name in _BROADCASTING.split():
        counts = _broadcast(name, given, operands, y)
    elif name.startswith(("reduce_", "arg")) or "softmax" in name:
        counts = {**_reduction(given, x), "output axes": outputs * len(y)}
    elif "post_transform" in given:
        counts = {**_predictor(given, *x), f"{given['post_transform']} scores": prod(results[-1])}
    elif name in ("conv", "conv_transpose", "gemm", "linear", "matmul"):
        counts = _convolution(given, x, operands[1], y) if name == "conv" else _product(name, given, operands, y)
    elif name in ("flatten", "identity", "optional", "reshape", "squeeze", "unsqueeze") or name.startswith("sequence"):
        counts = {"outputs": 0}  # These hand the elements on as they lie.
    elif name.startswith(("gather", "array_feature")):
        counts = {"indices": prod(operands[1]), **_own_loops(name, given, operands, results)}
    else:
        counts = {"inputs": sum(map(prod, operands)), "input axes": prod(x) * len(x), "output axes": outputs * len(y)}
        counts = {**counts, **_own_loops(name, given, operands, results)}
    counts = {"call": 1, "axes": sum(map(len, operands + results)), "outputs": outputs, **counts}
    return Counter({loop: round(count) for loop, count in counts.items()})


def _broadcast(name: str, given: dict[str, Any], operands: list[Shape], y: Shape) -> Counts:
    passes = len(operands) - 1 if name in ("max", "min") else 1
    pairs, rank = passes * prod(y), sum(map(len, operands)) / len(operands)
    counts = {"passes": passes, "pairs": pairs, "pair axes": pairs * len(y), "operand axes": pairs * rank}
    if name == "pow":  # A whole exponent takes a step for each bit, and any other a logarithm.
        exponents = np.abs(given["other"].to_float() if isinstance(given["other"], Tensor) else [0.5])
        counts["fractional powers"] = pairs * np.mean(exponents % 1 != 0)
        counts["exponent bits"] = pairs * np.mean(np.where(exponents % 1, 0, np.frexp(exponents)[1]))
    return counts


def _reduction(given: dict[str, Any], x: Shape) -> Counts:
    """The axes are reduced one after another, and a vector needs no unravelling."""
    axes = given.get("axes") or range(0 if given.get("noop_with_empty_axes") and given["axes"] is None else len(x))
    if "axis" in given:
        axes = [-1 if given["axis"] is None else given["axis"]]
    sizes, counts = list(x), Counter[str]()
    for done, axis in enumerate(sorted(axis % len(x) for axis in axes)):
        terms, rank = prod(sizes), len(sizes)
        sizes.pop(axis - done)
        by_index = {"terms": terms, "term axes": terms * rank, "sums": prod(sizes), "sum axes": prod(sizes) * rank}
        counts.update({"passes": 1, **({"vector terms": terms} if rank == 1 else by_index)})
    return counts


def _product(name: str, given: dict[str, Any], operands: list[Shape], y: Shape) -> Counts:
    (a, b, *bias), outputs = operands, prod(y)
    if name == "conv_transpose":
        products = prod(a) * prod(b[1:])
        spread = products / (a[1] // (given["group"] or 1))
        return {"products": products, "spread": spread, "spread axes": spread * len(a), "maps": prod(y[:2])}
    return {
        "matrices": len(a) + len(b) > 2,
        "products": outputs * a[0 if given.get("transA") else -1],
        "transposed": prod(a) * given.get("transA", 0) + prod(b) * given.get("transB", 0),
        "scaled": 0 if given.get("alpha") in (None, 1) else outputs,
        "biases": len(bias),
        "biased": outputs * len(bias),
        "bias axes": outputs * sum(map(len, bias)),
    }


def _convolution(given: dict[str, Any], x: Shape, weights: Shape, y: Shape) -> Counts:
    """A window that reaches into the padding has fewer products, but needs a copy of its weights."""
    axes = windows_of(given, x[2:], weights[2:])
    maps, windows, rows = prod(y[:2]) * weights[1], prod(y) * weights[1], prod(weights[2:-1])
    # Each line goes on past its end for as long as the padding before it, and Cairo charges those steps in full.
    idle = ceil(axes[-1].before / axes[-1].stride)
    return {
        f"windows of {min(len(axes), 4)} axes": windows / y[-1] * (y[-1] + idle),
        "lines": windows / y[-1],
        "rows": windows * rows,
        "products": maps * prod(int(axis.inside.sum()) for axis in axes),
        "clipped rows": rows * (windows - maps * prod(int(axis.inside.all(1).sum()) for axis in axes)),
        "biased": 0 if given["B"] is None else prod(y),
        "maps": maps,
        "groups": 0 if x[1] == weights[1] else x[0] * x[1] / weights[1],
    }


def _predictor(given: dict[str, Any], rows: int, features: int) -> Counts:
    if "nodes_treeids" in given:
        nodes, trees = len(given["nodes_treeids"]), len(set(given["nodes_treeids"]))
        leaves, weights = (nodes + trees) / 2, len(given.get("class_ids") or given.get("target_ids") or ())
        # The path through a tree depends on the input. It is taken to be as long as in a balanced tree.
        paths = {"rows": rows, "trees": rows * trees, "branches": rows * trees * log2(leaves / trees)}
        return {**paths, "nodes": nodes, "weights": weights, "weights reached": rows * trees * weights / leaves}
    counts = {"rows": rows, "coefficients": len(given["coefficients"]), "products": rows * len(given["coefficients"])}
    if kernel := given.get("kernel_type"):
        vectors = rows * (given.get("n_supports") or sum(given.get("vectors_per_class") or ()))
        counts |= {"squares" if kernel == "RBF" else "dot products": vectors * features, f"{kernel} vectors": vectors}
        # The search for probabilities takes more or fewer rounds by the input. Its cost is that of a usual one.
        counts["probabilities"] = rows * len(given.get("prob_a", ())) if vectors else 0
    elif given["intercepts"] is not None:
        counts |= {"shifts": 1, "shifted": rows * len(given["intercepts"])}
    return counts


def _own_loops(name: str, given: dict[str, Any], operands: list[Shape], results: list[Shape]) -> Counts:
    x, y = next(iter(operands), ()), next(iter(results), ())
    match name:
        case "transpose" | "onehot" if len(y) > 1 and given.get("axis", 0) not in (None, len(x)):
            by_index = {"moved": prod(y), "moved axes": prod(y) * len(y), "searches": prod(y) * len(y) ** 2}
            return by_index if len(y) > 2 else {"matrices": 1, "swapped": prod(y), "columns": y[0]}
        case "gather":  # Each index is looked for along the whole axis.
            axis = given["axis"] or 0
            return {"picks": prod(x[:axis]) * prod(operands[1]), "searches": prod(y) * x[axis]}
        case "unique":
            return {"searches": prod(x) * prod(y), "slices": 0 if given["axis"] is None else prod(x) * x[given["axis"]]}
        case "split" | "split_to_sequence":  # Each part is a slice, which visits every element.
            return {"visits": len(results) * prod(x), "visit axes": len(results) * prod(x) * len(x)}
        case "concat" | "qlinear_concat" | "concat_from_sequence":
            return {"pieces": len(operands) * prod(y[: given["axis"]])}
        case "quantize_linear" | "dequantize_linear" | "qlinear_matmul":  # Scales along an axis are broadcast.
            parts = [operands[:3], operands[3:6], [y, *operands[6:]]] if name == "qlinear_matmul" else [operands]
            scaled = [data for data, scale, zero in parts if prod(scale) * prod(zero) > 1]
            pairs, products = sum(map(prod, scaled)), prod(y) * x[-1] if name == "qlinear_matmul" else 0
            return {"passes": len(scaled), "pairs": pairs, "pair axes": pairs * len(y), "products": products}
        case "layer_normalization":
            pairs = prod(x) * (len(operands) - 1)
            return {"rows": prod(results[1]), "elements": prod(x), "pairs": pairs, "pair axes": pairs * len(x)}
        case "resize":  # Each output interpolates every line of the input, and then the lines of those results.
            lines = prod(y) * sum(prod(x[:axis]) for axis in range(len(x)))
            return {f"{given['mode'] or 'NEAREST'} lines": lines, "pixels": prod(y) * prod(x)}
        case "grid_sample":
            mode = given["mode"] or "LINEAR"
            return {f"{mode} points": prod(y), f"{mode} lines": prod(y) * prod(x[2:-1])}
    return {f"{given['norm']} outputs": prod(y)} if name == "normalizer" else {}
