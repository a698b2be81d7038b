"""Whole models: against Orion's recordings, the operators called by hand, and onnxruntime."""

import gzip
import json
import os
import pickle
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ops
import vectors
from fixedpoint import CairoPanic, FP16x16, Unsupported
from ops import Tensor
from tests.support import PUBLIC, ROOT, fpvec, needs_public
from tests.vectors.models.onnx_models import build, mlp, node, onnx, onnxruntime_outputs, reals
from vectors import BadInput
from vectors.cases.codec import decode_tensor
from vectors.models import Model, UnsupportedNodes, cases_of, explain, plot_report, read_inputs, save_cases

f32, i8 = np.float32, np.int8
MLP, WEIGHTS = mlp()
ROWS = np.random.default_rng(2).normal(size=(40, 4)).astype(f32)
HUGE = 65000 * np.sign(WEIGHTS["w1"][0])


def fixed(array, dtype="fp16x16", rounding="truncate"):
    return Tensor.from_float(array, dtype, rounding)


def mlp_by_hand(x, dtype="fp16x16", rounding="truncate"):
    w = {name: fixed(array, dtype, rounding) for name, array in WEIGHTS.items()}
    one = fixed([1], dtype)[0]
    hidden = ops.relu(ops.gemm(fixed(x, dtype, rounding), w["w1"], w["b1"], one, one, False, True))
    return ops.gemm(hidden, w["w2"], w["b2"], one, one, False, True)


@pytest.fixture
def folder(tmp_path):
    onnx.save(MLP, tmp_path / "mlp.onnx")
    np.save(tmp_path / "x.npy", [ROWS[0], HUGE, ROWS[1]])
    return tmp_path


@needs_public
def test_tic_tac_toe_gives_orions_bits_after_every_node():
    path = PUBLIC / "tic_tac_toe"
    runs = list(map(json.loads, gzip.decompress((path / "runs.jsonl.gz").read_bytes()).splitlines()))
    boards = "".join(json.dumps(run["input"]) + "\n" for run in runs)
    printed = fpvec("run", path / "model.onnx", "--rounding", "nearest", "--json", stdin=boards).stdout
    assert list(map(json.loads, printed.splitlines())) == [{"ok": run["ok"]} for run in runs]

    model = Model(path / "model.onnx", rounding="nearest")
    cases = cases_of(model, read_inputs(model.inputs, path / "runs.jsonl.gz"))
    assert [case.ok for case in cases] == [layer for run in runs for layer in run["layers"]]
    assert len(runs) == 100


@pytest.mark.parametrize("rounding", ["truncate", "nearest"])
@pytest.mark.parametrize(
    ("dtype", "error"), [("fp16x16", 3e-4), ("fp8x23", 3e-6), ("fp32x32", 1e-6), ("fp64x64", 1e-6)]
)
def test_an_mlp(dtype, error, rounding):
    model = Model(MLP, dtype, rounding)
    outputs = [result.ok for result in model.run_all(ROWS)]
    assert outputs == [mlp_by_hand(row, dtype, rounding) for row in ROWS]
    assert model.run(ROWS[:5]) == mlp_by_hand(ROWS[:5], dtype, rounding)
    (expected,) = onnxruntime_outputs(MLP, {"x": ROWS})
    np.testing.assert_allclose([output.to_float() for output in outputs], expected, rtol=0, atol=error)


def test_a_convolutional_net():
    w = {"k": reals(3, 1, 3, 3) / 3, "kb": reals(3) / 7, "w": reals(5, 27) / 9, "b": reals(5) / 7}
    nodes = [
        node("Conv", "x, k, kb", "conv", pads=[1, 1, 1, 1], strides=[2, 2]),
        node("Relu", "conv", "relu"),
        node("Flatten", "relu", "flat"),
        node("Gemm", "flat, w, b", "dense", transB=1),
        node("Softmax", "dense", "y", axis=1),
    ]
    graph, images = build(nodes, {"x": ["N", 1, 6, 6]}, weights=w), reals(6, 1, 6, 6) / 3
    model, one = Model(graph), FP16x16.from_int(1)
    (expected,) = onnxruntime_outputs(graph, {"x": images})
    for image, result, scores in zip(images, model.run_all(images), expected, strict=True):
        conv = ops.conv(fixed(image[None]), fixed(w["k"]), fixed(w["kb"]).data, pads=[1, 1, 1, 1], strides=[2, 2])
        dense = ops.gemm(ops.flatten(ops.relu(conv), 1), fixed(w["w"]), fixed(w["b"]), one, one, False, True)
        assert result.ok == ops.softmax(dense, 1)[0] == model.run(image.ravel())
        np.testing.assert_allclose(result.ok.to_float(), scores, rtol=0, atol=3e-4)


