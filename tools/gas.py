"""Renew `vectors/models/gas/costs.json` from runs of Scarb 2.6.4: python -m tools.gas FOLDER [--scarb PATH]

FOLDER keeps the packages and their logs. A package that has a log is not run again, so a change to the loops that are
counted needs only a new fit. Each operator is measured often in its first type, and a few times in the others, whose
costs are then the nearest to the first type's that fit. It needs SciPy.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import groupby, zip_longest
from pathlib import Path

import numpy as np
import onnx
from scipy.optimize import nnls

import vectors
from fixedpoint import CairoPanic, Unsupported
from fixedpoint.formats import FixedFormat
from ops import shapes
from ops.core.kinds import ElementKind, OptionKind, TupleKind
from ops.core.tensor import Tensor, wrap
from ops.core.traits import WIDE
from ops.registry import OPERATORS
from vectors.cairo.read.runners import scan
from vectors.cairo.types import holds_matrix
from vectors.cairo.write import helpers
from vectors.cairo.write.calls import operator_call
from vectors.cairo.write.literals import TENSOR_PATH, Module
from vectors.cairo.write.package import project_files
from vectors.cairo.write.source import block, declarations
from vectors.cases.case import Case
from vectors.files.writer import write_document
from vectors.models import Model, cases_of, write_program
from vectors.models.gas import estimate
from vectors.models.gas.loops import loop_counts

TRAITS = ("tensor.", "nn.", "sequence.", "ml.")
_PACKAGE_OPERATORS = 45
_TEST_MODULES = 25  # Each test starts slowly, and keeps all its steps in memory.
_MOST_STEPS = 1200  # A call whose loops run more often than this takes the runner too long.
_MOST_NODES = 20  # The attributes of larger trees take the compiler too long.
_SHAPES = [(14,), (2, 9), (7, 3), (2, 4, 3), (1, 2, 4, 4), (2, 1, 2, 3, 2)]
_ALIKE = 0.03  # Types whose measurements differ by less than this share their costs.
_PERIOD = 3  # Literals compile slowly, so a tensor repeats its first few elements.
_SNAPSHOT_ARMS = "Option::Some(x) => Option::Some(x), Option::None => Option::None"
_REPEATED = """
fn repeated<T, +Copy<T>, +Drop<T>>(shape: Array<usize>, size: usize, first: Array<T>) -> Tensor<T> {
    let mut data = array![];
    while data.len() != size {
        data.append(*first.at(data.len() % first.len()));
    };
    Tensor { shape: shape.span(), data: data.span() }
}
"""


def measured_type(op, dtype):
    """The type that is measured for this one. An operator that moves elements is told apart only by their width."""
    operator = OPERATORS[op]
    if op.startswith("sequence.") or hasattr(shapes, op.partition(".")[2]):
        return next(f for f in operator.types if isinstance(f, FixedFormat) == isinstance(dtype, FixedFormat))
    return WIDE[0] if dtype in WIDE else dtype


def _tensors(value):
    if isinstance(value, Tensor):
        return [value]
    return [tensor for item in value for tensor in _tensors(item)] if isinstance(value, list | tuple) else []


def _periodic(value):
    if isinstance(value, Tensor):
        return wrap(np.resize(value.codes.ravel()[:_PERIOD], value.shape), value.dtype)
    return list(map(_periodic, value)) if isinstance(value, list) else value


def counts_of(case):
    arguments = list(case.arguments())
    given = dict(zip(case.operator.parameter_names, arguments, strict=True))
    sizes = [[tensor.shape for tensor in _tensors(part)] for part in (arguments, case.operator(case.format, arguments))]
    return loop_counts(case.op, given, *sizes)


def _is_ordinary(case):
    """Whether a plan could make the call. Generated cases also probe Orion's misreadings."""
    given = dict(zip(case.operator.parameter_names, case.arguments(), strict=True))
    tensors = _tensors(list(given.values()))
    if any(tensor.size == 0 or tensor.ndim > 6 for tensor in tensors):
        return False
    if case.op.startswith("tensor.qlinear") and case.op != "tensor.qlinear_matmul":
        return all(t.size == 1 for name in given if "scale" in name or "zero" in name for t in _tensors(given[name]))
    if case.op == "tensor.resize":
        return given["antialias"] is None
    if case.op == "tensor.matmul":
        return max(tensor.ndim for tensor in tensors) < 3
    return case.op != "nn.conv" or given["auto_pad"] in (None, "NOTSET")


