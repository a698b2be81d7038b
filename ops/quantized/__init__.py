"""The operators on i8 tensors with scales and zero points."""

from ops.quantized.conversion import *
from ops.quantized.qlinear import *
