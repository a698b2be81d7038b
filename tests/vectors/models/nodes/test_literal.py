"""Literal calls are those of the release 29217c6, which recorded its calls, bits and notes for these random nodes."""

import gzip
import hashlib
import json
from base64 import b64decode
from pathlib import Path

import pytest

from tests.vectors.models.onnx_models import onnx
from vectors.models import Model, cases_of

RELEASED = json.loads(gzip.decompress(Path(__file__).with_name("released_calls.json.gz").read_bytes()))


@pytest.mark.slow
@pytest.mark.parametrize("op", sorted({node["op"] for node in RELEASED["nodes"]}))
def test_literal_calls_bits_and_notes_are_the_released_ones(op):
    for node in (node for node in RELEASED["nodes"] if node["op"] == op):
        graph = onnx.load_from_string(b64decode(node["model"]))
        if graph.opset_import[0].version > onnx.defs.onnx_opset_version():
            continue
        tensors = [onnx.load_tensor_from_string(b64decode(feed)) for feed in node["feeds"]]
        feeds = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
        model = Model(graph, node["dtype"], node["rounding"], literal=True)
        calls = [[case.op, case.dtype, case.args, case.answer] for case in cases_of(model, [feeds])]
        digest = hashlib.sha256(json.dumps(calls, sort_keys=True).encode()).hexdigest()[:16]
        # A departure that the release did not know of has a note now.
        notes = [note for note in model.departures if note.endswith(tuple(RELEASED["notes"]))]
        assert (digest, notes) == (node["calls"], node["notes"]), onnx.printer.to_text(graph)
