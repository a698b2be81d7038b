"""The reader of JSON values: where its blocks end, and its limits."""

import gzip
import json
import time
import tracemalloc
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vectors
from vectors import BadInput
from vectors.cases.case import MAX_ELEMENTS
from vectors.files import json_text, sources
from vectors.files.json_text import JsonText
from vectors.models import load_weights, read_inputs
from vectors.models.onnx.graph import DeclaredInput

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text('a:,"\\]}\n\u00e9\U0001f600'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab:", max_size=2), inner),
    max_leaves=6,
)


@given(
    st.lists(st.tuples(VALUES, st.sampled_from([None, 0, 2]), st.booleans()), max_size=6),
    st.sampled_from([1, 2, 7, 50, 1000]),
    st.sampled_from(["utf-8", "utf-16"]),
    st.booleans(),
)
def test_values_and_lines_do_not_depend_on_where_blocks_end(tmp_path_factory, values, block, encoding, in_a_list):
    path, text, expected = tmp_path_factory.getbasetemp() / "values.json", "[" * in_a_list, []
    for value, indent, is_ascii in values:
        expected.append((f"{path}:{text.count(chr(10)) + 1}", value))
        text += json.dumps(value, indent=indent, ensure_ascii=is_ascii) + "," * in_a_list + "\n"
    path.write_text(text + "]" * in_a_list, encoding, newline="\r\n")
    with patch.object(sources, "_BLOCK_BYTES", block):
        reader = JsonText(path)
        found = list(reader.take_items()) if in_a_list else []
        while reader.peek():
            found += [reader.take_value(), *reader.take_run()]
    assert found == expected


READERS = {
    "cases": lambda path: list(vectors.load(path)),
    "answers": lambda path: list(vectors.load_answers(path)),
    "inputs": lambda path: list(read_inputs([DeclaredInput("x", np.dtype(np.float32), (None, 2))], path)),
    "weights": load_weights,
}
DATA = '{"id":"a","op":"tensor.abs","dtype":"i8","args":{"self":{"dtype":"i8","shape":[1],"data":['
BOMBS = {
    "lists": (DATA, "[],"),
    "lists on lines": (DATA, "[],\n"),
    "elements on lines": (DATA, "1,\n"),
    "empty lines": (DATA, "\n"),
    "objects": (DATA, "{},"),
    "fields": (DATA + "{", '"a":0,'),
    "elements": (DATA, '"11",'),
    "rows": (DATA, "[" + "0," * 999 + "0],"),
    "a string": (DATA + '"', "a"),
    "spaces": (DATA, " "),
    "nesting": (DATA, "["),
    "titles": ("", "a\n"),
    "one title": ("", "a"),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("bomb", BOMBS)
def test_too_much_is_refused_before_it_is_built(tmp_path, monkeypatch, reader, bomb):
    """The limits are lowered, so that 30 MB is far past them."""
    monkeypatch.setattr("vectors.files.reader.JsonText", partial(JsonText, most_items=100_000))
    monkeypatch.setattr(json_text, "MAX_STRETCH", 200_000)
    monkeypatch.setattr(json_text, "MAX_TITLES", 1000)
    for module in ("files", "weights"):
        monkeypatch.setattr(f"vectors.models.inputs.{module}.MAX_ELEMENTS", 100_000)
    start, unit = BOMBS[bomb]
    megabyte = gzip.compress((unit * (10**6 // len(unit))).encode())
    (path := tmp_path / "bomb.json.gz").write_bytes(gzip.compress(start.encode()) + megabyte * 30)
    tracemalloc.start()
    try:
        with pytest.raises(BadInput, match=r"past the limit|nested too deeply"):
            READERS[reader](path)
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


def test_the_limit_holds_for_each_line_of_a_stream_and_for_all_of_another_layout(tmp_path, monkeypatch):
    monkeypatch.setattr("vectors.files.reader.JsonText", partial(JsonText, most_items=10_000))
    monkeypatch.setattr(sources, "_BLOCK_BYTES", 1000)
    (listed,) = vectors.write(vectors.suites("fp.mul", dtype="fp16x16", count=3000), tmp_path)
    document, other = json.loads((tmp_path / listed.path).read_text()), tmp_path / "other.json"
    other.write_text("\n".join(map(json.dumps, document["cases"])))
    for path in (tmp_path / listed.path, other):
        assert [case.to_json() for case in vectors.load(path)] == document["cases"]
    for indent in (None, 1):
        other.write_text(json.dumps(document, indent=indent))
        with pytest.raises(BadInput, match=r"past the limit of 10,000 items; .* put each on a line"):
            list(vectors.load(other))


def test_many_short_lines_are_read_at_the_speed_of_their_characters(tmp_path):
    """Counting each of these lines by itself took over ten seconds."""
    (path := tmp_path / "short.json").write_text("\n" * 3_000_000 + DATA + "\n" * 17_000_000)
    start = time.process_time()
    with pytest.raises(BadInput, match=r"short\.json:3000001: this is past the limit"):
        READERS["cases"](path)
    assert time.process_time() - start < 6


def test_the_limits_admit_the_largest_case_that_is_written():
    """It has as many elements in its inputs as in its result, and each may have a sign and 39 digits."""
    assert 2 * MAX_ELEMENTS * len(f'"-{2**128 - 1}",') < json_text.MAX_CHARACTERS
    assert 2 * MAX_ELEMENTS < json_text.MAX_ITEMS


@pytest.mark.parametrize("save", [bytes, gzip.compress, lambda text: json.dumps(json.loads(text), indent=4).encode()])
def test_a_case_of_many_blocks_is_read_and_checked(tmp_path, monkeypatch, save):
    monkeypatch.setattr(json_text, "MAX_STRETCH", 1000)
    (listed,) = vectors.write(vectors.suites("tensor.identity", dtype="fp64x64", count=2, shape=[40_000]), tmp_path)
    (path := tmp_path / "saved.json").write_bytes(save(content := (tmp_path / listed.path).read_bytes()))
    assert [case.to_json() for case in vectors.load(path)] == json.loads(content)["cases"]
    assert vectors.check(vectors.load(path)).passed == 2


def test_a_row_far_wider_than_the_model_is_not_held(tmp_path):
    (tmp_path / "in.csv").write_text("0," * 3_000_000)
    with pytest.raises(BadInput, match="past the limit"):
        READERS["inputs"](tmp_path / "in.csv")


def test_weights_are_one_value_in_any_encoding(tmp_path):
    tensor = json.dumps({"dtype": "i8", "shape": [1], "data": ["-3"]}, indent=1)
    (path := tmp_path / "w.json").write_text(f"Layer 1\n```json\n{tensor}\n```\n", "utf-16")
    assert load_weights(path).to_numpy().tolist() == [-3]
    path.write_text(f"{tensor}\n{tensor}")
    with pytest.raises(BadInput, match="more follows"):
        load_weights(path)
