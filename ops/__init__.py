"""Orion's Tensor and its operators, each under Orion's name and with Orion's parameters.

In a signature, `Tensor` and `T` are a tensor and a number of the trait's type, and `Tensor[i8]` one of just that type.
"""

from typing import TYPE_CHECKING

from fixedpoint import CairoPanic as CairoPanic
from fixedpoint import Unsupported as Unsupported
from ops import cubit as cubit
from ops import elementwise as elementwise
from ops import registry as registry
from ops import sweeps as sweeps
from ops.core.tensor import Tensor as Tensor
from ops.core.vectorized import *
from ops.limits import TooLarge as TooLarge
from ops.maths import *
from ops.ml import *
from ops.nn import *
from ops.quantized import *
from ops.runtimes import *
from ops.sequence import *
from ops.shapes import *

if not TYPE_CHECKING:  # `help` lists what is named here, and type checkers read the imports above instead
    __all__ = [
        name
        for name, value in globals().items()
        if getattr(value, "__module__", "").startswith(("ops.", "fixedpoint."))
    ]
    __all__ += ["cann", "cubit", "luci", "mir", "onert"]
