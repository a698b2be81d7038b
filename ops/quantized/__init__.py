"""The operators on i8 tensors with scales and zero points."""

from ops.quantized.arithmetic import *
from ops.quantized.concatenation import *
from ops.quantized.conversion import *
