"""Elementwise functions, comparisons, reductions and windows."""

from ops.maths.extremes import *
from ops.maths.sums import *
