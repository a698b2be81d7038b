"""Measurements as text and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from vectors.accuracy.measuring import FAR_OFF, Accuracy, Stretch, Study
from vectors.generating.truths import TRUTHS
from vectors.support.text import aligned

_HEADINGS = ("function", "type", "range", "worst raw", "as a value", "at", "mean raw", "panics")
_TEXT_COLUMNS = 3
_STRETCHES_SHOWN = 3


def label(study: Study) -> str:
    return "pow(x, 1.5)" if study.function == "pow" else study.function


def _real(study: Study, raw: int) -> str:
    return f"{raw / study.dtype.one:.6g}"


def _interval(study: Study, low: int, high: int) -> str:
    return " to ".join(dict.fromkeys((_real(study, low), _real(study, high))))


def units(error: float) -> str:
    return f"{error:.1f}" if error < 100 else f"{error:,.0f}" if error < 1e7 else f"{error:.1e}"


def panic_share(result: Accuracy) -> str:
    if result.panic_share >= 0.001:
        return f"{result.panic_share:.1%}"
    low, high = result.study.low, result.study.high
    return "<0.1%" if any(s.panic and s.low <= high and s.high >= low for s in result.stretches) else "none"


def _row(result: Accuracy) -> tuple[str, ...]:
    study, worst, mean = result.study, result.worst, result.mean
    errors = ("-",) * 3
    if worst is not None:
        size = abs(worst.error or 0)
        errors = (units(size), f"{size / study.dtype.one:.1e}", _real(study, worst.raw) if size else "-")
    scope = _interval(study, study.low, study.high)
    return label(study), study.dtype.name, scope, *errors, "-" if mean is None else units(mean), panic_share(result)


def _joined(stretches: list[Stretch]) -> list[Stretch]:
    """Neighbours that differ only in the text of their panic become one."""
    joined: list[Stretch] = []
    for stretch in stretches:
        touches = joined and joined[-1].high + 1 == stretch.low
        joined.append(joined.pop()._replace(high=stretch.high) if touches else stretch)
    return joined


def _listing(study: Study, stretches: list[Stretch]) -> str:
    widest = sorted(sorted(stretches, key=lambda stretch: stretch.low - stretch.high)[:_STRETCHES_SHOWN])
    text = ", ".join(_interval(study, stretch.low, stretch.high) for stretch in widest)
    if len(stretches) > len(widest):
        text += f" and {len(stretches) - len(widest):,} more"
    return f"{text}; likewise in other periods" if TRUTHS[study.function].periodic else text


def _section(title: str, results: Sequence[Accuracy], *, panics: bool) -> Iterator[str]:
    lines = [
        f"  {label(result.study)} {result.study.dtype}: {_listing(result.study, _joined(stretches))}"
        for result in results
        if (stretches := [stretch for stretch in result.stretches if bool(stretch.panic) == panics])
    ]
    if lines:
        yield from ("", title, *lines)


def table(results: Sequence[Accuracy]) -> str:
    """A row for each measurement, and below them the widest stretches of inputs to avoid."""
    lines = aligned([_HEADINGS, *map(_row, results)], _TEXT_COLUMNS)
    lines += _section("Inputs that panic although the true result fits:", results, panics=True)
    lines += _section(f"Inputs that give a result more than {FAR_OFF:.0%} off, with no panic:", results, panics=False)
    return "\n".join(lines)


def as_json(result: Accuracy) -> dict[str, Any]:
    """Inputs are raw values in strings, as in a case. Errors are in raw units."""
    study, worst, stretches = result.study, result.worst, result.stretches
    return {
        "function": study.function,
        "dtype": study.dtype.name,
        "low": str(study.low),
        "high": str(study.high),
        "samples": result.inputs,
        "worst_error": worst and abs(worst.error or 0),
        "worst_at": worst and str(worst.raw),
        "mean_error": result.mean,
        "panic_share": result.panic_share,
        "panics": [{"low": str(s.low), "high": str(s.high), "panic": s.panic} for s in stretches if s.panic],
        "far_off": [{"low": str(s.low), "high": str(s.high)} for s in stretches if not s.panic],
    }
