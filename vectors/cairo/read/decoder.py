"""From a runner's output to one answer. An output that can be read in two ways is refused."""

from math import prod
from typing import Any

from fixedpoint import CairoPanic
from fixedpoint.formats import FELT, BoolFormat, FixedFormat
from ops.core.kinds import ElementKind, Kind, OptionKind, TensorKind
from ops.cubit.vecs import VecKind
from ops.limits import MAX_RANK
from vectors.cairo.read.literals import short_string
from vectors.cairo.read.output import Output, Value
from vectors.cairo.read.runners import scan
from vectors.cairo.serde import NONE, Items, PrintedMatrix, from_felts, from_nested, none_in_memory
from vectors.cairo.types import TypeLike, as_kind, felts_per_element, format_of, holds_array, holds_matrix, memory_cells
from vectors.cases import codec
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural

PRINT_SERDE = 'let mut felts = array![]; result.serialize(ref felts); println!("result: {:?}", felts);'

_PRINTED_BOOLS = {int.from_bytes(b"true"): True, int.from_bytes(b"false"): False}


def decode(output: str | bytes, cairo_type: TypeLike | None = None, *, label: str | None = None) -> dict[str, Any]:
    """What a runner printed, as a case has it: `{"ok": ...}` or `{"panic": ...}`. Raises `BadInput` rather than guess.

    `label` picks one of several printed values. With no type, a test run gives `{"tests": {name: "ok" or "fail"}}`.

    >>> decode("Run completed successfully, returning [0x18000, 0x1]", "fp16x16")
    {'ok': '-98304'}
    """
    kind = None if cairo_type is None else as_kind(cairo_type)
    if kind is None and label is not None:
        raise BadInput("this picks a printed value, so give its --type too", "--label")
    found = scan(output)
    if kind is None and found.tests:
        ignored = [name for name, verdict in found.tests.items() if verdict.status == "ignored"]
        tests = {name: verdict.status for name, verdict in found.tests.items() if verdict.status != "ignored"}
        errors = [*found.errors, *(f"a run panicked with '{panic.message}'" for panic in found.panics)]
        others = {"ignored": ignored, "unfinished": found.unfinished, "errors": errors}
        return {"tests": tests} | {key: value for key, value in others.items() if value}
    return answer_in(found, kind, label)


def decode_value(output: str | bytes, cairo_type: TypeLike, *, label: str | None = None) -> Any:
    """`decode`, with the result as a Python value and a panic raised as `CairoPanic`."""
    return _value_in(scan(output), as_kind(cairo_type), label)


def answer_in(output: Output, kind: Kind | None, label: str | None = None) -> dict[str, Any]:
    try:
        value = _value_in(output, kind, label)
    except CairoPanic as panic:
        return {"panic": panic.message}
    assert kind is not None, "only a panic needs no type"
    return {"ok": codec.encode(kind, value, FELT)}


def _value_in(output: Output, kind: Kind | None, label: str | None) -> Any:
    """A panic or a result that the runner reports is preferred to anything that the program printed."""
    if label is None:
        _raise_panic(output)
        output.check_not_failed_early()
    if kind is None:
        raise BadInput("there is no test's verdict or panic here, and a result needs its type, such as 'Tensor<i8>'")
    printed = [_unwrapped(_with_caption_as_label(value, kind), kind) for value in output.printed]
    if label is not None:
        return _printed(_labelled(printed, label), kind)
    if results := [result for result in output.results if not _is_addresses(result, kind)]:
        values = [_read(_unwrapped(result, kind), kind) for result in results]
        if any(value != values[0] for value in values):
            raise BadInput(f"this is the output of {len(values)} runs, whose results differ; give one run")
        return values[0]
    if output.results and not any(_may_be(value, kind) for value in printed):
        advice = f"print it: {PRINT_SERDE}"
        if holds_matrix(kind):
            advice += " A MutMatrix has no Serde, so first copy it to a Tensor, with `at`."
        raise BadInput(f"the runner shows a returned array or tensor as memory addresses, not its content; {advice}")
    if not printed:
        raise BadInput(f"there is no result or panic here; print the result: {PRINT_SERDE}")
    return _printed(printed, kind)


