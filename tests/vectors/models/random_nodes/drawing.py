"""What a generator of nodes draws from.

A generator is a function of a `Draw` that returns `draw.node(...)`. It makes valid nodes, and knows nothing of Orion.
"""

import random
from dataclasses import dataclass

import numpy as np

from tests.vectors.models.onnx_models import In, one_node, onnx

GENERATORS = {}

IMPRECISE, PANICKING = {}, set()
"""The notes that may remain unless the calls are literal, and for those on precision how far off a value may be."""

_TYPES = ["fp16x16"] * 5 + ["fp8x23"] * 3 + ["fp32x32", "fp64x64", "fp16x16wide", "fp8x23wide", "i32", "i8", "u32"]
_ELEMENTS = ["float"] * 8 + ["double", "int8", "int32", "int64", "uint8", "uint32", "bool"]
_LARGE = {"fp16x16": 256, "fp16x16wide": 256, "fp32x32": 4096, "fp64x64": 4096}
"""Each factor leaves room in its type for a sum of sixteen numbers."""
_OLDEST_OPSET = {"": 7, "ai.onnx.ml": 1}


def random_trial(op, seed, attempt=0):
    return GENERATORS[op](Draw(op, seed, attempt))


def generates(*operators):
    def enter(generator):
        GENERATORS.update(dict.fromkeys(operators, generator))
        return generator

    return enter


def remains(*notes, error=None):
    """Allow these notes by default: for values that are up to `error` off, or else for panics on some inputs."""
    if error is None:
        PANICKING.update(notes)
    else:
        IMPRECISE.update(dict.fromkeys(notes, error))


@dataclass
class Trial:
    """A model of one node, an input, and how to run it."""

    graph: onnx.ModelProto
    feeds: dict
    dtype: str = "fp16x16"
    rounding: str = "truncate"
    error: float = 0.001
    """The most that counts as rounding: in itself, and again as a share of the answer."""

    suits_runtime: bool = True
    """False where onnxruntime is known to leave ONNX's definition."""

    magnitude: float = 1
    """How many times larger than usual its numbers are, and so the part of `error` that is not a share."""

    def __str__(self):
        return f"{onnx.printer.to_text(self.graph)}\n{self.dtype}, rounding {self.rounding}, on {self.feeds}"


