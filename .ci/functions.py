"""Functions whose cases depend on their constants, branches and loops, which each Python compiles differently."""

from fixedpoint import CairoPanic
from fixedpoint import FP16x16 as F


def pole(x: F) -> F:
    return 1 / (x - 137)


def newton_root(x: F, start: F) -> F:
    if x < 0 or start <= 0:
        raise CairoPanic("negative")
    for _ in range(6):
        step = (x / start - start) / 2
        if abs(step) < F(4):
            break
        start = min(start + step, F.from_int(300))
    return start if x > 1 else -start
