"""How far a user's own function is from its true one, and how much of its range panics."""

from vectors.accuracy.own.measuring import SAMPLES, OwnAccuracy, measure
from vectors.accuracy.own.plotting import plot
from vectors.accuracy.own.reporting import as_json, table

__all__ = ["SAMPLES", "OwnAccuracy", "as_json", "measure", "plot", "table"]
