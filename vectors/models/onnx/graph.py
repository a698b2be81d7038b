"""A model's nodes and arrays, and the reader of ONNX files."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from math import prod
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fixedpoint import Format
from ops.limits import MAX_RANK
from vectors.files.sources import refuse_lfs_pointer
from vectors.models.onnx.texts import number_texts
from vectors.support.errors import BadInput, import_extra
from vectors.support.text import brief, suggestion

Array: TypeAlias = NDArray[Any]
Dimensions: TypeAlias = tuple[int | None, ...]
"""A shape, with `None` for a dimension that is left open."""

MAX_ELEMENTS = 1 << 26
"""The most elements in a model's weights, and again in all the values that it computes for one input."""
MAX_FILE_BYTES = 1 << 30
MAX_INLINED_NODES = 1 << 18
OLDEST_OPSET = 7  # Earlier opsets had another rule of broadcasting.
DEFINED_AS_FUNCTIONS = "Attention GeGLU GroupNormalization RMSNormalization RotaryEmbedding SwiGLU Swish"


def onnx() -> Any:
    return import_extra("onnx")


@dataclass(frozen=True)
class DeclaredInput:
    """An input of a model, as it is declared."""

    name: str
    element: np.dtype[Any]
    shape: Dimensions | None
    categories: tuple[str, ...] | None = None
    """If it is text in ONNX, the texts that the model knows. Orion gets a position among them, or -1 for any other."""
    has_separate_rows: Callable[[tuple[int, ...]], bool] = field(default=lambda _: True, compare=False, repr=False)
    """Whether the rows along an open first axis are separate inputs, given the rest of the shape. `Model` sets it."""
    format: Format | None = field(default=None, compare=False, repr=False)
    """Its type in Orion, in which raw values are read. `Model` sets it."""


@dataclass(eq=False)
class Node:
    proto: Any
    opsets: dict[str, int]

    @property
    def domain(self) -> str:
        return str(self.proto.domain)

    @cached_property
    def op(self) -> str:
        """The operator, after its domain unless that is ONNX's own."""
        return f"{self.domain}.{self.proto.op_type}" if self.domain else str(self.proto.op_type)

    @cached_property
    def name(self) -> str:
        return str(self.proto.name or next(iter(self.proto.output), ""))

    @property
    def opset(self) -> int:
        return self.opsets.get(self.domain, 0)

    @cached_property
    def schema(self) -> Any:
        """ONNX's definition of the operator in the model's opset, if it has one."""
        try:
            return onnx().defs.get_schema(self.proto.op_type, self.opset, self.domain)
        except (onnx().defs.SchemaError, TypeError):
            return None

    @cached_property
    def defaults(self) -> dict[str, Any]:
        declared = self.schema.attributes if self.schema else {}
        return {name: _value(entry.default_value) for name, entry in declared.items() if entry.default_value.name}

    @cached_property
    def attributes(self) -> dict[str, Any]:
        return self.defaults | {attribute.name: _value(attribute) for attribute in self.proto.attribute}

    def changed(self, op: str = "", opset: int = 0, inputs: Sequence[str] = (), /, **attributes: Any) -> "Node":
        """A copy with another operator, opset, inputs or attributes. An attribute of `None` is left out."""
        domain, _, op_type = (op or self.op).rpartition(".")
        ends = inputs or self.proto.input, self.proto.output
        proto = onnx().helper.make_node(op_type, *ends, self.name, domain=domain, **attributes)
        proto.attribute.extend(entry for entry in self.proto.attribute if entry.name not in attributes)
        return Node(proto, {domain: opset or self.opset})

    def __str__(self) -> str:
        return f"{self.op:.60} {brief(self.name)}"


@dataclass
class Graph:
    nodes: list[Node]
    weights: dict[str, Array]
    inputs: list[DeclaredInput]
    outputs: list[str]
    default_inputs: list[str]
    """The weights that are also declared as inputs."""
    texts: dict[str, tuple[str, ...]]
    """For each value that is text in ONNX, the labels whose positions it holds here."""

    def with_outputs(self, names: Sequence[str]) -> "Graph":
        """The nodes that these values need. Any value can be an output, and the inputs stay as they are."""
        made = dict.fromkeys([*self.outputs, *(name for node in self.nodes for name in node.proto.output if name)])
        for name in names:
            if name not in made:
                hint = suggestion(name, made) or f"; its outputs are {', '.join(map(brief, self.outputs))}"
                raise BadInput(f"the model makes no value {brief(name)}{hint}")
        needed, kept = set(names), []
        for node in reversed(self.nodes):
            if needed.intersection(node.proto.output):
                needed.update(filter(None, node.proto.input))
                kept.append(node)
        return replace(self, nodes=kept[::-1], outputs=list(names))


