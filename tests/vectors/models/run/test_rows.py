"""Every input that `run` is given counts: rows that the model mixes, fields that name its weights, and refusals."""

import json

import numpy as np
import pytest

from tests.support import PUBLIC, fpvec, needs_public
from tests.vectors.models.onnx_models import build, mlp, node, onnx, onnxruntime_outputs, reals
from vectors import BadInput
from vectors.models import Model, explain, read_inputs

ROWS = [[1, 2], [3, 2], [0, 0]]
WEIGHTS = {
    "w": reals(2, 2),
    "pair": reals(2),
    "three": reals(3, 2),
    "off_on": np.float32([0, 1]),
    "depth": np.int64(2),
    "pe": np.float32([[0, 0], [10, 10], [20, 20]]),
    "long_pe": np.repeat(np.arange(200, dtype="f") // 100, 2).reshape(200, 2),
    "thousand": np.int64(1000),
    "huge": np.float32(1e4),
    "below": np.int64(-20),
    "shift": np.int64([1, 0, -1, 0]),
    "ones": np.int64([1, 1]),
    "twice": np.int64([2, 1]),
    "stretch": np.float32([2, 1]),
    "steps": np.int64([-1, 2, 1]),
    "flat": np.int64([-1, 1]),
    "time_first": np.int64([2, -1, 1]),
    "w1": reals(1, 1),
    "gate": reals(1, 2, 2),
    "column_gate": reals(1, 2, 1),
    "first": np.int64(0),
    "second": np.int64(1),
    **{name: np.int64(value) for name, value in {"zero": [0], "one": [1], "many": [50], "rest": [-1]}.items()},
    **{name: np.int64(value) for name, value in {"across": [2, -1], "down": [-1, 2], "single": [1, 2]}.items()},
}
BATCH_SIZE = [node("Shape", "x", "shape"), node("Gather", "shape, zero", "n")]
LENGTH = [node("Shape", "x", "shape"), node("Gather", "shape, first", "length")]
POSITIONS = [*LENGTH, node("Range", "first, length, second", "range")]
COLUMN = [*POSITIONS, node("Unsqueeze", "range, one", "column")]
EMBEDDED = [node("Cast", "x", "ids", to=7), node("Gather", "three, ids", "e")]
MIXING = {
    "embedded and centred": [*EMBEDDED, node("ReduceMean", "e, zero", "m"), node("Sub", "e, m", "y")],
    "encoded positions": [*BATCH_SIZE, node("Slice", "pe, zero, n, zero", "p"), node("Add", "x, p", "y")],
    "late positions": [*POSITIONS, node("Gather", "long_pe, range", "p"), node("Add", "x, p", "y")],
    "counted": [*COLUMN, node("Cast", "column", "f", to=1), node("Add", "x, f", "y")],
    "masked from row 1000": [*COLUMN, node("Less", "column, thousand", "m"), node("Where", "m, x, pair", "y")],
    "hidden by a threshold": [node("CumSum", "x, first", "s"), node("Greater", "s, huge", "y")],
    "after a threshold": [node("Sub", "x, huge", "d"), node("Relu", "d", "r"), node("CumSum", "r, first", "y")],
    "after a root": [node("Sub", "x, huge", "d"), node("Sqrt", "d", "r"), node("CumSum", "r, first", "y")],
    "counting one token": [
        node("Equal", "x, huge", "e"),
        node("Cast", "e", "c", to=7),
        node("CumSum", "c, first", "y"),
    ],
    "a late triangle": [node("Trilu", "x, below", "y")],
    "the first row": [node("Gather", "x, zero", "g"), node("Sub", "x, g", "y")],
    "reversed": [*POSITIONS, node("Sub", "rest, range", "back"), node("Gather", "x, back", "y")],
    "delayed": [node("Pad", "x, shift", "y")],
    "tiled": [node("Tile", "x, twice", "y")],
    "stretched": [node("Resize", "x, , stretch", "y", mode="linear")],
    "greatest": [node("ReduceMax", "x, zero", "m"), node("Sub", "x, m", "y")],
    "recurrent": [node("Unsqueeze", "x, one", "u"), node("RNN", "u, gate, gate", "y", hidden_size=2)],
    "a sum for three": [node("Add", "x, three", "s"), node("ReduceSum", "s, zero", "y")],
    "softmax": [node("Softmax", "x", "y", axis=0)],
    "softmax from the end": [node("Softmax", "x", "y", axis=-2)],
    "softmax of the transpose": [node("Transpose", "x", "t"), node("Softmax", "t", "s"), node("Transpose", "s", "y")],
    "mean": [node("ReduceMean", "x, zero", "y")],
    "centred": [node("ReduceMean", "x, zero", "m"), node("Sub", "x, m", "y")],
    "running sum": [node("CumSum", "x, first", "y")],
    "attention": [node("Transpose", "x", "t"), node("MatMul", "x, t", "a"), node("MatMul", "a, x", "y")],
    "the first rows": [node("Slice", "x, zero, many, zero", "y")],
    "doubled": [node("Concat", "x, x", "y", axis=0)],
    "triangle": [node("Trilu", "x", "y")],
    "shuffled": [node("Reshape", "x, across", "r"), node("Transpose", "r", "y")],
    "positions": [node("Add", "x, three", "y")],
    "over their number": [*BATCH_SIZE, node("Cast", "n", "f", to=1), node("Div", "x, f", "y")],
}
APART = {
    "attention's layout": [
        node("Reshape", "x, steps", "a"),
        node("Transpose", "a", "b", perm=[1, 0, 2]),
        node("Reshape", "b, flat", "c"),
        node("Gemm", "c, w1", "d"),
        node("Reshape", "d, time_first", "e"),
        node("Transpose", "e", "y", perm=[1, 0, 2]),
    ],
    "recurrent": [
        node("Reshape", "x, steps", "a"),
        node("Transpose", "a", "b", perm=[1, 0, 2]),
        node("RNN", "b, column_gate, gate", "all last", hidden_size=2),
        node("Squeeze", "last, zero", "y"),
    ],
    "a depth in a list": [node("ArgMax", "x", "a", axis=1), node("OneHot", "a, many, off_on", "y")],
    "tiled once": [node("Tile", "x, ones", "y")],
    "logarithm": [node("Log", "x", "l"), node("ReduceSum", "l, one", "y")],
    "an empty part": [
        node("Slice", "x, zero, zero, one", "e"),
        node("Relu", "e", "r"),
        node("Concat", "x, r", "y", axis=1),
    ],
    "softmax": [node("Softmax", "x", "y", axis=1)],
    "dense": [node("Gemm", "x, w, pair", "y")],
    "weights first": [node("Transpose", "x", "t"), node("MatMul", "w, t", "p"), node("Transpose", "p", "y")],
    "squeezed": [node("ReduceSum", "x, one", "s"), node("Squeeze", "s", "y")],
    "running sum": [node("CumSum", "x, second", "y")],
    "normalized": [node("LayerNormalization", "x, pair", "y")],
    "a column": [node("Gather", "x, second", "y", axis=1)],
    "one hot": [node("ArgMax", "x", "a", axis=1, keepdims=0), node("OneHot", "a, depth, off_on", "y")],
    "flat and back": [node("Reshape", "x, rest", "r"), node("Relu", "r", "s"), node("Reshape", "s, down", "y")],
    "view": [*BATCH_SIZE, node("Concat", "n, rest", "to", axis=0), node("Reshape", "x, to", "y")],
    "zeros": [node("Shape", "x", "shape"), node("ConstantOfShape", "shape", "z"), node("Add", "x, z", "y")],
    "written for one": [node("Reshape", "x, single", "y")],
}


def graph_of(nodes, **options):
    return build(nodes, {"x": ["T", 2]}, weights=WEIGHTS, **options)


def samples(model, folder, text):
    (folder / "in.txt").write_text(text)
    return list(read_inputs(model.inputs, folder / "in.txt"))


@pytest.mark.parametrize("name", MIXING)
def test_rows_that_the_model_mixes_are_one_input(tmp_path, name):
    (sample,) = samples(Model(graph_of(MIXING[name])), tmp_path, json.dumps(ROWS))
    assert sample.parts[0][0].tolist() == ROWS


@pytest.mark.parametrize("name", APART)
def test_rows_that_it_keeps_apart_are_an_input_each(tmp_path, name):
    found = samples(Model(graph_of(APART[name])), tmp_path, json.dumps(ROWS))
    assert [sample.parts[0][0].tolist() for sample in found] == ROWS


def test_a_column_of_reals_may_hold_indices():
    assert Model(graph_of([*EMBEDDED, node("Flatten", "e", "y")])).inputs[0].has_separate_rows((2,))


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("io.npz", {"a": [1, 2, 3], "b": [4, 5, 6]}, ["[4.0]", "[10.0]", "[18.0]"]),
        ("io.npz", {"a": [1, 2, 3], "b": [4]}, ["[4.0, 8.0, 12.0]"]),
        ("in.csv", "1,4\n2,5\n", ["[4.0]", "[10.0]"]),
        ("in.json", '{"a": 1, "b": 4}\n{"a": [1, 2], "b": [4, 5]}', ["[4.0]", "[4.0, 10.0]"]),
    ],
)
def test_inputs_of_one_number_for_each_row(tmp_path, name, content, lines):
    model, path = Model(build([node("Mul", "a, b", "y")], {"a": ["N"], "b": ["M"]})), tmp_path / name
    if isinstance(content, dict):
        np.savez(path, **content)
    else:
        path.write_text(content)
    assert list(map(str, model.run_all(read_inputs(model.inputs, path)))) == lines


