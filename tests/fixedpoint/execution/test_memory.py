"""Memory is reused only once nothing refers to it."""

from tests.support import python


def test_an_exit_handler_does_not_get_the_memory_of_a_live_array():
    program = """
import atexit, numpy as np
from fixedpoint.execution import memory
@atexit.register
def late():
    memory.empty((1 << 20,), np.dtype("i8")).fill(10)
    print(live[0])
live = memory.empty((1 << 20,), np.dtype("i8"))
live.fill(2)
"""
    assert python("-c", program).stdout == "2\n"
