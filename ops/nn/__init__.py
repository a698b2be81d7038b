"""Linear algebra, activations, convolution, interpolation and normalization."""

from ops.nn.activations import *
from ops.nn.conv_transposed import *
from ops.nn.convolution import *
from ops.nn.grid_samples import *
from ops.nn.linear_algebra import *
from ops.nn.normalization import *
from ops.nn.resizes import *
