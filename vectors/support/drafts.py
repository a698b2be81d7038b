"""Drafts, by which files and sets of files are written whole or not at all, and never over someone else's."""

import gzip
import hashlib
import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from filecmp import cmp
from itertools import takewhile
from pathlib import Path
from stat import S_ISREG
from typing import IO, Any, TypeAlias

from vectors.support.errors import BadInput

Ownership: TypeAlias = Callable[[Path], bool]
"""Tells whether fpvec wrote a file that has not changed since, and so may replace it unasked."""

LOCK_NAME = ".fpvec.lock"
_LOCK_WAIT_SECONDS = 30
_SIGNATURE = "Written by fpvec"


class Drafts(ExitStack):
    """New files that wait under hidden names until `publish`. Leaving the `with` block removes what is left of them.

    A file that is already there gives way if `force` is set, if `is_ours` says so, or if it has the same bytes.
    """

    def __init__(self, *, force: bool = False, is_ours: Ownership | None = None) -> None:
        super().__init__()
        self._force, self._is_ours = force, is_ours
        self._token = secrets.token_hex(4)
        self._drafts: dict[Path, Path] = {}

    def reserve(self, path: Path) -> Path:
        """Make `path` one of the set, and return the place for its draft, which any process may `write_draft` to."""
        # Renaming a draft onto /dev/stdout or another link would replace the link, and reading a pipe would hang.
        if os.path.lexists(path) and not S_ISREG(path.lstat().st_mode):
            raise BadInput("this is a folder, a link or a device; name a plain file", place=str(path))
        for folder in reversed([*takewhile(lambda folder: not folder.exists(), path.parents)]):
            self.callback(_remove, folder)  # This fails if anything was published there.
            folder.mkdir(exist_ok=True)
        self._drafts[path] = draft = path.with_name(f".{path.name}.{self._token}.part")
        self.callback(_remove, draft)
        return draft

    def open(self, path: Path) -> AbstractContextManager[IO[bytes]]:
        """A stream for the bytes that `path` is to have."""
        return write_draft(self.reserve(path), path)

    def check(self, path: Path) -> None:
        """Refuse if someone else's file is in the way of this finished draft."""
        if self._force or not path.exists() or (self._is_ours and self._is_ours(path)):
            return
        if not cmp(self._drafts[path], path, shallow=False):
            problem = "fpvec did not write this file, or it has changed since" if self._is_ours else "this file exists"
            raise BadInput(f"{problem}; --force replaces it", place=str(path))

    def publish(self, obsolete: Iterable[Path] = ()) -> None:
        """Put every draft in its place and remove the `obsolete` files, or else change nothing.

        The file that names the others must be drafted last. All old files leave before a new one comes, and that file
        is the last to leave and the first to come. So a process killed half-way leaves a set that cannot be read,
        never one that mixes old and new.
        """
        drafts = self._drafts
        for path in drafts:
            self.check(path)
        leaving = [*obsolete, *drafts]
        if len(leaving) == 1 == len(drafts):
            drafts[leaving[0]].replace(leaving[0])
            return
        kept = {path: path.with_name(f".{path.name}.{self._token}.old") for path in leaving if path.exists()}
        with ExitStack() as undo:
            for old, new in (*kept.items(), *((drafts[path], path) for path in reversed(drafts))):
                undo.callback(_move_back, old, new)
                old.replace(new)
            undo.pop_all()
            self.callback(_remove, *kept.values())  # If a signal interrupts the removal below, this finishes it.
        _remove(*kept.values())


@contextmanager
def write_draft(draft: Path, path: Path) -> Iterator[IO[bytes]]:
    """A stream to the draft that was reserved for `path`. An error names `path`, which is what the user knows."""
    try:
        draft.unlink(missing_ok=True)  # A worker may have begun it.
        with draft.open("xb") as stream:
            yield stream
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise


def _move_back(old: Path, new: Path) -> None:
    if not old.exists():
        new.replace(old)


def _remove(*paths: Path) -> None:
    for path in paths:
        with suppress(OSError):
            if path.is_dir():
                path.rmdir()
            else:
                path.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs from publishing in a folder. A run holds this only for the moment that it takes to rename."""
    lock, deadline = folder / LOCK_NAME, time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise BadInput("another run is writing here; if none is, remove this file", place=str(lock)) from None
            time.sleep(0.02)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path, *, force: bool = False, is_ours: Ownership | None = None) -> Iterator[IO[bytes]]:
    """A stream whose bytes become `path` only if the block ends well. The options are those of `Drafts`."""
    with Drafts(force=force, is_ours=is_ours) as drafts:
        with drafts.open(path) as stream:
            yield stream
        drafts.publish()


def compressed_as_named(path: Path, stream: IO[bytes]) -> Any:
    """A context manager for the stream, gzipped if the name ends in `.gz`. Equal content gives equal bytes."""
    return gzip.GzipFile("", "wb", fileobj=stream, mtime=0) if path.suffix == ".gz" else nullcontext(stream)


def write_sources(folder: Path, sources: Mapping[Path, str], earlier: Iterable[str] = (), *, force: bool) -> None:
    """Write Cairo and Scarb files below a folder as one set, each under a line with its checksum.

    `earlier` holds patterns for the files that an earlier set may have had. Those that are no longer needed go.
    """
    with Drafts(force=force, is_ours=_has_its_checksum) as drafts:
        for path, text in sources.items():
            comment, body = "//" if path.suffix == ".cairo" else "#", text.encode()
            with drafts.open(path) as stream:
                stream.write(f"{comment} {_SIGNATURE}, with the checksum {_checksum(body)}.\n".encode() + body)
        with locked(folder):
            found = {path for pattern in earlier for path in folder.glob(pattern)}
            drafts.publish(filter(_has_its_checksum, found - sources.keys()))


def _checksum(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:16]


def _has_its_checksum(path: Path) -> bool:
    if path.name == "Scarb.lock":  # Scarb rewrites this, so it is ours if the manifest is.
        return _has_its_checksum(path.with_suffix(".toml"))
    content = path.read_bytes() if path.is_file() else b""
    first_line, _, body = content.replace(b"\r\n", b"\n").partition(b"\n")
    return _SIGNATURE.encode() in first_line and _checksum(body).encode() in first_line
