"""The operators that move, pick and reshape elements."""

from ops.shapes.reshaping import *
