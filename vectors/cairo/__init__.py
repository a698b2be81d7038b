"""The round trip with Cairo: tests and arguments out, any runner's output in."""

from vectors.cairo.arguments import encode, encode_values
from vectors.cairo.comparison import compare
from vectors.cairo.decoder import decode, decode_value
from vectors.cairo.output import read_output
from vectors.cairo.package import write_package
from vectors.cairo.report import Comparison
from vectors.cairo.runners import RUNNERS
from vectors.cairo.selection import select
from vectors.cairo.serde import from_felts, to_felts

__all__ = [
    "RUNNERS",
    "Comparison",
    "compare",
    "decode",
    "decode_value",
    "encode",
    "encode_values",
    "from_felts",
    "read_output",
    "select",
    "to_felts",
    "write_package",
]
