"""How often a model gives the user's own answers or, for a regression, how far from them it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np
from msgspec import Struct

from vectors.models.inputs.blocks import Block
from vectors.models.inputs.cells import UNKNOWN, number_of, position_finder
from vectors.models.onnx.graph import Array
from vectors.models.onnx.texts import MOVERS
from vectors.models.onnx.values import Value
from vectors.models.plan.plan import Plan
from vectors.support.errors import BadInput
from vectors.support.text import aligned, brief, plural, printable


class Score(Struct):
    dtype: str
    """It is `float` for the float model."""
    failed: int
    """The inputs that panic or are refused. Each counts as wrong, and has no error."""
    accuracy: float | None
    mean_error: float | None
    rms_error: float | None


class TargetFigures(Struct):
    """One of the model's outputs against the targets."""

    output: str
    inputs: int
    """The inputs that have a target."""
    without_target: int
    scores: list[Score]

    def __str__(self) -> str:
        heading = printable(f"{brief(self.output)} against the targets of {plural(self.inputs, 'input')}")
        if self.without_target:
            heading += f", leaving out {self.without_target} with no target"
        columns = [["type", *(s.dtype for s in self.scores)], ["failed", *(str(s.failed) for s in self.scores)]]
        for name, form in (("accuracy", ".2%"), ("mean_error", ".6g"), ("rms_error", ".6g")):
            if any(cells := [None if (x := getattr(s, name)) is None else format(x, form) for s in self.scores]):
                columns.append([name.replace("_", " "), *(cell or "-" for cell in cells)])
        return "\n".join([heading, *aligned(list(zip(*columns, strict=True)))])


@dataclass
class _Tally:
    ran: int = 0
    right: int = 0
    errors: float = 0.0
    squares: float = 0.0


class Scorer:
    """The answer is the model's label, or else the place of its largest score, or else its one number."""

    def __init__(self, labels: dict[str, tuple[str, ...]]) -> None:
        self._labels, self._tallies = labels, dict[str, _Tally]()
        self._targets, self._inputs, self._without_target = np.empty(0), 0, 0
        self._has_classes, self._meets_a_label = True, False

    def start(self, plan: Plan, block: Block) -> None:
        """Read a block's targets. `output` is then the value to `add` for each type."""
        if block.targets is None:
            raise BadInput("this input has no target", "--target", block.place(0))
        outputs = sorted((value for value in plan.outputs if value.size), key=lambda value: not value.is_label)
        if not (outputs := [value for value in outputs if value.size == 1 or not value.is_label]):
            raise BadInput("the model gives neither one label nor scores; choose a value with --output", "--target")
        self.output = outputs[0]
        self._targets = np.array([self._number(block, row, cell) for row, cell in enumerate(block.targets)])
        known = self._targets[~np.isnan(self._targets)]
        self._inputs += len(known)
        self._without_target += len(block) - len(known)
        self._meets_a_label |= bool((known != UNKNOWN).any())
        if self._is_real:
            self._has_classes &= _is_probability(plan, self.output) and bool(np.isin(known, (0, 1)).all())

    @property
    def _is_real(self) -> bool:
        return self.output.size == 1 and not self.output.is_label

    def _number(self, block: Block, row: int, cell: Any) -> float:
        if labels := self._labels.get(self.output.name):
            return position_finder(labels)(cell)
        try:
            number, count = number_of(cell), self.output.size or 0
            if np.isinf(number) or (count > 1 and not (np.isnan(number) or number in range(count))):
                expected = f"a class from 0 to {count - 1}, one for each score" if count > 1 else "a finite number"
                raise BadInput(f"expected {expected}, got {number:g}")
        except BadInput as error:
            raise BadInput(error.problem, "--target", block.place(row)) from None
        return number

    def add(self, dtype: str, outputs: Array, ran: Array) -> None:
        """`outputs` has a row for each input that `ran`."""
        tally, targets = self._tallies.setdefault(dtype, _Tally()), self._targets[ran]
        if not len(targets):
            return
        rows = outputs.reshape(len(targets), -1)
        answers = rows.argmax(1) if rows.shape[1] > 1 else rows[:, 0].astype(float)
        counts = ~np.isnan(targets) & np.isfinite(answers)
        answers, targets = answers[counts], targets[counts]
        tally.ran += len(answers)
        tally.right += int(((answers > 0.5 if self._is_real else answers) == targets).sum())
        tally.errors += float(np.abs(answers - targets).sum())
        tally.squares += float(np.square(answers - targets).sum())

    def finished(self) -> TargetFigures:
        if not self._inputs:
            raise BadInput("no input has a target", "--target")
        if (labels := self._labels.get(self.output.name)) and not self._meets_a_label:
            raise BadInput(f"no target is one of the model's labels, {brief(list(labels))}", "--target")
        scores = [self._score(dtype, tally) for dtype, tally in self._tallies.items()]
        return TargetFigures(self.output.name, self._inputs, self._without_target, scores)

    def _score(self, dtype: str, tally: _Tally) -> Score:
        accuracy = tally.right / self._inputs if self._has_classes else None
        errors: Sequence[float | None] = (None, None)
        if self._is_real and tally.ran:
            errors = tally.errors / tally.ran, sqrt(tally.squares / tally.ran)
        return Score(dtype, self._inputs - tally.ran, accuracy, *errors)


def _is_probability(plan: Plan, value: Value | None) -> bool:
    """Whether a value comes from a sigmoid, through nothing but a change of its shape or its type."""
    for layer in reversed(plan.layers):
        if value in layer.outputs:
            if layer.node.proto.op_type not in (*MOVERS, "Cast", "QuantizeLinear", "DequantizeLinear"):
                return layer.node.op.endswith("Sigmoid") or layer.node.attributes.get("post_transform") == "LOGISTIC"
            value = layer.inputs[0]
    return False