class Draw(random.Random):
    """Its own methods choose the node. Elements come from `rng`, so another `attempt` changes nothing but those."""

    def __init__(self, op, seed, attempt=0):
        super().__init__(f"{op} {seed}")
        self.rng = np.random.default_rng([self.getrandbits(32), attempt])
        self.op, self.dtype = op, self.choice(_TYPES)
        self.domain, _, self.name = op.rpartition(".")
        self.opset = self._opset() if self.domain in _OLDEST_OPSET else 1
        self.size = random.Random(f"size of {op} {seed}").choice(["usual", "usual", "usual", "small", "large"])
        self.magnitude = 1

    def _opset(self):
        """Each version of the operator is as likely as any other, in its first opset or its last."""
        newest = onnx.defs.onnx_ml_opset_version() if self.domain else onnx.defs.onnx_opset_version()
        versions = {}
        for opset in range(_OLDEST_OPSET[self.domain], newest + 1):
            if onnx.defs.has(self.name, opset, self.domain):
                schema = onnx.defs.get_schema(self.name, opset, self.domain)
                if not schema.deprecated:
                    versions.setdefault(schema.since_version, []).append(opset)
        return self.choice(list(versions.values()))[self.choice([0, -1])]

    @property
    def schema(self):
        return onnx.defs.get_schema(self.name, self.opset, self.domain)

    def chance(self, probability=0.5):
        return self.random() < probability

    def maybe(self, *choices):
        """For an attribute, which `None` leaves out."""
        return self.choice([None, *choices])

    def element(self, index=0):
        """A NumPy type that this input may have."""
        name = self.schema.inputs[index].type_str
        allowed = next((c.allowed_type_strs for c in self.schema.type_constraints if c.type_param_str == name), [name])
        return np.dtype(self.choice([t for t in _ELEMENTS if f"tensor({t})" in allowed]).replace("float", "float32"))

    def shape(self, least_rank=0, most_rank=4, *, empty=True):
        rank = self.choice([rank for rank in (0, 1, 1, 2, 2, 2, 3, 3, 4, 5) if least_rank <= rank <= most_rank])
        shape = [self.choice([1, 2, 2, 3, 3, 4]) for _ in range(rank)]
        if shape and empty and self.chance(0.03):
            shape[self.randrange(rank)] = 0
        return shape

    def narrowed(self, shape):
        """A shape that broadcasts to this one."""
        if self.chance(0.4):
            return shape
        return [1 if self.chance(0.3) else size for size in shape[self.randint(0, len(shape)) :]]

    def broadcasting(self, count):
        shape = self.shape()
        return [self.narrowed(shape) for _ in range(count)]

    def axis(self, rank):
        return self.randrange(-rank, rank)

    def axes(self, rank, least=1):
        return [axis - rank * self.chance() for axis in self.sample(range(rank), self.randint(min(least, rank), rank))]

    def numbers(self, shape, element=np.float32, low=-16, high=16):
        """A few numbers with many ties and zeros, or small ones, or any. Tenths and thirds need rounding to the type.

        In some nodes all numbers are small. In others they are large, unless the generator gives bounds.
        """
        element, style = np.dtype(element), self.rng.integers(5)
        is_real = element.kind == "f" and self.dtype.startswith("fp")
        if is_real and self.size == "small" and low <= 0 <= high:
            numbers = self.rng.integers(-256, 257, shape) / 2**16
        elif style == 4:
            parts = self.rng.choice([3, 10])
            numbers = self.rng.integers(-2 * parts, 2 * parts + 1, shape) / parts
        elif style == 0:
            numbers = self.rng.choice([-2.5, -1, -0.5, -0.0, 0, 0, 0.5, 1, 1.5, 2, low, high], shape)
        else:
            reach, steps = [(2, 64), (self.rng.choice([1 / 64, 1, 4]), 2**16), (np.inf, 2**8)][style - 1]
            middle = min(max(low, 0), high)
            start, stop = max(low, middle - reach), min(high, middle + reach)
            numbers = np.round(self.rng.uniform(start, stop, shape) * steps) / steps + 0.0
        numbers = np.clip(numbers, low, high)
        if is_real and self.size == "large" and (low, high) == (-16, 16):
            self.magnitude = _LARGE.get(self.dtype, 2)
            numbers = numbers * self.magnitude
        if element.kind == "b":
            return np.asarray(numbers > 0)
        if not is_real:
            numbers = np.ceil(numbers) + 0.0
        if element.kind == "u" or (element.kind == "f" and self.dtype == "u32"):
            numbers = np.abs(numbers)
        if element == np.int8 or (element.kind == "f" and self.dtype == "i8"):
            numbers = np.clip(numbers, -128, 127)
        return np.asarray(np.clip(numbers, 0, 255) if element == np.uint8 else numbers).astype(element)

    def operand(self, array):
        """An input of the model, or now and then a constant."""
        return np.asarray(array) if self.chance(0.25) else In(np.asarray(array))

    def data(self, *arguments, **bounds):
        return self.operand(self.numbers(*arguments, **bounds))

    def indices(self, shape, length):
        return self.rng.integers(-length if self.chance() else 0, length, shape)

    def listed(self, name, values):
        """Operands and attributes for a list that is an attribute in early opsets, and an input in later ones."""
        if name in self.schema.attributes:
            return [], {name: values or None}
        return [] if values is None else [np.array(values, np.int64)], {}

    def node(self, *operands, error=0.001, outputs=1, suits_runtime=True, **attributes):
        """Attributes that are `None`, or that the opset does not have, are left out."""
        known = self.schema.attributes if self.domain in _OLDEST_OPSET else attributes
        attributes = {name: value for name, value in attributes.items() if value is not None and name in known}
        operands = list(operands)
        while operands and operands[-1] is None:
            operands.pop()
        graph, feeds = one_node(self.op, *operands, outputs=outputs, **attributes)
        for entry in graph.opset_import:
            if entry.domain == self.domain:
                entry.version = self.opset
        if not feeds:  # a model needs an input
            graph.graph.input.append(onnx.helper.make_tensor_value_info("unused", onnx.TensorProto.FLOAT, [1]))
            feeds = {"unused": np.float32([0])}
        rounding = self.choice(["truncate", "nearest"])
        return Trial(graph, feeds, self.dtype, rounding, error, suits_runtime, self.magnitude)
