"""`fpvec compare`."""

import sys
from typing import Annotated

import typer

import vectors
from vectors import cairo
from vectors.cli.cairo import CaseId, Label, model_among, split_sources
from vectors.cli.model_options import ModelOptions, with_model_options
from vectors.cli.options import AsJson
from vectors.cli.streams import load_with, print_report, prompt_for
from vectors.support.errors import BadInput
from vectors.support.text import printable


@with_model_options
def command(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="[FILE.py:NAME] CASE [OUTPUT]",
            help="CASE is a case or MODEL.onnx; for a test run's log, also vectors. OUTPUT is what the runner printed: "
            "a file, or by default standard input. FILE.py:NAME answers the cases of own.NAME.",
        ),
    ],
    case_id: CaseId = None,
    function: Annotated[
        str | None, typer.Option(help="Accept only tests of this function, as given to `cairo`.")
    ] = None,
    label: Label = None,
    partial: Annotated[bool, typer.Option("--partial", help="Allow cases that did not run.")] = False,
    most: Annotated[int, typer.Option(min=0, help="How many failures to show.")] = 20,
    as_json: AsJson = False,
    *,
    options: ModelOptions,
) -> None:
    """Compare what a Cairo runner printed with the twin's answer."""
    functions, (case, output) = split_sources(arguments, "CASE", "OUTPUT")
    if case == output == "-":
        raise BadInput("only one of CASE and OUTPUT can be standard input")
    if partial and (case_id, label, options.row) != (None, None, None):
        raise BadInput("--id, --label and --row each leave one case, which has to run", "--partial")
    prompt_for(case, output)
    if model := model_among([*functions, case], options, id=case_id, function=function):
        if output == "-" and "-" in (options.input or ["-"]):
            problem = "standard input is the runner's output, so name the file that holds the model's inputs"
            raise BadInput(problem, "--input")
        with options.inputs_of(model) as inputs:
            log = cairo.read_output(output)
            comparison = vectors.models.compare_output(model, inputs, log, label=label, partial=partial, most=most)
    else:
        loaded = load_with(functions, case)
        cases = loaded if case_id is None else cairo.select(loaded, case_id)
        log = cairo.read_output(output)
        comparison = cairo.compare(cases, log, function=function, label=label, partial=partial, most=most)
    if comparison.functions and function is None:
        print(f"fpvec: note: the tests call {printable(', '.join(comparison.functions)):.400}", file=sys.stderr)
    print_report(comparison, as_json)
    raise typer.Exit(0 if comparison.ok else 1)
