"""Renew `vectors/generating/picks.txt`: python -m tools.picks [OP...]

It searches the draws of seed 0 for those that reach what an operator's edges do not, and keeps a few that reach it all.
Each type gets its own branches and panics. A boundary is left to the first type that reaches it.
"""

import sys
from itertools import count

from ops.registry import OPERATORS
from tools import plain_path, probes
from vectors.generating import questions
from vectors.generating.generator import RANDOM_AT_LEVEL_1

_PATIENCE, _MOST_PATIENCE = 40, 300  # draws that may bring nothing new: this, and one for each branch that is known
_MOST_STEPS = 200_000
_FIRST_TYPE_EFFORT = 6


def _numbers():
    """Mostly those of damaged draws, which reach more."""
    return (n for n in count() if n < RANDOM_AT_LEVEL_1 or questions.is_damaged(n) or n % 9 == 1)


def _search(operator, dtype, boundaries, effort):
    """What each useful draw reaches that the edges do not. `boundaries` are those reached so far, and grow."""
    branches, found, last_news = set(), {}, 0
    for edge in questions.edges(operator, dtype):
        for known, more in zip((branches, boundaries), probes.reached(operator, dtype, edge.arguments), strict=True):
            known |= more
    at_edges, last_step = branches | boundaries, next(probes.steps) + effort * _MOST_STEPS
    for tried, number in enumerate(_numbers()):
        patience = effort * min(_PATIENCE + len(branches), _MOST_PATIENCE)
        if tried > last_news + patience or next(probes.steps) > last_step:
            break
        question = questions.drawn(operator, dtype, 0, None, number)
        its_branches, its_boundaries = probes.reached(operator, dtype, question.arguments)
        is_new = not (its_branches <= branches and its_boundaries <= boundaries)
        if (is_new or tried < _PATIENCE) and questions.answered(operator, dtype, question):
            found[number] = (its_branches | its_boundaries) - at_edges
            branches |= its_branches
            boundaries |= its_boundaries
            last_news = tried if is_new else last_news
    return found


def _cover(found):
    """Greedily, the numbers of a few draws that together reach as much as all."""
    missing, chosen = set().union(*found.values()), []
    while missing:
        chosen.append(max(found, key=lambda number: len(found[number] & missing)))
        missing -= found[chosen[-1]]
    return sorted(chosen)


def picks_of(operator):
    boundaries = set()
    for place, dtype in enumerate(sorted(operator.types, key=lambda dtype: dtype.name != "fp16x16")):
        numbers = _cover(_search(operator, dtype, boundaries, 1 if place else _FIRST_TYPE_EFFORT))
        yield f"{operator.name} {dtype}", " ".join(map(str, numbers))


def _save(found):
    questions.read_picks.cache_clear()
    picks = {suite: numbers for suite, numbers in questions.read_picks().items() if suite.split()[0] in OPERATORS}
    lines = [f"{suite}: {numbers}\n" for suite, numbers in sorted((picks | found).items()) if numbers]
    questions.PICKS.write_text("".join(lines), newline="\n")


def main(patterns):
    with plain_path.alone():
        for is_number in (False, True):
            probes.insert(is_number)
            for operator in plain_path.operators(*patterns):
                if operator.name.startswith("fp.") == is_number:
                    _save(found := dict(picks_of(operator)))
                    print(operator.name, *(len(numbers.split()) for numbers in found.values()), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
