"""The nodes of onnxruntime's QOperator format. Each dequantizes, does what one of ONNX's nodes does, and quantizes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fixedpoint import Unsupported
from vectors.models.onnx.graph import Array, Node

_UNARY = ("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid", "Softmax")
ON_REALS = {f"com.microsoft.QLinear{op}": op for op in (*_UNARY, "Add", "Concat", "Mul", "Where")}
"""For each such node, the one that it applies to the real numbers."""
ON_REALS |= {"com.microsoft.QGemm": "Gemm", "QLinearConv": "Conv", "QLinearMatMul": "MatMul"}

_UNSCALED_INPUT = {"Conv": 8, "Gemm": 6, "Where": 0}


def quantized_parts(node: Node, inputs: Sequence[Any]) -> tuple[list[list[Any]], list[Any]]:
    """The operands, each a tensor, a scale and a zero point; and the result's scale and zero point.

    A bias and a condition have no scale of their own, and neither has the result of a QGemm that stays real.
    """
    op, given = ON_REALS[node.op], [*inputs, *[None] * 9]
    layouts = {"Concat": (range(2, len(inputs), 3), 0), "Gemm": ((0, 3), 7), "Where": ((1, 4), 7)}
    starts, result = layouts.get(op, ((0,), 3) if op in _UNARY else ((0, 3), 6))
    operands = [given[start : start + 3] for start in starts]
    lacks_scale = any(x is None or scale is None for x, scale, _ in operands)
    if not operands or lacks_scale or (given[result] is None and op != "Gemm"):
        raise Unsupported("it is not valid: each operand needs a scale, and so does the result")
    if op in _UNSCALED_INPUT and (unscaled := given[_UNSCALED_INPUT[op]]) is not None:
        operands.insert(0 if op == "Where" else 2, [unscaled, None, None])
    return operands, given[result : result + 2]


def on_reals(node: Node) -> Node:
    """The standard node that has the same attributes and shapes."""
    if node.attributes.get("channels_last"):
        raise Unsupported("only images with their channels first are rewritten")
    names = [operand[0] for operand in quantized_parts(node, [name or None for name in node.proto.input])[0]]
    return node.changed(ON_REALS[node.op], node.attributes.get("opset", 19), names, channels_last=None, opset=None)


def operand_grid(node: Node, operands: Sequence[Sequence[Any]], index: int) -> tuple[Array, Array]:
    """An operand's scale and zero point, as floats that broadcast with it. Its tensor is read only for its rank."""
    x, *parts = operands[index]
    if parts[0] is None:  # A bias is added to the integer products, so it has their scale.
        left, right = (np.ravel(scale).astype(float) for _, scale, _ in operands[:2])
        return _laid(left * right * node.attributes.get("alpha", 1), (-1,)), np.zeros(())
    if node.op == "QLinearConv" or node.attributes.get("transB"):
        along = (-1, *[1] * (len(x.shape) - 1))
    else:
        along = (-1,) if index else (-1, 1)
    scale, zero = (np.asarray(0 if part is None else part, float) for part in parts)
    return _laid(scale, along), _laid(zero, along)


def _laid(numbers: Array, along: Sequence[int]) -> Array:
    if numbers.size == 1:
        return numbers.reshape(())
    return numbers.reshape(along) if numbers.ndim == 1 else numbers
