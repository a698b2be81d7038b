"""Flags, which say why a case exists. Those that one family alone uses are declared in its module."""

from fixedpoint import formats
from vectors.generating.recipes.registry import flag

NEGATIVE_ZERO = flag("NegativeZero", "A magnitude of 0 with the sign set: less than zero, and also Orion's NaN.")
BOUNDARY = flag("Boundary", "A value at or next to a limit of its type, or a point where the algorithm changes course.")
OVERFLOW = flag("Overflow", "A result, or a step on the way to it, is at or past the limit of its type.")
ZERO_DIVISOR = flag("ZeroDivisor", "Something is divided by zero.")
TRUNCATION = flag("Truncation", "The exact result lies between two values, so the direction of rounding shows.")
BAD_SHAPE = flag("BadShape", "The shapes or counts do not fit together.")
BAD_AXIS = flag("BadAxis", "An axis or index is out of range.")
EMPTY = flag("Empty", "A tensor or list has no elements, or a tensor has rank 0.")
BROADCAST = flag("Broadcast", "The shapes differ. Orion does not stretch an operand of lower rank as NumPy does.")
CHECK_ORDER = flag("CheckOrder", "There are two faults, so the panic shows which check comes first.")
REFUSED = flag("Refused", "Orion's implementation for this type only panics.")
LAYOUT = flag("Layout", "Reading a matrix by columns in place of rows gives another answer.")
PARTIAL_SUM = flag("PartialSum", "The total fits. Whether a sum on the way overflows depends on the order of terms.")
ODD_PLACEMENT = flag("OddPlacement", "Orion picks or places elements by another rule than ONNX's.")
CROSSED = flag("CrossedBounds", "The lower bound is not below the upper one.")
MISPLACED = flag("MisplacedInTable", "In some types, Orion looks a value up in a table slot that starts after it.")
SHORT_LIST = flag("ShortList", "One of a model's lists is too short. Orion notices only when it reads past the end.")
TRANSFORM = flag("Transform", "A post_transform is applied. Trees have a softmax of their own, and PROBIT only panics.")
LABEL = flag("Label", "The label depends on a tie, a threshold or a rule for binary models.")


def of_boundaries(f: formats.Format, *codes: int) -> str:
    """The reason for a case that is made of these boundary codes."""
    return NEGATIVE_ZERO if isinstance(f, formats.FixedFormat) and formats.NEGATIVE_ZERO in codes else BOUNDARY
