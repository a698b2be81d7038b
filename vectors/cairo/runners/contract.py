"""A Starknet contract. It takes Serde felts, and the tools that call it print its answer as `printed` reads it."""

from vectors.cairo.runners.scanner import ArgumentWriter
from vectors.cairo.serde import to_felts

ARGUMENTS: dict[str, ArgumentWriter] = {"calldata": lambda kind, values: " ".join(map(str, to_felts(values, kind)))}
