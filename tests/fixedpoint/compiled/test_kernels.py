"""Compiled code: it equals the plain path, has no floats, and survives threads, forks and its own cache."""

import asyncio
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ops
import vectors
from fixedpoint import CairoPanic, FP16x16, running
from fixedpoint.compiled import Build, compiler, loops
from fixedpoint.compiled.processor import FEATURES
from fixedpoint.compiled.simd import join_loops, matrix_loops, table_loops
from fixedpoint.execution import arrays, engine
from fixedpoint.execution.matrices import matrix_product
from fixedpoint.formats import FP64X64, I8, LONG, computable
from fixedpoint.functions import exp, sin, sqrt, tanh
from ops import Tensor
from ops.core.traits import NUMBERS
from ops.quantized.conversion import quantized
from ops.registry import OPERATORS
from tests.support import ROOT, outcome, python, slow_after

TENSOR_OPERATORS = sorted(name for name in OPERATORS if name.startswith(("tensor.", "nn.")))
COMMON = ["tensor.mul", "tensor.exp", "tensor.matmul", "tensor.qlinear_concat"]
FLOAT_INSTRUCTION = re.compile(
    r"\b(f(add|sub|mul|div|rem|neg|cmp|pext|ptrunc|pto[su]i)|[su]itofp)\b|@llvm\.\S*f(16|32|64)\b"
)


def at_both_speeds(function, *arguments):
    results = []
    for speed in ("plain", "compiled"):
        with running(speed):
            results.append(outcome(function, *arguments))
    return results


@pytest.mark.parametrize("name", slow_after(len(COMMON), [*dict.fromkeys(COMMON + TENSOR_OPERATORS)]))
def test_every_operator_gives_its_plain_bits_and_panics(name):
    """On FP16x16, and on the other types in turn: all pairs would take an hour to compile."""
    types, turn = OPERATORS[name].types, TENSOR_OPERATORS.index(name)
    with running("plain"):
        cases = list(vectors.generate(name, dtype=[types[0], types[turn % len(types)]]))
    for case in cases:
        plain, compiled = at_both_speeds(case.run)
        assert plain == compiled, case.to_json()


def codes_of(f):
    near_powers = st.builds(
        lambda bit, step: (1 << bit) + step, st.integers(0, f.high.bit_length()), st.integers(-2, 1)
    )
    magnitudes = (near_powers | st.integers(0, f.high) | st.integers(0, 4 * f.one)).map(
        lambda m: min(max(m, 0), f.high)
    )
    return magnitudes | magnitudes.map(lambda m: ~m) if f.low else magnitudes


@pytest.mark.slow
@pytest.mark.parametrize("f", NUMBERS, ids=str)
@pytest.mark.parametrize("name", ["add", "sub", "mul", "div"])
@given(data=st.data())
def test_arithmetic_agrees_on_every_pair(f, name, data):
    codes = f.pack(data.draw(st.lists(codes_of(f), max_size=20)))
    left, right = np.repeat(codes, len(codes)), np.tile(codes, len(codes))
    for array in (left, right):
        array.setflags(write=False)
    algorithm = getattr(type(f), name)
    for operands in ((left, right), (left[::-2], right[::-2])):
        plain, compiled = (
            (attempt.panicked.tolist(), attempt.codes[~attempt.panicked].tolist())
            for attempt in at_both_speeds(arrays.attempt, algorithm, f, *operands)
        )
        assert plain == compiled


@pytest.mark.slow
def test_division_without_avx512():
    run = python(
        "-m",
        "pytest",
        "-q",
        "-n0",
        "-m",
        "",
        __file__,
        "-k",
        "every_pair and div and fp",
        cwd=ROOT,
        env={"NUMBA_CPU_NAME": "generic"},
    )
    assert "6 passed" in run.stdout, run.stdout


