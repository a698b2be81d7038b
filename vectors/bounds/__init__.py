"""Proving that no input in a range panics, or finding one that does. Start at `proof.py`."""

from vectors.bounds.proof import prove
from vectors.bounds.verdict import Bounds

__all__ = ["Bounds", "prove"]
