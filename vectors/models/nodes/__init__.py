"""How each ONNX node calls Orion, by family."""

from vectors.models.nodes import elementwise, indexing, layers, quantized, reductions, shapes, symptoms
from vectors.models.nodes.table import RULES

__all__ = ["RULES", "elementwise", "indexing", "layers", "quantized", "reductions", "shapes", "symptoms"]
