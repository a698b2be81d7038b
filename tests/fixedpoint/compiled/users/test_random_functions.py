"""Random functions give the same at both speeds."""

import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import ops
from fixedpoint import FP16x16, running
from fixedpoint.execution.user_functions import Calls
from ops.core.tensor import wrap

PRELUDE = """
from typing import NamedTuple
from fixedpoint import I32, U8, U64, U128, CairoPanic, FP16x16 as F, unwrap
RATE, WEIGHTS, BIG = F.from_str("0.75"), [F(3), F.ONE(), F(70000, True)], 2**62
HUGE = U64(2**63 + 5)
class Pair(NamedTuple):
    low: F
    high: F = F.ONE()
    def __sub__(self, other):
        return Pair(self.low - other.low, high=self.high - other.high)
    @property
    def width(self):
        return self.high - self.low
def line(x, slope=2, *, offset=None):
    return x * slope if offset is None else x * slope + offset
"""
# N stands for a number, I for an int, U for a U64, C for a condition and S for a statement.
# Each list starts with its leaves.
GRAMMAR = {
    "N": ["x", "y", "RATE", "(N + N)", "(N - I)", "(N * N)", "(N / N)", "(I * N)", "(N % N)", "-N", "abs(N)"],
    "I": ["k", "3", "-2", "(I + I)", "(I * I)", "(I // I)", "(I % I)", "(I >> 1)", "(I & I)", "int(N)", "(BIG - I)"],
    "C": ["x < y", "k", "y.sign", "N <= N", "N == I", "I < I <= I", "(C and C)", "(C or not C)", "N"],
    "S": ["x = N", "y -= N", "k = I", "x, y = N, N", "if C:\n S\nelse:\n S", "if C:\n return N", "S\nS"],
}
GRAMMAR["N"] += ["(N if C else N)", "max(N, N)", "WEIGHTS[I]", "line(N, offset=N)", "line(slope=I, x=N)", "N.floor()"]
GRAMMAR["N"] += ["(Pair(N) - Pair(high=N, low=N)).width", "(N or N)", "F.from_int(I)"]
GRAMMAR["S"] += ["for k in range(I % 4, -1, -1):\n S\n if C:\n  break\nelse:\n S", "if C:\n raise CairoPanic('no')"]
GRAMMAR["S"] += ["for k, w in enumerate(reversed(WEIGHTS)):\n if C:\n  continue\n x += w", "while x > 1:\n x /= 3"]
GRAMMAR["U"] = ["u", "U64(7)", "HUGE", "(U + U)", "(U - U)", "(U * U)", "(U // U)", "(U % 1000)", "(3 * U)"]
GRAMMAR["U"] += ["(U ** 2)", "(U >> 9)", "U.sqrt().into(U64)", "unwrap((U.into(U128) * 3).try_into(U64))", "min(U, U)"]
GRAMMAR["U"] += ["unwrap(N.try_into(U8)).into(U64)", "U64(abs(I32(k) // -2))", "(U ^ U)", "~U"]
GRAMMAR["N"] += ["(N * U)", "(U - N)", "WEIGHTS[U % 3]"]
GRAMMAR["I"] += ["int(U % 9)"]
GRAMMAR["C"] += ["U < U", "U != I", "U"]
GRAMMAR["S"] += ["u = U", "u += U", "for _ in range(U % 3):\n S"]
GRAMMAR["N"] += ["(x * max(N, I))", "(x + (N, I, U)[I % 3])", "min(N, N, N)", "F(abs(I), I > 0)", "F.new_unscaled(I)"]
GRAMMAR["I"] += ["(N.try_into_u8() or 2)", "(I << 70)", "~I", "N.mag", "((I > 0) + (N < N))"]
GRAMMAR["S"] += ["v = N.try_into(U8)\nif v is not None:\n x += v", "if C:\n z = N\nif C:\n x = z"]
GRAMMAR["S"] += ["for k, w in zip(reversed(range(I % 5, 9, 2)), WEIGHTS):\n y += w * k\n S"]
CODES = [0, -1, 1, 65536, ~65536, 98304, ~200000, 1 << 24, ~(1 << 31), (1 << 32) - 1]
X, Y = (wrap(codes, FP16x16.format) for codes in ([[code] for code in CODES], CODES))


def written(random, symbol, depth):
    """A random expansion of a symbol of the grammar."""
    template = random.choice(GRAMMAR[symbol] if depth > 0 else GRAMMAR[symbol][:3])
    lines = []
    for line in template.splitlines():
        indent = line[: len(line) - len(line.lstrip())]
        text = re.sub(r"\b[NIUCS]\b", lambda found: written(random, found[0], depth - 1), line.lstrip())
        lines += [indent + part for part in text.splitlines()]
    return "\n".join(lines)


def outcome(function, speed, x, y):
    with running(speed):
        try:
            values, panics = function.attempt(x, y)
        except (ValueError, ArithmeticError, IndexError, UnboundLocalError) as error:
            return repr(error)
    return values.codes.tolist(), panics.tolist()


@pytest.mark.parametrize("count", [4, pytest.param(40, marks=pytest.mark.slow)])
def test_both_speeds_agree_and_most_functions_compile(count, monkeypatch):
    monkeypatch.setattr(Calls, "_agrees", lambda *_: True)  # The samples that run plain would hide a wrong kernel.
    reasons = []

    @settings(max_examples=count, phases=[Phase.generate], deadline=None)
    @given(st.randoms(use_true_random=True))
    def compare(random):
        statements = [written(random, "S", 3) for _ in range(2)]
        body = "\n".join(["k, u = int(y) % 5, U64(y.mag)", *statements, "return x + y + k + u % 8"])
        source = "def function(x, y) -> F:\n " + body.replace("\n", "\n ")
        exec(PRELUDE + source, names := {"__name__": __name__})
        function = ops.vectorize(names["function"])
        reasons.append(function.why_plain(X[0], Y))
        for row in range(len(CODES)):  # An error that is no panic ends a call, so each row has its own.
            assert outcome(function, "compiled", X[row], Y) == outcome(function, "plain", X[row], Y), source

    compare()
    assert reasons.count(None) >= 0.75 * len(reasons), reasons
