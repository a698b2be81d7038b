"""The originals that the twin follows, as vector files name them."""

ORION = {"orion": "v0.2.5 bac0b424", "cubit": "6275608", "alexandria": "800f5ad", "cairo": "2.6.3"}
CUBIT = {"cubit": "8eacc2b", "cairo": "2.6.3"}
ONE = {"ONE": "4540b0c5"}
CANN = {
    "ops-math": "c4193324",
    "opbase": "aa3cd74b",
    "caveat": "These cases follow CANN's published rules and were not confirmed on hardware.",
}

BY_TRAIT = {
    "fp": ORION,
    "tensor": ORION,
    "nn": ORION,
    "onert": {"ONE": "5db9499e"},
    "luci": ONE,
    "mir": ONE,
    "cann": CANN,
}


def reference_of(op: str, dtype: str) -> dict[str, str]:
    return CUBIT if dtype.startswith("cubit") else BY_TRAIT[op.partition(".")[0]]
