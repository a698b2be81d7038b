"""What a port is written from: the steps of a case, and an operator's checks and constants.

Both come from watching the twin's own plain code run, so neither can drift from it.
"""

from vectors.porting.describing import Description, describe
from vectors.porting.tracing import Steps, steps

__all__ = ["Description", "Steps", "describe", "steps"]
