"""Whole models with default settings, beside onnxruntime in floats. Run as `python -m benchmarks.models [CHECKOUT]`.

Each figure is from a new process. "Cold" starts with an empty cache of kernels, and "warm" with the cache that this
left. "Again" is the least of the later calls in the warm process. A `CHECKOUT` of the project adds its own "again".
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import onnx

from benchmarks.timing import describe_machine, duration, print_header, print_row
from tests.vectors.models.onnx_models import build, mlp, node

ROWS, FEATURES, CLASSES, CALLS = 50_000, 64, 10, 5
TIMING = """
import sys, time, numpy
path, rows, calls = sys.argv[1], numpy.load(sys.argv[2]), int(sys.argv[3])
{setup}
times = []
for _ in range(calls):
    started = time.perf_counter()
    {work}
    times.append(time.perf_counter() - started)
print(times)
"""
OURS = "from vectors.models import Model; model = Model(path)"
RESULTS = TIMING.format(setup=OURS, work="list(model.run_all(rows))")
TENSORS = TIMING.format(setup=OURS, work="[result.ok for result in model.run_all(rows)]")
THEIRS = TIMING.format(
    setup="import onnxruntime; session = onnxruntime.InferenceSession(path); (port,) = session.get_inputs()",
    work="session.run(None, {port.name: rows.reshape(-1, *port.shape[1:])})",
)
SCRIPT = """
import sys, numpy, onnxruntime
rows = numpy.loadtxt(sys.argv[2], numpy.float32, delimiter=",")
for row in onnxruntime.InferenceSession(sys.argv[1]).run(None, {"x": rows})[0].tolist():
    print(row)
"""
random = np.random.default_rng(0)


def weights(*shape):
    return random.normal(0, 0.1, shape).astype(np.float32)


def logistic_regression(*, with_map):
    """The nodes that skl2onnx writes. Its ZipMap makes onnxruntime build a dictionary for each row."""
    labels = list(range(CLASSES))
    line = {"coefficients": weights(CLASSES * FEATURES).tolist(), "intercepts": weights(CLASSES).tolist()}
    nodes = [
        node("ai.onnx.ml.LinearClassifier", "x", "y raw", classlabels_ints=labels, post_transform="SOFTMAX", **line),
        node("ai.onnx.ml.Normalizer", "raw", "scores", norm="L1"),
    ]
    if with_map:
        nodes.append(node("ai.onnx.ml.ZipMap", "scores", "map", classlabels_int64s=labels))
    return build(nodes, {"x": ["N", FEATURES]}, "y map" if with_map else "y scores")


def pooled_cnn():
    nodes = [
        node("Conv", "x, w1, b1", "maps", pads=[1] * 4),
        node("Relu", "maps", "active"),
        node("MaxPool", "active", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", "pooled", "flat"),
        node("Gemm", "flat, w2, b2", "y", transB=1),
    ]
    named = {"w1": weights(4, 1, 3, 3), "b1": weights(4), "w2": weights(CLASSES, 64), "b2": weights(CLASSES)}
    return build(nodes, {"x": ["N", 1, 8, 8]}, weights=named)


def python(*arguments, cache, checkout="."):
    """A new process's seconds and its output."""
    environment, started = os.environ | {"NUMBA_CACHE_DIR": str(cache)}, perf_counter()
    output = subprocess.check_output([sys.executable, *map(str, arguments)], env=environment, cwd=checkout)
    return perf_counter() - started, output


def calls(program, path, count, **options):
    return json.loads(python("-c", program, path, path.parent / "rows.npy", count, **options)[1])


def from_python(folder, checkout):
    models = {
        "MLP, 64-32-10": mlp((FEATURES, 32, CLASSES))[0],
        "Logistic regression": logistic_regression(with_map=True),
        "The same without ZipMap": logistic_regression(with_map=False),
        "CNN with MaxPool, 8 by 8": pooled_cnn(),
    }
    headings = "Cold", "Warm", "Again", "With each `ok`", "onnxruntime", "Speed-up of again"
    print_header(f"`list(run_all(rows))` of {ROWS:,}", *headings, *(["The checkout"] if checkout else []))
    for number, (name, model) in enumerate(models.items()):
        onnx.save(model, path := folder / f"{number}.onnx")
        cache = folder / model.graph.node[0].op_type  # The two regressions have the same kernels.
        cold = "-" if cache.exists() else duration(calls(RESULTS, path, CALLS, cache=cache)[0])
        warm, *later = calls(RESULTS, path, CALLS, cache=cache)
        tensors, theirs = (min(calls(program, path, CALLS, cache=cache)) for program in (TENSORS, THEIRS))
        cells = [cold, *map(duration, (warm, min(later), tensors, theirs)), f"{theirs / min(later):.2f}x"]
        if checkout and not number:
            other = min(calls(RESULTS, path, CALLS, cache=folder / "other", checkout=checkout))
            cells.append(f"{duration(other)}, {other / min(later):.1f} times as long")
        print_row(name, *cells)


def from_a_table(folder, rows):
    print_header("`fpvec run` of the MLP, the whole process", "Cold", "Warm", "A script", "Speed-up of warm")
    path, table, cache = folder / "0.onnx", folder / "rows.csv", folder / "command"
    for count, form in ((ROWS, "%.6f"), (ROWS, "%.18e"), (10, "%.6f")):
        np.savetxt(table, rows[:count], form, ",")
        commands = ("-m", "vectors", "run", path, "--input", table), ("-c", SCRIPT, path, table)
        cold = None if cache.exists() else python(*commands[0], cache=cache)[0]
        turns = [[python(*command, cache=cache)[0] for command in commands] for _ in range(3)]
        ours, theirs = map(min, zip(*turns, strict=True))
        cells = duration(cold) if cold else "-", duration(ours), duration(theirs), f"{theirs / ours:.2f}x"
        print_row(f"{count:,} rows, written as `{form}`", *cells)


def main(checkout=None):
    print(describe_machine("onnx", "ml_dtypes", "onnxruntime"))
    with TemporaryDirectory() as name:
        np.save(Path(name, "rows.npy"), rows := random.random((ROWS, FEATURES), np.float32))
        from_python(Path(name), checkout)
        from_a_table(Path(name), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
