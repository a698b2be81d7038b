"""Where Orion, mir and the ONNX rule part on the same `qlinear_concat`, and why."""

from vectors.contrasting.comparison import contrast
from vectors.contrasting.report import Contrast
from vectors.contrasting.rules import onnx_requantize
from vectors.contrasting.scales import scale_loss

__all__ = ["Contrast", "contrast", "onnx_requantize", "scale_loss"]
