"""The `fpvec` command. Each module here adds its commands, and leaves the work to functions that users can import."""

import io
import os
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, NoReturn

import typer

from fixedpoint import Unsupported
from vectors.cli.app import app
from vectors.errors import printable

_HELP_PANELS = {
    "Test vectors": ("generate", "check", "eval", "questions", "ops"),
    "To and from Cairo": ("cairo", "compare", "encode", "decode"),
    "Models": ("run", "weights"),
    "How close to the truth": ("accuracy", "contrast"),
}
# Click's class, which newer releases of Typer keep in a private copy.
_UsageError: Any = typer.BadParameter.__base__
_BAD_INPUT, _OUR_FAULT, _INTERRUPTED, _PIPE_CLOSED, _TERMINATED = 2, 70, 130, 141, 143


def main() -> None:
    # Unlike the default, an exit removes the drafts of unfinished files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may not hold every character of an id or a path.
    try:
        try:
            _run(sys.argv[1:] or ["--help"])
        finally:
            sys.stdout.flush()
    except typer.Exit as end:
        sys.exit(end.exit_code)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        # Python flushes again on the way out, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_PIPE_CLOSED)
    except (_UsageError, ValueError, OSError, Unsupported, MemoryError) as error:
        _end(_BAD_INPUT, _message(error))
    except Exception as error:  # Python's own status for this is 1, which here means a mismatch
        frame = traceback.extract_tb(error.__traceback__)[-1]
        _end(_OUR_FAULT, f"internal error, please report it: {error!r:.300} at {frame.filename}:{frame.lineno}")


def _end(status: int, message: str) -> NoReturn:
    with suppress(OSError):  # standard error may be on the full disk too
        print(f"fpvec: {printable(message)}", file=sys.stderr)
    sys.exit(status)


def _run(arguments: list[str]) -> None:
    """Calling `app` would draw a box around a usage error, and end a closed pipe with the status of a mismatch."""
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    group: Any = typer.main.get_command(app)
    for panel, names in _HELP_PANELS.items():
        for name in names:
            group.commands[name] = group.commands.pop(name)  # The help lists them in this order.
            group.commands[name].rich_help_panel = panel
    with group.make_context("fpvec", arguments) as context:
        group.invoke(context)


def _message(error: Any) -> str:
    if isinstance(error, _UsageError):
        return f"{error.format_message()} (see {error.ctx.command_path if error.ctx else 'fpvec'} --help)"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or "out of memory"
