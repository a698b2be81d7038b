"""Reading and writing vector files."""

import contextlib
import gzip
import hashlib
import json
from itertools import count

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vectors
from fixedpoint import CairoPanic, as_format
from fixedpoint.formats import computable
from tests.support import ROOT, fpvec
from vectors import BadInput
from vectors.cases import codec

CASE = {"op": "fp.mul", "dtype": "fp16x16", "args": {"a": "-1", "b": "1"}, "ok": "-0"}
LINE = json.dumps(CASE)
TENSOR = {"dtype": "i8", "shape": [2], "data": ["1", "2"]}


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    (listed,) = vectors.write(vectors.suites("tensor.qlinear_concat", dtype="fp16x16"), folder)
    return (folder / listed.path).read_text()


def read(tmp_path, content):
    path = tmp_path / "cases.json"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(vectors.load(path))


def lines_of(document, **options):
    return "\n".join(json.dumps(case, **options) for case in json.loads(document)["cases"])


LAYOUTS = {
    "as written": lambda text: text,
    "indented": lambda text: json.dumps(json.loads(text), indent=2),
    "sorted keys": lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True),
    "one line": lambda text: json.dumps(json.loads(text)),
    "lines": lines_of,
    "indented lines": lambda text: lines_of(text, indent=2),
    "a list": lambda text: json.dumps(json.loads(text)["cases"], indent=1),
    "other letter case": lambda text: (
        lines_of(text).replace('"fp16x16", "args', '"FP16x16", "args').replace("tensor.q", "Tensor.Q")
    ),
}
SAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "log lines": lambda text: f"Results, run 2\n[INFO] starting\n{text}",
    "log lines in brackets": lambda text: f"{{main}} ready\n[{{worker 1}}] go\n[] idle\n[1/2] run\n{text}",
    "a log in JSON": lambda text: '{"level": "info", "message": "ready"}\n' + text,
    "in Markdown": lambda text: f"```json\n{text}\n```\n",
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-32, gzipped": lambda text: gzip.compress(f"\ufeff{text}".encode("utf-32-be")),
    "a title in a code page": lambda text: f"R\u00e9sultats\n{text}".encode("cp1252"),
    "gzipped": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("saved", SAVED)
def test_every_layout_gives_the_same_cases(tmp_path, document, layout, saved):
    cases = read(tmp_path, SAVED[saved](LAYOUTS[layout](document)))
    assert [case.to_json() for case in cases] == json.loads(document)["cases"]


def test_places_survive_reformatting(tmp_path, document):
    text = LAYOUTS["indented"](document)
    for case in read(tmp_path, text):
        assert case.id in text.splitlines()[int(case.place.rpartition(":")[2])]


def test_files_may_be_concatenated(tmp_path, document):
    assert len(read(tmp_path, f"{document}{LINE}\n\ufeff{document}")) == 2 * len(json.loads(document)["cases"]) + 1


def changed(**fields):
    return json.dumps(CASE | fields)


