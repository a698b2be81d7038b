"""CANN's twenty dtypes, and what each product takes."""

import re
from dataclasses import dataclass
from functools import lru_cache

from fixedpoint import CairoPanic
from fixedpoint.formats import BOOL, I8, I16, I32, I64, U8, U16, U32, U64
from ops.core.traits import Types
from ops.runtimes.floats import BFLOAT16, COMPLEX64, E1M2, E2M1, E4M3FN, E5M2, E8M0, F16, F32, F64, HIFLOAT8

BASE: Types = (F16, F32, F64, I8, I16, I32, I64, U8, BOOL, COMPLEX64)
WIDE_UNSIGNED: Types = (U16, U32, U64)
FLOAT8: Types = (HIFLOAT8, E5M2, E4M3FN, E8M0)
FLOAT4: Types = (E1M2, E2M1)
ALL_BUT_BFLOAT16: Types = (*BASE, *WIDE_UNSIGNED, *FLOAT8, *FLOAT4)
DTYPES: Types = (*ALL_BUT_BFLOAT16, BFLOAT16)

MAX_RANK = 8
NULL_POINTER = "161001"
INVALID_PARAMETER = "161002"


def invalid(step: str) -> CairoPanic:
    """A failed check. ConcatD has no published code of its own, so it borrows the wrapper's."""
    return CairoPanic(INVALID_PARAMETER, step)


@dataclass(frozen=True)
class Product:
    name: str
    concat_types: Types
    """These are the types that CANN's page on ConcatD lists."""
    cat_types: Types
    """From aclnnCat's code, which is what runs; its page lists more for some products. Empty if neither names it."""
    cat_doubt: str = ""
    """Why a call to aclnnCat that fails no check still has no known result."""
    most_inputs: int | None = None
    """If set, ConcatD needs 1 to this many inputs, none of them empty or past `MAX_RANK`."""


_KIRIN_TYPES = (F16, F32, I8, I16, I32, I64, U8, *WIDE_UNSIGNED)

PRODUCTS = (
    *(Product(name, DTYPES, DTYPES) for name in ("Ascend 950PR", "Ascend 950DT")),
    *(Product(name, (*BASE, BFLOAT16, *FLOAT8), (*BASE, BFLOAT16)) for name in ("Atlas A2", "Atlas A3")),
    Product("Atlas 200I/500 A2", ALL_BUT_BFLOAT16, (*BASE, BFLOAT16), "its code allows it, but its page does not"),
    *(Product(name, ALL_BUT_BFLOAT16, BASE) for name in ("Atlas inference", "Atlas training")),
    *(Product(name, _KIRIN_TYPES, (), "no source names it", 32) for name in ("Kirin X90", "Kirin 9030")),
)

# A product's name in lower case, with only its letters and digits. Products that share their rules may be named as one.
_SPELLINGS = {
    "Ascend 950PR": r"(ascend)?950(pr)?((ascend)?950dt)?",
    "Ascend 950DT": r"(ascend)?950dt",
    "Atlas A2": r"(atlas)?a2((atlas)?a3)?(training|inference)*",
    "Atlas A3": r"(atlas)?a3(training|inference)*",
    "Atlas 200I/500 A2": r"(atlas)?(200i|500|200i500)(a2)?(inference)?",
    "Atlas inference": r"(atlas)?inference((atlas)?training)?",
    "Atlas training": r"(atlas)?training",
    "Kirin X90": r"kirin|(kirin)?x90((kirin)?9030)?",
    "Kirin 9030": r"(kirin)?9030",
}


@lru_cache(maxsize=64)
def find_product(name: str | None) -> Product:
    """By name, in any letter case and spacing. By default it is Ascend 950PR, where every source allows every dtype."""
    if name is None:
        return PRODUCTS[0]
    squeezed = re.sub(r"[\W_]|series|products?|processors?", "", name.lower())
    for product in PRODUCTS:
        if re.fullmatch(_SPELLINGS[product.name], squeezed):
            return product
    raise ValueError(f"unknown product {name[:40]!r}; the products are {', '.join(p.name for p in PRODUCTS)}")
