"""Tables, frames and archives whose columns have names, text and gaps."""

import json
from collections import namedtuple

import numpy as np
import pytest

from tests.support import fpvec
from tests.vectors.models.onnx_models import build, node, onnx, onnxruntime_outputs
from vectors import BadInput
from vectors.models import Model, encode_input, explain, read_inputs, write_program

COLUMN = ["N", 1]
PIPELINE = build(
    [
        node("ai.onnx.ml.Imputer", "age", "filled", imputed_value_floats=[40.0], replaced_value_float=np.nan),
        node("ai.onnx.ml.OneHotEncoder", "city", "marks", cats_strings=["Oslo", "Rio, BR", "NA"]),
        node("Flatten", "marks", "flat"),
        node("Concat", "filled, net_income, flat", "y", axis=1),
    ],
    {"age": COLUMN, "net_income": COLUMN, "city": (object, COLUMN)},
)
EXPECTED = [[30, 1.5, 0, 1, 0], [40, 2, 0, 0, 1], "a value is missing", [7, 3, 0, 0, 0]]
RECORDS = [
    {"city": "Rio, BR", "net income": 1.5, "age": 30, "id": "a"},
    {"city": "NA", "net income": 2, "age": None, "id": "b"},
    {"city": "Oslo", "net income": None, "age": 5, "id": "c"},
    {"city": "Lima", "net income": 3, "age": 7, "id": "d"},
]
PAIR = build([node("Neg", "x", "y")], {"x": ["N", 2]})


def answers(model, inputs):
    return [r.refused.problem if r.refused else r.ok.to_float().ravel().tolist() for r in model.run_all(inputs)]


def of_text(folder, graph, text, **options):
    (path := folder / "in.csv").write_text(text)
    return answers(model := Model(graph), read_inputs(model.inputs, path, **options))


@pytest.mark.parametrize(
    "text",
    [
        'age,net_income,city\n30,1.5,"Rio, BR"\n,2,NA\n5,,Oslo\n7,3,Lima\n',
        'Export 2024\n,City,Net Income,Age\n0,"Rio, BR",1.5,30\n1,NA,2,\n2,Oslo,null,5\n3,Lima,3,7\n',
        "note;city;age;net income\nv1.2;Rio, BR;30;1,5\n;NA;;2\n;Oslo;5;\n;Lima;7;3\n",
        "age\tnet_income\tcity\n30\t1.5\tRio, BR\n\t2\tNA\n5\t\tOslo\n7\t3\tLima\n",
        '30,1.5,"Rio, BR"\nNaN,2,NA\n5,NA,Oslo\n7,3,Lima\n',
        "\n".join(map(json.dumps, RECORDS)),
    ],
)
def test_columns_by_name_with_text_and_gaps(tmp_path, text):
    assert of_text(tmp_path, PIPELINE, text) == EXPECTED


def test_a_frame_gives_its_rows():
    frame, model = pytest.importorskip("pandas").DataFrame(RECORDS), Model(PIPELINE)
    rows = (row for _, row in frame.iterrows())
    for inputs in (frame, frame.convert_dtypes(), RECORDS, rows):
        assert answers(model, inputs) == EXPECTED
    assert model.unknown_texts == {"city": "input 4"}
    assert model.run(frame[:2]).to_float().tolist() == EXPECTED[:2]
    assert (explain(model, frame, ()).inputs, answers(model, frame[:0])) == (4, [])
    assert answers(Model(PAIR), frame[["age", "net income"]][:1]) == [[-30, -1.5]]


def test_cairo_gets_positions_and_filled_values(tmp_path):
    model = Model(PIPELINE)
    assert encode_input(model, RECORDS[1], "cairo1-run") == "[1 1] [2621440 0] [1 1] [131072 0] [1 1] [2]"
    assert write_program(model, tmp_path / "net", RECORDS[:2]).tests == 2
    assert "positions in ['Oslo', 'Rio, BR', 'NA']" in (tmp_path / "net/src/lib.cairo").read_text()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,a,b\nx,1,2\n", {"drop": "id"}),
        ("x,1,2,yes\n", {"drop": ["1"], "target": "4"}),
        ("a,Label,b\n1,7,2\n", {"target": "label"}),
        (",a,b\n0,1,2\n", {"header": True, "drop": "1"}),
        (",a,b\n0,1,2\n", {}),
        (",a,b\n0,1,2\n", {"drop": "1"}),
        ("\ta\tb\n0\t1\t2\n", {}),
        ("x_1,id,x_0\n2,9,1\n", {}),
    ],
)
def test_a_column_can_be_left_out(tmp_path, text, options):
    assert of_text(tmp_path, PAIR, text, **options) == [[-1, -2]]


