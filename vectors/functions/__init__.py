"""Cases of a user's own function, which is given as itself or as `FILE.py:NAME`."""

from vectors.functions.function import OwnFunction, bind
from vectors.functions.suite import OwnSuite, generate, suites
from vectors.functions.user_code import load

__all__ = ["OwnFunction", "OwnSuite", "bind", "generate", "load", "suites"]
