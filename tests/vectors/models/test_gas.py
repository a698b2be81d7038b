"""The estimate of gas, beside what Scarb 2.6.4 reported for programs that the costs were not fitted to."""

import json
from itertools import islice

import numpy as np
import pytest

from ops.registry import OPERATORS
from tests.support import PUBLIC, fpvec, needs_public
from tests.vectors.models.onnx_models import build, mlp, node, onnx
from tests.vectors.models.random_nodes import GENERATORS, random_trial
from vectors.models import Model, UnsupportedNodes, explain, read_inputs, write_program
from vectors.models.gas.estimate import COSTS_FILE, COVERS, estimate_gas

ROWS = [[0.5, -1, 2, 0.25]]
MLP = 3_323_820  # what Scarb reported for `mlp()` on that row


def test_every_operator_of_orions_has_costs_in_each_of_its_types():
    table = json.loads(COSTS_FILE.read_text())
    for name, operator in OPERATORS.items():
        if name.startswith(("tensor.", "nn.", "sequence.", "ml.")):
            assert sorted(" ".join(table[name]).split()) == sorted(f.name for f in operator.types), name


@needs_public
@pytest.mark.parametrize(
    ("name", "dtype", "measured"),
    [
        ("forest_wine", "fp16x16", 18_108_400),
        ("linear_diabetes", "fp64x64", 1_625_010),
        ("logistic_wine", "fp16x16", 5_017_650),
        ("svc_iris", "fp8x23", 54_290_030),
        ("xgboost_breast_cancer", "fp32x32", 13_887_050),
    ],
)
def test_the_estimate_is_within_a_quarter_of_scarbs(name, dtype, measured):
    folder = PUBLIC / "classical" / name
    model = Model(folder / "model.onnx", dtype)
    report = explain(model, islice(read_inputs(model.inputs, folder / "inputs.csv"), 1), types=())
    assert report.types[0].gas == pytest.approx(measured, rel=0.25)


@needs_public
@pytest.mark.parametrize(
    ("name", "dtype", "guard", "measured"),
    [
        ("cnn", "fp16x16", False, 527_141_260),
        ("lstm", "fp32x32", False, 553_975_570),
        ("towers_qdq", "fp16x16", True, 127_856_960),
        ("transformer", "fp16x16", True, 1_333_331_280),
    ],
)
def test_so_is_that_of_a_network_with_no_input(name, dtype, guard, measured):
    model = Model(PUBLIC / "pytorch" / f"{name}.onnx", dtype, guard=guard)
    shapes = tuple(tuple(size or 1 for size in port.shape) for port in model.inputs)
    assert estimate_gas(model.plan(shapes)).total == pytest.approx(measured, rel=0.25)


def test_the_report_and_the_program_give_one_estimate_for_each_node_and_in_all(tmp_path):
    model = Model(mlp()[0])
    report, gas = explain(model, ROWS), write_program(model, tmp_path / "net", ROWS).gas
    assert [(layer.node, layer.gas) for layer in report.layers] == [("x", None), *((n.node, n.gas) for n in gas.nodes)]
    assert gas.total == pytest.approx(gas.test + sum(n.gas for n in gas.nodes), rel=0.005)
    assert gas.total == pytest.approx(MLP, rel=0.25)
    by_type = {figures.dtype: figures.gas for figures in report.types}
    assert by_type["fp16x16"] == gas.total < by_type["fp64x64"]
    assert f"{gas.total:,}" in str(report)
    assert COVERS in str(report)


def test_the_command_needs_no_input_for_it(tmp_path):
    onnx.save(mlp()[0], tmp_path / "net.onnx")
    gas = json.loads(fpvec("cairo", "net.onnx", "--out", "net", "--json", cwd=tmp_path).stdout)["gas"]
    assert [entry["node"] for entry in gas["nodes"]] == ["fc1", "relu1", "y"]
    assert gas["total"] == pytest.approx(MLP, rel=0.25)


def test_an_input_that_panics_gets_the_gas_of_the_whole_program():
    model = Model(build([node("Exp", "x", "big"), node("Relu", "big", "y")], {"x": [8]}))
    panicking, running = (explain(model, [[number] * 8], types=()) for number in (100, 1))
    assert (panicking.panics, running.panics) == (1, 0)
    assert [layer.gas for layer in panicking.layers] == [layer.gas for layer in running.layers]


def test_made_up_values_that_ask_for_a_huge_tensor_do_not_stop_the_estimate():
    weights = {"far": np.float32(60000), "step": np.float32(2**-16)}
    model = Model(build([node("Range", "x, far, step", "y")], {"x": []}, weights=weights))
    assert estimate_gas(model.plan(((),))).total > 0


def test_a_shape_that_depends_on_the_data_is_the_inputs():
    model = Model(build([node("NonZero", "x", "places"), node("Add", "places, places", "y")], {"x": [50]}))
    few, many = (explain(model, [np.arange(50.0) < count], types=()).layers[-1].gas for count in (5, 50))
    assert many > 5 * few


@pytest.mark.slow
@pytest.mark.parametrize("op", GENERATORS)
def test_every_node_has_an_estimate_that_needs_no_run(op):
    for trial in (random_trial(op, seed) for seed in range(6)):
        try:
            model = Model(trial.graph, trial.dtype, trial.rounding)
        except UnsupportedNodes:
            continue
        batch = model.batch(next(model.groups([trial.feeds])))
        planned, run = estimate_gas(batch.plan), estimate_gas(batch.plan, batch)
        assert run.total >= run.test > 0
        if all(value.size is not None for value in batch.plan.outputs):
            assert planned.nodes == run.nodes, str(trial)
