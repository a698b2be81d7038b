"""Finding the exact input at which a function changes its behaviour."""

from collections.abc import Callable


def last_where(holds: Callable[[int], bool], inside: int, outside: int) -> int:
    """By bisection, an integer that `holds` for, whose neighbour towards `outside` it does not hold for.

    It must hold for `inside` and not for `outside`, which may be the lesser of the two.
    """
    while abs(outside - inside) > 1:
        middle = (inside + outside) // 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside
