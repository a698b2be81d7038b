"""`fpvec bounds` as a user runs it: each time is that of a whole process with default settings and an empty cache."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import onnx

from benchmarks.ml import FEATURES, forest
from benchmarks.models import pooled_cnn
from benchmarks.timing import describe_machine, duration, print_header, print_row
from tests.support import PUBLIC, ROOT
from tests.vectors.models.onnx_models import build, mlp, node

FUNCTIONS = """
from fixedpoint import CubitF128 as F

SECRET = F.from_str("1.2345678")
TARGET = SECRET * SECRET * 3 + SECRET


def pole(x: F) -> F:
    return F(1) / (x * x * 3 + x - TARGET)


def rational(x: F, y: F, z: F) -> F:
    return (x * y - z * x + 3) / (1 + x * x + y * y + z * z) + x * z / (2 + y * y)
"""
PRICES = "pricing.py:call_price --range spot=500:4000 --range strike=1000:3000"
WORK = {
    "Black-Scholes, for years from 0.25": f"{PRICES} --range years=0.25:2",
    "Black-Scholes, for years from 0": f"{PRICES} --range years=0:2",
    "A pole at one input of CubitF128": "own.py:pole --range x=0:1000",
    "A rational function of three inputs": "own.py:rational --range x=-3:4 --range y=-2:5 --range z=-4:3",
    "MLP, 64-32-10": "mlp.onnx --range x=0:1",
    "CNN with MaxPool, 8 by 8": "cnn.onnx --range x=0:1",
    "100 trees of depth 6": "forest.onnx --range x=0:1",
}
if PUBLIC.is_dir():
    WORK["PyTorch's LSTM"] = f"{PUBLIC / 'pytorch' / 'lstm.onnx'} --range x=0:1"
    for name in ("lstm", "transformer", "branches_qoperator"):
        WORK[f"`{name}.onnx` with `--guard`"] = f"{PUBLIC / 'pytorch' / name}.onnx --range x=0:1 --guard"


def write_subjects(folder):
    pages = "".join(page.read_text("utf-8") for page in sorted((ROOT / "docs").rglob("*.md")))
    (folder / "pricing.py").write_text(re.search(r"```python\n(# pricing.py\n.*?)```", pages, re.S)[1], "utf-8")
    (folder / "own.py").write_text(FUNCTIONS, "utf-8")
    trees = node("ai.onnx.ml.TreeEnsembleRegressor", "x", "y", **forest("target", 1, 6, n_targets=1))
    models = {"mlp": mlp((64, 32, 10))[0], "cnn": pooled_cnn(), "forest": build([trees], {"x": ["N", FEATURES]})}
    for name, model in models.items():
        onnx.save(model, folder / f"{name}.onnx")


def looseness(found):
    """How far a single result's bounds are from results that were really reached, as a share of those."""
    if not isinstance(found.get("lowest"), str):
        return ""
    worst = max(abs(float(found[end]) / float(found["reached"][end]) - 1) for end in ("lowest", "highest"))
    return f"{worst:.1%}" if worst < 1 else "over 100%"


def main():
    print(describe_machine("onnx"))
    print_header("Subject", "Verdict", "Time", "Bounds beyond the results seen")
    with TemporaryDirectory() as folder:
        write_subjects(Path(folder))
        for number, (name, arguments) in enumerate(WORK.items()):
            environment = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache{number}", "PYTHONPATH": str(ROOT)}
            command, started = [sys.executable, "-m", "vectors", "bounds", "--json", *arguments.split()], perf_counter()
            found = json.loads(subprocess.run(command, cwd=folder, env=environment, capture_output=True).stdout)
            print_row(name, f"`{found['verdict']}`", duration(perf_counter() - started), looseness(found))


if __name__ == "__main__":
    main()