def read_graph(source: Any, *, expands_functions: bool = False) -> Graph:
    """A model from a path or an `onnx.ModelProto`. External data is read only from below the file's folder."""
    if isinstance(source, onnx().ModelProto):
        return _Reader(None, expands_functions).graph(_parse(source.SerializeToString()))
    path = Path(source)
    try:
        with path.open("rb") as stream:
            content = b"".join(block for _ in range(MAX_FILE_BYTES >> 20) if (block := stream.read(1 << 20)))
            if stream.read(1):
                raise BadInput(f"a model's file has at most {MAX_FILE_BYTES:,} bytes")
        return _Reader(path.parent, expands_functions).graph(_parse(content))
    except OSError as error:
        raise BadInput(error.strerror or str(error), place=os.fspath(source)) from None
    except BadInput as error:
        raise error.at(os.fspath(source)) from None


def array_of(tensor: Any) -> Array:
    """A tensor's elements, with every float as one of NumPy's own."""
    element = element_of(tensor.data_type)
    return np.asarray(onnx().numpy_helper.to_array(tensor), element)


def element_of(code: int) -> np.dtype[Any]:
    """NumPy's type for one of ONNX's. A bfloat16 is widened, which loses nothing."""
    return np.dtype(np.float32) if code == onnx().TensorProto.BFLOAT16 else _stored_as(code)


def _stored_as(code: int) -> np.dtype[Any]:
    try:
        stored: np.dtype[Any] = onnx().helper.tensor_dtype_to_np_dtype(code)
    except KeyError:
        raise BadInput(f"ONNX has no element type {code}") from None
    return stored


def size_of(shape: Dimensions | None) -> int | None:
    """The number of elements, unless a dimension or the rank is left open."""
    return None if shape is None or None in shape else prod(d or 0 for d in shape)


def dimensions_of(tensor_type: Any) -> Dimensions | None:
    if not tensor_type.HasField("shape"):
        return None
    if len(tensor_type.shape.dim) > MAX_RANK:
        raise BadInput(f"a tensor has at most {MAX_RANK} dimensions")
    return tuple(d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else None for d in tensor_type.shape.dim)


def _parse(content: bytes) -> Any:
    library = onnx()
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    try:
        model = library.ModelProto.FromString(content)
    except DecodeError:
        refuse_lfs_pointer(content)
        raise BadInput("this is not an ONNX model, or it is cut off") from None
    if not model.graph.output:
        raise BadInput("this is not an ONNX model with an output")
    return model


def _inlined(model: Any) -> Any:
    """The model with each call of a local function replaced by that function's nodes."""
    functions = {(entry.domain, entry.name, entry.overload): entry for entry in model.functions}
    pending, count = list(model.graph.node), 0
    while pending:  # Functions that call each other can multiply without end, so the nodes are counted first.
        node, count = pending.pop(), count + 1
        if function := functions.get((node.domain, node.op_type, node.overload)):
            pending += function.node
        pending += [inner for attribute in node.attribute for inner in attribute.g.node]
        if count + len(pending) > MAX_INLINED_NODES:
            raise BadInput(f"its local functions are recursive, or come to more than {MAX_INLINED_NODES:,} nodes")
    try:
        return import_module("onnx.inliner").inline_local_functions(model, convert_version=True)
    except Exception as error:  # The C++ code of onnx raises many unrelated classes.
        raise BadInput(f"its local functions cannot be inlined: {' '.join(str(error).split()):.200}") from None


def _expanded(model: Any) -> Any:
    """The model with ONNX's own definitions in place of some nodes. Any that stay are refused later, by name."""
    describe, inliner = onnx().helper.make_tensor_value_info, import_module("onnx.inliner")
    for op in DEFINED_AS_FUNCTIONS.split():
        if not any(node.op_type == op for node in model.graph.node):
            continue
        with suppress(Exception):  # The C++ code of onnx raises many unrelated classes.
            typed = onnx().shape_inference.infer_shapes(model, data_prop=True)  # A definition may depend on types.
            typed.graph.value_info.extend(describe(x.name, x.data_type, x.dims) for x in typed.graph.initializer)
            model = inliner.inline_selected_functions(typed, [("", op)], inline_schema_functions=True)
    return model


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else str(name)


