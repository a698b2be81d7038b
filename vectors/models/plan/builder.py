"""The builder with which a rule turns one ONNX node into calls of Orion's operators, and the table of rules."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import Format, Unsupported
from fixedpoint.formats import BOOL, I32, U32, FixedFormat
from fixedpoint.formats.reals import Rounding
from ops.core.kinds import CountKind, ElementKind, Kind, ListKind, OptionKind, TensorKind, TupleKind
from ops.core.tensor import Shape, Tensor
from ops.ml.attributes import Packed
from ops.registry import OPERATORS
from vectors.models.onnx.graph import MAX_ELEMENTS, Array
from vectors.models.onnx.inference import standard
from vectors.models.onnx.values import Mask, Value, format_for, tensor_of
from vectors.models.plan.departures import Calls, Departure, Symptom
from vectors.models.plan.masks import mask_in
from vectors.models.plan.steps import Layer, Step, Use
from vectors.support.text import brief

MAX_CALLS = 1 << 15

_INFERRED = {"dtype", "hidden_size", "k", "num_outputs", "output_datatype", "output_dtype", "split", "to", "type"}
"""These attributes only set types and shapes, which a rule takes from the node's inputs and inferred outputs."""
_WITHOUT_EFFECT = {"momentum", "nodes_hitrates", "nodes_hitrates_as_tensor", "precision", "saturate", "stash_type"}
"""These concern only training, speed, or kinds of float that Orion lacks."""


class Conversion:
    """Converts a model's constants to Orion's types, each once however many nodes use it."""

    def __init__(self, dtype: Format, rounding: Rounding) -> None:
        self.dtype, self.rounding = dtype, rounding
        self._tensors: dict[tuple[Value, Format], Tensor] = {}
        self._elements = 0

    def constant(self, array: Any, name: str = "") -> Value:
        array = np.asarray(array)
        return Value(format_for(array.dtype, self.dtype), array.dtype, array.shape, name, array)

    def tensor(self, value: Value, f: Format) -> Tensor:
        assert value.constant is not None
        if (value, f) not in self._tensors:
            self._elements += value.constant.size
            if self._elements > 2 * MAX_ELEMENTS:
                raise Unsupported(f"the constants are past the limit of {2 * MAX_ELEMENTS:,} elements")
            try:
                self._tensors[value, f] = tensor_of(value.constant, f, self.rounding)
            except (ValueError, TypeError) as error:
                raise Unsupported(f"in {brief(value.name)}, {error}" if value.name else str(error)) from None
        return self._tensors[value, f]


