"""Reading a model's inputs from files: arrays, JSON, tables, a runner's arguments, and tensors in Cairo source."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, zip_longest
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from ops.limits import MAX_RANK
from vectors.cases.codec import decode_tensor
from vectors.files.json_text import JsonText
from vectors.files.sources import Source, source_name
from vectors.models.inputs.arguments import is_serde, of_serde, read_arguments, starts_arguments
from vectors.models.inputs.arrays import joined_shape, read_npy, read_npz, split
from vectors.models.inputs.blocks import Block, Inputs, Sample, joined
from vectors.models.inputs.columns import Wanted
from vectors.models.inputs.samples import array_for, field_names, numbers, part_of, sample_of, take_target
from vectors.models.inputs.shapes import fitted, row_width
from vectors.models.inputs.tables import Table, how_to_skip
from vectors.models.onnx.graph import MAX_ELEMENTS, Array, DeclaredInput, refuse_lfs_pointer
from vectors.models.weights.reader import read_weights
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural

MAX_CHARACTERS = 1 << 28
"""The most characters in one JSON value."""

_INPUT_JSON_FIELDS = ("input_data", "input_shapes", "output_data")
# A log line may begin with a bracket too: `[INFO] ...`, `[12:00] ...`.
_starts_json = re.compile(
    r'\{|\[\s*+(?:[\[\]{"]|$|(?:[-+.\deE]++|true|false|null|NaN|-?Infinity)\s*+(?:,|\]\s*+$|$))|.*"\s*+:\s*+\['
).match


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


def count_inputs(ports: Sequence[DeclaredInput], source: Source) -> int | None:
    """How many inputs a file holds, where that is known without reading it."""
    if Path(source).suffix.lower() != ".npy":
        return None
    return len(split(read_npy(source, ports[0]), ports[0], source_name(source)))


def numbers_text(source: Source) -> JsonText:
    text = JsonText(source, MAX_ELEMENTS, MAX_CHARACTERS)
    refuse_lfs_pointer(text.line(100).encode(errors="replace"), text.name)
    return text


def _side_by_side(readers: Sequence[Iterator[Block]], sources: Sequence[Source]) -> Iterator[Block]:
    """A file for each of the model's inputs."""
    for samples in zip_longest(*map(Inputs, readers)):
        if None in samples:
            raise BadInput("this file has fewer inputs than another", place=source_name(sources[samples.index(None)]))
        unused = tuple(name for sample in samples for name in sample.unused)
        yield Sample(tuple(sample.parts[0] for sample in samples), samples[0].place, unused).as_block()


def _read(source: Source, table: Table, skip_lines: int) -> Iterator[Block]:
    """The first input is read at once, which shows what kind of file this is."""
    name, suffix, wanted = source_name(source), Path(source).suffix.lower(), table.wanted
    if suffix == ".npy":
        if len(ports := wanted.ports) > 1:
            raise BadInput(f"the model has {len(ports)} inputs; give a file for each, or one .npz file", place=name)
        blocks = iter([split(read_npy(source, ports[0]), ports[0], name)])
    elif suffix == ".npz":
        blocks = iter([read_npz(source, wanted)])
    elif suffix == ".cairo":
        blocks = iter([sample_of(read_weights(source), wanted, name).as_block()])
    else:
        text = numbers_text(source)
        while text.line_number <= skip_lines and text.take_line():
            pass
        blocks = _in_text(text, table)
    if (first := next(blocks, None)) is None:
        raise BadInput("there is no input here: expected JSON, or rows of numbers", place=name)
    return chain([first], blocks)


def _in_text(text: JsonText, table: Table) -> Iterator[Block]:
    above = list(text.take_titles(lambda line: _starts_json(line) or starts_arguments(line) or table.starts(line)))
    if not text.peek():
        return
    if starts_arguments(start := text.line(1 << 16)):
        _check_titles(above, table, "a runner's arguments")
        yield from (read_arguments(line, table.wanted.ports, place).as_block() for place, line in text.take_lines())
    elif _starts_json(start):
        _check_titles(above, table, "JSON")
        while text.peek():
            for place, value in text.take_run():
                yield from _of_json(value, table.wanted, place)
    else:
        yield from _of_rows(table.blocks(above, text), table.wanted)


def _check_titles(lines: list[tuple[str, str]], table: Table, expected: str) -> None:
    for place, line in lines:
        if not table.is_title(line):
            raise BadInput(f"expected {expected}, got {brief(line.strip())}{how_to_skip(place)}", place=place)


