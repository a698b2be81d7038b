"""The names for measuring a user's own function."""

from vectors.accuracy.chart import plot
from vectors.accuracy.own_functions import SAMPLES, OwnAccuracy, measure
from vectors.accuracy.report import as_json, table

__all__ = ["SAMPLES", "OwnAccuracy", "as_json", "measure", "plot", "table"]
