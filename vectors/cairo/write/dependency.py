"""The user's Scarb package, and what its tests must share with it in order to build as it does."""

import re
import shutil
import subprocess
import tomllib
from functools import cached_property
from glob import glob
from pathlib import Path
from typing import Any

from ops.core.traits import CUBIT_REVISIONS
from vectors.files.sources import read_text
from vectors.support.errors import BadInput

_TOOLS = ("scarb", "starknet-foundry", "universal-sierra-compiler")
_PIN_FILES = ("mise.toml", ".mise.toml", ".tool-versions")
_SNFORGE = ("snforge_std", "snforge_std_deprecated")
# These follow the repair of `sin_fast`. The last two are of bengineer42's fork.
_CUBITS_LIKE_OURS = ("57aaeb7", "484b2a5", "4e6bd52", "a015594", "09cb8c2", "6bcdf00", "8eacc2b", "32a20af", "fe29a65")
_strings_in = re.compile(r"""//.*|'((?:[^'\\\n]|\\.)*)'|"((?:[^"\\\n]|\\.)*)\"""").findall


class Dependency:
    """The package in a folder, or the member of that workspace which is named `crate`."""

    def __init__(self, folder: Path, crate: str) -> None:
        if not (folder / "Scarb.toml").is_file():
            raise BadInput("there is no Scarb.toml in this folder", place=str(folder))
        named = {_table(each, "package").get("name"): each for each in (*_members(folder), folder.resolve())}
        self.folder = named.get(crate, folder.resolve())
        self.needs = _inherited(self.folder, "dev-dependencies") | _inherited(self.folder, "dependencies")
        if (names := sorted(filter(None, named))) and crate not in (*names, *self.needs, "core"):
            raise BadInput(f"the function is in {crate}, but this folder holds {', '.join(names)}", place=str(folder))
        self.needs.setdefault(crate, {"path": self.folder})
        workspace = _workspace(self.folder)
        self.root = workspace if self.folder in _members(workspace) else self.folder
        script = str(_inherited(self.folder, "scripts").get("test", ""))
        has_snforge = any(name in self.needs for name in _SNFORGE)
        self.uses_snforge = "snforge" in script or (has_snforge and "cairo_test" not in self.needs)

    @cached_property
    def pins(self) -> dict[str, str]:
        """The version of each tool, as asdf or mise finds it. The nearest file wins."""
        found = dict[str, str]()
        for path in (folder / name for folder in (self.folder, *self.folder.parents) for name in _PIN_FILES):
            text = read_text(path) if path.is_file() else ""
            found = dict(re.findall(rf"""(?m)^\s*({"|".join(_TOOLS)})[ \t="']+(\w[^\s"'#]*)""", text)) | found
        return found

    @cached_property
    def least_cairo(self) -> tuple[int, ...]:
        """The oldest Cairo that may build the package. Where nothing pins it, the installed Scarb tells."""
        package, scarb = _inherited(self.folder, "package"), self.pins.get("scarb", "")
        if not scarb[:1].isdigit() and (program := shutil.which("scarb")):
            scarb = subprocess.run([program, "--version"], cwd=self.folder, capture_output=True, text=True).stdout
        texts = [scarb, package.get("cairo-version"), self.needs.get("starknet"), self.needs.get("cairo_test")]
        texts.append("2.7" if str(package.get("edition", "")) >= "2024_07" else None)
        versions = (re.match(r"[^<\d]*(\d+)\.(\d+)", str(text)) for text in texts)
        return max((tuple(map(int, found.groups())) for found in versions if found), default=())

    def manifest(self) -> dict[str, dict[str, Any]]:
        """The tables that choose the edition, the compiler, the runner and any patches."""
        package = _inherited(self.folder, "package")
        plugins = ("starknet", *_SNFORGE) if self.uses_snforge else ("cairo_test",)
        # Scarb has needed the test plugin to be named since 2.7, and before that it refuses the name.
        offered = {"cairo_test": "2"} | self.needs if self.least_cairo >= (2, 7) else self.needs
        tools = _table(self.root, "workspace", "tool") | _inherited(self.folder, "tool")
        patches = _table(self.root, "patch")
        return {
            "package": {key: package[key] for key in ("edition", "cairo-version") if key in package},
            "dev-dependencies": {name: offered[name] for name in plugins if name in offered},
            "scripts": {"test": "snforge test"} if self.uses_snforge else {},
            "tool": {"scarb": tools["scarb"]} if "scarb" in tools else {},  # This allows snforge's prebuilt plugin.
            "patch": {source: _rebased(_table(self.root, "patch", source), self.root) for source in patches},
        }

    def files(self) -> dict[str, str]:
        lock, pins = self.root / "Scarb.lock", "".join(f"{tool} {pin}\n" for tool, pin in self.pins.items())
        texts = {".tool-versions": pins, "Scarb.lock": read_text(lock) if lock.is_file() else ""}
        return {name: text for name, text in texts.items() if text}

    def source_of(self, library: str) -> Any:
        """Where the build takes a library from, if it does. Scarb refuses a second source, even of the same commit."""
        for folder in self._local_packages:
            if source := _inherited(folder, "dependencies").get(library):
                return source
        if found := re.fullmatch(r"git\+([^?#]+)(?:\?(\w+)=([^#]+))?#\w+", self._locked(library)):
            return {"git": found[1]} | ({found[2]: found[3]} if found[2] else {})
        return None

    def cubit_warning(self) -> str | None:
        ours, source = CUBIT_REVISIONS["cubit"], self.source_of("cubit")
        commit = self._locked("cubit").partition("#")[2] or (isinstance(source, dict) and source.get("rev"))
        if not commit or str(commit).startswith(_CUBITS_LIKE_OURS):
            return None
        problem = f"the package locks cubit {str(commit)[:7]}, which is not known to give the results of {ours}"
        return f"{problem}; before April 2024, cubit's sin_fast, cos_fast and tan_fast differ, and may panic"

    def _locked(self, library: str) -> str:
        packages = _listed(_read(lock := self.root / "Scarb.lock"), "package", dict, lock)
        return next((str(each.get("source", "")) for each in packages if each.get("name") == library), "")

    @cached_property
    def _local_packages(self) -> list[Path]:
        found = [self.folder]
        for folder in found:
            paths = (each.get("path") for each in _inherited(folder, "dependencies").values() if isinstance(each, dict))
            found += [path for path in paths if path and path not in found]
        return found

    @cached_property
    def _cairo(self) -> str:
        return "\n".join(read_text(path) for each in self._local_packages for path in each.glob("src/**/*.cairo"))

    def takes_snapshot(self, function: str) -> bool:
        return bool(re.search(rf"\bfn\s+{function.rpartition('::')[2]}\b[^{{]*@", self._cairo))

    @cached_property
    def _strings(self) -> tuple[set[str], set[str]]:
        """The source's short strings, and a pattern for each ByteArray, in which `{}` stands for any text."""
        found = _strings_in(self._cairo)
        parts = [re.split(r"(?:\{[^{}]*\})+", re.sub(r"\\(.)", r"\1", text)) for _, text in found]
        telling = (each for each in parts if len(each) == 1 or re.search("[A-Za-z]{2}", "".join(each)))  # Not "{}_{}".
        return {short for short, _ in found}, {".*".join(map(re.escape, each)) for each in telling}

    def panic_forms(self, text: str) -> set[str]:
        """The quotes in which the source writes a panic's text: `'` for a short string and `"` for a ByteArray."""
        short, patterns = self._strings
        return ({"'"} if text in short else set()) | {'"' for pattern in patterns if re.fullmatch(pattern, text)}


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise BadInput(str(error), place=str(path)) from None


