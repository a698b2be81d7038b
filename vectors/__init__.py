"""Test vectors: generating, reading, answering and checking cases. Whatever `fpvec` does, an import does.

The larger jobs are subpackages, which load on first use: `accuracy`, `bounds`, `cairo`, `contrast`, `functions`,
`fuzzing`, `models` and `porting`.
"""

from importlib import import_module
from types import ModuleType

from vectors.cases.case import Case, evaluate
from vectors.cases.coverage import operators
from vectors.checking.answers import load_answers, questions
from vectors.checking.checker import assert_agrees, check, check_answer, check_case, each_case
from vectors.checking.findings import Finding, Report
from vectors.files.reader import json_schema, load
from vectors.files.writer import write
from vectors.generating.generator import generate, suites
from vectors.support.errors import BadInput

__version__ = "0.3.0"

__all__ = [
    "BadInput",
    "Case",
    "Finding",
    "Report",
    "assert_agrees",
    "check",
    "check_answer",
    "check_case",
    "each_case",
    "evaluate",
    "generate",
    "json_schema",
    "load",
    "load_answers",
    "operators",
    "questions",
    "suites",
    "write",
]


def __getattr__(name: str) -> ModuleType:
    if name not in ("accuracy", "bounds", "cairo", "contrast", "functions", "fuzzing", "models", "porting"):
        raise AttributeError(f"module 'vectors' has no attribute {name!r}")
    return import_module(f"vectors.{name}")
