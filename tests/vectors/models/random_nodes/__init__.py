"""Random ONNX nodes of every supported kind, in a module for each family."""

from tests.vectors.models.random_nodes import classical as classical
from tests.vectors.models.random_nodes import (
    elementwise,
    formulas,
    images,
    indexing,
    layers,
    quantized,
    reductions,
    sequences,
    shapes,
)
from tests.vectors.models.random_nodes.drawing import GENERATORS, random_trial

__all__ = [
    "GENERATORS",
    "elementwise",
    "formulas",
    "images",
    "indexing",
    "layers",
    "quantized",
    "random_trial",
    "reductions",
    "sequences",
    "shapes",
]
