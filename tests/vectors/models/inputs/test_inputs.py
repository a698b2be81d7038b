"""Reading a model's inputs from files."""

import gzip
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops import Tensor
from vectors import BadInput
from vectors.models import read_inputs, write_weights
from vectors.models.onnx.graph import DeclaredInput

NAN = np.nan
REAL = np.dtype(np.float32)
ONE, TWO = (
    [DeclaredInput("x", REAL, (None, 3))],
    [DeclaredInput("a", REAL, (None, 2)), DeclaredInput("b", REAL, (None, 1))],
)
ROWS = [[1.5, -2, 0], [0.25, 4, 1000]]
TENSOR = {"dtype": "fp16x16", "shape": [3], "data": ["98304", "-0", "7"]}


def read(folder, text, ports=ONE, **options):
    (path := folder / "in.txt").write_bytes(text.encode() if isinstance(text, str) else text)
    samples = read_inputs(ports, path, **options)
    return [[part[0] if isinstance(part, Tensor) else part[0].tolist() for part in sample.parts] for sample in samples]


def wide(width):
    return [DeclaredInput("x", REAL, (None, width))]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,0\n0.25,4,1e3",
        "\ufeff1.5, -2, 0,\r\n\r\n,,\r\n.25, +4, 1E+03,\r\n",
        'Sensor export 2024\n\nfirst,second,x3\n"1.5","-2","0"\n# a note\n0.25,4,1000\n',
        "sep=;\na;b;c\n1,5;-2;0\n0,25;4;1000\n",
        "1.5;-2;0\n0.25;4;1000\n",
        "1.5\t-2\t0\n0.25\t4\t1000\n",
        " 1.5  -2 0\n0.25 4 1000\n",
        "[INFO] started\n[12:00] writing\n[1.5, -2, 0]\n\n[0.25, 4, 1e3]\n",
        "```csv\n1.5,\u22122,0\n0.25,4,1000\n```\n",
        "a,b,c\r\n1.5,-2,0\r\n0.25,4,1000\r\n".encode("utf-16"),
        "Gr\u00f6\u00dfe,\u00b0C,\u20ac\n1.5,-2,0\n0.25,4,1000\n".encode("cp1252"),
        'Rows:,2,\nMarch 3, 2024\na,"b, c",d\n"1,5",-2,0\n"0,25",4,1000\n',
        "\u0412\u0435\u0441,\u0427\u0430\u0441,\u0413\u043e\u0434\n1.5,-2,0\n0.25,4,1000\n".encode("cp1251"),
        json.dumps(ROWS).encode("utf-32"),
        "Results, run, first half\n" + json.dumps(ROWS),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        "\n".join(json.dumps({"x": row}, indent=1) for row in ROWS),
        json.dumps([{"input": row, "label": 3} for row in ROWS]),
    ],
)
def test_every_layout_gives_the_same_rows(tmp_path, text):
    assert read(tmp_path, text) == [[row] for row in ROWS]


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ("Export 2024\n0.5,1.25", {}, [[0.5, 1.25]]),
        ("Export 2024\nx,y\n0.5,1.25", {}, [[0.5, 1.25]]),
        ("Export 2024\nx\n0.5", {}, [[0.5]]),
        ("2024-03-01\n0.5,1.25", {}, [[0.5, 1.25]]),
        ('"0,5","1,25"\n"1,125",2', {}, [[0.5, 1.25], [1.125, 2]]),
        ("[Infinity, 1.25]\n[1, 2]", {}, [[np.inf, 1.25], [1, 2]]),
        ("-inf,Infinity\n1,2", {}, [[-np.inf, np.inf], [1, 2]]),
        ("0,1", {}, [[0, 1]]),
        ("x,y\n0,1\n1,0", {}, [[0, 1], [1, 0]]),
        ("0,1\n0.5,1.25", {"header": True}, [[0.5, 1.25]]),
        ("0,1\n0.5,1.25", {"header": False}, [[0, 1], [0.5, 1.25]]),
        ("Export 2024\n2019,2020\n0.5,1.25", {"header": True}, [[0.5, 1.25]]),
        ("x,y\n0.5,1.25", {"header": True}, [[0.5, 1.25]]),
        ("x,y\nm,kg\n0.5,1.25", {"skip_lines": 2}, [[0.5, 1.25]]),
        ("1,234.5\t2,000\n1\t2", {"decimal": "."}, [[1234.5, 2000], [1, 2]]),
        ("1.234,5;2.000", {"decimal": ","}, [[1234.5, 2000]]),
        ("0,5\n1,250", {"decimal": ","}, [[0.5], [1.25]]),
    ],
)
def test_titles_headers_and_decimal_marks(tmp_path, text, options, rows):
    assert read(tmp_path, text, wide(len(rows[0])), **options) == [[row] for row in rows]


