"""The `fpvec` command. Each subcommand is the `command` in the module of its name, and the library does its work."""

import atexit
import gc
import io
import os
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any, NoReturn, TextIO

import typer

from fixedpoint import Unsupported
from vectors import __version__
from vectors.support.text import printable

_COMMANDS = {
    "Test vectors": ("generate", "check", "eval", "questions", "fuzz", "ops"),
    "To and from Cairo": ("cairo", "compare", "encode", "decode"),
    "Models": ("run", "weights"),
    "How close to the truth, and how safe": ("accuracy", "bounds", "contrast"),
}
# Click's class, which newer releases of Typer keep in a private copy.
_UsageError: Any = typer.BadParameter.__base__
_BAD_INPUT, _OUR_FAULT, _INTERRUPTED, _PIPE_CLOSED = 2, 70, 130, 141


class _Signalled(KeyboardInterrupt):
    """Its argument is a signal's number. Like Ctrl-C, it passes through the handlers around a user's function."""


def main() -> None:
    # Most objects here are imported modules, which the collector would search again and again, and at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for name in ("SIGHUP", "SIGTERM"):  # Windows has no SIGHUP, and `nohup` asks that it stay ignored.
        if hasattr(signal, name) and signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:
            signal.signal(signal.Signals[name], _unwind)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may not hold every character of an id or a path.
    try:
        try:
            run_command(sys.argv[1:] or ["--help"])
        finally:
            sys.stdout.flush()
    except typer.Exit as end:
        sys.exit(end.exit_code)
    except _Signalled as signalled:
        sys.exit(128 + signalled.args[0])
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        _discard(sys.stdout)  # Python flushes again on the way out, and would complain again.
        sys.exit(_PIPE_CLOSED)
    except (_UsageError, ValueError, OSError, Unsupported, MemoryError) as error:
        _end(_BAD_INPUT, _message(error))
    except Exception as error:  # Python's own status for this is 1, which here means a mismatch.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        _end(_OUR_FAULT, f"internal error, please report it: {error!r:.300} at {frame.filename}:{frame.lineno}")


def _unwind(number: int, _: object) -> None:
    """End by an exception, so that unfinished files are removed. A second signal does not cut that short."""
    if signal.Signals(number).name == "SIGHUP":  # The terminal is gone, and writing to it would be a new error.
        _discard(sys.stdout, sys.stderr)
    if not isinstance(sys.exception(), KeyboardInterrupt):
        raise _Signalled(number)


def _discard(*streams: TextIO) -> None:
    for stream in streams:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _end(status: int, message: str) -> NoReturn:
    with suppress(OSError):  # Standard error may be on the full disk too.
        print(f"fpvec: {printable(message)}", file=sys.stderr)
    sys.exit(status)


def run_command(arguments: list[str]) -> None:
    app = typer.Typer(
        help="Orion's exact bits, or its exact panic, without Cairo.\n\n"
        "Start with: fpvec generate qlinear_concat --out v && fpvec check v",
        epilog="No file, or -, is standard input. The status is 0 for agreement, 1 for a mismatch, 2 for bad input "
        "and 70 for a fault in fpvec.",
        callback=_own_options,
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    panels = {name: panel for panel, names in _COMMANDS.items() for name in names}
    # Only the help, and the error for an unknown command, need every command.
    for name in arguments[:1] if arguments[0] in panels else panels:
        app.command(name, rich_help_panel=panels[name])(import_module(f"{__name__}.{name}").command)
    # Calling `app` would draw a box around a usage error, and end a closed pipe with the status of a mismatch.
    group = typer.main.get_command(app)
    with group.make_context("fpvec", arguments) as context:
        group.invoke(context)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fpvec {__version__}")
        raise typer.Exit


def _own_options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
    pass


def _message(error: Any) -> str:
    if isinstance(error, _UsageError):
        return f"{error.format_message()} (see {error.ctx.command_path if error.ctx else 'fpvec'} --help)"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or "out of memory"
