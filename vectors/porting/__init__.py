"""What a port is written from: the steps of a case."""

from vectors.porting.tracing import steps

__all__ = ["steps"]
