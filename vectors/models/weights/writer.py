"""Writing tensors and long lists as Cairo source, in the layout of Giza's transpiler."""

import glob
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ops.core.kinds import ElementKind, Kind, TensorKind
from ops.core.tensor import Tensor
from ops.core.traits import ORION
from vectors.cairo.calls import type_name, type_paths
from vectors.cairo.spelling import KEYWORDS, Names, element_literal
from vectors.support.drafts import write_sources
from vectors.support.errors import BadInput
from vectors.support.text import brief

CHUNK = 1000
"""Elements in one function, as in Giza's files."""
_SHORT = 20  # statements


def write_weights(
    tensor: Tensor, path: str | os.PathLike[str], function: str = "tensor", *, force: bool = False
) -> list[Path]:
    """Write a module whose `function` returns the tensor, and return its files.

    A path that does not end in `.cairo` is a folder, for `lib.cairo`. A large tensor's elements go into `chunkN.cairo`,
    where Cairo looks for them: beside `lib.cairo`, or in the folder named after any other file.
    """
    file = _root(path)
    return _write(file.parent, tensor_sources(tensor, file, function), force)


def write_modules(
    tensors: Mapping[str, Tensor], path: str | os.PathLike[str], function: str = "tensor", *, force: bool = False
) -> list[Path]:
    """Write a module for each tensor, named after it, and at `path` one that declares them, as `write_weights` does."""
    file, names, sources = _root(path), Names(["lib"]), dict[Path, str]()
    modules = {names.new(text): tensor for text, tensor in tensors.items()}
    for name, tensor in modules.items():
        sources |= tensor_sources(tensor, child_file(file, name), function)
    return _write(file.parent, sources | {file: declarations(modules)}, force)


def child_file(file: Path, name: str) -> Path:
    """Where Cairo looks for a module that `file` declares."""
    return (file.parent if file.name == "lib.cairo" else file.with_suffix("")) / f"{name}.cairo"


def declarations(modules: Iterable[str]) -> str:
    return "".join(f"pub mod {name};\n" for name in modules)


def tensor_sources(tensor: Tensor, file: Path, function: str = "tensor") -> dict[Path, str]:
    """The files of a module whose `function` returns the tensor."""
    if (f := tensor.dtype) not in ORION:
        raise BadInput(f"Orion has no tensor of {f}")
    if not re.fullmatch(r"[A-Za-z_]\w*", function, re.ASCII) or function in KEYWORDS:
        raise BadInput(f"{brief(function)} cannot name a Cairo function")
    sources, statements = _filling(file, ElementKind(f), [element_literal(c, f) for c in tensor.codes.ravel().tolist()])
    shape = f"let shape: Array<usize> = array!{list(tensor.shape)};"
    statements = [shape, *statements, "Tensor { shape: shape.span(), data: data.span() }"]
    return sources | {file: _module(sources, function, TensorKind(f), statements)}


def span_sources(kind: Kind, item: Kind, literals: Sequence[str], file: Path) -> dict[Path, str]:
    """The files of a module whose function `span` returns a list of some literals."""
    sources, statements = _filling(file, item, literals)
    return sources | {file: _module(sources, "span", kind, [*statements, "data.span()"])}


def _root(path: str | os.PathLike[str]) -> Path:
    return Path(path) if Path(path).suffix == ".cairo" else Path(path, "lib.cairo")


def _write(folder: Path, sources: dict[Path, str], force: bool) -> list[Path]:
    chunk_folders = (glob.escape(str(child_file(file, "chunk").parent.relative_to(folder))) for file in sources)
    write_sources(folder, sources, [f"{name}/chunk[0-9]*.cairo" for name in chunk_folders], force=force)
    return list(sources)


def _filling(file: Path, item: Kind, literals: Sequence[str]) -> tuple[dict[Path, str], list[str]]:
    """The files of any chunks, and the statements that make the array `data`."""
    array, appends = f"Array<{type_name(item)}>", [f"data.append({literal});" for literal in literals]
    declaration = f"let mut data: {array} = array![];"
    if len(appends) <= CHUNK:
        return {}, [declaration, *appends]
    chunks = {
        child_file(file, f"chunk{start // CHUNK}"): _imports(item)
        + _function(f"compute(ref data: {array})", appends[start : start + CHUNK])
        for start in range(0, len(appends), CHUNK)
    }
    return chunks, [declaration, *(f"{chunk.stem}::compute(ref data);" for chunk in chunks)]


def _module(chunks: Iterable[Path], function: str, result: Kind, statements: list[str]) -> str:
    modules = "".join(f"mod {chunk.stem};\n" for chunk in chunks)
    return modules + _imports(result) + _function(f"{function}() -> {type_name(result)}", statements)


def _imports(kind: Kind) -> str:
    return "".join(f"use {path};\n" for path in sorted(type_paths(kind)))


def _function(signature: str, statements: list[str]) -> str:
    """A function can address only 2^15 cells. Those of a long one would count toward its caller's limit too."""
    is_long = len(statements) > _SHORT
    body = "".join(f"    {line}\n" for line in ["core::internal::revoke_ap_tracking();"] * is_long + statements)
    return "\n" + "#[inline(never)]\n" * is_long + f"pub fn {signature} {{\n{body}}}\n"
