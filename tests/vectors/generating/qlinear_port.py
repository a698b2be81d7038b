"""A port of `qlinear_concat` that shares no code with the twin, and the mistakes that can be planted in it."""

from itertools import product, zip_longest
from math import prod

MISTAKES = {
    "joins enlarged inputs": "Where a scale broadcasts its input to a larger shape, the larger tensors are joined.",
    "refuses enlarged inputs": "There, the broadcast is refused.",
    "cuts enlarged inputs": "There, the surplus is dropped.",
    "refuses a higher rank": "A scale that only adds dimensions of 1 to its input is refused.",
    "keeps the joined shape": "The output's scale cannot give the result a larger shape.",
    "broadcasts as NumPy": "An operand of lower rank is stretched along its dimensions of 1.",
    "zero beats one": "A dimension of 0 against one of 1 gives 0.",
    "reads the scale alone": "One scale makes the zero point single too.",
    "reads the zero point alone": "One zero point makes the scale single too.",
    "wants a vector of one": "A single scale of another shape than [1] is broadcast.",
    "checks shapes late": "The shapes of scale and zero point are compared only as they are used.",
    "skips the third check": "Scale and zero point are not compared with each other.",
    "converts late": "With several scales, -128 is noticed only when its element is subtracted from.",
    "dequantizes in one pass": "With several scales, an element is finished before the next begins.",
    "quantizes in one pass": "The same, for the output.",
    "dequantizes in stages": "With one scale, every subtraction comes before any product.",
    "quantizes in stages": "With one scale, every division comes before any sum.",
    "dequantizes first": "The inputs are dequantized before their shapes are checked.",
    "dequantizes backwards": "The last input is dequantized first.",
    "counts inputs first": "Too few inputs are noticed before a missing scale.",
    "allows spare scales": "There may be more scales than inputs.",
    "allows one input": "A lone input is requantized.",
    "checks all ranks first": "Every rank is compared before any dimension.",
    "checks the second input only": "A third input's shape is not checked.",
    "skips empty inputs": "The scale of an input with no elements is not looked at.",
    "reuses the second scale": "A third input takes the second one's scale.",
    "appends the data": "The flat data are joined, whatever the axis.",
    "distributes the scale": "It computes x * scale - zero_point * scale.",
    "never overflows": "The range of the type is not checked.",
}

FIXED = {"fp16x16": (16, 32), "fp8x23": (23, 32), "fp32x32": (32, 64), "fp64x64": (64, 128)}


