"""Verdicts on whole models."""

import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ops import Tensor
from tests.support import PUBLIC, fpvec, needs_public
from tests.vectors.models.onnx_models import build, mlp, node, onnx
from vectors.bounds import prove
from vectors.bounds.models.calls import enclosed_call, filled_with
from vectors.bounds.subject import OutOfTime, time_limit
from vectors.models import Model, read_inputs

LAYERS = ["Gemm", "Gemm", "Relu", "Sigmoid", "Tanh", "Softmax", "Exp", "Sqrt", "Abs", "Square", "Residual", "Norm"]


def network(layers, seed, width):
    rng, nodes, weights, last = np.random.default_rng(seed), [], {}, "x"
    for number, layer in enumerate(layers):
        out, w, b = "y" if number == len(layers) - 1 else f"v{number}", f"w{number}", f"b{number}"
        weights[w] = rng.normal(0, 2, (width, width) if layer == "Gemm" else width).astype("f")
        weights[b] = rng.normal(0, 1, width).astype("f")
        special = {
            "Gemm": ("Gemm", f"{last}, {w}, {b}"),
            "Square": ("Mul", f"{last}, {last}"),
            "Residual": ("Sub", f"{last}, x"),
            "Norm": ("LayerNormalization", f"{last}, {w}, {b}"),
        }
        nodes.append(node(*special.get(layer, (layer, last)), out))
        last = out
    return build(nodes, {"x": ["N", width]}, weights=weights)


@pytest.mark.slow
def test_no_random_model_is_wrongly_called_safe():
    verdicts = []

    @settings(max_examples=40)
    @given(
        st.lists(st.sampled_from(LAYERS), min_size=1, max_size=4),
        st.integers(0, 99),
        st.integers(-6 << 16, 6 << 16),
        st.sampled_from([30, 1 << 12, 3 << 16]),
        st.booleans(),
    )
    def check(layers, seed, low, size, guard):
        model, rng = Model(network(layers, seed, 2), guard=guard), np.random.default_rng(0)
        found = prove(model, {"x": (low / 65536, (low + size) / 65536)}, seconds=2)
        raw = np.array(list(product(range(31), repeat=2))) if size == 30 else rng.integers(0, size + 1, (500, 2))
        results = list(model.run_all((low + raw) / 65536))
        verdicts.append(found.verdict)
        if found.ok:
            assert not any(result.panic for result in results)
            codes = np.array([result.ok.codes.ravel() for result in results])
            assert np.all((np.array(found.proved)[:, 0] <= codes) & (codes <= np.array(found.proved)[:, 1]))
        elif size == 30 and not low <= 0 <= low + size:
            assert found.verdict == "undecided" or any(result.panic for result in results)

    check()
    assert verdicts.count("safe") >= 10 and "panics" in verdicts


@pytest.mark.slow
def test_a_panic_at_one_corner_of_many_is_climbed_to(tmp_path):
    signs = np.random.default_rng(0).choice([-1, 1], (48, 1)).astype("f")
    weights = {"w": signs * 11.2 / (signs > 0).sum() * (1 - 0.5 * (signs < 0))}
    weights["w"] = weights["w"].astype("f")
    model = Model(build([node("MatMul", "x, w", "z"), node("Exp", "z", "y")], {"x": ["N", 48]}, weights=weights))
    found = prove(model, {"x": (0, 1)})
    assert found.verdict == "panics" and "Exp" in found.problem
    (tmp_path / "case.json").write_text(json.dumps(found.case))
    (replayed,) = model.run_all(read_inputs(model.inputs, str(tmp_path / "case.json")))
    assert replayed.panic.message == found.case["panic"]
    assert prove(model, {"x": (0, 0.98)}).ok


def test_a_partial_sum_that_overflows_counts_though_the_total_fits():
    weights = {"w": np.array([[40000], [40000], [-40000], [-40000]], "f")}
    model = Model(build([node("MatMul", "x, w", "y")], {"x": ["N", 4]}, weights=weights))
    assert prove(model, {"x": (0.9, 1)}).case["panic"] == "u32_add Overflow"
    assert prove(model, {"x": (0.7, 0.8)}).ok


@pytest.mark.slow
def test_a_call_without_a_rule_is_named():
    model = Model(build([node("ReduceProd", "x", "y")], {"x": [1, 3]}))
    found = prove(model, {"x": (0, 1)})
    assert found.verdict == "undecided" and "tensor.reduce_prod: there is no rule" in found.problem


def test_an_input_that_is_refused_leaves_the_box_undecided():
    found = prove(Model(build([node("ReduceMin", "x", "y")], {"x": [1, 3]})), {"x": (0, 60000)})
    assert found.verdict == "undecided" and "has no answer for an input" in found.problem


def test_a_text_input_spans_its_categories_and_the_unknown_one():
    encoder = node("ai.onnx.ml.LabelEncoder", "x", "y", keys_strings=["a", "b"], values_floats=[1.0, 5.0])
    found = prove(Model(build([encoder], {"x": (object, ["N"])})))
    assert found.title.endswith("x -1 to 1") and (found.lowest, found.highest) == (["0"], ["5"])


def test_the_time_limit_ends_the_enclosure_of_one_call():
    span = filled_with(Tensor.from_float([0], "fp16x16"), 0, 99)
    with time_limit(-1), pytest.raises(OutOfTime):
        enclosed_call("tensor.tanh", span.low.dtype, span)


def test_rows_give_the_box_that_holds_them(tmp_path):
    graph, weights = mlp((2, 1))
    onnx.save(graph, tmp_path / "net.onnx")
    (tmp_path / "rows.csv").write_text("a,b\n1,5\n3,-2\n")
    run = fpvec("bounds", "net.onnx", "--input", "rows.csv", "--json", cwd=tmp_path)
    found, corners = json.loads(run.stdout), np.array(list(product([1, 3], [-2, 5]))) @ weights["w1"].T + weights["b1"]
    assert run.returncode == 0 and found["subject"].startswith("net.onnx fp16x16, the box of the rows")
    assert np.allclose(
        np.array([found["lowest"], found["highest"]], float).ravel(), [corners.min(), corners.max()], 0, 1e-3
    )


@needs_public
@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "verdict"),
    [("pytorch/cnn.onnx", "safe"), ("pytorch/lstm.onnx", "panics"), ("classical/forest_wine/model.onnx", "safe")],
)
def test_real_exports(path, verdict):
    model = Model(PUBLIC / path)
    assert prove(model, {model.inputs[0].name: (0, 1)}, seconds=100).verdict == verdict


@needs_public
@pytest.mark.slow
@pytest.mark.parametrize("name", ["lstm", "transformer", "transformer_torchscript", "towers_qdq", "branches_qoperator"])
def test_guarded_exports_are_safe(name):
    assert prove(Model(PUBLIC / "pytorch" / f"{name}.onnx", guard=True), {"x": (0, 1)}, seconds=100).ok
