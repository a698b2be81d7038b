"""Which layers give the same bits when the first axis changes: when inputs are joined along it, or it is left out."""

from ops.core.tensor import Tensor
from vectors.models.graph import Dimensions
from vectors.models.nodes.elementwise import ELEMENTWISE
from vectors.models.nodes.quantized import DEQUANTIZE, PAIRWISE, QUANTIZE
from vectors.models.plan import Plan
from vectors.models.steps import Layer, Use

_BY_ELEMENT = {*ELEMENTWISE, *QUANTIZE, *DEQUANTIZE, *PAIRWISE, "com.microsoft.QLinearLeakyRelu"}
_DENSE = ("MatMul", "Gemm")
_ALONG_AN_AXIS = ("Softmax", "LogSoftmax")


def can_stack(layer: Layer) -> bool:
    """Whether a layer treats each index of the first axis on its own, so that inputs can be joined along it."""
    if len(layer.steps) != 1 or len(layer.outputs) != 1 or not layer.outputs[0].size:
        return False
    shape = layer.outputs[0].shape
    if not (shape and _keeps_rows_apart(layer, len(shape))):
        return False
    if any(use.value.varies and not use.is_tensor for use in layer.steps[0].uses):
        return False
    varying, shared = _broadcast_shapes(layer)
    return all(operand == shape for operand in varying) and all(
        operand is not None and (len(operand) < len(shape) or operand[0] == 1) for operand in shared
    )


def needs_no_batch(plan: Plan) -> bool:
    """Whether the calls also work on an input without its batch dimension, as a transpiled program is often given."""
    return all(_needs_no_batch(layer) for layer in plan.layers if any(step.varies for step in layer.steps))


def _needs_no_batch(layer: Layer) -> bool:
    if not can_stack(layer) or (layer.node.op in _ALONG_AN_AXIS and _axis(layer) >= 0):
        return False
    rank, (_, shared) = len(layer.outputs[0].shape or ()), _broadcast_shapes(layer)
    return rank > 1 and all(len(operand or ()) < rank for operand in shared)


def _keeps_rows_apart(layer: Layer, rank: int) -> bool:
    if layer.node.op in _DENSE:
        left, right = layer.inputs[:2]
        assert left
        assert right
        by_weights = left.varies and not right.varies and not layer.node.attributes.get("transA")
        return by_weights and len(left.shape or ()) == rank == 2
    if layer.node.op in _ALONG_AN_AXIS:
        return _axis(layer) % rank != 0
    return layer.node.op in _BY_ELEMENT


def _axis(layer: Layer) -> int:
    """The axis that Orion's softmax is given. Only a negative one is still right without the batch dimension."""
    return int(layer.steps[0].template[1])


def _broadcast_shapes(layer: Layer) -> tuple[list[Dimensions | None], list[Dimensions | None]]:
    """The shapes of the broadcast operands: of those that depend on the input, and of those that do not."""
    arguments = list(layer.steps[0].items)[2 if layer.node.op in _DENSE else 0 :]
    values = [argument.value for argument in arguments if isinstance(argument, Use)]
    constants = [argument.shape for argument in arguments if isinstance(argument, Tensor)]
    return [v.shape for v in values if v.varies], [*constants, *(v.shape for v in values if not v.varies)]
