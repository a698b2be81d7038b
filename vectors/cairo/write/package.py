"""Scarb packages: their names, manifests and dependencies, and the package of tests for some cases."""

import json
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from fixedpoint import Unsupported
from ops.core.traits import CUBIT, CUBIT_REVISIONS, ORION_REVISIONS
from vectors.cairo.ids import id_in_name, with_repeats
from vectors.cairo.write.calls import call_of, users_function
from vectors.cairo.write.source import Names, declarations
from vectors.cairo.write.tests import OperatorTests, with_expectation
from vectors.cases.case import Case
from vectors.files.sources import read_text
from vectors.support.drafts import write_sources
from vectors.support.errors import BadInput
from vectors.support.text import plural, printable

PACKAGE_NAME = "fpvec_tests"
SCARB_VERSION = "2.6.4"

_SHOWN_REASONS = 10
_PACKAGE_FILES = ("src/*_[0-9]*.cairo", "cubit/src/*.cairo", "cubit/Scarb.toml", "cubit/.tool-versions")
_DEPENDENCIES = {
    "orion": f'{{ git = "https://github.com/gizatechxyz/orion.git", tag = "{ORION_REVISIONS["orion"].split()[0]}" }}',
    "cubit": f'{{ git = "https://github.com/influenceth/cubit.git", rev = "{CUBIT_REVISIONS["cubit"]}" }}',
}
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

    def __str__(self) -> str:
        counts = f"{plural(self.tests, 'test')} in {plural(len(self.modules), 'module')}"
        lines = [f"Wrote {counts} to {' and '.join(self.packages)}", *skipped_lines(self.skipped)]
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
    `dependency` is the folder of the Scarb package that holds it.
    A build holds one cubit only, so if there are cases of both libraries, cubit's go to the subfolder `cubit`.
    """
    if dependency is not None and function is None:
        raise BadInput("this is the package of your own function, so name the function too", "dependency")
    if dependency is not None and not Path(dependency, "Scarb.toml").is_file():
        raise BadInput("there is no Scarb.toml in this folder", place=os.fspath(dependency))
    series, skipped = _tests_by_operator(cases, function)
    if not series:
        raise BadInput(": ".join(["there is no case to write a test for", *list(skipped)[:1]]))
    if function and "{op}" not in function and len({tests.call.operator.name for tests in series}) > 1:
        raise BadInput("the cases are of several operators; write {op} where the name of each belongs", "function")
    libraries = sorted(set(map(_library, series)), reverse=True)
    roots = dict(zip(libraries, (Path(folder), Path(folder, "cubit")), strict=False))
    files, modules, names = dict[Path, str](), list[str](), Names()
    for library, root in roots.items():
        own, sources = [tests for tests in series if _library(tests) == library], dict[str, str]()
        for tests in own:
            sources |= tests.sources(names.new(f"{tests.call.operator.name}_{tests.call.dtype}"))
        files |= {root / "src" / f"{name}.cairo": source for name, source in sources.items()}
        files |= project_files(root, PACKAGE_NAME, _dependencies(library, own, root, dependency))
        files[root / "src" / "lib.cairo"] = declarations(sources, "#[cfg(test)]\nmod")
        modules += sources
    write_sources(Path(folder), files, _PACKAGE_FILES, force=force)
    return Written([*map(str, roots.values())], modules, sum(tests.count for tests in series), dict(skipped))


def _tests_by_operator(cases: Iterable[Case], function: str | None) -> tuple[list[OperatorTests], Counter[str]]:
    """Also counts the cases that get no test, by reason."""
    series: dict[tuple[str, str], OperatorTests] = {}
    skipped = Counter[str]()
    for given, is_repeat in with_repeats(cases, id_in_name):
        try:
            case = with_expectation(given)
            if is_repeat:
                raise Unsupported("the case is a repeat")
            call = call_of(case)
            if (case.op, case.dtype) not in series:
                series[case.op, case.dtype] = OperatorTests(call, users_function(function, case))
            tests = series[case.op, case.dtype]
            if (call.parameters, call.result) != (tests.call.parameters, tests.call.result):
                raise BadInput("an earlier case of this function has other types", "signature", case.place)
            tests.add(case)
        except Unsupported as reason:
            skipped[str(reason)] += 1
    return [tests for tests in series.values() if tests.count], skipped


def _library(tests: OperatorTests) -> str:
    return "cubit" if tests.call.dtype in CUBIT else "orion"


def _dependencies(
    library: str, series: Iterable[OperatorTests], root: Path, dependency: str | os.PathLike[str] | None
) -> dict[str, str]:
    theirs = None if dependency is None else source_in(Path(dependency), library, root)
    dependencies = {library: theirs or _DEPENDENCIES[library]}
    for crate in sorted({tests.function.partition("::")[0] for tests in series if tests.function}):
        if dependency is not None:
            dependencies[crate] = _path_source(Path(dependency), root)
        elif crate not in (library, "core", "super", PACKAGE_NAME):
            dependencies[f"# {crate}"] = '{ path = "the folder of your package" }'
    return dependencies


def package_name(folder: Path) -> str:
    """A name for a model's package that is close to its folder's, and that Scarb and Cairo accept."""
    name = Names().new(folder.resolve().name, "model").rstrip("_")
    return f"model_{name}" if re.fullmatch(_TAKEN_NAMES, name) else name


def project_files(root: Path, name: str, dependencies: Mapping[str, str] | None = None) -> dict[Path, str]:
    """A package's manifest and its choice of Scarb. By default it depends on Orion alone."""
    dependencies = dependencies or {"orion": _DEPENDENCIES["orion"]}
    lines = [
        "[package]",
        f'name = "{name}"',
        'version = "0.1.0"',
        'edition = "2023_10"',
        f'cairo-version = "{ORION_REVISIONS["cairo"]}"',
        "",
        "[dependencies]",
        *(f"{crate} = {source}" for crate, source in dependencies.items()),
    ]
    return {root / ".tool-versions": f"scarb {SCARB_VERSION}\n", root / "Scarb.toml": "\n".join([*lines, ""])}


def _path_source(folder: Path, root: Path) -> str:
    """How the manifest in `root` names the package in a folder."""
    return _inline({"path": Path(os.path.relpath(folder.resolve(), root.resolve())).as_posix()})


def source_in(folder: Path, library: str, root: Path) -> str | None:
    """Where the package in a folder takes a library from. Scarb refuses a second source, even of the same commit."""
    source = _lookup(folder, "dependencies", library)
    if isinstance(source, dict) and source.get("workspace"):
        above = (folder.resolve(), *folder.resolve().parents)
        found = ((each, _lookup(each, "workspace", "dependencies", library)) for each in above)
        folder, source = next((pair for pair in found if pair[1]), (folder, None))
    if isinstance(source, str):
        return json.dumps(source, ensure_ascii=False)
    if not isinstance(source, dict):
        return None
    if "path" in source:
        return _path_source(folder / str(source["path"]), root)
    keys = ("git", "branch", "tag", "rev", "version", "registry")
    return _inline({key: source[key] for key in keys if key in source})


def _lookup(folder: Path, *keys: str) -> Any:
    path = folder / "Scarb.toml"
    try:
        value: Any = tomllib.loads(read_text(path)) if path.is_file() else None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(str(error), place=str(path)) from None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _inline(table: dict[str, Any]) -> str:
    return f"{{ {', '.join(f'{key} = {json.dumps(str(text), ensure_ascii=False)}' for key, text in table.items())} }}"
