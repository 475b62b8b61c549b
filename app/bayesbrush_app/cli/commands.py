"""The commands that work without a window."""

from typing import Annotated

import typer

from bayesbrush import __version__
from bayesbrush_app.cli.change import change
from bayesbrush_app.cli.check import check
from bayesbrush_app.cli.classify import classify
from bayesbrush_app.cli.compare import compare
from bayesbrush_app.cli.demo import demo
from bayesbrush_app.cli.evaluate import evaluate
from bayesbrush_app.cli.report import figure, report
from bayesbrush_app.cli.train import train

COMMANDS = train, classify, evaluate, check, compare, change, report, figure, demo

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _command in COMMANDS:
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