def _candidates(op, dtype, count):
    """Cases that run to the end, with their counts. Small ones alternate with those of larger shapes."""
    # The first cases are edges, whose values are not ordinary.
    groups = [list(vectors.generate(op, dtype=dtype, count=40 + 6 * count))[::-1][: 6 * count]]
    for shape in _SHAPES:
        with suppress(ValueError):  # The operator takes no such shape.
            groups.append(list(vectors.generate(op, dtype=dtype, count=count, shape=shape)))
    random.Random(f"{op} {dtype}").shuffle(groups)
    for case in filter(None, (case for row in zip_longest(*groups) for case in row)):
        with suppress(CairoPanic, Unsupported, ValueError, LookupError, ArithmeticError):
            case = Case.of(case.operator, dtype, _periodic(list(case.arguments())))
            counts = counts_of(case)
            if _is_ordinary(case) and max(counts.values()) < _MOST_STEPS and counts["nodes"] <= _MOST_NODES:
                yield case, counts


def _usual_convolutions():
    """Generated kernels are smaller than those of real networks, in which Conv takes most of the gas."""
    operator, sizes = OPERATORS["nn.conv"], [(1, 3, 6, 1, 1), (2, 3, 5, 0, 1), (1, 5, 7, 0, 1), (1, 5, 6, 2, 2)]
    for dtype in operator.types:
        for channels, kernel, length, pad, stride in sizes:
            x, w = (
                wrap(dtype.pack([0] * channels * n * n).reshape(1, channels, n, n), dtype) for n in (length, kernel)
            )
            yield Case.of(operator, dtype, [x, w, None, None, None, None, None, [pad] * 4, [stride] * 2])


