"""The layout of a vector file, and the reader of cases from such files, JSON Lines and folders of them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final, Literal

import msgspec

from vectors.cases.case import ANSWERS, FIELDS, Case, Entry
from vectors.files.json_text import JsonText
from vectors.files.manifests import File, as_listed, files_in
from vectors.files.sources import Source, source_name
from vectors.support.errors import BadInput
from vectors.support.text import brief

SCHEMA: Final = "cairo-fixedpoint/vectors/1"


class Document(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """A vector file: a header, then a case to a line. Only generated files have the optional fields."""

    schema: Literal["cairo-fixedpoint/vectors/1"]
    op: str | None = None
    dtype: str | None = None
    reference: dict[str, str]
    generator: int | None = None
    level: int | None = None
    seed: int | None = None
    notes: dict[str, str]
    cases: list[Entry]


def json_schema() -> dict[str, Any]:
    """The JSON Schema of a vector file, which also ships as `vectors/schema.json`."""
    schema = msgspec.json.schema(Document)
    entry = schema["$defs"]["Entry"]
    entry["properties"]["id"]["pattern"] = "^[0-9a-f]{16}$"
    entry["required"] = [name for name in FIELDS if name not in (*ANSWERS, "signature")]
    entry["oneOf"] = [{"required": [name]} for name in ANSWERS]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


_FIELD = f"(?i:{'|'.join(FIELDS)}|schema|cases)"
_has_field = re.compile(rf"""["'\u201d]{_FIELD}["'\u201d]\s*+:""").search
_opens_object = re.compile(rf"""(?:\[\s*+)?\{{\s*+(?:["'}}]|{_FIELD}\b|$)|\[\s*+\]?\s*+$""").match
_is_one_object = re.compile(r'\{".*\}\s*+$').match
# A document and a case both have `op` and `dtype`, so the first other field tells which an object is.
_HEADER_ONLY = "|".join(name for name in Document.__struct_fields__ if name not in FIELDS)
_DOCUMENT = re.compile(rf'\{{\s*+(?:"(?:op|dtype)"\s*+:[^,]*+,\s*+)*+"(?:{_HEADER_ONLY})"')

Found = Iterator[tuple[str, Any]]


class Loaded(Iterator[Case]):
    """The cases of some sources. Until the first is read, `check` may take them a file at a time."""

    def __init__(self, sources: Sequence[Source]) -> None:
        is_a_pipe = [os.fspath(source) for source in sources] == ["-"]
        self.files, self.may_be_split = files_in(*sources), not is_a_pipe
        self._cases = (case for file in self.files for case in cases_of(file, may_be_empty=is_a_pipe))

    def __iter__(self) -> Iterator[Case]:
        self.may_be_split = False
        return self._cases

    def __next__(self) -> Case:
        return next(iter(self))


def load(*sources: Source) -> Iterator[Case]:
    """The cases of files and folders, lazily. `-` is standard input. Raises `BadInput`, a `ValueError`."""
    return Loaded(sources)


def cases_of(file: File, *, may_be_empty: bool = False) -> Iterator[Case]:
    path, entry = file
    cases = _cases_in(path, may_be_empty=may_be_empty)
    return as_listed(cases, Path(path), entry) if entry else cases


def read_objects(*sources: Source) -> Found:
    """Each JSON value that should be a case or an answer, with its file and line."""
    return (found for path, _ in files_in(*sources) for found in _objects_in(path))


def _cases_in(source: Source, *, may_be_empty: bool) -> Iterator[Case]:
    place = None
    for place, value in _objects_in(source):
        if type(value) is dict and "op" not in value and "args" not in value and "id" in value:
            raise BadInput("this is an answer without its case; use fpvec check VECTORS --answers FILE", "op", place)
        yield Case.from_json(value, place)
    if place is None and not may_be_empty:
        raise BadInput("there are no cases in this file", place=source_name(source))


def _objects_in(source: Source) -> Found:
    """The cases of a source, which may hold any number of documents, lists of cases and single cases."""
    text = JsonText(source)
    if text.take_titles(_may_be_a_case) and not text.peek():
        raise BadInput("there is no JSON case here", place=f"{text.name}:1")
    while first := text.peek():
        place = text.place
        if first != "[" and not text.starts_with(_DOCUMENT):
            yield text.take_value()
            yield from text.take_run(wanted=lambda line: line.startswith("{") and '"cases"' not in line)
        elif one := next(listed := text.take_items() if first == "[" else _document(text), None):
            yield one
            yield from listed
        elif text.peek():
            raise BadInput("there are no cases in this list", place=place)


def _may_be_a_case(line: str) -> bool:
    """Whether a line starts a case, even a damaged one. A log may have lines of JSON, but with other fields."""
    line = line.lstrip()
    return bool(_has_field(line) or (_opens_object(line) and not _is_one_object(line)))


def _document(text: JsonText) -> Found:
    place, header = text.place, dict[str, Any]()
    for name in text.take_names():
        if name not in Document.__struct_fields__ or name in header:
            raise BadInput(f"repeated or unknown field `{name!s:.60}`", "header", text.place)
        if name == "cases":
            header[name] = []
            yield from text.take_items()
        else:
            _, header[name] = text.take_value()
        if header.get("schema", SCHEMA) != SCHEMA:
            raise BadInput(f"this version reads {SCHEMA}, not {brief(header['schema'])}", "schema", place)
    try:
        msgspec.convert(header, Document)
    except msgspec.ValidationError as error:
        raise BadInput(str(error), "header", place) from None
