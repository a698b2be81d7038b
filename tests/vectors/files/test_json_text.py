"""The reader of JSON values: where its blocks end, and its limits."""

import gzip
import json
import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vectors
from vectors import BadInput
from vectors.files import json_text, sources
from vectors.files.json_text import JsonText
from vectors.models import load_weights, read_inputs
from vectors.models.graph import DeclaredInput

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
        reader = JsonText(path, 100)
        found = list(reader.take_items()) if in_a_list else []
        while reader.peek():
            found += reader.take_run()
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
    monkeypatch.setattr(json_text, "MAX_PARTS", 100_000)
    monkeypatch.setattr(json_text, "MAX_STRETCH", 200_000)
    monkeypatch.setattr(json_text, "MAX_TITLES", 1000)
    monkeypatch.setattr("vectors.files.reader.MAX_ELEMENTS", 100_000)
    monkeypatch.setattr("vectors.models.inputs.files.MAX_ELEMENTS", 100_000)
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


@pytest.mark.parametrize("indent", [None, 1])
def test_the_limits_hold_for_each_case_and_not_for_their_file(tmp_path, monkeypatch, indent):
    monkeypatch.setattr(json_text, "MAX_PARTS", 100)
    cases = [case.to_json() for case in vectors.generate("fp.mul", dtype="fp16x16", count=3000)]
    document = {"cases": cases, "schema": "cairo-fixedpoint/vectors/1", "reference": {}, "notes": {}}
    (tmp_path / "v.json").write_text(json.dumps(document, indent=indent))
    assert [case.to_json() for case in vectors.load(tmp_path / "v.json")] == cases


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
