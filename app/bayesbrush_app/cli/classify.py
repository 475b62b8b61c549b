"""`bayesbrush classify`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bayesbrush import options
from bayesbrush.analysis import Analysis
from bayesbrush.batch.options import Options
from bayesbrush.batch.run import Summary, run_batch
from bayesbrush.io.tables.design import design_from
from bayesbrush_app.cli import common
from bayesbrush_app.cli.flags import LOSS, MEASUREMENTS, READING, Group, given, with_flags

_INTERRUPTED = 130  # the exit status that shells give to Ctrl-C
_OUTPUTS: Group = {
    "format": (str, "png or tiff. By default png for pictures, and tiff for other files."),
    "probabilities": (bool, "Also write each class's posterior."),
    "risk": (bool, "Also write the expected loss."),
    "stack": (bool, "One map for all the planes of a stack, and volumes."),
    "regions": (Path, "Measure inside these outlines: a file, or a folder of each image's own."),
    "outlines": (bool, "Also write the objects' outlines as GeoJSON."),
    "intensities": (bool, "Also write each class's mean in each channel."),
}


@with_flags(_OUTPUTS, LOSS, MEASUREMENTS, READING)
def classify(
    project: common.ProjectFile,
    inputs: Annotated[list[Path], typer.Argument(metavar="IMAGE|FOLDER...", help="Folders are searched in depth.")],
    output: common.Folder,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address, or local.")] = None,
    design: Annotated[
        Path | None, typer.Option(help="A table of image and its conditions, which join every table.")
    ] = None,
    names: Annotated[
        str | None, typer.Option(help='Conditions from file and folder names, as "{group}_{plant}_*".')
    ] = None,
    **flags: Any,
) -> None:
    """Classify images. Run it again to resume: finished files are skipped."""
    with common.usage():
        chosen = Options(**given(flags, _OUTPUTS), reading=given(flags, READING))
        design_from(None, names)
    analysis, conditions = Analysis.open(project), design_from(design, names)
    with common.usage():
        edited = options.with_measurements(analysis.project, given(flags, MEASUREMENTS))
    analysis = analysis.of(common.with_loss(edited, flags))
    try:
        with common.progress_bar("Classifying"):
            summary = run_batch(analysis, inputs, output, chosen, scheduler, design=conditions)
    except KeyboardInterrupt:
        common.warn("Stopped. Finished images are kept, so run the command again to resume.")
        raise typer.Exit(_INTERRUPTED) from None
    finish(summary)


def finish(summary: Summary) -> None:
    common.warn(*summary.brief_notes(), *summary.failures)
    print(summary.sentence())
    common.warn(summary.about_specks(), summary.advice())
    if summary.failures:
        raise typer.Exit(1)
