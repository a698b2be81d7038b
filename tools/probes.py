"""Probes in the plain path, which tell what one case reaches. They are finer than lines, and quick to read.

A *branch* is a statement, a side of any condition, or the end of a loop. A *boundary* is how the operands of one
comparison or one arithmetic step lie: a slip there shows only for some of those.
"""

import ast
import builtins
from functools import lru_cache
from itertools import count
from pathlib import Path
from traceback import walk_tb

import numpy as np

from fixedpoint import CairoPanic, Unsupported
from tests.support import ROOT
from tools import plain_path

_branches, _boundaries, _combinations, _left_operands = set(), set(), set(), {}
steps = count()
"""Counts probed operations: a measure of work that is the same on every machine."""
_INTEGERS = (int, np.integer)
_LARGEST_PROBED = 64
_VAST = 1 << 130  # Such operands, as in a hash, tell all operations apart.
_OPERATIONS = {
    "Add": int.__add__,
    "Sub": int.__sub__,
    "Mult": int.__mul__,
    "FloorDiv": int.__floordiv__,
    "Mod": int.__mod__,
    "BitOr": int.__or__,
    "BitAnd": int.__and__,
    "BitXor": int.__xor__,
    "LShift": lambda a, b: a << min(abs(b), 256),
    "RShift": lambda a, b: a >> abs(b),
}
_OPS = str(ROOT / "ops")
_SOURCES = {path: Path(path).read_text("utf-8") for path in plain_path.files()}


def _condition(site, value):
    _branches.add(site + bool(value))
    return value


def _left(site, value):
    _left_operands[site] = value
    next(steps)
    return value


def _compared(site, reach, b):
    a = _left_operands[site]
    if isinstance(a, _INTEGERS) and isinstance(b, _INTEGERS):
        _boundaries.add((site, max(-reach, min(int(a) - int(b), reach))))
    elif type(a) is type(b) is tuple and all(type(item) is int for item in a + b):
        _boundaries.add((site, (a > b) - (a < b)))
    elif _is_small_array(a) and (isinstance(b, _INTEGERS) or _is_small_array(b)):
        differences = np.subtract(a, b, dtype=object)
        _boundaries.update((site, max(-reach, min(step, reach))) for step in np.ravel(differences).tolist())
    return b


def _is_small_array(value):
    return type(value) is np.ndarray and value.dtype.kind in "iuO" and value.size <= _LARGEST_PROBED


def _combined(site, sign, b):
    a = _left_operands[site]
    if type(b) is int and type(a) is int and abs(a) < _VAST and (site, a, b) not in _combinations:
        _combinations.add((site, a, b))
        _boundaries.update([(site, rival) for rival in _rivals(sign, a, b)])
    return b


@lru_cache(maxsize=1 << 16)
def _rivals(sign, a, b):
    """The other operations that these operands tell from this one. Small ones often do not: 2 + 1 is 2 | 1."""
    results = {name: step(a, b) for name, step in _OPERATIONS.items() if b or name not in ("FloorDiv", "Mod")}
    return [name for name, result in results.items() if result != results.get(sign)]


class _Inserter(ast.NodeTransformer):
    sites = count(0, 2)

    def __init__(self, with_boundaries):
        self.with_boundaries = with_boundaries

    def _call(self, probe, site, *arguments):
        return ast.Call(ast.Name(f"probe_{probe}", ast.Load()), [ast.Constant(site), *arguments], [])

    def _mark(self):
        return ast.Expr(self._call("branch", next(self.sites)))

    def _test(self, node):
        return self._call("condition", next(self.sites), node)

    def _operands(self, probe, left, right, detail):
        site = next(self.sites)
        return self._call("left", site, left), self._call(probe, site, ast.Constant(detail), right)

    def visit(self, node):
        if isinstance(node, ast.JoinedStr | ast.arg | ast.pattern):
            return node
        self.generic_visit(node)
        match node:
            case ast.If() | ast.IfExp() | ast.While():
                node.test = self._test(node.test)
            case ast.comprehension():
                node.ifs = [*map(self._test, node.ifs)]
            case ast.BoolOp():
                node.values[:-1] = map(self._test, node.values[:-1])
            case ast.For():
                node.body.insert(0, self._mark())
                node.orelse.insert(0, self._mark())
            case ast.FunctionDef() | ast.ExceptHandler() | ast.match_case():
                node.body.insert(0, self._mark())
            case ast.Return() | ast.Raise():
                return [self._mark(), node]
            case ast.Compare() if self.with_boundaries:
                operands = [node.left, *node.comparators]
                for place, sign in enumerate(node.ops):
                    if not isinstance(sign, ast.Is | ast.IsNot | ast.In | ast.NotIn):
                        reach = 1 if isinstance(sign, ast.Eq | ast.NotEq) else 2
                        operands[place : place + 2] = self._operands("compared", *operands[place : place + 2], reach)
                node.left, *node.comparators = operands
            case ast.BinOp() if self.with_boundaries:
                node.left, node.right = self._operands("combined", node.left, node.right, type(node.op).__name__)
        return node


def insert(for_numbers):
    """For the rest of this process. Only `fp.*` have to reach the boundaries of the arithmetic that all share."""
    probes = {"branch": _branches.add, "condition": _condition, "left": _left}
    for name, probe in (probes | {"compared": _compared, "combined": _combined}).items():
        setattr(builtins, f"probe_{name}", probe)
    for path, text in _SOURCES.items():
        if for_numbers or not plain_path.is_arithmetic(path):
            tree = _Inserter(for_numbers or _is_operator(path)).visit(ast.parse(text))
            plain_path.replace_code(path, ast.fix_missing_locations(tree))


def _is_operator(path):
    return path.startswith(_OPS)


def reached(operator, dtype, arguments):
    """The branches and the boundaries. Each counts anew in a case that succeeds, where its effect shows."""
    plain_path.forget()
    _branches.clear()
    _boundaries.clear()
    _combinations.clear()
    try:
        operator(dtype, arguments)
    except CairoPanic as panic:
        frames = [(frame.f_code.co_filename, line) for frame, line in walk_tb(panic.__traceback__)]
        site = [frame for frame in frames if _is_operator(frame[0])][-2:]  # A check may serve several callers.
        boundaries = {found for found in _boundaries if type(found[1]) is int}
        return {*_branches, panic.message}, {*boundaries, (panic.message, *site)}
    except (Unsupported, TypeError, ValueError):
        return set(), set()
    return {*_branches, *(~site for site in _branches)}, {*_boundaries, *(("ok", *found) for found in _boundaries)}
