"""What the commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from bayesbrush import BayesBrushError, options
from bayesbrush._util.threads import Monitor, monitored
from bayesbrush.project.document import Project

ProjectFile = Annotated[Path, typer.Argument(metavar="PROJECT", help="A .bbrush file.")]
Folder = Annotated[Path, typer.Option("-o", "--output", help="The folder for the results.")]


@contextmanager
def usage() -> Iterator[None]:
    """What goes wrong in this block is the fault of the command line, not of a file."""
    try:
        yield
    except BayesBrushError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(2) from error


def require_usage(holds: object, sentence: str) -> None:
    with usage():
        if not holds:
            raise BayesBrushError(sentence)


def require_not_an_input(output: Path, *inputs: Path | None) -> None:
    clash = output.resolve() in (path.resolve() for path in inputs if path)
    require_usage(not clash, f"{output} is an input, and would be overwritten.")


def with_loss(project: Project, flags: dict[str, Any]) -> Project:
    loss, reject_cost = flags["loss"], flags["reject_cost"]
    require_usage(loss is None or reject_cost is None, "Give --loss or --reject-cost, not both.")
    # A bad cost is the command line's fault, and a bad table the file's.
    with usage() if loss is None else nullcontext():
        return options.with_loss(project, loss, reject_cost)


@contextmanager
def progress_bar(title: str) -> Iterator[None]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task(title, total=1)
        with monitored(Monitor(lambda share: progress.update(task, completed=share))):
            yield


def warn(*sentences: str) -> None:
    for sentence in filter(None, sentences):
        print(sentence, file=sys.stderr)
