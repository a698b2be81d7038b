"""Writing tensors as Cairo source, in the layout of Giza's transpiler."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from fixedpoint.formats import FixedFormat, magnitude
from ops.core.kinds import ElementKind, TensorKind
from ops.core.tensor import Tensor
from ops.core.traits import ORION
from vectors.cairo.calls import element_name, type_paths
from vectors.errors import BadInput, brief
from vectors.files.replacing import write_sources

CHUNK = 1000
"""Elements in one function, as in Giza's files."""

_KEYWORDS = (
    "as break const continue do dyn else enum extern false fn for hint if impl implicits in let loop macro match mod "
    "move mut nopanic of pub ref return self static static_assert struct super trait true try type typeof unsafe use "
    "where while with yield _"
)


def _module_name(text: str) -> str:
    name = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_").lower()[:100]
    return name if name[:1].isalpha() and name not in (*_KEYWORDS.split(), "lib", "core", "orion") else f"node_{name}"


def write_weights(
    tensor: Tensor, path: str | os.PathLike[str], function: str = "tensor", *, force: bool = False
) -> list[Path]:
    """Write a module whose `function` returns the tensor, and return its files.

    A path that does not end in `.cairo` is a folder, for `lib.cairo`. A large tensor's elements go into `chunkN.cairo`,
    where Cairo looks for them: beside `lib.cairo`, or in the folder named after any other file.
    """
    file = Path(path) if Path(path).suffix == ".cairo" else Path(path, "lib.cairo")
    return _write(file.parent, _sources(tensor, file, function), force)


def write_modules(
    tensors: Mapping[str, Tensor], folder: str | os.PathLike[str], function: str = "tensor", *, force: bool = False
) -> list[Path]:
    """Write a module for each tensor, named after it, and a `lib.cairo` of them all."""
    sources, names = dict[Path, str](), dict[str, None]()
    for number, (text, tensor) in enumerate(tensors.items()):
        name = _module_name(text)
        while name in names:
            name += f"_{number}"
        names[name] = None
        sources |= _sources(tensor, Path(folder, f"{name}.cairo"), function)
    sources[Path(folder, "lib.cairo")] = "".join(f"pub mod {name};\n" for name in names)
    return _write(Path(folder), sources, force)


def _sources(tensor: Tensor, file: Path, function: str) -> dict[Path, str]:
    if tensor.dtype not in ORION:
        raise BadInput(f"Orion has no tensor of {tensor.dtype}")
    if not re.fullmatch(r"[A-Za-z_]\w*", function, re.ASCII) or function in _KEYWORDS.split():
        raise BadInput(f"{brief(function)} cannot name a Cairo function")
    return {_chunk_folder(file) / f"{name}.cairo" if name else file: text for name, text in _modules(tensor, function)}


def _chunk_folder(file: Path) -> Path:
    return file.parent if file.name == "lib.cairo" else file.with_suffix("")


def _write(folder: Path, sources: dict[Path, str], force: bool) -> list[Path]:
    chunk_folders = (glob.escape(str(_chunk_folder(file).relative_to(folder))) for file in sources)
    write_sources(folder, sources, [f"{name}/chunk[0-9]*.cairo" for name in chunk_folders], force=force)
    return list(sources)


def _modules(tensor: Tensor, function: str) -> Iterator[tuple[str, str]]:
    """Each chunk's name and source, then the main module's, which has no name."""
    f, flat = tensor.dtype, tensor.codes.ravel()
    element = element_name(f)

    def appends(start: int) -> str:
        codes = flat[start : start + CHUNK].tolist()
        if isinstance(f, FixedFormat):
            literals = [f"{element} {{ mag: {magnitude(code)}, sign: {str(code < 0).lower()} }}" for code in codes]
        else:
            literals = list(map(f.raw_text, codes))
        return "".join(f"    data.append({literal});\n" for literal in literals)

    chunks = {f"chunk{start // CHUNK}": start for start in range(0, flat.size, CHUNK)} if flat.size > CHUNK else {}
    for name, start in chunks.items():
        imports = "".join(f"use {path};\n\n" for path in type_paths(ElementKind(f)))
        yield name, f"{imports}#[inline(never)]\npub fn compute(ref data: Array<{element}>) {{\n{appends(start)}}}\n"
    declarations = [f"mod {name};\n" for name in chunks] + [f"use {p};\n" for p in sorted(type_paths(TensorKind(f)))]
    body = "".join(f"    {name}::compute(ref data);\n" for name in chunks) or appends(0)
    yield (
        "",
        f"{''.join(declarations)}\npub fn {function}() -> Tensor<{element}> {{\n"
        f"    let shape: Array<usize> = array!{list(tensor.shape)};\n"
        f"    let mut data: Array<{element}> = array![];\n{body}"
        "    Tensor { shape: shape.span(), data: data.span() }\n}\n",
    )
