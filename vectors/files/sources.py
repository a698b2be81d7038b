"""Sources of text: a path or standard input, gzipped or not, in UTF-8, UTF-16 or UTF-32."""

import codecs
import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Callable, Iterator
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


def read_text(source: Source, errors: str = "replace", limit: int = MAX_CHARACTERS) -> str:
    """All of a source, with any byte-order mark dropped and every line end made `\\n`. `errors` is `open`'s."""
    text = Text(source, errors, limit)
    while text.read_on(lambda block: False):
        pass
    return text.held


class Text:
    """A position in a source. Only the text in `held` is in memory, and a block is read only when it is needed."""

    def __init__(self, source: Source, errors: str, limit: int = MAX_CHARACTERS) -> None:
        self.name, self.limit = source_name(source), limit
        self.held, self.position, self.line_number, self.ended = "", 0, 1, False
        self.blocks = _blocks(source, errors)

    @property
    def place(self) -> str:
        return f"{self.name}:{self.line_number}"

    def move_to(self, position: int) -> None:
        self.line_number += self.held.count("\n", self.position, position)
        self.position = position

    def read_on(self, is_enough: Callable[[str], bool] = bool, most: int = sys.maxsize) -> bool:
        """Drop the text before the position, and add blocks until one `is_enough` or `most` characters are held.

        Returns false if the source had already ended.
        """
        blocks = [self.held[self.position :]]
        if (size := len(blocks[0])) > self.limit:
            raise BadInput(f"this is past the limit of {self.limit:,} characters", place=self.place)
        for block in self.blocks:
            blocks.append(block)
            if (size := size + len(block)) > min(most, self.limit) or is_enough(block):
                break
        self.held, self.position, self.ended = "".join(blocks), 0, len(blocks) == 1
        return not self.ended

    def line(self, most: int = sys.maxsize) -> str:
        """The rest of the line with its end, cut after `most` characters. It is empty only at the end of the source."""
        while not (end := self.held.find("\n", self.position, self.position + most) + 1):
            if len(self.held) - self.position >= most or not self.read_on(lambda block: "\n" in block, most):
                return self.held[self.position : self.position + most]
        return self.held[self.position : end]

    def take_line(self) -> str:
        line = self.line()
        self.move_to(self.position + len(line))
        return line


def _decoder(start: bytes, errors: str) -> io.IncrementalNewlineDecoder:
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(json.detect_encoding(start))(errors), True)


def _blocks(source: Source, errors: str) -> Iterator[str]:
    """Text as it arrives, so that a program at the other end of a pipe may wait for an answer."""
    name = source_name(source)
    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer if os.fspath(source) == "-" else stack.enter_context(Path(source).open("rb"))
            if not hasattr(raw, "peek"):
                raw = io.BufferedReader(raw)
            if not (first := raw.peek(1)[:1]):
                return  # A terminal would wait for a second end of input.
            binary = gzip.GzipFile(fileobj=raw) if first == _GZIP_FIRST_BYTE else raw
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
