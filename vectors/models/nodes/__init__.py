"""How each ONNX node calls Orion, by family."""

from vectors.models.nodes import elementwise, indexing, layers, quantized, reductions, shapes, symptoms
from vectors.models.nodes import features as features
from vectors.models.nodes import linear_models as linear_models
from vectors.models.nodes import trees as trees
from vectors.models.nodes.table import RULES

__all__ = ["RULES", "elementwise", "indexing", "layers", "quantized", "reductions", "shapes", "symptoms"]
