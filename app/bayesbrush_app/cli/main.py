"""The `bayesbrush` command."""

import io
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from bayesbrush import BayesBrushError, __version__
from bayesbrush.io.files import with_wildcards_expanded
from bayesbrush_app.cli.check import check
from bayesbrush_app.cli.classify import classify
from bayesbrush_app.cli.demo import demo
from bayesbrush_app.cli.evaluate import evaluate
from bayesbrush_app.cli.report import figure, report
from bayesbrush_app.cli.train import train

_COMMANDS = train, classify, evaluate, check, report, figure, demo

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _command in _COMMANDS:
    app.command()(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"BayesBrush {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Bayesian pixel classification. `bayesbrush [IMAGE | PROJECT]` opens the window."""


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Its warnings about odd tags would bury our one sentence.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if not arguments or _names_a_file(arguments[0]):
            from bayesbrush_app.gui.shell.launch import launch

            sys.exit(launch(with_wildcards_expanded([Path(argument) for argument in arguments])))
        app(arguments, prog_name="bayesbrush")
    except BayesBrushError as error:
        print(error, file=sys.stderr)
        sys.exit(1)


def _names_a_file(argument: str) -> bool:
    if argument.startswith("-") or argument in (command.__name__ for command in _COMMANDS):
        return False
    return Path(argument).exists() or "*" in argument or bool(Path(argument).suffix)
