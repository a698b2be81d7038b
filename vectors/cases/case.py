"""A case: an operator, a type and arguments, with or without an answer."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import msgspec

from fixedpoint import CairoPanic, Format, Unsupported
from fixedpoint.formats import FORMATS
from ops import limits
from ops.registry import OPERATORS, Operator
from vectors.cases import codec, own
from vectors.support.errors import BadInput
from vectors.support.text import brief, suggestion

MAX_ELEMENTS = 20_000_000
"""The most elements in one tensor of a case, its result included."""

_ABSENT: Any = msgspec.UNSET


class Entry(msgspec.Struct, forbid_unknown_fields=True):
    """One case. It has one of `ok`, `panic` and `unsupported`. Only a user's own function has a `signature`."""

    # Reading cases, reading answers and the JSON Schema all follow these fields. Each requires some of them.
    id: str = _ABSENT
    op: str = _ABSENT
    dtype: str = _ABSENT
    signature: str = _ABSENT
    args: dict[str, Any] = _ABSENT
    flags: list[str] = _ABSENT
    ok: Any = _ABSENT
    panic: str = _ABSENT
    unsupported: str = _ABSENT


FIELDS = Entry.__struct_fields__
QUESTION = ("op", "dtype", "args")
ANSWERS = ("ok", "panic", "unsupported")
_IN_WORDS = {"args": "an object", "flags": "a list of names"}


class Case:
    """`args` and `ok` are in their JSON form; `arguments()` and `run()` give Python values.

    >>> case = Case("fp.mul", "fp16x16", {"a": "-1", "b": "1"})
    >>> case.id, case.run(), case.answered().ok
    ('d8d8d4e082d1ba42', FP16x16(0, True), '-0')
    """

    signature: str | None = None
    """The parameters and the result as text, which only a case of a user's function carries."""
    bound: own.OwnOperator | None = None
    """The user's function that answers this case, if one was named."""
    is_as_generated = False
    """Whether a manifest shows that the case's file has not changed since it was generated."""

    def __init__(
        self,
        op: str,
        dtype: str,
        args: dict[str, Any],
        answer: dict[str, Any] | None = None,
        *,
        id: str | None = None,
        flags: Sequence[str] = (),
        place: str = "",
    ) -> None:
        self.op, self.dtype, self.args, self.flags = op, dtype, args, tuple(flags)
        self.answer = answer or {}
        """One of `ok`, `panic` and `unsupported` with its value, or nothing. An `ok` may itself be `None`."""
        self.given_id = id
        self.place = place
        """The file and line that it was read from."""

    @classmethod
    def from_json(cls, value: Any, place: str = "") -> "Case":
        """Check a decoded JSON object's own fields. The arguments are checked when they are used."""
        entry, answer = read_entry(value, QUESTION, place)
        kind, flags = OwnCase if entry.op.startswith(own.PREFIX) else cls, entry.flags or ()
        case = kind(entry.op, entry.dtype, entry.args, answer, id=entry.id or None, flags=flags, place=place)
        if "signature" in value:
            if kind is not OwnCase:
                raise BadInput(f"only a case of {own.PREFIX}* has this field", "signature", place)
            case.signature = entry.signature or None
        return case

    @classmethod
    def of(cls, operator: Operator, dtype: Format, arguments: Sequence[Any], flags: Sequence[str] = ()) -> "Case":
        """The case for some accepted Python arguments, with the twin's answer."""
        pairs = zip(operator.signature.parameters, arguments, strict=True)
        args = {parameter.name: codec.encode(parameter.kind, value, dtype) for parameter, value in pairs}
        answer = answer_of(operator, dtype, partial(_run, operator, dtype, arguments))
        return cls(operator.name, dtype.name, args, answer, flags=flags)

    @cached_property
    def id(self) -> str:
        """The id that the case came with, or else its `content_id`."""
        return self.given_id or self.content_id

    @property
    def content_id(self) -> str:
        """The first 16 hex digits of the SHA-256 of `op`, `dtype` and `args`."""
        asked = {"op": self.op, "dtype": self.dtype, "args": self.args}
        return hashlib.sha256(codec.encode_sorted_json(asked)).hexdigest()[:16]

    @property
    def question(self) -> dict[str, Any]:
        """The fields that say what is asked."""
        signature = {"signature": self.signature} if self.signature else {}
        return {"op": self.op, "dtype": self.dtype, **signature, "args": self.args}

    @property
    def ok(self) -> Any:
        return self.answer.get("ok")

    @property
    def panic(self) -> str | None:
        return self.answer.get("panic")

    @property
    def unsupported(self) -> str | None:
        return self.answer.get("unsupported")

    @property
    def format(self) -> Format:
        return codec.decode_format(self.dtype)

    @property
    def operator(self) -> Operator:
        return OPERATORS.get(self.op) or OPERATORS[operator_name(self.op)]

    def arguments(self) -> list[Any]:
        """The arguments as Python values, in Orion's order. One that has a default may be left out of `args`."""
        operator, dtype = self.operator, self.format
        if not operator.implements(dtype):  # A type that Orion only refuses has arguments like any other.
            operator.check_type(dtype)
        signature = operator.signature
        token = limits.max_elements.set(MAX_ELEMENTS)
        try:
            args = codec.fields(self.args, *signature.names)
            return [
                codec.decode_field(p.kind, args[p.name], dtype, p.name) if p.name in args else p.default
                for p in signature.parameters
            ]
        except BadInput as error:
            raise error.within("args").at(self.place) from None
        finally:
            limits.max_elements.reset(token)

    def run(self) -> Any:
        """The twin's result as a Python value. Raises `CairoPanic` or `Unsupported` as the operator does."""
        return _run(self.operator, self.format, self.arguments(), self.place)

    def answered(self) -> "Case":
        """This case with the twin's answer."""
        try:
            return self.with_answer(answer_of(self.operator, self.format, self.run))
        except Unsupported as reason:
            return self.with_answer({"unsupported": str(reason)})

    def reference(self) -> "Case":
        """This case with the right answer, against which the one that it carries is checked."""
        return self.answered()

    def with_answer(self, answer: dict[str, Any]) -> "Case":
        return Case(self.op, self.dtype, self.args, answer, id=self.given_id, flags=self.flags, place=self.place)

    def bound_to(self, operator: own.OwnOperator) -> "OwnCase":
        """This case, with a user's function to answer it."""
        wanted = operator.signature_text
        if self.signature not in (None, wanted) and own.read_operator(self.op, self.signature).signature_text != wanted:
            problem = f"this case is of {self.signature}, but the function is {wanted}; generate it again"
            raise BadInput(problem, "signature", self.place)
        case = OwnCase(
            self.op, self.dtype, self.args, self.answer, id=self.given_id, flags=self.flags, place=self.place
        )
        case.bound, case.signature = operator, wanted
        return case

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, **self.question, **self.answer, "flags": [*self.flags]}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Case {self.id} {self.op} {self.dtype}>"


