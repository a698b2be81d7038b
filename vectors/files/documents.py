"""The layout of a vector file and of a manifest, and their JSON Schema."""

from typing import Any, Final, Literal

import msgspec
from msgspec import Struct

from vectors.cases.case import ANSWERS, FIELDS, Entry

SCHEMA: Final = "cairo-fixedpoint/vectors/1"
MANIFEST_SCHEMA: Final = "cairo-fixedpoint/manifest/1"
MANIFEST_NAME = "manifest.json"


class Document(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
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


class ListedFile(Struct, forbid_unknown_fields=True, omit_defaults=True):
    path: str
    count: int
    sha256: str
    id_sum: str | None = None
    """The sum of the cases' ids, which is the same in any order. Manifests of version 0.2 lack it."""


class Manifest(Struct, forbid_unknown_fields=True):
    """The files that were generated in a folder."""

    schema: Literal["cairo-fixedpoint/manifest/1"]
    files: list[ListedFile]


def json_schema() -> dict[str, Any]:
    """The JSON Schema of a vector file, which also ships as `vectors/schema.json`."""
    schema = msgspec.json.schema(Document)
    entry = schema["$defs"]["Entry"]
    entry["properties"]["id"]["pattern"] = "^[0-9a-f]{16}$"
    entry["required"] = [name for name in FIELDS if name not in (*ANSWERS, "signature")]
    entry["oneOf"] = [{"required": [name]} for name in ANSWERS]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
