"""The twin's source as a porter reads it: without the format that every algorithm passes on."""

import ast
import linecache
import re
from functools import cache, partial
from itertools import islice
from types import CodeType

_FORMAT = re.compile(r"(?<![\w.])(?:f\.constants\.(?=\w)|constants\.|f\.|_(?=[a-zA-Z]))|(?<=\()f, ")


def text_of(code: CodeType, node: ast.stmt | ast.expr | ast.pattern) -> str:
    """As it is written, with its brackets, on one line."""
    lines = [line.encode() for line in linecache.getlines(code.co_filename)[node.lineno - 1 : node.end_lineno]]
    lines[-1] = lines[-1][: node.end_col_offset]
    lines[0] = lines[0][node.col_offset :]
    return _FORMAT.sub("", " ".join(line.decode().strip() for line in lines))


@cache
def _module(file: str) -> ast.Module:
    """It is empty where the source is not at hand."""
    return ast.parse("".join(linecache.getlines(file)))


@cache
def nodes_at(file: str, line: int) -> list[ast.stmt]:
    """The statements that hold a line, the outermost first."""
    statements = (node for node in ast.walk(_module(file)) if isinstance(node, ast.stmt))
    return [node for node in statements if node.lineno <= line <= (node.end_lineno or 0)]


def line_of(code: CodeType, offset: int) -> int:
    """The line of the instruction at an offset, as a frame or a traceback gives it."""
    return next(islice(code.co_positions(), offset // 2, None))[0] or code.co_firstlineno


def conditions(code: CodeType, line: int) -> list[str]:
    """The loops and branches of a function that lead to one of its lines."""
    found, nodes = list[str](), nodes_at(code.co_filename, line)
    text = partial(text_of, code)
    for node, inner in zip(nodes, [*nodes[1:], None], strict=True):
        if isinstance(node, ast.FunctionDef):
            found.clear()
        elif isinstance(node, ast.For) and inner in node.body:
            found.append(f"for {text(node.target).strip('()')} in {text(node.iter)}:")
        elif isinstance(node, ast.While) and inner:
            found.append(f"while {text(node.test)}:")
        elif isinstance(node, ast.If) and inner:
            found.append(f"{'if' if inner in node.body else 'unless'} {text(node.test)}:")
        elif isinstance(node, ast.Match):
            found += [f"if {text(node.subject)} is {text(c.pattern)}:" for c in node.cases if inner in c.body]
    return found


def requirement(node: ast.AST) -> ast.Call | None:
    """The call, if a statement is a `require`."""
    match node:
        case ast.Expr(ast.Call(ast.Name("require")) as call):
            return call
    return None


@cache
def statements_of(code: CodeType) -> list[ast.stmt]:
    """All within a function."""
    for node in ast.walk(_module(code.co_filename)):
        if isinstance(node, ast.FunctionDef) and (node.name, _first_line(node)) == (code.co_name, code.co_firstlineno):
            return sorted((n for n in ast.walk(node) if isinstance(n, ast.stmt)), key=lambda n: n.lineno)
    return []


def _first_line(function: ast.FunctionDef) -> int:
    return function.decorator_list[0].lineno if function.decorator_list else function.lineno
