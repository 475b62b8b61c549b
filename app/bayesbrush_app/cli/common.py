"""What the commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bayesbrush import BayesBrushError
from bayesbrush._util.threads import Monitor, monitored
from bayesbrush.io.tables.losses import load_loss
from bayesbrush.model.decision.loss import with_reject_cost
from bayesbrush.project.document import Project

ProjectFile = Annotated[Path, typer.Argument(metavar="PROJECT", help="A .bbrush file.")]
LossFile = Annotated[Path | None, typer.Option("--loss", help="A loss matrix as CSV.")]
RejectCost = Annotated[float | None, typer.Option(help="The cost of Reject, where a mistake costs 1.")]
ZeroIsClass = Annotated[bool, typer.Option("--zero-is-class", help="In label images 0 is the first class.")]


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


def with_loss(project: Project, loss: Path | None, reject_cost: float | None) -> Project:
    require_usage(loss is None or reject_cost is None, "Give --loss or --reject-cost, not both.")
    if reject_cost is not None:
        with usage():
            return replace(project, loss=with_reject_cost(project.loss, reject_cost))
    return load_loss(project, loss) if loss else project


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
