"""The tables of docs/reference/speed.md. Each comes from new processes with default settings and an empty cache."""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

from benchmarks.timing import describe_machine

print(describe_machine("onnxruntime", "apytypes"), flush=True)
for module in ("first_seconds", "qlinear_concat", "operators"):
    with TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-m", f"benchmarks.{module}"], env=environment, check=True)
