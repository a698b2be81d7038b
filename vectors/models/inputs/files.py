"""Reading a model's inputs from files: arrays, JSON, tables, a runner's arguments, and tensors in Cairo source."""

import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, zip_longest
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from ops.core.kinds import TensorKind, TupleKind
from vectors.cairo.read.literals import NUMBER, WORD, NoLiteral, read_all
from vectors.cairo.serde import from_felts, from_nested, is_flat
from vectors.files.json_text import GLANCE, JsonText
from vectors.files.sources import Source, refuse_lfs_pointer, source_name
from vectors.models.inputs.blocks import Block, Inputs
from vectors.models.inputs.cells import array_for, numbers
from vectors.models.inputs.columns import Wanted
from vectors.models.inputs.samples import is_tensor, one_input
from vectors.models.inputs.shapes import fitted, has_rows, joined_if_mixed, split
from vectors.models.inputs.tables import Table, how_to_skip
from vectors.models.onnx.graph import MAX_ELEMENTS, Array, DeclaredInput
from vectors.models.weights.reader import read_weights
from vectors.support.errors import BadInput
from vectors.support.text import brief

MAX_CHARACTERS = 1 << 28
"""The most characters in one JSON value."""
MAX_ARCHIVE_BYTES = 1 << 32
"""The most that an `.npz` file may unpack to, since it is read whole."""

_DAMAGED_ARCHIVE = (BadZipFile, EOFError, MemoryError, RuntimeError, zlib.error)
# A log line may begin with a bracket too: `[INFO] ...`, `[12:00] ...`.
_starts_json = re.compile(
    r'\s*+\{|\s*+\[\s*+(?:[\[\]{"]|$|(?:[-+.\deE]++|true|false|null|NaN|-?Infinity)\s*+(?:,|\]\s*+$|$))|.*"\s*+:\s*+\['
).match
# A shape and the start of its data, as for cairo1-run; or its one Serde array, of a rank, sizes, a count and data.
_starts_arguments = re.compile(
    rf"""\s*+['"]?\[[0-9 ]*+\]\s*+\[\s*+(?:{NUMBER}|{WORD})(?:\s|\]|$)"""
    r"""|\s*+['"]?\[[0-9]++(?: ++[0-9]++){3,}+\]['"]?\s*+$"""
).match
_is_hex = re.compile(r"0[xX][0-9a-fA-F]{1,100}").fullmatch


def read_inputs(
    ports: Sequence[DeclaredInput],
    *sources: Source,
    header: bool | None = None,
    skip_lines: int = 0,
    decimal: str | None = None,
    target: str | None = None,
    drop: str | Sequence[str] = (),
    on_skip: Callable[[str], object] = lambda place: None,
) -> Inputs:
    """The inputs in a file, lazily, for a model's `inputs`. With several of those, there may be a file for each.

    `header`, `skip_lines`, `decimal`, `target` and `drop` are the options of `fpvec run`. `on_skip` is told the place
    of each row that is passed over: one of empty cells, or a header that could have been data.
    """
    wanted = Wanted(ports, target, [drop] if isinstance(drop, str) else drop)
    shares = [wanted] if len(sources) == 1 else [Wanted([port]) for port in ports]
    tables = [Table(share, header, decimal, on_skip) for share in shares]

    def blocks() -> Iterator[Block]:
        if decimal not in (None, ".", ","):
            raise BadInput(f"the decimal mark is . or , and not {brief(decimal)}")
        if len(sources) not in (1, len(ports)):
            raise BadInput(f"give one file, or one for each input of the model, which has {len(ports)}")
        if skip_lines and all(Path(source).suffix.lower() in (".npy", ".npz", ".cairo") for source in sources):
            raise BadInput("a .npy, .npz or .cairo file is read whole", "--skip-lines")
        readers = [_read(*file, skip_lines) for file in zip(sources, tables, strict=True)]
        if (header is not None or decimal) and not any(table.is_found for table in tables):
            option = "--decimal" if decimal else "--header" if header else "--no-header"
            raise BadInput("this is for a table such as CSV, and no input is one", option)
        if wanted.left_out and not wanted.has_met_names:
            raise BadInput("this is for one table, .npz file or file of JSON objects", "--drop" if drop else "--target")
        yield from readers[0] if len(readers) == 1 else _side_by_side(readers, sources)

    return Inputs(blocks())


def read_npy(source: Source, port: DeclaredInput | None = None) -> Array:
    """The file is mapped into memory, so a damaged header cannot claim more memory than the file's size."""
    with _reading(source, ".npy"):
        array = np.lib.format.open_memmap(source, "r")
        return array_for(array, port) if port else numbers(array)


def _side_by_side(readers: Sequence[Iterator[Block]], sources: Sequence[Source]) -> Iterator[Block]:
    """A file for each of the model's inputs."""
    for ones in zip_longest(*map(Inputs, readers)):
        if None in ones:
            raise BadInput("this file has fewer inputs than another", place=source_name(sources[ones.index(None)]))
        unused = tuple(name for one in ones for name in one.unused)
        yield Block(tuple(one.parts[0] for one in ones), ones[0].place, unused)


