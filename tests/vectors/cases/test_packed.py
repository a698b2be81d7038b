"""Long lists of elements are held as arrays, and nothing that a user sees may show it."""

import gzip
import json
import re
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vectors
from fixedpoint.formats import FP64X64, computable, to_long
from vectors import BadInput
from vectors.cases import elements
from vectors.cases.decimals import format_list, parse_items
from vectors.cases.packed import PackedList, tensors_in
from vectors.files import packing, sources

MAGNITUDES = st.builds(lambda power, step: 10**power + step, st.integers(0, 37), st.integers(-1, 1))
MAGNITUDES |= st.sampled_from([2**63 - 1, 2**63, 2**64 - 1, 2**64]) | st.integers(0, 10**38 - 1) | st.integers(0, 10**9)
CODES = st.lists(MAGNITUDES | MAGNITUDES.map(int.__invert__), min_size=1, max_size=8)


@given(CODES, st.sampled_from([",", ", ", ",\n\t "]))
def test_text_and_codes_convert_as_they_do_one_by_one(codes, separator):
    strings = list(map(FP64X64.raw_text, codes))
    parsed = parse_items("".join(f'{separator}"{string}"' for string in strings))
    assert computable(parsed).tolist() == codes
    for stored in (parsed, to_long(parsed)):
        assert format_list(stored).decode() == json.dumps(strings, separators=(",", ":"))


@settings(max_examples=1000)
@given(CODES, st.integers(0, 99), st.text('",-0 9/:a\\\0\u0663', max_size=2), st.integers(0, 2))
def test_only_plain_integers_are_parsed(codes, place, inserted, dropped):
    text = "".join(f',"{FP64X64.raw_text(code)}"' for code in codes)
    text = text[: place % len(text)] + inserted + text[place % len(text) + dropped :]
    is_plain = re.fullmatch(r'(?=(, *)")(?:\1"-?(?:0|[1-9][0-9]{0,37})")+', text)
    parsed = parse_items(text)
    assert (parsed is not None) == bool(is_plain)
    if is_plain:
        assert list(map(FP64X64.raw_text, computable(parsed).tolist())) == json.loads(f"[{text[1:]}]")


def packs(value):
    return [type(tensor["data"]) is PackedList for tensor in tensors_in(value)]


@pytest.mark.parametrize("dtype", ["fp16x16", "fp32x32", "fp64x64", "i8", "u8", "u32", "i64", "u64", "f32", "bool"])
def test_each_type_is_generated_and_checked_the_same_packed_or_not(tmp_path, dtype):
    def outcome(name):
        suites = vectors.suites("*", dtype=dtype, count=2, shape=(3, 9))
        chosen = [suite for suite in suites if re.search("concat|identity|add$|argmax|split$", suite.operator.name)]
        listed = vectors.write(chosen, tmp_path / name)
        return listed, vectors.check(vectors.load(tmp_path / name))

    plain = outcome("plain")
    with patch.object(elements, "PACKED_FROM", 2), patch.object(sources, "_BLOCK_BYTES", 30):
        assert outcome("packed") == plain
    assert plain[1].ok


ITEMS = st.sampled_from(["0", "-0", "7", "-65536", str(2**64), str(2**127), "", "07", "a]", "[", "1,2", 5, None, ["1"]])


@settings(max_examples=300)
@given(
    st.lists(st.tuples(ITEMS, st.integers(1, 12)), max_size=4),
    st.sampled_from([{"separators": (",", ":")}, {}, {"indent": 1}]),
    st.sampled_from([13, 40, 100]),
    st.sampled_from(["fp16x16", "fp64x64", "i8", "bool"]),
    st.none() | st.integers(0, 600),
)
def test_reading_gives_the_same_cases_places_and_errors(tmp_path_factory, runs, layout, block, dtype, damage):
    data = ["1"] * 40 + [item for item, count in runs for _ in range(count)]
    tensor = {"dtype": dtype, "shape": [len(data)], "data": data}
    text = json.dumps({"op": "tensor.identity", "dtype": dtype, "args": {"self": tensor}, "ok": tensor}, **layout)
    text = text if damage is None else text[:damage] + text[damage + 1 :]
    (path := tmp_path_factory.getbasetemp() / "cases.json").write_text(f"{text}\n{text}\n")

    def outcome():
        try:
            cases = [(case.place, case.to_json()) for case in vectors.load(path)]
            return cases, str(vectors.check(vectors.load(path)))
        except BadInput as error:
            return error.place, error.field

    plain = outcome()
    with patch.object(sources, "_BLOCK_BYTES", block), patch.object(packing, "_CHARACTERS_AT_ONCE", 2 * block):
        assert outcome() == plain


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    vectors.write(vectors.suites("tensor.identity", dtype="fp16x16", count=1, shape=[300_000]), folder)
    return folder / "tensor.identity" / "fp16x16.json"


@pytest.mark.parametrize("save", [bytes, gzip.compress, lambda content: json.dumps(json.loads(content)).encode()])
def test_a_large_case_is_checked_without_a_string_for_each_element(large, tmp_path, save):
    (tmp_path / "v.json").write_bytes(save(large.read_bytes()))
    tracemalloc.start()
    try:
        assert vectors.check(vectors.load(tmp_path / "v.json")).ok
        assert tracemalloc.get_traced_memory()[1] < 2 * 300_000 * 25  # a string takes over 50 bytes
    finally:
        tracemalloc.stop()


def test_users_get_plain_lists(large):
    (stored,) = json.loads(large.read_bytes())["cases"]
    views = {
        "args": lambda case: case.args,
        "ok": lambda case: case.ok,
        "id": lambda case: case.content_id,
    }
    for name, view in views.items():
        case = next(vectors.load(large))
        assert packs(case.to_packed_json()) == [True, True]
        assert json.dumps(view(case)) == json.dumps(stored[name])
    assert json.dumps(next(vectors.evaluate(vectors.load(large))).to_json()) == json.dumps(stored)
    assert json.dumps(next(vectors.questions(vectors.load(large)))["args"]) == json.dumps(stored["args"])


def test_a_plain_answer_is_compared_with_a_packed_result(large):
    (stored,) = json.loads(large.read_bytes())["cases"]
    assert vectors.check(vectors.load(large), [stored]).ok
    stored["ok"]["data"][-1] = "-0"
    (finding,) = vectors.check(vectors.load(large), [stored]).mismatches
    assert (finding.difference.index, finding.difference.got) == ((299_999,), "-0")


def test_too_long_a_list_is_refused_while_it_is_read(large, monkeypatch):
    monkeypatch.setattr("vectors.files.reader.MAX_ELEMENTS", 200_000)
    with pytest.raises(BadInput, match=r"json:2: this JSON is past the limit of 200,000 items in a list"):
        next(vectors.load(large))