def _with_caption_as_label(value: Value, kind: Kind) -> Value:
    """Take the first felt for a label, as `'y'.print()` prints one, if no value of the type can start with it."""
    if value.layout != "debug" or len(value.items) < 2:
        return value
    first, rest = value.items[0], value.items[1:]
    before_tensor = isinstance(kind, TensorKind) and first > MAX_RANK
    before_number = isinstance(kind, ElementKind | VecKind) and len(rest) == max(memory_cells(kind), 2)
    before_number = before_number and rest[0] in _PRINTED_BOOLS
    caption = short_string(first) if (before_tensor or before_number) and first not in _PRINTED_BOOLS else None
    return Value(rest, "debug", caption.strip(" :=")) if caption else value


def _unwrapped(value: Value, kind: Kind) -> Value:
    """Drop the length that stands first when a program returns its serialized result as an `Array<felt252>`.

    It is dropped only if the felts do not fit the type with it. Two or three felts could look so by chance, so for a
    type with no array it is dropped only from a contract's answer.
    """
    felts = value.items
    may_be_wrapped = value.layout == "contract" or (value.layout in ("serde", "scarb") and holds_array(kind))
    if not (may_be_wrapped and len(felts) > 1 and felts[0] == len(felts) - 1) or _fits(felts, kind):
        return value
    inner = Value(felts[1:], "serde", value.label)
    return inner if (_may_be(inner, kind) if isinstance(kind, TensorKind) else _fits(inner.items, kind)) else value


def _fits(felts: list[int], kind: Kind) -> bool:
    try:
        from_felts(felts, kind)
    except BadInput:
        return False
    return True


def _raise_panic(output: Output) -> None:
    failures = [verdict.panic for verdict in output.tests.values() if verdict.panic]
    messages = list(dict.fromkeys(panic.message for panic in output.panics + failures))
    ran = sum(verdict.status != "ignored" for verdict in output.tests.values())
    if len(messages) > 1 or (messages and (output.results or (ran > 1 and output.printed))):
        raise BadInput(
            "this is the output of several runs or tests, which end differently; give one, or pick a printed value"
            " with --label. For each test's verdict, use fpvec compare, or fpvec decode with no type"
        )
    if messages:
        raise CairoPanic(messages[0])


def _labelled(printed: list[Value], label: str) -> list[Value]:
    if not (wanted := label.strip(" :=").lower()):
        raise BadInput(f"the label is empty; {_labels(printed)}")
    chosen = [value for value in printed if value.label.lower() == wanted]
    if not (chosen := chosen or [value for value in printed if wanted in value.label.lower()]):
        raise BadInput(f"no printed value has the label {brief(label)}; {_labels(printed)}")
    return chosen


def _labels(printed: list[Value]) -> str:
    labels = list(dict.fromkeys(brief(value.label) for value in printed if value.label))
    if len(labels) > 8:
        labels[8:] = ["..."]
    return f"the labels are {', '.join(labels)}" if labels else "none has a label"


def _printed(printed: list[Value], kind: Kind) -> Any:
    candidates = [value for value in printed if _may_be(value, kind)] or [max(printed, key=lambda v: len(v.items))]
    if any(value.items != candidates[0].items for value in candidates):
        raise BadInput(
            f"{len(candidates)} printed values could be the result, and {_labels(candidates)}; "
            f"print only one, or label each and pick one with --label: {PRINT_SERDE}"
        )
    return _read(candidates[0], kind)


