"""The operators that move, pick and reshape elements."""

from ops.shapes.concatenation import *
from ops.shapes.distinct import *
from ops.shapes.encoders import *
from ops.shapes.gathers import *
from ops.shapes.layout import *
from ops.shapes.rearrangements import *
from ops.shapes.reshapes import *
from ops.shapes.scatters import *
from ops.shapes.slices import *
