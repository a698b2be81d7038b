"""A block of inputs in Orion's types."""

from contextlib import suppress

import numpy as np

from fixedpoint.formats import NEGATIVE_ZERO, Codes, FixedFormat
from ops.core.tensor import Tensor
from vectors.models.inputs.blocks import Block
from vectors.models.onnx.graph import Array
from vectors.models.onnx.values import tensor_of
from vectors.models.plan.plan import Plan
from vectors.models.run.batch import InputFailure
from vectors.models.run.missing import TRACKED, substitutes
from vectors.support.errors import BadInput
from vectors.support.text import brief

_COMPARING = ("Binarizer", "Equal", "Greater", "Imputer", "LabelEncoder", "Less", "Shrink", "Threshold", "Tree")
"""How the names of the nodes begin that compare real numbers."""


def converted(block: Block, plan: Plan, index: int, failures: dict[int, InputFailure]) -> Codes:
    """One of the model's inputs for every sample. A sample that cannot be given to Orion enters `failures`."""
    part, f, rounding = block.parts[index], plan.inputs[index].format, plan.conversion.rounding
    assert f
    if isinstance(part, Tensor):
        return part.codes
    if plan.inputs[index].is_real and _compares_reals(plan):
        with np.errstate(over="ignore"):  # Infinity is refused below.
            part = part.astype(plan.inputs[index].element)
    with suppress(ValueError):
        return tensor_of(part, f, rounding).codes
    reals = part.reshape(len(block), -1).astype(np.float32 if part.dtype == np.float16 else part.dtype)
    is_tracked = _fill_in(reals, block, plan, index, failures)
    if isinstance(f, FixedFormat):
        may_not_fit = np.abs(reals.astype(float)) >= f.high / f.one / 2
    else:
        may_not_fit = (reals < f.low) | (reals > f.high) | (reals != np.trunc(reals))
    for row in np.flatnonzero(may_not_fit.any(1)).tolist():
        try:
            tensor_of(reals[row], f, rounding)
        except ValueError as error:
            failures.setdefault(row, InputFailure(BadInput(str(error), place=block.place(row))))
            reals[row] = 0
    codes = tensor_of(reals, f, rounding).codes
    return np.where(is_tracked, NEGATIVE_ZERO, codes) if is_tracked.any() else codes


def _compares_reals(plan: Plan) -> bool:
    """Whether inputs must first become the floats that they are declared, so that 1.7 equals a threshold of 1.7."""
    comparing = (layer for layer in plan.layers if layer.node.proto.op_type.startswith(_COMPARING))
    return plan.calls != "literal" and any(x and x.is_real and x.varies for layer in comparing for x in layer.inputs)


def lacks_values(block: Block, plan: Plan) -> Array:
    """Which samples are refused for a missing value."""
    lacks = np.zeros(len(block), bool)
    for index, part in enumerate(block.parts):
        if not isinstance(part, Tensor) and (is_missing := np.isnan(part).reshape(len(block), -1)).any():
            lacks |= (is_missing & np.isnan(substitutes(plan)[index])).any(1)
    return lacks


def _fill_in(reals: Array, block: Block, plan: Plan, index: int, failures: dict[int, InputFailure]) -> Array:
    """Replace each missing number in flat rows, and return where a tree is to see that one is missing."""
    is_missing: Array = np.isnan(reals)
    if not is_missing.any():
        return is_missing
    known = substitutes(plan)[index]
    is_lacking = is_missing & np.isnan(known)
    for row in np.flatnonzero(is_lacking.any(1)).tolist():
        element = int(is_lacking[row].argmax())
        name = block.columns[index][element] if block.columns else f"{brief(plan.inputs[index].name)}[{element}]"
        failures.setdefault(row, InputFailure(BadInput("a value is missing", name, block.place(row))))
    np.copyto(reals, np.where(np.isfinite(known), known, 0), where=is_missing)
    is_missing &= known == TRACKED
    return is_missing
