"""What a port is written from: the steps of a case, and an operator's panics and constants.

Both are recorded while the twin runs, so neither can drift from it.
"""

from vectors.porting.description import Description, describe
from vectors.porting.step_list import Steps, steps

__all__ = ["Description", "Steps", "describe", "steps"]
