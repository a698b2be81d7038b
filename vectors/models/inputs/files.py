"""Reading a model's inputs from files: `.npy`, JSON, CSV, a runner's arguments, and tensors in Cairo source."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, zip_longest
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from ops.core.tensor import Shape
from ops.limits import MAX_RANK
from vectors.cases.codec import decode_tensor
from vectors.files.json_text import JsonText
from vectors.files.sources import Source, source_name
from vectors.models.inputs.arguments import is_serde, of_serde, read_arguments, starts_arguments
from vectors.models.inputs.samples import (
    Part,
    Sample,
    fitted,
    numbers,
    of_tensors,
    row_width,
    sample_of,
    without_batch,
    wrong_shape_message,
)
from vectors.models.inputs.tables import Line, Table, how_to_skip, starts_row
from vectors.models.onnx.graph import MAX_ELEMENTS, Array, DeclaredInput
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
    on_skip: Callable[[str], object] = lambda place: None,
) -> Iterator[Sample]:
    """The inputs in a file, lazily, for a model's `inputs`. With several of those, there may be a file for each.

    `header`, `skip_lines` and `decimal` are the options of `fpvec run`. `on_skip` is told the place of each row that is
    passed over: one of empty cells, or a header that could have been data.
    """
    if decimal not in (None, ".", ","):
        raise BadInput(f"the decimal mark is . or , and not {brief(decimal)}")
    if len(sources) not in (1, len(ports)):
        raise BadInput(f"give one file, or one for each input of the model, which has {len(ports)}")
    if skip_lines and all(Path(source).suffix.lower() in (".npy", ".cairo") for source in sources):
        raise BadInput("a .npy or .cairo file is read whole", "--skip-lines")
    shares = [ports] if len(sources) == 1 else [[port] for port in ports]
    tables = [Table(row_width(share[0]) if len(share) == 1 else None, header, decimal, on_skip) for share in shares]
    readers = [_read(*file, skip_lines) for file in zip(sources, shares, tables, strict=True)]
    if (header is not None or decimal) and not any(table.is_found for table in tables):
        option = "--decimal" if decimal else "--header" if header else "--no-header"
        raise BadInput("this is for a table such as CSV, and no input is one", option)
    if len(readers) == 1:
        yield from readers[0]
        return
    for samples in zip_longest(*readers):
        if None in samples:
            raise BadInput("this file has fewer inputs than another", place=source_name(sources[samples.index(None)]))
        unused = tuple(name for sample in samples for name in sample.unused)
        yield Sample(tuple(sample.parts[0] for sample in samples), samples[0].place, unused)


def count_inputs(ports: Sequence[DeclaredInput], source: Source) -> int | None:
    """How many inputs a file holds, where that is known without reading it."""
    if Path(source).suffix.lower() != ".npy":
        return None
    array, port = read_npy(source), ports[0]
    return 1 if _is_one_input(array, port) or not array.ndim or _joined_shape(array.shape[1:], port) else len(array)


def numbers_text(source: Source) -> JsonText:
    return JsonText(source, MAX_ELEMENTS, MAX_CHARACTERS)


def _read(source: Source, ports: Sequence[DeclaredInput], table: Table, skip_lines: int) -> Iterator[Sample]:
    """The first input is read at once, which shows what kind of file this is."""
    name, suffix = source_name(source), Path(source).suffix.lower()
    if suffix == ".npy":
        samples = _split(read_npy(source), ports, name)
    elif suffix == ".cairo":
        samples = iter([sample_of(read_weights(source), ports, name)])
    else:
        text = numbers_text(source)
        while text.line_number <= skip_lines and text.take_line():
            pass
        samples = _in_text(text, ports, table)
    if (first := next(samples, None)) is None:
        raise BadInput("there is no input here: expected JSON, or rows of numbers", place=name)
    return chain([first], samples)


def read_npy(source: Source) -> Array:
    """The file is mapped into memory, so a damaged header cannot claim more memory than the file's size."""
    try:
        return numbers(np.lib.format.open_memmap(source, "r"))
    except BadInput as error:
        raise error.at(source_name(source)) from None
    except OSError as error:
        raise BadInput(error.strerror or str(error), place=source_name(source)) from None
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        raise BadInput(f"this is not a .npy file of numbers: {error!s:.100}", place=source_name(source)) from None


def _in_text(text: JsonText, ports: Sequence[DeclaredInput], table: Table) -> Iterator[Sample]:
    above = list(text.take_titles(lambda line: _starts_json(line) or starts_row(line) or starts_arguments(line)))
    if not text.peek():
        return
    if starts_arguments(text.line(1 << 16)):
        _check_titles(above, table, "a runner's arguments")
        yield from (read_arguments(line, ports, place) for place, line in text.take_lines())
        return
    if not _starts_json(text.line(1 << 16)):
        yield from _of_rows(table.rows(above, text), ports)
        return
    _check_titles(above, table, "JSON")
    while text.peek():
        for place, value in text.take_run():
            yield from _samples(value, ports, place)