@pytest.mark.parametrize(
    ("graph", "text", "options", "message"),
    [
        (PAIR, "a,b,c\n1,2,3\n", {}, "leave out a column with --drop"),
        (PAIR, "a,b,digit\n1,2,3\n", {"target": "digti"}, ":1: --target: .* did you mean 'digit'"),
        (PAIR, "a,b,c\n1,2,3\n1,2\n1,2,3,4\n", {"drop": "c"}, ":3: this row has 2 cells"),
        (PAIR, 'a,c,b\n1,"two\nlines",2\n', {"drop": "c"}, ":2: a quote is not closed"),
        (PAIR, "[1, 2]", {"drop": "c"}, "--drop: this is for one table"),
        (PIPELINE, "age,income,city\n1,2,Oslo\n", {}, ":1: no column is named after the model's input 'net_income'"),
        (PIPELINE, "age,age,net_income,city\n1,1,2,Oslo\n", {}, "2 columns or fields are named 'age'"),
        (PIPELINE, "age,net_income,city\n1,2,Oslo\nold,2,Oslo\n", {}, ":3: column 1, 'age': .* 'old'"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(tmp_path, graph, text, options, message):
    with pytest.raises(BadInput, match=message):
        of_text(tmp_path, graph, text, **options)


def test_trees_that_track_missing_values_get_them():
    lists = {"treeids": [0] * 3, "nodeids": [0, 1, 2], "featureids": [0] * 3, "values": [1.0, 0.0, 0.0]}
    lists |= {"modes": ["BRANCH_GT", "LEAF", "LEAF"], "truenodeids": [1, 0, 0], "falsenodeids": [2, 0, 0]}
    tree = {f"nodes_{name}": items for name, items in (lists | {"missing_value_tracks_true": [1, 0, 0]}).items()}
    tree |= {"target_treeids": [0, 0], "target_nodeids": [1, 2], "target_ids": [0, 0], "target_weights": [5.0, 9.0]}
    graph = build([node("ai.onnx.ml.TreeEnsembleRegressor", "x", "y", n_targets=1, **tree)], {"x": COLUMN})
    model, rows = Model(graph), np.float32([[np.nan], [0], [2]])
    assert answers(model, rows) == onnxruntime_outputs(graph, {"x": rows})[0].tolist() == [[5], [9], [5]]
    assert model.departures == []


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_by_name_in_order_or_by_shape(tmp_path, save):
    path, rows, pair, pipeline = tmp_path / "io.npz", np.array([[1, 2], [3, 4]]), Model(PAIR), Model(PIPELINE)
    for unnamed, named in (([rows], {}), ([], {"x": rows, "y": rows}), ([], {"in": rows, "out": np.zeros((2, 3))})):
        save(path, *unnamed, **named)
        assert answers(pair, read_inputs(pair.inputs, path)) == [[-1, -2], [-3, -4]]
    save(path, city=["Rio, BR", "NA"], age=[30, np.nan], net_income=[[1.5], [2]])
    assert answers(pipeline, read_inputs(pipeline.inputs, path)) == EXPECTED[:2]
    save(path, a=rows, b=rows)
    with pytest.raises(BadInput, match="expected the arrays 'x'"):
        next(read_inputs(pair.inputs, path))
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(BadInput, match=r"not a \.npz file"):
        next(read_inputs(pair.inputs, path))


@pytest.mark.parametrize("name", ["x.csv", "x.npy", "x.npz"])
def test_a_git_lfs_pointer_is_named(tmp_path, name):
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n")
    with pytest.raises(BadInput, match="is a Git LFS pointer"):
        next(read_inputs(Model(PAIR).inputs, tmp_path / name))


def test_the_command_counts_the_rows_with_a_gap(tmp_path):
    onnx.save(PAIR, tmp_path / "m.onnx")
    run = fpvec("run", "m.onnx", "--drop", "id", cwd=tmp_path, stdin="id,a,b\nx,1,\ny,1,2\nz,,2\n")
    assert (run.returncode, run.stdout.splitlines()[1]) == (2, "[-1.0, -2.0]")
    assert run.stderr == "fpvec: standard input:2: column 3, 'b': a value is missing (refused: 2 of 3 inputs)\n"


def test_every_command_leaves_out_the_target(tmp_path):
    onnx.save(PAIR, tmp_path / "m.onnx")
    options = {"cwd": tmp_path, "stdin": "a,label,b\n1,7,2\n"}
    run = fpvec("encode", "m.onnx", "--target", "label", "--runner", "cairo1-run", **options)
    assert run.stdout == "[2] [65536 0 131072 0]"
    assert fpvec("cairo", "m.onnx", "--input", "-", "--target", "label", "--out", "net", **options).returncode == 0


def test_a_generator_may_fill_the_same_array_again():
    def rows():
        row = np.zeros(2)
        for number in range(3):
            row[:] = number
            yield row

    assert answers(Model(PAIR), rows()) == [[0, 0], [-1, -1], [-2, -2]]


def test_a_masked_number_is_missing():
    rows = np.ma.masked_equal([[1, 2], [-999, 2]], -999)
    assert answers(Model(PAIR), rows) == answers(Model(PAIR), list(rows)) == [[-1, -2], "a value is missing"]


def test_named_tuples_go_by_name_where_they_have_the_names():
    model, row = Model(PIPELINE), namedtuple("row", "net_income age city")
    assert answers(model, [row(1.5, 30, "Rio, BR"), namedtuple("row", "a b c")(30, 1.5, "Rio, BR")]) == EXPECTED[:1] * 2


@pytest.mark.parametrize("cell", [1 + 2j, np.timedelta64(1, "ns")])
def test_a_frame_holds_only_real_numbers(cell):
    frame = pytest.importorskip("pandas").DataFrame({"a": [cell], "b": [1]})
    with pytest.raises(BadInput, match="column 1, 'a': expected real numbers"):
        answers(Model(PAIR), frame)


def test_a_frame_without_names_as_pandas_saves_it(tmp_path):
    text = ",0,1\n0,3,5\n1,4,6\n"
    expected = [[-3, -5], [-4, -6]]
    assert of_text(tmp_path, PAIR, text) == of_text(tmp_path, PAIR, text, drop="1", header=True) == expected
    with pytest.raises(BadInput, match="may be data or the columns' numbers"):
        of_text(tmp_path, PAIR, text, drop="1")


def test_a_row_that_looks_like_a_comment_is_counted(tmp_path):
    skipped = []
    assert of_text(tmp_path, PAIR, "id,a,b\nx,3,5\n# 7,1,2\n# end\n", drop="id", on_skip=skipped.append) == [[-3, -5]]
    assert skipped == [f"{tmp_path / 'in.csv'}:3"]


def test_tabs_beside_empty_cells_count(tmp_path):
    skipped = []
    assert of_text(tmp_path, PAIR, "1\t2\n\t\n3\t4\n", on_skip=skipped.append) == [[-1, -2], [-3, -4]]
    assert skipped == [f"{tmp_path / 'in.csv'}:2"]
    assert of_text(tmp_path, PAIR, "\t1") == ["a value is missing"]


@pytest.mark.parametrize("rest", ['lines"\n', 'or 1,2,more"\n'])
def test_a_cell_that_spans_lines_is_never_two_rows(tmp_path, rest):
    with pytest.raises(BadInput, match=r"in\.csv:2: a quote is not closed"):
        of_text(tmp_path, PAIR, f'a,b,note\n3,5,"two\n{rest}', drop="note")


@pytest.mark.parametrize("separator", [",", ";", "\t", "  "])
@pytest.mark.parametrize("form", ["%.18e", "%+.17g", "%r", "%.0f"])
def test_numbers_are_read_as_python_reads_them(tmp_path, separator, form):
    random = np.random.default_rng(0)
    reals = random.normal(size=(200, 2)) * 10.0 ** random.integers(-30, 30, (200, 2))
    rows = [[form % real for real in row] for row in reals.tolist()]
    (path := tmp_path / "in.csv").write_text("\n".join(map(separator.join, rows)))
    read = [sample.parts[0][0].tolist() for sample in read_inputs(Model(PAIR).inputs, path)]
    assert read == [list(map(float, row)) for row in rows]


@pytest.mark.parametrize("text", ["1.5,2\n3,4\n5,6],[7,8\n", "1.5;2\n3;4\n5,6\n7;8,9\n", "1,5;2\n3;4\n5.5;6\n"])
def test_a_damaged_row_is_not_read_as_other_numbers(tmp_path, text):
    with pytest.raises(BadInput, match=r"in\.csv:[34]: "):
        of_text(tmp_path, PAIR, text)


def test_no_advice_skips_a_header_that_gives_the_order(tmp_path):
    with pytest.raises(BadInput, match=r"in\.csv:2: column 2, 'age': .* got 'years'$"):
        of_text(tmp_path, PIPELINE, "net_income,age,city\nEUR,years,name\n2,30,Oslo\n")


@pytest.mark.parametrize("option", ["target", "drop"])
def test_a_field_is_not_taken_by_its_number(tmp_path, option):
    (path := tmp_path / "in.jsonl").write_text('{"x": [1], "id": 7, "y": 0}\n{"x": [2], "y": 1, "id": 8}\n')
    model = Model(build([node("Identity", "x", "y")], {"x": ["N", 1]}))
    with pytest.raises(BadInput, match="no field is named '3'"):
        list(read_inputs(model.inputs, path, **{option: "3"}))
