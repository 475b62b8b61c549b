"""`bayesbrush classify` and `bayesbrush demo`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from bayesbrush.batch.job import Options
from bayesbrush.batch.run import Summary, run_batch
from bayesbrush.io.export.results import write_labels
from bayesbrush.io.files import atomic_write
from bayesbrush.io.project.project_file import read_project, write_project
from bayesbrush.io.tables.losses import write_loss
from bayesbrush.io.tables.samples import write_samples
from bayesbrush.project import edits
from bayesbrush.project.training import Trainer
from bayesbrush_app.cli import common
from bayesbrush_app.examples import example

Folder = Annotated[Path, Option("-o", "--output", help="The folder for the results.")]
_FORMATS = {"png": "png", "tiff": "tiff", "tif": "tiff"}


def classify(
    project: common.ProjectFile,
    inputs: Annotated[list[Path], typer.Argument(metavar="IMAGE|FOLDER...", help="Folders are searched in depth.")],
    output: Folder,
    format: Annotated[str | None, Option(help="png or tiff. By default tiff for TIFF input, else png.")] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Also write each class's posterior.")] = False,
    risk: Annotated[bool, Option("--risk", help="Also write the expected loss.")] = False,
    loss: common.LossFile = None,
    reject_cost: common.RejectCost = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address, or local.")] = None,
) -> None:
    """Classify images. Run it again to resume: finished files are skipped."""
    common.require_usage(format is None or format.lower() in _FORMATS, f"--format must be png or tiff, not {format}.")
    opened = read_project(project)
    edited = common.with_loss(opened.project, loss, reject_cost)
    options = Options(format and _FORMATS[format.lower()], probabilities, risk)
    with common.progress_bar("Classifying"):
        summary = run_batch(edited, opened.require_model(), inputs, output, options, scheduler)
    _finish(summary)


def demo(output: Folder) -> None:
    """Write the sample project with its inputs, class map, areas and report. It needs no display."""
    from bayesbrush_app.report.build import write_report

    project, images = example("tissue")
    copy = output / "tissue.png"
    with atomic_write(copy) as file:
        file.write(project.images[0].path.read_bytes())
    project, trainer = edits.change_image(project, 1, path=copy.absolute()), Trainer()
    model = trainer.model(project, images)
    write_project(output / "tissue.bbrush", project, model)
    write_labels(output / "tissue_labels.png", project, images[1], project.images[0].labels)
    write_samples(output / "tissue_samples.csv", project)
    write_loss(output / "tissue_loss.csv", project)
    write_report(output / "tissue_report.html", "tissue", project, images, trainer)
    _finish(run_batch(project, model, [copy], output, Options()))
    print(f"The project, its inputs and its results are in {output}.")


def _finish(summary: Summary) -> None:
    for line in (*summary.notes, *summary.failures):
        print(line, file=sys.stderr)
    print(summary.sentence())
    if summary.failures:
        raise typer.Exit(1)
