"""A catalogue of plausible mistakes in porting Orion to another language. Start at `fault.py`.

They serve twice: as the suspects when a mismatch is explained, and as proof that the generated vectors catch them.

>>> from vectors import Case
>>> FAULTS["Floors"].answer(Case("fp.mul", "fp16x16", {"a": "-1", "b": "1"}))
{'ok': '-1'}
"""

from vectors.faults import arithmetic, functions, quantized, tensors
from vectors.faults.fault import Fault

FAULTS = {
    name: fault
    for module in (quantized, arithmetic, tensors, functions)
    for name, fault in vars(module).items()
    if isinstance(fault, Fault)
}
"""By name. Where several faults explain a mismatch, the earliest is the likeliest."""
