"""Inputs for the support vector machines."""

from collections.abc import Iterator

from fixedpoint.formats import NEGATIVE_ZERO, U32
from ops.ml.scores import TRANSFORMS
from ops.ml.svm_kernels import KERNELS
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags, model_fields
from vectors.generating.recipes.linear_algebra import hard_sums
from vectors.generating.recipes.model_fields import Change, Fields, halves, matrix, numbers, small_numbers
from vectors.generating.recipes.registry import Arguments, Edge, edges, flag, random_inputs

KERNEL = flag("Kernel", "A kernel function is at an edge: exp and tanh overflow, and a power may need a logarithm.")
PROBABILITY = flag("Probability", "Probabilities come from an iteration, whose matrix Orion builds in its own way.")

_REGRESSOR, _CLASSIFIER = "ml.svm_regressor", "ml.svm_classifier"


def _random_model(draw: Draw, vectors: int) -> Fields:
    x = model_fields.some_rows(draw)
    gamma = draw.number(draw.between(1, 8), 8 * max(x.shape[1], 1))
    return {
        "X": x,
        "kernel_params": [gamma, draw.element(-1, 1), draw.number(draw.between(1, 3))],
        "kernel_type": draw.choice(KERNELS),
        "support_vectors": small_numbers(draw, vectors * x.shape[1]),
    }


@random_inputs(_REGRESSOR)
def _regressor(draw: Draw) -> Arguments:
    fields = _random_model(draw, vectors := draw.below(5))
    fields |= {
        "coefficients": small_numbers(draw, vectors or fields["X"].shape[1]),
        "n_supports": vectors,
        "one_class": int(draw.chance(20)),
        "post_transform": draw.choice(("NONE", "NONE", "LOGISTIC")),
        "rho": small_numbers(draw, 1),
    }
    return model_fields.random_case(draw, fields)


@random_inputs(_CLASSIFIER)
def _classifier(draw: Draw) -> Arguments:
    classes = draw.between(2, 4)
    pairs, sizes = classes * (classes - 1) // 2, [draw.between(1, 2) for _ in range(classes)]
    if not draw.chance(80):
        sizes = []
    fields, calibrated = _random_model(draw, sum(sizes)), pairs if draw.chance(40) else 0
    fields |= {
        "classlabels": draw.shuffled(range(classes)) if draw.chance(30) else [*range(classes)],
        "coefficients": small_numbers(draw, (classes - 1) * sum(sizes) or classes * fields["X"].shape[1]),
        "post_transform": model_fields.any_transform(draw),
        "prob_a": small_numbers(draw, calibrated),
        "prob_b": small_numbers(draw, calibrated),
        "rho": small_numbers(draw, pairs),
        "vectors_per_class": sizes or None,
    }
    return model_fields.random_case(draw, fields)


def _kernels(draw: Draw) -> Iterator[Change]:
    high, one = draw.dtype.high, draw.code(1)
    for kernel in KERNELS:
        for count in range(4):
            reason = flags.SHORT_LIST if count < 3 else KERNEL
            yield reason, {"kernel_type": kernel, "kernel_params": halves(draw, 1, 2, 4)[:count]}
        yield KERNEL, {"kernel_type": kernel, "kernel_params": halves(draw, 200, 0, 40)}
        yield flags.OVERFLOW, {"kernel_type": kernel, "X": matrix(draw, [high, high])}
    for coef0, degree in ((6, 1), (-6, 1), (6, -4), (0, 0)):
        yield KERNEL, {"kernel_type": "POLY", "kernel_params": halves(draw, 1, coef0, degree)}
    yield KERNEL, {"kernel_type": "POLY", "kernel_params": halves(draw, 0, 2, 1)}
    yield flags.ZERO_DIVISOR, {"kernel_type": "POLY", "kernel_params": halves(draw, 0, 0, -2)}
    # An earlier row or vector fails at a late step, and a later one at an early step.
    late: Fields = {"kernel_type": "POLY", "kernel_params": halves(draw, 0, -2, 1)}
    yield flags.CHECK_ORDER, late | {"X": matrix(draw, [0, 0], [high, high])}
    yield flags.CHECK_ORDER, late | {"X": matrix(draw, [high, 0]), "support_vectors": halves(draw, 0, 0, 4, 0, 0, 0)}
    yield flags.CHECK_ORDER, {"X": matrix(draw, [one, one], [high, high]), "rho": []}


