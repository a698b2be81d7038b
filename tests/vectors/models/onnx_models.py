"""Building small ONNX models, and asking onnxruntime about them."""

from dataclasses import dataclass

import numpy as np
import pytest

from ops import Tensor

onnx = pytest.importorskip("onnx")
helper = onnx.helper


@dataclass
class In:
    """An input of a one-node model, with the values to give it. Any other operand is a constant."""

    values: np.ndarray


def reals(*shape, low=-2.0, high=2.0, seed=0):
    """Multiples of 1/64, which every type holds exactly."""
    rng = np.random.default_rng([seed, *shape])
    return np.asarray(np.round(rng.uniform(low, high, shape) * 64) / 64, np.float32)


def node(op, inputs, outputs, **attributes):
    domain, _, name = op.rpartition(".")
    names = [name.strip() for name in inputs.split(",")] if inputs else []
    return helper.make_node(name, names, outputs.split(), domain=domain, **attributes)


def build(nodes, inputs, outputs="y", weights=None, opset=18):
    """`inputs` maps each name to a shape, or to a NumPy type and a shape."""
    typed = {name: given if isinstance(given, tuple) else (np.float32, given) for name, given in inputs.items()}
    graph = helper.make_graph(
        nodes,
        "test",
        [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(np.dtype(t)), s)
            for n, (t, s) in typed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs.split()],
        [onnx.numpy_helper.from_array(np.asarray(array), name) for name, array in (weights or {}).items()],
    )
    opsets = {"": opset, "com.microsoft": 1, "ai.onnx.ml": 3}
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid(*entry) for entry in opsets.items()], ir_version=10
    )


def one_node(op, *operands, opset=18, outputs=1, **attributes):
    """A model, and its inputs by name."""
    named = {"" if operand is None else f"x{index}": operand for index, operand in enumerate(operands)}
    feeds = {name: np.asarray(operand.values) for name, operand in named.items() if isinstance(operand, In)}
    weights = {name: operand for name, operand in named.items() if name and name not in feeds}
    names = ",".join("" if operand is None else f"x{index}" for index, operand in enumerate(operands))
    results = " ".join(f"y{index}" for index in range(outputs))
    inputs = {name: (array.dtype, array.shape) for name, array in feeds.items()}
    return build([node(op, names, results, **attributes)], inputs, results, weights, opset), feeds


def onnxruntime_outputs(model, feeds):
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    outputs = runtime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    outputs = [np.array([[*row.values()] for row in each]) if _is_zipped(each) else each for each in outputs]
    return [item for output in outputs for item in (output if isinstance(output, list) else [output])]


def _is_zipped(output):
    return isinstance(output, list) and any(isinstance(row, dict) for row in output)


def as_list(output):
    return [output] if isinstance(output, Tensor) else output


def mlp(sizes=(4, 6, 3), seed=1):
    """Dense layers as PyTorch exports them, with a Relu between each two."""
    rng, nodes, weights, previous = np.random.default_rng(seed), [], {}, "x"
    for number in range(1, len(sizes)):
        before, after = sizes[number - 1 : number + 1]
        weights[f"w{number}"] = rng.normal(0, before**-0.5, (after, before)).astype("f")
        weights[f"b{number}"] = rng.normal(0, 0.1, after).astype("f")
        is_last = number == len(sizes) - 1
        dense = "y" if is_last else f"fc{number}"
        nodes.append(node("Gemm", f"{previous}, w{number}, b{number}", dense, transB=1))
        if not is_last:
            nodes.append(node("Relu", dense, previous := f"relu{number}"))
    return build(nodes, {"x": ["N", sizes[0]]}, weights=weights), weights
