"""How far a node's input is from one on which it panics. Orion itself is asked, with that input scaled."""

from dataclasses import dataclass, replace
from math import ceil, inf, log2
from typing import NamedTuple

import numpy as np

from fixedpoint import CairoPanic, Format, Unsupported
from fixedpoint.formats import FixedFormat
from ops.core.tensor import Tensor, wrap
from vectors.models.onnx.graph import Array
from vectors.models.onnx.values import Value, tensor_of
from vectors.models.plan.departures import DEPARTURES
from vectors.models.plan.steps import Layer
from vectors.models.run.batch import Batch
from vectors.support.bisection import last_where

_FINE, _COARSE = 2**-11, 2**-4  # A margin is found to within this many bits.
_LARGE = 4096  # A node with more elements than this is slow to try, so its margin is found only coarsely.
_SUMS_OF_PRODUCTS = ("tensor.matmul", "nn.gemm", "nn.conv", "nn.conv_transpose")
_MOST_PAIRS = 1 << 16  # A sum of products is large once its input's size times its output's passes this.


class Margin(NamedTuple):
    bits: float
    """How often the input could double before the node panics. It is negative if it must halve to pass."""
    limit: float
    """The input's element of the largest magnitude, at that point."""


def room(f: Format, largest: float) -> float:
    """How often a magnitude could double and still fit."""
    return log2((f.high + 1) / (f.one if isinstance(f, FixedFormat) else 1)) - log2(largest)


class Probes:
    """The inputs that press one node hardest: the highest, the lowest, the largest in sum, and one that panics."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[float, _Probe]] = {}
        self._has_panicked = False

    def add(self, layer: Layer, batch: Batch, reached: Array, panicked: list[int]) -> None:
        self._has_panicked |= bool(panicked)
        made = {value for step in layer.steps for value in step.results}
        used = [use.value for step in layer.steps for use in step.uses if (use.value.source or use.value) not in made]
        reals = [value for value in used if value.varies and value.is_real]
        if not (reals and (rows := np.flatnonzero(reached)).size and _is_worth_trying(layer, reals[0])):
            return
        numbers = np.hstack([batch.joined(rows, value).to_float().reshape(len(rows), -1) for value in reals])
        if not numbers.size:
            return
        scores = {"highest": numbers.max(1), "lowest": -numbers.min(1), "sum": np.abs(numbers).sum(1)}
        if panicked:
            scores["panic"] = np.where(np.isin(rows, panicked), np.abs(numbers).max(1), -inf)
        probes: dict[int, _Probe] = {}
        for reason, score in scores.items():
            row = int(rows[best := score.argmax()])
            if score[best] > self._kept.get(reason, (0,))[0]:
                if row not in probes:
                    peak = float(numbers[best, np.abs(numbers[best]).argmax()])
                    tensors = {value.source or value: _copy(batch.tensor(row, value)) for value in used}
                    probes[row] = _Probe(layer, tensors, {v.source or v for v in reals}, peak, row in panicked)
                self._kept[reason] = float(score[best]), probes[row]

    def margin(self, below: float = inf) -> Margin | None:
        """The least margin, if one is less than `below`. `None` too where size is not what makes the node panic."""
        probes = list(dict.fromkeys(probe for _, probe in self._kept.values()))
        # A scaled input must still fit the type.
        least, below = None, min([below, *(probe.room - _FINE for probe in probes)])
        for probe in (probe for probe in probes if probe.has_panicked == self._has_panicked):
            least = probe.margin(least.bits if least else below) or least
        return least


@dataclass(eq=False)
class _Probe:
    """What one input brought to a node."""

    layer: Layer
    tensors: dict[Value, Tensor]
    scaled: set[Value]
    peak: float
    has_panicked: bool

    @property
    def format(self) -> Format:
        return self.tensors[next(iter(self.scaled))].dtype

    @property
    def room(self) -> float:
        return room(self.format, abs(self.peak))

    def margin(self, below: float) -> Margin | None:
        elements = sum(value.size or 0 for value in self.layer.outputs)
        precision = _COARSE if elements > _LARGE else _FINE
        if self.has_panicked:  # The search runs from one raw step up to the input's own size.
            passes, panics = self.room - log2(self.format.high + 1), min(0.0, below)
        else:
            passes, panics = 0.0, below
        if panics <= passes or not self._panics(panics) or (self.has_panicked and self._panics(passes)):
            return None
        steps = 2 ** max(ceil(log2((panics - passes) / precision)), 0)
        step = (panics - passes) / steps
        bits = passes + step * last_where(lambda taken: not self._panics(passes + step * taken), 0, steps)
        return Margin(bits, self.peak * 2 ** (bits + step))

    def _panics(self, bits: float) -> bool:
        tensors = dict(self.tensors)
        try:
            for value in self.scaled if bits else ():
                f, numbers = tensors[value].dtype, tensors[value].to_float() * 2**bits
                tensors[value] = tensor_of(numbers if isinstance(f, FixedFormat) else np.trunc(numbers), f, "truncate")
            for step in self.layer.steps:
                # The copy of the step starts with every note, so this trial adds none to the model's.
                results = replace(step, departures=DEPARTURES).run(lambda value: tensors[value.source or value])
                tensors.update(zip(step.results, results, strict=True))
        except CairoPanic:
            return True
        except (Unsupported, ValueError):
            pass
        return False


def _is_worth_trying(layer: Layer, given: Value) -> bool:
    """A large sum of products is slow near its overflow, and its headroom tells where that is."""
    if any(value.size is None for value in layer.outputs):
        return False
    is_large = (given.size or 0) * (layer.outputs[0].size or 0) > _MOST_PAIRS
    return not (is_large and any(step.operator.name in _SUMS_OF_PRODUCTS for step in layer.steps))


def _copy(tensor: Tensor) -> Tensor:
    """A view would keep its whole batch alive, and a copy does not."""
    return wrap(tensor.codes.copy(), tensor.dtype)
