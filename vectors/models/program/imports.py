"""The `use` lines of a Cairo module."""

from collections.abc import Iterable


class Imports:
    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._paths: dict[str, str] = {}
        self.add(paths)

    def add(self, paths: Iterable[str]) -> None:
        """A path may end in several names, as in `tensor::{A, B}`."""
        for path in paths:
            module, _, names = path.rpartition("::")
            for name in names.strip("{}").split(", "):
                self.name(f"{module}::{name}")

    def name(self, path: str) -> str:
        """The last word of a path, unless another path has it: each of Orion's ML models has its own enums."""
        name = path.rpartition("::")[2]
        return name if self._paths.setdefault(name, path) == path else path

    def __str__(self) -> str:
        return "".join(f"use {path};\n" for path in sorted(self._paths.values()))
