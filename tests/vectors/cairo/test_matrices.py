"""Reading a MutMatrix. The texts follow the source of cairo1-run."""

import pytest

from ops.core.kinds import Kind, OptionKind
from vectors import BadInput, generate
from vectors.cairo import compare, decode, encode_values

MATRIX = "MutMatrix::<FP16x16>"
ACCESSES = "{1: 7 false 0: null 1: 7 false 1: 98304 true 2: 0 true} 3 2 2"
CELLS = {"dtype": "fp16x16", "shape": [2, 2], "data": ["0", "-98304", "-0", "0"]}


@pytest.mark.parametrize("prefix", ["Program Output : ", "", "scores: "])
def test_the_last_access_counts_and_unset_cells_are_zero(prefix):
    assert decode(prefix + ACCESSES, MATRIX) == {"ok": CELLS}
    assert decode(f"{prefix}[4 2]{ACCESSES}\r\n", f"(Span<usize>, {MATRIX})") == {"ok": [[4, 2], CELLS]}
    assert decode(prefix + "{} 0 1 2", MATRIX)["ok"]["data"] == ["0", "0"]


def test_a_matrix_that_was_copied_to_a_tensor():
    assert decode("result: [2, 2, 2, 4, 0, 0, 98304, 1, 0, 1, 0, 0]", MATRIX) == {"ok": CELLS}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Program Output : {0: 5 false} 1 1", "cut off or damaged"),
        ("Program Output : {0: 5 false} 2 1 2", "do not fit its length"),
        ("Program Output : {3: 5 false} 4 1 2", "do not fit its length"),
        ("Program Output : {0: 5} 1 1 1", "cell 0 has 1 felt, not 2"),
        ("Program Output : {0: 4294967296 false} 1 1 1", "a magnitude of fp16x16"),
        ("Program Output : {} 0 4000000000 4000000000", "at most 20,000,000 cells"),
        ("Run completed successfully, returning [2571, 1, 1, 1]", "first copy it to a Tensor"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(BadInput, match=message):
        decode(text, MATRIX)


def test_comparing_a_returned_matrix():
    case = next(generate("tree_ensemble_regressor", dtype="fp16x16"))
    cells = " ".join(f"{n}: {raw.lstrip('-')} {str('-' in raw).lower()}" for n, raw in enumerate(case.ok["data"]))
    assert compare(case, f"Program Output : {{{cells}}} 4 2 2").ok
    assert not compare(case, f"Program Output : {{{cells} 0: 1 true}} 4 2 2").ok
    with pytest.raises(BadInput, match="no runner takes a MutMatrix"):
        encode_values([case.run()], "cairo1-run", [MATRIX])


def test_an_unknown_kind_raises():
    with pytest.raises(TypeError, match="no Cairo form"):
        encode_values([0], "calldata", [OptionKind(Kind())])
