"""`fpvec questions`."""

from vectors.checking.answers import questions
from vectors.cli.app import app, print_json, reading
from vectors.cli.options import AlwaysJson, Paths


@app.command("questions")
def print_questions(paths: Paths = None, as_json: AlwaysJson = True) -> None:
    """Print cases as JSON Lines without their answers, for another implementation to answer."""
    with reading(paths) as cases:
        for question in questions(cases):
            print_json(question)
