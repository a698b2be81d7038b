"""Weights in Cairo source."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops import Tensor
from ops.core.tensor import wrap
from ops.core.traits import ORION
from tests.support import fpvec
from vectors import BadInput
from vectors.models import load_weights, read_weights, write_modules, write_weights

EXPECTED = Tensor.from_mag_sign([[131072, 0], [7, 65536]], [[0, 1], [1, 0]], "fp16x16")
HEAD = "use orion::operators::tensor::{core::{Tensor, TensorTrait}};\nfn w() -> Tensor<FP16x16> {\n"

APPENDED = f"""{HEAD}    let mut shape = ArrayTrait::<usize>::new();
    shape.append(2); shape.append(2_usize);
    let mut data = ArrayTrait::new();
    data.append(FP16x16 {{ mag: 131072, sign: false }});
    // data.append(FP16x16 {{ mag: 1, sign: false }}); }}
    data.append(FP16x16 {{ mag: 0, sign: true }});
    data.append(FP16x16{{sign:true,mag:7,}});
    data
        .append(FP16x16 {{ mag: 0x10000, sign: false }},);
    TensorTrait::new(shape.span(), data.span())
}}
"""
INLINE = f"""{HEAD}    Tensor {{
        shape: array![2, 2,].span(),
        data: array![
FP16x16 {{mag: 131072, sign: false}}, FP16x16 {{mag: 0, sign: true}}, // two more
FP16x16 {{mag: 7, sign: true}}, FP16x16 {{mag: 65536, sign: false}}, ]
            .span(),
    }}
}}"""
CALLS = f"""{HEAD}    let tensor = TensorTrait::<
        FP16x16
    >::new(
        shape: array![2, 2].span(),
        data: array![
            FixedTrait::new_unscaled(2, false), FixedTrait::<FP16x16>::new(0, true),
            FixedTrait::new(mag: 7, sign: true), FixedTrait::new_unscaled(mag: 1, sign: false)
        ].span()
    );
    return tensor;
}}"""
CHUNKED = f"""mod chunk0;
mod chunk1;
{HEAD}    let mut shape = array![2, 2];
    let mut data = array![];
    chunk1::compute(ref data);
    chunk0::compute(ref data);
    TensorTrait::new(shape.span(), data.span())
}}"""

JOINED = f"""{HEAD}  let shape = array![2, 2];
  let mags = array![131072, 0, 7, 65536];
  let signs = array![false, true, true, false].span();
  let mut data = array![];
  let mut i = 0;
  loop {{
    if i == mags.len() {{ break; }}
    data.append(FP16x16 {{ mag: *mags.at(i), sign: *signs.at(i) }});
    i += 1;
  }};
  TensorTrait::new(shape.span(), data.span())
}}"""
WHILE = JOINED.replace("loop {\n    if i == mags.len() { break; }", "while i < 4 {").replace(
    "FP16x16 { mag: *mags.at(i), sign: *signs.at(i) }", "FixedTrait::new(*mags[i], *signs[i])"
)
EXTRA = "ExtraParams { fixed_point: Option::Some(FixedImpl::FP16x16(())) }"
EARLY = APPENDED.replace("FP16x16", "FixedType").replace(
    "TensorTrait::new(shape.span(), data.span())",
    f"let extra = {EXTRA};\nTensorTrait::new(shape.span(), data.span(), Option::Some(extra))",
)
LAYOUTS = {
    "appended": APPENDED,
    "inline": INLINE,
    "calls": CALLS,
    "chunked": CHUNKED,
    "joined": JOINED,
    "while": WHILE,
    "early": EARLY,
    "extra inline": CALLS.replace("].span()\n", f"].span(), extra: Option::Some({EXTRA})\n"),
    "no extra": APPENDED.replace("data.span())", "data.span(), Option::<ExtraParams>::None(()))"),
}


def read(folder, text, function=None):
    (folder / "lib.cairo").write_bytes(text.encode())
    return read_weights(folder, function)


def write_chunks(folder):
    for name, pairs in {"chunk1": [(131072, "false"), (0, "true")], "chunk0": [(7, "true"), (65536, "false")]}.items():
        appends = "".join(f"a.append(FP16x16 {{ mag: {mag}, sign: {sign} }});\n" for mag, sign in pairs)
        (folder / f"{name}.cairo").write_text(f"fn compute(ref a: Array<FP16x16>) {{\n{appends}}}")


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_is_read(tmp_path, text):
    write_chunks(tmp_path)
    assert read(tmp_path, text) == read(tmp_path, "\ufeff\r\n" + text.replace("\n", "\r\n")) == EXPECTED


@pytest.mark.parametrize(("holder", "result"), [("Span", "data.span()"), ("Array", "data")])
def test_a_span_has_one_axis(tmp_path, holder, result):
    write_chunks(tmp_path)
    text = CHUNKED.replace("-> Tensor", f"-> {holder}").replace("TensorTrait::new(shape.span(), data.span())", result)
    assert read(tmp_path, text) == wrap(EXPECTED.codes.ravel(), EXPECTED.dtype)
    assert read(tmp_path, text + APPENDED.replace("fn w", "fn other")) == EXPECTED


def test_an_early_fixed_type_has_the_format_that_the_file_names(tmp_path):
    assert read(tmp_path, "use impl_16x16;" + EARLY.replace("FP16x16", "FP8x23")).dtype == "fp8x23"
    with pytest.raises(BadInput, match="may be FP16x16 or FP8x23"):
        read(tmp_path, APPENDED.replace("FP16x16", "FixedType"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("i = 0", "i = 1", ":7: expected"),
        ("mut i = 0", "mut j = 0", ":8: expected one loop, which counts from 0"),
        ("i += 1", "i += 2", ":11: expected `i \\+= 1`"),
        ("true, false]", "true]", ":8: expected a loop over arrays that each have 4 elements"),
        ("*signs.at(i)", "!*signs.at(i)", ":10: expected the loop to append a literal"),
        ("*signs.at(i)", "*signs.at(0)", ":10: expected the loop to append a literal"),
        ("*signs", "*others", ":8: 'others' is not an array"),
        ("131072", "4294967296", ":10: .* does not fit"),
    ],
)
def test_any_other_loop_is_refused(tmp_path, old, new, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, JOINED.replace(old, new))


def test_the_old_signed_integers_are_read(tmp_path):
    data = "i32 { mag: 313, sign: true }, i32 { mag: 0, sign: true }, IntegerTrait::<i32>::new(5, false), -7"
    text = f"fn b() -> Tensor<i32> {{ let data = array![{data}].span(); Tensor {{ data, shape: array![4].span() }} }}"
    assert read(tmp_path, text) == Tensor((4,), [-313, 0, 5, -7], "i32")


def test_one_of_several_functions_is_chosen_by_name(tmp_path):
    text = APPENDED + "fn other() -> Tensor<bool> { TensorTrait::new(array![1].span(), array![true].span()) }"
    assert read(tmp_path, text, "other") == Tensor((1,), [True], "bool")
    with pytest.raises(BadInput, match="w, other"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("shape.append(2);", "shape.append(3);", r":12: the shape \[3, 2\] needs 6 elements, and there are 4"),
        ("mag: 131072", "mag: 2 * 65536", ":6: expected a literal"),
        ("mag: 131072", "mag: 4294967296", ":6: .* does not fit FP16x16"),
        ("FP16x16 { mag: 131072, sign: false }", "FixedTrait::new_unscaled(65536, false)", ":6: .* does not fit"),
        ("FP16x16 { mag: 0,", "FP8x23 { mag: 0,", ":8: .* is not a literal of FP16x16"),
        ("FP16x16 { mag: 0, sign: true }", "0", ":8: '0' is not a literal of FP16x16"),
        ("data.append(FP16x16 { mag: 0", "other.append(FP16x16 { mag: 0", ":8: 'other' is not an array"),
        ("    TensorTrait::new(s", "    data.pop_front();\n    TensorTrait::new(s", ":12: expected"),
        ("    TensorTrait::new(s", "    if true {}\n    TensorTrait::new(s", ":12: expected"),
        ("data.span())", "data.span()).relu()", ":12: expected the end of the function"),
        ("data.span())\n}", "data.span())\n", ":2: the file ends|:3: the file ends"),
        ("Tensor<FP16x16>", "Tensor<complex64>", ":2: Orion has no tensor of 'complex64'"),
    ],
)
def test_anything_else_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, APPENDED.replace(old, new))


def test_a_bad_chunk_is_named(tmp_path):
    (inside := tmp_path / "src").mkdir()
    write_chunks(inside)
    with pytest.raises(BadInput, match=r"lib\.cairo:8: the module 'chunk1' is called twice"):
        read(inside, CHUNKED.replace("chunk0::", "chunk1::"))
    chunk = inside / "chunk0.cairo"
    chunk.write_text(chunk.read_text().replace("65536", "9" * 20))
    with pytest.raises(BadInput, match=r"chunk0\.cairo:3: .* does not fit"):
        read(inside, CHUNKED)
    chunk.symlink_to(chunk.rename(tmp_path / "outside.cairo"))
    with pytest.raises(BadInput, match=r"lib\.cairo:8: .* outside the folder"):
        read(inside, CHUNKED)


@given(st.sampled_from([APPENDED, INLINE, CALLS, JOINED, WHILE, EARLY]), st.data())
def test_damaged_source_is_read_or_refused(tmp_path_factory, text, data):
    start, other = (data.draw(st.integers(0, len(text))) for _ in range(2))
    damaged = (
        text[:start] + text[other:][: data.draw(st.integers(0, 30))] + text[start + data.draw(st.integers(0, 9)) :]
    )
    with suppress(BadInput):
        assert read(tmp_path_factory.getbasetemp(), damaged).dtype in ("fp16x16", "fp8x23")


@pytest.mark.parametrize("f", ORION, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3), (3, 667)])
def test_what_is_written_is_read_back(tmp_path, f, shape):
    codes = np.resize(f.pack([f.low, f.high, 0, max(f.low, -1), 1]), shape)
    tensor = wrap(codes, f)
    for path in (tmp_path / "folder", tmp_path / "single.cairo"):
        assert len(write_weights(tensor, path)) == (4 if tensor.size > 2000 else 1)
        assert read_weights(path) == tensor


def test_only_our_own_unchanged_files_are_replaced(tmp_path):
    large = Tensor((1500,), range(1500), "u32")
    write_weights(EXPECTED, tmp_path)
    chunk, *_ = write_weights(large, tmp_path)
    chunk.write_text(edited := chunk.read_text().replace("(7)", "(8)"))
    with pytest.raises(BadInput, match="--force"):
        write_weights(Tensor((1001,), range(1001), "u32"), tmp_path)
    assert (chunk.read_text(), read_weights(tmp_path).size) == (edited, 1500)


def test_names_never_become_code(tmp_path):
    files = write_modules(dict.fromkeys(["../a/B:0", "a.b.0", "fn", "lib", "7"], EXPECTED), tmp_path)
    assert [file.stem for file in files] == ["a_b_0", "a_b_0_1", "node_fn", "node_lib", "node_7", "lib"]
    with pytest.raises(BadInput, match="cannot name"):
        write_weights(EXPECTED, tmp_path, "f() {} fn g")


def test_the_command_goes_both_ways(tmp_path):
    (tmp_path / "w.cairo").write_text(APPENDED)
    printed = fpvec("weights", "w.cairo", cwd=tmp_path).stdout
    assert json.loads(printed) == {"dtype": "fp16x16", "shape": [2, 2], "data": ["131072", "-0", "-7", "65536"]}
    assert fpvec("weights", "--out", "copy.cairo", stdin=printed, cwd=tmp_path).stdout == "Wrote copy.cairo\n"
    assert read_weights(tmp_path / "copy.cairo") == EXPECTED


def test_options_that_would_have_no_effect_are_refused(tmp_path):
    (file,) = write_weights(EXPECTED, tmp_path)
    assert load_weights(file, dtype="fp16x16") == EXPECTED
    for options in ({"dtype": "fp8x23"}, {"rounding": "nearest"}):
        with pytest.raises(BadInput, match="already fp16x16"):
            load_weights(file, **options)
    np.save(tmp_path / "w.npy", [1.5])
    with pytest.raises(BadInput, match="has no name"):
        load_weights(tmp_path / "w.npy", "w")


def test_a_models_weights_are_converted_as_a_run_converts_them(tmp_path):
    from tests.vectors.models.onnx_models import mlp, onnx

    graph, arrays = mlp()
    onnx.save(graph, tmp_path / "m.onnx")
    expected = {name: Tensor.from_float(array, "fp8x23", "nearest") for name, array in arrays.items()}
    assert load_weights(tmp_path / "m.onnx", None, "fp8x23", "nearest") == expected


def test_numbers_in_attributes_are_weights(tmp_path):
    from tests.vectors.models.onnx_models import build, node, onnx

    nodes = [
        node("Constant", "", "gain", value=onnx.numpy_helper.from_array(np.float32([0.5, 4]))),
        node("Constant", "", "shape", value_ints=[1, 2]),
        node("Constant", "", "open", value_float=3.4e38),
        node("ai.onnx.ml.LinearClassifier", "x", "y scores", coefficients=[1.5, -2.0], classlabels_ints=[3, 7]),
    ]
    onnx.save(build(nodes, {"x": [1, 2]}), tmp_path / "m.onnx")
    assert load_weights(tmp_path / "m.onnx") == {
        "gain": Tensor.from_float([0.5, 4], "fp16x16"),
        "y.coefficients": Tensor.from_float([1.5, -2], "fp16x16"),
        "y.classlabels_ints": Tensor((2,), [3, 7], "i32"),
    }


def test_modules_lie_where_cairo_looks_for_them(tmp_path):
    large = Tensor((1500,), range(1500), "u32")
    files = write_modules({"b": EXPECTED, "w": large}, tmp_path / "weights.cairo")
    names = ["weights/b", "weights/w/chunk0", "weights/w/chunk1", "weights/w", "weights"]
    assert files == [tmp_path / f"{name}.cairo" for name in names]
    assert files[-1].read_text().endswith("\npub mod b;\npub mod w;\n")
    assert read_weights(files[-2]) == large
