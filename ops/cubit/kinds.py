"""cubit's vectors as parameters and results of operators."""

from dataclasses import dataclass
from typing import Any, Self

from fixedpoint import Format
from ops.core.kinds import ELEMENT, ElementKind, TupleKind
from ops.cubit.vecs import VECTORS


@dataclass(frozen=True)
class VecKind(TupleKind):
    """`Vec2`, `Vec3` or `Vec4`. In a case, in felts and in memory, it is as a tuple of its components."""

    @classmethod
    def of(cls, size: int, component: ElementKind = ELEMENT) -> Self:
        return cls((component,) * size)

    @property
    def component(self) -> ElementKind:
        first = self.items[0]
        assert isinstance(first, ElementKind)
        return first

    def accept(self, value: Any, dtype: Format) -> Any:
        return VECTORS[len(self.items)](*(kind.accept(x, dtype) for kind, x in zip(self.items, value, strict=True)))

    def __str__(self) -> str:
        return f"Vec{len(self.items)}"
