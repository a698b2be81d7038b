"""Whether the rows along a model's open first axis are separate inputs, or one input, such as a sequence.

They are separate only where that is shown: by the list of nodes that keep rows apart, or else by a trial in floats.
Running rows together is always right, so whatever cannot be shown counts as one input.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.formats import BOOL
from vectors.models.onnx.graph import MAX_ELEMENTS, Array, Graph
from vectors.models.onnx.values import Value
from vectors.models.plan import UnsupportedNodes
from vectors.models.plan.plan import Plan
from vectors.models.run.floats import BlendingModel, FloatModel, array_for, keeps_rows_apart
from vectors.support.errors import BadInput

_TRIAL_RANGES = ((-1, 1), (0.1, 1), (-100, 100), (1, 10))  # Each random row is drawn from one of these.
_TRIAL_ELEMENTS = 1 << 16  # A small model is tried on as many rows as make about this much work.
_MOST_ROWS = 100_003
_TAKING_SHAPES = ("Reshape", "Slice", "Expand", "Resize")


def has_separate_rows(graph: Graph, planned: Callable[[int], Plan]) -> bool:
    """Whether each row's result depends on that row alone. `planned` makes the plan for a number of rows."""
    valid_plan = cache(lambda rows: _valid_plan(planned, rows))
    try:
        if (one := valid_plan(1)) is None:
            return False
        varying = [layer for layer in one.layers if any(value and value.varies for value in layer.inputs)]
        reads_shapes = any(node.op in ("Shape", "Size") for node in graph.nodes)
        if not reads_shapes and all(map(keeps_rows_apart, varying)):
            return True
        if valid_plan(2) is None:
            # The model may be written for one row. Any other number that it takes shows as a length in some shape.
            lengths = {size for layer in varying for value in layer.outputs for size in value.shape or () if size}
            return not any(map(valid_plan, lengths - {1}))
        most = max(2, min(_MOST_ROWS, MAX_ELEMENTS // (4 * one.elements)))
        some = min(most, max(5, _TRIAL_ELEMENTS // one.elements_with_weights))
        floats, large = FloatModel(), valid_plan(most)
        if large is None or not _only_grows(floats, one, large, most):
            return False
        with suppress(Unsupported):  # A blend may be no valid operand of a later node, which shows nothing.
            if not _passes_trial(BlendingModel(), one, valid_plan(some), some):
                return False
        return all(_passes_trial(floats, one, valid_plan(count), count) for count in {2, some})
    except (Unsupported, BadInput):
        return False


def _valid_plan(planned: Callable[[int], Plan], rows: int) -> Plan | None:
    """`None` if ONNX does not take so many rows. If only Orion does not, the error passes through."""
    try:
        plan = planned(rows)
    except UnsupportedNodes as error:
        if any(reason.startswith("it is not valid") for *_, reason in error.nodes):
            return None
        raise
    reshaped = ((layer.inputs[0], layer.outputs[0]) for layer in plan.layers if layer.node.op == "Reshape")
    is_valid = all(before is None or before.size in (None, after.size) for before, after in reshaped)
    return plan if is_valid else None  # ONNX's inference accepts a Reshape that changes the size.


def _only_grows(floats: FloatModel, one: Plan, large: Plan, count: int) -> bool:
    """Whether far more rows than a trial can run only make the values larger in proportion.

    This finds a Slice that keeps the first thousand rows, or a threshold that is worked out from their number.
    """
    values, with_rows = _by_name(large), _with_rows(one, large)
    shared = [floats.values_of_one(plan, []) for plan in (one, large)]
    for layer in one.layers:
        results = [value for value in layer.outputs if value.name in with_rows]
        if any(value.size and values.get(value.name, value).size != value.size * count for value in results):
            return False
        # A shape may hold the number of rows, and so may the index of something that a row picks from itself.
        if layer.node.op in _TAKING_SHAPES or all(value.is_label and value.format is not BOOL for value in results):
            continue
        for value in (value for value in layer.inputs if value and not value.varies):
            before, after = array_for(value, shared[0]), array_for(values.get(value.name, value), shared[1])
            if before is not after and not _are_close(np.unique(before), np.unique(after)):
                return False
    return True


def _passes_trial(floats: FloatModel, one: Plan, many: Plan | None, count: int) -> bool:
    """Whether `count` random rows give the same values together as apart."""
    if many is None:
        return False
    values, with_rows = _by_name(many), _with_rows(one, many)
    has_rows = [value.name in with_rows for value in one.inputs]
    drawn = _trial_rows(floats, one)[:count]
    rows = [[new if grows else kept for new, kept, grows in zip(row, drawn[0], has_rows, strict=True)] for row in drawn]
    order = np.random.default_rng(0).permutation(count) % len(rows)
    joined = [np.concatenate([rows[n][i] for n in order]) if grows else rows[0][i] for i, grows in enumerate(has_rows)]
    together, apart = floats.values_of_one(many, joined), [floats.values_of_one(one, row) for row in rows]
    # Inner values count too, since a later node may hide a difference on random rows and show it on real ones.
    inner = [value for layer in one.layers for value in layer.outputs if value.name in with_rows and value.is_real]
    for value in (*one.outputs, *inner):
        got = array_for(values.get(value.name, value), together)
        parts = [array_for(value, known).ravel() for known in apart]
        if value.name not in with_rows and _are_close(got.ravel(), parts[0]):
            continue
        expected = np.concatenate([parts[n] for n in order])
        if value not in one.outputs:  # Its rows may lie along any axis.
            got, expected = np.sort(got, None), np.sort(expected)
        if not _are_close(got.ravel(), expected):
            return False
    return True


def _trial_rows(floats: FloatModel, plan: Plan) -> list[list[Array]]:
    """A column of reals may hold indices, as a table's categories do. Then ONNX has no answer for wide ones."""
    rows = _random_rows(plan, may_be_indices=False)
    outputs = {value.name for value in plan.outputs if value.varies}
    if all(outputs <= floats.values_of_one(plan, row).keys() for row in rows):
        return rows
    return _random_rows(plan, may_be_indices=True)


def _random_rows(plan: Plan, *, may_be_indices: bool) -> list[list[Array]]:
    """Integers may always be indices, so they are only 0 or 1."""
    random, columns = np.random.default_rng(0), []
    for value in plan.inputs:
        shape = tuple(size or 0 for size in value.shape or ())
        bits = random.integers(2, size=(len(_TRIAL_RANGES), *shape))
        bits[1] = 1 - bits[0]  # Equal rows would hide that the model mixes them.
        if not value.is_real:
            columns.append(bits.astype(value.element))
        elif may_be_indices:
            columns.append(bits + random.random(bits.shape))
        else:
            columns.append(np.array([random.uniform(low, high, shape) for low, high in _TRIAL_RANGES]))
    return [[column[row, ...] for column in columns] for row in range(len(_TRIAL_RANGES))]


def _by_name(plan: Plan) -> dict[str, Value]:
    operands = [value for layer in plan.layers for value in (*layer.inputs, *layer.outputs) if value]
    return {value.name: value for value in (*operands, *plan.outputs)}


def _with_rows(one: Plan, many: Plan) -> set[str]:
    """The names of the inputs that have rows, and of all that is computed from them."""
    names = {value.name for value, other in zip(one.inputs, many.inputs, strict=True) if value.shape != other.shape}
    for layer in one.layers:
        if any(value and value.name in names for value in layer.inputs):
            names.update(value.name for value in layer.outputs if value.varies)
    return names


def _are_close(ours: Array, theirs: Array) -> bool:
    """Sums of floats depend a little on how many rows are computed at once."""
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-6, atol=1e-9, equal_nan=True)