def _table(folder: Path, *keys: str) -> dict[str, Any]:
    table = _read(folder / "Scarb.toml")
    for key in keys:
        if not isinstance(table := table.get(key, {}), dict):
            raise BadInput("expected a table", key, str(folder / "Scarb.toml"))
    return table


def _workspace(folder: Path) -> Path:
    return next((each for each in (folder, *folder.parents) if _table(each, "workspace")), folder)


def _members(folder: Path) -> list[Path]:
    patterns = _listed(_table(folder, "workspace"), "members", str, folder / "Scarb.toml")
    return [(folder / path).resolve() for pattern in patterns for path in glob(pattern, root_dir=folder)]  # noqa: PTH207


def _listed(table: dict[str, Any], key: str, item: type, file: Path) -> list[Any]:
    if not isinstance(items := table.get(key, []), list) or not all(isinstance(each, item) for each in items):
        raise BadInput("this is not a list as Scarb takes it", key, str(file))
    return items


def _inherited(folder: Path, name: str) -> dict[str, Any]:
    """A table of the manifest, with the workspace's value for each `workspace = true`."""
    table, root = _rebased(_table(folder, name), folder), _workspace(folder)
    shared = _rebased(_table(root, "workspace", name.removeprefix("dev-")), root)
    wanted = [key for key, value in table.items() if isinstance(value, dict) and value.get("workspace")]
    return table | {key: shared[key] for key in wanted if key in shared}


def _rebased(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Dependencies, with each `path` as an absolute `Path`."""
    local = {name: value for name, value in table.items() if isinstance(value, dict) and "path" in value}
    return table | {name: value | {"path": (folder / str(value["path"])).resolve()} for name, value in local.items()}
