"""The Cairo source of a plan: a statement for each of its steps, with the same arguments."""

from collections import deque
from collections.abc import Mapping, Sequence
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
    TensorKind,
    TextKind,
    TupleKind,
)
from ops.core.tensor import Tensor
from ops.ml.attributes import Packed
from vectors.cairo.calls import Call, call_of, element_name, model_impls, type_name, type_paths
from vectors.cairo.spelling import element_literal, escaped
from vectors.cairo.structs import ATTRIBUTES_PATH, MODELS, Model, is_of_nodes
from vectors.cairo.types import format_of, unknown_kind
from vectors.cases.case import Case
from vectors.models.plan import Plan
from vectors.models.program import interface
from vectors.models.program.constants import Constants
from vectors.models.program.helpers import Helpers
from vectors.models.program.imports import Imports
from vectors.models.steps import Layer, Step, Use
from vectors.models.values import Value
from vectors.support.text import brief, printable

Labels: TypeAlias = Mapping[str, Sequence[str]]
"""As in `Model.labels`."""

_WIDTH = 96  # within the indent of `main`
_SHORT_LIST = 8
_WHY_SHOWN = "// For `fpvec compare`, as some runners show a tensor only by its addresses. A proof needs no printing."


def program_sources(plan: Plan, labels: Labels, folder: Path, *, with_tests: bool) -> dict[Path, str]:
    """The files for a package's `src`, but for its tests. `lib.cairo`, which holds `main`, comes last."""
    constants, helpers = Constants(folder / "weights.cairo"), Helpers()
    modules = "mod helpers;\n" + "#[cfg(test)]\nmod tests;\n" * with_tests + "pub mod weights;\n\n"
    main = _Main(plan, constants, helpers).source(labels)
    return constants.sources() | {folder / "helpers.cairo": helpers.source(), folder / "lib.cairo": modules + main}


