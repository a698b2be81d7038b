"""Activations, normalization, convolution, and whole models."""

import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import ops
import vectors
from fixedpoint import CairoPanic, as_format, running
from ops import Tensor
from ops.nn import convolution
from tests.fixedpoint.execution.test_matrices import at_both_speeds, random_tensor
from tests.support import PUBLIC, needs_public

ACTIVATIONS = ["sigmoid", "softsign", "softplus", "leaky_relu", "hard_sigmoid", "softmax", "softmax_zero", "logsoftmax"]


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["fp16x16", "fp32x32"])
@pytest.mark.parametrize("op", [*(f"nn.{name}" for name in (*ACTIVATIONS, "conv")), "tensor.layer_normalization"])
def test_compiled_kernels_give_the_plain_answers(op, dtype):
    with running("plain"):
        cases = list(vectors.generate(op, dtype=dtype))
    with running("compiled"):
        report = vectors.check(cases)
    assert report.passed == len(cases) > 0, str(report)


@pytest.mark.parametrize(("groups", "strides"), [(1, (1, 1)), (1, (2, 3)), (2, (1, 2)), (8, (1, 1))])
def test_conv_on_two_axes_is_the_usual_one(groups, strides):
    rng = np.random.default_rng(3)
    x, w, bias = (rng.integers(-50, 50, shape, np.int32) for shape in ((3, 8, 90, 100), (8, 8 // groups, 3, 4), 8))
    patches = sliding_window_view(np.pad(x, ((0, 0), (0, 0), (1, 2), (2, 0))), (3, 4), (2, 3))
    patches = patches[:, :, :: strides[0], :: strides[1]]
    parts = zip(np.split(patches, groups, 1), np.split(w, groups), strict=True)
    expected = np.concatenate([np.einsum("nchwij,mcij->nmhw", *part) for part in parts], 1) + bias[:, None, None]
    with running("compiled"):
        result = ops.conv(*map(Tensor.from_numpy, (x, w)), bias, group=groups, pads=[1, 2, 2, 0], strides=strides)
    assert result == Tensor.from_numpy(expected)


@st.composite
def convolutions(draw):
    rng, groups = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, 2))
    lengths = draw(st.lists(st.integers(2, 3), min_size=1, max_size=4))
    kernel = [draw(st.integers(1, length)) for length in lengths]
    bits = draw(st.sampled_from([18, 22, 23, 24]))
    return {
        "X": random_tensor(rng, (2, 2 * groups, *lengths), "fp16x16", bits),
        "W": random_tensor(rng, (2 * groups, 2, *kernel), "fp16x16", bits),
        "B": random_tensor(rng, (2 * groups,), "fp16x16", draw(st.sampled_from([0, 18, 32]))).data,
        "group": groups,
        "pads": [draw(st.integers(0, 1)) for _ in kernel * 2],
        "strides": [draw(st.integers(1, 2)) for _ in kernel],
    }


@given(convolutions(), st.sampled_from([1, 100, 1 << 19]))
def test_conv_by_matrix_products_is_the_plain_conv(arguments, patch_elements):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(convolution, "_LEAST_PRODUCT_TERMS", 0)
        patch.setattr(convolution, "_PATCH_ELEMENTS", patch_elements)
        at_both_speeds(ops.conv, **arguments)


def test_a_channel_can_overflow_where_no_running_total_does():
    x = np.zeros((1, 2, 1, 512), np.int32)
    x[0, 0, 0, 0], x[0, 1, 0, 0], x[0, 1, 0, -1] = 1 - 2**30, 2**30 - 1, 2**30 + 1
    with running("compiled"), pytest.raises(CairoPanic, match="i32_add Overflow"):
        ops.conv(Tensor.from_numpy(x), Tensor.from_numpy(np.ones((99, 2, 1, 512), np.int32)))


def test_huge_work_from_tiny_arguments_is_refused():
    one = Tensor((1, 1, 1, 1), [1], "i32")
    with pytest.raises(ops.TooLarge):
        ops.conv(one, one, pads=[0, 0, 30000, 30000])
    with pytest.raises(ops.TooLarge):
        ops.conv(Tensor((1, 10**5, 0, 10**5), [], "i32"), Tensor((1, 10**5, 0, 1), [], "i32"))


def tensor_of(record):
    f, texts = as_format(record["dtype"]), np.reshape(record["data"], record["shape"])
    if f.native is not None:
        return Tensor.from_raw(texts.astype(np.int64), f)
    return Tensor.from_mag_sign(abs(texts.astype(np.int64)), np.char.startswith(texts, "-"), f)


def mnist(x, weights):
    yield (x := ops.linear(x, weights["fc1_weights"], weights["fc1_bias"]))
    yield (x := ops.relu(x))
    yield (x := ops.linear(x, weights["fc2_weights"], weights["fc2_bias"]))
    yield ops.argmax(x, 0)


def tic_tac_toe(x, weights):
    for layer in (1, 2, 3):
        yield (x := x @ weights[f"dense_{layer}_matmul"])
        yield (x := x + weights[f"dense_{layer}_biasadd"])
        if layer < 3:
            yield (x := ops.relu(x))


@needs_public
@pytest.mark.parametrize("speed", ["plain", "compiled"])
@pytest.mark.parametrize("model", [mnist, tic_tac_toe])
def test_a_public_model_matches_after_every_layer(model, speed):
    folder = PUBLIC / model.__name__
    weights = {name: tensor_of(record) for name, record in json.loads((folder / "weights.json").read_text()).items()}
    runs = [json.loads(line) for line in gzip.decompress((folder / "runs.jsonl.gz").read_bytes()).splitlines()]
    assert runs
    for run in runs:
        with running(speed):
            layers = list(model(tensor_of(run["input"]), weights))
        assert layers == [tensor_of(layer) for layer in run["layers"]]
        assert layers[-1] == tensor_of(run["ok"])
