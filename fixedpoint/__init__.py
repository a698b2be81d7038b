"""Orion's fixed-point numbers and Cairo's integers, bit for bit and panic for panic."""

from fixedpoint.classes import CubitF64, CubitF128, FP8x23, FP8x23W, FP16x16, FP16x16W, FP32x32, FP64x64
from fixedpoint.execution.engine import running
from fixedpoint.formats import DTypeLike, Format, as_format
from fixedpoint.integer import I8, I16, I32, I64, I128, U8, U16, U32, U64, U128, U256, Integer
from fixedpoint.number import Fixed
from fixedpoint.panics import CairoPanic, TooManySteps, Unsupported
from fixedpoint.scalar import unwrap

__all__ = [
    "I8",
    "I16",
    "I32",
    "I64",
    "I128",
    "U8",
    "U16",
    "U32",
    "U64",
    "U128",
    "U256",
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
    "Integer",
    "TooManySteps",
    "Unsupported",
    "as_format",
    "running",
    "unwrap",
]
