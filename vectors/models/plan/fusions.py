"""Chains of nodes that `--guard` replaces, since a value in the middle leaves the type though the result fits."""

from collections.abc import Sequence
from dataclasses import replace

from vectors.models.onnx.graph import Graph, Node, onnx

_CHAINS = {
    "Exp Increment Reciprocal": ["Neg", "Sigmoid"],
    "Exp Increment Log": ["Softplus"],
    "Sigmoid Log": ["Neg", "Softplus", "Neg"],
    "Softmax Log": ["LogSoftmax"],
}


def fused(graph: Graph) -> Graph:
    """The graph with each such chain replaced, and with a quotient for each product with a reciprocal."""
    valid = [node for node in graph.nodes if len(node.proto.output) == 1]
    arrays = graph.weights | {n.proto.output[0]: n.attributes.get("value") for n in valid if n.op == "Constant"}
    ones = {name for name, x in arrays.items() if getattr(x, "shape", None) == () and x == 1 and x.dtype.kind == "f"}
    histories: dict[str, list[tuple[str, str, Node]]] = {}  # A value's last steps: an operator, its operand, its node.
    replacements: dict[Node, list[Node]] = {}
    for node in valid:
        op, operands = node.op, [name for name in node.proto.input if name not in ones]
        if len(operands) < len(node.proto.input):
            op = {"Add": "Increment", "Div": "Reciprocal" if node.proto.input[0] in ones else op}.get(op, op)
        if len(operands) == 1:
            steps = histories[node.proto.output[0]] = [*histories.get(operands[0], [])[-2:], (op, operands[0], node)]
            for start, (_, source, first) in enumerate(steps):
                if ops := _CHAINS.get(" ".join(step[0] for step in steps[start:])):
                    replacements[node] = _chain(ops, [source], first, node)
                    del histories[node.proto.output[0]]
        elif op == "Mul" and len(operands) == 2:
            for x, factor in (operands, operands[::-1]):
                if factor in histories and histories[factor][-1][0] == "Reciprocal":
                    replacements[node] = _chain(["Div"], [x, histories[factor][-1][1]], node, node)
    nodes = [made for node in graph.nodes for made in replacements.get(node, [node])]
    return fused(replace(graph, nodes=nodes).with_outputs(graph.outputs)) if replacements else graph


def _chain(ops: Sequence[str], operands: list[str], first: Node, last: Node) -> list[Node]:
    """Nodes that end in the output of `last`. The first has the attributes of `first`, such as a softmax's axis."""
    outputs = [[f"{last.proto.output[0]} step {number}"] for number in range(1, len(ops))] + [last.proto.output]
    protos = list(map(onnx().helper.make_node, ops, [operands, *outputs], outputs, [last.name] * len(ops)))
    protos[0].attribute.extend(first.proto.attribute)
    return [Node(proto, last.opsets) for proto in protos]
