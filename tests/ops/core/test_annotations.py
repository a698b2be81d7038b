"""An operator may be annotated in any way that Python allows."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Optional

import pytest

import vectors
from ops import Tensor
from ops.core.kinds import TENSOR, ListKind, OptionKind, Usize, kind_of
from ops.elementwise import map_pairs
from ops.registry import NUMBERS, OPERATORS, operator

if TYPE_CHECKING:
    from fixedpoint import DTypeLike, Fixed


@pytest.fixture(autouse=True)
def _forget_new_operators():
    known = set(OPERATORS)
    yield
    for name in set(OPERATORS) - known:
        del OPERATORS[name]


def test_postponed_annotations_declare_an_operator():
    @operator("nn", NUMBERS, elementwise=True)
    def times(x: Tensor, other: Tensor) -> Tensor:
        return map_pairs(type(x.dtype).mul, x, other)

    assert times(Tensor((2,), [3, -4], "i8"), 2) == Tensor((2,), [6, -8], "i8")
    assert str(inspect.signature(times)) == "(x: Tensor, other: Tensor) -> Tensor"
    assert list(vectors.generate("nn.times", dtype="fp16x16"))


def test_other_spellings_name_the_same_kinds():
    @operator("nn", NUMBERS)
    def first(
        tensors: Sequence["Tensor"],  # noqa: UP037
        a: Optional[Tensor],  # noqa: UP045
        b: None | Tensor,  # noqa: RUF036
        axis: Annotated[Usize, "a remark"],
        *,
        dtype: DTypeLike | None = None,
    ) -> Annotated[Tensor, "a remark"]:
        return tensors[0]

    kinds = [parameter.kind for parameter in OPERATORS["nn.first"].signature.parameters]
    assert kinds == [ListKind(TENSOR), OptionKind(TENSOR), OptionKind(TENSOR), kind_of(Usize)]
    assert first([x := Tensor((1,), [1], "i8")], None, None, 0) == x


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the type statement came in 3.12")
def test_an_alias_from_a_type_statement():
    exec("type Tensors = Sequence[Tensor]", scope := dict(globals()))
    assert kind_of(scope["Tensors"]) == ListKind(TENSOR)


def test_a_name_that_is_not_imported_is_named():
    @operator("nn", NUMBERS)
    def scaled(x: Tensor, factor: Fixed) -> Tensor:
        return x

    with pytest.raises(TypeError, match="scaled needs Fixed imported"):
        scaled(Tensor((1,), [1], "i8"), 1)
