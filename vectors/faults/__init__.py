"""A catalogue of plausible porting faults. Each is a port that is Orion in all but one respect.

They serve twice: as the suspects when a mismatch is explained, and as proof that the generated vectors catch them.

>>> from vectors import Case
>>> FAULTS["Floors"].answer(Case("fp.mul", "fp16x16", {"a": "-1", "b": "1"}))
{'ok': '-1'}
"""

from vectors.faults import algebra, arithmetic, functions, layout, quantized, scales
from vectors.faults.ports import Port, faults_in

__all__ = ["FAULTS", "Port"]

FAULTS = faults_in(quantized, arithmetic, algebra, layout, scales, functions)
"""By name. Where several faults explain a mismatch, the earliest is the likeliest."""
