"""Sources of text: a path or standard input, gzipped or not, in UTF-8, UTF-16 or UTF-32."""

import codecs
import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeAlias

from vectors.support.errors import BadInput
from vectors.support.text import printable

Source: TypeAlias = str | os.PathLike[str]
"""A path, or `-` for standard input."""

MAX_CHARACTERS = 1 << 30
"""The most text held at once."""

_BLOCK_BYTES = 1 << 16
_GZIP_FIRST_BYTE = b"\x1f"


def source_name(source: Source) -> str:
    return "standard input" if os.fspath(source) == "-" else printable(os.fspath(source))


def as_text(content: bytes) -> str:
    r"""Bytes as the text that a file of them gives.

    >>> as_text("a\r\nb".encode("utf-16"))
    'a\nb'
    """
    return _decoder(content, "replace").decode(content, final=True)


def read_text(source: Source, limit: int = MAX_CHARACTERS) -> str:
    """All of a source, with any byte-order mark dropped and every line end made `\\n`."""
    blocks, size = [], 0
    for block in read_blocks(source, "replace"):
        blocks.append(block)
        size += len(block)
        if size > limit:
            raise BadInput(f"this is past the limit of {limit:,} characters", place=source_name(source))
    return "".join(blocks)


def refuse_lfs_pointer(start: bytes, name: str = "this") -> None:
    """A clone that was made without Git LFS has a few lines of text in place of each large file."""
    if start.startswith(b"version https://git-lfs.github.com/spec/"):
        raise BadInput(f"{name} is a Git LFS pointer, and not the file itself; fetch that with `git lfs pull`")


def _decoder(start: bytes, errors: str) -> io.IncrementalNewlineDecoder:
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(json.detect_encoding(start))(errors), True)


def read_blocks(source: Source, errors: str) -> Iterator[str]:
    """Text as it arrives, so that a program at the other end of a pipe may wait for an answer. `errors` is `open`'s."""
    name = source_name(source)
    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer if os.fspath(source) == "-" else stack.enter_context(Path(source).open("rb"))
            if not hasattr(raw, "peek"):
                raw = io.BufferedReader(raw)
            if not (start := raw.peek(1)):
                return  # A terminal would wait for a second end of input.
            refuse_lfs_pointer(start, name)
            binary = gzip.GzipFile(fileobj=raw) if start.startswith(_GZIP_FIRST_BYTE) else raw
            decoder = _decoder(binary.peek(4), errors)
            while block := binary.read1(_BLOCK_BYTES):
                yield decoder.decode(block)
            yield decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        raise BadInput("this is damaged or in a code page; save it as UTF-8", place=name) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise BadInput(f"the gzip data is cut off or damaged ({error})", place=name) from None
    except OSError as error:
        raise BadInput(error.strerror or str(error), place=name) from None
