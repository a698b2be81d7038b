from collections import Counter
from itertools import islice
from math import prod

import pytest

import vectors
from ops.registry import OPERATORS
from tools import plain_path
from vectors.generating import questions


def late(name, count=900):
    """Cases that are well past level 1."""
    return list(islice(vectors.generate(name, dtype="fp16x16", seed=3, count=count), 300, None))


def test_broadcasts_overflows_and_ill_formed_shapes_keep_coming():
    cases = late("tensor.mul")
    panics = Counter(case.panic for case in cases)
    assert panics[None] > len(cases) / 2
    assert min(panics["tensors shape must match"], panics["Option::unwrap failed."]) >= 5
    assert any(case.ok and case.ok["shape"] not in [x["shape"] for x in case.args.values()] for case in cases)


def test_each_kind_of_damage_is_flagged():
    flags = {flag for case in late("tensor.slice") for flag in case.flags}
    assert {"OddInput", "OtherShape", "OtherValue", "OtherCount", "OtherList", "OtherOption", "SeveralChanges"} <= flags


def test_no_case_of_an_asked_shape_is_damaged():
    cases = list(vectors.generate("tensor.abs", dtype="fp16x16", shape=(2, 3), count=100))
    assert {tuple(case.ok["shape"]) for case in cases} == {(2, 3)}


def test_the_picks_name_suites_that_exist():
    assert set(questions.read_picks()) <= {f"{op.name} {dtype}" for op in OPERATORS.values() for dtype in op.types}


def sizes(value):
    if isinstance(value, dict) and "shape" in value:
        yield prod(value["shape"])
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from sizes(part)


@pytest.mark.slow
@pytest.mark.parametrize("operator", plain_path.operators(), ids=lambda operator: operator.name)
def test_damaged_cases_are_valid_and_small(operator):
    for index, number in enumerate(filter(questions.is_damaged, range(200))):
        dtype = operator.types[index % len(operator.types)]
        if case := questions.answered(operator, dtype, questions.drawn(operator, dtype, 5, None, number)):
            assert vectors.Case.from_json(case.to_json()).answered() == case
            assert max(sizes(case.ok), default=0) <= 400
