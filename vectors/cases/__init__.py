"""The case, and the JSON form of its values."""

from vectors.cases import codec_runtimes as codec_runtimes  # it adds the other runtimes' kinds to the codec
