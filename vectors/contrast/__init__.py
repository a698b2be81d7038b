"""Where Orion, mir and the ONNX rule part on the same `qlinear_concat`, and why."""

from vectors.contrast.comparison import contrast
from vectors.contrast.report import Contrast
from vectors.contrast.rules import onnx_requantize
from vectors.contrast.scales import scale_loss

__all__ = ["Contrast", "contrast", "onnx_requantize", "scale_loss"]
