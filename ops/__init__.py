"""Orion's Tensor and its operators, each under Orion's name and with Orion's parameters."""

from fixedpoint import CairoPanic as CairoPanic
from fixedpoint import Unsupported as Unsupported
from ops.core.joining import *
from ops.core.tensor import Tensor as Tensor
from ops.limits import TooLarge as TooLarge
from ops.maths import *
from ops.maths import scalars as scalars
from ops.maths.arithmetic import *
from ops.nn import *
from ops.quantized import *
from ops.runtimes import *
from ops.shapes import *
