"""The round trip with Cairo: tests and arguments out, any runner's output in."""

from vectors.cairo.ids import select
from vectors.cairo.read.comparison import compare
from vectors.cairo.read.decoder import decode, decode_value
from vectors.cairo.read.output import read_output
from vectors.cairo.read.report import Comparison
from vectors.cairo.serde import from_felts, to_felts
from vectors.cairo.write.arguments import RUNNERS, encode, encode_values
from vectors.cairo.write.package import write_package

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
