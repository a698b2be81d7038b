"""A plan as Cairo's `main`: what it takes and returns, and a statement for each step, with the same arguments."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from fixedpoint import Format, Unsupported
from ops.core.kinds import (
    CountKind,
    ElementKind,
    Kind,
    ListKind,
    MatrixKind,
    OptionKind,
    Parameter,
    TensorKind,
    TupleKind,
)
from ops.core.tensor import Tensor
from ops.ml.attributes import Packed
from vectors.cairo.types import format_of, unknown_kind
from vectors.cairo.write import helpers
from vectors.cairo.write.calls import operator_call
from vectors.cairo.write.literals import TENSOR_PATH, Module, constant_files
from vectors.cairo.write.source import Names, block, child_file, comment, declarations
from vectors.models.onnx.values import Value
from vectors.models.plan.plan import Plan
from vectors.models.plan.steps import Layer, Step, Use
from vectors.support.text import brief

Labels: TypeAlias = Mapping[str, Sequence[str]]
"""As in `Graph.texts`."""

_WIDTH = 96  # A longer call gets a line for each argument.
_SHORT_LIST = 8
_WHY_SHOWN = "// For `fpvec compare`, as some runners show a tensor only by its addresses. A proof needs no printing."
_LONGEST_TUPLE = 4  # Cairo 2.6 can neither serialize nor drop a longer one.
_RESERVED = ("main", "weights", "helpers", "tests", "tensor", "model", "ensemble", "result", "felts", "run", "check")


def parameters(plan: Plan) -> tuple[Parameter, ...]:
    names = Names(_RESERVED)
    return tuple(Parameter(names.new(value.name, "input"), TensorKind(value.format)) for value in plan.inputs)


def result_kind(plan: Plan) -> Kind:
    """A tensor, or a tuple of a few. Any other number of one type is an array, and of several types nested tuples."""
    formats: list[Format | None] = [value.format for value in plan.outputs]
    if plan.is_single:
        return TensorKind(formats[0])
    if not 1 < len(formats) <= _LONGEST_TUPLE and len(set(formats)) < 2:
        return ListKind(TensorKind(next(iter(formats), plan.conversion.dtype)), "Array")
    return _tuples([TensorKind(f) for f in formats])


def _tuples(kinds: Sequence[Kind]) -> TupleKind:
    if len(kinds) <= _LONGEST_TUPLE:
        return TupleKind(tuple(kinds))
    return TupleKind((*kinds[: _LONGEST_TUPLE - 1], _tuples(kinds[_LONGEST_TUPLE - 1 :])))


def arranged(kind: Kind, outputs: Iterator[Any]) -> Any:
    """Put one item for each output into the tuples or the list that `result_kind` gave."""
    if isinstance(kind, TupleKind):
        return tuple(arranged(item, outputs) for item in kind.items)
    return list(outputs) if isinstance(kind, ListKind) else next(outputs)


def constant_count(plan: Plan) -> int:
    """How many numbers the program's source holds. A tensor that several calls take is written once."""
    items = [item for layer in plan.layers for step in layer.steps for item in step.items]
    items += [plan.shared[value.source or value] for value in plan.outputs if value.constant is not None]
    tensors = {id(item): item.size for item in items if isinstance(item, Tensor)}
    return sum(tensors.values()) + sum(len(item) for item in items if isinstance(item, Packed))


def program_sources(plan: Plan, labels: Labels, folder: Path, *, with_tests: bool) -> dict[Path, str]:
    """The files for a package's `src`, but for its tests. `lib.cairo`, which holds `main`, comes last."""
    main = _MainModule(plan, folder / "weights.cairo")
    source = main.text([main.function(labels)])
    tests = "#[cfg(test)]\nmod tests;\n" if with_tests else ""
    return main.weight_files | {
        folder / "weights.cairo": declarations(main.weight_modules, "pub mod"),
        folder / "helpers.cairo": main.helpers.text(),
        folder / "lib.cairo": f"mod helpers;\n{tests}pub mod weights;\n\n{source}",
    }


