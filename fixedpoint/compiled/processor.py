"""The processor that Numba compiles for."""

from numba import config
from numba.core.codegen import get_host_cpu_features

FEATURES = frozenset((get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(","))
"""The processor's features as LLVM names them, such as `+avx2`."""
