"""Inputs in arrays: how one is split into inputs, and the `.npy` and `.npz` files that hold them."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile, ZipFile

import numpy as np

from ops.core.tensor import Shape
from vectors.files.sources import Source, source_name
from vectors.models.inputs.blocks import Block
from vectors.models.inputs.columns import Wanted
from vectors.models.inputs.samples import array_for, field_names, numbers, take_target
from vectors.models.inputs.shapes import fitted, without_batch, wrong_shape_message
from vectors.models.onnx.graph import Array, DeclaredInput, refuse_lfs_pointer
from vectors.support.errors import BadInput
from vectors.support.text import brief

MAX_ARCHIVE_BYTES = 1 << 32
"""The most that an `.npz` file may unpack to, since it is read whole."""

_DAMAGED_ARCHIVE = (BadZipFile, EOFError, MemoryError, RuntimeError, zlib.error)


def split(array: Array, port: DeclaredInput, place: str) -> Block:
    """An array is one input if it fits with no more than one in its batch, or else each of its rows is."""
    if (fit := fitted(array.shape, port)) and (without_batch(port) is None or fit[0][0] == 1):
        return Block((array[None],), lambda _: place)
    if not _has_rows(array, port):
        raise BadInput(wrong_shape_message(array.shape, port), place=place)
    if shape := joined_shape(array.shape[1:], port):
        return Block((array.reshape(shape)[None],), lambda _: place)
    return Block((array,), lambda row: f"{place}, row {row + 1}")


def joined_shape(row: Shape, port: DeclaredInput) -> Shape | None:
    """If the model mixes rows of this shape: the shape of the one input that they make, with -1 for their number."""
    if not (port.shape and port.shape[0] is None and (fit := fitted(row, port))):
        return None
    (count, *rest), left_out = fit
    is_row = count == 1 and (left_out or len(row) == 1)
    return (-1, *rest) if is_row and not port.has_separate_rows(tuple(rest)) else None


def read_npy(source: Source, port: DeclaredInput | None = None) -> Array:
    """The file is mapped into memory, so a damaged header cannot claim more memory than the file's size."""
    with _reading(source, ".npy"):
        array = np.lib.format.open_memmap(source, "r")
        return array_for(array, port) if port else numbers(array)


def read_npz(source: Source, wanted: Wanted) -> Block:
    """Each of the model's inputs takes the array of its name. A lone one may take the only array that fits it."""
    ports, place = wanted.ports, source_name(source)
    with _reading(source, ".npz"), ZipFile(source) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_ARCHIVE_BYTES:
            raise BadInput(f"this unpacks to more than {MAX_ARCHIVE_BYTES:,} bytes; save the inputs as .npy")
        arrays = {n.removesuffix(".npy"): np.lib.format.read_array(archive.open(n)) for n in archive.namelist()}
        targets = take_target(arrays, wanted)
        if not (names := field_names(arrays, ports)):
            names = list(arrays) if list(arrays) == [f"arr_{n}" for n in range(len(ports))] else []
        if not names and len(ports) == 1:
            fitting = [name for name, a in arrays.items() if fitted(a.shape, ports[0]) or _has_rows(a, ports[0])]
            names = fitting or list(arrays)
        if len(names) != len(ports):
            expected = " and ".join(brief(port.name) for port in ports)
            raise BadInput(f"expected the arrays {expected}, got {brief(list(arrays))}; --drop leaves one out")
        blocks = [split(array_for(arrays.pop(n), port), port, place) for n, port in zip(names, ports, strict=True)]
        counts = [*map(len, blocks), *([] if targets is None else [targets.size])]
        if len(set(counts)) > 1:
            raise BadInput(f"the arrays hold different numbers of inputs: {', '.join(map(str, counts))}")
    parts = tuple(block.parts[0] for block in blocks)
    return Block(parts, blocks[0].place, tuple(arrays), None if targets is None else targets.ravel().tolist())


@contextmanager
def _reading(source: Source, suffix: str) -> Iterator[None]:
    place = source_name(source)
    try:
        with Path(source).open("rb") as stream:
            refuse_lfs_pointer(stream.read(100))
        yield
    except BadInput as error:
        raise error.at(place) from None
    except OSError as error:
        raise BadInput(error.strerror or str(error), place=place) from None
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError, *_DAMAGED_ARCHIVE) as error:
        raise BadInput(f"this is not a {suffix} file of numbers: {error!s:.100}", place=place) from None


def _has_rows(array: Array, port: DeclaredInput) -> bool:
    """A vector has rows if the model takes one number, as it does from a frame's column."""
    return bool(array.ndim and array.size and fitted(array.shape[1:], port))
