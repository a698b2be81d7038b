"""What becomes of one input."""

from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import CairoPanic, Unsupported
from fixedpoint.formats import FixedFormat
from ops.core.tensor import Tensor
from vectors.cases.codec import encode_tensor
from vectors.support.errors import BadInput
from vectors.support.text import brief, printable

Output: TypeAlias = Tensor | Any
"""A tensor, or a list of them. The model's file decides which, so a type checker asks for no test before either use."""


@dataclass(frozen=True)
class Result:
    """What Orion does with one input: one of `ok`, `panic`, `unsupported` and `refused` is set."""

    ok: Output = None
    """The output, or a list if the model has several."""
    panic: CairoPanic | None = None
    unsupported: str | None = None
    refused: BadInput | None = None
    """A number in the input does not fit the type, so Orion could not be given it."""
    node: str | None = None
    """The node at which the run stopped."""
    labels: tuple[tuple[str, ...], ...] = field(default=(), repr=False, compare=False)
    """For each output that is text in ONNX, the labels whose positions it holds. `str` shows them."""

    @classmethod
    def of(cls, error: CairoPanic | Unsupported | BadInput, node: str | None) -> "Result":
        if isinstance(error, BadInput):
            return cls(refused=error)
        return cls(panic=error, node=node) if isinstance(error, CairoPanic) else cls(unsupported=str(error), node=node)

    def unwrap(self) -> Output:
        """The output. Raises what stopped the run, with a note that names the node."""
        if self.ok is not None:
            return self.ok
        if self.refused:
            raise self.refused
        error = self.panic or Unsupported(self.unsupported)
        error.add_note(f"at node {brief(self.node)}")
        raise error

    def to_json(self) -> dict[str, Any]:
        if self.ok is not None:
            return {"ok": encode_tensor(self.ok) if isinstance(self.ok, Tensor) else list(map(encode_tensor, self.ok))}
        if self.refused:
            return {"refused": str(self.refused)}
        return {"panic": self.panic.message} if self.panic else {"unsupported": self.unsupported}

    def __str__(self) -> str:
        if self.ok is not None:
            tensors = [self.ok] if isinstance(self.ok, Tensor) else self.ok
            return " ".join(_shown(*pair) for pair in zip_longest(tensors, self.labels))
        if self.refused:
            return f"refused: {self.refused}"
        what = "panic" if self.panic else "unsupported"
        return printable(f"{what} at node {brief(self.node)}: {self.panic or self.unsupported}")


def _shown(tensor: Tensor, labels: tuple[str, ...] | None) -> str:
    if labels:
        return str(np.array(labels, object)[tensor.codes.ravel()].reshape(tensor.shape).tolist())
    return str((tensor.to_float() if isinstance(tensor.dtype, FixedFormat) else tensor.to_numpy()).tolist())
