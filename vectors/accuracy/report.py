"""Measurements as text and as JSON."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fixedpoint.formats import BOOL
from vectors.accuracy.number_functions import FAR_OFF, Accuracy, NumberStudy, Stretch
from vectors.accuracy.own_functions import OwnAccuracy
from vectors.accuracy.study import Measurement, Sample, Study, error_size, relative_error
from vectors.functions.function import OwnFunction, Point
from vectors.generating.truths import TRUTHS
from vectors.support.ranges import Range, value_text
from vectors.support.text import aligned, printable

_HEADINGS = ("function", "type", "range", "worst raw", "as a value", "at", "mean raw", "panics")
_STRETCHES_SHOWN = 3
_FLOAT_BITS = 53
_ERROR_FIELDS = ("worst_error", "worst_at", "mean_error")
_RELATIVE_FIELDS = ("worst_relative_error", "worst_relative_at", "mean_relative_error")


def table(results: OwnAccuracy | Sequence[Accuracy | OwnAccuracy]) -> str:
    """A row for each number function, with the widest stretches of inputs to avoid. A user's function gets a page."""
    results = [results] if isinstance(results, OwnAccuracy) else results
    lines = [line for result in results if isinstance(result, OwnAccuracy) for line in _page(result)]
    if rows := [result for result in results if isinstance(result, Accuracy)]:
        lines += _overview(rows)
    return "\n".join(map(printable, lines))


def label(study: Study) -> str:
    return "pow(x, 1.5)" if isinstance(study, NumberStudy) and study.name == "pow" else study.name


def percent(result: Measurement, share: float, places: int = 2) -> str:
    """A share that is known not to be zero. The samples show nothing rarer than one of them."""
    least = 0.01 / 10**places
    if share < least:
        return f"<{max(result.share(1), least):.{places}%}"
    return f">{1 - least:.{places}%}" if 1 - least < share < 1 else f"{share:.{places}%}"


def _units(error: float) -> str:
    if error < 100:
        return f"{error:.1f}"
    return f"{error:,.0f}" if error < 1e7 else f"{error:.1e}"


def _amount(error: float, one: int) -> str:
    return f"{error:.3g}" if one == 1 else f"{error / one:.3g} ({_units(error)} raw)"


def _overview(results: Sequence[Accuracy]) -> Iterator[str]:
    yield from aligned([_HEADINGS, *map(_row, results)], 3)
    sections = {
        "Inputs that panic although the true result fits:": [_widest(r, panics=True) for r in results],
        f"Inputs that give a result more than {FAR_OFF:.0%} off, with no panic:": [
            _widest(r, panics=False) for r in results
        ],
        "Inputs in the range that no column counts, since they have no true result that fits:": [
            percent(r, share, 1) if (share := _uncounted_share(r)) else "" for r in results
        ],
    }
    for title, texts in sections.items():
        if any(texts):
            yield from ("", title)
            yield from (f"  {label(r.study)} {r.study.dtype}: {t}" for r, t in zip(results, texts, strict=True) if t)


def _uncounted_share(result: Accuracy) -> float:
    return result.share(result.tally.inputs - result.tally.measured - result.tally.needless_panics)


def _row(result: Accuracy) -> list[str]:
    study, f, worst, mean = result.study, result.study.dtype, result.worst, result.mean
    errors = ["-", "-", "-"]
    if worst:
        size = abs(worst.errors[0])
        errors = [_units(size), f"{size / f.one:.1e}", value_text(f, *worst.point) if size else "-"]
    panics = any(s.panic and s.low <= study.high and s.high >= study.low for s in result.stretches)
    shares = ["-" if mean is None else _units(mean), percent(result, result.panic_share, 1) if panics else "none"]
    return [label(study), f.name, str(study.ranges[0]), *errors, *shares]


def _widest(result: Accuracy, *, panics: bool) -> str:
    joined: list[Stretch] = []
    for stretch in (each for each in result.stretches if bool(each.panic) == panics):
        if joined and joined[-1].high + 1 == stretch.low:  # These two differ only in the text of their panic.
            stretch = joined.pop()._replace(high=stretch.high)
        joined.append(stretch)
    f, widest = result.study.dtype, sorted(sorted(joined, key=lambda each: each.low - each.high)[:_STRETCHES_SHOWN])
    text = ", ".join(str(Range("x", f, f.code_of_raw(low), f.code_of_raw(high))) for low, high, _ in widest)
    if len(joined) > len(widest):
        text += f" and {len(joined) - len(widest):,} more"
    return f"{text}; likewise in other periods" if text and TRUTHS[result.study.name].periodic else text