def test_a_quantized_net_with_two_branches():
    w = {"w": (reals(4, 3) * 20).astype(i8), "zero": i8(0), "zx": i8(3), "zy": i8(-5)}
    w |= {"sx": f32(1 / 32), "sw": f32(1 / 64), "sa": f32(0.05), "sy": f32(0.06)}
    nodes = [
        node("QuantizeLinear", "x, sx, zx", "q"),
        node("QLinearMatMul", "q, sx, zx, w, sw, zero, sa, zero", "left"),
        node("com.microsoft.QLinearLeakyRelu", "q, sx, zx, sx, zx", "right", alpha=0.25),
        node("com.microsoft.QLinearConcat", "sy, zy, left, sa, zero, right, sx, zx", "joined", axis=-1),
        node("DequantizeLinear", "joined, sy, zy", "y"),
    ]
    graph = build(nodes, {"x": ["N", 4]}, weights=w)
    sx, sw, sa, sy, zero, zx, zy = (fixed([w[name]]) for name in ("sx", "sw", "sa", "sy", "zero", "zx", "zy"))
    (expected,) = onnxruntime_outputs(graph, {"x": ROWS})
    for row, result, true in zip(ROWS, Model(graph).run_all(ROWS[:, None]), expected, strict=True):
        q = ops.quantize_linear(fixed([row]), sx, zx)
        left = ops.qlinear_matmul(q, sx, zx, Tensor.from_numpy(w["w"]), sw, zero, sa, zero)
        right = ops.qlinear_leakyrelu(q, sx, zx, FP16x16.from_float(0.25))
        joined = ops.qlinear_concat([left, right], [sa, sx], [zero, zx], sy, zy, 1)
        assert result.ok == ops.dequantize_linear(joined, sy, zy)
        # Orion truncates at each of three stages where onnxruntime rounds: three steps of the output in all.
        np.testing.assert_allclose(result.ok.to_float()[0], true, rtol=0, atol=3.01 * w["sy"])


def test_a_classifier_as_skl2onnx_writes_it():
    w = {"w": reals(4, 3), "b": reals(1, 3), "classes": np.int32([10, 20, 30]), "flat": np.int64([-1])}
    nodes = [
        node("Cast", "x", "cast", to=onnx.TensorProto.FLOAT),
        node("MatMul", "cast, w", "product"),
        node("Add", "product, b", "sum"),
        node("Softmax", "sum", "probabilities"),
        node("ArgMax", "probabilities", "best", axis=1),
        node("ai.onnx.ml.ArrayFeatureExtractor", "classes, best", "chosen"),
        node("Reshape", "chosen, flat", "labels"),
        node("Cast", "labels", "label", to=onnx.TensorProto.INT64),
    ]
    graph = build(nodes, {"x": ["N", 4]}, "label probabilities", w)
    model, (labels, _) = Model(graph), onnxruntime_outputs(graph, {"x": ROWS / 4})
    assert [result.ok[0].data[0] for result in model.run_all(ROWS / 4)] == labels.tolist()
    report = explain(model, ROWS / 4, types=())
    assert (report.layers[-1].max_error, report.types[0].same_argmax) == (None, 1)


def test_inputs_that_panic_leave_the_rest_as_they_are_alone():
    model, rows = Model(MLP), np.tile(ROWS, (30, 1))
    rows[[0, 7, 8, 1023, 1199]] = HUGE
    results = list(model.run_all(rows))
    assert [number for number, result in enumerate(results) if result.panic] == [0, 7, 8, 1023, 1199]
    assert all(result.ok == mlp_by_hand(row) for row, result in zip(rows, results, strict=True) if not result.panic)
    with pytest.raises(CairoPanic) as by_hand:
        mlp_by_hand(HUGE)
    assert (results[8].node, str(results[8].panic)) == ("fc1", str(by_hand.value))
    with pytest.raises(CairoPanic, match="at node 'fc1'"):
        model.run(HUGE)


