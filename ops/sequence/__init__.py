"""Orion's SequenceTrait. A sequence is a list of tensors."""

from ops.sequence.concatenation import *
from ops.sequence.lists import *
