"""`vectors.contrast`, under the name that the docs of 0.1 show."""

from vectors.contrast import *  # noqa: F403
