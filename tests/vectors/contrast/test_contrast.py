"""`fpvec contrast`, and its ONNX rule against onnxruntime."""

import json
from itertools import islice

import numpy as np
import pytest

import vectors
from ops import QuantizedTensor, Tensor, TensorType, mir
from tests.support import REFERENCE, fpvec
from vectors.contrast import contrast, onnx_requantize, scale_loss

EVERY_I8 = np.arange(-128, 128, dtype="i1")
RECORDED = REFERENCE / "orion" / "tensor" / "qlinear_concat.jsonl.gz"
ONE = 1 << 16


def case_of(data, scale, zero_point, y_scale, y_zero_point, dtype="fp16x16"):
    """Two equal inputs, with raw scales and zero points."""

    def tensor(values, dtype=dtype):
        return {"dtype": dtype, "shape": [np.size(values)], "data": list(map(str, np.ravel(values)))}

    inputs = {"tensors": [tensor(data, "i8")] * 2, "scales": [tensor(scale)] * 2}
    outputs = {"y_scale": tensor(y_scale), "y_zero_point": tensor(y_zero_point), "axis": 0}
    return vectors.Case("tensor.qlinear_concat", dtype, inputs | {"zero_points": [tensor(zero_point)] * 2} | outputs)


def first_element(*arguments):
    return contrast([case_of(*arguments)]).cases[0].elements[0]


