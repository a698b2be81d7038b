"""A model's local functions."""

import pytest

from tests.vectors.models.onnx_models import onnx
from vectors import BadInput
from vectors.models import Model


def with_functions(call, *functions):
    header = '<domain: "local", opset_import: ["": 17, "local": 1]>'
    return onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17, "local": 1]>
        net (float[N, 2] x) => (float[N, 2] y) {{ y = {call} (x) }}
        {" ".join(f"{header} {function}" for function in functions)}""")


def test_nested_functions_with_attributes_are_inlined():
    leak = "leak <slope> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) }"
    twice = "twice (a) => (b) { once = local.leak <slope = 0.5> (a)  b = local.leak <slope = 0.25> (once) }"
    assert Model(with_functions("local.twice", leak, twice)).run([-8, 3]).to_float().tolist() == [-1, 3]


def test_a_recursive_function_is_refused():
    with pytest.raises(BadInput, match="recursive"):
        Model(with_functions("local.again", "again (a) => (b) { b = local.again (a) }"))