class OwnCase(Case):
    """A case of a user's function. Unless it is `bound` to that function, the answer in its file is the right one."""

    _original: "OwnCase | None" = None
    """The case as its file has it, where this one carries another answer."""

    @property
    def operator(self) -> Operator:
        try:
            return self.bound or own.read_operator(self.op, self.signature)
        except BadInput as error:
            raise error.at(self.place) from None

    def answered(self) -> Case:
        original = self._original or self
        if self.bound or not original.answer or original.unsupported is not None:
            return super().answered()
        self.arguments()
        if original.panic is None:
            try:
                codec.decode_field(self.operator.signature.result, original.ok, self.format, "ok")
            except BadInput as error:
                raise error.at(original.place) from None
        return self.with_answer(original.answer)

    def reference(self) -> Case:
        if self.bound or self.is_as_generated or self._original:
            return self.answered()
        return self.with_answer({"unsupported": own.needs_function(self.op)})  # It would only agree with itself.

    def with_answer(self, answer: dict[str, Any]) -> "OwnCase":
        case = OwnCase(self.op, self.dtype, self.args, answer, id=self.given_id, flags=self.flags, place=self.place)
        case.signature, case.bound, case._original = self.signature, self.bound, self._original or self
        return case


def operator_name(name: str) -> str:
    """An operator's full name, from any letter case."""
    if name in OPERATORS:
        return name
    known = {known.lower(): known for known in OPERATORS}
    if own.is_own(name):
        raise BadInput(f"this is your own function, so name its file: FILE.py:{name.removeprefix(own.PREFIX)}")
    if name.lower() not in known:
        raise BadInput(f"unknown operator {brief(name)}{suggestion(name, known.values())}", "op")
    return known[name.lower()]


def read_entry(value: Any, required: tuple[str, ...], place: str) -> tuple[Entry, dict[str, Any]]:
    """The checked fields of a case or an answer, with names in their usual spelling; and the answer among them."""
    try:
        entry, answer = _entry(value, required), {name: value[name] for name in ANSWERS if name in value}
        if len(answer) > 1:
            raise BadInput("a case has one answer", " and ".join(answer))
        if "op" in value and entry.op not in OPERATORS and not own.is_own(entry.op):
            entry.op = operator_name(entry.op)
        if "dtype" in value and entry.dtype not in FORMATS:
            entry.dtype = codec.decode_format(entry.dtype).name
    except BadInput as error:
        raise error.at(place) from None
    return entry, answer


def _entry(value: Any, required: tuple[str, ...]) -> Entry:
    try:
        entry = msgspec.convert(value, Entry)
    except msgspec.ValidationError as error:
        parts = codec.fields(value, required, FIELDS)
        name = re.findall(r"`\$\.(\w+)", str(error))[-1]
        raise BadInput(f"expected {_IN_WORDS.get(name, 'a string')}, got {brief(parts[name])}", name) from None
    for name in required:
        if name not in value:
            raise BadInput("this field is missing", name)
    return entry


def _run(operator: Operator, dtype: Format, arguments: Sequence[Any], place: str = "") -> Any:
    token = limits.max_elements.set(MAX_ELEMENTS)
    try:
        return operator(dtype, arguments)
    except CairoPanic:
        raise
    except (TypeError, ValueError) as error:
        raise BadInput(str(error), "args", place) from error
    finally:
        limits.max_elements.reset(token)


def answer_of(operator: Operator, dtype: Format, compute: Callable[[], Any]) -> dict[str, Any]:
    """Call an operator, or a port of it, and give its result or its panic as a case's answer."""
    try:
        result = compute()
    except CairoPanic as panic:
        return {"panic": panic.message}
    except Unsupported as reason:
        return {"unsupported": str(reason)}
    return {"ok": codec.encode(operator.signature.result, result, dtype)}


def evaluate(cases: Iterable[Case]) -> Iterator[Case]:
    """Each case in order, with the twin's answer in place of any that it had."""
    return (case.answered() for case in cases)
