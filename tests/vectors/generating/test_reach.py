"""What level 1 reaches of the plain path, as `coverage` measures it. To close a gap, run tools.picks or add an edge."""

import ast
import json
import re
from functools import cache
from pathlib import Path

import coverage
import pytest

import vectors
from tests.support import ROOT, outcome
from tools import plain_path

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:No data was collected")]

NO_ANSWER = re.compile(r"raise (TypeError|ValueError|TooLarge|Unsupported|_doubted)\b")
"""What follows is no case: the input is refused, or the original has no answer."""
PANICS = re.compile(r"\b(raise CairoPanic|raise out_of_bounds|require)\(")

# Where no case of level 1 can go, by function and by a part of the condition. Each has tests of its own.
OUT_OF_REACH = {
    "for a prepared call": {"map_together": "Blank"},
    "for large tensors": {
        "compare": "is_long",
        "index_of_extreme": "is_long",
        "extreme": "is_long",
        "totals_until_overflow": "is_long",
        "_stretched": "_COPIED",
        "_products": "_FACTORS_PER_PIECE",
        "assembled": "prod(shape)",
        "_Convolution.run": "sums is None",
        "_Convolution._by_products": "_LEAST_PRODUCT_TERMS",
        "_TransposedConvolution._columns": "bounded_products",
        "_TransposedConvolution._parts": "for group",
        "Leaves.__init__": "_AVERAGE_UNIT > U32.high",  # 65,536 trees
    },
    "for an input that an earlier check refuses": {"promote": "not in DTYPES"},
    "where ONE is undefined for every element": {"rescaling": "I32.low"},
    "for an option that is not ONE's": {"_parameters": "channel_axis"},
    "for a full cache": {"AttributeKind.accept": "_MOST_REMEMBERED"},
    "for a format of the user's": {"totals_until_overflow": "plain_only"},
    "for an int beside a number, where a case has two numbers": {
        "FixedFormat.whole_number": "not isinstance(value, bool)"
    },
    "for Cairo's integers as numbers in a user's function, which no operator takes": {
        "FixedFormat.from_integer": "require(",
        "IntegerFormat.neg": "require(",
        "IntegerFormat.quotient": "require(",
    },
    "for a number beside a tensor, where a case has two tensors": {"numbers_as_tensors": "len(tensors)"},
    "for a tensor of seeds, where a case has one seed": {"derive": "isinstance(seed, Tensor)"},
    "for a model's attribute that is an array, a tensor or already packed, where a case has a list": {
        "_contents": "np.ndarray",
        "_numbers": "Tensor",
        "_usizes": "",
        "AttributeKind.accept": "Packed",
    },
    "for scales that are an array or a list, where a case has a tensor": {"TensorType.__init__": "isinstance(scales"},
}
EXCEPTIONS = {(function, part) for known in OUT_OF_REACH.values() for function, part in known.items()}


def exceptions_for(function, condition):
    return {(name, part) for name, part in EXCEPTIONS if name == function and part in condition}


@cache
def lines_of(path):
    return ["", *(line.strip() for line in Path(ROOT, path).read_text("utf-8").splitlines())]


@cache
def level_1(operator):
    return list(vectors.generate(operator.name))


def measured(cases):
    calls = [(case.operator, case.format, case.arguments()) for case in cases]
    meter = coverage.Coverage(data_file=None, branch=True, config_file=False, include=plain_path.files())
    plain_path.forget()
    with plain_path.alone(), meter.collect():
        for call in calls:
            outcome(*call)
    return meter


def has_no_answer(lines):
    """Whether these lines refuse the input, once they have worded the reason."""
    return NO_ANSWER.match(next((line for line in lines if not re.match(r"\w+ = ", line)), ""))


def gaps(function, lines, report):
    """The branches not taken, and the panics of a function that never runs."""
    missing, has_run = report["missing_lines"], bool(report["executed_lines"])
    for start, end in report["missing_branches"]:
        if start not in missing and not has_no_answer(lines[end:] if end > 0 else []):
            yield start
    for line in missing:
        if lines[line].startswith("except CairoPanic") if has_run else PANICS.search(lines[line]):
            yield line


def test_level_1_takes_every_branch_that_a_case_can(tmp_path):
    meter = measured(case for operator in plain_path.operators() for case in level_1(operator))
    meter.json_report(outfile=str(tmp_path / "report.json"))
    whole = json.loads((tmp_path / "report.json").read_text())
    assert whole["totals"]["covered_branches"] > 1000
    found = [
        (f"{path}:{line} {function}: {lines_of(path)[line]}", exceptions_for(function, lines_of(path)[line]))
        for path, file in whole["files"].items()
        for function, report in file["functions"].items()
        if function
        for line in gaps(function, lines_of(path), report)
    ]
    missed = [place for place, exceptions in found if not exceptions]
    assert not missed, "\n".join(missed)
    unused = EXCEPTIONS.difference(*(exceptions for _, exceptions in found))
    assert unused <= set(OUT_OF_REACH["for a full cache"].items())  # All of level 1 fills it, but one operator may not.


@cache
def functions_of(path):
    """For each line, the dotted name of the function that holds it."""
    names = {}

    def visit(node, outer):
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.FunctionDef | ast.ClassDef):
                names.update(dict.fromkeys(range(child.lineno, child.end_lineno + 1), outer + child.name))
                visit(child, f"{outer}{child.name}.")
            else:
                visit(child, outer)

    visit(ast.parse(Path(ROOT, path).read_text("utf-8")), "")
    return names


def branches(meter):
    """The jumps from each line that has a choice, outside the arithmetic that all operators share."""
    data = meter.get_data()
    return {
        (path, start, end)
        for path in data.measured_files()
        if not plain_path.is_arithmetic(path)
        for start, end in data.arcs(path) or ()
        if start > 0 < end and lines_of(path)[start].startswith(("if ", "elif ", "for ", "while ", "case "))
    }


@pytest.mark.parametrize("operator", plain_path.operators(), ids=lambda operator: operator.name)
def test_level_1_of_each_operator_reaches_all_that_its_recordings_do(operator):
    recorded = plain_path.recorded(operator)
    assert {case.panic for case in recorded if case.panic} <= {case.panic for case in level_1(operator)}
    reached = branches(measured(level_1(operator)))
    missed = {
        (functions_of(path)[start], lines_of(path)[start]) for path, start, _ in branches(measured(recorded)) - reached
    }
    assert {gap for gap in missed if not exceptions_for(*gap)} == set()