def test_a_tensor_without_its_batch_goes_to_orion_as_it_is():
    """Orion stretches a factor of shape [1] over a vector, and not over a matrix."""
    model = Model(build([node("Mul", "x, k", "y")], {"x": ["N", 3]}, weights={"k": f32([2])}), literal=True)
    bare, _, whole = model.run_all([[1, 2, 3], [1, 2, 3], [[1, 2, 3]]])
    assert (bare.ok, whole.panic.message) == (fixed([2, 4, 6]), "Index out of bounds")


def test_a_softmax_along_the_last_axis_needs_no_batch_either():
    nodes = [node("Mul", "x, k", "scaled"), node("Softmax", "scaled", "y", axis=-1)]
    model = Model(build(nodes, {"x": ["N", 3]}, weights={"k": f32([2])}))
    assert [result.ok for result in model.run_all([[1, 2, 3]] * 2)] == [ops.softmax(fixed([2, 4, 6]))] * 2


def test_a_panic_in_the_weights_is_every_inputs():
    nodes = [node("DequantizeLinear", "q, scale", "w"), node("Add", "x, w", "y")]
    graph = build(nodes, {"x": [2]}, weights={"q": i8([1, -128]), "scale": f32(0.5)})
    assert Model(graph).run([0, 0]).to_float().tolist() == [0.5, -64]
    results = Model(graph, literal=True).run_all([[0, 0]] * 2)
    assert [(r.node, r.panic.message) for r in results] == [("w", "i8_mul Overflow")] * 2


def test_several_inputs_and_outputs():
    model = Model(build([node("Add", "a, b", "sum"), node("Sub", "a, b", "less")], {"a": [2], "b": [2]}, "sum less"))
    assert model.run({"b": [1, 1], "a": [3, 4]}) == model.run([[3, 4], fixed([1, 1])]) == [fixed([4, 5]), fixed([2, 3])]
    with pytest.raises(BadInput, match="'a' and 'b'"):
        model.run({"a": [3, 4]})


def test_shapes_that_are_left_open_follow_the_input():
    model = Model(build([node("Relu", "x", "y")], {"x": ["N", "length"]}))
    assert [result.ok.shape for result in model.run_all([[[1, 2]], [1, 2, 3], [[1], [2]]])] == [(1, 2), (3,), (2, 1)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([1, 2, 3], r"input 2: the model's input 'x' has shape \[any, 4\], and this has \[3\]"),
        (["1", "2", "3", "4"], "input 2: expected real numbers"),
        (fixed(ROWS[0], "fp8x23"), "input 2: the model takes fp16x16, and this tensor is fp8x23"),
    ],
)
def test_a_bad_input_is_named_after_the_results_before_it(given, message):
    results = Model(MLP).run_all([ROWS[0], given])
    assert next(results).ok == mlp_by_hand(ROWS[0])
    with pytest.raises(BadInput, match=message):
        next(results)


@pytest.mark.parametrize(
    ("number", "text"), [(1e9, "1000000000.0 does not fit fp16x16"), (np.nan, "a value is missing")]
)
def test_an_input_that_does_not_fit_the_type_is_refused_alone(number, text):
    model, rows = Model(MLP), ROWS[:3].astype(np.float64)
    rows[1, 2] = number
    first, second, third = model.run_all(rows)
    assert (first.ok, second.ok, third.ok) == (mlp_by_hand(rows[0]), None, mlp_by_hand(rows[2]))
    assert (second.refused.place, second.refused.problem[: len(text)]) == ("input 2", text)
    with pytest.raises(BadInput, match=text):
        model.run(rows[1])
    assert list(cases_of(model, rows)) == list(cases_of(model, rows[::2]))
    (figures,) = explain(model, rows, types=()).types
    assert (figures.inputs, figures.refused) == (3, 1)