class _MainModule(Module):
    """Here a value may also be computed by an earlier step, or be a constant with a module of its own in `weights`."""

    def __init__(self, plan: Plan, weights_file: Path) -> None:
        super().__init__(helpers=Module())
        self.plan, self.parameters, self.lines = plan, parameters(plan), list[str]()
        self.names = Names(_RESERVED, taken=[parameter.name for parameter in self.parameters])
        self.variables = {value: p.name for value, p in zip(plan.inputs, self.parameters, strict=True)}
        used = [use.value for layer in plan.layers for step in layer.steps for use in step.uses]
        self.used = {value.source or value for value in (*used, *plan.outputs)}
        self.weights_file, self.weight_names = weights_file, Names(["lib"])
        self.weight_files, self.weight_modules = dict[Path, str](), list[str]()
        self.written_tensors: dict[int, str] = {}
        """These are kept by identity, since a plan converts a constant once however many nodes use it."""

    def function(self, labels: Labels) -> str:
        for layer in self.plan.layers:
            self.lines.append(comment(layer.node if layer.steps else f"{layer.node} needs no call"))
            for step in layer.steps:
                self._step(layer, step)
            self.lines.append("")
        kind = result_kind(self.plan)
        result = _written(arranged(kind, map(self._output, self.plan.outputs)))
        self.lines += [f"let result = {result};", _WHY_SHOWN, f"{self.call(helpers.SHOW, '@result')};", "result"]
        ports = [_described("Takes", value, labels) for value in self.plan.inputs]
        ports += [_described("Gives", value, labels) for value in self.plan.outputs]
        summary = "".join(f"/{comment(port)}\n" for port in ports)
        taken = ", ".join(f"{p.name}: {self.type(p.kind)}" for p in self.parameters)
        return block(f"{summary}pub fn main({taken}) -> {self.type(kind)}", self.lines)

    def _step(self, layer: Layer, step: Step) -> None:
        call = operator_call(step.operator, step.dtype)
        pairs = zip(call.parameters, step.template, strict=True)
        before, arguments = call.passing(self, {p.name: self._passed(p, given, layer) for p, given in pairs})
        for value in step.results:
            fallback = f"{layer.node.name}_{step.operator.name.partition('.')[2]}"
            name = next((output.name for output in layer.outputs if output.source is value), fallback)
            self.variables[value] = self._variable(name, is_used=value in self.used)
        after = list[str]()
        start = f"let {self._pattern(call.result, deque(step.results), after)} = {call.name_in(self)}("
        line = f"{start}{', '.join(arguments.values())});"
        if len(line) > _WIDTH:
            line = "\n".join([start, *(f"    {text}, // {name}" for name, text in arguments.items()), ");"])
        self.lines += [*before, line, *after]

    def _variable(self, text: str, *, is_used: bool) -> str:
        """Cairo warns of an unused variable unless its name starts with an underscore."""
        name = self.names.new(text, "value")
        return name if is_used else f"_{name}"

    def _pattern(self, kind: Kind, results: deque[Value], after: list[str]) -> str:
        """What a call's result is bound to. The statements that then make tensors of it are added to `after`."""
        if isinstance(kind, TupleKind):
            return f"({', '.join(self._pattern(item, results, after) for item in kind.items)})"
        if isinstance(kind, ListKind) and isinstance(kind.item, TensorKind):
            name = self._variable("sequence", is_used=bool(results))
            after += [f"let {self.variables[value]} = *{name}.at({index});" for index, value in enumerate(results)]
            return name
        value = results.popleft()
        name = self.variables[value]
        match kind:
            case MatrixKind():
                tensor, f = helpers.as_tensor(self, name, format_of(kind)), format_of(kind)
            case TensorKind():
                tensor, f = name, format_of(kind)
            case OptionKind(item=TensorKind() as item):
                tensor, f = f"{name}.unwrap()", format_of(item)
            case ListKind(item=CountKind() | ElementKind() as element):
                tensor, f = self.call(helpers.VECTOR, name, paths=[TENSOR_PATH]), format_of(element)
            case _:
                raise unknown_kind(kind)
        if (tensor := helpers.retyped(self, tensor, f, value.format or f)) != name:
            after.append(f"let {name} = {tensor};")
        return name

    def _passed(self, parameter: Parameter, given: Any, layer: Layer) -> str:
        kind, name = parameter.kind, f"{layer.node.name}_{parameter.name}"
        at = "@" if parameter.snapshot else ""
        if isinstance(kind, OptionKind) and given is not None:
            return f"Option::Some({at}{self._argument(kind.item, given, layer, name)})"
        return self.literal(kind, None) if given is None else at + self._argument(kind, given, layer, name)

    def _argument(self, kind: Kind, given: Any, layer: Layer, name: str) -> str:
        """`name` is for the module of a constant that is none of the model's weights."""
        if isinstance(given, Use):
            tensor = self._computed(given.value, given.format)
            if given.is_tensor:
                return tensor
            return f"{tensor}.data" if isinstance(kind, ListKind) else f"*{tensor}.data.at(0)"
        if isinstance(given, Tensor):
            weight = self._weight_name(given, layer)
            if weight or given.size != 1:
                return self._weight(given, weight or name)
            return self.tensor(given)  # A lone number that a node's rule made stands in place.
        if not isinstance(kind, ListKind):
            return self.literal(kind, given)
        if isinstance(given, Packed):
            given = given.unpacked(kind.item, self.plan.conversion.dtype)
        if len(given) > _SHORT_LIST and not any(isinstance(item, Use | Tensor) for item in given):
            return self._constant(name, "span", kind, given)
        array = f"array![{', '.join(self._argument(kind.item, item, layer, name) for item in given)}]"
        return f"{array}.span()" if kind.cairo == "Span" else array

    def _weight(self, tensor: Tensor, name: str) -> str:
        if id(tensor) not in self.written_tensors:
            self.written_tensors[id(tensor)] = self._constant(name, "tensor", TensorKind(tensor.dtype), tensor)
        return self.written_tensors[id(tensor)]

    def _constant(self, text: str, function: str, kind: TensorKind | ListKind, value: Any) -> str:
        """Add a module to `weights`, and return the call that gives its value."""
        self.weight_modules.append(name := self.weight_names.new(text, "weight"))
        self.weight_files |= constant_files(child_file(self.weights_file, name), function, kind, value)
        return f"weights::{name}::{function}()"

    def _weight_name(self, tensor: Tensor, layer: Layer) -> str | None:
        """The name of the node's constant that has the tensor's elements."""
        for value in layer.inputs:
            if value and value.constant is not None and value.size == tensor.size:
                with suppress(Unsupported):
                    if self.plan.conversion.tensor(value, tensor.dtype) is tensor:
                        return value.name
        return None

    def _computed(self, value: Value, f: Format) -> str:
        source = value.source or value
        return helpers.retyped(self, self.variables[source], source.format or f, f)

    def _output(self, value: Value) -> str:
        assert value.format
        if value.constant is not None:
            return self._weight(self.plan.shared[value.source or value], value.name)
        return self._computed(value, value.format)


def _written(outputs: Any) -> str:
    if isinstance(outputs, str):
        return outputs
    items = ", ".join(map(_written, outputs))
    return f"({items})" if isinstance(outputs, tuple) else f"array![{items}]"


def _described(verb: str, value: Value, labels: Labels) -> str:
    shape = "" if value.size is None else f", of shape {list(value.shape or ())}"
    positions = f", as positions in {list(labels[value.name])}" if value.name in labels else ""
    return f"{verb} {brief(value.name)}{shape}{positions}."
