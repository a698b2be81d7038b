"""Element types and their arithmetic. docs/reference/architecture.md explains *format*, *code* and *algorithm*."""

from fixedpoint.formats.base import *
from fixedpoint.formats.catalogue import *
from fixedpoint.formats.fixed import *
from fixedpoint.formats.integers import *
from fixedpoint.formats.storage import *
