"""Writing files whole or not at all, and never over someone else's."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from filecmp import cmp
from pathlib import Path
from typing import BinaryIO

from vectors.errors import BadInput


@contextmanager
def replacing(path: Path, *, force: bool = False, is_ours: Callable[[Path], bool] | None = None) -> Iterator[BinaryIO]:
    """A stream whose bytes become `path` only if the block ends well.

    A file that is already there gives way if `force` is set, if `is_ours` says so, or if it has the same bytes.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as stream:
            yield stream
        if os.path.lexists(path) and not (force or (is_ours and is_ours(path)) or cmp(draft, path, shallow=False)):
            raise BadInput(
                "fpvec did not write this file, or it has changed since; --force replaces it", place=str(path)
            )
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
