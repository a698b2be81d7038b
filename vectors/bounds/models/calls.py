"""Calls of Orion's operators on intervals, for the operators whose own results at the ends bound all the others."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import Format
from fixedpoint.formats import Codes, FixedFormat
from ops.core.tensor import Tensor, wrap
from ops.registry import OPERATORS, Operator
from vectors.bounds.numbers.paths import Doubt
from vectors.models.plan.departures import Outcome


@dataclass(frozen=True, eq=False)
class Span:
    """A tensor whose elements lie between those of two others."""

    low: Tensor
    high: Tensor
    exceeds: "tuple[Span, int] | None" = None
    """Another span and a sign. Broadcast and times that sign, these elements are at least the other's magnitudes."""

    @classmethod
    def of(cls, f: Format, low: Codes, high: Codes) -> "Span":
        return cls(wrap(f.pack(low), f), wrap(f.pack(high), f))


class NoRule(Doubt):
    """Smaller boxes cannot remove this doubt."""


@dataclass(frozen=True)
class SpanCall:
    """A call with a `Span` for each argument that depends on the model's input."""

    operator: Operator
    dtype: Format
    arguments: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.arguments[name]

    def changed(self, /, **arguments: Any) -> "SpanCall":
        return replace(self, arguments=self.arguments | arguments)

    def spans(self, *names: str) -> list[Span]:
        """Those among the named arguments, or among all. One that stands twice, as in `x * x`, is given once."""
        given = (self[name] for name in names or self.arguments)
        items = (item for each in given for item in (each if type(each) is list else [each]))
        return list(dict.fromkeys(item for item in items if type(item) is Span))

    def run(self, pick: Callable[[Span], Tensor] = lambda span: span.low) -> list[Tensor]:
        """The real operator's results for one tensor out of each span. Its panic is raised."""

        def filled(item: Any) -> Any:
            if type(item) is list:
                return list(map(filled, item))
            return pick(item) if type(item) is Span else item

        outcome = Outcome.of(self.operator, self.dtype, filled(list(self.arguments.values())))
        if outcome.panic:
            raise outcome.panic
        return outcome.results

    def refuse(self, condition: object = True) -> None:
        if condition:
            raise NoRule("there is no rule for this call")

    def enclose(self) -> list[Span]:
        """Bounds on the results. Raises `CairoPanic` or `Doubt` unless no input can panic."""
        if not any(span.low.size for span in self.spans()):
            return [Span(result, result) for result in self.run()]
        self.refuse(self.operator.name not in RULES)
        return [replace(result, exceeds=self._exceeded(result)) for result in RULES[self.operator.name](self)]

    def _exceeded(self, result: Span) -> tuple[Span, int] | None:
        """This follows `max(abs(x))`, which a normalization makes with `reduce_min` and then divides `x` by."""
        name, operand = self.operator.name, self.spans()[0]
        if name == "tensor.abs":
            return operand, 1
        if operand.exceeds is None or result.low.ndim != operand.low.ndim:
            return None
        source, sign = operand.exceeds
        if name == "tensor.neg":
            return source, -sign
        if name == "tensor.reduce_min" and sign < 0 and len(self["axes"] or ()) == 1:
            return source, sign
        return (source, sign) if name == "tensor.max" and sign > 0 and result.low.shape == operand.low.shape else None


Rule: TypeAlias = Callable[[SpanCall], list[Span]]
RULES: dict[str, Rule] = {}
_DATA = ("self", "tensor", "tensors", "sequence", "lhs", "rhs", "b", "updates")


def rule(family: str, names: str) -> Callable[[Rule], Rule]:
    def enter(function: Rule) -> Rule:
        RULES.update({f"{family}.{name}": function for name in names.split()})
        return function

    return enter


def enclosed_call(name: str, f: Format, *arguments: Any) -> Span:
    """The first result of an operator, as a step of another's rule. Arguments that are left out are `None`."""
    names = OPERATORS[name].parameter_names
    return SpanCall(OPERATORS[name], f, dict.fromkeys(names) | dict(zip(names, arguments, strict=False))).enclose()[0]


def as_span(value: Span | Tensor) -> Span:
    return value if isinstance(value, Span) else Span(value, value)


def hulls(runs: Iterable[list[Tensor]]) -> list[Span]:
    """For each result, the span that holds it in all the runs."""
    spans = []
    for results in zip(*runs, strict=True):
        codes = np.stack([result.codes for result in results])
        spans.append(Span.of(results[0].dtype, codes.min(0), codes.max(0)))
    return spans


def filled_with(like: Tensor, low: int, high: int) -> Span:
    return Span.of(like.dtype, np.full(like.shape, low, object), np.full(like.shape, high, object))


