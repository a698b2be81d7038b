"""Tables as plain text."""

from collections.abc import Sequence


def aligned(rows: Sequence[Sequence[str]], text_columns: int = 1) -> list[str]:
    """A line for each row. The first `text_columns` are set left, and the figures after them right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{'<' if number < text_columns else '>'}{width}" for number, width in enumerate(widths)]
    return ["  ".join(map(format, row, formats)).rstrip() for row in rows]