class _Main:
    def __init__(self, plan: Plan, constants: Constants, helpers: Helpers) -> None:
        self.plan, self.constants, self.helpers = plan, constants, helpers
        self.imports, self.names, self.lines = Imports(), interface.variable_names(), list[str]()
        self.parameters = interface.parameters(plan, self.names)
        self.variables = {value: p.name for value, p in zip(plan.inputs, self.parameters, strict=True)}
        used = [use.value for layer in plan.layers for step in layer.steps for use in step.uses]
        self.used = {value.source or value for value in (*used, *plan.outputs)}

    def source(self, labels: Labels) -> str:
        for layer in self.plan.layers:
            self.lines.append(_comment(str(layer.node) + " needs no call" * (not layer.steps)))
            for step in layer.steps:
                self._step(layer, step)
            self.lines.append("")
        kind = interface.result_kind(self.plan)
        result = _written(interface.arranged(kind, map(self._output, self.plan.outputs)))
        self.lines += [f"let result = {result};", _WHY_SHOWN, f"{self.helpers.show('result')};", "result"]
        ports = [_described("Takes", value, {}) for value in self.plan.inputs]
        ports += [_described("Gives", value, labels) for value in self.plan.outputs]
        summary = "".join(f"/{_comment(port)}\n" for port in ports)
        parameters = ", ".join(f"{p.name}: {self._type(p.kind)}" for p in self.parameters)
        signature = f"pub fn main({parameters}) -> {self._type(kind)}"
        body = "".join(f"{_indented(line)}\n" for line in self.lines)
        return f"{self.imports}\n{summary}{signature} {{\n{body}}}\n"

    def _step(self, layer: Layer, step: Step) -> None:
        call = call_of(Case(step.operator.name, step.dtype.name, {}))
        arguments = {
            p.name: self._argument(p.kind, given, layer, p.name, "@" * p.snapshot)
            for p, given in zip(call.parameters, step.template, strict=True)
        }
        if model := MODELS.get(step.operator.name):
            arguments = self._build(model, call, arguments)
        impl, _, method = call.function.rpartition("::")
        for value in step.results:
            fallback = f"{layer.node.name}_{step.operator.name.partition('.')[2]}"
            name = next((output.name for output in layer.outputs if output.source is value), fallback)
            self.variables[value] = "_" * (value not in self.used) + self.names.new(name, "value")
        after = list[str]()
        start = f"let {self._pattern(call.result, deque(step.results), after)} = {self.imports.name(impl)}::{method}("
        line = f"{start}{', '.join(arguments.values())});"
        if len(line) > _WIDTH:
            line = "\n".join([start, *(f"    {text}, // {name}" for name, text in arguments.items()), ");"])
        self.lines += [line, *after]

    def _build(self, model: Model, call: Call, arguments: dict[str, str]) -> dict[str, str]:
        """Make an ML model's struct of the arguments, and return those that `predict` takes."""
        self.imports.add(model_impls(call.dtype))
        if "model" not in model.passing:
            return arguments
        fields = {name: text for name, text in [*arguments.items()][1:] if not is_of_nodes(name)}
        if nodes := {name: text for name, text in arguments.items() if is_of_nodes(name)}:
            attributes = _struct(self.imports.name(ATTRIBUTES_PATH), nodes)
            fields = {"ensemble": self.helpers.ensemble(attributes), **fields}
        self.lines.append(f"let mut model = {_struct(self.imports.name(model.path), fields)};")
        return {"model": model.passing.partition(",")[0], "X": arguments["X"]}

    def _pattern(self, kind: Kind, results: deque[Value], after: list[str]) -> str:
        """What a call's result is bound to. The statements that then make tensors of it are added to `after`."""
        if isinstance(kind, TupleKind):
            return f"({', '.join(self._pattern(item, results, after) for item in kind.items)})"
        if isinstance(kind, ListKind) and isinstance(kind.item, TensorKind):
            name = "_" * (not results) + self.names.new("sequence")
            after += [f"let {self.variables[value]} = *{name}.at({index});" for index, value in enumerate(results)]
            return name
        value = results.popleft()
        name = self.variables[value]
        match kind:
            case MatrixKind():
                tensor, f = self.helpers.as_tensor(name, format_of(kind)), format_of(kind)
            case TensorKind():
                tensor, f = name, format_of(kind)
            case OptionKind(item=TensorKind() as item):
                tensor, f = f"{name}.unwrap()", format_of(item)
            case ListKind(item=CountKind() | ElementKind() as element):
                tensor, f = self.helpers.vector(name), format_of(element)
            case _:
                raise unknown_kind(kind)
        if (tensor := self.helpers.retyped(tensor, f, value.format or f)) != name:
            after.append(f"let {name} = {tensor};")
        return name

    def _argument(self, kind: Kind, given: Any, layer: Layer, parameter: str, at: str = "") -> str:
        """`at` is `@` where Cairo takes a snapshot."""
        if isinstance(kind, OptionKind):
            return (
                "Option::None"
                if given is None
                else f"Option::Some({self._argument(kind.item, given, layer, parameter, at)})"
            )
        if isinstance(given, Use):
            tensor = self._computed(given.value, given.format)
            return at + (
                tensor
                if given.is_tensor
                else f"{tensor}.data"
                if isinstance(kind, ListKind)
                else f"*{tensor}.data.at(0)"
            )
        if isinstance(given, Packed) and isinstance(kind, ListKind):
            given = given.unpacked(kind.item, self.plan.conversion.dtype)
        own_name = f"{layer.node.name}_{parameter}"
        match kind:
            case TensorKind():
                return at + self._tensor(given, self._weight_name(given, layer), own_name)
            case ListKind() if len(given) > _SHORT_LIST and not any(isinstance(item, Use | Tensor) for item in given):
                return at + self.constants.span(kind, [_literal(kind.item, item) for item in given], own_name)
            case ListKind():
                items = ", ".join(self._argument(kind.item, item, layer, parameter) for item in given)
                return f"{at}array![{items}]" + ".span()" * (kind.cairo == "Span")
            case TextKind(variants=variants) if variants:
                return f"{at}{self.imports.name(kind.cairo)}::{given}"
        self._type(kind)
        return at + _literal(kind, given)

    def _tensor(self, tensor: Tensor, weight: str | None, fallback: str) -> str:
        """One of the model's weights has a module. A lone number that a node's rule made stands in place."""
        if weight or tensor.size != 1:
            return self.constants.tensor(tensor, weight or fallback)
        self._type(ElementKind(tensor.dtype))
        literal = element_literal(tensor.codes.item(), tensor.dtype)
        return f"helpers::tensor::<{element_name(tensor.dtype)}>(array!{list(tensor.shape)}, array![{literal}])"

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
        return self.helpers.retyped(self.variables[source], source.format or f, f)

    def _output(self, value: Value) -> str:
        assert value.format
        if value.constant is not None:
            return self.constants.tensor(self.plan.shared[value.source or value], value.name)
        return self._computed(value, value.format)

    def _type(self, kind: Kind) -> str:
        self.imports.add(type_paths(kind))
        return type_name(kind)


def _literal(kind: Kind, value: Any) -> str:
    if isinstance(kind, TextKind):
        return f"{type_name(kind)}::{value}" if kind.variants else f"'{escaped(value)}'"
    if isinstance(kind, ElementKind | CountKind):
        return element_literal(format_of(kind).code(value), format_of(kind))
    raise unknown_kind(kind)


def _struct(name: str, fields: dict[str, str]) -> str:
    return "\n".join([f"{name} {{", *(_indented(f"{field}: {text},") for field, text in fields.items()), "}"])


def _written(outputs: Any) -> str:
    if isinstance(outputs, str):
        return outputs
    items = ", ".join(map(_written, outputs))
    return f"({items})" if isinstance(outputs, tuple) else f"array![{items}]"


def _indented(text: str) -> str:
    return "\n".join(f"    {line}".rstrip() for line in text.split("\n"))


def _comment(text: object) -> str:
    """A model's names may hold anything, line breaks included."""
    return f"// {printable(str(text)).encode('ascii', 'backslashreplace').decode()}"


def _described(verb: str, value: Value, labels: Labels) -> str:
    shape = "" if value.size is None else f", of shape {list(value.shape or ())}"
    positions = f", as positions in {list(labels[value.name])}" if value.name in labels else ""
    return f"{verb} {brief(value.name)}{shape}{positions}."
