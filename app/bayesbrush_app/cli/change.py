"""`bayesbrush change`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bayesbrush import options
from bayesbrush.analysis import Analysis
from bayesbrush.batch.change import MAP, TABLE, checked_change, run_change
from bayesbrush_app.cli import common
from bayesbrush_app.cli.flags import LOSS, MEASUREMENTS, READING, Group, given, with_flags
from bayesbrush_app.wording import as_columns, change_cells, change_sentence

_AREAS: Group = {name: MEASUREMENTS[name] for name in ("sieve", "area_unit")}


@with_flags(LOSS, _AREAS, READING)
def change(
    project: common.ProjectFile,
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help="The earlier image.")],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help="The later image of the same place.")],
    output: common.Folder,
    **flags: Any,
) -> None:
    """Map and count the change between two dates, on the ground that is clear in both."""
    with common.usage():
        options.reading_from(given(flags, READING))
    analysis = Analysis.open(project)
    with common.usage():
        edited = options.with_measurements(analysis.project, given(flags, _AREAS))
    analysis = analysis.of(common.with_loss(edited, flags))
    with common.progress_bar("Classifying both dates"):
        found, notes = run_change(analysis, (before, after), output, given(flags, READING))
    common.warn(*notes)
    corrected = checked_change(analysis.project, found)
    print(as_columns(change_cells(found, corrected)), change_sentence(found, corrected), sep="\n\n")
    print(f"Saved {output / TABLE} and {MAP}.")
