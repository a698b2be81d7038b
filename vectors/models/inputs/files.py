"""Reading a model's inputs from files: `.npy`, JSON, CSV, and tensors in Cairo source."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from tokenize import TokenError
from typing import Any

import msgspec
import numpy as np

from vectors.codec import decode_tensor
from vectors.errors import BadInput, brief
from vectors.models.graph import Array, Port
from vectors.models.inputs.rows import is_title, read_rows
from vectors.models.inputs.samples import Part, Sample, fitted, misfit, numbers, sample_of, without_batch
from vectors.models.weights.reader import read_weights
from vectors.sources import Source, read_lines, read_rest, source_name

MAX_CHARACTERS = 1 << 28
"""In a line, or in JSON that runs over several."""

# A log line may begin with a bracket too: `[INFO] ...`, `[12:00] ...`.
_starts_json = re.compile(r"\s*+(?:\{|\[\s*+(?:[\[\]{\"]|$|(?:[-+.\deE]++|true|false|NaN)\s*+(?:,|\]\s*+$|$)))").match
_SPACE = re.compile(r"\s*")
_decode_at = json.JSONDecoder().raw_decode


def read_inputs(ports: Sequence[Port], *sources: Source) -> Iterator[Sample]:
    """The inputs in a file, lazily, for a model's `inputs`. With several of those, there may be a file for each."""
    if len(sources) == 1:
        yield from _read(sources[0], ports)
        return
    if len(sources) != len(ports):
        raise BadInput(f"give one file, or one for each input of the model, which has {len(ports)}")
    for samples in zip_longest(*(_read(source, [port]) for source, port in zip(sources, ports, strict=True))):
        if None in samples:
            raise BadInput("this file has fewer inputs than another", place=source_name(sources[samples.index(None)]))
        yield Sample(tuple(sample.parts[0] for sample in samples), samples[0].place)


def count_inputs(ports: Sequence[Port], source: Source) -> int | None:
    """How many inputs a file holds, where that is known without reading it."""
    if Path(source).suffix.lower() != ".npy":
        return None
    return 1 if _is_one(array := read_npy(source), ports[0]) or not array.ndim else len(array)


def _read(source: Source, ports: Sequence[Port]) -> Iterator[Sample]:
    name, suffix = source_name(source), Path(source).suffix.lower()
    if suffix == ".npy":
        samples = _split(read_npy(source), ports, name)
    elif suffix == ".cairo":
        samples = iter([sample_of(read_weights(source), ports, name)])
    else:
        samples = (sample for place, value in _values(source) for sample in _samples(value, ports, place))
    if (first := next(samples, None)) is None:
        raise BadInput("there is no input here: expected JSON, or rows of numbers", place=name)
    yield first
    yield from samples


def read_npy(source: Source) -> Array:
    """Mapped rather than read, so that a header cannot ask for more than the file holds."""
    try:
        return numbers(np.lib.format.open_memmap(source, "r"))
    except BadInput as error:
        raise error.at(source_name(source)) from None
    except OSError as error:
        raise BadInput(error.strerror or str(error), place=source_name(source)) from None
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        raise BadInput(f"this is not a .npy file of numbers: {error!s:.100}", place=source_name(source)) from None


def _values(source: Source) -> Iterator[tuple[str, Any]]:
    """Each JSON value or each row of a table, with its file and line."""
    name, lines = source_name(source), read_lines(source)
    numbered = ((number, _bounded(line, f"{name}:{number}")) for number, line in enumerate(lines, 1))
    for number, line in numbered:
        if _starts_json(line):
            yield from _json_values(chain([(number, line)], numbered), name)
        elif not is_title(line):
            yield from read_rows(chain([(number, line)], numbered), name)


def _bounded(line: str, place: str) -> str:
    if len(line) > MAX_CHARACTERS:
        raise BadInput(f"a line has at most {MAX_CHARACTERS:,} characters", place=place)
    return line


def _json_values(numbered: Iterator[tuple[int, str]], name: str) -> Iterator[tuple[str, Any]]:
    for number, line in numbered:
        try:
            values = [] if line.isspace() else [(f"{name}:{number}", msgspec.json.decode(line))]
        except (msgspec.DecodeError, RecursionError):
            rest = read_rest(chain([line], (line for _, line in numbered)), name, MAX_CHARACTERS)
            yield from _spread_out(rest, name, number)
        else:
            yield from values


def _spread_out(text: str, name: str, line: int) -> Iterator[tuple[str, Any]]:
    """JSON values that run over several lines each."""
    counted = end = 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = _decode_at(text, start)
        except json.JSONDecodeError as error:
            line += text[start : error.pos].rstrip().count("\n")
            raise BadInput(f"the JSON is cut off or broken: {error.msg.lower()}", place=f"{name}:{line}") from None
        except (RecursionError, ValueError):
            raise BadInput("this JSON is nested too deeply, or has too long a number", place=f"{name}:{line}") from None
        yield f"{name}:{line}", value


def _samples(value: Any, ports: Sequence[Port], place: str) -> Iterator[Sample]:
    try:
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            if len(ports) > 1 and all(map(_is_tensor, value)):
                yield sample_of(list(map(decode_tensor, value)), ports, place)
            else:
                yield from (_of_object(item, ports, f"{place}, item {n}") for n, item in enumerate(value, 1))
        elif isinstance(value, dict):
            yield _of_object(value, ports, place)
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


def _of_object(value: dict[str, Any], ports: Sequence[Port], place: str) -> Sample:
    """A tensor, or an object with a field for each of the model's inputs. A lone one may be called `input`."""
    if all(port.name in value for port in ports) and "dtype" not in value:
        return Sample(tuple(_part(value[port.name]) for port in ports), place)
    if len(ports) == 1 and ("input" in value or _is_tensor(value)):
        return Sample((_part(value.get("input", value)),), place)
    wanted = " and ".join(brief(port.name) for port in ports)
    raise BadInput(f"expected a tensor, or an object with {wanted}, got the fields {brief(list(value))}")


def _is_one(array: Array, port: Port) -> bool:
    """Whether it fits the model, with no more than one in its batch."""
    fit = fitted(array.shape, port)
    return fit is not None and (without_batch(port) is None or fit[0][0] == 1)


def _split(array: Array, ports: Sequence[Port], place: str) -> Iterator[Sample]:
    """An array is one input, or else each of its rows is."""
    if len(ports) > 1:
        raise BadInput(f"the model has {len(ports)} inputs; give a file for each", place=place)
    port = ports[0]
    if _is_one(array, port):
        yield Sample((array,), place)
    elif array.ndim > 1 and array.size and fitted(array.shape[1:], port):
        yield from (Sample((row,), f"{place}, row {number}") for number, row in enumerate(array, 1))
    else:
        raise BadInput(misfit(array.shape, port), place=place)
