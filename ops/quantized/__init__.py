"""The operators on i8 tensors with scales and zero points."""

from ops.quantized.concatenation import *
from ops.quantized.conversion import *
from ops.quantized.multiplication import *
from ops.quantized.pointwise import *
