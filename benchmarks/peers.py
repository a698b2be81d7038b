"""One-node onnxruntime sessions to compare with."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper


def onnxruntime_call(op: str, inputs: Sequence[Any], out: type, **attributes: Any) -> Callable[[], Any]:
    """A ready call of one node. Arrays are fed on each call; NumPy scalars are constants, which it may prepare for."""
    named = {f"input{index}": value for index, value in enumerate(inputs)}
    feeds = {name: value for name, value in named.items() if isinstance(value, np.ndarray)}
    graph = helper.make_graph(
        [
            helper.make_node(
                op, list(named), ["y"], domain="com.microsoft" if op.startswith("QLinear") else "", **attributes
            )
        ],
        op,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ],
        [helper.make_tensor_value_info("y", helper.np_dtype_to_tensor_dtype(np.dtype(out)), None)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in named.items() if name not in feeds],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return partial(session.run, ["y"], feeds)
