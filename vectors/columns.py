"""Tables as plain text."""

from collections.abc import Sequence


def padded(rows: Sequence[Sequence[str]], text_columns: int = 1) -> list[list[str]]:
    """Each cell as wide as its column. The first `text_columns` are set left, and the figures after them right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{'<' if number < text_columns else '>'}{width}" for number, width in enumerate(widths)]
    return [list(map(format, row, formats)) for row in rows]


def aligned(rows: Sequence[Sequence[str]], text_columns: int = 1) -> list[str]:
    """A line for each row, with its cells `padded`."""
    return ["  ".join(row).rstrip() for row in padded(rows, text_columns)]