def _may_be(value: Value, kind: Kind) -> bool:
    """Whether a printed value looks like one of the type, whole or damaged.

    A damaged result has to count. Otherwise an input that was printed too would be taken for the result.
    """
    felts = value.items
    if value.layout == "cut":
        return True
    if value.layout == "nested":
        return not isinstance(kind, TensorKind) or len(felts) == 2 or isinstance(felts[0], PrintedMatrix)
    if isinstance(kind, ElementKind | VecKind):
        return len(felts) == memory_cells(kind)
    if not isinstance(kind, TensorKind):
        return True
    rank: int = felts[0]
    if not 0 <= rank <= min(len(felts) - 2, MAX_RANK):
        return False
    size, count, data = prod(felts[1 : rank + 1]), felts[rank + 1], len(felts) - rank - 2
    width = felts_per_element(format_of(kind))
    if data == 0:  # Either an empty tensor, or only a shape such as [1, 2, 2].
        return bool(size == count == 0)
    if size != count:
        return data in (size * width, count * width)
    # Felts that make a whole tensor of integers are not a damaged tensor of fixed point, nor the reverse.
    other_width = 1 if width == 2 else 2
    return bool(data != count * other_width)


def _is_addresses(result: Value, kind: Kind) -> bool:
    """Whether a result holds memory addresses in place of an array's content.

    Returned cells do if the type holds an array, unless the value is `None`. They also do if they do not fit the type,
    and look like pairs of a start and an end address.
    """
    cells = result.items
    if result.layout != "cells":
        return result.layout == "addresses"
    if holds_array(kind):
        return not (isinstance(kind, OptionKind) and cells == none_in_memory(kind))
    if len(cells) % 2 or _fits(_as_serde(result, kind), kind):
        return False
    return all(1 < start <= end for start, end in zip(cells[::2], cells[1::2], strict=True))


def _read(value: Value, kind: Kind) -> Any:
    if value.layout == "cut":
        raise BadInput(f"a printed list is cut off or abridged after {plural(len(value.items), 'item')}; give it whole")
    if value.layout == "scarb" and value.items[0] == 0:
        value = _without_success_flag(value, kind)
    try:
        if value.layout == "nested":
            return _read_nested(value.items, kind)
        return from_felts(_as_serde(value, kind), kind)
    except BadInput as error:
        advice = f"check the type and that the output is whole, or print the result: {PRINT_SERDE}"
        raise BadInput(f"the output does not fit the type: {error.problem}; {advice}") from None


def _without_success_flag(value: Value, kind: Kind) -> Value:
    """Scarb 2.10 prints 0 before the result, and later versions do not. Only the type can tell which this is."""
    rest = _unwrapped(Value(value.items[1:], "scarb"), kind)
    if not _fits(rest.items, kind):
        return value
    if _fits(value.items, kind):
        raise BadInput(
            "the first 0 is either part of the result or, with Scarb 2.10, no part of it, and both fit the type; "
            "give the result's felts alone, without the lines around them"
        )
    return rest


def _as_serde(value: Value, kind: Kind) -> list[int]:
    felts = value.items
    if isinstance(kind, OptionKind) and felts == none_in_memory(kind):
        return [NONE]
    number = kind.component if isinstance(kind, VecKind) else kind
    has_bool = isinstance(number, ElementKind) and isinstance(number.format, BoolFormat | FixedFormat)
    if value.layout == "debug" and has_bool and all(sign in _PRINTED_BOOLS for sign in felts[::2]):
        # `.print()` spells a bool out, and Orion's puts each sign before its magnitude.
        numbers = (felts[start : start + 2] for start in range(0, len(felts), 2))
        return [felt for sign, *magnitude in numbers for felt in (*magnitude, _PRINTED_BOOLS[sign])]
    return felts


def _read_nested(items: Items, kind: Kind) -> Any:
    """A lone list may be the value itself or, as in cairo1-run's proof mode, the Serde array of it."""
    lone = items[0]
    if len(items) > 1 or not isinstance(lone, list) or any(type(felt) is not int for felt in lone):
        return from_nested(items, kind)
    try:
        itself = from_nested(items, kind)
    except BadInput:
        return from_felts(lone, kind)
    if _fits(lone, kind) and from_felts(lone, kind) != itself:
        raise BadInput("the list reads both as the array itself and as its Serde form, which starts with the length")
    return itself
