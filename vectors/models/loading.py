"""Tensors from any file that holds weights, for `fpvec weights`."""

from functools import partial
from pathlib import Path

from fixedpoint import DTypeLike, Format
from fixedpoint.formats.reals import Rounding
from ops.core.tensor import Tensor
from vectors.cases.codec import decode_tensor
from vectors.files.sources import Source, source_name
from vectors.models.graph import Array, read_graph
from vectors.models.inputs.files import numbers_text, read_npy
from vectors.models.values import format_for, real_format, rounding_named, tensor_of
from vectors.models.weights.attributes import model_weights
from vectors.models.weights.reader import read_weights
from vectors.support.errors import BadInput
from vectors.support.text import brief, suggestion


def load_weights(
    source: Source, name: str | None = None, dtype: DTypeLike = "fp16x16", rounding: str = "truncate"
) -> Tensor | dict[str, Tensor]:
    """The tensor in Cairo source, `.npy` or JSON; or an ONNX model's weights by name. Floats become `dtype`.

    `name` chooses a Cairo function, or one of a model's weights.
    """
    suffix, place = Path(source).suffix.lower(), source_name(source)
    converted = partial(_converted, real=real_format(dtype), rounding=rounding_named(rounding))
    if suffix == ".cairo" or Path(source).is_dir():
        return read_weights(source, name)
    try:
        if suffix == ".npy":
            return converted(read_npy(source), "")
        if suffix != ".onnx":
            return _json_tensor(source)
        arrays = model_weights(read_graph(source))
        if name is None:
            return {key: converted(array, key) for key, array in arrays.items()}
        if name not in arrays:
            raise BadInput(f"the model has no weights {brief(name)}{suggestion(name, arrays)}")
        return converted(arrays[name], name)
    except BadInput as error:
        raise error.at(place) from None


def _json_tensor(source: Source) -> Tensor:
    text = numbers_text(source)
    list(text.take_titles(lambda line: line.startswith("{") or '"data"' in line))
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
