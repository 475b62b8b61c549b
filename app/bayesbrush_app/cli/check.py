"""`bayesbrush check`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from bayesbrush import BayesBrushError
from bayesbrush._util.words import counted
from bayesbrush.analysis import Analysis
from bayesbrush.batch.change import CHECKED_CHANGE, read_change, write_checked_change
from bayesbrush.batch.checking import write_checked_table
from bayesbrush.batch.points import draw_in_folder, kept_check
from bayesbrush.batch.tables import CHECKED
from bayesbrush.evaluation.change_check import USUAL_CHANGE_POINTS
from bayesbrush.evaluation.map_check import required_estimate
from bayesbrush.evaluation.sampling import USUAL_POINTS
from bayesbrush.io.files import move_aside
from bayesbrush.io.tables.points import SKIP, read_answers, write_points
from bayesbrush.project.edits import with_check
from bayesbrush_app.cli import common
from bayesbrush_app.wording import as_columns, change_cells, change_sentence, with_interval

_POINTS = f"How many to draw for each class ({USUAL_POINTS}), or for each kind of change ({USUAL_CHANGE_POINTS})."


def check(
    project: common.ProjectFile,
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="The folder that classify or change wrote.")],
    output: Annotated[Path | None, Option("-o", "--output", help="Draw points, and write them to this table.")] = None,
    points: Annotated[int | None, Option(help=_POINTS)] = None,
    by: Annotated[str | None, Option(help="A column of the design. Each of its groups gets points of its own.")] = None,
    answers: Annotated[Path | None, Option(help="That table, with its classes filled in.")] = None,
) -> None:
    """Correct a whole run's areas by random points, with 95% intervals. The points are saved in the project."""
    common.require_usage((output is None) != (answers is None), "Give -o to draw points, or --answers to use them.")
    common.require_usage(output or not by, "--by is for drawing points, so give it with -o.")
    analysis = Analysis.open(project)
    if output:
        common.require_not_an_input(output, project)
        _draw(analysis, project, results, output, points, by)
    elif answers:
        _correct(analysis, project, results, answers)


def _draw(analysis: Analysis, project: Path, results: Path, output: Path, points: int | None, by: str | None) -> None:
    with common.progress_bar("Drawing points"):
        drawn = draw_in_folder(analysis, results, points, by)
    if (earlier := kept_check(analysis.project, drawn.of_change)) and earlier.answers.any():
        common.warn(f"The earlier points had answers. {move_aside(project)}")
    if output.exists():
        common.warn(move_aside(output))
    analysis.of(with_check(analysis.project, drawn)).save(project, "check")
    write_points(output, analysis.project, drawn, drawn.places)
    print(f"Saved {counted(len(drawn.indices), 'point')} in {output}. Write each one's true class, or {SKIP}.")


def _correct(analysis: Analysis, path: Path, results: Path, answers: Path) -> None:
    if (drawn := kept_check(analysis.project, read_change(results) is not None)) is None:
        raise BayesBrushError(f"{path.name} has no points, so draw them first with -o.")
    answered = read_answers(answers, analysis.project, drawn, drawn.places)
    project = with_check(analysis.project, answered)
    analysis.of(project).save(path, "check")
    if answered.of_change:
        change, corrected, notes = write_checked_change(results, project)
        common.warn(*notes)
        print(as_columns(change_cells(change, corrected)), change_sentence(change, corrected), sep="\n\n")
        print(f"Saved {results / CHECKED_CHANGE}.")
        return
    found = required_estimate(answered, project)
    common.warn(*write_checked_table(results, project))
    print(f"{found.confusion.method}, with 95% intervals.")
    for class_id, share in found.shares.items():
        print(f"{project.categories[class_id].name}: {with_interval(share)}")
    print(f"Saved {results / CHECKED}.")
