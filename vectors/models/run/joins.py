"""The one judge of which calls may be joined: made once for many inputs, which then lie along the first axis.

A call is joined only if it is listed here as giving the bits of each input alone. Any other is made for each input.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ops.core.tensor import Shape, Tensor
from ops.ml.attributes import Packed
from vectors.models.nodes.elementwise import DIRECT, LOST_CONSTANT, WITH_ATTRIBUTES
from vectors.models.nodes.quantized import ONE_STEP
from vectors.models.nodes.symptoms import names
from vectors.models.onnx.values import Value
from vectors.models.plan.plan import Plan
from vectors.models.plan.steps import Layer, Step, Use

RESHAPING = names("tensor", "flatten reshape squeeze unsqueeze")
"""These leave the elements where they lie, so the call for one input shows the result for all."""
MOVING = names("tensor", "concat gather slice transpose")
"""These only move elements, so one call on the elements' numbers shows where those of every input go."""

_BY_ELEMENT = {
    *DIRECT.values(),
    *(name for name, *_ in WITH_ATTRIBUTES.values()),
    *names("tensor", "and clip equal max min not or where xor"),
    *names("tensor", "dequantize_linear qlinear_add qlinear_leakyrelu qlinear_mul quantize_linear"),
}
_DENSE = ("tensor.matmul", "nn.gemm")
_ALONG_AXES = [
    *names("tensor", "argmax argmin reduce_l1 reduce_l2 reduce_mean reduce_min reduce_sum reduce_sum_square"),
    *names("nn", "logsoftmax softmax"),
]


def can_join(step: Step, shape_of: Callable[[Value], Shape]) -> bool:
    """`shape_of` gives a computed value's shape for one input."""
    if any(use.value.varies and not use.is_tensor for use in step.uses):
        return False
    varying = [shape_of(use.value) for use in step.uses if use.value.varies]
    shared = _shared_shapes(step, shape_of)
    rank, name, given = len(varying[0]), step.operator.name, _by_name(step)
    if not rank or any(0 in shape for shape in varying + shared):
        return False
    if any(len(shape) != rank or shape[0] != varying[0][0] for shape in varying):
        return False
    is_same_for_each_row = all(len(shape) < rank or (len(shape), shape[0]) == (rank, 1) for shape in shared)
    only_first_varies = len(varying) == 1 and _varies(step.template[0])
    if name in _BY_ELEMENT:
        return is_same_for_each_row
    if name in _DENSE:
        is_by_weights = _varies(step.template[0]) and not _varies(step.template[1]) and not given.get("transA")
        return rank == 2 and is_by_weights and is_same_for_each_row
    if name.startswith("ml."):
        return rank == 2 and _sets_each_row_alike(given)
    if name in ("nn.conv", "nn.conv_transpose"):
        # Where Orion departs from ONNX, or on other than two spatial axes, it may read a neighbouring image.
        return only_first_varies and rank == 4 and set(step.departures) <= {LOST_CONSTANT, ONE_STEP}
    if name in _ALONG_AXES:
        return all(axis % rank != 0 for axis in given.get("axes") or [given.get("axis") or 0])
    if name == "tensor.label_encoder":
        return only_first_varies
    if name in ("tensor.concat", "tensor.qlinear_concat"):
        joined = step.template[0]
        return len(varying) == len(joined) and all(map(_varies, joined)) and given["axis"] > 0
    if name in ("tensor.gather", "tensor.array_feature_extractor") and len(varying) == 1:
        if only_first_varies:
            return bool(given.get("axis", rank - 1))
        return len(shared[0]) == rank == 1  # Each index picks from one list, such as the labels.
    return False


def for_inputs(step: Step, count: int) -> Step:
    """The call for so many joined inputs. Trees consume a base value for each cell, so theirs are repeated."""
    given = _by_name(step)
    if (base := given.get("base_values")) is None:
        return step
    return replace(step, template=list((given | {"base_values": Packed(np.tile(base.codes, count))}).values()))


def needs_no_batch(plan: Plan) -> bool:
    """Whether the calls also work on an input without its batch dimension, as a transpiled program is often given."""
    return all(_needs_no_batch(layer) for layer in plan.layers if any(step.varies for step in layer.steps))


def _needs_no_batch(layer: Layer) -> bool:
    if layer.is_rewritten or len(layer.steps) != 1 or not layer.outputs or not layer.outputs[0].size:
        return False
    (step,), shape = layer.steps, _planned_shape(layer.outputs[0])
    if step.operator.name in _BY_ELEMENT:
        fits = all(use.value.shape == shape for use in step.uses if use.value.varies)
    elif step.operator.name in _DENSE:
        fits = all(use.value.shape == shape for use in step.template[2:] if _varies(use))
    else:
        fits = step.operator.name == "nn.softmax" and step.template[1] < 0
    has_lower_rank = all(len(shared) < len(shape) for shared in _shared_shapes(step, _planned_shape))
    return fits and len(shape) > 1 and has_lower_rank and can_join(step, _planned_shape)


def _planned_shape(value: Value) -> Shape:
    return tuple(size or 0 for size in value.shape or ())


def _varies(argument: Any) -> bool:
    return isinstance(argument, Use) and argument.value.varies


def _shared_shapes(step: Step, shape_of: Callable[[Value], Shape]) -> list[Shape]:
    """The shapes of the operands that are the same for every input, other than a dense layer's weights."""
    items = list(step.items)[2:] if step.operator.name in _DENSE else step.items
    operands = [item for item in items if isinstance(item, Tensor | Use) and not _varies(item)]
    return [item.shape if isinstance(item, Tensor) else shape_of(item.value) for item in operands]


def _by_name(step: Step) -> dict[str, Any]:
    return dict(zip(step.operator.parameter_names, step.template, strict=True))


def _sets_each_row_alike(given: dict[str, Any]) -> bool:
    """A transform treats a cell that the trees never set differently at the end of the matrix."""
    if given.get("post_transform", "NONE") == "NONE":
        return True
    if "class_ids" in given:
        ids = given["class_ids"].codes
        return len(given["classlabels"]) <= 2 or bool((ids != ids[:1]).any())
    return bool(given.get("n_targets", 1) == 1)
