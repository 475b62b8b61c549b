"""`bayesbrush check`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from bayesbrush import BayesBrushError
from bayesbrush._util.words import counted
from bayesbrush.analysis import Analysis
from bayesbrush.batch.checking import draw_study_points, write_checked_table
from bayesbrush.batch.study import Study
from bayesbrush.batch.tables import CHECKED
from bayesbrush.evaluation.map_check import required_estimate
from bayesbrush.evaluation.sampling import USUAL_POINTS
from bayesbrush.io.files import move_aside
from bayesbrush.io.tables.points import SKIP, read_answers, write_points
from bayesbrush_app.cli import common
from bayesbrush_app.wording import with_interval


def check(
    project: common.ProjectFile,
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="The folder that classify wrote.")],
    output: Annotated[Path | None, Option("-o", "--output", help="Draw points, and write them to this table.")] = None,
    points: Annotated[int, Option(help="How many to draw for each class on the maps.")] = USUAL_POINTS,
    answers: Annotated[Path | None, Option(help="That table, with its classes filled in.")] = None,
) -> None:
    """Correct a whole run's areas by random points, with 95% intervals. The points are saved in the project."""
    common.require_usage((output is None) != (answers is None), "Give -o to draw points, or --answers to use them.")
    analysis = Analysis.open(project)
    if output:
        common.require_not_an_input(output, project)
        _draw(analysis, project, results, output, points)
    elif answers:
        _correct(analysis, project, results, answers)


def _draw(analysis: Analysis, project: Path, results: Path, output: Path, points: int) -> None:
    with common.progress_bar("Drawing points"):
        drawn = draw_study_points(analysis, Study.read(results), points)
    if (earlier := analysis.project.study_check) and earlier.answers.any():
        common.warn(f"The earlier points had answers. {move_aside(project)}")
    if output.exists():
        common.warn(move_aside(output))
    analysis.of(replace(analysis.project, study_check=drawn)).save(project, "check")
    write_points(output, analysis.project, drawn, drawn.places)
    print(f"Saved {counted(len(drawn.indices), 'point')} in {output}. Write each one's true class, or {SKIP}.")


def _correct(analysis: Analysis, path: Path, results: Path, answers: Path) -> None:
    if (drawn := analysis.project.study_check) is None:
        raise BayesBrushError(f"{path.name} has no points, so draw them first with -o.")
    answered = read_answers(answers, analysis.project, drawn, drawn.places)
    project = replace(analysis.project, study_check=answered)
    analysis.of(project).save(path, "check")
    found = required_estimate(answered, project)
    common.warn(*write_checked_table(results, project))
    print(f"{found.confusion.method}, with 95% intervals.")
    for class_id, share in found.shares.items():
        print(f"{project.categories[class_id].name}: {with_interval(share)}")
    print(f"Saved {results / CHECKED}.")
