"""Writing tensors as Cairo source, in the layout of Giza's transpiler."""

import glob
import os
import re
from collections.abc import Mapping
from pathlib import Path

from ops.core.kinds import TensorKind
from ops.core.tensor import Tensor
from ops.core.traits import ORION
from vectors.cairo.write.literals import constant_files
from vectors.cairo.write.source import KEYWORDS, Names, child_file, declarations
from vectors.support.drafts import write_sources
from vectors.support.errors import BadInput
from vectors.support.text import brief

MAX_NUMBERS = 2_000_000
"""The most that are written as Cairo source at once. They take about 100 MB."""


def write_weights(
    tensor: Tensor, path: str | os.PathLike[str], function: str = "tensor", *, force: bool = False
) -> list[Path]:
    """Write a module whose `function` returns the tensor, and return its files.

    A path that does not end in `.cairo` is a folder, for `lib.cairo`. A large tensor's elements go into `chunkN.cairo`,
    where Cairo looks for them: beside `lib.cairo`, or in the folder named after any other file.
    """
    check_size(tensor.size)
    file = _root(path)
    return _write(file.parent, _tensor_files(tensor, file, function), force)


def write_modules(
    tensors: Mapping[str, Tensor], path: str | os.PathLike[str], function: str = "tensor", *, force: bool = False
) -> list[Path]:
    """Write a module for each tensor, named after it, and at `path` one that declares them, as `write_weights` does."""
    check_size(sum(tensor.size for tensor in tensors.values()))
    file, names, sources = _root(path), Names(["lib"]), dict[Path, str]()
    modules = {names.new(text): tensor for text, tensor in tensors.items()}
    for name, tensor in modules.items():
        sources |= _tensor_files(tensor, child_file(file, name), function)
    return _write(file.parent, sources | {file: declarations(modules, "pub mod")}, force)


def check_size(numbers: int) -> None:
    if numbers > MAX_NUMBERS:
        raise BadInput(f"the weights hold {numbers:,} numbers, and at most {MAX_NUMBERS:,} are written as Cairo source")


def _tensor_files(tensor: Tensor, file: Path, function: str) -> dict[Path, str]:
    if (f := tensor.dtype) not in ORION:
        raise BadInput(f"Orion has no tensor of {f}")
    if not re.fullmatch(r"[A-Za-z_]\w*", function, re.ASCII) or function in KEYWORDS:
        raise BadInput(f"{brief(function)} cannot name a Cairo function")
    return constant_files(file, function, TensorKind(f), tensor)


def _root(path: str | os.PathLike[str]) -> Path:
    return Path(path) if Path(path).suffix == ".cairo" else Path(path, "lib.cairo")


def _write(folder: Path, sources: dict[Path, str], force: bool) -> list[Path]:
    chunk_folders = (glob.escape(str(child_file(file, "chunk").parent.relative_to(folder))) for file in sources)
    write_sources(folder, sources, [f"{name}/chunk[0-9]*.cairo" for name in chunk_folders], force=force)
    return list(sources)
