"""Cases of a user's own function, which is given as itself or as `FILE.py:NAME`."""

from vectors.functions.function import OwnFunction, bind
from vectors.functions.loading import load
from vectors.functions.suite import OwnSuite, generate, suites

__all__ = ["OwnFunction", "OwnSuite", "bind", "generate", "load", "suites"]
