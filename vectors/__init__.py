"""Test vectors: generating, reading, answering and checking cases. Whatever `fpvec` does, an import does."""

from vectors.cases import Case as Case
from vectors.cases import evaluate as evaluate
from vectors.checker import Report as Report
from vectors.checker import check as check
from vectors.coverage import operators as operators
from vectors.documents import json_schema as json_schema
from vectors.errors import BadInput as BadInput
from vectors.generator import generate as generate
from vectors.generator import suites as suites
from vectors.reader import load as load
from vectors.writer import write as write
