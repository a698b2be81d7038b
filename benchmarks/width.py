"""Every tensor operator on its own recipe's inputs. Run as `python -m benchmarks.width [--dtype T] [OP...]`.

It prints each family's median for every type, and then the slowest operators.
"""

import argparse
from collections import defaultdict
from functools import partial
from statistics import median
from time import perf_counter

import numpy as np

import ops
from benchmarks.timing import describe_machine, duration, print_header, print_row
from fixedpoint import CairoPanic, Unsupported, as_format, running
from ops.core.traits import ORION
from vectors.cases.selection import find_operators
from vectors.generating.draw import Draw
from vectors.generating.recipes import registry

SHAPES = {
    10: [(2, 5), (10,), (1, 2, 5), (1, 1, 2, 5)],
    10**4: [(100, 100), (10**4,), (1, 100, 100), (1, 4, 50, 50)],
    10**7: [(10**4, 1000), (10**7,), (10, 1000, 1000), (1, 40, 500, 500)],
}
LONGEST_CALL = 2  # seconds; 10^7 elements are left out where 10^4 foretell more


class QuickDraw(Draw):
    """Repeats a short run of values, since drawing ten million would take longer than using them."""

    def codes(self, count, low=-8, high=8, dtype=None):
        run = super().codes(min(count, 23), low, high, dtype)
        return run if count <= 23 else np.resize((dtype or self.dtype).pack(run), count)


def elements(value):
    if isinstance(value, list | tuple):
        return sum(map(elements, value[:9]))
    return value.size if isinstance(value, ops.Tensor) else 0


def seconds(call):
    started = perf_counter()
    call()
    return perf_counter() - started


def measure(operator, dtype, size, attempts):
    """The first attempt that Orion answers, and its seconds for `size` elements of its largest input or output."""
    recipe = registry.RANDOM.get(operator.name) or partial(registry.any_arguments, operator)
    for attempt in attempts:
        try:
            arguments = recipe(QuickDraw(0, operator.name, dtype, attempt, SHAPES[size][attempt % 4]))
            call = partial(operator, dtype, arguments)
            with running("compiled"):  # as in a process that has worked for a while
                count = max(map(elements, [*arguments, call()]))
        except (CairoPanic, Unsupported, ValueError, IndexError):
            continue
        if count >= size // 2:
            best = min(seconds(call) for _ in range(1 if size > 10**6 else 5))
            return attempt, best if size == 10 else best * size / count
    return None, None


def profile(operator, dtype):
    attempt, medium = measure(operator, dtype, 10**4, range(12))
    worthwhile = medium and medium * 1000 < LONGEST_CALL
    large = measure(operator, dtype, 10**7, [attempt])[1] if worthwhile else None
    return measure(operator, dtype, 10, range(12))[1], medium, large


def family(operator):
    name = operator.name.partition(".")[2]
    return (getattr(ops, f"{name}_", None) or getattr(ops, name)).__module__.split(".")[1]


def cell(times):
    known = [time for time in times if time]
    return duration(median(known)) if known else "-"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=["tensor.*", "nn.*"])
    parser.add_argument("--dtype", action="append", type=as_format)
    options = parser.parse_args()
    types = options.dtype or ORION
    profiles = {(o, f): profile(o, f) for o in find_operators(options.ops) for f in types if f in o.types}
    families = defaultdict(list)
    for (operator, dtype), times in profiles.items():
        families[family(operator), dtype].append(times)
    print(describe_machine())
    for index, size in enumerate(SHAPES):
        print_header(f"{size:,} elements", *map(str, types))
        for name in sorted({name for name, _ in families}):
            print_row(name, *(cell(times[index] for times in families.get((name, f), ())) for f in types))
    print_header("Slowest", "Type", *(f"{size:,}" for size in SHAPES))
    slowest = {}
    for (operator, dtype), times in sorted(
        profiles.items(), key=lambda item: -(item[1][2] or (item[1][1] or 0) * 1000)
    ):
        slowest.setdefault(operator.name, (dtype, *(cell([time]) for time in times)))
    for name in list(slowest)[:25]:
        print_row(name, *slowest[name])


if __name__ == "__main__":
    main()