def test_vectors_that_the_model_mixes_are_one_input(tmp_path):
    model = Model(build([node("Mul", "a, b", "p"), node("Softmax", "p", "y")], {"a": ["N"], "b": ["N"]}))
    np.savez(tmp_path / "io.npz", a=[0, 0], b=[1, 2])
    assert list(map(str, model.run_all(read_inputs(model.inputs, tmp_path / "io.npz")))) == ["[0.5, 0.5]"]


def test_an_input_without_rows_does_not_join_those_of_another():
    nodes = [node("Transpose", "w", "t"), node("MatMul", "x, t", "y")]
    assert Model(build(nodes, {"x": ["N", 2], "w": [2, 2]})).inputs[0].has_separate_rows((2,))


def test_positions_are_added_down_the_rows(tmp_path):
    model = Model(graph_of(MIXING["encoded positions"]))
    (result,) = model.run_all(samples(model, tmp_path, "1,2\n3,4\n5,6\n"))
    assert result.ok.to_float().tolist() == [[1, 2], [13, 14], [25, 26]]


def test_the_command_says_when_it_joins_rows(tmp_path):
    onnx.save(graph_of(MIXING["running sum"]), tmp_path / "m.onnx")
    joined, apart = (fpvec("run", "m.onnx", cwd=tmp_path, stdin=text) for text in ("1,2\n3,4\n", "[1,2]\n[3,4]\n"))
    assert joined.stdout == "[[1.0, 2.0], [4.0, 6.0]]\n" and "the rows are one input" in joined.stderr
    assert (apart.stdout, apart.stderr) == ("[1.0, 2.0]\n[3.0, 4.0]\n", "")


