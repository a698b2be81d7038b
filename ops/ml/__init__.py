"""The models of `orion::operators::ml`. Each is that model's `predict`, given `X` and then its struct's fields."""

from ops.ml.ensembles import *
from ops.ml.linear import *
from ops.ml.normalization import *
from ops.ml.svm import *
