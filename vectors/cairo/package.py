"""Writing cases as a Scarb package of tests."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from fixedpoint import Unsupported
from ops.core.traits import CUBIT, CUBIT_REVISIONS, ORION_REVISIONS
from vectors.cairo.calls import Call, call_of, with_expectation
from vectors.cairo.dependencies import path_source, source_in
from vectors.cairo.modules import Module, name_of_test
from vectors.cairo.selection import with_repeats
from vectors.cases.case import Case
from vectors.support.drafts import write_sources
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural, printable

PACKAGE_NAME = "fpvec_tests"
SCARB_VERSION = "2.6.4"

_SHOWN_REASONS = 10
_PACKAGE_FILES = ("src/*_[0-9]*.cairo", "cubit/src/*.cairo", "cubit/Scarb.toml", "cubit/.tool-versions")
_DEPENDENCIES = {
    "orion": f'{{ git = "https://github.com/gizatechxyz/orion.git", tag = "{ORION_REVISIONS["orion"].split()[0]}" }}',
    "cubit": f'{{ git = "https://github.com/influenceth/cubit.git", rev = "{CUBIT_REVISIONS["cubit"]}" }}',
}
_is_path = re.compile(r"[A-Za-z_]\w*(?:::[A-Za-z_]\w*)+", re.ASCII).fullmatch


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
    if dependency is not None and not function:
        raise BadInput("this is the package of your own function, so name the function too", "dependency")
    if dependency is not None and not Path(dependency, "Scarb.toml").is_file():
        raise BadInput("there is no Scarb.toml in this folder", place=os.fspath(dependency))
    modules, skipped = _modules(cases, function)
    if not modules:
        raise BadInput(f"there is no case to write a test for{''.join(f': {reason}' for reason in [*skipped][:1])}")
    if function and "{op}" not in function and len({module.call.operator for module in modules.values()}) > 1:
        raise BadInput("the cases are of several operators; write {op} where the name of each belongs", "function")
    libraries = sorted({_library(module) for module in modules.values()}, reverse=True)
    roots = dict(zip(libraries, (Path(folder), Path(folder, "cubit")), strict=False))
    files: dict[Path, str] = {}
    for library, root in roots.items():
        own = {name: module for name, module in modules.items() if _library(module) == library}
        files |= {root / "src" / f"{name}.cairo": module.source() for name, module in own.items()}
        files |= project_files(root, PACKAGE_NAME, _dependencies(library, own.values(), root, dependency))
        files[root / "src" / "lib.cairo"] = "".join(f"#[cfg(test)]\nmod {name};\n" for name in own)
    write_sources(Path(folder), files, _PACKAGE_FILES, force=force)
    tests = sum(len(module.tests) for module in modules.values())
    return Written([*map(str, roots.values())], [*modules], tests, dict(skipped))


def _modules(cases: Iterable[Case], function: str | None) -> tuple[dict[str, Module], Counter[str]]:
    series: dict[tuple[str, str], list[Module]] = {}
    skipped = Counter[str]()
    for given, is_repeat in with_repeats(cases, name_of_test):
        try:
            call, case = call_of(given), with_expectation(given)
            if is_repeat:
                raise Unsupported("the case is a repeat")
            modules = series.setdefault((case.op, case.dtype), [])
            if not modules or modules[-1].is_full:
                modules.append(Module(call, function and _own_function(function, call)))
            modules[-1].add(case)
        except Unsupported as reason:
            skipped[str(reason)] += 1
    # The numbers are padded with zeros, since cairo-test filters by substring and `_1` would also match `_10`.
    return {
        f"{op.replace('.', '_').lower()}_{dtype}_{number:0{len(str(len(modules)))}}": module
        for (op, dtype), modules in series.items()
        for number, module in enumerate(modules, 1)
        if module.tests
    }, skipped


def _own_function(pattern: str, call: Call) -> str:
    path = pattern.replace("{op}", call.operator.name.partition(".")[2]).replace("{dtype}", call.dtype.name)
    if not _is_path(path):
        raise BadInput(f"expected a path such as my_package::concat, got {brief(pattern)}", "function")
    return path


def _library(module: Module) -> str:
    return "cubit" if module.call.dtype in CUBIT else "orion"


def _dependencies(
    library: str, modules: Iterable[Module], root: Path, dependency: str | os.PathLike[str] | None
) -> dict[str, str]:
    theirs = None if dependency is None else source_in(Path(dependency), library, root)
    dependencies = {library: theirs or _DEPENDENCIES[library]}
    for crate in sorted({m.function.partition("::")[0] for m in modules if m.function != m.call.function}):
        if dependency is not None:
            dependencies[crate] = path_source(Path(dependency), root)
        elif crate not in (library, "core", "super", PACKAGE_NAME):
            dependencies[f"# {crate}"] = '{ path = "the folder of your package" }'
    return dependencies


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
