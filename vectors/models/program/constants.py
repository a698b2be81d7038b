"""The module `weights` of a program: a module for each of the model's tensors and long lists."""

from collections.abc import Sequence
from pathlib import Path

from ops.core.kinds import ListKind
from ops.core.tensor import Tensor
from vectors.cairo.spelling import Names
from vectors.models.weights.writer import child_file, declarations, span_sources, tensor_sources


class Constants:
    """Each method adds a module, and returns the expression that gives its value."""

    def __init__(self, file: Path) -> None:
        self._file, self._names = file, Names(["lib"])
        self._sources: dict[Path, str] = {}
        self._modules: list[str] = []
        self._written: dict[int, tuple[Tensor, str]] = {}
        """By identity, since a plan converts a constant once however many nodes use it."""

    def sources(self) -> dict[Path, str]:
        return self._sources | {self._file: declarations(self._modules)}

    def tensor(self, tensor: Tensor, name: str) -> str:
        if id(tensor) not in self._written:
            file = self._new_file(name)
            self._sources |= tensor_sources(tensor, file)
            self._written[id(tensor)] = tensor, f"weights::{file.stem}::tensor()"
        return self._written[id(tensor)][1]

    def span(self, kind: ListKind, literals: Sequence[str], name: str) -> str:
        file = self._new_file(name)
        self._sources |= span_sources(kind, kind.item, literals, file)
        return f"weights::{file.stem}::span()"

    def _new_file(self, name: str) -> Path:
        self._modules.append(self._names.new(name, "weight"))
        return child_file(self._file, self._modules[-1])