@pytest.mark.parametrize("fused", [False, True], ids=["DequantizeLinear+QuantizeLinear", "QLinearConcat"])
def test_the_onnx_rule_is_onnxruntimes(fused):
    onnxruntime, parser = pytest.importorskip("onnxruntime"), pytest.importorskip("onnx.parser")
    body = (
        "y = com.microsoft.QLinearConcat<axis = 0>(ys, yz, x, s, z, x, s, z)"
        if fused
        else "r = DequantizeLinear(x, s, z)\n c = Concat<axis = 0>(r, r)\n y = QuantizeLinear(c, ys, yz)"
    )
    model = parser.parse_model(
        '<ir_version: 8, opset_import: ["": 13, "com.microsoft": 1]>'
        f"g (int8[256] x, float s, int8 z, float ys, int8 yz) => (int8[512] y) {{ {body} }}"
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    random = np.random.default_rng(4)
    for trial in range(600):
        s = np.float32(2 ** random.uniform(-10, 2))
        ys = s * np.float32(random.uniform(0.2, 5) if trial % 2 else random.choice([1, 2, 4, 6, 10, 0.4]))  # ties
        z, yz = random.integers(-128, 128, 2, "i1")
        feed = {name: np.asarray(x) for name, x in {"x": EVERY_I8, "s": s, "z": z, "ys": ys, "yz": yz}.items()}
        assert np.array_equal(session.run(None, feed)[0][:256], onnx_requantize(EVERY_I8, s, int(z), ys, int(yz)))


def test_the_orion_column_is_what_orion_answered():
    cases = list(islice(vectors.load(RECORDED), 0, None, 5))
    compared = 0
    for case, found in zip(cases, contrast(cases, most=10**6).cases, strict=True):
        if not found.skipped:
            assert found.panic == case.panic
            if case.panic is None:
                assert [str(element.orion.value) for element in found.elements] == case.ok["data"]
                compared += 1
    assert compared > 200


def test_the_mir_column_is_mirs_concat_shifted_by_128():
    elements = contrast([case_of(EVERY_I8, 3277, -5 * ONE, 4000, 9 * ONE)], most=256).cases[0].elements
    shifted = QuantizedTensor(Tensor((256,), range(256), "u8"), 3277 / ONE, 123)
    expected = mir.concat([shifted], 0, TensorType("u8", 4000 / ONE, 137)).tensor.data
    assert [element.mir.value + 128 for element in elements] == expected


def test_on_ordinary_scales_about_half_of_orions_elements_differ():
    random = np.random.default_rng(5)
    cases = [case_of(EVERY_I8[1:], s, 0, s + random.integers(1, s), 0) for s in random.integers(300, 6000, 12)]
    summary = contrast(cases, most=0).summary
    orion_onnx, orion, onnx = summary.pairs[1], summary.runtimes["orion"], summary.runtimes["onnx"]
    assert orion_onnx.compared == summary.elements == 12 * 510
    assert 0.45 < orion_onnx.differing / orion_onnx.compared < 0.55
    assert orion.causes == {"truncation": orion_onnx.differing}
    assert onnx.worst_distance <= 0.5 < orion.worst_distance < 1
    assert (orion.mean_distance, onnx.mean_distance) == pytest.approx((0.5, 0.25), abs=0.02)


@pytest.mark.parametrize(
    ("runtime", "cause", "arguments", "value", "onnx"),
    [
        ("orion", "truncation", (7, ONE, 0, 4 * ONE, 0), 1, 2),
        ("orion", "product", (2, 1, ONE // 2, 1, ONE // 2), 1, None),
        ("orion", "quotient", (1, 6, 2, 11, 1, "i8"), 1, 0),
        ("orion", "clamp", (-64, 1, 0, 1, -64, "i8"), -127, -128),
        ("orion", "scale", (3, 2**32, 0, 2**33 + 1, 0, "fp32x32"), 1, 2),
        ("mir", "reciprocal", (-13, 192512, 2 * ONE, 385024, ONE), -6, -7),
        ("mir", "mir-float32", (-13, 35013, 2 * ONE, 210078, 2 * ONE), -1, 0),
        ("mir", "onnx-float32", (-3, 2002094946, 2**33, 20020949460, 2**33, "fp32x32"), 1, 2),
        ("mir", "tie", (1, ONE, 0, 2 * ONE, 0), 1, 0),
    ],
)
def test_causes(runtime, cause, arguments, value, onnx):
    element = first_element(*arguments)
    answer = getattr(element, runtime)
    assert (answer.value, answer.cause, element.onnx.value) == (value, cause, onnx)


def test_per_axis_scales_apply_to_their_own_elements():
    elements = contrast([case_of([8, 8], [ONE, 2 * ONE], 0, [ONE, ONE, 4 * ONE, 8 * ONE], 0)]).cases[0].elements
    assert [(e.exact, e.orion.value, e.mir.value, e.onnx.value) for e in elements] == [(n,) * 4 for n in (8, 16, 2, 2)]


def test_errors_are_measured_from_the_saturated_exact_value():
    element = first_element(100, 2 * ONE, 0, ONE, 0)
    assert (element.exact, element.orion.value, element.orion.error) == (200, 127, 0)


def test_a_panic_is_pinned_on_its_elements():
    report = contrast([case_of([1, -128], ONE, 0, ONE, 0)], differing=True)
    (found,) = report.cases
    assert found.panic == "i8_mul Overflow"
    assert [(e.index, e.input, e.orion.panic, e.onnx.value) for e in found.elements] == [
        ((1,), 0, found.panic, -128),
        ((3,), 1, found.panic, -128),
    ]
    assert (report.summary.runtimes["orion"].answered, report.summary.runtimes["orion"].panicked) == (2, 2)


def test_zero_points_that_a_runtime_cannot_hold():
    fractional, large = first_element(1, ONE, ONE // 2, ONE, 0), first_element(100, ONE, 200 * ONE, ONE, 0)
    assert (fractional.mir.value, fractional.onnx.value) == (None, None)
    assert (large.orion.value, large.mir.value, large.onnx.value) == (-100, -100, None)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (([1, 2], [ONE] * 3, 0, ONE, 0), "do not spread"),
        ((1, ONE, 0, "-0", 0), "output scale is zero"),
        ((1, ONE, 0, ONE, 0, "fp16x16wide"), "not supported!"),
    ],
)
def test_cases_with_nothing_to_compare_say_why(arguments, reason):
    report = contrast([case_of(*arguments)])
    assert reason in report.cases[0].skipped
    assert (report.summary.skipped, report.summary.elements) == (1, 0)


def test_scale_loss():
    loss = scale_loss(0.0066)
    assert [(c.dtype, c.raw) for c in loss.conversions[:2]] == [("fp16x16", "432"), ("fp16x16", "433")]
    assert loss.conversions[0].relative_error == pytest.approx(432 / 65536 / 0.0066 - 1, rel=1e-3)
    assert {c.dtype for c in loss.conversions if c.relative_error == 0} == {"fp32x32", "fp64x64"}
    assert scale_loss(512).too_large_for == ["fp8x23"]


def test_the_command():
    line = json.dumps(case_of([7, 1, 2], ONE, 0, 4 * ONE, 0).to_json())
    report = json.loads(fpvec("contrast", "--json", "--most", 1, stdin=line).stdout)
    assert report["cases"][0]["elements"][0]["orion"] == {"value": 1, "error": -0.75, "cause": "truncation"}
    assert (report["cases"][0]["hidden"], report["summary"]["elements"]) == (5, 6)


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ([], "", "no cases"),
        ([], '{"op":"fp.mul","dtype":"fp16x16","args":{}}', "not fp.mul"),
        (["--scale", "nan"], "", "positive number"),
    ],
)
def test_the_command_refuses_in_one_line(arguments, stdin, message):
    run = fpvec("contrast", *arguments, stdin=stdin)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert message in run.stderr


def test_a_share_counts_every_element():
    panics, fractional = case_of([1, -128, -128], ONE, 0, ONE, 0), case_of([1], ONE, ONE // 2, ONE, 0)
    summary = contrast([panics, fractional]).summary
    orion_onnx = summary.pairs[1]
    assert orion_onnx.differing == summary.runtimes["orion"].panicked > 0
    assert f"of {summary.elements} (" in str(orion_onnx) and orion_onnx.uncompared > 0


@pytest.mark.parametrize("options", ["--scale 1 --most 64", "--scale 1 --differing", "--most 0 --differing"])
def test_an_option_that_would_do_nothing_is_refused(options):
    run = fpvec("contrast", *options.split(), stdin="")
    assert run.returncode == 2 and "differing" in run.stderr


def test_a_negative_most_is_refused():
    with pytest.raises(vectors.BadInput, match="0 or more"):
        contrast([case_of([1, 2], ONE, 0, ONE, 0)], most=-1)
