"""A node in the twin and in ONNX, and how the two differ."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.formats import NEGATIVE_ZERO, FixedFormat
from ops.core.tensor import wrap
from tests.vectors.models.onnx_models import as_list, onnx, onnxruntime_outputs
from tests.vectors.models.random_nodes.drawing import IMPRECISE, PANICKING, Trial
from vectors.models import Model, UnsupportedNodes
from vectors.models.onnx.graph import read_graph
from vectors.models.onnx.reference import evaluator
from vectors.models.onnx.values import format_for, real_format, tensor_of
from vectors.models.plan.departures import DEPARTURES


@dataclass
class Comparison:
    trial: Trial
    expected: list
    result: object = None
    refusal: str = ""
    planned_shapes: list = field(default_factory=list)
    foreseen: set = field(default_factory=set)
    """The notes before the run."""
    notes: set = field(default_factory=set)
    names_guard: bool = False
    """Whether a note says that `--guard` would help."""

    @property
    def fails(self):
        return self.result.ok is None

    @property
    def is_misshapen(self):
        return not self.fails and [t.shape for t in as_list(self.result.ok)] != [a.shape for a in self.expected]

    @property
    def excess(self):
        """By how much an element is further off than rounding explains."""
        worst = 0
        for output, array in zip([] if self.fails else as_list(self.result.ok), self.expected, strict=False):
            if output.size != array.size:
                return np.inf
            true = array.astype(np.float64).ravel()
            if isinstance(output.dtype, FixedFormat):
                rounding = self.trial.error * (self.trial.magnitude + np.abs(true))
            else:
                rounding = 0.999 * (array.dtype.kind == "f")  # an integer type drops a fraction
            worst = (np.abs(output.to_float().ravel() - true) - rounding).max(initial=worst)
        return worst

    @property
    def differs(self):
        return not self.refusal and (self.fails or self.is_misshapen or self.excess > 0)

    @property
    def is_right(self):
        """Whether the result is ONNX's, but for the precision and the panics that the remaining notes allow."""
        if not self.notes <= IMPRECISE.keys() | PANICKING:
            return False
        if self.fails:
            return bool(self.result.panic and self.notes & PANICKING)
        return not self.is_misshapen and self.excess <= sum(IMPRECISE.get(note, 0) for note in self.notes)

    def __str__(self):
        notes = [note.text for note in self.notes]
        return f"{self.trial}\nOrion {self.refusal or self.result}\nONNX {self.expected}\nnotes {notes}"


def reference_outputs(trial):
    """ONNX's reference as `run --report` uses it, or `None` where it has no answer."""
    graph = read_graph(trial.graph)
    (*before, node), arrays = graph.nodes, trial.feeds | graph.weights
    names = [*before[0].proto.input, *node.proto.input[1:]] if before else node.proto.input  # a sequence is spread out
    if node.op == "Unique" and not node.attributes["sorted"] and onnx.__version__.startswith("1.23."):
        return None  # it sorts all the same
    with suppress(Unsupported):
        return evaluator(node)(list(map(arrays.get, names)))


def runtime_outputs(trial):
    """onnxruntime's answer, or `None` where it lacks the type or the opset, or is known to differ."""
    with suppress(Exception):  # its errors have no base class of their own
        return onnxruntime_outputs(trial.graph, trial.feeds) if trial.suits_runtime else None


def compare(trial, **options):
    """`None` if ONNX has no answer, or if that or an input does not fit the type. The options are `Model`'s."""
    if (expected := reference_outputs(trial)) is None and (expected := runtime_outputs(trial)) is None:
        return None
    try:
        given = {
            name: _tensor(array if options.get("literal") else _unsigned_zeros(array), trial)
            for name, array in trial.feeds.items()
        }
        for array in expected:
            _tensor(np.trunc(array * 1.01) if array.dtype.kind == "f" else array, trial)
    except ValueError:
        return None
    try:
        model = Model(trial.graph, trial.dtype, trial.rounding, **options)
    except UnsupportedNodes as refusal:
        return Comparison(trial, expected, refusal=str(refusal))
    plan, foreseen = model.plan(tuple(array.shape for array in trial.feeds.values())), _notes(model.departures)
    (result,) = model.run_all([given])
    # A computed index that turns out negative is refused only now, and so is a search beyond Orion's limit.
    reason = result.unsupported or str(result.refused)
    refusal = reason if re.search("operator takes|try --guard", reason) else ""
    shapes = [None if value.size is None else value.shape for value in plan.outputs]
    names_guard = any("--guard" in sentence for sentence in model.departures)
    return Comparison(trial, expected, result, refusal, shapes, foreseen, _notes(model.departures), names_guard)


def _notes(sentences):
    return {note for note in DEPARTURES if any(note.text in sentence for sentence in sentences)}


def _unsigned_zeros(array):
    """No real number becomes negative zero on its way into a model."""
    return np.where(array == 0, np.zeros_like(array), array)


def _tensor(array, trial):
    """A negative zero stays one, as if an earlier node had made it."""
    tensor = tensor_of(array, format_for(array.dtype, real_format(trial.dtype)), trial.rounding)
    if not isinstance(tensor.dtype, FixedFormat):
        return tensor
    return wrap(np.where((array == 0) & np.signbit(array), NEGATIVE_ZERO, tensor.codes), tensor.dtype)
