"""Running `qlinear_concat` cases through the three rules."""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fixedpoint import CairoPanic, Unsupported
from fixedpoint.formats import I8, NumberFormat
from ops.core.tensor import Shape, Tensor
from ops.quantized.conversion import per_tensor
from ops.shapes.concatenation import orion_joined_shape
from vectors.cases.case import Case
from vectors.contrast.report import CaseContrast, Contrast, Element, Summary
from vectors.contrast.rules import Outcome, Requantization
from vectors.support.errors import BadInput

OPERATOR = "tensor.qlinear_concat"
LISTED = 64

Parameters: TypeAlias = tuple[int, int]
"""The codes of a scale and a zero point."""


def contrast(cases: Iterable[Case], *, most: int = LISTED, differing: bool = False) -> Contrast:
    """What Orion, mir and the ONNX rule each give for `tensor.qlinear_concat` cases.

    `most` caps the elements listed for each case, and 0 lists no case. `differing` lists only the elements on which
    the runtimes part. The summary always covers all.
    """
    if most < 0:
        raise BadInput(f"expected 0 or more, got {most}", "most")
    if differing and not most:
        raise BadInput("it chooses the elements to list, and with a most of 0 none is listed", "differing")
    report = Contrast([], Summary())
    for case in cases:
        if case.op != OPERATOR:
            raise BadInput(f"contrast takes {OPERATOR} cases, not {case.op}", "op", case.place)
        found = CaseContrast(case.id, case.dtype, case.place)
        try:
            _compare(case, found, report.summary, most, differing)
        except (CairoPanic, Unsupported) as reason:
            found.skipped = f"Orion panics with {reason}" if isinstance(reason, CairoPanic) else str(reason)
            report.summary.skipped += 1
        report.summary.cases += 1
        if most:
            report.cases.append(found)
    if not report.summary.cases:
        raise BadInput("there are no cases to contrast")
    return report


def _compare(case: Case, found: CaseContrast, summary: Summary, most: int, differing: bool) -> None:
    f, arguments = case.format, case.arguments()
    case.operator.check_type(f)
    assert isinstance(f, NumberFormat)
    tensors, scales, zero_points, y_scale, y_zero_point, axis = arguments
    if not len(tensors) == len(scales) == len(zero_points):
        raise Unsupported(f"there are {len(tensors)} tensors, {len(scales)} scales and {len(zero_points)} zero points")
    shape = orion_joined_shape(tensors, axis)
    sources: list[tuple[int, Parameters]] = []
    pieces = []
    for number, (tensor, scale, zero_point) in enumerate(zip(tensors, scales, zero_points, strict=True)):
        parameters, choices = _spread(scale, zero_point, tensor.shape)
        pieces.append((choices + len(sources)) * 256 + tensor.codes - I8.low)
        sources += [(number, pair) for pair in parameters]
    targets, choices = _spread(y_scale, y_zero_point, shape)
    if any(f.raw_value(scale) == 0 for scale, _ in targets):
        raise Unsupported("the output scale is zero, so there is no exact value")
    try:
        case.operator(f, arguments)
    except CairoPanic as panic:
        found.panic = panic.message
    if smallest := min((abs(f.raw_value(pair[0])) for pair in [*targets, *(pair for _, pair in sources)]), default=0):
        found.scale_resolution = 1 / smallest

    # A key packs all that an outcome depends on: the element's value, its input's parameters and the output's.
    keys = (np.concatenate(pieces, axis) * len(targets) + choices).ravel()
    distinct, counts = np.unique(keys, return_counts=True)
    rule = lru_cache(maxsize=256)(partial(Requantization, f))
    wanted: dict[int, tuple[int, int, Outcome]] = {}
    for key, count in zip(distinct.tolist(), counts.tolist(), strict=True):
        rest, target = divmod(key, len(targets))
        (number, source), x = sources[rest // 256], rest % 256 + I8.low
        outcome = rule(*source, *targets[target]).outcome(x)
        summary.add(outcome, count)
        if outcome.differs or not differing:
            wanted[key] = number, x, outcome

    places = np.flatnonzero(np.isin(keys, list(wanted)))
    found.hidden = max(len(places) - most, 0)
    for place in places[:most].tolist():
        number, x, outcome = wanted[keys.item(place)]
        found.elements.append(Element(tuple(map(int, np.unravel_index(place, shape))), number, x, *outcome))


def _spread(scale: Tensor, zero_point: Tensor, shape: Shape) -> tuple[list[Parameters], NDArray[np.int64]]:
    """Each pair of a scale and a zero point; and an array, broadcastable to `shape`, of indices into that list."""
    if single := per_tensor(scale, zero_point):
        return [single], np.zeros(1, np.int64)
    try:
        for tensor in (scale, zero_point):
            np.broadcast_to(tensor.codes, shape)
    except ValueError:
        shapes = f"{list(scale.shape)} and {list(zero_point.shape)}"
        raise Unsupported(f"a scale and zero point of shapes {shapes} do not spread over {list(shape)}") from None
    scales, zero_points = np.broadcast_arrays(scale.codes, zero_point.codes)
    pairs = list(zip(scales.ravel().tolist(), zero_points.ravel().tolist(), strict=True))
    return pairs, np.arange(len(pairs), dtype=np.int64).reshape(scales.shape)
