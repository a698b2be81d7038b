"""A case: an operator, a type and arguments, with or without an answer."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import msgspec

from fixedpoint import CairoPanic, Format, Unsupported
from ops import limits
from ops.core.registry import MISSING, OPERATORS, Operator
from vectors.cases import codec, elements
from vectors.errors import BadInput, brief, suggestion

MAX_ELEMENTS = 20_000_000
"""The most elements in one tensor of a case, its result included."""

QUESTION: dict[str, type] = {"op": str, "dtype": str, "args": dict}
ANSWERS: dict[str, type] = {"ok": object, "panic": str, "unsupported": str}
FIELDS = {"id": str, **QUESTION, "flags": list, **ANSWERS}
"""The fields of a case in JSON, with their types. Reading cases and answers, and the JSON Schema, all follow this."""

_NAMES = tuple(FIELDS)
_IN_WORDS: dict[type, str] = {str: "a string", dict: "an object", list: "a list of names"}
_sorted_json = msgspec.json.Encoder(order="sorted").encode


class Case:
    """`args` and `ok` are in their JSON form; `arguments()` and `run()` give Python values.

    >>> case = Case("fp.mul", "fp16x16", {"a": "-1", "b": "1"})
    >>> case.id, case.run(), case.answered().ok
    ('d8d8d4e082d1ba42', FP16x16(0, True), '-0')
    """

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
        parts, answer = read_fields(value, tuple(QUESTION), place)
        op, dtype, flags = parts["op"], parts["dtype"], parts.get("flags", ())
        return cls(op, dtype, parts["args"], answer, id=parts.get("id"), flags=flags, place=place)

    @classmethod
    def of(cls, operator: Operator, dtype: Format, arguments: Sequence[Any], flags: Sequence[str] = ()) -> "Case":
        """The case for some accepted Python arguments, with the twin's answer."""
        pairs = zip(operator.signature.parameters, arguments, strict=True)
        args = {parameter.name: codec.encode(parameter.kind, value, dtype) for parameter, value in pairs}
        answer = answer_of(operator, dtype, partial(_run, operator, dtype, arguments))
        return cls(operator.name, dtype.name, args, answer, flags=flags)

    @cached_property
    def id(self) -> str:
        """As given, or else `content_id`."""
        return self.given_id or self.content_id

    @property
    def content_id(self) -> str:
        """The first 16 hex digits of the SHA-256 of `op`, `dtype` and `args`."""
        return hashlib.sha256(_sorted_json(self.question)).hexdigest()[:16]

    @property
    def question(self) -> dict[str, Any]:
        return {"op": self.op, "dtype": self.dtype, "args": self.args}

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
        return elements.decode_format(self.dtype)

    @property
    def operator(self) -> Operator:
        """Raises `Unsupported` for the operators that only Orion has."""
        if self.op in MISSING:
            raise Unsupported(f"Orion has {self.op}, but this library does not")
        return OPERATORS.get(self.op) or OPERATORS[operator_name(self.op)]

    def arguments(self) -> list[Any]:
        """The arguments as Python values, in Orion's order. One that has a default may be left out of `args`."""
        operator, dtype = self.operator, self.format
        if not operator.implements(dtype):
            operator.check_type(dtype)
        signature = operator.signature
        token = limits.max_elements.set(MAX_ELEMENTS)
        try:
            elements.fields(self.args, *signature.names)
            return [
                codec.decode_field(p.kind, self.args[p.name], dtype, p.name) if p.name in self.args else p.default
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

    def with_answer(self, answer: dict[str, Any]) -> "Case":
        return Case(self.op, self.dtype, self.args, answer, id=self.given_id, flags=self.flags, place=self.place)

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, **self.question, **self.answer, "flags": [*self.flags]}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Case {self.id} {self.op} {self.dtype}>"


def operator_name(name: str) -> str:
    """An operator's full name, from any letter case."""
    if name in OPERATORS:
        return name
    known = {known.lower(): known for known in (*OPERATORS, *MISSING)}
    if name.lower() not in known:
        raise BadInput(f"unknown operator {brief(name)}{suggestion(name, known.values())}", "op")
    return known[name.lower()]


def read_fields(value: Any, required: tuple[str, ...], place: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The checked fields of a case or an answer: all but the answer, and the answer. Names get their usual spelling."""
    parts, answer = dict[str, Any](), dict[str, Any]()
    try:
        for name, part in elements.fields(value, required, _NAMES).items():
            if (name == "flags" and not _are_names(part)) or not isinstance(part, FIELDS[name]):
                raise BadInput(f"expected {_IN_WORDS[FIELDS[name]]}, got {brief(part)}", name)
            (answer if name in ANSWERS else parts)[name] = part
        if len(answer) > 1:
            raise BadInput("a case has one answer", " and ".join(answer))
        if "op" in parts:
            parts["op"] = operator_name(parts["op"])
        if "dtype" in parts:
            parts["dtype"] = elements.decode_format(parts["dtype"]).name
    except BadInput as error:
        raise error.at(place) from None
    return parts, answer


def _are_names(flags: Any) -> bool:
    return type(flags) is list and (not flags or all(type(flag) is str for flag in flags))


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
    """What a call of an operator, or of a port of it, comes to, as a case's answer."""
    try:
        result = compute()
    except CairoPanic as panic:
        return {"panic": panic.message}
    except Unsupported as reason:
        return {"unsupported": str(reason)}
    return {"ok": codec.encode(operator.signature.result, result, dtype)}


def evaluate(cases: Iterable[Case]) -> Iterator[Case]:
    """Each case in order, with the twin's answer in place of any that it had."""
    return map(Case.answered, cases)
