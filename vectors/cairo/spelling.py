"""How Cairo source spells single values and names."""

import re
from collections import Counter
from collections.abc import Iterable

from fixedpoint import Format
from fixedpoint.formats import FixedFormat, magnitude
from vectors.cairo.calls import element_name

_KEYWORDS = (
    "as break const continue crate do dyn else enum extern false fn for hint if impl implicits in let loop macro match "
    "mod move mut nopanic of pub ref return self static static_assert struct super trait true try type typeof unsafe "
    "use where while with yield _"
)
KEYWORDS = frozenset(_KEYWORDS.split())


def element_literal(code: int, f: Format) -> str:
    if isinstance(f, FixedFormat):
        return f"{element_name(f)} {{ mag: {magnitude(code)}, sign: {'true' if code < 0 else 'false'} }}"
    return f.raw_text(code)


def escaped(text: str) -> str:
    """ASCII text as it stands between Cairo's quotes."""
    return re.sub(r"[^ -~]|['\"\\]", lambda found: f"\\x{ord(found[0]):02x}", text)


class Names:
    """Makes distinct identifiers of any text, such as the names in a model."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._reserved, self._taken = {*KEYWORDS, "core", "orion", *reserved}, Counter[str]()

    def new(self, text: str, prefix: str = "node") -> str:
        """`prefix` goes before a word that cannot be a name by itself."""
        word = re.sub(r"[\W_]+", "_", text, flags=re.ASCII).strip("_").lower()[:100]
        name = first = word if word[:1].isalpha() and word not in self._reserved else f"{prefix}_{word}"
        while name in self._taken:
            name = f"{first}_{self._taken[first]}"
            self._taken[first] += 1
        self._taken[name] = 1
        return name
