"""The wording that messages share, and tables as plain text."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def printable(text: str) -> str:
    """Users' text with its control characters escaped, so that it stays text, and one line, on a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def with_the_rest(lines: list[str], total: int) -> list[str]:
    """The lines for the first few of `total` things, and one that counts the others."""
    return [*lines, f"... and {total - len(lines)} more"] if total > len(lines) else lines


def suggestion(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word[:60], list(known), 1)
    return f"; did you mean {close[0]!r}?" if close else ""


def padded(rows: Sequence[Sequence[str]], text_columns: int = 1) -> list[list[str]]:
    """Each cell as wide as its column. The first `text_columns` are set left, and the figures after them right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{'<' if number < text_columns else '>'}{width}" for number, width in enumerate(widths)]
    return [list(map(format, row, formats)) for row in rows]


def aligned(rows: Sequence[Sequence[str]], text_columns: int = 1) -> list[str]:
    """A line for each row, with its cells `padded`."""
    return ["  ".join(row).rstrip() for row in padded(rows, text_columns)]
