"""Drawing and answering the points of a folder of results, be they of a study or of a change."""

from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.analysis import Analysis
from bayesbrush.batch.change import draw_change_points, read_change
from bayesbrush.batch.checking import draw_study_points
from bayesbrush.batch.study import Study
from bayesbrush.evaluation.change_check import USUAL_CHANGE_POINTS
from bayesbrush.evaluation.sampling import USUAL_POINTS
from bayesbrush.project.document import MapCheck, Project


def draw_in_folder(analysis: Analysis, folder: Path, points: int | None = None, by: str | None = None) -> MapCheck:
    if change := read_change(folder):
        if by:
            raise BayesBrushError(f"{folder} holds a change, which has no groups to draw points within.")
        return draw_change_points(analysis, folder, change, USUAL_CHANGE_POINTS if points is None else points)
    return draw_study_points(analysis, Study.read(folder), USUAL_POINTS if points is None else points, by)


def kept_check(project: Project, of_change: bool) -> MapCheck | None:
    return project.change_check if of_change else project.study_check
