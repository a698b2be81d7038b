"""Elementwise functions, comparisons, reductions and windows."""

from ops.maths import scalars as scalars
from ops.maths.arithmetic import *
from ops.maths.extremes import *
from ops.maths.functions import *
from ops.maths.logic import *
from ops.maths.randomness import *
from ops.maths.ranges import *
from ops.maths.reductions import *
from ops.maths.sums import *
from ops.maths.tolerance import *