def test_an_integer_type_takes_whole_numbers():
    nodes = [node("Gemm", "x, w, b", "dense", transB=1), node("Relu", "dense", "y")]
    model = Model(build(nodes, {"x": ["N", 2]}, weights={"w": f32([[1, 2], [3, -4]]), "b": f32([5, 0])}), "i32")
    assert model.run([1, 1]) == model.run(Tensor((2,), [1, 1], "i32")) == Tensor((2,), [8, 0], "i32")
    assert {figures.max_error for figures in explain(model, [Tensor((2,), [1, 1], "i32")]).types} == {0}
    with pytest.raises(UnsupportedNodes, match="holds whole numbers"):
        Model(MLP, "i32")


def test_the_report_has_the_figures_of_each_layer():
    report = explain(Model(MLP), [*ROWS, HUGE, HUGE])
    assert [(layer.node, layer.panics) for layer in report.layers] == [("x", 0), ("fc1", 2), ("relu1", 0), ("y", 0)]
    got = np.array([mlp_by_hand(row).to_float() for row in ROWS])
    errors, last = np.abs(got - onnxruntime_outputs(MLP, {"x": ROWS})[0]), report.layers[-1]
    assert (last.low, last.high) == (got.min(), got.max())
    assert last.headroom_bits == pytest.approx(16 - np.log2(np.abs(got).max()))
    assert (last.max_error, last.mean_error) == pytest.approx((errors.max(), errors.mean()), abs=3e-7)
    assert report.layers[1].headroom_bits < 0
    first = report.first_panic
    assert (first.input, first.node, first.element, first.message) == (41, "fc1", (0, 0), "u32_add Overflow")


@pytest.mark.parametrize("convert", [np.asarray, fixed])
def test_the_report_compares_the_types(convert):
    types = {figures.dtype: figures for figures in explain(Model(MLP), map(convert, [*ROWS, HUGE])).types}
    assert {name: (figures.inputs, figures.panics, figures.refused) for name, figures in types.items()} == {
        "fp8x23": (41, 0, 1),
        "fp16x16": (41, 1, 0),
        "fp32x32": (41, 0, 0),
        "fp64x64": (41, 0, 0),
    }
    assert types["fp64x64"].max_error < types["fp8x23"].max_error < types["fp16x16"].max_error
    assert types["fp8x23"].same_argmax == types["fp16x16"].same_argmax == 40 / 41


def test_the_report_runs_every_input_in_the_widest_type_too():
    rows = np.zeros((260, 64))
    rows[-1] = 1e19
    widest, _ = explain(Model(mlp((64, 64))[0]), rows, types=["fp64x64"]).types
    assert (widest.inputs, widest.panics) == (260, 1)


def test_the_report_names_a_type_that_the_weights_do_not_fit(tmp_path):
    graph = build([node("Mul", "x, k", "$y\x1b")], {"x": [1]}, "$y\x1b", {"k": f32([1000])})
    report = explain(Model(graph), [[0.5]])
    assert "fp8x23: 1 unsupported node" in str(report)
    assert "\x1b" not in str(report)
    pytest.importorskip("matplotlib")
    plot_report(report, tmp_path / "plot.png")


def test_the_command_prints_a_line_for_each_input(folder):
    run = fpvec("run", "mlp.onnx", "--input", "x.npy", "--json", cwd=folder)
    first, second, third = map(json.loads, run.stdout.splitlines())
    assert (run.returncode, run.stderr, second) == (0, "", {"panic": "u32_add Overflow"})
    assert [decode_tensor(line["ok"]) for line in (first, third)] == list(map(mlp_by_hand, ROWS[:2]))


def test_the_command_runs_past_a_refused_input_and_then_fails(folder):
    run = fpvec("run", "mlp.onnx", "--json", cwd=folder, stdin="1,2,3,4\n1,2,3,1e9\n1,2,3,4\n")
    first, second, third = map(json.loads, run.stdout.splitlines())
    assert (run.returncode, list(first), third) == (2, ["ok"], first)
    assert run.stderr == f"fpvec: {second['refused']} (refused: 1 of 3 inputs)\n"
    assert second["refused"].startswith("standard input:2: 1000000000.0 does not fit")


def test_the_command_notes_a_departure_from_onnx(tmp_path):
    onnx.save(build([node("MatMul", "x, x", "y")], {"x": [1, 2, 2]}), tmp_path / "m.onnx")
    run = fpvec("run", tmp_path / "m.onnx", "--json", "--literal", stdin="1,2,3,4\n")
    assert (run.returncode, json.loads(run.stdout)) == (0, {"panic": "supports only 1D and 2D matmul"})
    assert run.stderr.startswith("fpvec: note: MatMul 'y' departs from ONNX")


