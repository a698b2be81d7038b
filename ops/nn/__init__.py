"""Linear algebra, activations, convolution and normalization."""

from ops.nn.activations import *
from ops.nn.convolution import *
from ops.nn.linear_algebra import *
from ops.nn.normalization import *
