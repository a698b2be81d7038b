"""Reading cases from vector files, JSON Lines and folders of them."""

import json
import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from vectors.cases import Case
from vectors.documents import MANIFEST_NAME, MANIFEST_SCHEMA, SCHEMA, Document, Manifest
from vectors.errors import BadInput, brief
from vectors.sources import Source, read_lines, read_rest, source_name

_SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz")
# A title or a log line may stand above the JSON. A line that looks like part of a case is never taken for one.
_FIELD = "(?:id|op|dtype|args|ok|panic)"
_starts_json = re.compile(
    rf"""\s*+(?:\[\s*+)?\{{\s*+(?:["'}}]|{_FIELD}\b|$)  # an object, or a list of them
    | \s*+\[\s*+\]?\s*+$
    | .*"{_FIELD}"\s*+:  # the rest of a case that has lost its start
    """,
    re.VERBOSE,
).match
_is_json_log = re.compile(rf'\s*+(?!.*"(?i:{_FIELD}|cases|schema)"\s*+:)\{{".*\}}\s*+$').match
_MARKDOWN_FENCE = "```"
_CASES_OPEN = re.compile(r'"cases"\s*:\s*\[')
_SPACE = re.compile(r"\s*")
_decode = msgspec.json.decode
_decode_at = json.JSONDecoder().raw_decode

Found = Iterator[tuple[str, Any]]


def load(*sources: Source) -> Iterator[Case]:
    """The cases of files and folders, lazily. `-` is standard input. Raises `BadInput`, a `ValueError`."""
    for place, value in read_objects(*sources):
        if type(value) is dict and "op" not in value and "args" not in value and "id" in value:
            raise BadInput("this is an answer without its case; use fpvec check VECTORS --answers FILE", "op", place)
        yield Case.from_json(value, place)


def read_objects(*sources: Source) -> Found:
    """Each JSON value that should be a case or an answer, with its file and line."""
    for source in sources:
        for path in _files_in(source):
            yield from _objects_in(path)


def _files_in(source: Source) -> list[Source]:
    """A file as it is, or every JSON file below a folder but its manifests, whose listed files must be there."""
    if os.fspath(source) == "-" or not (Path(source).is_dir() or Path(source).name == MANIFEST_NAME):
        return [source]
    if not Path(source).is_dir():
        return list(_listed_files(Path(source)))
    paths = sorted(path for path in Path(source).rglob("*") if path.name.lower().endswith(_SUFFIXES) and path.is_file())
    for manifest in (path for path in paths if path.name == MANIFEST_NAME):
        _listed_files(manifest)
    if not (files := [path for path in paths if path.name != MANIFEST_NAME]):
        raise BadInput("there is no .json or .jsonl file in this folder", place=os.fspath(source))
    return list(files)


def read_manifest(path: Path) -> Manifest:
    try:
        return _decode(read_rest(read_lines(path), str(path)), type=Manifest)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"this is not a manifest of {MANIFEST_SCHEMA}: {error}", place=str(path)) from None


def _listed_files(manifest: Path) -> list[Path]:
    paths = [manifest.parent / listed.path for listed in read_manifest(manifest).files]
    for path in paths:
        if not path.is_file():
            raise BadInput(f"it lists {path}, which is missing", place=str(manifest))
    return paths


def _objects_in(source: Source) -> Found:
    """JSON Lines, and documents as `fpvec` writes them, are streamed."""
    name = source_name(source)
    lines = ("\n" if line.startswith(_MARKDOWN_FENCE) else line for line in read_lines(source))
    numbered = ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())
    started, titled = False, False
    for number, line in numbered:
        if not (started := started or bool(_starts_json(line) and not _is_json_log(line))):
            titled = True
            continue
        place, text = f"{name}:{number}", line.strip()
        if text.startswith("{") and text.endswith('"cases":['):
            _check_header(f"{text}]}}", place)
            yield from _streamed_cases(numbered, name, number)
        elif text.endswith("}") and '"cases"' not in text:
            yield place, _parse(text, place)
        else:
            yield from _Reformatted(read_rest(chain([line], lines), name), name, number).values()
    if titled and not started:
        raise BadInput("there is no JSON case here", place=f"{name}:1")


def _parse(text: str, place: str) -> Any:
    try:
        return _decode(text)
    except msgspec.DecodeError as error:
        raise _not_json(text, str(error).removeprefix("JSON is malformed: "), place) from None
    except RecursionError:
        raise BadInput("this JSON is nested too deeply", place=place) from None


def _not_json(before: str, problem: str, place: str) -> BadInput:
    """Name the last field that began before the fault."""
    fault = re.search(r"\(byte (\d+)\)", problem)
    near = re.findall(r'"(\w{1,60})"\s*:', before[: int(fault[1]) if fault else None][-100_000:])
    return BadInput(f"the JSON is cut off or broken: {problem}", f"after {near[-1]}" if near else "", place)


def _check_header(text: str, place: str) -> None:
    header = _parse(text, place)
    if header.get("schema", SCHEMA) != SCHEMA:
        raise BadInput(f"this version reads {SCHEMA}, not {brief(header['schema'])}", "schema", place)
    try:
        msgspec.convert(header, Document)
    except msgspec.ValidationError as error:
        raise BadInput(str(error), "header", place) from None


def _streamed_cases(numbered: Iterator[tuple[int, str]], name: str, number: int) -> Found:
    for number, line in numbered:
        if (text := line.strip()) == "]}":
            return
        yield f"{name}:{number}", _parse(text.removesuffix(","), f"{name}:{number}")
    raise BadInput("the file is cut off before the list's end", "cases", f"{name}:{number}")


class _Reformatted:
    """JSON in any layout: a run of documents, lists of cases or cases. It is walked by hand to keep line numbers."""

    def __init__(self, text: str, name: str, line: int) -> None:
        self.text, self.name = text, name
        self.position, self.line = 0, line

    def values(self) -> Found:
        while self._skip_to(self.position) < len(self.text):
            start, place = self.position, self._place()
            if self.text[start] == "[":
                yield from self._items(start + 1)
                continue
            value, end = self._value()
            if isinstance(value, dict) and "cases" in value and (cases := _CASES_OPEN.search(self.text, start, end)):
                _check_header(json.dumps(value | {"cases": []}), place)
                yield from self._items(cases.end())
            else:
                yield place, value
            self._skip_to(end)

    def _items(self, start: int) -> Found:
        while not self.text.startswith("]", self._skip_to(start)):
            place = self._place()
            value, end = self._value()
            yield place, value
            start = self._skip_to(end) + self.text.startswith(",", self.position)
        self.position += 1

    def _place(self) -> str:
        return f"{self.name}:{self.line}"

    def _skip_to(self, position: int) -> int:
        """Move to a position, and past any space there."""
        space = _SPACE.match(self.text, position)
        end = space.end() if space else position
        self.line += self.text.count("\n", self.position, end)
        self.position = end
        return end

    def _value(self) -> tuple[Any, int]:
        try:
            return _decode_at(self.text, self.position)
        except json.JSONDecodeError as error:
            before = self.text[self.position : error.pos + 1].rstrip()
            # In JSON Lines, a case that was cut off runs on into the next one, but the fault is on its own line.
            if (first := before.partition("\n"))[2].lstrip("\n").startswith("{"):
                before = first[0]
            line = self.line + before.count("\n")
            raise _not_json(before, error.msg.removesuffix(" at").lower(), f"{self.name}:{line}") from None
        except (RecursionError, ValueError):
            raise BadInput("this JSON is nested too deeply, or has too long a number", place=self._place()) from None
