"""A model's run as test vectors."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from fixedpoint import CairoPanic
from vectors.cases.case import Case
from vectors.files.json_text import JsonText
from vectors.files.reader import load
from vectors.files.writer import write_document
from vectors.models.model import Model
from vectors.models.onnx.graph import MAX_ELEMENTS, Node
from vectors.models.run.batch import Batch
from vectors.support.drafts import compressed_as_named, replacing
from vectors.support.errors import BadInput

_FLAG = "Node"


def cases_of(model: Model, inputs: Iterable[Any]) -> Iterator[Case]:
    """A case for each call that each input makes, up to its panic. Its flag numbers and names the node.

    An input that does not fit the type makes none.
    """
    flags = {
        node: re.sub(r"\W+", "_", f"{_FLAG}{number}_{node.name}", flags=re.ASCII)[:64]
        for number, node in enumerate(model.graph.nodes)
    }
    elements = 0
    for group in model.groups(inputs):
        elements += len(group.samples) * model.plan(group.shapes).elements_with_weights
        if elements > MAX_ELEMENTS:
            raise BadInput(
                f"each case repeats its weights, and these pass {MAX_ELEMENTS:,} elements; save fewer inputs"
            )
        batch = model.batch(group)
        for row in range(batch.size):
            yield from _calls(batch, row, flags)


def save_cases(model: Model, inputs: Iterable[Any], path: str | PathLike[str], *, force: bool = False) -> int:
    """Write `cases_of` as a vector file, gzipped if its name says so, and return their number."""
    file = Path(path)
    with replacing(file, force=force, is_ours=_is_saved_run) as raw, compressed_as_named(file, raw) as stream:
        if not (count := write_document(stream, cases_of(model, inputs))):
            raise BadInput("no input made a call to Orion, so there is no case to save", place=str(file))
    return count


def _calls(batch: Batch, row: int, flags: dict[Node, str]) -> Iterator[Case]:
    failure, steps = batch.failures.get(row), [step for layer in batch.plan.layers for step in layer.steps]
    if failure:
        if failure.step is None:
            return
        # A panic is an answer to test, and a malformed result is not.
        last = steps.index(failure.step)
        steps = steps[: last + 1] if isinstance(failure.error, CairoPanic) else steps[:last]
    for step in steps:
        yield Case.of(step.operator, step.dtype, step.arguments(partial(batch.tensor, row)), [flags[step.node]])


def _is_saved_run(path: Path) -> bool:
    """Whether a file is an earlier run whose answers are still the twin's, so that no one's edits are lost."""
    try:
        if not JsonText(path).next_line().endswith('"cases":[\n'):
            return False
        return all("".join(case.flags).startswith(_FLAG) and case == case.answered() for case in load(path))
    except ValueError:
        return False
