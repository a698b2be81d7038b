"""Orion's Tensor and its operators, each under Orion's name and with Orion's parameters."""

from fixedpoint import CairoPanic as CairoPanic
from fixedpoint import Unsupported as Unsupported
from ops import scalars as scalars
from ops.arithmetic import *
from ops.joining import *
from ops.limits import TooLarge as TooLarge
from ops.maths import *
from ops.nn import *
from ops.quantized import *
from ops.runtimes import *
from ops.shapes import *
from ops.tensor import Tensor as Tensor