def _read(source: Source, table: Table, skip_lines: int) -> Iterator[Block]:
    """The first input is read at once, which shows what kind of file this is."""
    name, suffix, wanted = source_name(source), Path(source).suffix.lower(), table.wanted
    if suffix == ".npy":
        if len(ports := wanted.ports) > 1:
            raise BadInput(f"the model has {len(ports)} inputs; give a file for each, or one .npz file", place=name)
        return iter([split(read_npy(source, ports[0]), ports[0], name)])
    if suffix == ".npz":
        return iter([_read_npz(source, wanted)])
    if suffix == ".cairo":
        return iter([one_input(read_weights(source), wanted, name)])
    blocks = _read_text(JsonText(source, MAX_ELEMENTS, MAX_CHARACTERS), table, skip_lines)
    if (first := next(blocks, None)) is None:
        raise BadInput("there is no input here: expected JSON, or rows of numbers", place=name)
    return chain([first], blocks)


def _read_text(text: JsonText, table: Table, skip_lines: int) -> Iterator[Block]:
    text.stretch = max(text.stretch, table.longest_row)
    while text.line_number < skip_lines and text.next_line():
        pass
    above = text.take_titles(lambda line: _starts_json(line) or _starts_arguments(line) or table.starts(line))
    if not (start := text.held[:GLANCE]):
        return
    ports, is_arguments = table.wanted.ports, _starts_arguments(start)
    if not (is_arguments or _starts_json(start)):
        yield from joined_if_mixed(table.blocks(above, text), ports)
        return
    for number, line in above:
        if not table.is_title(line):
            expected = "a runner's arguments" if is_arguments else "JSON"
            problem = f"expected {expected}, got {brief(line.strip())}{how_to_skip(number)}"
            raise BadInput(problem, place=f"{text.name}:{number}")
    while text.peek():
        if is_arguments:
            yield _read_arguments(text.held, ports, text.place)
            text.next_line()
        else:
            for place, value in chain([text.take_value()], text.take_run()):
                yield from _of_json(value, table.wanted, place)


def _of_json(value: Any, wanted: Wanted, place: str) -> Iterator[Block]:
    """A list of objects is an input for each, unless it has the tensors of a model with several inputs."""
    ports = wanted.ports
    items = value if isinstance(value, list) else []
    are_tensors = len(ports) > 1 and all(map(is_tensor, items))
    if items and all(isinstance(item, dict) for item in items) and not are_tensors:
        yield from (one_input(item, wanted, f"{place}, item {number}") for number, item in enumerate(items, 1))
    elif items and all(isinstance(item, str) and _is_hex(item) for item in items):  # `scarb execute` takes these.
        yield _read_arguments(json.dumps(value), ports, place)
    elif isinstance(value, dict) or len(ports) > 1:
        yield one_input(value, wanted, place)
    else:
        try:
            yield split(array_for(value, ports[0]), ports[0], place)
        except BadInput as error:
            raise error.at(place) from None


def _read_arguments(line: str, ports: Sequence[DeclaredInput], place: str) -> Block:
    """A line such as `[1 2] [65536 0 196608 0]`. Raw values do not name their type, so the model's is assumed."""
    if not all(port.format for port in ports):
        raise BadInput("raw values need the types that a `Model` gives its `inputs`", place=place)
    kind = TupleKind(tuple(TensorKind(port.format) for port in ports))
    try:
        items = read_all(line.strip().strip("'\""))
        is_serde_array = len(items) == 1 and isinstance(items[0], list) and is_flat(items[0])
        return Block.of_one(from_felts(items[0], kind) if is_serde_array else from_nested(items, kind), place)
    except NoLiteral:
        raise BadInput(f"expected a runner's arguments, got {brief(line.strip())}", place=place) from None
    except BadInput as error:
        raise BadInput(f"as a runner's arguments, {error.problem}", place=place) from None


def _read_npz(source: Source, wanted: Wanted) -> Block:
    """Each of the model's inputs takes the array of its name. A lone one may take the only array that fits it."""
    ports, place = wanted.ports, source_name(source)
    with _reading(source, ".npz"), ZipFile(source) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_ARCHIVE_BYTES:
            raise BadInput(f"this unpacks to more than {MAX_ARCHIVE_BYTES:,} bytes; save the inputs as .npy")
        arrays = {n.removesuffix(".npy"): np.lib.format.read_array(archive.open(n)) for n in archive.namelist()}
        targets = wanted.take_target(arrays)
        if not (names := wanted.fields_in(arrays)):
            names = list(arrays) if list(arrays) == [f"arr_{n}" for n in range(len(ports))] else []
        if not names and len(ports) == 1:
            fitting = [name for name, a in arrays.items() if fitted(a.shape, ports[0]) or has_rows(a, ports[0])]
            names = fitting or list(arrays)
        if len(names) != len(ports):
            raise BadInput(f"expected the arrays {wanted.listed}, got {brief(list(arrays))}; --drop leaves one out")
        lengths = [arrays[name].shape[:1] for name in names] + [target.shape[:1] for target in targets or ()]
        is_table = len(lengths) > 1 and len(set(lengths)) == 1
        blocks = [
            split(array_for(arrays.pop(name), port), port, place, is_column=is_table)
            for name, port in zip(names, ports, strict=True)
        ]
        counts = [*map(len, blocks), *([] if targets is None else [targets[0].size])]
        if len(set(counts)) > 1:
            raise BadInput(f"the arrays hold different numbers of inputs: {', '.join(map(str, counts))}")
    parts = tuple(block.parts[0] for block in blocks)
    return Block(parts, blocks[0].place, tuple(arrays), None if targets is None else targets[0].ravel().tolist())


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