def _value(attribute: Any) -> Any:
    value = onnx().helper.get_attribute_value(attribute)
    if isinstance(value, onnx().TensorProto):
        return array_of(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


class _Reader:
    def __init__(self, folder: Path | None, expands_functions: bool) -> None:
        self.folder, self.expands_functions, self.elements = folder, expands_functions, 0

    def graph(self, model: Any) -> Graph:
        model = _inlined(model) if model.functions else model
        model = _expanded(model) if self.expands_functions else model
        graph, opsets = model.graph, {_domain(entry.domain): entry.version for entry in model.opset_import}
        newest = onnx().defs.onnx_opset_version()
        if not OLDEST_OPSET <= opsets.setdefault("", newest if opsets else 1) <= newest:
            raise BadInput(f"the model's opset is {opsets['']}; opsets {OLDEST_OPSET} to {newest} can be read")
        if graph.sparse_initializer:
            raise BadInput("sparse weights cannot be read; save the model with dense ones")
        for node in graph.node:
            names = node.name, node.op_type, node.domain, *node.input, *node.output, *(a.name for a in node.attribute)
            if bytes in map(type, names):  # Protobuf gives bytes for text that it cannot decode.
                raise BadInput("a name in the model is not UTF-8 text")
            node.domain = _domain(node.domain)
            for attribute in node.attribute:
                if attribute.HasField("t"):
                    self.array(attribute.t)
        texts = number_texts(graph)
        weights = {tensor.name: self.array(tensor) for tensor in graph.initializer}
        inputs = [_port(entry, texts.get(entry.name)) for entry in graph.input if entry.name not in weights]
        default_inputs = [entry.name for entry in graph.input if entry.name in weights]
        nodes = [Node(node, opsets) for node in graph.node]
        return Graph(nodes, weights, inputs, [output.name for output in graph.output], default_inputs, texts)

    def array(self, tensor: Any) -> Array:
        """A tensor's elements. External ones move into the tensor, so that onnx itself never opens a file."""
        try:
            if len(tensor.dims) > MAX_RANK or min(tensor.dims, default=0) < 0:
                raise BadInput(f"{brief(list(tensor.dims))} is not a shape")
            self.elements += prod(filter(None, tensor.dims))
            if self.elements > MAX_ELEMENTS:
                raise BadInput(f"the weights are past the limit of {MAX_ELEMENTS:,} elements")
            if tensor.data_location == tensor.EXTERNAL:
                tensor.raw_data = self.external(tensor)
                tensor.data_location = tensor.DEFAULT
                del tensor.external_data[:]
            return array_of(tensor)
        except (ValueError, TypeError) as error:
            raise BadInput(str(error), f"tensor {brief(tensor.name)}") from None

    def external(self, tensor: Any) -> bytes:
        if self.folder is None:
            raise BadInput("its data is in another file, so give the model's path")
        entries = {entry.key: str(entry.value) for entry in tensor.external_data}
        path = file_within(self.folder, entries.get("location", ""))
        offset = int(entries.get("offset", 0))
        length = prod(tensor.dims) * _stored_as(tensor.data_type).itemsize
        with path.open("rb") as stream:
            refuse_lfs_pointer(stream.read(100), brief(path.name))
            if not 0 <= offset <= path.stat().st_size - length or int(entries.get("length", length)) != length:
                raise BadInput(f"{brief(path.name)} does not hold its {length} bytes at offset {offset}")
            stream.seek(offset)
            return stream.read(length)


def _port(entry: Any, categories: tuple[str, ...] | None) -> DeclaredInput:
    if not entry.type.HasField("tensor_type"):
        raise BadInput(f"the input {brief(entry.name)} is not a tensor")
    declared = entry.type.tensor_type
    return DeclaredInput(entry.name, element_of(declared.elem_type), dimensions_of(declared), categories)


def file_within(folder: Path, name: str) -> Path:
    """The regular file that a model names, which must lie below `folder` once every link is followed."""
    if "\0" in name:
        raise BadInput(f"{brief(name)} is not a file's name")
    root = Path(os.path.realpath(folder))
    path = Path(os.path.realpath(root / name))
    if Path(name).is_absolute() or not path.is_relative_to(root):
        raise BadInput(f"{brief(name)} leads outside the folder {folder}, and nothing there is read")
    if not path.is_file():
        raise BadInput(f"there is no file {brief(name)} in the folder {folder}")
    return path