@pytest.mark.slow
def test_the_command_notes_a_departure_that_an_input_brings_about(tmp_path):
    onnx.save(build([node("Sigmoid", "x", "y")], {"x": [1]}), tmp_path / "m.onnx")
    calm, far = (fpvec("run", tmp_path / "m.onnx", stdin=rows).stderr for rows in ("1\n", "1\n12\n-12\n"))
    assert (calm, far.count("fpvec: note: Sigmoid 'y' departs from ONNX")) == ("", 1)


@pytest.mark.slow
def test_the_command_reports_plots_and_saves(folder):
    pytest.importorskip("matplotlib")
    command = "run", "mlp.onnx", "--input", "x.npy", "--report", "--json", "--plot", "p.png", "--save", "run.json"
    assert json.loads(fpvec(*command, cwd=folder).stdout)["first_panic"]["place"] == "x.npy, row 2"
    assert (folder / "p.png").read_bytes().startswith(b"\x89PNG")
    cases = list(vectors.load(folder / "run.json"))
    whole = ["Node0_fc1", "Node1_relu1", "Node2_y"]
    assert [case.flags[0] for case in cases] == [*whole, "Node0_fc1", *whole]
    assert cases[3].panic == "u32_add Overflow"
    assert (cases[0].args["alpha"], cases[0].args["beta"], cases[0].args["transB"]) == ("65536", "65536", True)
    assert vectors.check(cases).ok


def test_saving_replaces_only_an_earlier_run(tmp_path):
    model, path = Model(MLP), tmp_path / "run.json"
    assert [save_cases(model, ROWS[:count], path) for count in (1, 2)] == [3, 6]
    path.write_text(edited := path.read_text().replace('"ok":{"dtype":"fp16x16"', '"ok":{"dtype":"fp8x23"', 1))
    with pytest.raises(BadInput, match="--force"):
        save_cases(model, ROWS[:1], path)
    assert path.read_text() == edited


def test_saving_compresses_where_the_name_says_so(tmp_path):
    for name in ("run.json", "run.json.gz"):
        assert [save_cases(Model(MLP), ROWS[:count], tmp_path / name) for count in (1, 2)] == [3, 6]
    assert gzip.decompress((tmp_path / "run.json.gz").read_bytes()) == (tmp_path / "run.json").read_bytes()


def test_saving_refuses_to_fill_the_disk(tmp_path):
    with pytest.raises(BadInput, match="save fewer inputs"):
        save_cases(Model(mlp((500, 500))[0]), np.zeros((1000, 500)), tmp_path / "run.json")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("results_too", [False, True])
def test_a_terminal_shows_progress(folder, results_too):
    ours, theirs = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "vectors", "run", "mlp.onnx", "--input", "x.npy"]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "TERM": "xterm"}
    stdout = theirs if results_too else subprocess.DEVNULL
    subprocess.run(command, cwd=folder, env=environment, stdout=stdout, stderr=theirs, check=True)
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", 0) as terminal:  # Linux ends a terminal's output with an error
        while block := terminal.read(1 << 16):
            shown += block
    during, bar, after = shown.rpartition(b"3/3")
    assert (bar, b"panic" in during, b"panic" in after) == (b"3/3", False, results_too)


def test_unsupported_nodes_stop_the_command_in_one_line(tmp_path):
    onnx.save(build([node("Hardmax", "x", "a"), node("Atanh", "a", "y")], {"x": [2]}), tmp_path / "m.onnx")
    run = fpvec("run", tmp_path / "m.onnx", stdin="1,2\n")
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert "Hardmax 'a'" in run.stderr
    assert "Atanh 'y'" in run.stderr
    assert pickle.loads(pickle.dumps(UnsupportedNodes([("Elu", "a", "why")]))).nodes == [("Elu", "a", "why")]


def external(folder, location, *, in_attribute=False, **entries):
    """A model that adds two floats from another file."""
    tensor = onnx.TensorProto(name="w", data_type=1, dims=[2], data_location=onnx.TensorProto.EXTERNAL)
    for key, value in ({"location": location} | entries).items():
        tensor.external_data.add(key=key, value=str(value))
    graph = build([node("Constant", "", "w", value=tensor)] * in_attribute + [node("Add", "x, w", "y")], {"x": [2]})
    graph.graph.initializer.extend([] if in_attribute else [tensor])
    (folder / "m.onnx").write_bytes(graph.SerializeToString())
    return folder / "m.onnx"


