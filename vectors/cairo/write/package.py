"""Scarb packages: their names, manifests and dependencies, and the package of tests for some cases."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from fixedpoint.formats import FixedFormat
from ops.core.traits import CUBIT, CUBIT_REVISIONS, ORION_REVISIONS
from vectors.cairo.write.dependency import Dependency
from vectors.cairo.write.source import Names, declarations
from vectors.cairo.write.tests import OperatorTests, tests_by_operator
from vectors.cases.case import Case
from vectors.support.drafts import write_sources
from vectors.support.errors import BadInput
from vectors.support.text import plural, printable

PACKAGE_NAME = "fpvec_tests"
SCARB_VERSION = "2.6.4"

_SHOWN_REASONS = 10
_PACKAGE_FILES = ("src/*_[0-9]*.cairo", "cubit/src/*.cairo", "cubit/Scarb.toml", "cubit/.tool-versions")
_DEPENDENCIES = {
    "orion": {"git": "https://github.com/gizatechxyz/orion.git", "tag": ORION_REVISIONS["orion"].split()[0]},
    "cubit": {"git": "https://github.com/influenceth/cubit.git", "rev": CUBIT_REVISIONS["cubit"]},
}
_OUR_TOOLCHAIN = {"edition": "2023_10", "cairo-version": ORION_REVISIONS["cairo"]}
# Scarb forbids `assert` and the names of Windows devices. The other names are those of packages that a build may hold,
# and of what Cairo's prelude gives to all code, which a package of the same name would hide.
_TAKEN_NAMES = (
    r"assert|con|prn|aux|nul|(com|lpt)[1-9]|cubit|starknet|tests?|test_plugin|assert_macros|(alexandria|snforge)_\w+"
    r"|cairo_(test|run|execute)|[ui][0-9]+|usize|felt252|bool|bytes31|never|array|box|byte_array|clone|cmp|debug|dict"
    r"|ec|ecdsa|fmt|gas|hash|integer|internal|keccak|math|nullable|num|ops|option|panic\w*|pedersen|poseidon|prelude"
    r"|result|serde|string|testing|traits|zeroable"
)


class Written(msgspec.Struct):
    """What `write_package` did. `skipped` counts the cases that have no test, by reason."""

    packages: list[str]
    modules: list[str]
    tests: int
    skipped: dict[str, int]
    warning: str | None = None

    def __str__(self) -> str:
        counts = f"{plural(self.tests, 'test')} in {plural(len(self.modules), 'module')}"
        lines = [f"Wrote {counts} to {' and '.join(self.packages)}", *skipped_lines(self.skipped)]
        if self.warning:
            lines.append(f"Warning: {self.warning}")
        return "\n".join(map(printable, lines))


def skipped_lines(skipped: Mapping[str, int]) -> list[str]:
    reasons = Counter(skipped).most_common()
    lines = [f"Skipped {count}: {reason}" for reason, count in reasons[:_SHOWN_REASONS]]
    if rest := sum(count for _, count in reasons[_SHOWN_REASONS:]):
        lines.append(f"Skipped {rest} for other reasons, which --json lists")
    return lines


def write_package(
    cases: Iterable[Case],
    folder: str | os.PathLike[str],
    *,
    function: str | None = None,
    dependency: str | os.PathLike[str] | None = None,
    force: bool = False,
) -> Written:
    """Write a strict test for each case. It expects the case's answer, or the twin's where the case has none.

    `function` is a Cairo path to call in Orion's place, in which `{op}` and `{dtype}` stand for those of the case.
    `dependency` is the folder of the Scarb package that holds it, whose lock file, toolchain and runner are taken.
    A build holds one cubit only, so if there are cases of both libraries, cubit's go to the subfolder `cubit`.
    """
    if dependency is not None and function is None:
        raise BadInput("this is the package of your own function, so name the function too", "dependency")
    theirs = None if dependency is None else Dependency(Path(dependency), str(function).partition("::")[0])
    series, skipped = tests_by_operator(cases, function, theirs)
    if not series:
        raise BadInput(": ".join(["there is no case to write a test for", *list(skipped)[:1]]))
    if function and "{op}" not in function and len({tests.call.operator.name for tests in series}) > 1:
        raise BadInput("the cases are of several operators; write {op} where the name of each belongs", "function")
    libraries: Sequence[str | None] = sorted(set(filter(None, map(_library, series))), reverse=True) or [None]
    roots = dict(zip(libraries, (Path(folder), Path(folder, "cubit")), strict=False))
    files, modules, names = dict[Path, str](), list[str](), Names()
    for library, root in roots.items():
        own, sources = [tests for tests in series if (_library(tests) or libraries[0]) == library], dict[str, str]()
        for tests in own:
            sources |= tests.sources(names.new(f"{tests.call.operator.name}_{tests.call.dtype}"))
        files |= {root / "src" / f"{name}.cairo": source for name, source in sources.items()}
        files |= project_files(root, PACKAGE_NAME, _dependencies(library, own, theirs), theirs)
        files[root / "src" / "lib.cairo"] = declarations(sources, "#[cfg(test)]\nmod")
        modules += sources
    earlier = (*_PACKAGE_FILES, ".tool-versions", "Scarb.lock") if theirs else _PACKAGE_FILES
    write_sources(Path(folder), files, earlier, force=force)
    warning = theirs.cubit_warning() if theirs and "cubit" in libraries else None
    return Written([*map(str, roots.values())], modules, sum(tests.count for tests in series), skipped, warning)


def _library(tests: OperatorTests) -> str | None:
    """An own function of integers needs none."""
    if not tests.call.function and not isinstance(tests.call.dtype, FixedFormat):
        return None
    return "cubit" if tests.call.dtype in CUBIT else "orion"


def _dependencies(library: str | None, series: Iterable[OperatorTests], theirs: Dependency | None) -> dict[str, Any]:
    crates = {tests.function.partition("::")[0] for tests in series if tests.function} - {"core", "super", PACKAGE_NAME}
    found = {crate: theirs.needs.get(crate) if theirs else None for crate in sorted(crates)}
    if library and not found.get(library):
        found[library] = (theirs and theirs.source_of(library)) or _DEPENDENCIES[library]
    return found


def package_name(folder: Path) -> str:
    """A name for a model's package that is close to its folder's, and that Scarb and Cairo accept."""
    name = Names().new(folder.resolve().name, "model").rstrip("_")
    return f"model_{name}" if re.fullmatch(_TAKEN_NAMES, name) else name


def project_files(
    root: Path, name: str, dependencies: Mapping[str, Any] | None = None, theirs: Dependency | None = None
) -> dict[Path, str]:
    """A package's manifest and its choice of Scarb. By default it depends on Orion alone, on Orion's toolchain."""
    dependencies = {"orion": _DEPENDENCIES["orion"]} if dependencies is None else dependencies
    tables = theirs.manifest() if theirs else {"package": _OUR_TOOLCHAIN}
    package = {"name": name, "version": "0.1.0", **tables.pop("package")}
    tables = {"package": package, "dependencies": dict(dependencies), **tables}
    manifest = "\n".join(
        f"[{title}]\n" + "".join(f"{_toml_entry(key, value, root)}\n" for key, value in table.items())
        for title, table in tables.items()
        if table
    )
    files = {} if theirs and theirs.least_cairo else {".tool-versions": f"scarb {SCARB_VERSION}\n"}
    files |= theirs.files() if theirs else {}
    return {root / file: text for file, text in (files | {"Scarb.toml": manifest}).items()}


def _toml_entry(key: str, value: Any, root: Path) -> str:
    """A path is written relative to `root`. `None` stands for a dependency that the user has to fill in."""
    key = key if re.fullmatch(r"[\w-]+", key, re.ASCII) else json.dumps(key, ensure_ascii=False)
    if value is None:
        return f'# {key} = {{ path = "the folder of your package" }}'
    if isinstance(value, dict):
        return f"{key} = {{ {', '.join(_toml_entry(name, part, root) for name, part in value.items())} }}"
    if isinstance(value, Path):
        value = Path(os.path.relpath(value, root.resolve())).as_posix()
    return f"{key} = {json.dumps(value, ensure_ascii=False, default=str)}"