def _page(result: OwnAccuracy) -> Iterator[str]:
    study, panics = result.study, result.panics
    scope = ", ".join(f"{each.name} {each}" for each in study.ranges)
    yield f"{study.name} {study.dtype}, {study.samples:,} samples of {scope}"
    yield from _errors(result) if study.truth else ["Errors: not measured; give --truth FILE.py:NAME"]
    yield f"Panics: {percent(result, result.panic_share) if panics else 'none found; for a proof, use fpvec bounds'}"
    for cause, share, needless, example in panics:
        though = f"; {percent(result, needless)} though the truth fits" if needless else ""
        yield f"  '{cause.panic}' on {cause.line}: {percent(result, share)}{though}"
        yield from _with_input("    such as", study.function, example)


def _with_input(text: str, function: OwnFunction, point: Point) -> list[str]:
    """The decimals can be pasted into Python or `--range`, and the raw values into a case for `eval`."""
    return [f"{text} at {function.describe(point)}", f'    "args": {json.dumps(function.args(point))}']


def _errors(result: OwnAccuracy) -> Iterator[str]:
    study, tally = result.study, result.tally
    for index, (name, f) in enumerate(study.outputs.items()):
        if not (worst := result.worst(index)):
            continue
        size, one, mean = abs(worst.errors[index]), getattr(f, "one", 1), result.mean(index)
        of = f" of {name}" if len(study.outputs) > 1 else ""
        if f is not BOOL:
            yield from _with_input(f"Worst error{of}: {_amount(size, one)}", study.function, worst.point)
            if mean is not None:
                yield f"Mean error{of}: {_amount(mean, one)}"
            if relative := result.worst(index, relative_error):
                text = f"Worst relative error{of}: {relative_error(index, relative):.3g}"
                yield from _with_input(text, study.function, relative.point)
            if (mean := result.mean(index, relative_error)) is not None:
                yield f"Mean relative error{of}: {mean:.3g}"
        elif size:
            wrong = percent(result, result.share(sum(1 for s in result.even if s.errors and s.errors[index])))
            yield from _with_input(f"Wrong answers{of}: {wrong}, such as", study.function, worst.point)
        else:
            yield f"Wrong answers{of}: none found"
    if tally.measured < tally.inputs:
        share = percent(result, result.share(tally.inputs - tally.measured))
        yield f"Inputs with no error to measure, as they panic or have no true value: {share}"
    if result.undefined_share:
        yield f"Results where the truth has no real value: {percent(result, result.undefined_share)}"
    if study.truth and study.truth.gives_floats and study.dtype.high.bit_length() > _FLOAT_BITS:
        yield "The truth gives floats, so an error below 1e-15 of a result may be its own; mpmath avoids that"


def as_json(result: Accuracy | OwnAccuracy) -> dict[str, Any]:
    """Inputs are raw values in strings, as in a case. Errors are in raw units; the top level has the worst output's."""
    study = result.study

    def inputs(point: Point) -> Any:
        return result.study.function.args(point) if isinstance(result, OwnAccuracy) else study.dtype.raw_text(*point)

    def figures(index: int, size: Callable[[int, Sample], float], names: Sequence[str]) -> dict[str, Any]:
        if not (worst := result.worst_of(index, size)):
            return dict.fromkeys(names)
        mean = result.mean(index, size) if isinstance(result, OwnAccuracy) else result.mean
        return dict(zip(names, (size(index, worst), inputs(worst.point), mean), strict=True))

    measured = {index: name for index, name in enumerate(study.outputs) if result.worst_of(index)}
    outputs = [{"name": name, **figures(index, error_size, _ERROR_FIELDS)} for index, name in measured.items()]
    top = max(outputs, key=lambda output: output["worst_error"], default={})
    fields = {
        "function": study.name,
        "dtype": study.dtype.name,
        "ranges": {r.name: {"low": r.format.raw_text(r.low), "high": r.format.raw_text(r.high)} for r in study.ranges},
        "samples": result.tally.inputs,
        **{name: top.get(name) for name in _ERROR_FIELDS},
        "outputs": outputs,
        "measured_share": result.share(result.tally.measured),
        "panic_share": result.panic_share,
    }
    if isinstance(result, OwnAccuracy):
        panics = [
            {**cause._asdict(), "share": share, "needless_share": needless, "example": inputs(example)}
            for cause, share, needless, example in result.panics
        ]
        for index, output in zip(measured, outputs, strict=True):
            output |= figures(index, relative_error, _RELATIVE_FIELDS)
        top = max(outputs, key=lambda output: output["worst_relative_error"] or 0, default={})
        relative = {name: top.get(name) for name in _RELATIVE_FIELDS}
        return fields | relative | {"undefined_share": result.undefined_share, "panics": panics}
    return fields | {
        "low": str(result.study.low),
        "high": str(result.study.high),
        "panics": [{"low": str(s.low), "high": str(s.high), "panic": s.panic} for s in result.stretches if s.panic],
        "far_off": [{"low": str(s.low), "high": str(s.high)} for s in result.stretches if not s.panic],
    }
