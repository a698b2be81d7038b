"""Elementwise functions, comparisons, reductions and windows."""

from ops.maths import scalars as scalars
from ops.maths.extremes import *
from ops.maths.functions import *
from ops.maths.generators import *
from ops.maths.logic import *
from ops.maths.reductions import *
