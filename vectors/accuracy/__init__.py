"""How far each function is from the truth, and where it panics although the true result would fit."""

from vectors.accuracy.exhaustive import run as exhaust
from vectors.accuracy.measuring import Accuracy, Stretch, Study, measure, studies
from vectors.accuracy.plotting import plot
from vectors.accuracy.reporting import as_json, table

__all__ = ["Accuracy", "Stretch", "Study", "as_json", "exhaust", "measure", "plot", "studies", "table"]
