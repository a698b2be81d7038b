"""Opening what users give us to read: a path or standard input, gzipped or not."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, TypeAlias

from vectors.errors import BadInput, printable

Source: TypeAlias = str | os.PathLike[str]
"""A path, or `-` for standard input."""

MAX_CHARACTERS = 1 << 30
"""The most text held at once: one line, or all of a file that cannot be read line by line."""

_GZIP_FIRST_BYTE = b"\x1f"


def source_name(source: Source) -> str:
    return "standard input" if os.fspath(source) == "-" else printable(os.fspath(source))


def read_lines(source: Source, errors: str = "strict") -> Iterator[str]:
    """The lines of UTF-8 text, with any byte-order mark dropped and every line end made `\\n`. `errors` is `open`'s."""
    name = source_name(source)
    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer if os.fspath(source) == "-" else stack.enter_context(Path(source).open("rb"))
            if not hasattr(raw, "peek"):
                raw = io.BufferedReader(raw)
            if not (first := raw.peek(1)[:1]):
                return  # A terminal would wait for a second end of input.
            binary: IO[bytes] | gzip.GzipFile = gzip.GzipFile(fileobj=raw) if first == _GZIP_FIRST_BYTE else raw
            text = io.TextIOWrapper(binary, "utf-8-sig", errors)
            stack.callback(lambda: text.closed or text.detach())  # standard input stays open
            while line := text.readline(MAX_CHARACTERS):
                if len(line) == MAX_CHARACTERS:
                    raise BadInput(f"a line is past the limit of {MAX_CHARACTERS:,} characters", place=name)
                yield line
    except UnicodeDecodeError:
        raise BadInput("this is not UTF-8 text; save it as UTF-8, not UTF-16 or a code page", place=name) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise BadInput(f"the gzip data is cut off or damaged ({error})", place=name) from None
    except OSError as error:
        raise BadInput(error.strerror or str(error), place=name) from None


def read_rest(lines: Iterator[str], name: str, limit: int = MAX_CHARACTERS) -> str:
    """All that is left of some lines, up to a limit."""
    text = io.StringIO()
    for line in lines:
        text.write(line)
        if text.tell() > limit:
            raise BadInput(f"this is past the limit of {limit:,} characters", place=name)
    return text.getvalue()
