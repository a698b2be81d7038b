"""Vectorized functions beside a Python loop over the same function. Run as `python -m benchmarks.own_functions`."""

from functools import partial

import numpy as np

import ops
from benchmarks.timing import describe_machine, duration, print_header, print_row, side_by_side
from fixedpoint import U64, U128, CubitF64, CubitF128, running

SIZE, LOOPED = 200_000, 500


def black_scholes(F):
    """A call's price, with the polynomial of Abramowitz and Stegun for the normal distribution."""
    rate, volatility, slope, peak = map(F.from_str, ("0.05", "0.6", "0.2316419", "0.39894228"))
    weights = [
        F.from_str(text) for text in ("1.330274429", "-1.821255978", "1.781477937", "-0.356563782", "0.31938153")
    ]

    def normal(x):
        t, total = 1 / (1 + slope * abs(x)), F.ZERO()
        for weight in weights:
            total = (total + weight) * t
        tail = peak * (-x * x / 2).exp() * total
        return tail if x < 0 else 1 - tail

    def price(spot: F, strike: F, years: F) -> F:
        spread = volatility * years.sqrt()
        d1 = ((spot / strike).ln() + (rate + volatility * volatility / 2) * years) / spread
        return spot * normal(d1) - strike * (-rate * years).exp() * normal(d1 - spread)

    return price, [(1500, 2500), (1500, 2500), (0.25, 2)]


def newton(F):
    """Kepler's equation with the sine as a short series, solved until a step is small."""
    tolerance, half, one = F.from_str("1e-8"), F.from_str("0.5"), F.ONE()
    six, twenty = F.from_int(6), F.from_int(20)

    def anomaly(mean: F, eccentricity: F) -> F:
        guess = mean
        for _ in range(30):
            square = guess * guess
            sine = guess * (one - square / six * (one - square / twenty))
            step = (guess - eccentricity * sine - mean) / (one - eccentricity * (one - square * half))
            guess -= step
            if abs(step) < tolerance:
                break
        return guess

    return anomaly, [(0.1, 1), (0.05, 0.5)]


def fee(T):
    """An amount less a fee in basis points, which is rounded up."""

    def net(amount: T, points: T) -> T:
        return amount - (amount * points + 9999) // 10000

    return net, [(0, 10**15), (0, 1000)]


def wad(T):
    """The geometric mean of two wads plus their rounded product."""

    def total(a: T, b: T) -> T:
        return (a * b).sqrt().into(T) + (a * b + 5 * 10**17) // 10**18

    return total, [(0, 4 * 10**18)] * 2


def inputs(random, ends, number):
    if number in (U64, U128):
        return ops.Tensor.from_raw(random.integers(*ends, SIZE), number)
    return ops.Tensor.from_float(random.uniform(*ends, SIZE), number)


def main():
    print(describe_machine())
    print_header("Function", "Type", "Vectorized, an element", "A Python loop", "Speed-up")
    random = np.random.default_rng(0)
    cubit = CubitF64, CubitF128
    for make, numbers in {black_scholes: cubit, newton: cubit, fee: [U64], wad: [U128]}.items():
        for number in numbers:
            function, ranges = make(number)
            tensors = [inputs(random, ends, number) for ends in ranges]
            columns = [list(map(number.exactly, tensor[:LOOPED].data)) for tensor in tensors]
            vectorized = ops.vectorize(function)
            with running("compiled"):
                assert vectorized(*tensors)[:LOOPED].data == list(map(function, *columns))
            ours, loop = side_by_side(partial(vectorized, *tensors), lambda: list(map(function, *columns)))  # noqa: B023
            ours, loop = ours / SIZE, loop / LOOPED
            print_row(make.__name__, number.__name__, duration(ours), duration(loop), f"{loop / ours:.0f}x")


if __name__ == "__main__":
    main()
