"""Reading what Cairo's runners print: the captures, the forms read from the tools' sources, and what is refused."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fixedpoint import CairoPanic, FP16x16
from fixedpoint.formats import PRIME
from ops import Tensor
from tests.support import REFERENCE, fpvec
from vectors import BadInput
from vectors.cairo import decode, decode_value

RUNNERS = REFERENCE / "runners"
CAPTURES = [entry for entry in json.loads((RUNNERS / "expected.json").read_text()) if "args" not in entry]
SAVED = {
    "as printed": lambda data: data,
    "on Windows": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "by PowerShell": lambda data: data.decode(errors="replace").replace("\n", "\r\n").encode("utf-16"),
    "with blank lines": lambda data: b"\n\n" + data.replace(b"\n", b"\n\n"),
    "with a title": lambda data: b"Run 3 of 2024-05-01 [draft], caf\xe9\n\n" + data,
    "with build lines": lambda data: (
        b"\x1b[1;32m   Compiling\x1b[0m model v0.1.0 (/tmp/model/Scarb.toml)\nwarn: Unused variable.\n"
        b" --> src/lib.cairo:3:9\n    let x = [1, 1, 1, 7, 0];\n        ^\n\n    Finished in 2 seconds\n" + data
    ),
    "in colour": lambda data: b"\n".join(b"\x1b[31m" + line + b"\x1b[0m" for line in data.split(b"\n")),
    "without NULs": lambda data: data.replace(b"\0", b""),
    "with spaces for tabs": lambda data: data.replace(b"\t", b"    ").rstrip(),
}

FIXED = "Tensor<fp16x16>"
VECTOR = {"ok": {"dtype": "fp16x16", "shape": [2], "data": ["98304", "-0"]}}
SERDE = "[1, 2, 2, 98304, 0, 0, 1]"
OTHER = "[1, 1, 1, 7, 0]"
BYTES = {"ok": {"dtype": "i8", "shape": [2], "data": ["-128", "5"]}}
BAD_SHAPE = "0x626164207368617065 ('bad shape')"
PANIC = {"panic": "bad shape"}
HASH = -(3**158)
MAGIC = "0x46a6158a16a947e5916b2a2ca68501a45e93d7110e81aa2d6438b1c57c879a3"


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("entry", CAPTURES, ids=lambda entry: entry["file"])
def test_captures(entry, saved):
    data = SAVED[saved]((RUNNERS / entry["file"]).read_bytes())
    if "refuse" in entry:
        with pytest.raises(BadInput):
            decode(data, entry["type"])
    else:
        (key,) = entry.keys() & {"ok", "panic", "tests"}
        assert decode(data, entry["type"])[key] == entry[key]


@pytest.mark.parametrize(
    ("text", "cairo_type", "answer"),
    [
        (f"Run completed successfully, returning [{98304:#066x}, {1:#066x}]", "fp16x16", {"ok": "-98304"}),
        ("Run completed successfully, returning [1, 0]", "Option<u8>", {"ok": None}),
        ("Run completed successfully, returning [0, 7]", "Option<u8>", {"ok": "7"}),
        ("[5, 1]\nRun completed successfully, returning [7, 0]", "fp8x23", {"ok": "7"}),
        ("[5, 1]\nRun completed successfully, returning [820, 832]", "fp8x23", {"ok": "-5"}),
        (f"Run panicked with [{BAD_SHAPE}0x12c0x1].", FIXED, PANIC),
        ("Run panicked with [0x12c0x1].", FIXED, {"panic": "300"}),
        ('Run panicked with ["bad shape"0x12c].', FIXED, PANIC),
        ('Run panicked with ["say "[1]", twice\nok"].', FIXED, {"panic": 'say "[1]", twice\nok'}),
        (f"Run panicked with [{0x27295D2E} ('')].'), 7, ].", FIXED, {"panic": "')]."}),
        ('Error: Panicked with "a: "x"\nb: "y"".', FIXED, {"panic": 'a: "x"\nb: "y"'}),
        (f"error: no such file\n{SERDE}\nRun completed successfully, returning []", FIXED, VECTOR),
        ("Return values : [98304, 1]", "fp16x16", {"ok": "-98304"}),
        (f"Return values : {SERDE}", FIXED, VECTOR),
        ("Program output:\n1\n2\n2\n-128\n5\nResources:\n  steps: 1,234\nSaving output to: 1", "Tensor<i8>", BYTES),
        ('{"status":"executing","message":"a"}\n{"program_output":"1\\n2\\n2\\n-128\\n5"}', "Tensor<i8>", BYTES),
        ('{\n  "program_output": "-7",\n  "resources": {"sizes": [1]}\n}', "i32", {"ok": "-7"}),
        ('{"output":"42","resources":null}', "u8", {"ok": "42"}),
        ('{"output":"Program output:\\n1\\n2\\n2\\n-128\\n5","resources":null}', "Tensor<i8>", BYTES),
        (f'{{"output": "y = {SERDE}"}}', FIXED, VECTOR),
        ("Program output:\n0\n42\nSaving output to: a", "u8", {"ok": "42"}),
        ("Program output:\n0\n1\n2\n2\n-128\n5", "Tensor<i8>", BYTES),
        ("Program output:\n0\n0\n1", "fp16x16", {"ok": "-0"}),
        ("Program output:\n0\n1", "fp16x16", {"ok": "-0"}),
        ('{"program_output":"0\\n1"}', "Option<u8>", {"ok": "1"}),
        (f"Program output:\n1\nSaving output to: a\nerror: Panicked with {BAD_SHAPE}.", "u8", PANIC),
        (
            "Program output:\n1\nResources:\n\tsteps: 9\n\tmemory holes: 0\n\tbuiltins: ()\n\tsyscalls: ()\n"
            f"Saving output to: a\nerror: Panicked with {BAD_SHAPE}.",
            "u8",
            PANIC,
        ),
        (f"Program output:\n1\n3\n{HASH}\n42", "u8", {"ok": "42"}),
        (f"Program output:\n1\n7\n{HASH}\n1\n2\n2\n-128\n5", "Tensor<i8>", BYTES),
        (
            '["0x6","0x2","0x1","0x1","0x1","0x78000","0x0"]',
            FIXED,
            {"ok": {"dtype": "fp16x16", "shape": [1, 1], "data": ["491520"]}},
        ),
        ("Response Raw: [0x2, 0x3, 0x1]", "fp16x16", {"ok": "-3"}),
        ('["0x2", "0x1", "0x5"]', "Span<u32>", {"ok": ["1", "5"]}),
        ("[5, 1, 2, 2, -128, 5]", "Tensor<i8>", BYTES),
        ("Program output:\n0\n5\n1\n2\n2\n-128\n5", "Tensor<i8>", BYTES),
        (f"   demo::t - panicked with [{int.from_bytes(b'bad shape')} ('bad shape'), ].", FIXED, PANIC),
        ('   demo::t - Panicked with "at 10:00:01 error: a".', FIXED, {"panic": "at 10:00:01 error: a"}),
        ("test a::b ... ok\nerror: no", None, {"tests": {"a::b": "ok"}, "errors": ["error: no"]}),
        (f"error: Panicked with {BAD_SHAPE}.", FIXED, PANIC),
        (json.dumps({"type": "error", "message": 'Panicked with "bad shape".'}), FIXED, PANIC),
        (f"Collected 1 test(s)\n{SERDE}\n[PASS] a::b (l1_gas: ~0, l2_gas: ~40000)", FIXED, VECTOR),
        (f"{SERDE}\n[FAIL] a::b\n\nFailure data:\n    {BAD_SHAPE}\n\nFailures:\n    a::b", FIXED, PANIC),
        (f"[FAIL] a::b\n\nFailure data:\n    ({BAD_SHAPE}, 0x12c)\n", FIXED, PANIC),
        ('[FAIL] a::b\n\nFailure data:\n    "two\n    lines"\n', FIXED, {"panic": "two\nlines"}),
        (
            f"[FAIL] a::b\nFailure data:\n    Incorrect panic data\n    Actual:    [{MAGIC}, 0x0, 0x77696c6c, 0x4]"
            " (will)\n    Expected:  [0] ()",
            "i8",
            {"panic": "will"},
        ),
        (
            "[PASS] a::b (gas: ~1)\n[IGNORE] a::c\n[FAIL] a::d",
            None,
            {"tests": {"a::b": "ok", "a::d": "fail"}, "ignored": ["a::c"]},
        ),
        (f"[1,\n 2,\n 2,\n {PRIME - 128},\n 5]", "Tensor<i8>", BYTES),
        ('{"result": ["0x1", "0x2", "0x2", "0x18000", "0x0", "0x0", "0x1"]}', FIXED, VECTOR),
        ("({'shape': [2], 'data': [{'mag': 98304, 'sign': False}, {'mag': 0, 'sign': True}]},)", FIXED, VECTOR),
        ('{"data": [{"sign": false, "mag": 98304},\n{"mag": 0, "sign": true}],\n "shape": [2]}', FIXED, VECTOR),
        (f"(OrderedDict([('shape', [2]), ('data', [{PRIME - 128}, 5])]),)", "Tensor<i8>", BYTES),
        (
            "y = OrderedDict([('shape', [2]), ('data', [OrderedDict([('mag', 98304), ('sign', False)]),"
            " OrderedDict([('mag', 0), ('sign', True)])])])",
            FIXED,
            VECTOR,
        ),
        ("(OrderedDict({'mag': 3, 'sign': True}),)", "FP64x64", {"ok": "-3"}),
        ("(-5,)", "i8", {"ok": "-5"}),
        ("(None,)", "Option<i8>", {"ok": None}),
        ("y: FP16x16 { mag: 3, sign: true }", "fp16x16", {"ok": "-3"}),
        ("Result: [2] [98304 false 0 true]", FIXED, VECTOR),
        ("[2] [98304 0 0 1]", FIXED, VECTOR),
        ("[2] [-128 5]", "Tensor<i8>", BYTES),
        ("Calldata\n1 2 2 98304 0 0 1", FIXED, VECTOR),
        ("Program Output : [[2] [-128 5] [2] [-128 5]]", "Array<Tensor<i8>>", {"ok": [BYTES["ok"]] * 2}),
        ("Program Output : [2] [-128 5] 3 true", "(Tensor<i8>, fp8x23)", {"ok": [BYTES["ok"], "-3"]}),
        ("Program Output : [6 3 1]", "Span<usize>", {"ok": [6, 3, 1]}),
        ("Program Output : [98304 1]", "fp16x16", {"ok": "-98304"}),
        ("Program Output : 1", "Option<u8>", {"ok": "1"}),
        ("[DEBUG]\tfalse       \t(raw: 0x66616c7365\n\n[DEBUG]\t       \t(raw: 0xf996 \n", "fp16x16", {"ok": "63894"}),
        ("[DEBUG]\t0x74727565 ('true')\n[DEBUG]\t0x0 ('')", "fp16x16", {"ok": "-0"}),
        ("[DEBUG]\t0x66616c7365 ('false')", "bool", {"ok": False}),
        ("[DEBUG]\t0x0a5b355d ('\n[5]')", "u32", {"ok": str(0x0A5B355D)}),
        ("[DEBUG]\t \t(raw: -5)", "i32", {"ok": "-5"}),
        ("".join(f"[DEBUG]\t{felt:#x}\n" for felt in (ord("y"), *json.loads(SERDE))), FIXED, VECTOR),
        ("[DEBUG]\t0x79 ('y')\n[DEBUG]\t0x74727565 ('true')\n[DEBUG]\t0x5", "fp16x16", {"ok": "-5"}),
        ('Run panicked with ["got "0x1", not "a""].', FIXED, {"panic": 'got "0x1", not "a"'}),
        (f"error: the run failed: Panicked with {BAD_SHAPE}.", FIXED, PANIC),
        ('{"message": "done", "program_output" : "-7"}', "i32", {"ok": "-7"}),
        ("[4][1 1 1 5]", "Tensor<i8>", {"ok": {"dtype": "i8", "shape": [4], "data": ["1", "1", "1", "5"]}}),
        ("Tensor { shape: @[2], data: @[-128, 5] }", "Tensor<i8>", BYTES),
        (f" --> /my code/a.cairo:1:2-2:9\n  let a =\n _____^\n| {OTHER};\n|__^\nDone!{SERDE}", FIXED, VECTOR),
        (f"shape: [1, 2, 2]\n{SERDE}", FIXED, VECTOR),
        ("[2] [-128 5] [done]", "Tensor<i8>", BYTES),
        ("(1) first run\n[-5]", "i8", {"ok": "-5"}),
        ("y[0][1] = [-5]", "i8", {"ok": "-5"}),
        (f"[3] shape [2, 2]: {SERDE} done", FIXED, VECTOR),
        (f"error: {SERDE}", FIXED, VECTOR),
        (f"input: [1, 2, 2, -128, 5]\noutput: {SERDE}", FIXED, VECTOR),
        (f"$ scarb cairo-run '[[1], [7, 0]]'\n{SERDE}\n{SERDE}\nFull memory: [1, 1, 1, 9, 0]", FIXED, VECTOR),
    ],
)
def test_other_forms(text, cairo_type, answer):
    assert decode(text, cairo_type) == answer


@pytest.mark.parametrize(
    ("text", "cairo_type", "cause"),
    [
        ("", FIXED, "no result or panic.*println"),
        ("y[0] = 5", "i8", "no result or panic"),
        (SERDE, None, "needs its type"),
        ("Run completed successfully, returning [820, 832]", "fp16x16", "addresses.*println"),
        ("Run completed successfully, returning [1, 5]", "Span<u32>", "addresses"),
        ("Return values : [2:0, 2:1, 3:0, 3:4]", FIXED, "addresses"),
        (f"[5, 1]\nRun completed successfully, returning [{2**32}, 1]", "fp16x16", "magnitude of fp16x16"),
        ("Run completed successfully, returning [98304, 1", "fp16x16", "cut off"),
        ("Run panicked with [0x626164 ('ba", FIXED, "cut off"),
        ("[1, 2, 3, 1, 0, 1, 0, 1, 0]", FIXED, "needs 2 elements, and the count is 3.*println"),
        ("[1, 2, 2, 98304, 0, 0]", FIXED, "needs at least 7"),
        (SERDE, "Tensor<i32>", "ends after 5"),
        (f"[1, 1, 1, {2**32 - 1}, 2]", FIXED, "a sign is 0 to 1, not 2"),
        (f"[{PRIME + 5}]", "i8", "is -128 to 127"),
        ("Program Output : [2] [5 false]", "Tensor<i32>", "not true or false"),
        ("Program Output : [2 5 7]", "Span<u32>", "reads both"),
        (f"{SERDE} {OTHER}", FIXED, "2 printed values.*none has a label"),
        (f"x: {SERDE}\ny: {OTHER}", FIXED, "the labels are 'x', 'y'"),
        (f"x: {SERDE}\ny: [1, 1, 1, {2**32}, 0]", FIXED, "2 printed values"),
        (f"x: {SERDE}\ny: [1, 2, 3, 7, 0, 7, 0]", FIXED, "2 printed values"),
        (f"x: {SERDE}\ny: [1, 2, 2, 7, 0, 13", FIXED, "2 printed values"),
        (f"x: {SERDE}\ny: [1, 2, 2, 7, ..., 0]", FIXED, "2 printed values"),
        ("y: [1, 1, 1, 12", "Tensor<i8>", "cut off or abridged after 4 items"),
        ("[DEBUG]\t0x79 ('y')\n[DEBUG]\t0x5", "i32", "ends after 1"),
        (f"x: {SERDE}\nProgram Output:\n1\n1\n", FIXED, "needs at least"),
        (f"x: {SERDE}\nError: VirtualMachine(Memory)", FIXED, "the runner failed"),
        ("Program Output : 5\nProgram Output : 6", "i8", "2 runs"),
        (f"Program Output : 5\nRun panicked with [{BAD_SHAPE}].", "i8", "several runs"),
        ("Program output:\n0\n1\nSaving output to: a", "Option<u8>", "Scarb 2.10.*both fit"),
        ('{"output":"Program output:\\n0\\n1\\n0\\n0","resources":null}', FIXED, "Scarb 2.10.*both fit"),
        ('{"program_output":"0\\n42"}', "u8", "ends after 1"),
        ('{"output":"Program output:\\n1\\n2:0"}', "u8", "cut off or damaged"),
        (f"Program output:\n1\n4\n{HASH}\n7", "u8", "ends after 1"),
        ('["0x6","0x2","0x1","0x1","0x1","0x78000","0x2"]', FIXED, "a sign is 0 to 1"),
        (f"x: {SERDE}\ny: [5, 1, 1, 1, 7, 0]", FIXED, "2 printed values"),
        ("shape: [2, 3, 1]", "fp16x16", "a sign is 0 to 1"),
        ("[3, 1]", "Fixed", "cubit::f64::Fixed or cubit::f128::Fixed"),
        ("[" * 5000, FIXED, "nested more than 24 deep"),
    ],
)
def test_refusals_name_the_cause(text, cairo_type, cause):
    with pytest.raises(BadInput, match=cause):
        decode(text, cairo_type)


def test_a_label_picks_a_printed_value():
    text = f"layer 1: {SERDE}\nlayer 10: {OTHER}\nRun panicked with [{BAD_SHAPE}]."
    assert decode(text, FIXED, label="Layer 1") == VECTOR
    with pytest.raises(BadInput, match="the labels are 'layer 1', 'layer 10'"):
        decode(text, FIXED, label="layer 2")


def test_python_values():
    assert decode_value(SERDE, FIXED) == Tensor((2,), [FP16x16(98304), FP16x16(0, True)])
    with pytest.raises(CairoPanic, match="bad shape"):
        decode_value(f"Error: Panicked with {BAD_SHAPE}.", FIXED)


@given(st.lists(st.text("'\")([], \n\r0x1.", min_size=1, max_size=4), min_size=1, max_size=5))
def test_only_the_number_of_a_printed_felt_counts(texts):
    felts = [len(texts), *(int.from_bytes(text.encode()) for text in texts)]
    lines = [
        f"[DEBUG]\t{felt:#x}{text and f' ({chr(39)}{text}{chr(39)})'}\n"
        for felt, text in zip(felts, ["", *texts], strict=True)
    ]
    assert decode_value("".join(lines), "Span<u32>") == felts[1:]


PIECES = [
    *("Run completed successfully, returning ", "Run panicked with ", "Panicked with ", "Program Output:", "[DEBUG]\t"),
    *("Return values : ", '"program_output":', "test a ... fail", "a - ", "[FAIL] a\n", "Failure data:", "(raw: "),
    *("OrderedDict(", "'shape'", "'data'", "'mag'", "None", "true", "0x", " ('", "')", MAGIC, str(PRIME), "9" * 5000),
    *'[](){}:,"-. \n0129',
]


@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), min_size=20, max_size=20),
    st.sampled_from([FIXED, "fp16x16", "i8", "Span<usize>", "Option<Tensor<bool>>", "(i8, Tensor<i8>)", None]),
)
def test_any_text_gives_an_answer_or_a_refusal(texts, cairo_type):
    for text in texts:
        try:
            assert decode(text, cairo_type).keys() & {"ok", "panic", "tests"}
        except BadInput as refusal:
            assert "\n" not in str(refusal)


@pytest.mark.slow
def test_the_command(tmp_path):
    (path := tmp_path / "log.gz").write_bytes(gzip.compress(b"caf\xe9\r\n" + SERDE.encode()))
    run = fpvec("decode", "--type", FIXED, path)
    assert (run.returncode, json.loads(run.stdout)) == (0, VECTOR)
    path.write_text(SERDE, "utf-16")
    assert json.loads(fpvec("decode", "--type", FIXED, path).stdout) == VECTOR
    run = fpvec("decode", "--type", FIXED, stdin=f"Error: Panicked with {BAD_SHAPE}.")
    assert (run.returncode, json.loads(run.stdout)) == (0, PANIC)
    run = fpvec("decode", "--type", FIXED, RUNNERS / "cairo-run-2.6.3_return_tensor.txt")
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1)


@pytest.mark.parametrize(
    "line",
    [
        "[1, 1, 1, 7, 0]: result",
        "[1, 1, 1, 7, 0] = y",
        "error: got [1, 1, 1, 7, 0]\nRun completed successfully, returning []",
    ],
)
def test_an_oddly_labelled_list_is_still_a_candidate(line):
    assert decode(line, "Tensor<fp16x16>")["ok"]["data"] == ["7"]
    with pytest.raises(BadInput, match="2 printed values"):
        decode(f"input: [1, 1, 1, 5, 0]\n{line}", "Tensor<fp16x16>")
