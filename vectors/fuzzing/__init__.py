"""Hunting for a case that a port gets wrong, and making that case small. Start at `hunting.py`."""

from vectors.fuzzing.hunting import fuzz
from vectors.fuzzing.report import Catch, FuzzReport

__all__ = ["Catch", "FuzzReport", "fuzz"]
