"""Manifests, and the vector files of a folder that are held to them."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import filterfalse
from pathlib import Path
from typing import Final, Literal, NoReturn, TypeAlias

import msgspec

from ops.core.traits import TRAITS
from vectors.cases.case import Case
from vectors.files.json_text import JsonText
from vectors.files.sources import Source, read_blocks
from vectors.support.errors import BadInput
from vectors.support.text import plural

MANIFEST_SCHEMA: Final = "cairo-fixedpoint/manifest/1"
MANIFEST_NAME = "manifest.json"


class ListedFile(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    path: str
    count: int
    sha256: str
    id_sum: str | None = None
    """The sum of the cases' ids, which is the same in any order. Manifests of version 0.2 lack it."""


class Manifest(msgspec.Struct, forbid_unknown_fields=True):
    """The files that were generated in a folder."""

    schema: Literal["cairo-fixedpoint/manifest/1"]
    files: list[ListedFile]


File: TypeAlias = tuple[Source, ListedFile | None]
"""A source, with its entry in a manifest if it has one."""
Listed: TypeAlias = dict[Path, ListedFile]
_ManifestReader: TypeAlias = Callable[[Path], Manifest]

_is_vector_file = re.compile(r"\.(?:json|jsonl|ndjson)(?:\.gz)?$", re.IGNORECASE).search
# What macOS keeps beside a file, Emacs's locks, and our own drafts and locks.
_is_never_read = re.compile(r"\._.*|\.#.*|\..*\.(?:part|old|lock)", re.DOTALL).fullmatch
_ADVICE = "generate it again with --force, or delete the manifest to take the files as they are"


def read_manifest(path: Path) -> Manifest:
    try:
        return msgspec.convert(JsonText(path).take_only_value(), Manifest)
    except (BadInput, msgspec.ValidationError) as error:
        problem = error.problem if isinstance(error, BadInput) else error
        raise BadInput(f"this is not a manifest of {MANIFEST_SCHEMA}: {problem}", place=str(path)) from None


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def id_sum(total: int) -> str:
    """The total of some ids, as a manifest lists it."""
    return f"{total % 2**64:016x}"


def files_in(*sources: Source) -> Iterator[File]:
    """Each file itself, those below each folder, and those that each manifest lists."""
    read = cache(read_manifest)
    return (file for source in sources for file in _files_in(source, read))


def _files_in(source: Source, read: _ManifestReader) -> list[File]:
    path = Path(source)
    if os.fspath(source) == "-":
        return [(source, None)]
    files: Mapping[Path, ListedFile | None]
    if path.is_dir():
        files = _below(path, read)
    elif path.name == MANIFEST_NAME:
        files = _listed_by(path, read)
        for folder in filter(_is_named_for_an_operator, path.parent.glob("*.*/")):
            _listed_in(folder, (file.name for file in folder.iterdir()), read)
    elif entry := _listed_in(path.parent, [path.name], read).get(path):
        files = {path: entry}
    else:
        return [(source, None)]  # Whether it is a plain file is not checked, since it may be a pipe.
    if not files:
        raise BadInput("there is no .json or .jsonl file in this folder", place=os.fspath(source))
    for file, entry in files.items():
        if not file.is_file():
            problem = "the manifest lists this file, and it is missing" if entry else "this leads to no plain file"
            raise BadInput(problem, place=str(file))
    return [(file, files[file]) for file in sorted(files)]


