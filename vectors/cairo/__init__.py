"""The round trip with Cairo: tests and arguments out, any runner's output in."""

from vectors.cairo.ids import select as select
from vectors.cairo.read.comparison import compare as compare
from vectors.cairo.read.decoder import decode as decode
from vectors.cairo.read.decoder import decode_value as decode_value
from vectors.cairo.read.report import Comparison as Comparison
from vectors.cairo.serde import from_felts as from_felts
from vectors.cairo.serde import to_felts as to_felts
from vectors.cairo.write.arguments import RUNNERS as RUNNERS
from vectors.cairo.write.arguments import encode as encode
from vectors.cairo.write.arguments import encode_values as encode_values
from vectors.cairo.write.package import write_package as write_package
from vectors.files.sources import read_text

read_output = read_text
"""The text of a file or of standard input. Runners print the bytes of felts, so what is not Unicode is replaced."""
