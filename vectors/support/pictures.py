"""Pictures of plots. They need the `matplotlib` extra."""

from pathlib import Path
from typing import Any

from vectors.support.drafts import replacing
from vectors.support.errors import BadInput, import_extra

BLUE, RED = "#1f66b0", "#d62728"


def check_picture(path: Path) -> None:
    """Refuse what cannot be drawn, before the time goes into measuring it."""
    if path.suffix.lower() != ".png":
        raise BadInput("the name of a plot ends in .png", place=str(path))
    import_extra("matplotlib")


def new_figure(width: float, height: float) -> Any:
    return import_extra("matplotlib.figure").Figure(figsize=(width, height), layout="constrained")


def save_picture(figure: Any, path: Path, command: str, *, force: bool) -> None:
    """Save a PNG that names the command which drew it, so that this command may later replace it unasked."""

    def is_ours(old: Path) -> bool:
        with old.open("rb") as stream:
            return f"tEXtSoftware\0{command}".encode() in stream.read(128)

    with replacing(path, force=force, is_ours=is_ours) as stream:
        figure.savefig(stream, format="png", dpi=100, metadata={"Software": command})