@needs_public
@pytest.mark.parametrize("name", ["cnn", "lstm", "towers_qdq", "transformer", "transformer_torchscript"])
def test_the_rows_of_pytorchs_exports_are_separate(tmp_path, name):
    np.save(tmp_path / "x.npy", reals(3, 64))
    assert len(list(read_inputs(Model(PUBLIC / "pytorch" / f"{name}.onnx").inputs, tmp_path / "x.npy"))) == 3


@pytest.mark.parametrize("name", APART)
def test_joined_rows_give_what_each_gives_alone(name):
    model, rows = Model(graph_of(APART[name])), [*ROWS, [60000, -60000], [0.5, -1]]
    alone = [str(result) for row in rows for result in model.run_all([row])]
    assert list(map(str, model.run_all(rows))) == alone
    assert explain(model, rows, ()).inputs == len(rows)


def test_shares_and_the_headline_count_every_input():
    model = Model(build([node("Sigmoid", "x", "y")], {"x": ["N", 2]}))
    report = explain(model, [[0, 1], [0, 20], [0, 20], [0, 1e9]], ())
    assert report.headline.endswith("2 of 4 inputs panic, and 1 of 4 are refused")
    assert report.types[0].same_argmax == 1 / 4
    assert explain(model, [[0, 20]], ()).types[0].same_argmax == 0