@rule("tensor", "array_feature_extractor compress gather gather_elements gather_nd")
def _picking(call: SpanCall) -> list[Span]:
    """With indices that depend on the input, any element of the data may be picked. The index -1 reads furthest."""
    if not call.spans(*list(call.arguments)[1:]):
        return _rising(call)
    call.refuse(call.operator.name == "tensor.compress")
    data = as_span(call["self"])
    call.refuse(not data.low.size)
    return [filled_with(at_corners(call)[0].low, data.low.codes.min(), data.high.codes.max())]


@rule("tensor", "concat flatten identity optional reshape reverse_sequence slice split split_to_sequence squeeze")
@rule("tensor", "transpose trilu unsqueeze")
@rule("tensor", "add max min reduce_mean reduce_min reduce_sum")
@rule("tensor", "dequantize_linear qlinear_add qlinear_concat qlinear_leakyrelu quantize_linear")
@rule("nn", "depth_to_space relu space_to_depth thresholded_relu")
@rule("sequence", "concat_from_sequence")
def _rising(call: SpanCall) -> list[Span]:
    """No result, and no partial sum, falls when an element rises. So the two ends also show any overflow."""
    for name, value in call.arguments.items():
        call.refuse(name not in _DATA and call.spans(name))
        if "scale" in name or name == "alpha":
            for each in value if type(value) is list else [value]:
                call.refuse(np.any((each.codes if isinstance(each, Tensor) else call.dtype.code(each)) < 0))
    return hulls([call.run(), call.run(lambda span: span.high)])


@rule("tensor", "cumsum")
def _running_sum(call: SpanCall) -> list[Span]:
    call.refuse(call["reverse"])  # Orion then subtracts from the total.
    return _rising(call)


@rule("tensor", "scatter scatter_nd")
def _scattering(call: SpanCall) -> list[Span]:
    call.refuse(call["reduction"] == "mul")
    return _rising(call)


@rule("tensor", "resize")
def _resizing(call: SpanCall) -> list[Span]:
    """Only cubic interpolation has weights below zero."""
    call.refuse(call["mode"] == "CUBIC" or call.spans("roi"))
    return hulls([call.run(), call.run(lambda span: span.high)])


@rule("tensor", "label_encoder")
def _any_label(call: SpanCall) -> list[Span]:
    """The elements decide only which of the values, or the default, each becomes."""
    call.refuse(call.spans(*list(call.arguments)[1:]))
    listed = [*(call["default_list"] or ()), *(call["values"] or ())]
    tensors = [call[name] for name in ("default_tensor", "values_tensor") if call[name] is not None]
    codes = [*map(call.dtype.code, listed), *(code for tensor in tensors for code in tensor.codes.ravel().tolist())]
    return [filled_with(call.run()[0], min(codes), max(codes))]


@rule("tensor", "reduce_l1 reduce_l2 reduce_sum_square")
def _norm(call: SpanCall) -> list[Span]:
    return _rising(call.changed(self=enclosed_call("tensor.abs", call.dtype, call["self"])))


@rule("tensor", "abs binarizer ceil clip greater greater_equal less less_equal mul neg round sign sqrt sub where")
@rule("tensor", "and is_nan not or xor")
@rule("nn", "hard_sigmoid leaky_relu softsign")
def at_corners(call: SpanCall) -> list[Span]:
    """Each result follows one element of each operand, and is monotonic in it on either side of the zeros."""
    spans = call.spans()
    choices = product(*map(corners, spans))
    return hulls(call.run(dict(zip(spans, choice, strict=True)).__getitem__) for choice in choices)


@rule("tensor", "div")
def _quotient(call: SpanCall) -> list[Span]:
    f, dividend, divisor = call.dtype, call["lhs"], as_span(call["rhs"])
    if isinstance(f, FixedFormat) and divisor.exceeds == (dividend, 1) and (divisor.low.codes > 0).all():
        return [filled_with(dividend.low, ~f.one, f.one)]
    return at_corners(call)


def corners(span: Span) -> list[Tensor]:
    f, low, high = span.low.dtype, span.low.codes.ravel(), span.high.codes.ravel()
    beside_zero = range(-2 if isinstance(f, FixedFormat) else -1, 2)
    inside = [np.clip(code, low, high) for code in beside_zero if ((low < code) & (code < high)).any()]
    return [span.low, span.high, *(wrap(f.pack(codes).reshape(span.low.shape), f) for codes in inside)]


@rule("tensor", "argmax argmin")
def _any_index(call: SpanCall) -> list[Span]:
    return [filled_with(call.run()[0], 0, max(call["self"].low.shape[call["axis"]] - 1, 0))]


@rule("tensor", "equal")
def _either_answer(call: SpanCall) -> list[Span]:
    return [filled_with(call.run()[0], 0, 1)]
