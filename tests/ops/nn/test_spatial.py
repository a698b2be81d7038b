"""resize, grid_sample, conv_transpose and col2im: in pieces, and on inputs that are too large to record."""

import numpy as np
import pytest

import ops
import vectors
from fixedpoint import CairoPanic, FP16x16, running
from ops import Tensor
from ops.nn import conv_transposed, grid_samples, resizes
from tests.support import REFERENCE

PROBED = [REFERENCE / "orion" / "probed" / f"{name}.jsonl.gz" for name in ("folding", "interpolation")]


def integers(reach, *shape):
    return np.random.default_rng(shape).integers(-reach, reach, shape, np.int32)


def uniform(*shape):
    return (integers(1000, *shape) / 1024).astype(np.float32)


def onnx_result(op, inputs, **attributes):
    helper, onnxruntime = pytest.importorskip("onnx.helper"), pytest.importorskip("onnxruntime")
    feeds = {f"input{place}": np.asarray(value) for place, value in enumerate(inputs) if value is not None}
    names = [f"input{place}" * (value is not None) for place, value in enumerate(inputs)]
    types = [
        helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for k, v in feeds.items()
    ]
    node, output = helper.make_node(op, names, ["y"], **attributes), helper.make_empty_tensor_value_info("y")
    graph = helper.make_graph([node], op, types, [output])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]


@pytest.mark.slow
@pytest.mark.parametrize("speed", ["plain", "compiled"])
@pytest.mark.parametrize("path", PROBED, ids=lambda path: path.name)
def test_orions_answers_hold_in_the_smallest_pieces(path, speed, monkeypatch):
    monkeypatch.setattr(grid_samples, "GATHERED_ELEMENTS", 12)
    monkeypatch.setattr(resizes, "GATHERED_ELEMENTS", 12)
    monkeypatch.setattr(resizes, "_LONG_ROW", 2)
    monkeypatch.setattr(resizes, "_REMEMBERED_LENGTH", 0)
    monkeypatch.setattr(conv_transposed, "_COLUMN_ELEMENTS", 12)
    # Two types take all the widths of kernel that there are, and each type costs many seconds to compile.
    cases = [case for case in vectors.load(path) if speed == "plain" or case.dtype in ("fp16x16", "fp64x64")]
    with running(speed):
        report = vectors.check(cases)
    assert report.passed == len(cases) > 0, str(report)


@pytest.mark.parametrize("dtype", ["fp16x16", "fp64x64"])
@pytest.mark.parametrize(
    ("mode", "antialias", "sizes"),
    [("nearest", None, [400, 80]), ("linear", None, [400, 320]), ("linear", 1, [50, 40]), ("cubic", None, [300, 120])],
)
def test_resize_of_an_image_is_near_onnx(mode, antialias, sizes, dtype):
    x = uniform(2, 3, 200, 160)
    expected = onnx_result("Resize", [x, None, None, [2, 3, *sizes]], mode=mode, antialias=antialias or 0)
    with running("compiled"):
        result = ops.resize(Tensor.from_float(x, dtype), sizes=sizes, axes=[2, 3], mode=mode, antialias=antialias)
    np.testing.assert_allclose(result.to_float(), expected, atol=1e-3)


@pytest.mark.parametrize("dtype", ["fp16x16", "fp64x64"])
@pytest.mark.parametrize(("mode", "padding"), [("nearest", "border"), ("linear", "zeros"), ("cubic", "reflection")])
def test_grid_sample_of_an_image_is_near_onnx(mode, padding, dtype):
    x, grid = uniform(2, 3, 64, 32), 2 * uniform(2, 150, 160, 2) + 1 / 2048
    expected = onnx_result("GridSample", [x, grid], mode=mode, padding_mode=padding)
    with running("compiled"):
        result = ops.grid_sample(*(Tensor.from_float(a, dtype) for a in (x, grid)), None, mode, padding)
    np.testing.assert_allclose(result.to_float(), expected, atol=1e-3)


@pytest.mark.parametrize("group", [1, 2, 4])
def test_conv_transpose_of_integers_equals_onnx(group):
    x, w = integers(50, 3, 4, 90, 100), integers(50, 4, 6, 3, 4)
    attributes = {
        "group": group,
        "dilations": [2, 1],
        "pads": [1, 2, 3, 0],
        "strides": [2, 3],
        "output_padding": [1, 2],
    }
    expected = onnx_result("ConvTranspose", [x.astype(np.float32), w.astype(np.float32)], **attributes)
    with running("compiled"):
        result = ops.conv_transpose(Tensor.from_numpy(x), Tensor.from_numpy(w), **attributes)
    assert result == Tensor.from_numpy(expected.astype(np.int32))


def test_col2im_of_integers_equals_onnx():
    data = integers(50, 2, 3 * 12, 50 * 40)
    attributes = {"dilations": [2, 1], "pads": [1, 2, 3, 0], "strides": [2, 3]}
    expected = onnx_result("Col2Im", [data.astype(np.float32), [100, 119], [3, 4]], **attributes)
    with running("compiled"):
        result = ops.col2im(Tensor.from_numpy(data), [100, 119], [3, 4], **attributes)
    assert result == Tensor.from_numpy(expected.astype(np.int32))


def test_a_panic_in_a_large_image_names_the_first_output_that_meets_it():
    raw = np.zeros((1, 2, 200, 200), np.int64)
    raw[0, 1, 150, 100:102] = 2**32 - 1
    x = Tensor.from_raw(raw, "fp16x16")
    # The points lie on the top row, where the line that overflows is under no tap.
    grid = Tensor.from_float([[[[-0.5, -1], [0.5, -1]], [[0.01, -1], [0.01, -1]]]], "fp16x16")
    with running("compiled"):
        with pytest.raises(CairoPanic, match=r"'u32_add Overflow' in tensor.resize at element \[0, 0, 0, 201\]"):
            ops.resize(x, sizes=[1, 2, 400, 400], mode="CUBIC")
        with pytest.raises(CairoPanic, match=r"'u32_add Overflow' in nn.grid_sample at element \[0, 1, 1, 0\]"):
            ops.grid_sample(x, grid, mode="CUBIC")


def test_huge_work_from_tiny_arguments_is_refused():
    one = Tensor((1, 1, 1, 1), [FP16x16.ONE()], "fp16x16")

    def empty(*shape):
        return Tensor(shape, [], "fp16x16")

    for work in (
        lambda: ops.resize(one, sizes=[1, 1, 30000, 30000]),
        lambda: ops.grid_sample(empty(1, 10**9, 0, 1), Tensor.from_float(np.zeros((1, 1, 1, 2)), "fp16x16")),
        lambda: ops.col2im(ops.reshape(one, [1, 1, 1]), [30000, 30000], [1, 1], strides=[30000, 30000]),
        lambda: ops.conv_transpose(one, one, output_padding=[29999, 29999], strides=[30000, 30000]),
        lambda: ops.conv_transpose(empty(1, 0, 10**5), empty(0, 1, 10**5)),
        lambda: ops.conv_transpose(empty(0, 0, 1), empty(0, 1, 1), group=2**31),
    ):
        with pytest.raises(ops.TooLarge):
            work()
