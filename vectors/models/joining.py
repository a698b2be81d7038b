"""Which single calls give the same bits for many inputs at once, joined along the first axis.

`stacking` judges a node by its planned shapes. This judges each call of any other node, by the shapes that it meets.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ops.core.tensor import Shape, Tensor
from ops.ml.attributes import Packed
from vectors.models.nodes.elementwise import DIRECT, WITH_ATTRIBUTES
from vectors.models.steps import Step, Use
from vectors.models.values import Value


def _tensor_names(names: str) -> set[str]:
    return {f"tensor.{name}" for name in names.split()}


RESHAPING = _tensor_names("flatten reshape squeeze unsqueeze")
"""These keep the elements as they lie, so one input shows the result for all."""

_BY_ELEMENT = {*DIRECT.values(), *(name for name, *_ in WITH_ATTRIBUTES.values())}
_BY_ELEMENT |= _tensor_names("and clip equal max min not or where xor")
_ALONG_AXES = _tensor_names("argmax argmin reduce_l1 reduce_l2 reduce_mean reduce_min reduce_sum reduce_sum_square")


def can_join(step: Step, shape_of: Callable[[Value], Shape]) -> bool:
    """`shape_of` gives a computed value's shape for one input."""
    if any(use.value.varies and not use.is_tensor for use in step.uses):
        return False
    varying = [shape_of(use.value) for use in step.uses if use.value.varies]
    shared = [item.shape for item in step.items if isinstance(item, Tensor)]
    shared += [shape_of(use.value) for use in step.uses if not use.value.varies]
    rank, name, given = len(varying[0]), step.operator.name, _by_name(step)
    if not rank or any(0 in shape or (len(shape), shape[:1]) != (rank, varying[0][:1]) for shape in varying):
        return False
    if name in _BY_ELEMENT:
        return all(len(shape) < rank or (len(shape), shape[0]) == (rank, 1) for shape in shared)
    if name.startswith("ml."):
        return rank == 2 and _sets_each_row_alike(given)
    if name in ("nn.conv", "nn.conv_transpose"):
        # Where Orion departs from ONNX, or on other than two spatial axes, it may read a neighbouring image.
        by_weights = len(varying) == 1 and isinstance(given["X"], Use) and given["X"].value.varies
        return by_weights and rank == 4 and not step.departures
    if name == "nn.gemm":
        rows, weights = (isinstance(given[part], Use) and given[part].value.varies for part in "AB")
        bias = given["C"]
        shape = shape_of(bias.value) if isinstance(bias, Use) else bias.shape if bias is not None else ()
        bias_fits = len(varying) == 2 or len(shape) < 2 or shape[0] == 1
        return rank == 2 and rows and not weights and not given["transA"] and bias_fits
    if name in _ALONG_AXES:
        axes = given.get("axes") or [given.get("axis") or 0]
        return all(axis % rank for axis in axes)
    if name == "tensor.concat":
        return not shared and given["axis"] > 0
    if name in ("tensor.gather", "tensor.array_feature_extractor") and len(varying) == 1:
        if isinstance(given["self"], Use) and given["self"].value.varies:
            return bool(given.get("axis", rank - 1))
        return len(shared[0]) == rank == 1  # each index picks from one list, as of labels
    return False


def for_inputs(step: Step, count: int) -> Step:
    """The call for so many joined inputs. Trees consume a base value for each cell, so theirs are repeated."""
    given = _by_name(step)
    if (base := given.get("base_values")) is None:
        return step
    return replace(step, template=list((given | {"base_values": Packed(np.tile(base.codes, count))}).values()))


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
