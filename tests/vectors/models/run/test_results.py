"""Results in blocks, and one at a time."""

import gc
import pickle
import weakref
from itertools import count, islice

import numpy as np
import pytest

from fixedpoint import CairoPanic
from tests.vectors.models.onnx_models import build, node
from vectors.cases.codec import encode_tensor
from vectors.models import Model, read_inputs

SAME = build([node("Identity", "x", "y")], {"x": ["N", 3]})


@pytest.mark.parametrize(("dtype", "bits"), [("fp16x16", 16), ("fp8x23", 8), ("fp32x32", 32), ("fp64x64", 64)])
def test_a_block_is_printed_as_python_prints_each_row(dtype, bits):
    random = np.random.default_rng(0)
    rows = random.uniform(-1, 1, (2000, 3)) * 2.0 ** random.integers(-bits - 2, bits, (2000, 3))
    for result in Model(SAME, dtype).run_all(rows):
        assert str(result) == str(result.ok.to_float().tolist())
        assert result.to_json() == {"ok": encode_tensor(result.ok)}


def test_results_are_a_lazy_iterator_of_values():
    model = Model(SAME)
    results = model.run_all([n % 7, 0, 0] for n in count())
    first, others = next(results), list(islice(results, 7))
    assert (first == others[6], first != others[0], pickle.loads(pickle.dumps(first))) == (True, True, first)


def test_a_raised_panic_names_its_node_once_and_keeps_no_block_alive():
    def raise_twice():
        (block,) = Model(build([node("Exp", "x", "y")], {"x": ["N", 1]})).run_blocks([[100]])
        (result,) = block
        for _ in range(2):
            with pytest.raises(CairoPanic) as raised:
                result.unwrap()
        assert (raised.value.__notes__, [result]) == (["at node 'y'"], list(block))
        return weakref.ref(block)

    block = raise_twice()
    gc.collect()
    assert block() is None


def test_a_result_gives_the_same_objects_each_time_and_raises_its_own_error():
    def read_twice():
        (block,) = Model(build([node("Exp", "x", "y")], {"x": ["N", 1]})).run_blocks([[0], [100], [1e9]])
        ran, panicked, refused = results = list(block)
        assert (ran.ok is ran.unwrap(), ran.labels) == (True, ((),))
        for result, error in ((panicked, panicked.panic), (refused, refused.refused)):
            with pytest.raises(type(error)) as raised:
                result.unwrap()
            assert raised.value is error
        assert pickle.loads(pickle.dumps(results)) == results
        return weakref.ref(block)

    block = read_twice()
    gc.collect()
    assert block() is None


def test_a_row_of_another_width_does_not_part_the_rest_of_its_block(tmp_path):
    (path := tmp_path / "x.csv").write_text("1,2\n" * 100 + "1,2,3\n" + "1,2\n" * 100)
    model = Model(build([node("Identity", "x", "y")], {"x": ["N", "M"]}))
    assert list(map(len, read_inputs(model.inputs, path).blocks())) == [100, 1, 100]


def test_places_and_order_hold_across_blocks(tmp_path):
    rows = np.arange(60_000.0).reshape(-1, 3)
    rows[[5, 9000, 19_999], 1] = 1e9
    np.savetxt(path := tmp_path / "x.csv", rows, "%d", ",", header="a,b,c", comments="")
    model = Model(SAME)
    inputs = read_inputs(model.inputs, path)
    assert next(inputs).parts[0][0].tolist() == [0, 1, 2]
    results = list(model.run_all(inputs))
    assert [r.refused.place.rpartition(":")[2] for r in results if r.refused] == ["7", "9002", "20001"]
    assert [r.ok.to_float()[0] for r in results if not r.refused] == rows[rows[:, 1] < 1e9, 0][1:].tolist()
