"""The `bayesbrush` command. It loads either the window or the other commands, since each is slow to import."""

import io
import logging
import os
import sys
from pathlib import Path

from bayesbrush import BayesBrushError


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Its warnings about odd tags would bury our one sentence.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    # Our own threads share out the cores. Without this, BLAS's idle ones spin for a while as each library loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write to a pipe or a file in a code page that lacks most scripts.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        if not arguments or _names_a_file(arguments[0]):
            from bayesbrush_app.gui.shell.launch import launch

            sys.exit(launch([Path(argument) for argument in arguments]))
        from bayesbrush_app.cli.commands import app

        app(arguments, prog_name="bayesbrush")
    except BayesBrushError as error:
        print(error, file=sys.stderr)
        sys.exit(1)


def _names_a_file(argument: str) -> bool:
    if argument.startswith("-"):
        return False
    if argument.isalpha():
        from bayesbrush_app.cli.commands import COMMANDS

        return Path(argument).exists() and argument not in (command.__name__ for command in COMMANDS)
    return Path(argument).exists() or "*" in argument or bool(Path(argument).suffix)
