"""The files of compiled kernels. This module needs no Numba, so that looking for a kernel costs little.

Each install has its own folder. A file's name has three parts: a digest of the package's source, a hint at the kernel
that can be had without Numba, and a key that covers all that shapes its code. So a file is never stale.
"""

import os
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from time import time

_PACKAGE = Path(__file__).parent.parent
_PREFIX = "fixedpoint-kernels-"
_MOST_IDLE_SECONDS = 30 * 24 * 3600
_CHECKSUM_BYTES = sha256().digest_size


def digest(facts: object) -> str:
    return sha256(repr(facts).encode()).hexdigest()[:24]


@cache
def _source() -> str:
    return digest([path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))])


@cache
def _folder() -> Path:
    """It lies where Numba would put it: in `NUMBA_CACHE_DIR`, or beside the source, or in the user's own cache."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        root = Path(chosen).absolute()
    elif os.access(_PACKAGE, os.W_OK):
        root = _PACKAGE / "__pycache__"
    else:
        root = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "numba")  # noqa: PTH111
    return root / f"{_PREFIX}{digest(str(_PACKAGE))}"


def path_of(hint: str, key: str) -> Path:
    return _folder() / f"{_source()}-{hint}-{key}.nbc"


def may_hold(hint: str) -> bool:
    with suppress(OSError):
        return any(_folder().glob(path_of(hint, "*").name))
    return False


def read(path: Path) -> bytes | None:
    """What was written, or `None` if the file is missing or damaged. Damaged machine code would crash the process."""
    try:
        whole = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # This marks it as in use.
    checksum, contents = whole[:_CHECKSUM_BYTES], whole[_CHECKSUM_BYTES:]
    return contents if checksum == sha256(contents).digest() else None


def write(path: Path, contents: bytes) -> None:
    """Other processes see the whole file or none. If the disk refuses it, the next process compiles again."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_old_kernels()
        partial = path.with_suffix(f".{os.urandom(8).hex()}")
        partial.write_bytes(sha256(contents).digest() + contents)
        partial.replace(path)


@cache
def _remove_old_kernels() -> None:
    """Remove this install's kernels of other sources, and any install's that have lain unused for a month.

    A running process loses nothing, since it reads a file whole and compiles what it does not find.
    """
    for path in _folder().parent.glob(f"{_PREFIX}*/*"):
        with suppress(OSError):
            is_outdated = path.parent == _folder() and not path.name.startswith(_source())
            if is_outdated or path.stat().st_mtime < time() - _MOST_IDLE_SECONDS:
                path.unlink()
    for pattern in ("*.nb[ci]", "*.sha256"):  # Earlier releases kept their kernels in these files.
        for path in _PACKAGE.glob(f"compiled/**/__pycache__/{pattern}"):
            with suppress(OSError):
                path.unlink()
