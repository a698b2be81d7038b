"""A sweep as a loop in Cairo."""

from fixedpoint import Unsupported
from fixedpoint.execution.sweeps import MODULUS, MULTIPLIER
from fixedpoint.formats import FixedFormat
from ops.sweeps import panics_anywhere
from vectors.cases.case import Case
from vectors.support.errors import BadInput

MAX_INPUTS = 1 << 17
"""The most in one test. Cairo's runner keeps every step in memory."""


def loop(number: str, f: FixedFormat, function: str) -> str:
    """The Cairo function `sweep`, which calls `function` on numbers of the type `number`."""
    offset = "done.try_into().unwrap()" if f.magnitude_bits < 64 else "done.into()"
    return f"""
fn sweep(first: {number}, count: u64) -> u64 {{
    let mut checksum: u128 = 0;
    let mut done: u64 = 0;
    loop {{
        if done == count {{
            break;
        }}
        let result: {number} = {function}({number} {{ mag: first.mag + {offset}, sign: first.sign }});
        let mag: u128 = result.mag.into();
        let term = 2 * (mag % {MODULUS}) + if result.sign {{ 2 }} else {{ 1 }};
        checksum = (checksum * {MULTIPLIER} + term) % {MODULUS};
        done += 1;
    }};
    checksum.try_into().unwrap()
}}
"""


def check_can_loop(case: Case) -> None:
    """Raises `Unsupported` for a sweep that Cairo cannot answer."""
    first, count = case.arguments()
    if count > MAX_INPUTS:
        raise Unsupported(f"a sweep of more than {MAX_INPUTS:,} inputs is too long for Cairo's runner")
    try:
        panics = panics_anywhere(case.op, first, count)
    except ValueError as error:
        raise BadInput(str(error), "args", case.place) from None
    if panics:
        raise Unsupported("an input of the sweep panics, and a Cairo loop cannot go on past a panic")
