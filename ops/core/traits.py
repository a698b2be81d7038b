"""The traits that operators belong to, such as `tensor` in `tensor.add`, and the types that implement them."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from fixedpoint.formats import (
    BOOL,
    CUBIT_F64,
    CUBIT_F128,
    FP8X23,
    FP8X23_WIDE,
    FP16X16,
    FP16X16_WIDE,
    FP32X32,
    FP64X64,
    I8,
    I32,
    U32,
    Format,
)

Types: TypeAlias = tuple[Format, ...]

WIDE: Types = (FP16X16_WIDE, FP8X23_WIDE)
NOT_WIDE: Types = (FP16X16, FP8X23, FP32X32, FP64X64)
FIXED: Types = (FP16X16, FP8X23, *WIDE, FP32X32, FP64X64)
SIGNED_INTEGERS: Types = (I8, I32)
INTEGERS: Types = (*SIGNED_INTEGERS, U32)
NUMBERS: Types = (*FIXED, *INTEGERS)
ORION: Types = (*NUMBERS, BOOL)
CUBIT: Types = (CUBIT_F64, CUBIT_F128)
EVERY_FIXED: Types = (*FIXED, *CUBIT)
NN_TYPES: Types = (*NOT_WIDE, *INTEGERS)

ORION_REVISIONS = {"orion": "v0.2.5 bac0b424", "cubit": "6275608", "alexandria": "800f5ad", "cairo": "2.6.3"}
CUBIT_REVISIONS = {"cubit": "8eacc2b", "cairo": "2.6.3"}
_CANN_CAVEAT = "These cases follow CANN's published rules and were not confirmed on hardware."


class Trait(NamedTuple):
    revisions: Mapping[str, str]
    """The originals that the twin follows, as vector files name them."""
    cairo: str = ""
    """Its name in Cairo, without `Trait`. Another runtime has none, and `ml` stands for a trait of each model."""
    types: Types = ()
    """The types for which Orion has every operator of the trait, if only as the panic `not supported!`."""


TRAITS = {
    "fp": Trait(ORION_REVISIONS, "Fixed"),
    "tensor": Trait(ORION_REVISIONS, "Tensor", ORION),
    "nn": Trait(ORION_REVISIONS, "NN", NN_TYPES),
    "ml": Trait(ORION_REVISIONS, "Model"),
    "sequence": Trait(ORION_REVISIONS, "Sequence", ORION),
    "sweep": Trait(ORION_REVISIONS, "Fixed"),
    "own": Trait(ORION_REVISIONS, "Own"),
    **{name.lower(): Trait(CUBIT_REVISIONS, name) for name in ("Vec2", "Vec3", "Vec4", "simplex3", "rand")},
    "onert": Trait({"ONE": "5db9499e"}),
    "luci": Trait({"ONE": "4540b0c5"}),
    "mir": Trait({"ONE": "4540b0c5"}),
    "cann": Trait({"ops-math": "c4193324", "opbase": "aa3cd74b", "caveat": _CANN_CAVEAT}),
}
