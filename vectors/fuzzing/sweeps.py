"""Sweeps in pieces that any port answers quickly, and the search for the input that spoils one."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count as counting

from fixedpoint.formats import as_fixed_format
from vectors.cases.case import Case
from vectors.generating.draw import Draw
from vectors.generating.generator import Suite

PIECE = 1 << 16  # inputs
_MODULUS = (1 << 61) - 1


def is_sweep(op: str) -> bool:
    return op.startswith("sweep.")


def inputs_of(sweep: Case) -> tuple[str, int, int]:
    """The sign as text, the first magnitude, and the count."""
    first = sweep.args["first"]
    return "-" * first.startswith("-"), abs(int(first)), int(sweep.args["count"])


def _sweep(op: str, dtype: str, sign: str, start: int, count: int) -> Case:
    return Case(op, dtype, {"first": f"{sign}{start}", "count": count}).answered()


def pieces(sweep: Case) -> Iterator[Case]:
    """Sweeps of at most `PIECE` inputs that together have the inputs of this one."""
    sweep.arguments()  # refuses a bad one
    sign, start, count = inputs_of(sweep)
    for offset in range(0, count or 1, PIECE):
        yield _sweep(sweep.op, sweep.dtype, sign, start + offset, min(PIECE, count - offset))


def outward(suite: Suite) -> Iterator[Case]:
    """Every input in pieces, from zero outward with each sign in turn. Every fifth piece is a random one."""
    op, f = suite.operator.name, as_fixed_format(suite.dtype)
    for step in counting():
        if (start := step * PIECE) > f.max_magnitude:
            return
        for sign in ("", "-"):
            yield _sweep(op, f.name, sign, start, min(PIECE, f.max_magnitude + 1 - start))
        if step % 2:
            draw = Draw(suite.seed, op, f, step)
            # Each bit length above those already covered is as likely as another.
            bits = draw.between(start.bit_length(), f.magnitude_bits)
            start = min(draw.between(1 << bits - 1, (1 << bits) - 1), f.max_magnitude + 1 - PIECE)
            yield _sweep(op, f.name, "-" * draw.chance(), start, PIECE)


def narrower(sweep: Case, differs: Callable[[Case], bool]) -> None:
    """Ask about ever shorter parts of a sweep that differs. The last that differs is its first wrong input.

    That part is longer only if both its halves agree.
    """
    sign, start, count = inputs_of(sweep)
    while half := count // 2:
        if differs(_sweep(sweep.op, sweep.dtype, sign, start, half)):
            count = half
        elif differs(_sweep(sweep.op, sweep.dtype, sign, start + half, count - half)):
            start, count = start + half, count - half
        else:
            return


def function_case(sweep: Case) -> Case:
    """The function of a sweep, on its first input."""
    return Case(sweep.op.replace("sweep.", "fp."), sweep.dtype, {"a": sweep.args["first"]}).answered()


def implied_answer(single: Case) -> dict[str, str] | None:
    """The result that the checksum of one input stands for. A large result does not survive the modulus."""
    expected = function_case(single)
    with suppress(TypeError, ValueError):
        is_whole = expected.panic is not None or 4 * abs(int(expected.ok)) < _MODULUS
        if is_whole and 0 <= (checksum := int(single.ok)) < _MODULUS:
            size, negative = divmod(checksum - 1, 2)
            return {"ok": f"{'-' * negative}{size}"} if checksum else {"panic": "(a sweep does not tell its text)"}
    return None
