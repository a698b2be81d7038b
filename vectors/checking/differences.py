"""Finding where two results differ."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, TypeAlias, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from fixedpoint import Fixed, Format
from fixedpoint.formats import BOOL, FELT, code_of, computable, stored_alike
from ops import QuantizedTensor, Tensor
from ops.core import kinds
from ops.runtimes.quantization import OneTensorKind
from vectors.cases import codec
from vectors.cases.case import Case
from vectors.cases.codec import encode_sorted_json
from vectors.support.errors import BadInput

MismatchKind: TypeAlias = Literal[
    "value", "shape", "invalid", "missed panic", "false panic", "panic text", "sign of zero"
]
KINDS: tuple[MismatchKind, ...] = get_args(MismatchKind)
"""The kinds of mismatch, the gravest first. A report shows one of each, in this order."""


class Difference(msgspec.Struct, omit_defaults=True):
    """The first place of the gravest kind where an answer departs from the twin's. Raw values are text."""

    kind: MismatchKind
    where: str
    expected: str
    got: str
    index: tuple[int, ...] | None = None
    expected_decimal: str | None = None
    got_decimal: str | None = None
    distance: int | None = None
    """In raw units. It is 0 between the two zeros."""
    differing: int | None = None
    """How many elements of that tensor differ."""

    def __str__(self) -> str:
        if self.distance is None:
            return f"{self.where}: expected {self.expected}, got {self.got}"
        text = f"{self.where}: expected {self.expected} ({self.expected_decimal}), got {self.got} ({self.got_decimal})"
        text += f", distance {self.distance} raw" if self.distance else ", distance 0 raw: only the sign of zero"
        return f"{text}; {self.differing} differ in all" if (self.differing or 0) > 1 else text


def identical(expected: Any, got: Any) -> bool:
    """Compare two JSON values. Python takes `1`, `1.0` and `True` for equal, and JSON's text does not."""
    return bool(expected == got) and encode_sorted_json(expected) == encode_sorted_json(got)


def result_of(case: Case) -> Any:
    """The `ok` that a case carries, as a Python value."""
    try:
        # A tensor of another type is a wrong answer, not a bad file.
        return codec.decode_field(_any_dtype(case.operator.signature.result), case.answer.get("ok"), case.format, "ok")
    except BadInput as error:
        raise error.at(case.place) from None


def _any_dtype(kind: kinds.Kind) -> kinds.Kind:
    match kind:
        case kinds.TensorKind() | kinds.AnyTensorKind():
            return kinds.ANY_TENSOR
        case kinds.ListKind() | kinds.OptionKind():
            return replace(kind, item=_any_dtype(kind.item))
        case kinds.TupleKind():
            return kinds.TupleKind(tuple(map(_any_dtype, kind.items)))
        case kinds.ElementKind() | kinds.CountKind() | kinds.TextKind() | OneTensorKind():
            return kind
    raise NotImplementedError(f"a result of kind {kind} cannot be compared")


def first_difference(expected: Any, got: Any) -> Difference | None:
    """Compare two results as Python values."""
    return min(_differences(expected, got, "ok"), key=lambda found: KINDS.index(found.kind), default=None)


def _differences(expected: Any, got: Any, where: str) -> Iterator[Difference]:
    if isinstance(expected, QuantizedTensor) and isinstance(got, QuantizedTensor):
        yield from _differences(expected.tensor, got.tensor, where)
        yield from _differences(expected.type, got.type, f"{where} quantization")
    elif isinstance(expected, Tensor) and isinstance(got, Tensor):
        yield from _tensor_differences(expected, got, where)
    elif isinstance(expected, list | tuple) and isinstance(got, list | tuple):
        if len(expected) != len(got):
            yield Difference("shape", f"{where} length", str(len(expected)), str(len(got)))
        for index, pair in enumerate(zip(expected, got, strict=False)):
            yield from _differences(*pair, f"{where}[{index}]")
    elif expected != got:
        if type(expected) is type(got) is int:  # No one format holds both a u256 and a negative felt.
            yield _element_difference(FELT, expected, got, where)
        elif type(expected) is type(got) and isinstance(expected, Fixed | bool):
            f = expected.format if isinstance(expected, Fixed) else BOOL
            yield _element_difference(f, f.code(expected), f.code(got), where)
        else:
            yield Difference("value", where, repr(expected), repr(got))


def unequal_places(one: Tensor, other: Tensor) -> NDArray[np.intp]:
    """The flat indices at which two tensors of one shape differ."""
    first, second = stored_alike([one.stored, other.stored])
    return np.flatnonzero(first != second)


def _tensor_differences(expected: Tensor, got: Tensor, where: str) -> Iterator[Difference]:
    if expected.dtype is not got.dtype:
        yield Difference("shape", f"{where}.dtype", expected.dtype.name, got.dtype.name)
    elif expected.shape != got.shape:
        yield Difference("shape", f"{where}.shape", str(list(expected.shape)), str(list(got.shape)))
    elif (unequal := unequal_places(expected, got)).size:
        f = expected.dtype
        values = (f.raw_value(computable(tensor.stored.ravel()[unequal])) for tensor in (expected, got))
        flat = int(unequal[np.not_equal(*values).argmax()])  # A wrong value comes before the sign of a zero.
        index = tuple(map(int, np.unravel_index(flat, expected.shape)))
        place = f"{where}.data[{flat}], index {list(index)}"
        found = _element_difference(f, code_of(expected.stored[index]), code_of(got.stored[index]), place)
        found.index, found.differing = index, unequal.size
        yield found


def _element_difference(f: Format, expected: int, got: int, where: str) -> Difference:
    distance = abs(f.raw_value(expected) - f.raw_value(got))
    found = Difference("value" if distance else "sign of zero", where, f.raw_text(expected), f.raw_text(got))
    if f is not BOOL:
        found.expected_decimal, found.got_decimal = str(f.element(expected)), str(f.element(got))
        found.distance = distance
    return found
