"""Inputs as other tools leave them: ezkl's `input.json`, a runner's arguments, and decoded output."""

import json

import pytest

from ops import Tensor
from tests.support import fpvec
from tests.vectors.models.onnx_models import build, node, onnx
from vectors import BadInput, cairo
from vectors.models import Model, read_inputs

X = Tensor.from_float([[1, -3]], "fp16x16")


def run(folder, text, shapes=None, dtype="fp16x16"):
    shapes = shapes or {"x": [None, 2]}
    model = Model(
        build(
            [
                node(
                    "Concat" if len(shapes) > 1 else "Identity",
                    ",".join(shapes),
                    "y",
                    **{"axis": 1} if len(shapes) > 1 else {},
                )
            ],
            shapes,
        ),
        dtype,
    )
    (path := folder / "input.json").write_text(text if isinstance(text, str) else json.dumps(text))
    return [result.unwrap().to_float().tolist() for result in model.run_all(read_inputs(model.inputs, path))]


@pytest.mark.parametrize(
    ("declared", "stated", "expected"),
    [
        ([None, 4], [[4]], [1, 2, 3, 4]),
        ([None, 4], None, [1, 2, 3, 4]),
        ([1, 2, 2], [[4]], [[1, 2], [3, 4]]),
        ([None, 2, 2], [[9, 9]], [[1, 2], [3, 4]]),
        ([None, None, None], [[1, 4]], [[1, 2, 3, 4]]),
        ([None, 2], [[2]], [[1, 2], [3, 4]]),
    ],
)
def test_input_json_is_one_flat_input(tmp_path, declared, stated, expected):
    text = {"input_shapes": stated, "input_data": [[1, 2, 3, 4]], "output_data": [[7.5]]}
    assert run(tmp_path, text, {"x": declared}) == [expected]


def test_input_json_has_a_list_for_each_of_the_models_inputs(tmp_path):
    assert run(tmp_path, {"input_data": [[1, 2], [3]]}, {"a": [1, 2], "b": [1, 1]}) == [[1, 2, 3]]
    with pytest.raises(BadInput, match="a list for each of the model's inputs, which has 1"):
        run(tmp_path, {"input_data": [[1, 2], [3, 4]]})


@pytest.mark.parametrize("runner", ["cairo1-run", "cairo1-run-proof", "scarb-execute"])
def test_what_encode_writes_is_an_input(tmp_path, runner):
    text = cairo.encode_values([X], runner)
    assert run(tmp_path, f"{text}\r\n\r\n{text}") == [[[1, -3]]] * 2
    assert run(tmp_path, cairo.encode_values([X, X], runner), {"a": [1, 2], "b": [1, 2]}) == [[[1, -3, 1, -3]]]


@pytest.mark.parametrize("text", ["[2] [65536 0 196608 1]", "Arguments\n'[2] [65536 false 196608 true]'"])
def test_raw_arguments_have_the_models_type(tmp_path, text):
    assert run(tmp_path, text) == [[1, -3]]
    assert run(tmp_path, text, dtype="fp8x23") == [[1 / 128, -3 / 128]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1 2] [65536 0 196608]", "a magnitude and a sign"),
        ("[1 2] [65536 0 196608 2]", "a sign is 0 to 1"),
        ("[1 2] [65536 0 196608 0]\n1,2", "input.json:2: .*a number where the type has an array"),
        ("[1 2] [65536 0 1966", "expected a runner's arguments"),
        ('{"panic": "u32_mul Overflow"}', "got the fields"),
    ],
)
def test_damaged_arguments_are_refused(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        run(tmp_path, text)


def test_what_decode_prints_can_be_run_and_encoded(tmp_path):
    onnx.save(build([node("Neg", "x", "y")], {"x": [None, 2]}), path := tmp_path / "neg.onnx")
    decoded = json.dumps(cairo.decode("Program Output : [1 2] [65536 false 196608 true]", "Tensor<fp16x16>"))
    assert fpvec("run", path, stdin=decoded).stdout == "[[-1.0, 3.0]]\n"
    assert fpvec("encode", "--runner", "cairo1-run", stdin=decoded).stdout == "[1 2] [65536 0 196608 1]"
