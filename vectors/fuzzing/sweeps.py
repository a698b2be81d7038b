"""Sweeps in pieces that any port answers quickly, and the search for the input that spoils one."""

from collections.abc import Callable, Iterator
from itertools import count as counting

from fixedpoint.execution.sweeps import MODULUS
from fixedpoint.formats import U64, as_fixed_format
from vectors.cases.case import Case
from vectors.cases.codec import decode_element
from vectors.generating.draw import Draw
from vectors.generating.generator import Suite, generate
from vectors.support.bisection import last_where
from vectors.support.errors import BadInput
from vectors.support.text import plural

PIECE = 1 << 16
"""The most inputs in one sweep that a port is asked."""


def _looped_over(sweep: Case) -> str:
    assert sweep.operator.loops_over
    return sweep.operator.loops_over.name


def inputs_of(sweep: Case) -> tuple[str, int, int]:
    """The sign as text, the first magnitude, and the count."""
    first = sweep.args["first"]
    return "-" if first.startswith("-") else "", abs(int(first)), int(sweep.args["count"])


def _sweep(op: str, dtype: str, sign: str, start: int, count: int) -> Case:
    return Case(op, dtype, {"first": f"{sign}{start}", "count": count}).answered()


def pieces(sweep: Case) -> Iterator[Case]:
    """Sweeps of at most `PIECE` inputs that together have the inputs of this one."""
    sweep.arguments()  # This refuses a bad one.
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
            yield _sweep(op, f.name, "-" if draw.chance() else "", start, PIECE)


def narrower(sweep: Case, differs: Callable[[Case], bool]) -> None:
    """Ask about ever shorter parts of a sweep that differs. The last that differs is its first wrong input.

    That part is longer only if both its halves agree. If the sweep is wrong from its start, the fault may begin nearer
    to zero, so the search goes on there.
    """
    sign, start, count = inputs_of(sweep)
    first = start
    while half := count // 2:
        if differs(_sweep(sweep.op, sweep.dtype, sign, start, half)):
            count = half
        elif differs(_sweep(sweep.op, sweep.dtype, sign, start + half, count - half)):
            start, count = start + half, count - half
        else:
            return
    if start == first:
        last_where(lambda magnitude: differs(_sweep(sweep.op, sweep.dtype, sign, magnitude, 1)), start, -1)


def location(sweep: Case, part: Case) -> str:
    """A sentence that tells where `narrower` found the sweep to differ."""
    (_, start, count), (_, found, length) = inputs_of(sweep), inputs_of(part)
    whole = f"the {sweep.op} of {plural(count, 'input')} from {sweep.args['first']}"
    if length != 1:
        return f"no single input was found to differ in {whole}: the checksum is wrong, or the answers vary"
    if found < start:
        return f"{whole} differs from its start; nearer to zero, the fault sets in at {part.args['first']}"
    return f"the first input that differs is {part.args['first']}, in {whole}"


def witnesses(sweep: Case) -> Iterator[Case]:
    """Level 1 of the function, as sweeps of one input. A suspect must fit these, and the port may only have sweeps."""
    for case in generate(_looped_over(sweep), dtype=sweep.dtype):
        yield Case(sweep.op, sweep.dtype, {"first": case.args["a"], "count": 1}).answered()


def as_function_case(sweep: Case) -> Case | None:
    """A sweep of one input as a case of its function, with the answer that the port's checksum stands for.

    There is none for a result that is too large to survive the modulus.
    """
    if inputs_of(sweep)[2] != 1:
        return None
    try:
        checksum = decode_element(sweep.ok, U64)
    except BadInput:
        return None
    case = Case(_looped_over(sweep), sweep.dtype, {"a": sweep.args["first"]}).answered()
    if checksum == 0:
        return case if case.panic else case.with_answer({"panic": "(a sweep does not tell its text)"})
    size, negative = divmod(checksum - 1, 2)
    survives = checksum < MODULUS and 4 * abs(int(case.ok or 0)) < MODULUS
    return case.with_answer({"ok": f"-{size}" if negative else str(size)}) if survives else None