@pytest.mark.parametrize("below", ["0.5,1.25", "0.5\t1.25", "0.5 1.25", "[0.5, 1.25]"])
@pytest.mark.parametrize(
    "first",
    [
        *(
            "NA",
            "#VALUE!,#REF!",
            "x,y\n#REF!,NA",
            "oops,1",
            "1,oops",
            "0.5 oops",
            "0.5",
            "1,234.5\t2,000.5",
            "50%,20%",
            "(1, 2)",
            "a,1,2",
        ),
        *("[nan, 1]", "[oops, 2]", "[1 2]", "x = [1, 2]", "array([1., 2.])", '25"]}', "ab\0\0"),
        'INFO {"x": [1, 2]}',
    ],
)
def test_a_bad_first_row_never_passes_for_a_title(tmp_path, first, below):
    with pytest.raises(BadInput, match=rf"in\.txt:{len(first.splitlines())}: "):
        read(tmp_path, f"{first}\n{below}\n", wide(2))


@pytest.mark.parametrize(
    ("text", "width", "options", "message"),
    [
        ("0,1\n0.5,1.25", 2, {}, ":1: this row may be data or the columns' numbers; give --no-header or --header"),
        ("0,1\n3,4", 2, {}, ":1: this row may be data"),
        ("0\n0.5", 1, {}, ":1: this row may be data"),
        ("x,y\nm,kg\n1,2", 2, {}, ":2: column 1, 'x': .* 'm'; if this line is no input, give --skip-lines 2"),
        ("x,y\nerror\n1,2", 2, {}, ":2: this row has 1 cell, and the table has 2; if .* --skip-lines 2"),
        ("x,y\n1,2", 2, {"header": False}, ":1: column 1"),
        ("missing,missing\n1,2", 2, {}, ":1: column 1"),
        ("?,-\n1,2", 2, {}, ":1: column 1"),
        ("1.5kg,2kg\n1,2", 2, {}, ":1: column 1"),
        (",y\n0,0.5", 2, {}, ":1: column 2"),
        ('"1,234","2,000"', 2, {}, ":1: the comma in '1,234' may be decimal or not; give --decimal"),
        ("0,5;1\n1.234;2", 2, {}, ":2: column 1: .* with --decimal"),
        ("1,2", 2, {"decimal": ";"}, "the decimal mark is"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, width, options, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, text, wide(width), **options)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        *((row, [NAN, NAN]) for row in ("NA,NA", "null;null", "None None", "<NA>,<NA>", "#N/A,nan")),
        *((row, [NAN, 1]) for row in (",1", "\t1", '"",1', " ;1", "N/A,True")),
        *((row, [0, NAN]) for row in ("0,", "0\t", "0,,,", "false,NULL")),
    ],
)
@pytest.mark.parametrize("above", ["", "a,b\n", "Title\n3,4\n"])
def test_a_missing_value_keeps_its_row_and_its_column(tmp_path, row, expected, above):
    rows = read(tmp_path, f"{above}{row}\n1,2\n", wide(2))
    assert len(rows) == 2 + ("3,4" in above)
    np.testing.assert_equal(rows[-2:], [[expected], [[1, 2]]])


def test_rows_that_are_passed_over_are_told(tmp_path):
    skipped = []
    assert read(tmp_path, "7,8\n1,2\n,\n3,4", wide(2), header=True, on_skip=skipped.append) == [[[1, 2]], [[3, 4]]]
    assert [place[-2:] for place in skipped] == [":1", ":3"]


def test_tensors_keep_their_bits(tmp_path):
    tensor = Tensor.from_mag_sign([98304, 0, 7], [0, 1, 0], "fp16x16")
    assert read(tmp_path, f"{json.dumps(TENSOR)}\n" * 2) == read(tmp_path, json.dumps([TENSOR] * 2)) == [[tensor]] * 2
    (tmp_path / "in.gz").write_bytes(gzip.compress(json.dumps(TENSOR).encode()))
    write_weights(tensor, tmp_path / "in.cairo")
    for name in ("in.gz", "in.cairo"):
        assert [sample.parts for sample in read_inputs(ONE, tmp_path / name)] == [(tensor[None],)]