def concat(**tensor):
    return changed(op="tensor.concat", dtype="i8", args={"tensors": [TENSOR, TENSOR | tensor], "axis": 0}, ok=TENSOR)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LINE[:45], ":2: after args: the JSON is cut off"),
        (LINE[:-13], ":2: after b: the JSON is cut off"),
        (changed(op="fp.mull"), ":2: op: unknown operator 'fp.mull'; did you mean 'fp.mul'?"),
        ('{"id": "a", "ok": "1"}', ":2: op: this is an answer without its case; use fpvec check VECTORS --answers"),
        (changed(dtype="fp16"), ":2: dtype: unknown type"),
        (changed(panik="x"), ":2: panik: unknown field; did you mean 'panic'?"),
        (changed(panic="x"), ":2: ok and panic: a case has one answer"),
        (changed(args={"a": "1"}), ":2: args.b: this field is missing"),
        (changed(args={"a": 1, "b": "1"}), ":2: args.a: expected a raw integer in a string"),
        (changed(args={"a": "1_0", "b": "1"}), ":2: args.a: expected a raw integer"),
        (changed(args={"a": "4294967296", "b": "1"}), ":2: args.a: 4294967296 is outside fp16x16"),
        (changed(ok="-4294967296"), ":2: ok: -4294967296 is outside fp16x16"),
        (concat(data=["1", "128"]), ":2: args.tensors[1].data[1]: 128 is outside i8"),
        (concat(data=["1,2"]), ":2: args.tensors[1].data[0]: expected a raw integer"),
        (concat(shape=[3]), ":2: args.tensors[1].data: shape [3] needs 3 elements"),
        (
            concat(shape=[10**6] * 2),
            ":2: args.tensors[1].shape: a tensor of shape [1000000, 1000000] is past the limit",
        ),
        (concat(dtype="i32"), ":2: args.tensors[1].dtype: expected i8, got i32"),
        (changed(**{"\x1b[2J\n": 1}), r":2: \x1b[2J\n: unknown field"),
        ('{"op":' + "[" * 10**5 + "}", ":2: this JSON is nested too deeply"),
        ("[" * 10**5, ":2: this JSON is nested too deeply"),
        (LINE.replace('"ok"', '"ok": "1", "ok"'), ":2: the field 'ok' stands twice"),
        (LINE.replace('"b"', '"a":"\\u003a","b":"2","b"').replace(" ", ""), ":2: the field 'a' stands twice"),
        (changed(id="\ud800"), ":2: this is damaged or in a code page"),
        ("some words", ":2: the JSON is cut off or broken"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_case_is_named_by_file_line_and_field(tmp_path, line, message):
    with pytest.raises(BadInput) as caught:
        vectors.check(read(tmp_path, f"{LINE}\n{line}\n{LINE}\n"))
    assert f"cases.json{message}" in str(caught.value)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: text.rindex("]}")], "cut off"),
        (lambda text: text.replace("vectors/1", "vectors/9"), "this version reads"),
        (lambda text: text.replace('"level"', '"levle"'), "unknown field `levle`"),
        (lambda text: text.encode("utf-16")[:-1], "damaged"),
        (lambda text: gzip.compress(text.encode())[:-30], "gzip data is cut off"),
        (lambda text: f"{LINE[20:]}\n{LINE}", ":1"),
        (lambda text: f"{CASE}\n{LINE}", ":1"),
        (lambda text: f"{LINE.upper()}\n{LINE}", ":1"),
        (lambda text: f"{LINE[-5:]}\n{LINE}", ":1"),
        (lambda text: f"{LINE[:4]}\n{LINE}", ":1"),
        (lambda text: f"[INFO] {LINE}\n{LINE}", ":1"),
        (lambda text: "\0" * 70 + f"\n{LINE}", "cases.json"),
        (lambda text: text.replace("\n]}", '\n],"cases":[]}'), "repeated or unknown field `cases`"),
        (lambda text: text.replace('"flags":["', '"flags":["\u00e9').encode("cp1252"), ":2: .* code page"),
        (lambda text: text.replace(",\n", "\n", 1), ":3: .*expecting ','"),
        (lambda text: " \n", "no cases"),
        (lambda text: "[]", "no cases"),
        (lambda text: f"{LINE}\n[]\n{LINE}", ":2: there are no cases"),
        (lambda text: "nothing but words", "no JSON case"),
    ],
)
def test_a_damaged_file_never_passes(tmp_path, document, spoil, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, spoil(document))


JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "-0", "1", "i8", "fp.add", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([*CASE, *TENSOR, "cases"]), inner),
    max_leaves=5,
)


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


@pytest.fixture(scope="module")
def samples():
    return [json.dumps([*suite][-1].to_json()) for suite in vectors.suites(dtype=["fp16x16", "u8"])]


@pytest.mark.slow
@settings(max_examples=1000)
@given(data=st.data())
def test_any_change_to_a_case_gives_a_report_or_a_refusal(tmp_path_factory, samples, data):
    case = json.loads(data.draw(st.sampled_from(samples)))
    holder, key = data.draw(st.sampled_from(list(slots(case))))
    holder[key] = data.draw(JSON_VALUES)
    text = json.dumps(case, indent=data.draw(st.sampled_from([None, 1])))
    if data.draw(st.booleans()):
        cut = data.draw(st.integers(0, len(text)))
        text = text[:cut] + data.draw(st.text('{}[]",:\n\\', max_size=2)) + text[cut + data.draw(st.integers(0, 9)) :]
    with contextlib.suppress(BadInput):
        assert "1 case:" in str(vectors.check(read(tmp_path_factory.getbasetemp(), text)))


