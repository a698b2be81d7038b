"""How far a function is from the truth, and where it panics. It is one of Orion's, or a user's `own`."""

from vectors.accuracy import own
from vectors.accuracy.chart import plot
from vectors.accuracy.exhaustive import exhaust
from vectors.accuracy.number_functions import Accuracy, Stretch, measure, studies
from vectors.accuracy.report import as_json, table
from vectors.accuracy.study import Study

__all__ = ["Accuracy", "Stretch", "Study", "as_json", "exhaust", "measure", "own", "plot", "studies", "table"]
