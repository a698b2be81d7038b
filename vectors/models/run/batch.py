"""Running many inputs through a plan, with the same bits and panics as running each alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fixedpoint import CairoPanic, Unsupported
from fixedpoint.formats import Codes
from ops import limits
from ops.core.tensor import Shape, Tensor, wrap
from vectors.models.onnx.graph import MAX_ELEMENTS, Node
from vectors.models.onnx.values import Value
from vectors.models.plan.plan import RUN_TOO_LARGE, Plan
from vectors.models.plan.steps import Step
from vectors.models.run.joins import MOVING, RESHAPING, can_join, for_inputs
from vectors.support.errors import BadInput

Rows: TypeAlias = NDArray[np.intp]
Piece: TypeAlias = tuple[Rows, list[Codes]]
"""Some inputs of a batch, and for each of a step's results their codes, stacked."""

_PARTS = 8  # When a call on joined inputs panics, they are split into this many parts and run again.


@dataclass(frozen=True)
class InputFailure:
    error: CairoPanic | Unsupported | BadInput
    step: Step | None = None
    """`None` if the input itself does not fit its type."""

    @property
    def node(self) -> Node | None:
        return self.step.node if self.step else None


class Batch:
    """The values of a plan for several inputs. An input that fails takes no part in the later steps.

    `lacks_batch` says that the inputs, and so all values that depend on them, lack the first dimension of their shapes.
    """

    def __init__(
        self, plan: Plan, inputs: Sequence[Codes], failures: dict[int, InputFailure], lacks_batch: bool
    ) -> None:
        self.plan, self.failures, self.lacks_batch = plan, failures, lacks_batch
        self.size = len(inputs[0])
        self._columns = dict(zip(plan.inputs, inputs, strict=True))
        self._elements_left = MAX_ELEMENTS
        for layer in plan.layers:
            for step in layer.steps:
                self._run(step)

    def live(self) -> Rows:
        rows = np.arange(self.size)
        return np.delete(rows, list(self.failures)) if self.failures else rows

    def column(self, value: Value) -> Codes | None:
        """A value's codes for each input, or `None` if no input came that far. Ignore those of a failed input."""
        if (shared := self.plan.shared.get(value.source or value)) is not None:
            return np.broadcast_to(shared.codes, (self.size, *shared.shape))
        return self._columns.get(value.source or value)

    def tensor(self, row: int, value: Value) -> Tensor:
        value = value.source or value
        assert value.format
        return wrap(self._columns[value][row, ...], value.format) if value.varies else self.plan.shared[value]

    def joined(self, rows: Rows, value: Value) -> Tensor:
        """Several inputs' tensors as one, along the batch dimension."""
        if not value.varies:
            return self.tensor(0, value)
        assert value.format
        column = self._columns[value.source or value]
        part = column[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] < len(rows) else column[rows]
        return wrap(part if self.lacks_batch else part.reshape(prod(part.shape[:2]), *part.shape[2:]), value.format)

    def _run(self, step: Step) -> None:
        if not len(rows := self.live()):
            return
        # The plan could not count the elements of shapes that depend on the data, so they are limited here.
        token = limits.max_elements.set(self._elements_left * len(rows))
        try:
            if not step.varies:
                self._run_shared(step, rows)
            elif len(rows) > 1 and can_join(step, self._shape):
                self._keep(step, self._together(step, rows))
            elif len(rows) > 1 and step.operator.name in RESHAPING:
                self._keep(step, self._reshaped(step, rows))
            elif len(rows) > 1 and step.operator.name in MOVING:
                self._keep(step, self._moved(step, rows))
            else:
                self._keep(step, self._alone(step, rows))
        finally:
            limits.max_elements.reset(token)

    def _shape(self, value: Value) -> Shape:
        """A value's shape for one input, with its batch dimension. Orion's shapes are not always the planned ones."""
        value = value.source or value
        if not value.varies:
            return self.plan.shared[value].shape
        shape = self._columns[value].shape[1:]
        return (1, *shape) if self.lacks_batch else shape

    def _run_shared(self, step: Step, rows: Rows) -> None:
        if not all(value in self.plan.shared for value in step.results):
            tensors = self._attempt(step, partial(self.tensor, 0), rows.tolist())
            self.plan.shared.update(zip(step.results, tensors or (), strict=False))
            self._count_elements(sum(tensor.size for tensor in tensors or ()))

    def _attempt(self, step: Step, fetch: Callable[[Value], Tensor], rows: list[int]) -> list[Tensor] | None:
        try:
            return step.run(fetch)
        except (CairoPanic, Unsupported, BadInput) as error:
            self.failures.update(dict.fromkeys(rows, InputFailure(error.with_traceback(None), step)))
            return None

    def _alone(self, step: Step, rows: Rows) -> list[Piece]:
        """One call for each input."""
        pieces = []
        for row in rows.tolist():
            if tensors := self._attempt(step, partial(self.tensor, row), [row]):
                pieces.append((np.array([row]), [tensor.codes[None] for tensor in tensors]))
        return pieces

    def _together(self, step: Step, rows: Rows) -> list[Piece]:
        """One call for all the inputs. If it panics, they are split until each that panics has run alone."""
        if len(rows) <= 1:
            return self._alone(step, rows)
        try:
            results = for_inputs(step, len(rows)).run(partial(self.joined, rows))
        except (CairoPanic, Unsupported, BadInput):
            parts = np.array_split(rows, min(_PARTS, len(rows)))
        else:
            columns = [tensor.codes for tensor in results]
            if not self.lacks_batch:
                columns = [codes.reshape(len(rows), len(codes) // len(rows), *codes.shape[1:]) for codes in columns]
            return [(rows, columns)]
        return [piece for part in parts for piece in self._together(step, part)]

    def _reshaped(self, step: Step, rows: Rows) -> list[Piece]:
        """The first input's call gives the shape for all, or the panic."""
        use = next(step.uses)
        if use.format is not use.value.format or any(other.value.varies for other in step.uses if other is not use):
            return self._alone(step, rows)
        tensors = self._attempt(step, partial(self.tensor, int(rows[0])), rows.tolist())
        column = self._columns[use.value.source or use.value]
        column = column if len(rows) == self.size else column[rows]
        return [(rows, [column.reshape(len(rows), *tensor.shape)]) for tensor in tensors or ()]

    def _moved(self, step: Step, rows: Rows) -> list[Piece]:
        """One call on the numbers of the elements, if the type can hold those and nothing else varies."""
        f, data = step.dtype, step.template[0] if type(step.template[0]) is list else step.template[:1]
        uses = [use for use in step.uses if use.value.varies]
        if list(map(id, uses)) != list(map(id, data)) or any(use.value.format is not f for use in uses):
            return self._alone(step, rows)
        columns = {use.value: self._columns[use.value.source or use.value][rows] for use in uses}
        elements = np.hstack([column.reshape(len(rows), column[0, ...].size) for column in columns.values()])
        if not 0 < elements.shape[1] <= f.high:
            return self._alone(step, rows)
        numbered, start = {}, 0
        for value, column in columns.items():
            numbered[value] = wrap(np.arange(start, start := start + column[0, ...].size).reshape(column.shape[1:]), f)
        tensors = self._attempt(step, lambda v: numbered[v] if v.varies else self.tensor(0, v), rows.tolist())
        return [(rows, [elements.take(tensor.codes.astype(np.intp), 1)]) for tensor in tensors or ()]

    def _keep(self, step: Step, pieces: list[Piece]) -> None:
        for index, value in enumerate(step.results if pieces else ()):
            parts = [codes[index] for _, codes in pieces]
            column = parts[0] if len(parts) == 1 else np.concatenate(parts)
            if len(column) < self.size:
                survivors, column = column, np.zeros((self.size, *column.shape[1:]), column.dtype)
                column[np.concatenate([rows for rows, _ in pieces])] = survivors
            self._columns[value] = column
            self._count_elements(column.size // self.size)

    def _count_elements(self, elements: int) -> None:
        self._elements_left -= elements
        if self._elements_left < 0:
            raise BadInput(RUN_TOO_LARGE)
