"""`bayesbrush compare`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from bayesbrush.batch.comparing import write_comparison
from bayesbrush.batch.tables import COMPARISON, FIGURES
from bayesbrush.tables.comparison import Question
from bayesbrush_app.cli import common
from bayesbrush_app.plots.comparison import save_comparison
from bayesbrush_app.report.findings import comparison_methods
from bayesbrush_app.wording import as_columns, comparison_cells


def compare(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="The folder that classify wrote.")],
    measure: Annotated[str, Option(help='A column of any table, such as rust_share or "area of nucleus".')],
    by: Annotated[str, Option(help="The column of the design that names the groups.")],
    replicate: Annotated[str, Option(help="The column that names the replicates. By default each image is one.")] = "",
    reference: Annotated[str, Option(help="The group that the others are compared with.")] = "",
) -> None:
    """Compare a measure between groups of images, by Welch's test on the replicates' means."""
    with common.progress_bar("Comparing"):
        found = write_comparison(results, Question(measure, by, replicate, reference), save_comparison)
    print(as_columns(comparison_cells(found)), comparison_methods(found), sep="\n\n")
    common.warn(*found.notes, found.caution)
    print(f"Saved {results / COMPARISON} and {FIGURES[0]}.")
