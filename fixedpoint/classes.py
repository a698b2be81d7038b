"""The number class of each format."""

from fixedpoint import records
from fixedpoint.number import Fixed


class FP16x16(Fixed):
    """A 32-bit magnitude with 16 fraction bits."""

    __slots__ = ()
    format = records.FP16X16


class FP8x23(Fixed):
    """A 32-bit magnitude with 23 fraction bits."""

    __slots__ = ()
    format = records.FP8X23


class FP16x16W(Fixed):
    """FP16x16 with a 64-bit magnitude."""

    __slots__ = ()
    format = records.FP16X16_WIDE


class FP8x23W(Fixed):
    """FP8x23 with a 64-bit magnitude."""

    __slots__ = ()
    format = records.FP8X23_WIDE


class FP32x32(Fixed):
    """A 64-bit magnitude with 32 fraction bits."""

    __slots__ = ()
    format = records.FP32X32


class FP64x64(Fixed):
    """A 128-bit magnitude with 64 fraction bits."""

    __slots__ = ()
    format = records.FP64X64
