"""Quantization and concatenation as other runtimes define them."""

from ops.runtimes import cann, luci, mir, onert
from ops.runtimes.quantization import QuantizedTensor, TensorType

__all__ = ["QuantizedTensor", "TensorType", "cann", "luci", "mir", "onert"]