def _regressions(draw: Draw) -> Iterator[Change]:
    linear: Fields = {"n_supports": 0, "rho": halves(draw, 0)}
    for reason, row, column in hard_sums(draw):
        yield reason, linear | {"X": matrix(draw, row), "coefficients": numbers(draw, *column)}
    near_zero = {"X": matrix(draw, [~1], [0], [1]), "coefficients": halves(draw, 2)}
    for one_class in (1, 2):
        yield flags.LABEL, linear | near_zero | {"one_class": one_class}
    yield flags.BAD_SHAPE, {"n_supports": 4}
    yield flags.EMPTY, {"n_supports": U32.high, "support_vectors": [], "X": draw.of_codes([], (1, 0))}
    yield flags.CHECK_ORDER, {"coefficients": numbers(draw, draw.dtype.high), "support_vectors": halves(draw, *[8] * 6)}


def _classifications(draw: Draw) -> Iterator[Change]:
    high = draw.dtype.high
    binary: Fields = {"classlabels": [0, 1], "vectors_per_class": [2, 1], "rho": halves(draw, 0)}
    linear: Fields = {"vectors_per_class": None, "rho": halves(draw, -1)}
    lone_scores = [binary, linear | {"classlabels": []}, linear | {"classlabels": [0], "rho": halves(draw, 1, 1)}]
    for transform in TRANSFORMS:
        for model in lone_scores:
            yield flags.TRANSFORM, model | {"coefficients": halves(draw, 1, -2, 1), "post_transform": transform}
    zeros = halves(draw, *[0] * 6)
    yield flags.TRANSFORM, {"coefficients": zeros, "rho": zeros[:3], "post_transform": "SOFTMAXZERO"}
    for last in (0, draw.code(-1, 2), NEGATIVE_ZERO):
        coefficients = [*halves(draw, 2, 2), *numbers(draw, last)]
        yield flags.LABEL, binary | {"coefficients": coefficients}
        yield flags.LABEL, linear | {"classlabels": [0, 1], "coefficients": coefficients + halves(draw, 0, 0, 0)}
    for code in (NEGATIVE_ZERO, 0, 1):
        yield flags.LABEL, linear | {"coefficients": zeros, "rho": numbers(draw, code)}
    for strength in (draw.code(1, 2) - 1, draw.code(1, 2)):
        weights = {"coefficients": halves(draw, 2, 0, 0, 0), "rho": numbers(draw, strength - draw.code(1))}
        yield flags.LABEL, linear | weights | {"classlabels": [0, 1], "X": matrix(draw, [draw.code(1), 0])}
    for labels in ([0], [0, 1, 2], [2, 0, 1], [5, 6, 7]):
        yield flags.LABEL, {"classlabels": labels}
        yield flags.LABEL, linear | {"classlabels": labels}
    yield flags.LABEL, {"coefficients": zeros, "rho": halves(draw, 1, -1, 1)}
    yield flags.OVERFLOW, {"vectors_per_class": [U32.high, 1, 0]}
    yield flags.OVERFLOW, {"rho": numbers(draw, high, high, high)}
    yield flags.SHORT_LIST, {"coefficients": halves(draw, 1, 1, 1)}
    yield flags.SHORT_LIST, {"vectors_per_class": [2, 1]}
    yield flags.CHECK_ORDER, {"rho": numbers(draw, high), "coefficients": halves(draw, *[2] * 6)}
    for slope, offsets in ((-2, 3), (-10, 3), (0, 3), (200, 3), (-2, 2)):
        calibration = {"prob_a": halves(draw, *[slope] * 3), "prob_b": halves(draw, 1, 0, -1)[:offsets]}
        for model in ({}, binary, {"classlabels": [0]}):
            yield PROBABILITY, model | calibration
    # In FP16x16 this iteration never settles, and uses up its rounds.
    unsettled = {"prob_a": halves(draw, 10, 10, 10), "prob_b": halves(draw, 0, 4, -20)}
    yield PROBABILITY, unsettled | {"X": matrix(draw, [0, 0])}


@edges(_REGRESSOR, _CLASSIFIER)
def _edges(draw: Draw) -> Iterator[Edge]:
    plain: Fields = {
        "X": matrix(draw, [draw.code(1), draw.code(-1, 2)], [draw.code(-1, 3), draw.code(1, 5)]),
        "classlabels": [0, 1, 2],
        "coefficients": halves(draw, 1, -2, 2, -1, 3, 1)[: 3 if draw.op == _REGRESSOR else 6],
        "kernel_params": halves(draw, 1, 2, 4),
        "kernel_type": "LINEAR",
        "n_supports": 3,
        "one_class": 0,
        "post_transform": "NONE",
        "prob_a": [],
        "prob_b": [],
        "rho": halves(draw, 1, -1, 0)[: 1 if draw.op == _REGRESSOR else 3],
        "support_vectors": halves(draw, 2, 1, -1, 2, 1, -2),
        "vectors_per_class": [1, 1, 1],
    }
    own = _regressions if draw.op == _REGRESSOR else _classifications
    return model_fields.edge_cases(draw, plain, _kernels(draw), own(draw))
