"""The panics that Cairo's compilers word in two ways."""

import re

from ops.core.traits import CUBIT
from vectors.cases.case import Case

REWORDED_BY = (2, 19)
"""Cairo 2.15 reworded the negation of a least value, and 2.19 the overflow of a product of two `i128`s."""

_signed_panic = re.compile(r"(i\d+)_(neg Underflow|sub Overflow|mul Overflow)").fullmatch


def wordings(case: Case) -> tuple[str, ...]:
    """The texts that agree with a case's panic, if there are two: the older and then the newer."""
    if not (found := _signed_panic(case.panic or "")):
        return ()
    width, fault = found.groups()
    # cubit negates an integer as it converts it, and its recorded answers have the older text.
    if fault == "neg Underflow" or (fault == "sub Overflow" and case.format in CUBIT):
        return f"{width}_sub Overflow", f"{width}_neg Underflow"
    return ("u128_mul Overflow", "i128_mul Overflow") if case.panic == "i128_mul Overflow" else ()
