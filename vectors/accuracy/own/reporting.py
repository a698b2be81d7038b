"""A user's function's measurements as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from fixedpoint.formats import FixedFormat
from vectors.accuracy.own.measuring import OwnAccuracy
from vectors.accuracy.reporting import units
from vectors.functions.function import Point
from vectors.support.text import aligned, printable

_FLOAT_BITS = 53


def percent(result: OwnAccuracy, share: float) -> str:
    """A share of the samples. It is known not to be zero, but they show nothing rarer than one of them."""
    return f"{share:.2%}" if share >= 0.0001 else f"<{max(1 / len(result.even), 0.0001):.2%}"


def _errors(result: OwnAccuracy) -> Iterator[str]:
    for index, (name, f) in enumerate(result.function.outputs.items()):
        worst, mean = result.worst(index), result.mean(index)
        if not (worst and worst.errors):
            continue
        size, of = abs(worst.errors[index]), f" of {name}" * (len(result.function.outputs) > 1)
        if isinstance(f, FixedFormat):
            yield f"Worst error{of}: {size / f.one:.3g} ({units(size)} raw) at {result.function.describe(worst.point)}"
            yield from [] if mean is None else [f"Mean error{of}: {mean / f.one:.3g} ({units(mean)} raw)"]
        elif size:
            yield f"Wrong answers{of}: {percent(result, mean or 0)}, such as at {result.function.describe(worst.point)}"
        else:
            yield f"Wrong answers{of}: none found"
    if share := result.undefined_share:
        yield f"Results where the truth has no real value: {percent(result, share)}"
    if result.truth and result.truth.gives_floats and result.function.dtype.high.bit_length() > _FLOAT_BITS:
        yield "The truth gives floats, so an error below 1e-15 of a result may be its own; mpmath avoids that"


def _panics(result: OwnAccuracy) -> Iterator[str]:
    if not (panics := result.panics):
        yield "Panics: none found"
        return
    yield f"Panics: {percent(result, result.panic_share)}"
    rows = [["panic", "line", "share", "though the truth fits"]]
    rows += (
        [
            f"'{p.cause.panic}'",
            p.cause.line,
            percent(result, p.share),
            percent(result, p.needless_share) if p.needless_share else "-",
        ]
        for p in panics
    )
    lines = aligned([row if result.truth else row[:-1] for row in rows], 2)
    examples = ["such as at", *(result.function.describe(panic.example) for panic in panics)]
    yield from (f"  {line}  {example}" for line, example in zip(lines, examples, strict=True))


def table(result: OwnAccuracy) -> str:
    """The ranges, the errors of each output, and a row for each distinct panic."""
    function, scope = result.function, ", ".join(f"{each.name} {each}" for each in result.ranges)
    errors = _errors(result) if result.truth else ["Errors: not measured; give --truth FILE.py:NAME"]
    lines = [f"{function.name} {function.dtype}, {len(result.even):,} samples of {scope}", *errors, *_panics(result)]
    return "\n".join(map(printable, lines))


def as_json(result: OwnAccuracy) -> dict[str, Any]:
    """Inputs are raw values in strings, as in a case. Errors are in raw units; the top level has the worst output's."""
    function = result.function

    def args(point: Point) -> dict[str, Any]:
        return function.case(point, function.outcome(point)).args

    outputs: list[dict[str, Any]] = [
        {"name": name, "worst_error": abs(worst.errors[i]), "worst_at": args(worst.point), "mean_error": result.mean(i)}
        for i, name in enumerate(function.outputs)
        if (worst := result.worst(i)) and worst.errors
    ]
    top = max(outputs, key=lambda output: output["worst_error"], default={})
    return {
        "function": function.name,
        "dtype": function.dtype.name,
        "ranges": {r.name: {"low": r.format.raw_text(r.low), "high": r.format.raw_text(r.high)} for r in result.ranges},
        "samples": len(result.even),
        **{name: top.get(name) for name in ("worst_error", "worst_at", "mean_error")},
        "outputs": outputs,
        "undefined_share": result.undefined_share,
        "panic_share": result.panic_share,
        "panics": [
            {**p.cause._asdict(), "share": p.share, "needless_share": p.needless_share, "example": args(p.example)}
            for p in result.panics
        ],
    }
