"""`dynamic_quantize_linear`, after Orion's `quantization/dynamic_quantize_linear.cairo`."""

from fixedpoint.formats import U32, FixedFormat, as_fixed_format
from ops.core.elementwise import map_elements
from ops.core.kinds import U32Tensor
from ops.core.registry import operator
from ops.core.tensor import Tensor, wrap
from ops.core.traits import FIXED
from ops.quantized.conversion import saturated

__all__ = ["dynamic_quantize_linear"]


def _unsigned_byte(f: FixedFormat, value: int, scale: int, zero_point: int) -> int:
    return saturated(f.add(f.div(value, scale), zero_point), 0, 255 * f.one) >> f.fraction_bits


@operator("tensor", FIXED)
def dynamic_quantize_linear(x: Tensor, /) -> tuple[U32Tensor, Tensor, Tensor]:
    """Quantize to 0..255 over the tensor's own range, and return the scale and zero point too.

    Unlike ONNX's, the zero point is not rounded to an integer, and a tensor of zeros panics.
    """
    f = as_fixed_format(x.dtype)
    least, greatest = int(x.codes.min(initial=0)), int(x.codes.max(initial=0))
    scale = f.div(f.sub(greatest, least), 255 * f.one)
    zero_point = saturated(f.sub(0, f.div(least, scale)), 0, 255 * f.one)
    return map_elements(_unsigned_byte, x, scale, zero_point, out=U32), wrap([scale], f), wrap([zero_point], f)