@pytest.mark.parametrize("in_attribute", [False, True])
def test_external_data_stays_in_the_models_folder(tmp_path, in_attribute):
    inside = tmp_path / "model"
    (inside / "data").mkdir(parents=True)
    for path in (inside / "data" / "w.bin", tmp_path / "other.bin"):
        f32([9, 1, 2]).tofile(path)
    (inside / "link.bin").symlink_to(tmp_path / "other.bin")
    (inside / "up").symlink_to(tmp_path)
    assert Model(external(inside, "data/w.bin", in_attribute=in_attribute, offset=4)).run([0, 0]) == fixed([1, 2])
    for location in ("../other.bin", tmp_path / "other.bin", "link.bin", "up/other.bin", "data/../../other.bin"):
        with pytest.raises(BadInput, match="outside the folder"):
            Model(external(inside, location, in_attribute=in_attribute))
    for entries in ({"offset": 8}, {"offset": -1}, {"length": 10**12}):
        with pytest.raises(BadInput, match="does not hold"):
            Model(external(inside, "data/w.bin", in_attribute=in_attribute, **entries))
    with pytest.raises(BadInput, match="give the model's path"):
        Model(onnx.load(external(inside, "data/w.bin", in_attribute=in_attribute), load_external_data=False))


@pytest.mark.parametrize(
    ("nodes", "shape"),
    [
        ([node("Relu", "x", "y")], [10**9, 10**9]),
        ([node("ConstantOfShape", "big", "y")], [1]),
        ([node("Expand", "one, big", "y")], [1]),
        ([node("Range", "one, far, one", "y")], [1]),
        ([node("Transpose", "x", "t"), node("Add", "x, t", "y")], [1, 10**5]),
        ([node("Concat", f"{'x' * n}, {'x' * n}", "x" * (n + 1), axis=0) for n in range(1, 40)], [1]),
    ],
)
def test_a_small_model_cannot_ask_for_much_memory(nodes, shape):
    weights = {"big": np.int64([10**6, 10**6]), "one": np.int64(1), "far": np.int64(10**12)}
    with pytest.raises((BadInput, UnsupportedNodes), match="past the limit"):
        Model(build(nodes, {"x": shape}, weights=weights))


def test_nor_can_a_shape_that_depends_on_the_data():
    graph = build([node("Range", "x, far, step", "y")], {"x": []}, weights={"far": f32(60000), "step": f32(2**-16)})
    with pytest.raises(ValueError, match="past the limit"):
        Model(graph).run(0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
        (MLP.SerializeToString()[:200], "cut off"),
        (build([node("Relu", "x", "y")], {"x": [1]}, opset=6).SerializeToString(), "opset is 6"),
        (build([node("Relu", "y", "y")], {"x": [1]}).SerializeToString(), "nothing before it makes"),
    ],
)
def test_a_bad_model_is_refused(tmp_path, content, message):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(BadInput, match=message):
        Model(tmp_path / "m.onnx")


@given(st.lists(st.tuples(st.integers(0, MLP.ByteSize() - 1), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_model_runs_or_is_refused(tmp_path_factory, changes):
    content = bytearray(MLP.SerializeToString())
    for place, byte in changes:
        content[place] = byte
    (path := tmp_path_factory.getbasetemp() / "damaged.onnx").write_bytes(content)
    with suppress(BadInput, Unsupported):
        assert len(list(Model(path).run_all(ROWS[:2]))) == 2


def test_an_input_that_gets_no_answer_makes_the_status_2(tmp_path):
    graph = build([node("GatherND", "w, x", "y")], {"x": (np.int64, [1, 1])}, weights={"w": reals(3, 2)})
    onnx.save(graph, tmp_path / "net.onnx")
    run = fpvec("run", "net.onnx", stdin="[[1]]\n[[-1]]\n", cwd=tmp_path)
    assert run.stdout.splitlines()[1].startswith("unsupported")
    assert run.returncode == 2 and "1 of 2 inputs" in run.stderr
