"""Recurrent layers, unrolled into a few calls for each step in time."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fixedpoint import Unsupported
from vectors.models.nodes import guards
from vectors.models.nodes.symptoms import EXPONENTIAL
from vectors.models.nodes.terms import Term, joined, rewrite
from vectors.models.plan.builder import Builder, namesake
from vectors.support.text import brief

MAX_STEPS = 1024

_ACTIVATIONS = "Relu", "Sigmoid", "Tanh"
_USUAL = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}

State: TypeAlias = list[Term]
"""The hidden state, and for an LSTM the cell's too."""


class _Cell:
    """One direction of a layer. The inputs' share in each gate is computed for all times at once."""

    def __init__(self, node: Builder, x: Term, direction: int) -> None:
        gates, usual = _GATES[node.op], _USUAL[node.op]
        given = [name.decode(errors="replace").title() for name in node.attribute("activations") or ()]
        names = (given or usual * 2)[direction * len(usual) :][: len(usual)]
        if others := [name for name in names if name not in _ACTIVATIONS]:
            raise Unsupported(f"the activation {brief(others[0])} is not rewritten")
        self.activations = names
        self.resets_last = node.flag("linear_before_reset")
        weights, recurrent = (np.split(node.known(node[index])[direction], gates) for index in (1, 2))
        self.recurrent = [x.term(matrix) for matrix in recurrent]
        size, bias = len(recurrent[0]), node.optional(3)
        both = node.known(bias)[direction].astype(np.float64) if bias else np.zeros(2 * gates * size)
        biases, inner = both.reshape(2, gates, size)
        self.last_bias = x.term(inner[-1].copy())
        if self.resets_last:
            inner[-1] = 0
        times, batch, width = x.shape
        self.state_shape = batch, size
        rows = x.reshaped([times * batch, width])
        self.shares = [
            _dense(rows, x.term(matrix), x.term(shift)).reshaped([1, times, batch * size])
            for matrix, shift in zip(weights, biases + inner, strict=True)
        ]

    def share(self, index: int, time: int) -> Term:
        """Time is the second axis, so that the twin can join many inputs along the first."""
        return self.shares[index].taken(time, 1).reshaped(self.state_shape)

    def activated(self, x: Term, activation: int) -> Term:
        name = self.activations[activation]
        if name in guards.FUNCTIONS and x.is_fixed and x.node.guards(EXPONENTIAL):
            return guards.FUNCTIONS[name](x)
        return x.apply(namesake(name))

    def gate(self, index: int, time: int, hidden: Term, activation: int = 0) -> Term:
        return self.activated(_dense(hidden, self.recurrent[index], self.share(index, time)), activation)

    def rnn(self, time: int, state: State) -> State:
        return [self.gate(0, time, state[0])]

    def gru(self, time: int, state: State) -> State:
        (hidden,) = state
        update, reset = self.gate(0, time, hidden), self.gate(1, time, hidden)
        if self.resets_last:
            total = self.share(2, time) + reset * _dense(hidden, self.recurrent[2], self.last_bias)
            new = self.activated(total, 1)
        else:
            new = self.gate(2, time, reset * hidden, 1)
        return [new + update * (hidden - new)]

    def lstm(self, time: int, state: State) -> State:
        hidden, cell = state
        entry, output, forget = (self.gate(index, time, hidden) for index in range(3))
        cell = forget * cell + entry * self.gate(3, time, hidden, 1)
        return [output * self.activated(cell, 2), cell]


def _dense(x: Term, weights: Term, bias: Term) -> Term:
    return x.made("nn.gemm", x, weights, bias, None, None, False, True, shape=(x.shape[0], weights.shape[0]))


def _stacked(terms: list[Term], axis: int) -> Term:
    return joined([term.reshaped((*term.shape[:axis], 1, *term.shape[axis:])) for term in terms], axis)


@rewrite(*_GATES)
def recurrent(node: Builder, x: Term) -> list[Term]:
    """With `layout`, the batch is the first axis of every input and output."""
    layout = int(node.flag("layout"))
    x = x.transposed([1, 0, 2]) if layout else x
    (times, batch, _), size, lengths = x.shape, node.shape(node[2])[-1], node.optional(4)
    if not 0 < times <= MAX_STEPS:
        raise Unsupported(f"1 to {MAX_STEPS:,} steps in time are unrolled, not {times:,}")
    if node.optional(7) or (lengths and (node.known(lengths) != times).any()):
        raise Unsupported("peepholes and sequences of unequal lengths are not rewritten")
    forward, backward = range(times), range(times)[::-1]
    orders = {"forward": [forward], "reverse": [backward], "bidirectional": [forward, backward]}
    histories, finals = [], []
    for direction, order in enumerate(orders[node.attribute("direction")]):
        advance: Callable[[int, State], State] = getattr(_Cell(node, x, direction), node.op.lower())
        starts = [node.optional(index) for index in ((5, 6) if node.op == "LSTM" else (5,))]
        zeros = x.term(np.zeros((batch, size)))
        state, history = [Term(node, start).taken(direction, layout) if start else zeros for start in starts], {}
        for time in order:
            state = advance(time, state)
            history[time] = state[0]
        histories.append([history[time] for time in forward])
        finals.append(state)
    outputs = [x] * len(names := node.node.proto.output)  # An unnamed output is never read, so `x` holds its place.
    if names and names[0]:
        rows = joined([hidden for states in zip(*histories, strict=True) for hidden in states], 0)
        outputs[0] = rows.reshaped([times, len(histories), batch, size])
        outputs[0] = outputs[0].transposed([2, 0, 1, 3]) if layout else outputs[0]
    for index in range(1, len(names)):
        if names[index]:
            outputs[index] = _stacked([state[index - 1] for state in finals], layout)
    return outputs
