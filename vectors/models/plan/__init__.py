"""Planning a model as calls of Orion's operators, and the error for the nodes that have none."""

from fixedpoint import Unsupported
from vectors.support.text import brief, plural, printable


class UnsupportedNodes(Unsupported):
    """`nodes` holds every node that Orion cannot run, as its operator, its name and the reason."""

    def __init__(self, nodes: list[tuple[str, str, str]]) -> None:
        super().__init__(nodes)
        self.nodes = nodes

    def __str__(self) -> str:
        names: dict[tuple[str, str], list[str]] = {}
        for op, name, reason in self.nodes:
            names.setdefault((op, reason), []).append(brief(name))
        listed = "; ".join(f"{op:.60} {', '.join(group)} ({reason})" for (op, reason), group in names.items())
        return printable(f"{plural(len(self.nodes), 'unsupported node')}: {listed}")