def test_files_follow_the_schema_that_ships(document):
    schema = json.loads((ROOT / "vectors" / "schema.json").read_text())
    assert schema == vectors.json_schema()
    jsonschema.validate(json.loads(document), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(json.loads(document) | {"extra": 1}, schema)


def test_the_header_explains_just_the_flags_in_use(document):
    parsed = json.loads(document)
    assert set(parsed["notes"]) == {flag for case in parsed["cases"] for flag in case["flags"]} >= {"SaturatesLow"}
    assert len(document.splitlines()) == len(parsed["cases"]) + 2


def test_the_manifest_gathers_paths_counts_and_sums(tmp_path):
    for op in ("fp.mul", "fp.add"):
        vectors.write(vectors.suites(op, dtype="fp8x23", count=5), tmp_path)
    listed = json.loads((tmp_path / "manifest.json").read_text())["files"]
    paths = ["fp.add/fp8x23.json", "fp.mul/fp8x23.json"]
    for entry, path in zip(listed, paths, strict=True):
        content = (tmp_path / path).read_bytes()
        id_sum = f"{sum(int(case['id'], 16) for case in json.loads(content)['cases']) % 2**64:016x}"
        assert entry == {"path": path, "count": 5, "sha256": hashlib.sha256(content).hexdigest(), "id_sum": id_sum}
    (tmp_path / paths[0]).unlink()
    with pytest.raises(BadInput, match="missing"):
        list(vectors.load(tmp_path))


@pytest.mark.parametrize("name", ["fp.mul/fp8x23.json", "manifest.json"])
def test_only_our_own_files_are_replaced_unasked(tmp_path, name):
    for seed in (1, 2):
        vectors.write(suites := vectors.suites("fp.mul", dtype="fp8x23", seed=seed), tmp_path)
    (tmp_path / name).write_text("mine")
    with pytest.raises(BadInput):
        vectors.write(suites, tmp_path)
    assert (tmp_path / name).read_text() == "mine"
    vectors.write(suites, tmp_path, force=True)
    assert vectors.check(vectors.load(tmp_path)).ok


def test_a_suite_without_a_case_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr("vectors.generating.questions.answered", lambda *_: None)
    with pytest.raises(BadInput, match="no answer for any input"):
        vectors.write(vectors.suites("fp.mul", dtype="fp8x23"), tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("message", ["5", "None", "b'text'", "['a']", r"'\ud800'"])
def test_a_panic_that_no_file_can_hold_is_refused_where_it_is_raised(tmp_path, message):
    source = f"from fixedpoint import *\ndef fee(x: FP16x16) -> FP16x16:\n    raise CairoPanic({message})\n"
    (tmp_path / "f.py").write_text(source)
    run = fpvec("generate", "f.py:fee", "--out", "v", cwd=tmp_path)
    assert (run.returncode, (tmp_path / "v").exists()) == (2, False)
    assert "f.py:3" in run.stderr


def test_a_signature_that_no_reader_takes_is_not_written(tmp_path):
    source = f"from fixedpoint import FP16x16 as F\ndef same({'x' * 5000}: F) -> F:\n    return F(1, False)\n"
    (tmp_path / "f.py").write_text(source)
    run = fpvec("generate", "f.py:same", "--out", "v", cwd=tmp_path)
    assert (run.returncode, (tmp_path / "v").exists()) == (2, False)
    assert "a signature has at most" in run.stderr


def test_a_subclass_of_str_serves_as_a_panic():
    assert type(CairoPanic(np.str_("no")).message) is str


def test_a_panic_s_message_cannot_become_a_number_later():
    with pytest.raises(TypeError, match="is a text"):
        CairoPanic("no").message = 5


def test_an_interrupt_leaves_no_file(tmp_path):
    def interrupt_the_second_file(steps, done=count(1)):  # noqa: B008
        if next(done) == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        suites = vectors.suites("fp.add", "fp.mul", dtype="fp8x23", count=5)
        vectors.write(suites, tmp_path, advance=interrupt_the_second_file)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("dtype", ["fp16x16", "fp32x32", "fp64x64", "i8", "u32", "i64", "u64"])
@given(
    st.lists(st.sampled_from([0, 1, 7, 8, 31, 32, 62, 63, 64, 128]), max_size=2),
    st.sampled_from([-1, 0]),
    st.booleans(),
)
def test_a_long_list_is_read_as_its_elements_are(dtype, powers, step, negative):
    f = as_format(dtype)
    values = ["0", "-0", "5"] * 100 + [f"{'-' * negative}{2**power + step}" for power in powers]
    try:
        expected = [codec.decode_element(value, f) for value in values]
    except BadInput:
        with pytest.raises(BadInput):
            codec.decode_elements(values, f)
    else:
        assert computable(codec.decode_elements(values, f)).tolist() == expected
