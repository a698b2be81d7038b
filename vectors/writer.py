"""Writing vector files and their manifest."""

import gzip
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import BinaryIO

import msgspec

from vectors import generator
from vectors.cases import Case
from vectors.documents import MANIFEST_NAME, MANIFEST_SCHEMA, SCHEMA, Document, ListedFile, Manifest
from vectors.files import replacing
from vectors.reader import read_manifest
from vectors.recipes import NOTES
from vectors.references import reference_of

_encode = msgspec.json.encode


def write_document(
    stream: BinaryIO | gzip.GzipFile, cases: Iterable[Case], suite: generator.Suite | None = None
) -> int:
    """Write cases as one vector file, and return their number. `suite` is what generated them, if anything did."""
    count, flags, sources = 0, set[str](), set[tuple[str, str]]()
    # The header explains the flags that occur, so the cases wait in a spool.
    with SpooledTemporaryFile(1 << 22) as body:
        for case in cases:
            body.write((b",\n" if count else b"\n") + _encode(case.to_json()))
            count += 1
            flags.update(case.flags)
            sources.add((case.op, case.dtype))
        header = Document(
            schema=SCHEMA,
            reference={name: text for source in sorted(sources) for name, text in reference_of(*source).items()},
            notes={flag: NOTES[flag] for flag in sorted(flags) if flag in NOTES},
            cases=[],
        )
        if suite:
            header.op, header.dtype = suite.operator.name, suite.dtype.name
            header.generator, header.level, header.seed = generator.VERSION, suite.level, suite.seed
        stream.write(_encode(header).removesuffix(b"]}"))
        body.seek(0)
        shutil.copyfileobj(body, stream)
    stream.write(b"\n]}\n")
    return count


def write(
    suites: Iterable[generator.Suite],
    folder: str | os.PathLike[str],
    *,
    compress: bool = False,
    force: bool = False,
    watch: Callable[[Iterable[Case]], Iterable[Case]] = iter,
) -> list[ListedFile]:
    """Write a file for each suite, as `OP/DTYPE.json`, and add them to the folder's manifest.

    Only files that the manifest vouches for are replaced, unless `force` is set.
    `watch` may wrap the cases to show progress.
    """
    manifest = Path(folder, MANIFEST_NAME)
    listed = _listed(manifest, force)
    written = []

    def is_ours(path: Path) -> bool:
        known = listed.get(path.relative_to(folder).as_posix())
        return known is not None and known.sha256 == _sha256(path)

    try:
        for suite in suites:
            name = f"{suite.operator.name}/{suite.dtype}.json{'.gz' if compress else ''}"
            path = Path(folder, name)
            with (
                replacing(path, force=force, is_ours=is_ours) as raw,
                gzip.GzipFile("", "wb", fileobj=raw, mtime=0) if compress else nullcontext(raw) as stream,
            ):
                count = write_document(stream, watch(suite), suite)
            listed[name] = ListedFile(name, count, _sha256(path))
            written.append(listed[name])
    finally:
        if written:  # also after an interrupt, so that the files which were finished are listed
            files = [listed[name] for name in sorted(listed) if Path(folder, name).is_file()]
            with replacing(manifest, force=True) as raw:
                raw.write(msgspec.json.format(_encode(Manifest(MANIFEST_SCHEMA, files))) + b"\n")
    return written


def _listed(manifest: Path, force: bool) -> dict[str, ListedFile]:
    try:
        return {file.path: file for file in read_manifest(manifest).files} if manifest.exists() else {}
    except ValueError:
        if force:
            return {}
        raise


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
