"""Finding the files that a model refers to, which must lie in its own folder."""

import os
from pathlib import Path

from vectors.support.errors import BadInput
from vectors.support.text import brief


def file_within(folder: Path, name: str) -> Path:
    """The regular file that a model names, which must lie below `folder` once every link is followed."""
    if "\0" in name:
        raise BadInput(f"{brief(name)} is not a file's name")
    root = Path(os.path.realpath(folder))
    path = Path(os.path.realpath(root / name))
    if Path(name).is_absolute() or not path.is_relative_to(root):
        raise BadInput(f"{brief(name)} leads outside the folder {folder}, and nothing there is read")
    if not path.is_file():
        raise BadInput(f"there is no file {brief(name)} in the folder {folder}")
    return path
