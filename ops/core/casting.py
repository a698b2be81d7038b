"""Moving raw values from one count of fraction bits to another."""

import numpy as np

from fixedpoint import Format
from fixedpoint.formats import Codes, FixedFormat, holds_python_ints, reals


def rescaled(raw: Codes, source: Format, target: Format, rounding: reals.Rounding) -> Codes:
    """Flat raw values of one type as those of another, rounded as by `from_float`. They may lie outside its range."""
    nearest, gained = reals.is_nearest(rounding), _fraction_bits(target) - _fraction_bits(source)
    if not holds_python_ints(raw):
        bits = max(int(raw.max(initial=0)), -int(raw.min(initial=0))).bit_length()
        raw = raw.astype(np.int64 if max(bits + max(gained, 0), -gained) < 62 else object)
    if gained >= 0:
        return raw << gained
    sizes: Codes = abs(raw)
    if nearest:  # a tie rises only from an odd value
        sizes += (1 << -gained - 1) - 1 + (sizes >> -gained & 1)
    return np.where(raw < 0, -(sizes >> -gained), sizes >> -gained)


def _fraction_bits(f: Format) -> int:
    return f.fraction_bits if isinstance(f, FixedFormat) else 0
