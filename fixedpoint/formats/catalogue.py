"""The eight fixed-point formats. A format that is made from another names only what differs."""

from dataclasses import replace

from fixedpoint.formats.base import register
from fixedpoint.formats.constants import FRACTION_16, FRACTION_23, FRACTION_32, FRACTION_64
from fixedpoint.formats.fixed import FixedFormat

FP16X16_WIDE = FixedFormat(
    "fp16x16wide",
    fraction_bits=16,
    magnitude_bits=64,
    constants=FRACTION_16,
    largest_log2=16,
    nominal_max=1 << 31,
    tolerance=589,  # 0.009
    sqrt_in_u64=True,
    erf_excess_bits=7,
)
FP8X23_WIDE = FixedFormat(
    "fp8x23wide",
    fraction_bits=23,
    magnitude_bits=64,
    constants=FRACTION_23,
    largest_log2=8,
    nominal_max=1 << 31,
    tolerance=75497,  # 0.009
    sqrt_in_u64=True,
)
FP16X16 = replace(
    FP16X16_WIDE, name="fp16x16", magnitude_bits=32, widens_to=FP16X16_WIDE, erf_excess_bits=0, quantize_clamp=-127
)
FP8X23 = replace(FP8X23_WIDE, name="fp8x23", magnitude_bits=32, widens_to=FP8X23_WIDE)

# Orion wraps cubit's two types at revision 6275608.
FP32X32 = FixedFormat(
    "fp32x32",
    fraction_bits=32,
    magnitude_bits=64,
    constants=FRACTION_32,
    largest_log2=32,
    nominal_max=1 << 63,
    tolerance=75497,  # FP8x23's integer, which here is 0.0000176
    has_sign=False,
)
FP64X64 = FixedFormat(
    "fp64x64",
    fraction_bits=64,
    magnitude_bits=128,
    constants=FRACTION_64,
    largest_log2=64,
    nominal_max=(1 << 128) - 1,
    has_sign=False,
    result_overflow="result overflow",
    exact_log2=False,
    sqrt_lost_bits=32,
    checks_asin_range=True,
    eq_reads_data=False,
)

# cubit's own, at revision 8eacc2b.
CUBIT_F64 = replace(FP32X32, name="cubit_f64", always_by_table=False, sine_repaired=True)
CUBIT_F128 = replace(FP64X64, name="cubit_f128", always_by_table=False, sine_repaired=True)

for _format in (FP16X16_WIDE, FP8X23_WIDE, FP16X16, FP8X23, FP32X32, FP64X64, CUBIT_F64, CUBIT_F128):
    register(_format)
