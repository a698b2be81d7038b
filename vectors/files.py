"""Writing files whole or not at all, and never over someone else's."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from filecmp import cmp
from pathlib import Path
from typing import BinaryIO

from vectors.errors import BadInput


@contextmanager
def replacing(path: Path, *, force: bool = False, is_ours: Callable[[Path], bool] | None = None) -> Iterator[BinaryIO]:
    """A stream whose bytes become `path` only if the block ends well.

    A file that is already there gives way if `force` is set, if `is_ours` says so, or if it has the same bytes.
    """
    # Renaming a draft onto /dev/stdout or another link would replace the link, and reading a pipe would wait forever.
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise BadInput("this is a folder, a link or a device; name a plain file", place=str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as stream:
            yield stream
        if path.exists() and not (force or (is_ours and is_ours(path)) or cmp(draft, path, shallow=False)):
            problem = "fpvec did not write this file, or it has changed since" if is_ours else "this file exists"
            raise BadInput(f"{problem}; --force replaces it", place=str(path))
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            draft.unlink()
