"""Orion's fixed-point numbers, bit for bit and panic for panic."""

from fixedpoint.classes import CubitF64, CubitF128, FP8x23, FP8x23W, FP16x16, FP16x16W, FP32x32, FP64x64
from fixedpoint.execution.engine import running
from fixedpoint.formats import DTypeLike, Format, as_format
from fixedpoint.number import Fixed
from fixedpoint.panics import CairoPanic, TooManySteps, Unsupported

__all__ = [
    "CairoPanic",
    "CubitF64",
    "CubitF128",
    "DTypeLike",
    "FP8x23",
    "FP8x23W",
    "FP16x16",
    "FP16x16W",
    "FP32x32",
    "FP64x64",
    "Fixed",
    "Format",
    "TooManySteps",
    "Unsupported",
    "as_format",
    "running",
]
