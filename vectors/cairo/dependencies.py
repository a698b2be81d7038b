"""Naming a user's Scarb package, and its Orion or cubit, in a manifest of ours."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from vectors.files.sources import read_text
from vectors.support.errors import BadInput


def path_source(folder: Path, root: Path) -> str:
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
        return path_source(folder / str(source["path"]), root)
    return _inline(
        {key: source[key] for key in ("git", "branch", "tag", "rev", "version", "registry") if key in source}
    )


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
