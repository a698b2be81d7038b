"""How Cairo source spells names, comments, structs, functions and modules, whatever values they hold."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from vectors.support.text import printable

_KEYWORDS = (
    "as break const continue crate do dyn else enum extern false fn for hint if impl implicits in let loop macro match "
    "mod move mut nopanic of pub ref return self static static_assert struct super trait true try type typeof unsafe "
    "use where while with yield _"
)
KEYWORDS = frozenset(_KEYWORDS.split())


def escaped(text: str) -> str:
    """ASCII text as it stands between Cairo's quotes."""
    return re.sub(r"[^ -~]|['\"\\]", lambda found: f"\\x{ord(found[0]):02x}", text)


class Names:
    """Makes distinct identifiers of any text, such as the names in a model."""

    def __init__(self, reserved: Iterable[str] = (), taken: Iterable[str] = ()) -> None:
        self._reserved, self._taken = {*KEYWORDS, "core", "orion", *reserved}, Counter(taken)

    def new(self, text: str, prefix: str = "node") -> str:
        """`prefix` goes before a word that cannot be a name by itself."""
        word = re.sub(r"[\W_]+", "_", text, flags=re.ASCII).strip("_").lower()[:100]
        name = first = word if word[:1].isalpha() and word not in self._reserved else f"{prefix}_{word}"
        while name in self._taken:
            name = f"{first}_{self._taken[first]}"
            self._taken[first] += 1
        self._taken[name] = 1
        return name


def comment(text: object) -> str:
    """The text may hold anything, line breaks included."""
    return f"// {printable(str(text)).encode('ascii', 'backslashreplace').decode()}"


def struct(name: str, fields: Mapping[str, str]) -> str:
    if all(field == text for field, text in fields.items()):
        return f"{name} {{ {', '.join(fields)} }}"
    return block(name, [f"{field}: {text}," for field, text in fields.items()])


def block(heading: str, statements: Iterable[str]) -> str:
    """A statement may have several lines."""
    lines = [f"    {line}".rstrip() for statement in statements for line in statement.split("\n")]
    return "\n".join([f"{heading} {{", *lines, "}"])


def long_function(heading: str, statements: Iterable[str]) -> str:
    """A Cairo function can address only 2^15 cells. This keeps those of one from counting toward its caller's limit."""
    return block(f"#[inline(never)]\n{heading}", ["core::internal::revoke_ap_tracking();", *statements])


def split(statements: Sequence[str], size: int) -> list[Sequence[str]]:
    return [statements[start : start + size] for start in range(0, len(statements), size)]


def declarations(modules: Iterable[str], keyword: str = "mod") -> str:
    return "".join(f"{keyword} {name};\n" for name in modules)


def child_file(file: Path, name: str) -> Path:
    """Where Cairo looks for a module that `file` declares."""
    return (file.parent if file.name == "lib.cairo" else file.with_suffix("")) / f"{name}.cairo"
