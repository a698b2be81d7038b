"""`fpvec questions`."""

from vectors.checking.answers import questions
from vectors.cli.options import AlwaysJson, Paths
from vectors.cli.streams import print_json, reading


def command(paths: Paths = None, as_json: AlwaysJson = True) -> None:
    """Print cases as JSON Lines without their answers, for another implementation to answer."""
    with reading(paths) as cases:
        for question in questions(cases):
            print_json(question)