def _check_titles(lines: list[Line], table: Table, expected: str) -> None:
    for place, line in lines:
        if not table.is_title(line):
            raise BadInput(f"expected {expected}, got {brief(line.strip())}{how_to_skip(place)}", place=place)


def _of_rows(rows: Iterator[tuple[str, Array]], ports: Sequence[DeclaredInput]) -> Iterator[Sample]:
    """Each row is an input, unless the model mixes rows: then together they are one."""
    if not (first := next(rows, None)):
        return
    rows, width = chain([first], rows), len(first[1])
    if len(ports) > 1 or not (shape := _joined_shape((width,), ports[0])):
        yield from (sample for place, row in rows for sample in _samples(row, ports, place))
        return
    content = bytearray()
    for place, row in rows:
        if len(row) != width:
            raise BadInput(f"this row has {plural(len(row), 'number')}, and the first has {width}", place=place)
        content += row.tobytes()
        if len(content) > MAX_ELEMENTS * row.itemsize:
            raise BadInput(f"one input is past the limit of {MAX_ELEMENTS:,} elements", place=place)
    yield Sample((np.frombuffer(content).reshape(shape),), first[0])


def _samples(value: Any, ports: Sequence[DeclaredInput], place: str) -> Iterator[Sample]:
    try:
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            if len(ports) > 1 and all(map(_is_tensor, value)):
                yield sample_of(list(map(decode_tensor, value)), ports, place)
            else:
                yield from (_of_object(item, ports, f"{place}, item {n}") for n, item in enumerate(value, 1))
        elif isinstance(value, dict):
            yield _of_object(value, ports, place)
        elif is_serde(value):
            yield of_serde(value, ports, place)
        elif len(ports) > 1:
            yield sample_of(value, ports, place)
        else:
            yield from _split(numbers(value), ports, place)
    except BadInput as error:
        raise error.at(place) from None


def _is_tensor(value: Any) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(("dtype", "shape", "data"))


def _part(value: Any) -> Part:
    return decode_tensor(value) if isinstance(value, dict) else numbers(value)


def _of_object(value: dict[str, Any], ports: Sequence[DeclaredInput], place: str) -> Sample:
    """A tensor, or an object with a field for each of the model's inputs. A lone one may be called `input`."""
    names = [port.name for port in ports]
    if "input_data" in value and ("input_shapes" in value or not all(name in value for name in names)):
        return _of_input_data(value, ports, place)
    answer = value.get("ok") if len(value) == 1 else None  # `decode` and `run --json` print this form.
    if (tensors := answer if isinstance(answer, list) else [answer]) and all(map(_is_tensor, tensors)):
        return of_tensors(list(map(decode_tensor, tensors)), ports, place)
    if "dtype" in value or not all(name in value for name in names):
        names = ["input"] if len(ports) == 1 and "input" in value else []
    if names:
        unused = tuple(name for name in value if name not in names)
        return Sample(tuple(_part(value[name]) for name in names), place, unused)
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


def _is_one_input(array: Array, port: DeclaredInput) -> bool:
    """Whether it fits the model, with no more than one in its batch."""
    fit = fitted(array.shape, port)
    return fit is not None and (without_batch(port) is None or fit[0][0] == 1)


def _joined_shape(row: Shape, port: DeclaredInput) -> Shape | None:
    """If the model mixes rows of this shape: the shape of the one input that they make, with -1 for their number."""
    if not (port.shape and port.shape[0] is None and (fit := fitted(row, port))):
        return None
    (count, *rest), left_out = fit
    is_row = count == 1 and (left_out or len(row) == 1)
    return (-1, *rest) if is_row and not port.has_separate_rows(tuple(rest)) else None


def _split(array: Array, ports: Sequence[DeclaredInput], place: str) -> Iterator[Sample]:
    """An array is one input, or else each of its rows is."""
    if len(ports) > 1:
        raise BadInput(f"the model has {len(ports)} inputs; give a file for each", place=place)
    port = ports[0]
    if _is_one_input(array, port):
        yield Sample((array,), place)
    elif not (array.ndim > 1 and array.size and fitted(array.shape[1:], port)):
        raise BadInput(wrong_shape_message(array.shape, port), place=place)
    elif shape := _joined_shape(array.shape[1:], port):
        yield Sample((array.reshape(shape),), place)
    else:
        yield from (Sample((row,), f"{place}, row {number}") for number, row in enumerate(array, 1))