@pytest.mark.parametrize(
    ("name", "option", "message"),
    [
        ("x.npy", {"skip_lines": 1}, "--skip-lines"),
        ("x.npy", {"header": True}, "--header"),
        ("x.json", {"header": False}, "--no-header"),
        ("x.json", {"decimal": ","}, "--decimal"),
    ],
)
def test_an_option_that_no_file_can_use_is_refused(tmp_path, name, option, message):
    np.save(tmp_path / "x.npy", ROWS)
    (tmp_path / "x.json").write_text(json.dumps(ROWS))
    with pytest.raises(BadInput, match=message):
        next(read_inputs(Model(graph_of(APART["dense"])).inputs, tmp_path / name, **option))


@pytest.mark.parametrize("options", [["--force"], ["--save", "a.png", "--plot", "a.png"]])
def test_the_command_refuses_an_option_that_would_be_lost(tmp_path, options):
    run = fpvec("run", "m.onnx", *options, cwd=tmp_path)
    assert (run.returncode, run.stderr.split(": ")[1]) == (2, options[0])


@pytest.mark.parametrize(("opset", "axis"), [(18, 0), (11, 0)])
def test_a_softmax_down_the_rows_from_every_kind_of_file(tmp_path, opset, axis):
    graph = graph_of([node("Softmax", "x", "y", axis=axis)], opset=opset)
    model, (expected,) = Model(graph), onnxruntime_outputs(graph, {"x": np.float32(ROWS)})
    np.save(tmp_path / "x.npy", ROWS)
    table, array = samples(model, tmp_path, "a,b\n1,2\n3,2\n0,0\n"), samples(model, tmp_path, json.dumps(ROWS))
    for inputs in (table, array, read_inputs(model.inputs, tmp_path / "x.npy")):
        (result,) = model.run_all(inputs)
        np.testing.assert_allclose(result.ok.to_float(), expected, atol=1e-3)
    assert len(samples(model, tmp_path, f"{ROWS}\n{ROWS}")) == 2


def test_a_column_is_one_vector_where_the_model_works_along_it(tmp_path):
    for op, count in (("Softmax", 1), ("Relu", 3)):
        assert len(samples(Model(build([node(op, "x", "y")], {"x": ["T"]})), tmp_path, "1\n2\n3\n")) == count


@pytest.mark.parametrize(
    ("field", "message"),
    [
        *((name, "has its own value for 'bias'") for name in ("bias", "Bias", "bais")),
        ("scale", "has its own value for 'scale'"),
        *((name, "also gives this input") for name in ("X", "input")),
    ],
)
def test_a_field_that_may_be_an_input_is_refused(tmp_path, field, message):
    nodes = [node("Add", "x, bias", "sum"), node("Mul", "sum, scale", "y")]
    model = Model(build(nodes, {"x": [2], "bias": [2]}, weights={"bias": reals(2), "scale": reals(2)}))
    lines = f'{{"x": [1, 2], "label": 3, "y": [0, 0]}}\n{{"x": [1, 2], "{field}": [5, 5]}}'
    results = model.run_all(samples(model, tmp_path, lines))
    assert next(results).ok == model.run([1, 2])
    with pytest.raises(BadInput, match=f":2: {field}: .*{message}"):
        next(results)


@pytest.mark.slow
@pytest.mark.parametrize("options", [["--report"], ["--report", "--save", "s.json"], ["--save", "s.json"]])
@pytest.mark.parametrize("row", ["1e9,1", "NA,NA"])
def test_a_refused_input_fails_the_command_with_any_option(tmp_path, options, row):
    onnx.save(mlp((2, 2))[0], tmp_path / "m.onnx")
    run = fpvec("run", "m.onnx", *options, cwd=tmp_path, stdin=f"x,y\n{row}\n0.5,1.25\n")
    assert run.returncode == 2
    assert "standard input:2" in run.stderr or "leaves out 1 refused input" in run.stderr


def test_the_command_settles_a_header_and_counts_what_it_passes_over(tmp_path):
    onnx.save(build([node("Relu", "x", "y")], {"x": ["N", 2]}), tmp_path / "m.onnx")
    options = "--header", "--skip-lines", "1", "--decimal", ","
    run = fpvec("run", "m.onnx", *options, cwd=tmp_path, stdin="1;2\n7;8\n;\n1.000,5;2\n")
    assert (run.returncode, run.stdout) == (0, "[1000.5, 2.0]\n")
    assert "passed over 2 rows, such as standard input:" in run.stderr
