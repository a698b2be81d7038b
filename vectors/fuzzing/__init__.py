"""Hunting for a case that a port gets wrong, and making that case small. Start at `hunt.py`."""

from vectors.fuzzing.hunt import fuzz
from vectors.fuzzing.report import Catch, FuzzReport

__all__ = ["Catch", "FuzzReport", "fuzz"]
