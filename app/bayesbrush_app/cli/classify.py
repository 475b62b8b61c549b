"""`bayesbrush classify` and `bayesbrush demo`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from bayesbrush.analysis import Analysis
from bayesbrush.batch.job import Options
from bayesbrush.batch.run import Summary, run_batch
from bayesbrush.io.export.results import write_labels
from bayesbrush.io.files import atomic_write
from bayesbrush.io.tables.losses import write_loss
from bayesbrush.io.tables.samples import write_samples
from bayesbrush.project import edits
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
    analysis = Analysis.open(project).edited(lambda opened: common.with_loss(opened, loss, reject_cost))
    options = Options(format and _FORMATS[format.lower()], probabilities, risk)
    with common.progress_bar("Classifying"):
        summary = run_batch(analysis, inputs, output, options, scheduler)
    _finish(summary)


def demo(output: Folder) -> None:
    """Write the sample project with its inputs, class map, areas and report. It needs no display."""
    from bayesbrush_app.report.build import write_report

    analysis, copy = example("tissue"), output / "tissue.png"
    (entry,) = analysis.project.images
    with atomic_write(copy) as file:
        file.write(entry.path.read_bytes())
    analysis = analysis.edited(lambda project: edits.relink(project, {entry.digest: copy.absolute()}))
    analysis.save(output / "tissue.bbrush", "demo")
    write_labels(output / "tissue_labels.png", analysis.project, analysis.image(entry), entry.labels)
    write_samples(output / "tissue_samples.csv", analysis.project)
    write_loss(output / "tissue_loss.csv", analysis.project)
    write_report(output / "tissue_report.html", "tissue", analysis)
    _finish(run_batch(analysis, [copy], output, Options()))
    print(f"The project, its inputs and its results are in {output}.")


def _finish(summary: Summary) -> None:
    for line in (*summary.notes, *summary.failures):
        print(line, file=sys.stderr)
    print(summary.sentence())
    if summary.failures:
        raise typer.Exit(1)
