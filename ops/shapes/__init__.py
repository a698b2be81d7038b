"""The operators that move, pick and reshape elements."""

from ops.shapes.concatenation import *
from ops.shapes.distinct import *
from ops.shapes.encoding import *
from ops.shapes.gathering import *
from ops.shapes.layout import *
from ops.shapes.rearranging import *
from ops.shapes.reshaping import *
from ops.shapes.scattering import *
from ops.shapes.slicing import *