class Panic(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Panic(message)


class FixedPoint:
    """Values are signed integers. No result of this operator shows a negative zero."""

    def __init__(self, dtype, checks):
        (self.shift, self.bits), self.checks, self.low = FIXED[dtype], checks, -128
        self.too_large = "result overflow" if dtype == "fp64x64" else "Option::unwrap failed."

    def fit(self, value, message):
        require(not self.checks or abs(value) < 1 << self.bits, message)
        return value

    def add(self, a, b):
        return self.fit(a + b, f"u{self.bits}_add Overflow")

    def sub(self, a, b):
        return self.add(a, -b)

    def mul(self, a, b):
        return self.fit(truncated(a * b, 1 << self.shift), self.too_large)

    def div(self, a, b):
        require(b, "Division by 0")
        return self.fit(truncated(a << self.shift, b), self.too_large)

    def from_i8(self, value):
        require(value != -128, "i8_mul Overflow")
        return value << self.shift


class Integer:
    shift = 0

    def __init__(self, dtype, checks):
        self.dtype, self.checks, self.low = dtype, checks, 128 if dtype == "i32" else -127

    def fit(self, value, step):
        limit = 1 << int(self.dtype[1:]) - 1
        direction = "Underflow" if value < 0 and step != "mul" else "Overflow"
        require(not self.checks or -limit <= value < limit, f"{self.dtype}_{step} {direction}")
        return value

    def add(self, a, b):
        return self.fit(a + b, "add")

    def sub(self, a, b):
        return self.fit(a - b, "sub")

    def mul(self, a, b):
        return self.fit(a * b, "mul")

    def div(self, a, b):
        require(b, "divisor cannot be 0")
        for value in (abs(a), abs(b), a * b):
            self.fit(value, "mul")
        return truncated(a, b)

    def from_i8(self, value):
        return value


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


class Port:
    """A tensor is a shape and a flat list."""

    def __init__(self, dtype, mistake=None):
        self.mistake = mistake
        self.f = (FixedPoint if dtype in FIXED else Integer)(dtype, mistake != "never overflows")

    def answer(self, args):
        def read(tensor):
            return tensor["shape"], [*map(int, tensor["data"])]

        lists = ([*map(read, args[name])] for name in ("tensors", "scales", "zero_points"))
        try:
            shape, data = self.run(*lists, read(args["y_scale"]), read(args["y_zero_point"]), args["axis"])
        except Panic as panic:
            return {"panic": str(panic)}
        return {"ok": {"dtype": "i8", "shape": shape, "data": [*map(str, data)]}}

    def run(self, tensors, scales, zero_points, y_scale, y_zero_point, axis):
        require(len(tensors) > 1 or self.mistake != "counts inputs first", "Input tensors must be > 1")
        for count in (len(scales), len(zero_points)):
            is_spare = count > len(tensors) and self.mistake == "allows spare scales"
            require(count == len(tensors) or is_spare, "Each Tensors must have a scale")
        if self.mistake == "reuses the second scale":
            scales = [scales[min(index, 1)] for index in range(len(scales))]
        inputs = [*zip(tensors, scales, zero_points, strict=False)]
        if self.mistake == "dequantizes first":
            [self.dequantize(*one) for one in inputs]
        shape = self.joined_shape([shape for shape, _ in tensors], axis)
        if self.mistake == "dequantizes backwards":
            [self.dequantize(*one) for one in reversed(inputs)]
        real = [self.dequantize(*one) for one in inputs]
        if self.mistake == "joins enlarged inputs" and len({len(shape) for shape, _ in tensors + real}) == 1:
            shape = self.joined_shape([shape for shape, _ in real], axis)
        rows = 1 if self.mistake == "appends the data" else prod(shape[:axis])
        cuts = [(part, len(part) // (rows or 1)) for _, part in real]
        data = [x for row in range(rows) for part, length in cuts for x in part[row * length :][:length]]
        require(len(data) == prod(shape), "wrong tensor shape")
        result = self.quantize((shape, data), y_scale, y_zero_point)
        require(result[0] == shape or self.mistake != "keeps the joined shape", "tensors shape must match")
        return result

    def joined_shape(self, shapes, axis):
        require(len(shapes) > (self.mistake != "allows one input"), "Input tensors must be > 1")
        first = shapes[0]
        require(axis < len(first), "Out of bounds for dimension")
        for shape in shapes if self.mistake == "checks all ranks first" else ():
            require(len(shape) == len(first), "Dimension not the same")
        for shape in shapes[:2] if self.mistake == "checks the second input only" else shapes:
            require(len(shape) == len(first), "Dimension not the same")
            require(shape[:axis] + shape[axis + 1 :] == first[:axis] + first[axis + 1 :], "Shape is not the same")
        length = sum(sum(shape[axis : axis + 1]) for shape in shapes)
        require(length < 1 << 32, "u32_add Overflow")
        return [*first[:axis], length, *first[axis + 1 :]]

    def dequantize(self, x, scale, zero_point):
        f, (shape, data) = self.f, x

        def whole(value, zero, factor):
            if self.mistake == "distributes the scale":
                return f.sub(f.mul(f.from_i8(value), factor), f.mul(zero, factor))
            return f.mul(f.sub(f.from_i8(value), zero), factor)

        if not data and self.mistake == "skips empty inputs":
            return x
        if self.is_single(x, scale, zero_point):
            for value in data if self.mistake == "dequantizes in stages" else ():
                f.sub(f.from_i8(value), zero_point[1][0])
            return shape, [whole(value, zero_point[1][0], scale[1][0]) for value in data]
        if self.mistake == "converts late":
            self.pairs(lambda value, zero: f.sub(f.from_i8(value), zero), x, zero_point)
        converted = shape, [*map(f.from_i8, data)]
        if self.mistake == "dequantizes in one pass":
            self.pairs(lambda pair, factor: whole(*pair, factor), self.pairs(lambda *pair: pair, x, zero_point), scale)
        real = self.pairs(f.mul, self.pairs(f.sub, converted, zero_point), scale)
        is_larger = len(real[1]) > len(data)
        refuses = "refuses enlarged inputs" if is_larger else "refuses a higher rank"
        require(real[0] == shape or self.mistake != refuses, "tensors shape must match")
        return (shape, real[1][: len(data)]) if self.mistake == "cuts enlarged inputs" else real

    def quantize(self, x, scale, zero_point):
        f = self.f

        def shifted(value, zero):
            total, low, high = f.add(value, zero), f.low << f.shift, 127 << f.shift
            result = truncated(low if total < low else min(total, high), 1 << f.shift)
            require(abs(result) < 128, "Option::unwrap failed.")
            return result

        if self.is_single(x, scale, zero_point):
            for value in x[1] if self.mistake == "quantizes in stages" else ():
                f.div(value, scale[1][0])
            return x[0], [shifted(f.div(value, scale[1][0]), zero_point[1][0]) for value in x[1]]
        if self.mistake == "quantizes in one pass":
            self.pairs(lambda pair, zero: shifted(f.div(*pair), zero), self.pairs(lambda *p: p, x, scale), zero_point)
        return self.pairs(shifted, self.pairs(f.div, x, scale), zero_point)

    def is_single(self, x, scale, zero_point):
        """If not, the three shapes are checked against each other."""
        one_scale, one_zero_point = len(scale[1]) == 1, len(zero_point[1]) == 1
        if {
            "reads the scale alone": one_scale and zero_point[1],
            "reads the zero point alone": one_zero_point and scale[1],
            "wants a vector of one": scale[0] == zero_point[0] == [1],
        }.get(self.mistake, one_scale and one_zero_point):
            return True
        checks = {"checks shapes late": 0, "skips the third check": 2}.get(self.mistake, 3)
        for a, b in ((x, scale), (x, zero_point), (scale, zero_point))[:checks]:
            self.common_shape(a[0], b[0])
        return False

    def common_shape(self, a, b):
        sizes = [*zip_longest(a[::-1], b[::-1], fillvalue=1)][::-1]
        require(all(m == n or 1 in (m, n) for m, n in sizes), "tensors shape must match")
        return [0 if 0 in pair and self.mistake == "zero beats one" else max(pair) for pair in sizes]

    def pairs(self, function, a, b):
        shape = self.common_shape(a[0], b[0])
        require(shape, "shape cannot be empty")
        return shape, [function(self.at(a, index), self.at(b, index)) for index in product(*map(range, shape))]

    def at(self, tensor, index):
        (shape, data), offset = tensor, 0
        wraps = len(shape) == len(index) or self.mistake == "broadcasts as NumPy"
        for place, size in zip(index[len(index) - len(shape) :], shape, strict=True):
            require(size or not wraps, "Division by 0")
            offset = offset * size + (place % size if wraps else place)
        require(offset < len(data), "Index out of bounds")
        return data[offset]