def as_listed(cases: Iterable[Case], path: Path, entry: ListedFile) -> Iterator[Case]:
    """The cases of a listed file. Their answers may have changed, but not the questions or their number."""
    ids, count = set[str](), 0
    has_changed = sha256_of(path) != entry.sha256
    for case in cases:
        count += 1
        if has_changed:
            own_id = case.content_id
            if own_id != (case.given_id or "").lower():
                raise BadInput(f"this is not the hash of the case, so it has changed; {_ADVICE}", "id", case.place)
            if own_id in ids or not entry.path.startswith(f"{case.op}/{case.dtype}."):
                raise BadInput(f"a copy has taken the place of a case of this file; {_ADVICE}", place=case.place)
            ids.add(own_id)
        case.is_as_generated = not has_changed
        yield case
    if count != entry.count:
        problem = f"the manifest counts {plural(entry.count, 'case')} in this file, and it has {count}"
        raise BadInput(f"{problem}; {_ADVICE}", place=str(path))
    if has_changed and entry.id_sum not in (None, id_sum(sum(int(each, 16) for each in ids))):
        raise BadInput(f"another case has taken the place of one that was generated; {_ADVICE}", place=str(path))


def _below(top: Path, read: _ManifestReader) -> dict[Path, ListedFile | None]:
    """The files that the manifests below a folder list, and any other vector files. Links are followed."""
    listed: Listed = {}
    found: dict[Path, ListedFile | None] = {}
    seen = set[str]()
    for name, subfolders, names in os.walk(top, onerror=_refuse, followlinks=True):
        if (real := os.path.realpath(folder := Path(name))) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        # Links come last, so that a folder is reported under its own name.
        subfolders[:] = sorted(filterfalse(_is_never_read, subfolders), key=lambda n: ((folder / n).is_symlink(), n))
        # A link that leads nowhere is kept, and refused later, since it may have led to a folder of cases.
        names = [n for n in filterfalse(_is_never_read, names) if _is_vector_file(n) or not (folder / n).exists()]
        if MANIFEST_NAME in names:
            names.remove(MANIFEST_NAME)
            listed |= _listed_by(folder / MANIFEST_NAME, read)
        found |= dict.fromkeys(folder / n for n in names) | _listed_in(folder, names, read)
    # Through a link, or on a disk that ignores letter case, a listed file may be found under another name.
    others = {path: entry for path, entry in found.items() if path not in listed}
    known = set(map(_identity, listed if others else ()))
    return {path: entry for path, entry in others.items() if _identity(path) not in known} | listed


def _identity(path: Path) -> object:
    return ((status := path.stat()).st_dev, status.st_ino) if path.exists() else path


def _refuse(error: OSError) -> NoReturn:
    raise BadInput(error.strerror or str(error), place=str(error.filename))


def _listed_by(manifest: Path, read: _ManifestReader) -> Listed:
    return {manifest.parent / entry.path: entry for entry in read(manifest).files}


def _listed_in(folder: Path, names: Iterable[str], read: _ManifestReader) -> Listed:
    """What the manifest above an operator's folder lists in it. Any of `names` that was generated must be listed."""
    # If the folder is a link, there may be a manifest above the link and one above its target.
    places = {Path(os.path.abspath(folder)), Path(os.path.realpath(folder))}  # noqa: PTH100
    above = [p for p in sorted(places) if _is_named_for_an_operator(p) and os.path.lexists(p.with_name(MANIFEST_NAME))]
    listed = {
        folder / name: entry
        for place in above
        for entry in read(place.with_name(MANIFEST_NAME)).files
        for operator, _, name in [entry.path.partition("/")]
        # A disk that ignores letter case keeps `fp.max` and `fp.MAX` in one folder.
        if operator.lower() == place.name.lower() and _identity(place.with_name(operator)) == _identity(place)
    }
    for path in (folder / name for name in names if above):
        if path not in listed and _was_generated(path):
            raise BadInput(f"the manifest does not list this generated file; {_ADVICE}", place=str(path))
    return listed


def _is_named_for_an_operator(folder: Path) -> bool:
    return bool(folder.suffix) and folder.stem in TRAITS


def _was_generated(path: Path) -> bool:
    """Whether a file has the header, and the name, that `generate` gives one."""
    if not (_is_vector_file(path.name) and path.is_file()):
        return False
    start = next(read_blocks(path, "replace"), "")
    return '"generator"' in start and f'"{path.name.partition(".")[0]}"' in start