def test_an_input_may_have_the_name_of_a_tensors_field(tmp_path):
    ports = [DeclaredInput("data", REAL, (None, 3))]
    text = f'{{"data": [1, 2, 3], "dtype": "a label"}}\n{json.dumps(TENSOR)}'
    assert read(tmp_path, text, ports) == [[[1, 2, 3]], [Tensor.from_mag_sign([98304, 0, 7], [0, 1, 0], "fp16x16")]]


@pytest.mark.parametrize(
    ("declared", "saved", "shapes"),
    [
        ((None, 3), (3,), [(3,)]),
        ((None, 3), (1, 3), [(1, 3)]),
        ((1, 3), (2, 3), [(3,)] * 2),
        ((None, 3), (2, 1, 3), [(1, 3)] * 2),
        ((2, 3), (2, 3), [(2, 3)]),
        ((3,), (2, 3), [(3,)] * 2),
        ((None, 1, 2, 2), (2, 4), [(4,)] * 2),
    ],
)
def test_an_array_is_one_input_or_rows_of_them(tmp_path, declared, saved, shapes):
    np.save(tmp_path / "x.npy", np.zeros(saved))
    assert [
        sample.parts[0][0].shape for sample in read_inputs([DeclaredInput("x", REAL, declared)], tmp_path / "x.npy")
    ] == shapes


def test_several_inputs_come_by_name_in_order_or_from_a_file_each(tmp_path):
    assert read(tmp_path, '{"b": [3], "a": [1, 2]}\n[[1, 2], [3]]', TWO) == [[[1, 2], [3]]] * 2
    (a := tmp_path / "a.csv").write_text("1,2\n4,5\n")
    (b := tmp_path / "b.csv").write_text("3\n6\n")
    assert [sample.parts[1][0].item() for sample in read_inputs(TWO, a, b)] == [3, 6]
    b.write_text("3\n")
    with pytest.raises(BadInput, match=r"b\.csv: this file has fewer"):
        list(read_inputs(TWO, a, b))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there is no input here"),
        ("a,b,c\n", "there is no input here"),
        ("1,oops,3\n4,5,6\n", ":1: column 2: expected a number such as -1.5, got 'oops'"),
        ("#DIV/0!,2,3\n4,5,6\n", ":1: column 1: .* got '#DIV/0!'"),
        ('"1,200.5",2,3\n', ":1: column 1: .* got '1,200.5'"),
        pytest.param("1,2,3\n" * 30_000 + "4,x,6\n", ":30001: column 2", id="far down"),
        ("1,2,3\n4,5\n", ":2: this row has 2 cells, and the table has 3"),
        ("1.000,5;2;3\n", ":1: column 1"),
        ("0,1,2\n0.5,0.25,1.0\n", ":1: this row may be data or the columns' numbers"),
        ("[1,2,3]\n[1,2,\n", ":2: the JSON is cut off"),
        ('["65536","0","0"]', ":1: expected real numbers"),
        ("[[1,2,3],[1,2]]", ":1: expected real numbers in rows of equal length"),
        ('{"x": [1,2,3], "x": [4,5,6]}', ":1: the field 'x' stands twice"),
        ('{"y": [1,2,3]}', ":1: expected a tensor, or an object with 'x'"),
        (json.dumps(TENSOR | {"shape": [10**9, 10**9]}), "past the limit"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("descr", "shape"), [("<f8", (10**12, 3)), ("|O", (1, 3)), ("<U1", (1, 3)), ("<f8", (10**12, 0))]
)
def test_an_npy_file_holds_the_numbers_that_it_claims(tmp_path, descr, shape):
    with (tmp_path / "x.npy").open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, {"descr": descr, "fortran_order": False, "shape": shape})
        stream.write(bytes(24))
    with pytest.raises(BadInput, match=r"x\.npy"):
        list(read_inputs(ONE, tmp_path / "x.npy"))


PIECES = [*'[]{}",;:#\t\n -.e01', "1,2,3\n", "[1,2,3]", '"x"', '"data"', "null", "1e999", "9" * 400, json.dumps(TENSOR)]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from([ONE, TWO]))
def test_any_text_is_read_or_refused(tmp_path_factory, text, ports):
    with suppress(BadInput):
        assert all(len(parts) == len(ports) for parts in read(tmp_path_factory.getbasetemp(), text, ports))
