"""Tensors from any file that holds weights, for `fpvec weights`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from fixedpoint import DTypeLike, Format
from fixedpoint.formats.reals import Rounding
from ops.core.tensor import Tensor
from vectors.cases.codec import decode_tensor
from vectors.files.json_text import JsonText
from vectors.files.sources import Source, source_name
from vectors.models.inputs.files import MAX_CHARACTERS, read_npy
from vectors.models.onnx.graph import MAX_ELEMENTS, Array, Graph, Node, read_graph
from vectors.models.onnx.values import format_for, real_format, rounding_named, tensor_of
from vectors.models.weights.reader import read_weights
from vectors.support.errors import BadInput
from vectors.support.text import brief, suggestion

_OPEN_END = 1e38  # Exporters write an open bound as infinity, or as the largest float.


def load_weights(
    source: Source, name: str | None = None, dtype: DTypeLike | None = None, rounding: str | None = None
) -> Tensor | dict[str, Tensor]:
    """The tensor in Cairo source, `.npy` or JSON; or an ONNX model's weights by name.

    `name` chooses a Cairo function, or one of a model's weights. Floats become `dtype`, by default FP16x16, by
    truncation unless `rounding` is `nearest`.
    """
    suffix, place = Path(source).suffix.lower(), source_name(source)
    is_cairo = suffix == ".cairo" or Path(source).is_dir()
    real = real_format("fp16x16" if dtype is None else dtype)
    converted = partial(_converted, real=real, rounding=rounding_named("truncate" if rounding is None else rounding))
    try:
        if name is not None and not (is_cairo or suffix == ".onnx"):
            raise BadInput("this file holds one tensor, which has no name", "--name")
        if is_cairo or suffix not in (".npy", ".onnx"):
            tensor = read_weights(source, name) if is_cairo else _json_tensor(source)
            if rounding is not None or (dtype is not None and real is not tensor.dtype):
                raise BadInput(f"--dtype and --rounding convert floats, and this tensor is already {tensor.dtype}")
            return tensor
        if suffix == ".npy":
            return converted(read_npy(source), "")
        arrays = _model_weights(read_graph(source))
        if name is None:
            return {key: converted(array, key) for key, array in arrays.items()}
        if name not in arrays:
            raise BadInput(f"the model has no weights {brief(name)}{suggestion(name, arrays)}")
        return converted(arrays[name], name)
    except BadInput as error:
        raise error.at(place) from None


def _json_tensor(source: Source) -> Tensor:
    text = JsonText(source, MAX_ELEMENTS, MAX_CHARACTERS)
    text.take_titles(lambda line: line.lstrip().startswith("{") or '"data"' in line)
    if text.peek() != "{":
        raise BadInput("expected .cairo, .onnx, .npy or one tensor in JSON")
    return decode_tensor(text.take_only_value())


def _converted(array: Array, name: str, real: Format, rounding: Rounding) -> Tensor:
    if (f := format_for(array.dtype, real)) is None:
        raise BadInput(f"Orion has no type for {array.dtype}", name)
    try:
        return tensor_of(array, f, rounding)
    except ValueError as error:
        raise BadInput(str(error), name) from None


def _model_weights(graph: Graph) -> dict[str, Array]:
    """The initializers, the constants that are no shapes, and the attributes of `ai.onnx.ml` nodes, by name."""
    weights = dict(graph.weights)
    for number, node in enumerate(graph.nodes):
        for name, array in _numbers_of(node):
            weights[f"{name}_{number}" if name in weights else name] = array
    return weights


def _numbers_of(node: Node) -> Iterator[tuple[str, Array]]:
    if node.op != "Constant" and node.domain != "ai.onnx.ml":
        return
    for attribute in node.proto.attribute:
        array = np.asarray(node.attributes[attribute.name])
        if array.dtype.kind not in "fiub" or not array.size:
            continue
        may_be_shape = array.dtype == np.int64 and array.ndim < 2
        if node.op != "Constant":
            if array.ndim or array.dtype.kind == "f":  # A lone integer is a count or a flag.
                yield f"{node.name}.{attribute.name}", array
        elif not (may_be_shape or (array.size == 1 and abs(array.item()) > _OPEN_END)):
            yield next(iter(node.proto.output), node.name), array
