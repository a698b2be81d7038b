"""How often a model gives the user's own answers or, for a regression, how far from them it is."""

from typing import Any

import numpy as np

from vectors.models.inputs.blocks import Block
from vectors.models.inputs.cells import UNKNOWN, number_of, position_finder
from vectors.models.onnx.graph import Array
from vectors.models.onnx.texts import MOVERS
from vectors.models.onnx.values import Value
from vectors.models.plan.plan import Plan
from vectors.models.report.figures import Score, TargetFigures
from vectors.support.errors import BadInput
from vectors.support.text import brief


class Scorer:
    """The answer is the model's label, or else the place of its largest score, or else its one number."""

    def __init__(self, labels: dict[str, tuple[str, ...]]) -> None:
        self._labels, self._is_probability = labels, False
        self._targets: list[Array] = []
        self._answers: dict[str, list[Array]] = {}
        """For each type, the answers above their targets."""

    def start(self, plan: Plan, block: Block) -> None:
        """Read a block's targets. `output` is then the value to `add` for each type."""
        if block.targets is None:
            raise BadInput("this input has no target", "--target", block.place(0))
        outputs = sorted((value for value in plan.outputs if value.size), key=lambda value: not value.is_label)
        if not (outputs := [value for value in outputs if value.size == 1 or not value.is_label]):
            raise BadInput("the model gives neither one label nor scores; choose a value with --output", "--target")
        self.output, self._is_probability = outputs[0], _is_probability(plan, outputs[0])
        self._targets.append(np.array([self._number(block, row, cell) for row, cell in enumerate(block.targets)]))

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
        targets, size = self._targets[-1][ran], self.output.size or 0
        rows = outputs.reshape(len(targets), -1 if len(targets) else size)
        pairs = np.stack([rows.argmax(1) if rows.shape[1] > 1 else rows[:, 0], targets])
        self._answers.setdefault(dtype, []).append(pairs[:, np.isfinite(pairs).all(0)])

    def finished(self) -> TargetFigures:
        targets = np.concatenate(self._targets)
        if not (known := targets[~np.isnan(targets)]).size:
            raise BadInput("no input has a target", "--target")
        if (labels := self._labels.get(self.output.name)) and (known == UNKNOWN).all():
            raise BadInput(f"no target is one of the model's labels, {brief(list(labels))}", "--target")
        scores = [self._score(dtype, np.hstack(pairs), known) for dtype, pairs in self._answers.items()]
        return TargetFigures(self.output.name, len(known), len(targets) - len(known), scores)

    def _score(self, dtype: str, pairs: Array, known: Array) -> Score:
        answers, targets = pairs
        score = Score(dtype, len(known) - len(answers))
        if self.output.is_label or self.output.size != 1:
            score.accuracy = int((answers == targets).sum()) / len(known)
            return score
        if self._is_probability and np.isin(known, (0, 1)).all():
            score.accuracy = int(((answers > 0.5) == targets).sum()) / len(known)
        if len(errors := np.abs(answers - targets)):
            score.mean_error, score.rms_error = float(errors.mean()), float(np.sqrt(np.square(errors).mean()))
        return score


def _is_probability(plan: Plan, value: Value | None) -> bool:
    """Whether a value comes from a sigmoid, through nothing but a change of its shape or its type."""
    for layer in reversed(plan.layers):
        if value in layer.outputs:
            if layer.node.proto.op_type not in (*MOVERS, "Cast", "QuantizeLinear", "DequantizeLinear"):
                return layer.node.op.endswith("Sigmoid") or layer.node.attributes.get("post_transform") == "LOGISTIC"
            value = layer.inputs[0]
    return False
