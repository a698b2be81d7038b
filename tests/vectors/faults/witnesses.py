"""For each fault, a case worked out from its description: the arguments, Orion's answer, and the faulty answer.

A number is a raw value, a nested list is a tensor, and an answer that is a sentence is a panic.
"""

import numpy as np

from fixedpoint import as_format
from ops.core.kinds import ElementKind, ListKind, OptionKind, TensorKind
from ops.registry import OPERATORS
from vectors import Case

ONE, HALF, MAX = 1 << 16, 1 << 15, (1 << 32) - 1
UNWRAP = "Option::unwrap failed."
UNIT = [ONE], [0]
SQUARE = [[1, 2], [3, 4]]


def quantizing(real, zero_point=0):
    return "tensor.quantize_linear", [[real], [ONE], [zero_point]]


def joining(first, scales=(ONE, ONE), zero_points=(0, 0), y_zero_point=0):
    listed = [[[code] for code in codes] for codes in (scales, zero_points)]
    return "tensor.qlinear_concat", [[[first], [5]], *listed, [ONE], [y_zero_point], 0]


def gemm(a, b, c=None, alpha=None, beta=None, transpose_b=False):
    return "nn.gemm", [a, b, c, alpha, beta, False, transpose_b]


# The type is fp16x16 unless it is named last.
WITNESSES = {
    "ZeroPointAfterRounding": (*quantizing(5 * HALF, -9 * ONE), [-6], [-7]),
    "ZeroPointAfterRoundingAway": (*quantizing(5 * HALF, ONE), [3], [4]),
    "ZeroPointAfterTruncating": (*quantizing(-3 * HALF, 9 * ONE), [7], [8]),
    "QuantizesToNearest": (*quantizing(3 * HALF, ONE), [2], [3]),
    "QuantizesToEven": (*quantizing(5 * HALF, ONE), [3], [4]),
    "QuantizesByFlooring": (*quantizing(-1), [0], [-1]),
    "SaturatesToI8": (*quantizing(-999 * ONE), [-127], [-128]),
    "ClampsAtMinus127": (*joining(-127, y_zero_point=-ONE), UNWRAP, [-127, 4]),
    "AcceptsMinus128": (*joining(-128, y_zero_point=ONE), "i8_mul Overflow", [-127, 6]),
    "UsesAllOfI8": (*joining(-128), "i8_mul Overflow", [-128, 5]),
    "QuantizesAsOnnx": (*joining(-128, scales=(ONE, 3 * HALF)), "i8_mul Overflow", [-128, 8]),
    "OneScaleForAll": (*joining(1, scales=(ONE, 2 * ONE)), [1, 10], [1, 5]),
    "OneZeroPointForAll": (*joining(1, zero_points=(0, 2 * ONE)), [1, 3], [1, 5]),
    "IgnoresPerAxis": ("tensor.dequantize_linear", [[1, 1], [7, 9], [0, 0]], [7, 9], [7, 7]),
    "AddsZeroPoint": ("tensor.dequantize_linear", [[5], [1], [2 * ONE]], [3], [7]),
    "ChecksShapesBeforeCounts": (
        "tensor.qlinear_concat",
        [[[1]], [], [], *UNIT, 0],
        "Each Tensors must have a scale",
        "Input tensors must be > 1",
    ),
    "LosesNegativeZero": ("fp.mul", [-1, 1], "-0", 0),
    "RoundsToNearest": ("fp.mul", [-1, HALF], "-0", -1),
    "Floors": ("fp.div", [-7, 4 * ONE], -1, -2),
    "FloorsProducts": ("fp.mul", [-5, ONE // 4], -1, -2),
    "RoundsProducts": ("fp.mul", [1, HALF], 0, 1),
    "RoundsToEven": ("tensor.mul", [[3, 5], [HALF]], [1, 2], [2, 2]),
    "HasNoNegativeZero": ("fp.eq", ["-0", 0], False, True),
    "Saturates": ("fp.add", [MAX, 2], "u32_add Overflow", MAX),
    "Wraps": ("fp.add", [MAX, 2], "u32_add Overflow", 1),
    "HasNoRangeChecks": ("tensor.mul", [[MAX], [-2 * ONE]], UNWRAP, [-2 * MAX]),
    "OverflowsOneEarly": ("fp.add", [MAX - 1, 1], MAX, "u32_add Overflow"),
    "SignTakesABit": ("fp.mul", [1 << 30, 2 * ONE], 1 << 31, UNWRAP),
    "CancelsToNegativeZero": ("fp.add", [-5, 5], 0, "-0"),
    "NegatesZero": ("fp.neg", [0], 0, "-0"),
    "MultipliesByReciprocal": ("fp.div", [3 * ONE, 3 * ONE], ONE, ONE - 1),
    "DividesByZero": ("fp.div", [1, 0], "Division by 0", 0),
    "FloorsIntegerQuotients": ("tensor.div", [[-7], [2]], [-3], [-4], "i32"),
    "WrapsIntegers": ("tensor.add", [[127], [1]], "i8_add Overflow", [-128], "i8"),
    "SaturatesIntegers": ("tensor.add", [[127], [1]], "i8_add Overflow", [127], "i8"),
    "HasNoIntegerRangeChecks": ("tensor.add", [[127], [1]], "i8_add Overflow", [128], "i8"),
    "TruncatesTheSum": (*gemm([[-1, -1, -1]], [[HALF]] * 3, [3], beta=HALF), [[1]], [[0]]),
    "FloorsTheSum": ("tensor.matmul", [[-1, -1, -1], [HALF] * 3], [0], [-2]),
    "SumsBackwards": ("tensor.matmul", [[100, 100, -100], [1, 1, 1]], "i8_add Overflow", [100], "i8"),
    "ComparesInnerDimensions": ("tensor.matmul", [[[2]], [[3], [4]]], [[6]], "vector lengths do not match", "i32"),
    "DotHasRankZero": ("tensor.matmul", [[2], [3]], [6], 6, "i32"),
    "IgnoresTransposes": (*gemm([[1, 0]], SQUARE, transpose_b=True), [[1, 3]], [[1, 2]], "i32"),
    "IgnoresBeta": (*gemm([[1]], [[1]], [5], beta=2), [[11]], [[6]], "i32"),
    "AppliesAlphaFirst": (*gemm([[1]], [[8 * ONE]], alpha=HALF), [[4]], [[0]]),
    "ChecksBiasFirst": ("nn.linear", [[[1]], [[1]], [[1]]], "input tensor must be 1D", "bias tensor must be 1D"),
    "WritesColumnMajor": (
        "tensor.add",
        [[[1, 2, 3], [4, 5, 6]], [[0]]],
        [[1, 2, 3], [4, 5, 6]],
        [[1, 4, 2], [5, 3, 6]],
    ),
    "TransposesResult": ("tensor.add", [[[1, 2]], [[0]]], [[1, 2]], [[1], [2]]),
    "WritesChannelsLast": ("tensor.add", [[SQUARE], [[[0]]]], [SQUARE], [[[1, 3], [2, 4]]]),
    "ColumnMajorThroughout": ("tensor.concat", [[[[1, 2]], [[3, 4]]], 0], SQUARE, [[1, 3], [2, 4]]),
    "ReadsWeightsColumnMajor": ("tensor.matmul", [[1, 0], SQUARE], [1, 2], [1, 3], "i32"),
    "ComputesAsFP16x16": ("fp.mul", [1 << 23, 3], 3, 3 << 7, "fp8x23"),
    "ComputesAsFP8x23": ("fp.mul", [1 << 23, 3], 3 << 7, 3),
    "ComputesAsFP32x32": ("fp.mul", [1 << 32, 3], 3 << 16, 3, "fp16x16wide"),
    "AnswersAsFP16x16": ("fp.add", [1 << 23, 0], 1 << 23, ONE, "fp8x23"),
    "AnswersAsFP8x23": ("fp.add", [-ONE, 0], -ONE, -1 << 23),
    "AnswersAsFP32x32": ("fp.add", [ONE, 0], ONE, 1 << 32, "fp16x16wide"),
    "FloorTruncates": ("fp.floor", [-3 * HALF], -2 * ONE, -ONE),
    "ExactRemainder": ("fp.rem", [-1, 2 * ONE], -1, 2 * ONE - 1),
    "RoundTiesToEven": ("fp.round", [5 * HALF], 3 * ONE, 2 * ONE),
}


def encoded(kind, value, f):
    match kind:
        case _ if value is None or isinstance(value, bool):
            return value
        case OptionKind():
            return encoded(kind.item, value, f)
        case ListKind():
            return [encoded(kind.item, item, f) for item in value]
        case TensorKind():
            array = np.array(value, object)
            return {"dtype": (kind.format or f).name, "shape": list(array.shape), "data": list(map(str, array.flat))}
    return str(value) if isinstance(kind, ElementKind) else value


def witness(op, arguments, orion, faulty, dtype="fp16x16"):
    """The case with Orion's answer, and the faulty answer."""
    signature, f = OPERATORS[op].signature, as_format(dtype)

    def answer(value):
        return (
            {"panic": value} if isinstance(value, str) and " " in value else {"ok": encoded(signature.result, value, f)}
        )

    args = {p.name: encoded(p.kind, value, f) for p, value in zip(signature.parameters, arguments, strict=True)}
    return Case(op, dtype, args, answer(orion)), answer(faulty)