@pytest.mark.parametrize(
    "size", [0, 1, arrays.SMALL - 1, arrays.SMALL, arrays.SMALL + 1, 2 * arrays.STEPS_PER_THREAD + 1]
)
def test_the_first_panic_is_raised_at_every_threshold(size):
    values = np.full(size, 1.5)
    assert (expected := Tensor.from_float(values**2, FP16x16)).size == size
    for speed in ("auto", "compiled"):
        with running(speed):
            x = Tensor.from_float(values, FP16x16)
            assert x * x == expected
            if size:
                spoilt = Tensor.from_float(np.where(np.arange(size) >= size // 3, 300, values), FP16x16)
                with pytest.raises(CairoPanic) as caught:
                    spoilt * spoilt
                assert caught.value.element == (size // 3,)


def workload(seed):
    """Calls that reach each kind of kernel, large enough to be shared between threads."""
    random = np.random.default_rng(seed)
    x = Tensor.from_float(random.uniform(-4, 4, (400, 400)), FP16x16)
    q = Tensor.from_numpy(random.integers(-100, 100, (1100, 1000), np.int8))
    scale, zero = FP16x16(1000 + seed), FP16x16(0)
    return [
        x / ops.exp(x),
        x @ x,
        ops.reduce_prod(ops.sigmoid(x), 1, False),
        ops.qlinear_concat([q, q], [scale] * 2, [zero] * 2, scale + scale, zero, 1),
        ops.qlinear_add(q, scale, zero, q, scale, zero, FP16x16(3001), zero),
        ops.dequantize_linear(q, scale, zero),
    ]


def test_several_threads_at_once():
    compiled = running("compiled")(workload)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(compiled, range(8))) == list(map(compiled, range(8)))


def test_the_choice_of_speed_belongs_to_one_thread_or_task():
    kernel = engine.Kernel(lambda: Build("key", lambda _: print), ())

    async def task(speed):
        with running(speed):
            await asyncio.sleep(0)
            return kernel.entry()

    async def both():
        return await asyncio.gather(task("plain"), task("compiled"))

    assert asyncio.run(both()) == [None, print]
    with running("plain"), ThreadPoolExecutor(1) as pool:
        assert (kernel.entry(), pool.submit(kernel.entry).result()) == (None, print)


SQUARES = """
import ops
from fixedpoint import running
with running("compiled"):
    x = ops.Tensor((2,), [3, 4], "i32")
    print(repr(x * x))
"""


def test_without_numba_the_job_completes():
    for run in (
        python("-c", SQUARES, env={"NUMBA_DISABLE_JIT": "1"}),
        python("-c", f"import sys; sys.modules['numba'] = None\n{SQUARES}"),
    ):
        assert run.stdout == "Tensor((2,), [9, 16], 'i32')\n"


@pytest.mark.slow
def test_a_damaged_cache_is_renewed(tmp_path):
    def loads_from_cache():
        run = python("-c", SQUARES, env={"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"})
        assert (run.stdout.splitlines()[-1], run.stderr) == ("Tensor((2,), [9, 16], 'i32')", "")
        return "data loaded" in run.stdout

    assert not loads_from_cache()
    for damage in (lambda _: b"", lambda code: code[:900] + bytes(99) + code[999:]):
        (path,) = tmp_path.rglob("*.nbc")
        path.write_bytes(damage(path.read_bytes()))
        assert not loads_from_cache()
    assert loads_from_cache()


@pytest.mark.slow
@pytest.mark.parametrize(("fraction_bits", "magnitude_bits"), [(8, 64), (40, 64), (12, 48), (4, 16)])
def test_a_new_format_gets_the_plain_bits(fraction_bits, magnitude_bits):
    widths = {"fraction_bits": fraction_bits, "magnitude_bits": magnitude_bits}
    f = replace(FP16x16.format, name="fp16x16", **widths)
    random = np.random.default_rng(0)
    reach = 1 << (magnitude_bits + fraction_bits) // 2 - 3
    a, b = random.integers(-reach, reach, (2, 8, 8))
    for job in (partial(matrix_product, f, a, b), partial(arrays.apply, type(f).mul, f, a.ravel(), b.ravel())):
        assert np.array_equal(*map(computable, at_both_speeds(job)))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_after_a_fork():
    program = """
import multiprocessing
from fixedpoint import running
from tests.fixedpoint.compiled.test_kernels import workload
with running("compiled"):
    expected = workload(1)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(pool.map(workload, [1, 1]) == [expected, expected])
"""
    assert python("-c", program).stdout == "True\n"


def halve_as_float(f, a):
    return int(a * 0.5)


def elementwise(algorithm, f, arrays_in, constants=0, out=None):
    storage = LONG if f.exceeds_machine else f.storage
    layout = [(storage, 1)] * arrays_in + [None] * constants
    return lambda: loops.build("elements", algorithm, f, f.kernel_widths[0], out.storage if out else storage, *layout)


FIXED, WIDE = FP16x16.format, FP16x16.format.wide
BUILDERS = {
    "interleave": join_loops.build,
    "pairs": table_loops.build_pairs,
    "gather": lambda: table_loops.build_gather(np.dtype(np.int64)),
    "matmul": lambda: matrix_loops.build(FIXED, "columns"),
    "thin matmul": lambda: matrix_loops.build(FIXED, "rows"),
    "wide dot": lambda: matrix_loops.build(WIDE, "depth"),
    "quantize": elementwise(quantized, FIXED, 1, 3, I8),
    **{f"{f} {name}": elementwise(getattr(type(f), name), f, 2) for f in (FIXED, WIDE, I8) for name in ("sub", "div")},
    **{algorithm.__name__: elementwise(algorithm, WIDE, 1) for algorithm in (exp, sin, sqrt, tanh)},
    **{f"long {algorithm.__name__}": elementwise(algorithm, FP64X64, 1) for algorithm in (sin, sqrt)},
}


def llvm_of(build):
    (module,) = compiler.compiled(*build().load.args).inspect_llvm().values()
    return module


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILDERS)
def test_no_kernel_has_floating_point(name):
    assert not FLOAT_INSTRUCTION.search(llvm_of(BUILDERS[name]))


@pytest.mark.skipif("+avx512cd" not in FEATURES, reason="only AVX-512 can divide in lanes")
def test_a_kernel_with_several_checks_is_vectorized():
    assert " x i64>" in llvm_of(elementwise(type(FIXED).div, FIXED, 2))


def test_floating_point_would_be_noticed():
    assert FLOAT_INSTRUCTION.search(llvm_of(elementwise(halve_as_float, FIXED, 1)))


@pytest.mark.slow
def test_the_cache_is_used_and_never_stale(tmp_path):
    shutil.copytree(ROOT / "fixedpoint", tmp_path / "fixedpoint", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "mine.py").write_text(
        "STEP = 1\ndef inner(a):\n    return a + STEP\ndef outer(f, a):\n    return f.mul(inner(a), 3 * f.one)\n"
    )
    program = """
import numpy, mine
from fixedpoint import FP16x16, running
from fixedpoint.execution import arrays
with running("compiled"):
    print(arrays.apply(mine.outer, FP16x16.format, numpy.array([10]))[0])
"""

    def run():
        environment = {"PYTHONPATH": "", "NUMBA_DEBUG_CACHE": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        output = python("-c", program, cwd=tmp_path, env=environment).stdout
        return int(output.split()[-1]), "data loaded" in output

    def edit(name, old, new):
        text = (tmp_path / name).read_text()
        assert old in text
        (tmp_path / name).write_text(text.replace(old, new))

    assert [run(), run()] == [(33, False), (33, True)]
    edit("mine.py", "STEP = 1", "STEP = 2")
    assert run() == (36, False)
    edit("mine.py", "a + STEP", "a - STEP")
    assert run() == (24, False)
    edit("fixedpoint/formats/fixed.py", "one=1 << self.fraction_bits", "one=2 << self.fraction_bits")
    assert run() == (48, False)