def _of_rows(blocks: Iterator[Block], wanted: Wanted) -> Iterator[Block]:
    """Each row is an input, unless the model mixes rows: then together they are one."""
    if not (first := next(blocks, None)):
        return
    shapes = [joined_shape(part.shape[1:], port) for part, port in zip(first.parts, wanted.ports, strict=True)]
    if not all(shapes):
        yield from chain([first], blocks)
        return
    if wanted.target is not None:
        raise BadInput("the model takes all the rows as one input, so a row has no answer of its own", "--target")
    held, width, elements = [], first.parts[0].shape[1], 0
    for block in chain([first], blocks):
        if (count := block.parts[0].shape[1]) != width:
            raise BadInput(f"this row has {plural(count, 'number')}, and the first has {width}", place=block.place(0))
        if (elements := elements + sum(part.size for part in block.parts)) > MAX_ELEMENTS:
            raise BadInput(f"one input is past the limit of {MAX_ELEMENTS:,} elements", place=block.place(0))
        held.append(block)
    parts = tuple(np.reshape(part, shape or ()) for part, shape in zip(joined(held).parts, shapes, strict=True))
    yield Sample(parts, first.place(0), first.unused).as_block()


def _of_json(value: Any, wanted: Wanted, place: str) -> Iterator[Block]:
    ports = wanted.ports
    try:
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            if len(ports) > 1 and all(map(_is_tensor, value)):
                yield sample_of(list(map(decode_tensor, value)), wanted, place).as_block()
            else:
                yield from (_of_record(item, wanted, f"{place}, item {n}") for n, item in enumerate(value, 1))
        elif isinstance(value, dict):
            yield _of_record(value, wanted, place)
        elif is_serde(value):
            yield of_serde(value, ports, place).as_block()
        elif len(ports) > 1:
            yield sample_of(value, wanted, place).as_block()
        else:
            yield split(array_for(value, ports[0]), ports[0], place)
    except BadInput as error:
        raise error.at(place) from None


def _of_record(value: dict[str, Any], wanted: Wanted, place: str) -> Block:
    target = take_target(value, wanted)
    return replace(_of_object(value, wanted.ports, place), target=target).as_block()


def _is_tensor(value: Any) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(("dtype", "shape", "data"))


def _of_object(value: dict[str, Any], ports: Sequence[DeclaredInput], place: str) -> Sample:
    """A tensor, or an object with a field for each of the model's inputs. A lone one may be called `input`."""
    names = field_names(value, ports)
    if "input_data" in value and ("input_shapes" in value or not names):
        return _of_input_data(value, ports, place)
    answer = value.get("ok") if len(value) == 1 else None  # `decode` and `run --json` print this form.
    if value.get("op") == "model.main" and isinstance(value.get("args"), dict):  # `bounds` prints such a case.
        answer = list(value["args"].values())
    if (tensors := answer if isinstance(answer, list) else [answer]) and all(map(_is_tensor, tensors)):
        if len(tensors) != len(ports):
            raise BadInput(f"the model has {plural(len(ports), 'input')}, and this has {len(tensors)}")
        return Sample(tuple(map(decode_tensor, tensors)), place)
    if "dtype" in value or not names:
        names = ["input"] if len(ports) == 1 and "input" in value else []
    if names:
        given = [decode_tensor(value[name]) if isinstance(value[name], dict) else value[name] for name in names]
        return Sample(tuple(map(part_of, given, ports)), place, tuple(name for name in value if name not in names))
    if len(ports) == 1 and _is_tensor(value):
        return Sample((decode_tensor(value),), place)
    wanted = " and ".join(brief(port.name) for port in ports)
    raise BadInput(f"expected a tensor, or an object with {wanted}, got the fields {brief(list(value))}")


def _of_input_data(value: dict[str, Any], ports: Sequence[DeclaredInput], place: str) -> Sample:
    """The `input.json` of ezkl and Giza: one run, with a flat list for each of the model's inputs."""
    data, shapes = value["input_data"], value.get("input_shapes")
    if not (isinstance(data, list) and len(data) == len(ports)):
        raise BadInput(f"expected a list for each of the model's inputs, which has {len(ports)}", "input_data")
    shapes = shapes if isinstance(shapes, list) and len(shapes) == len(ports) else [None] * len(ports)
    parts = tuple(map(_shaped, map(numbers, data), shapes, ports))
    return Sample(parts, place, tuple(name for name in value if name not in _INPUT_JSON_FIELDS))


def _shaped(flat: Array, shape: Any, port: DeclaredInput) -> Array:
    """The model's own shape comes first, since these files often state one that leaves out or adds an axis."""
    is_shape = isinstance(shape, list) and len(shape) <= MAX_RANK and all(type(n) is int and n > 0 for n in shape)
    stated = [tuple(shape)] if is_shape and prod(shape) == flat.size else []
    known = prod(filter(None, port.shape or ()))
    filled = [tuple(d or flat.size // known for d in port.shape)] if port.shape and port.shape.count(None) == 1 else []
    choices = [flat.shape, *stated, *filled] if row_width(port) else [*stated, flat.shape, *filled]
    return flat.reshape(next((c for c in choices if prod(c) == flat.size and fitted(c, port)), flat.shape))
