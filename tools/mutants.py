"""Measure level 1 with mutants of the plain path: python -m tools.mutants COUNT SEED

It needs `pip install cosmic-ray`, whose operators make the mutants, and a system with `fork`.

A mutant is *killed* if a case of level 1 gets another answer, crashes or hangs. If not, it is tried on the recordings
and on fresh draws of another seed. It has *survived* if one of those tells it apart, and else it changes no answer.
"""

import gc
import mmap
import os
import random
import resource
import signal
import sys
import warnings
from collections import Counter, defaultdict
from functools import cache, partial
from itertools import chain, islice, zip_longest
from pathlib import Path

from tests.support import ROOT
from tools import plain_path
from vectors import Case, suites
from vectors.cases.case import answer_of
from vectors.generating import questions

_DRAWS = 3000  # for one mutant, shared among the operators that run its function
_FRESH_SEED = 12345
_SECONDS_FOR_A_CASE = 1
_MEMORY = 4 << 30


def _mutation_sites():
    """Every mutation inside a function's body, but for those of a text that explains a panic."""
    from cosmic_ray.ast import ast_nodes, get_ast
    from cosmic_ray.operators.provider import OperatorProvider

    provider = OperatorProvider()
    mutators = [provider[name]() for name in provider if not provider[name].arguments() and name != "RemoveDecorator"]
    for path in plain_path.files():
        for node in ast_nodes(get_ast(Path(path).read_text("utf-8"))):
            function = node.search_ancestor("funcdef")
            if function and node.start_pos >= function.children[-1].start_pos and not node.search_ancestor("fstring"):
                for mutator in mutators:
                    for index, _ in enumerate(mutator.mutation_positions(node)):
                        yield path, function.name.value, node, mutator, index


def _mutated(node, mutator, index):
    """The file's new text. This spoils the tree, so only a child process calls it."""
    root, siblings = node.get_root_node(), node.parent.children
    place = next(place for place, sibling in enumerate(siblings) if sibling is node)
    new = mutator.mutate(node, index)
    siblings[place : place + 1] = [new] if new else []
    return root.get_code()


def _trials(cases):
    """A case, and a call that answers it."""
    return [(case, partial(case.operator, case.format, case.arguments())) for case in cases]


def _in_turn(lists):
    return filter(None, chain.from_iterable(zip_longest(*lists)))


def _level_1():
    """The trials of each operator, and for each function the operators that run it."""
    trials, users = {}, defaultdict(dict)
    for operator in plain_path.operators():
        trials[operator] = _trials(_in_turn(suites(operator.name)))
        called = set()
        plain_path.forget()
        sys.settrace(lambda frame, *_, note=called.add: note(frame.f_code))
        for case, call in trials[operator]:
            answer_of(operator, case.format, call)
        sys.settrace(None)
        for code in called:
            users[code.co_filename, code.co_name][operator] = None
    return trials, users


_fresh = defaultdict(list)


def _fresh_trials(operator, count):
    """Two draws in three are damaged."""
    made = _fresh[operator]
    for index in range(len(made), count):
        dtype = operator.types[index // 3 % len(operator.types)]
        question = questions.drawn(operator, dtype, _FRESH_SEED, None, 99 + 3 * index + (index % 3 == 0))
        case = questions.answered(operator, dtype, question)
        made.append(case and (case, partial(operator, dtype, question.arguments)))
    return made[:count]


@cache
def _recorded_trials(operator):
    return _trials(map(Case.answered, plain_path.recorded(operator)))


def _first_difference(site, trials):
    """The first case that the mutant gets wrong, or `None`. It runs in a child, which may crash or be ended."""
    path, _, *mutation = site
    with mmap.mmap(-1, 8) as progress:
        if not (child := os.fork()):
            status = 1
            try:
                resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
                warnings.simplefilter("ignore")
                plain_path.replace_code(path, _mutated(*mutation))
                plain_path.forget()
                for index, (case, call) in enumerate(trials):
                    progress[:] = index.to_bytes(8)
                    signal.setitimer(signal.ITIMER_PROF, _SECONDS_FOR_A_CASE)
                    assert case.with_answer(answer_of(case.operator, case.format, call)).answer == case.answer
                status = 0
            except SyntaxError:
                status = 0
            finally:
                os._exit(status)
        return trials[int.from_bytes(progress[:])][0] if os.waitpid(child, 0)[1] else None


def _judge(site, level_1, operators):
    if not operators:
        return "not run", None
    own = [level_1[operator] for operator in operators]
    if _first_difference(site, [*islice(_in_turn(own), _DRAWS)]):
        return "killed", None
    share = _DRAWS // len(operators)
    others = [[*islice(_recorded_trials(operator), share), *_fresh_trials(operator, share)] for operator in operators]
    if not (witness := _first_difference(site, [*_in_turn(others)])):
        return "no answer changed", None
    return ("killed", None) if _first_difference(site, [*_in_turn(own)]) else ("survived", witness)


def main(count, seed):
    gc.disable()  # A collection in a child would pass for a hang.
    sites, tally = [*_mutation_sites()], Counter()
    with plain_path.alone():
        level_1, users = _level_1()
        for path in plain_path.files():  # Finding the functions is slow, so no child should have to.
            plain_path.replace_code(path, Path(path).read_text("utf-8"))
        for site in random.Random(seed).sample(sites, count):
            path, function, node, mutator, index = site
            verdict, witness = _judge(site, level_1, [*users[path, function]])
            tally[verdict] += 1
            place = f"{Path(path).relative_to(ROOT)}:{node.start_pos[0]}:{node.start_pos[1]}"
            print(verdict, place, type(mutator).__name__, index, witness.to_json() if witness else "", flush=True)
    changing = tally["killed"] + tally["survived"]
    print(f"{count} of {len(sites)} mutants: {dict(tally)}. Level 1 kills {tally['killed'] / changing:.1%}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
