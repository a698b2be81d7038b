"""The calls that the README and the library's pages show pass both type checkers."""

import doctest
import re
import sys
from importlib.util import find_spec

import pytest

from tests.support import ROOT, python

PAGES = [ROOT / "README.md", ROOT / "docs" / "guide" / "3-library.md", ROOT / "docs" / "reference" / "library.md"]
NEW_OPERATORS_IMPORTS = "from ops.elementwise import map_elements\nfrom ops.registry import NUMBERS, operator\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "checker",
    [["mypy", "--follow-imports=silent"], ["pyright", "--pythonpath", sys.executable]],
    ids=lambda words: words[0],
)
def test_documented_calls_are_typed(checker, tmp_path):
    if not find_spec(checker[0]):
        pytest.skip(f"{checker[0]} is not installed")
    for number, page in enumerate(PAGES):
        blocks = re.findall(r"^```pycon\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)
        examples = doctest.DocTestParser().get_examples("\n".join(blocks))
        valid = [example.source for example in examples if "TypeError" not in example.want]
        (tmp_path / f"page_{number}.py").write_text("".join(valid))
    (tmp_path / "declaring.py").write_text(NEW_OPERATORS_IMPORTS)
    run = python("-m", *checker, *tmp_path.glob("*.py"), cwd=ROOT)
    assert run.returncode == 0, run.stdout + run.stderr