def _larger_nodes():
    """Nodes of a size at which the costs of each product, node or vector stand out, with their input's shape."""
    make, ml = onnx.helper.make_node, {"domain": "ai.onnx.ml"}
    for channels, kernel, stride in [(1, 3, 2), (6, 2, 1), (3, 3, 1)]:
        yield (
            make("ConvTranspose", ["x", "w"], ["y"], strides=[stride] * 2),
            (1, channels, 3, 2),
            (channels, 2, kernel, kernel),
        )
    for rows, terms, columns in [(1, 40, 6), (6, 2, 8)]:
        yield make("MatMul", ["x", "w"], ["y"]), (rows, terms), (terms, columns)
    for features, count in [(30, 2), (4, 12)]:
        weights, labels = [0.25] * features * count, list(range(count))
        linear = {"coefficients": weights, "intercepts": [0.5] * count, **ml}
        yield make("LinearRegressor", ["x"], ["y"], targets=count, **linear), (1, features), ()
        yield make("LinearClassifier", ["x"], ["label", "y"], classlabels_ints=labels, **linear), (1, features), ()
        for kernel in ("LINEAR", "RBF"):
            svm = {"support_vectors": weights, "coefficients": [0.5] * count, "rho": [0.5], "kernel_type": kernel, **ml}
            svm["kernel_params"] = [0.125, 0.0, 3.0]
            yield make("SVMRegressor", ["x"], ["y"], n_supports=count, **svm), (1, features), ()
            classes = {"classlabels_ints": [0, 1], "vectors_per_class": [count // 2] * 2}
            yield make("SVMClassifier", ["x"], ["label", "y"], **classes, **svm), (1, features), ()
    for trees, depth, width in [(1, 5, 1), (12, 1, 1), (3, 3, 4)]:
        nodes = [(tree, node, node < 2**depth - 1) for tree in range(trees) for node in range(2 ** (depth + 1) - 1)]
        rows = [
            (t, n, "BRANCH_LEQ" if inner else "LEAF", (2 * n + 1) * inner, (2 * n + 2) * inner, 0, 1.0)
            for t, n, inner in nodes
        ]
        names = ["treeids", "nodeids", "modes", "truenodeids", "falsenodeids", "featureids", "values"]
        forest = {f"nodes_{name}": column for name, column in zip(names, zip(*rows, strict=True), strict=True)} | ml
        leaves = [(tree, node, id, 0.125) for tree, node, inner in nodes if not inner for id in range(width)]
        columns = dict(zip(["treeids", "nodeids", "ids", "weights"], zip(*leaves, strict=True), strict=True))
        targets, classes = ({f"{kind}_{name}": x for name, x in columns.items()} for kind in ("target", "class"))
        yield make("TreeEnsembleRegressor", ["x"], ["y"], n_targets=width, **forest, **targets), (1, 2), ()
        labels = list(range(max(width, 2)))
        yield (
            make("TreeEnsembleClassifier", ["x"], ["label", "y"], classlabels_int64s=labels, **forest, **classes),
            (1, 2),
            (),
        )


def _larger_calls():
    helper = onnx.helper
    for node, shape, weights in _larger_nodes():
        ends = (
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
            [helper.make_empty_tensor_value_info("y")],
        )
        graph = helper.make_graph([node], "node", *ends, [onnx.numpy_helper.from_array(np.ones(weights, "f"), "w")])
        proto = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", 3)]
        )
        for dtype in ("fp16x16", "fp32x32", "fp64x64"):
            calls = cases_of(Model(proto, dtype, literal=True), [np.full(shape, 0.5)])
            yield from (case for case in calls if case.op != "tensor.reshape")


def chosen_cases(op):
    """Enough cases that each loop runs in some small ones and in some large ones."""
    has_variants = op.startswith("ml.") or op in ("nn.conv", "nn.gemm", "nn.grid_sample", "tensor.resize")
    for number, dtype in enumerate(dict.fromkeys(measured_type(op, dtype) for dtype in OPERATORS[op].types)):
        each, seen, taken = (6 if number == 0 else 1 + has_variants), Counter(), set()
        for case, counts in _candidates(op, dtype, (8 if number == 0 else 2) * (1 + 3 * has_variants)):
            kinds = [(loop, sum(counts.values()) > 60) for loop, count in counts.items() if count]
            if case.id not in taken and any(seen[kind] < each for kind in kinds):
                taken.add(case.id)
                seen.update(kinds)
                yield case


class _MeasuringModule(Module):
    def tensor(self, tensor):
        element = ElementKind(tensor.dtype)
        first = self.array(self.type(element), [self.literal(element, item) for item in tensor.data[:_PERIOD]])
        return self.call(_REPEATED, f"array!{list(tensor.shape)}", str(tensor.size), first, paths=[TENSOR_PATH])

    def source(self, name, cases):
        """A module whose `measure` prints its name, and the gas of the call alone for each case."""
        call, passed = operator_call(cases[0].operator, cases[0].format), {}
        for number, parameter in enumerate(call.parameters):
            passed[parameter.name] = f"@a{number}" if parameter.snapshot else f"a{number}"
            if parameter.snapshot and isinstance(parameter.kind, OptionKind):
                passed[parameter.name] = f"match @a{number} {{ {_SNAPSHOT_ARMS} }}"
        statements, passed = call.passing(self, passed)
        result = f"let _result: {self.type(call.result)} = {call.name_in(self)}({', '.join(passed.values())});"
        if holds_matrix(call.result):
            result += " let (_, _result) = _result;" if isinstance(call.result, TupleKind) else ""
            result += f" {helpers.as_tensor(self, '_result', call.dtype)};"
        gas = "core::testing::get_available_gas()"
        body = [f"let before = {gas};", "core::gas::withdraw_gas().unwrap();", *statements, result, f"before - {gas}"]
        taken = ", ".join(f"a{number}: {self.type(p.kind)}" for number, p in enumerate(call.parameters))
        functions = [block(f"#[inline(never)]\nfn run({taken}) -> u128", body)]
        for number, case in enumerate(cases):
            literals = (self.literal(p.kind, x) for p, x in zip(call.parameters, case.arguments(), strict=True))
            functions.append(block(f"#[inline(never)]\nfn case_{number}() -> u128", [f"run({', '.join(literals)})"]))
        runs = ", ".join(f"case_{number}()" for number in range(len(cases)))
        return self.text([*functions, block("pub fn measure()", [f'super::show("{name}", array![{runs}]);'])])


def _by_module(cases):
    return {
        name: list(group) for name, group in groupby(cases, lambda case: f"{case.op}_{case.dtype}".replace(".", "_"))
    }


def write_calls(cases, root):
    modules = _by_module(cases)
    files = project_files(root, root.name)
    files |= {root / "src" / f"{name}.cairo": _MeasuringModule().source(name, part) for name, part in modules.items()}
    functions = [block("fn show(name: ByteArray, gas: Array<u128>)", ['println!("gas of {}: {:?}", name, gas);'])]
    for start in range(0, len(modules), _TEST_MODULES):
        calls = [f"{name}::measure();" for name in list(modules)[start : start + _TEST_MODULES]]
        functions.append(block(f"#[test]\n#[available_gas({10**13})]\nfn from_{start}()", calls))
    files[root / "src" / "lib.cairo"] = declarations(modules) + "\n".join(functions)
    (root / "src").mkdir(parents=True)
    for path, text in files.items():
        path.write_text(text)
    with (root / "cases.json").open("wb") as stream:
        write_document(stream, cases)


def write_programs(programs, root):
    """One package that holds several models' programs, so that Orion is compiled once."""
    (root / "src").mkdir(parents=True)
    for name, (model, inputs) in programs.items():
        write_program(model, alone := root / "alone" / root.name, inputs)
        (alone / "src" / "lib.cairo").rename(root / "src" / f"{name}.cairo")
        (alone / "src").rename(root / "src" / name)
        shutil.copytree(alone, root, dirs_exist_ok=True)
        shutil.rmtree(alone.parent)
    (root / "src" / "lib.cairo").write_text("".join(f"mod {name};\n" for name in programs))


def log_of(root, scarb):
    if not (log := root / "log.txt").exists():
        done = subprocess.run([scarb, "test"], cwd=root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        log.write_bytes(done.stdout)
    if "test result: ok" not in (text := log.read_text(errors="replace")):
        raise SystemExit(f"the tests did not pass; see {log}, and remove it to run them again")
    return text


def program_gas(root, scarb):
    """The gas of the test of each program that `write_programs` wrote."""
    return {name.split("::")[1]: verdict.gas for name, verdict in scan(log_of(root, scarb)).tests.items()}


def fitted(rows, gas, prior=None, stiffness=0.0):
    """The costs, none negative, with the least relative error. They stay near a prior's where the rows allow."""
    loops = sorted({loop for row in rows for loop in row} | set(prior or ()))
    matrix = np.array([[row[loop] for loop in loops] for row in rows]) / np.maximum(gas, 1)[:, None]
    wanted = np.sign(gas)
    if prior is None:
        return dict(zip(loops, nnls(matrix, wanted, maxiter=10_000)[0], strict=True))
    usual = np.array([prior.get(loop, 0) for loop in loops])
    scale = np.median(wanted / np.maximum(matrix @ usual, 1e-9))
    system = np.vstack([matrix * usual, stiffness * np.eye(len(loops))])
    factors = nnls(system, [*wanted, *[stiffness * scale] * len(loops)])[0]
    return dict(zip(loops, usual * factors, strict=True))


def _fitted_apart(rows, gas, prior, stiffness):
    """An SVC's search for probabilities varies so much with the input that it gets the median of what is left over."""
    pairs = list(zip(rows, gas, strict=True))
    costs = fitted(
        *zip(*((row, total) for row, total in pairs if not row["probabilities"]), strict=True), prior, stiffness
    )
    costs.pop("probabilities", None)
    if left := [(total - _estimate(costs, row)) / row["probabilities"] for row, total in pairs if row["probabilities"]]:
        costs["probabilities"] = np.median(left)
    return costs


def _estimate(costs, row):
    return sum(costs.get(loop, 0) * count for loop, count in row.items())


def _errors(costs, rows, gas):
    return np.abs(np.subtract([_estimate(costs, row) for row in rows], gas)) / np.maximum(gas, 1)


def program_costs(root, scarb):
    """What a program and its test spend around the calls, from programs whose only call is `identity`."""
    programs, rng = {}, np.random.default_rng(0)
    for number in range(30):
        element, cast = [("float", 1), ("int32", 6), ("bool", 1), ("bool", 6), ("float", 1)][number % 5]
        size, spare = rng.integers(1, 60), rng.integers(1, 400)
        graph = onnx.parser.parse_model(
            f'<ir_version: 8, opset_import: ["": 17]> net ({element}[{size}] x, float[{spare}] spare) => (y) '
            f"{{ y = Cast <to = {cast}> (x) }}".replace("(y)", f"({'float' if cast == 1 else 'int32'}[{size}] y)")
        )
        x = rng.normal(0, 10 ** rng.uniform(0, 3), size).astype(element if element != "float" else "f")
        model = Model(graph, ["fp16x16", "fp32x32", "fp64x64"][number % 3])
        programs[f"program_{number}"] = model, [{"x": x, "spare": rng.normal(0, 1, spare)}]
    if not root.exists():
        write_programs(programs, root)
    gas = program_gas(root, scarb)
    rows = []
    for model, inputs in programs.values():
        batch = model.batch(next(model.groups(inputs)))
        sizes, steps = estimate.Sizes(batch.plan, batch), [step for layer in batch.plan.layers for step in layer.steps]
        rows.append(sum(map(sizes.argument_counts, steps), sizes.test_counts()))
    totals = [gas[name] for name in programs]
    costs = fitted(rows, totals)
    print(f"program: worst error {_errors(costs, rows, totals).max():.1%}")
    return costs


def measurements(folder, scarb):
    """For each operator and measured type, the counts and the gas of each case."""
    known = {case.op for file in folder.glob("calls_*/cases.json") for case in vectors.load(file)}
    missing = [op for op in OPERATORS if op.startswith(TRAITS) and op not in known]
    for start in range(0, len(missing), _PACKAGE_OPERATORS):
        root = folder / f"calls_{len(list(folder.glob('calls_*')))}"
        write_calls([case for op in missing[start : start + _PACKAGE_OPERATORS] for case in chosen_cases(op)], root)
        log_of(root, scarb)
    for name, cases in {"calls_of_networks": _usual_convolutions(), "calls_of_models": _larger_calls()}.items():
        if not (folder / name).exists():
            write_calls(sorted(cases, key=lambda case: (case.op, case.dtype)), folder / name)
    found = defaultdict(dict)
    for root in sorted(folder.glob("calls_*")):
        gas = dict(re.findall(r"gas of (\w+): (\[.*?\])", log_of(root, scarb)))
        for name, cases in _by_module(vectors.load(root / "cases.json")).items():
            for case, figure in zip(cases, json.loads(gas[name]), strict=True):
                if _is_ordinary(case):
                    rows, figures = found[case.op].setdefault(case.format, ([], []))
                    rows.append(counts_of(case))
                    figures.append(figure)
    return found


def operator_costs(op, by_type):
    """Each group of types, with its costs."""
    groups, first, stiffness = [], None, 0.0
    for dtype, sample in by_type.items():
        costs = _fitted_apart(*sample, first, stiffness)
        first, error = first or costs, _errors(costs, *sample)
        # The less the counts explain in the first type, the less a few calls may move the costs of the others.
        stiffness = stiffness or 0.02 + 5 * np.median(error)
        if error.mean() > 0.05:
            print(f"{op} {dtype}: mean error {error.mean():.0%}, worst {error.max():.0%}, in {len(error)} calls")
        names = [f.name for f in OPERATORS[op].types if measured_type(op, f) is dtype]
        alike = (types for types, other in groups if (_errors(other, *sample) < error + _ALIKE).all())
        if types := next(alike, None):
            types += names
        else:
            groups.append((names, costs))
    # In some types an operator nearly always panics, so there is nothing to measure.
    groups[0][0].extend(f.name for f in OPERATORS[op].types if measured_type(op, f) not in by_type)
    return {" ".join(types): _rounded(costs) for types, costs in groups}


def _rounded(costs):
    return {loop: int(float(f"{cost:.3g}")) for loop, cost in costs.items() if cost >= 1}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scarb", default="scarb")
    options = parser.parse_args()
    found = measurements(options.folder, options.scarb)
    tables = {op: operator_costs(op, found[op]) for op in sorted(found)}
    tables["program"] = {"any": _rounded(program_costs(options.folder / "programs", options.scarb))}
    lines = ",\n".join(f'"{op}": {json.dumps(table)}' for op, table in tables.items())
    estimate.COSTS_FILE.write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
