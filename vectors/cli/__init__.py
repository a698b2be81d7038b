"""The `fpvec` command. Each module here adds its commands, and leaves the work to functions that users can import."""

import os
import sys
from importlib import import_module
from pkgutil import iter_modules

from fixedpoint import Unsupported
from vectors.cli.app import app
from vectors.errors import printable

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def main() -> None:
    try:
        try:
            app(prog_name="fpvec")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again on the way out, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (ValueError, OSError, Unsupported, MemoryError) as error:
        print(f"fpvec: {printable(str(error)) or 'out of memory'}", file=sys.stderr)
        sys.exit(2)
