"""What becomes of inputs: of a block of them, and of each one."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import force_setattr

from fixedpoint import CairoPanic, Unsupported
from fixedpoint.formats import FixedFormat
from ops.core.tensor import Tensor, row_of
from vectors.cases.codec import encode_elements, encode_tensor
from vectors.support.errors import BadInput
from vectors.support.text import brief, printable

Output: TypeAlias = Tensor | Any
"""A tensor, or a list of them. The model's file decides which, so a type checker asks for no test before either use."""


@dataclass(frozen=True, eq=False)
class Results:
    """The results of a block of inputs."""

    size: int
    outputs: list[Tensor]
    """Each output, with the inputs along a new first axis. A row means nothing if its input failed."""
    failures: dict[int, tuple[CairoPanic | Unsupported | BadInput, str | None]]
    """For each row that failed, the error and the node at which it stopped. If all did, there are no `outputs`."""
    labels: list[tuple[str, ...]]
    is_single: bool

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator["Result"]:
        if self.failures:
            return map(self._result, range(self.size))
        return map(Result, repeat(self), range(self.size))

    def _result(self, row: int) -> "Result":
        if row not in self.failures:
            return Result(self, row)
        # Each result has its own error. A raised one refers to its caller's results, and the block must not do that.
        error, node = self.failures[row]
        return _Stopped(self, row, copy(error), node)

    @cached_property
    def lines(self) -> list[str]:
        """`str` of each result."""
        columns = map(_shown, self.outputs, self.labels)
        lines = list(map(" ".join, zip(*columns, strict=True))) or [""] * self.size
        for row, (error, node) in self.failures.items():
            what = "panic" if isinstance(error, CairoPanic) else "unsupported"
            what = "refused" if isinstance(error, BadInput) else f"{what} at node {brief(node)}"
            lines[row] = printable(f"{what}: {error}")
        return lines

    def to_json(self) -> list[dict[str, Any]]:
        rows = zip(*map(_encoded, self.outputs), strict=True) if self.outputs else repeat([], self.size)
        answers = [{"ok": row[0] if self.is_single and row else list(row)} for row in rows]
        return [self._result(row).to_json() if row in self.failures else answer for row, answer in enumerate(answers)]


# The garbage collector would take longer over many results than the model does, so it is not told of them.
class Result(msgspec.Struct, frozen=True, gc=False):
    """What Orion does with one input: one of `ok`, `panic`, `unsupported` and `refused` is set.

    It is a row of its block's results, and makes its tensors when it is asked for them.
    """

    _results: Results
    _row: int
    _error: Exception | None = None
    node: str | None = None
    """The node at which the run stopped."""
    _ok: Output = None

    @property
    def ok(self) -> Output:
        """The output, or a list if the model has several."""
        if self._ok is None and self._error is None:
            outputs, row = self._results.outputs, self._row
            ok = row_of(outputs[0], row) if self._results.is_single else [row_of(each, row) for each in outputs]
            force_setattr(self, "_ok", ok)
        return self._ok

    @property
    def panic(self) -> CairoPanic | None:
        return self._error if isinstance(self._error, CairoPanic) else None

    @property
    def unsupported(self) -> str | None:
        return str(self._error) if isinstance(self._error, Unsupported) else None

    @property
    def refused(self) -> BadInput | None:
        """A number in the input is missing or does not fit the type, so Orion could not be given it."""
        return self._error if isinstance(self._error, BadInput) else None

    @property
    def labels(self) -> tuple[tuple[str, ...], ...]:
        """For each output that is text in ONNX, the labels whose positions it holds."""
        return tuple(self._results.labels)

    def unwrap(self) -> Output:
        """The output. Raises what stopped the run, with a note that names the node."""
        if self._error is None:
            return self.ok
        if not self.refused:
            self._error.__notes__ = [f"at node {brief(self.node)}"]
        raise self._error

    def to_json(self) -> dict[str, Any]:
        if (ok := self.ok) is not None:
            return {"ok": encode_tensor(ok) if isinstance(ok, Tensor) else list(map(encode_tensor, ok))}
        if self.panic:
            return {"panic": self.panic.message}
        return {"refused": str(self.refused)} if self.refused else {"unsupported": self.unsupported}

    def __str__(self) -> str:
        return self._results.lines[self._row]

    def __repr__(self) -> str:
        fields = (f"{name}={getattr(self, name)!r}" for name in ("ok", "panic", "unsupported", "refused", "node"))
        return f"Result({', '.join(fields)})"

    def _compared(self) -> tuple[object, ...]:
        return self.ok, self.node, str(self._error)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self._compared() == other._compared()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._compared())


class _Stopped(Result, frozen=True, gc=True):
    """Its error refers back to it once that is raised, so the garbage collector has to know of it."""


def _shown(tensor: Tensor, labels: tuple[str, ...]) -> list[str]:
    """Each row as Python prints a list."""
    if labels:  # A text that the model does not list has the position -1, and is shown as None.
        texts = np.array([*labels, None], object)[tensor.codes]
        return list(map(repr, texts.tolist()))
    if not isinstance(tensor.dtype, FixedFormat):
        return list(map(str, tensor.to_numpy().tolist()))
    # msgspec writes a float's digits as Python does, and much faster. It differs where Python gives an exponent.
    reals = tensor.to_float()
    cells, sizes = reals.astype(object), np.abs(reals)
    has_exponent = ((sizes < 1e-4) & (sizes > 0)) | (sizes >= 1e16)
    distinct, indices = np.unique(reals[has_exponent], return_inverse=True)
    written = np.fromiter((msgspec.Raw(repr(real)) for real in distinct.tolist()), object, len(distinct))
    cells[has_exponent] = written[indices]
    return msgspec.json.Encoder().encode_lines(cells.tolist()).decode().replace(",", ", ").splitlines()


def _encoded(tensor: Tensor) -> list[dict[str, Any]]:
    """Each row as `encode_tensor` gives it."""
    f, (count, *shape) = tensor.dtype, tensor.shape
    elements, size = encode_elements(tensor.codes, f), tensor.size // count
    return [{"dtype": f.name, "shape": shape, "data": elements[row * size : (row + 1) * size]} for row in range(count)]
