"""A Starknet contract. It takes Serde felts. Its answer is a plain list, which the module `printed` reads."""

from vectors.cairo.runners.scanner import ArgumentWriter
from vectors.cairo.serde import to_felts

ARGUMENTS: dict[str, ArgumentWriter] = {"calldata": lambda kind, values: " ".join(map(str, to_felts(values, kind)))}
