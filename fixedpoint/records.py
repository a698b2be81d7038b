"""One record for each fixed-point format."""

from fixedpoint.fixed_format import FixedFormat

FP16X16 = FixedFormat("fp16x16", fraction_bits=16, magnitude_bits=32)
FP8X23 = FixedFormat("fp8x23", fraction_bits=23, magnitude_bits=32)
FP16X16_WIDE = FixedFormat("fp16x16wide", fraction_bits=16, magnitude_bits=64)
FP8X23_WIDE = FixedFormat("fp8x23wide", fraction_bits=23, magnitude_bits=64)
FP32X32 = FixedFormat("fp32x32", fraction_bits=32, magnitude_bits=64)
FP64X64 = FixedFormat("fp64x64", fraction_bits=64, magnitude_bits=128, result_overflow="result overflow")
