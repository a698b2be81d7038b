"""A contrast's findings, as data and as text."""

from itertools import combinations

from msgspec import Struct, field

from vectors.contrast.rules import CAUSES, Answer, Outcome
from vectors.support.text import aligned, plural, printable

RUNTIMES = ("orion", "mir", "onnx")


class Element(Struct):
    """One element of the output. `x` is its int8 in the tensor numbered `input`."""

    index: tuple[int, ...]
    input: int
    x: int
    exact: float
    """Before rounding and saturation."""
    orion: Answer
    mir: Answer
    onnx: Answer

    @property
    def causes(self) -> str:
        answers = zip(RUNTIMES, (self.orion, self.mir, self.onnx), strict=True)
        return ", ".join(f"{name}: {why}" for name, answer in answers if (why := answer.cause or answer.panic))

    def cells(self) -> list[str]:
        numbers = [str(list(self.index)), str(self.input), str(self.x), f"{self.exact:.7g}"]
        return [*numbers, *(_answer_text(getattr(self, name)) for name in RUNTIMES)]


class CaseContrast(Struct, omit_defaults=True):
    id: str
    dtype: str
    place: str
    skipped: str | None = None
    """Why there is nothing to compare."""
    panic: str | None = None
    """Orion's panic on the whole case. Its elements are then what each would give alone."""
    scale_resolution: float | None = None
    """One raw step as a part of the smallest scale: the most that a scale can have lost on becoming this type."""
    elements: list[Element] = []
    hidden: int = 0
    """The elements that are not listed."""

    def __str__(self) -> str:
        lines = [printable(" ".join(filter(None, (self.place and f"{self.place}:", self.dtype, "case", self.id))))]
        if self.skipped:
            lines.append(f"skipped: {self.skipped}")
        if self.panic:
            lines.append(f"Orion panics with '{self.panic}'; its column shows what each element would give alone")
        if self.scale_resolution:
            lines.append(f"one raw step is {100 * self.scale_resolution:.2g}% of the smallest scale")
        if self.elements:
            header = ["index", "input", "x", "exact", *RUNTIMES]
            figures = aligned([header, *(element.cells() for element in self.elements)])
            causes = ["cause", *(element.causes for element in self.elements)]
            lines += (f"{row}  {cause}".rstrip() for row, cause in zip(figures, causes, strict=True))
        if self.hidden:
            lines.append(f"... and {self.hidden} more")
        return "\n  ".join(lines)


class ErrorFigures(Struct):
    """How far a runtime is from the exact values, in output steps, over the elements that it answers."""

    answered: int = 0
    panicked: int = 0
    mean_error: float = 0.0
    mean_distance: float = 0.0
    worst_distance: float = 0.0
    causes: dict[str, int] = {}
    """How many elements each step moved off the ONNX rule."""

    def add(self, answer: Answer, count: int) -> None:
        if answer.panic is not None:
            self.panicked += count
        if answer.error is None:
            return
        self.answered += count
        self.mean_error += (answer.error - self.mean_error) * count / self.answered
        self.mean_distance += (abs(answer.error) - self.mean_distance) * count / self.answered
        self.worst_distance = max(self.worst_distance, abs(answer.error))
        if answer.cause:
            self.causes[answer.cause] = self.causes.get(answer.cause, 0) + count

    def cells(self) -> list[str]:
        errors = [f"{self.mean_error:+.3f}", f"{self.mean_distance:.3f}", f"{self.worst_distance:.3f}"]
        return [str(self.answered), str(self.panicked), *(errors if self.answered else ["-"] * 3)]


class Pair(Struct):
    """Two runtimes. A panic differs from any value."""

    first: str
    second: str
    compared: int = 0
    differing: int = 0
    uncompared: int = 0
    """The elements whose parameters one of the two cannot take."""

    def add(self, first: Answer, second: Answer, count: int) -> None:
        if any(answer.value is None and answer.panic is None for answer in (first, second)):
            self.uncompared += count
            return
        self.compared += count
        if first.value != second.value:
            self.differing += count

    def __str__(self) -> str:
        total = self.compared + self.uncompared
        share = f" ({self.differing / total:.1%})" if total else ""
        rest = f", and cannot be compared on {self.uncompared}" if self.uncompared else ""
        return f"{self.first} and {self.second} differ on {self.differing} of {total}{share}{rest}"


class Summary(Struct):
    """The counts cover every element, listed or not."""

    cases: int = 0
    skipped: int = 0
    elements: int = 0
    runtimes: dict[str, ErrorFigures] = field(default_factory=lambda: {name: ErrorFigures() for name in RUNTIMES})
    pairs: list[Pair] = field(default_factory=lambda: [Pair(*names) for names in combinations(RUNTIMES, 2)])

    def add(self, outcome: Outcome, count: int) -> None:
        self.elements += count
        for name, figures in self.runtimes.items():
            figures.add(getattr(outcome, name), count)
        for pair in self.pairs:
            pair.add(getattr(outcome, pair.first), getattr(outcome, pair.second), count)

    def __str__(self) -> str:
        header = ["runtime", "answered", "panicked", "mean error", "mean distance", "worst distance"]
        lines = aligned([header, *([name, *figures.cells()] for name, figures in self.runtimes.items())])
        lines += map(str, self.pairs)
        for name, figures in self.runtimes.items():
            for cause, count in sorted(figures.causes.items(), key=lambda item: -item[1]):
                lines.append(f"{name}, {cause}, {count}: {CAUSES[cause]}")
        title = f"{plural(self.cases, 'case')}, {self.skipped} skipped, {plural(self.elements, 'element')}"
        return "\n  ".join([title, *lines])


class Contrast(Struct):
    cases: list[CaseContrast]
    summary: Summary

    def __str__(self) -> str:
        return "\n\n".join(map(str, [*self.cases, self.summary]))


def _answer_text(answer: Answer) -> str:
    if answer.value is None:
        return "panic" if answer.panic else "-"
    return f"{answer.value} ({answer.error:+.2f})"