class Builder:
    """Turns one node into calls of Orion's operators. What Orion cannot express raises `Unsupported`."""

    def __init__(self, layer: Layer, inputs: list[Value | None], conversion: Conversion, calls: Calls) -> None:
        self.layer, self.inputs, self.conversion, self.calls = layer, inputs, conversion, calls
        self.node, self.op, self.opset = layer.node, layer.node.op, layer.node.opset
        self.outputs = layer.outputs
        """The outputs, with the types and shapes that ONNX infers."""
        self.takes_masks = self.is_before_softmax = False
        """Whether its outputs reach only softmaxes and their like, so that a constant far below zero is a mask."""
        self.masks: list[Mask] = [value.mask for value in inputs if value and value.mask]
        self._standard, self._read = standard(self.node), _INFERRED | _WITHOUT_EFFECT

    def build(self) -> list[Value]:
        """Apply the node's rule, and return its results. Any attribute that it did not read must have its default."""
        try:
            made = RULES[self.op](self)
        except (ValueError, TypeError, LookupError, ZeroDivisionError) as error:  # ONNX misses many wrong shapes.
            raise Unsupported(f"it is not valid: {error}") from None
        given, defaults = self._standard.attributes, self._standard.defaults
        unread = [name for name in given if name not in self._read]
        if changed := [name for name in unread if not np.array_equal(given[name], defaults.get(name, ()))]:
            raise Unsupported(f"Orion's operator has nothing for the attribute {', '.join(changed)}")
        return [made] if isinstance(made, Value) else list(made)

    def __iter__(self) -> Iterator[Value]:
        """The inputs, none of which may be left out."""
        return (self[index] for index in range(len(self.inputs)))

    def __getitem__(self, index: int) -> Value:
        if (value := self.optional(index)) is None:
            raise Unsupported(f"it is not valid: input {index} is missing")
        return value

    def optional(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def attribute(self, name: str) -> Any:
        """An attribute as given, or its default in the model's opset, or `None`."""
        self._read.add(name)
        return self._standard.attributes.get(name)

    def flag(self, name: str) -> bool:
        return bool(self.attribute(name))

    def ignore(self, *names: str) -> None:
        self._read.update(names)

    def note(self, departure: Departure, applies: object = True) -> None:
        """Say that Orion takes the call, and on ordinary values panics or gives a result that is not ONNX's."""
        if applies and departure not in self.layer.departures:
            self.layer.departures.append(departure)

    def watch(self, departure: Departure, operator: str, symptom: Symptom) -> None:
        """Give the note once an input shows the symptom in one of the calls of this operator made so far."""
        for step in self.layer.steps:
            if step.operator.name == operator:
                step.watches.append((departure, symptom))

    def repairs(self, departure: Departure, applies: object = True) -> bool:
        """Whether the rule must make other calls to avoid the departure. Literal calls get the note instead."""
        if self.calls == "literal":
            self.note(departure, applies)
            return False
        return bool(applies)

    def refuse(self, departure: Departure, applies: object = True) -> None:
        """Refuse the node for a departure that no calls avoid. Literal calls get the note instead."""
        if self.repairs(departure, applies):
            raise Unsupported(f"{departure.text}; --literal makes the call all the same")

    def guards(self, *departures: Departure) -> bool:
        """Whether the rule must guard against these departures. If it need not, their notes will name the option."""
        if self.calls == "default":
            self.layer.guardable.update(departures)
        return self.calls == "guard"

    def converted(self, constant: Any) -> Array:
        """Real numbers after a round trip through the model's type, to show what they lose in it."""
        value = constant if isinstance(constant, Value) else self.conversion.constant(constant)
        return self.conversion.tensor(value, self.conversion.dtype).to_float()

    def is_coarse(self, constant: Any) -> bool:
        """Whether a real number moves by more than 1/256 of itself in the model's type."""
        numbers = self.known(constant) if isinstance(constant, Value) else constant
        return not np.allclose(self.converted(constant), numbers, rtol=1 / 256, atol=0)

    def known(self, value: Value) -> Array:
        if value.constant is None:
            raise Unsupported(f"{brief(value.name)} is computed, and Orion's call needs it as a constant")
        return value.constant

    def integers(self, name: str, index: int) -> list[int] | None:
        """A list that is an attribute in early opsets and an input in later ones."""
        value = self.optional(index)
        return self.attribute(name) if value is None else list(map(int, self.known(value).ravel().tolist()))

    def reals(self, name: str) -> Array:
        """A list of real numbers, which may also be given as a tensor of doubles. It is empty if it is not given."""
        lists = self.attribute(f"{name}_as_tensor"), self.attribute(name), ()
        return np.ravel(np.asarray(next(listed for listed in lists if listed is not None), np.float64))

    def rank(self, value: Value) -> int:
        if value.shape is None:
            raise Unsupported(f"the rank of {brief(value.name)} depends on the data")
        return len(value.shape)

    def shape(self, value: Value) -> Shape:
        if value.size is None:
            raise Unsupported(f"the shape of {brief(value.name)} depends on the data")
        return tuple(size or 0 for size in value.shape or ())

    @property
    def result_shape(self) -> Shape:
        return self.shape(self.outputs[0])

    def from_start(self, axis: int, value: Value | None = None) -> int:
        """An axis of the first input, or of another value, counted from the start as most of Orion needs it."""
        rank = self.rank(value or self[0])
        if not -rank <= axis < rank:
            raise Unsupported(f"it is not valid: a tensor of rank {rank} has no axis {axis}")
        return axis % rank

    def axis(self, name: str = "axis") -> Any:
        """An attribute that is an axis of the first input, counted from the start. A few nodes allow `None`."""
        return None if (axis := self.attribute(name)) is None else self.from_start(axis)

    def reshaped(self, value: Value, shape: Sequence[int]) -> Value:
        """A constant is reshaped now, and any other value by a call."""
        if value.shape == tuple(shape):
            return value
        if value.constant is not None:
            return self.conversion.constant(value.constant.reshape(shape), value.name)
        return self.call("tensor.reshape", value, shape, 0 in shape)

    def at_rank(self, value: Value, rank: int) -> Value:
        """With dimensions of 1 in front, since Orion stretches only an operand that has the full rank."""
        missing = rank - self.rank(value)
        if missing and value.size is None:
            return self.call("tensor.unsqueeze", value, range(missing))
        return self.reshaped(value, (1,) * missing + self.shape(value)) if missing else value

    def without_negative_zero(self, value: Value) -> Value:
        """For a call that would tell negative zero from zero. Adding zero clears the sign."""
        if self.calls == "literal" or not value.may_be_negative_zero:
            return value
        rank = self.rank(value)
        total = self.call("tensor.add", value, np.zeros([1] * max(rank, 1)))
        total = total if rank else self.reshaped(total, ())
        total.shape, total.element = value.shape, value.element
        return total

    def call(self, name: str, *arguments: Any, dtype: Format | None = None) -> Value:
        return self.call_many(name, *arguments, dtype=dtype)[0]

    def call_many(self, name: str, *arguments: Any, dtype: Format | None = None, count: int = 1) -> list[Value]:
        """Add a call. Arguments are values and plain numbers, which take the types of Orion's parameters."""
        if len(self.layer.steps) == MAX_CALLS:
            raise Unsupported(f"it is past the limit of {MAX_CALLS:,} calls for a node")
        operator = OPERATORS[name]
        pairs = [(p.kind, argument) for p, argument in zip(operator.signature.parameters, arguments, strict=True)]
        shown = (value.format for kind, argument in pairs for value in _generic(kind, argument))
        dtype = dtype or next(filter(None, shown), self.conversion.dtype)
        if dtype is BOOL and BOOL not in operator.types:  # Orion has few operators for bool.
            dtype = U32
        if dtype not in operator.types:
            raise Unsupported(f"Orion has {name} only for {', '.join(map(str, operator.types))}, not {dtype}")
        try:
            template = [self._argument(kind, argument, dtype) for kind, argument in pairs]
        except (TypeError, ValueError) as error:
            raise Unsupported(f"{name} cannot take its arguments: {error}") from None
        step = Step(self.node, operator, dtype, template, [], self.layer.departures, self.calls == "literal")
        self.layer.steps.append(step)
        step.results += [Value(f or dtype, varies=step.varies) for f in _formats(operator.signature.result, count)]
        for result in step.results:
            result.may_be_negative_zero = isinstance(result.format, FixedFormat) and step.may_give_negative_zero
        return step.results

    def _argument(self, kind: Kind, argument: Any, dtype: Format) -> Any:
        if isinstance(kind, OptionKind):
            return None if argument is None else self._argument(kind.item, argument, dtype)
        if isinstance(kind, ListKind) and not isinstance(argument, Value | Packed):
            return [self._argument(kind.item, item, dtype) for item in argument]
        item = kind.item if isinstance(kind, ListKind) else kind
        if isinstance(argument, Packed) or not isinstance(item, TensorKind | ElementKind):
            return kind.accept(argument, dtype)
        f = item.resolve(dtype) if isinstance(item, ElementKind) else item.format or dtype
        value = argument if isinstance(argument, Value) else self.conversion.constant(argument)
        if self.takes_masks and (mask := mask_in(value.constant, f, is_before_softmax=self.is_before_softmax)):
            value = self.conversion.constant(np.maximum(self.known(value).astype(np.float64), -mask.depth), value.name)
            self.masks.append(mask)
        has_fractions = value.constant is None and value.is_real and not value.is_whole
        if value.format is None or (has_fractions and value.format is not f):
            raise Unsupported(f"Orion's operator takes {f}, and {brief(value.name)} is {value.element}")
        use = Use(value, f, kind)
        return use if value.constant is None else use.of(self.conversion.tensor(value, f))


def _generic(kind: Kind, argument: Any) -> Iterator[Value]:
    """The values that stand where Orion takes its type `T`."""
    if isinstance(kind, OptionKind | ListKind):
        for item in argument if isinstance(argument, list) else [argument]:
            yield from _generic(kind.item, item)
    elif isinstance(kind, TensorKind | ElementKind) and kind.format is None and isinstance(argument, Value):
        yield argument


def _formats(kind: Kind, count: int) -> list[Format | None]:
    """The type of each tensor in a result, with `None` for `T`."""
    if isinstance(kind, TupleKind):
        return [f for item in kind.items for f in _formats(item, count)]
    if isinstance(kind, ListKind | OptionKind):
        return _formats(kind.item, count) * count
    if isinstance(kind, CountKind):  # These are a classifier's labels, which `Outcome` turns into a tensor.
        return [I32]
    assert isinstance(kind, TensorKind)
    return [kind.format]


Rule: TypeAlias = Callable[[Builder], Value | Sequence[Value]]
"""Makes a node's calls, and returns its outputs in order."""

RULES: dict[str, Rule] = {}

_NAMES = {name.partition(".")[2].replace("_", ""): name for name in OPERATORS if name.startswith(("nn.", "tensor."))}


def namesake(op: str) -> str:
    """Orion's operator of the same name as an ONNX node."""
    return _NAMES[op.rpartition(".")[2].lower().replace("orequal", "equal")]


def rule(*operators: str) -> Callable[[Rule], Rule]:
    def enter(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(operators, function))
        return function

    return enter
