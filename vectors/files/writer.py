"""Writing vector files and their manifest."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import msgspec

from vectors.cases.case import Case
from vectors.cases.codec import encode_json
from vectors.cases.own import read_operator
from vectors.files import manifests
from vectors.files.manifests import MANIFEST_NAME, MANIFEST_SCHEMA, ListedFile, Manifest, read_manifest, sha256_of
from vectors.files.reader import SCHEMA, Document
from vectors.generating import generator
from vectors.support.drafts import Drafts, compressed_as_named, locked, write_draft
from vectors.support.errors import BadInput
from vectors.support.workers import Advance, counted, in_workers, no_progress


def write_document(stream: IO[bytes], cases: Iterable[Case], suite: generator.Suite | None = None) -> int:
    """Write cases as one vector file, and return their number. `suite` is what generated them, if anything did."""
    from vectors.generating.recipes.registry import NOTES  # This loads every recipe.

    count, flags, sources = 0, set[str](), dict[tuple[str, str], Mapping[str, str]]()
    # The header explains the flags that occur, so the cases wait in a spool.
    with SpooledTemporaryFile(1 << 22) as body:
        for case in cases:
            body.write(b",\n" if count else b"\n")
            body.write(encode_json(case.to_json()))
            count += 1
            flags.update(case.flags)
            if (case.op, case.dtype) not in sources:
                sources[case.op, case.dtype] = case.operator.revisions(case.format)
                if case.signature:  # A signature that no reader would take is refused now.
                    read_operator(case.op, case.signature)
        header = Document(
            schema=SCHEMA,
            reference={name: text for source in sorted(sources) for name, text in sources[source].items()},
            notes={flag: NOTES[flag] for flag in sorted(flags) if flag in NOTES},
            cases=[],
        )
        if suite:
            header.op, header.dtype = suite.operator.name, suite.dtype.name
            header.generator, header.level, header.seed = generator.VERSION, suite.level, suite.seed
        stream.write(encode_json(header).removesuffix(b"]}"))
        body.seek(0)
        shutil.copyfileobj(body, stream)
    stream.write(b"\n]}\n")
    return count


class _Job(NamedTuple):
    suite: generator.Suite
    name: str
    path: Path
    draft: Path


def _write_suite(job: _Job, advance: Advance) -> ListedFile:
    total = 0

    def cases() -> Iterator[Case]:
        nonlocal total
        for case in counted(job.suite, advance):
            total += int(case.id, 16)
            yield case

    with write_draft(job.draft, job.path) as raw, compressed_as_named(job.path, raw) as stream:
        if not (count := write_document(stream, cases(), job.suite)):
            raise BadInput("the twin has no answer for any input of this operator with these options", place=job.name)
    return ListedFile(job.name, count, sha256_of(job.draft), manifests.id_sum(total))


def write(
    suites: Iterable[generator.Suite],
    folder: str | os.PathLike[str],
    *,
    compress: bool = False,
    force: bool = False,
    advance: Advance = no_progress,
) -> list[ListedFile]:
    """Write a file for each suite, as `OP/DTYPE.json`, and add them to the folder's manifest.

    The folder changes all at once or not at all. Unless `force` is set, a file is replaced only if it has the sum that
    the manifest lists. `advance` is told how many more cases are done.
    """
    manifest = Path(folder, MANIFEST_NAME)
    listed = _listed(manifest, force)
    written: dict[str, ListedFile] = {}

    def is_ours(path: Path) -> bool:
        name = path.relative_to(folder).as_posix()
        return path == manifest or (name in listed and listed[name].sha256 == sha256_of(path))

    with Drafts(force=force, is_ours=is_ours) as drafts:
        jobs = {}
        for suite in suites:
            name = f"{suite.operator.name}/{suite.dtype}.json{'.gz' if compress else ''}"
            if name in jobs:
                raise BadInput("two of the suites would be this one file", place=name)
            jobs[name] = _Job(suite, name, path := Path(folder, name), drafts.reserve(path))
        with in_workers(_write_suite, [*jobs.values()], [job.suite.seconds for job in jobs.values()], advance) as done:
            for job, entry in zip(jobs.values(), done, strict=True):
                written[job.name] = entry or _write_suite(job, advance)
                if job.path.exists() and not is_ours(job.path):  # Refuse now, and not after all the other files.
                    with locked(manifest.parent):
                        listed = _listed(manifest, force)
                        drafts.check(job.path)
        if written:
            with locked(manifest.parent):
                listed = _listed(manifest, force)  # Another run may have added to it.
                files = [file for _, file in sorted((listed | written).items())]
                with drafts.open(manifest) as raw:
                    raw.write(msgspec.json.format(encode_json(Manifest(MANIFEST_SCHEMA, files))) + b"\n")
                drafts.publish()
    return list(written.values())


def _listed(manifest: Path, force: bool) -> dict[str, ListedFile]:
    """What the manifest lists. A lost file stays listed unless `force` is set, so that `check` reports it."""
    try:
        files = read_manifest(manifest).files if manifest.exists() else []
    except ValueError:
        if force:
            return {}
        raise
    return {file.path: file for file in files if not force or (manifest.parent / file.path).is_file()}
