"""Checking the map of a whole study, at points drawn over all its images."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import counted
from bayesbrush.analysis import Analysis
from bayesbrush.batch.folder import ResultsFolder, locked
from bayesbrush.batch.frames import read_frame
from bayesbrush.batch.journal import Record
from bayesbrush.batch.study import Row, Study, common_size, group_key
from bayesbrush.batch.tables import CHECKED, COMPARED
from bayesbrush.data.stacks import planes_of
from bayesbrush.evaluation.map_check import estimate, map_signature
from bayesbrush.evaluation.sampling import Reader, SampledMap, draw_points, draw_within_groups
from bayesbrush.io.images.opening import open_image
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.project.document import UNANSWERED, MapCheck, Project, RunChoices
from bayesbrush.tables.checked import check_table
from bayesbrush.tables.comparison import Answers, GroupChecks


def draw_study_points(analysis: Analysis, study: Study, per_stratum: int, by: str | None = None) -> MapCheck:
    """From the maps that the run wrote, so nothing is classified again. With `by`, each group gets its own points."""
    project = analysis.project
    planes = [(row, number, plane) for row in study.rows for number, plane in enumerate(row.result.planes)]
    if not planes:
        raise BayesBrushError(f"{study.folder} holds no current results, so classify the images first.")
    if {action for _, _, plane in planes for action in plane.whole.pixels} - {0, *project.loss.action_ids}:
        raise BayesBrushError(f"The maps in {study.folder} have classes or actions that this project lacks.")
    if any(row.outcome.dependencies is None for row in study.rows):
        raise BayesBrushError(f"The results in {study.folder} are of an earlier release, so classify them again.")
    folder = ResultsFolder(study.folder)
    size, weights = common_size([row for row, _, _ in planes])
    maps = [
        SampledMap(
            Box(0, 0, *row.outcome.size),
            row.frame(plane).counts,
            row.frame(plane).weighted * weight,
            partial(_reader, folder, row, number),
        )
        for (row, number, plane), weight in zip(planes, weights, strict=True)
    ]
    signature = map_signature(project) if study.model == analysis.mapper().digest else "earlier"
    if by:
        groups = [set(rows) for rows in study.groups(study.condition(by)).values()]
        places = [[place for place, (row, _, _) in enumerate(planes) if row in rows] for rows in groups]
        check = draw_within_groups(places, maps, per_stratum, project.settings.seed, signature)
        check = replace(check, group_keys=tuple(group_key(list(rows)) for rows in groups))
    else:
        check = draw_points(maps, per_stratum, project.settings.seed, signature)
    inside = ", inside their regions" if not all(row.result.frame_is_whole for row in study.rows) else ""
    check = replace(check, pixel_size=size, scope=f"{counted(len(study.rows), 'image')} of {study.root.name}{inside}")
    choices = None if study.choices == RunChoices.of(project) else study.choices
    check = replace(check, run_signature=study.signature, run_choices=choices)
    return check.spread_over([row.place(number) for row, number, _ in planes])


def checked_rows(project: Project, study: Study) -> list[list[Any]] | None:
    """The table of the project's check, if that is of this very study and enough of its points are answered."""
    check = project.study_check
    if check is None or check.run_signature != study.signature or estimate(check, project) is None:
        return None
    return check_table(project, replace(check, run_choices=study.choices))


def write_checked_table(path: Path, project: Project) -> list[str]:
    """Put the project's check of the study beside its results, and return any notes."""
    with locked(path) as folder:
        if (rows := checked_rows(project, study := Study.of(folder))) is None:
            raise BayesBrushError(
                f"The points were drawn over other results than those now in {path}, so draw new ones."
            )
        with folder.writing("check") as staging:
            write_csv(staging / CHECKED, rows)
        record_group_checks(folder, project, study)
    return folder.notes


def record_group_checks(folder: ResultsFolder, project: Project, study: Study) -> None:
    """Keep the answers of the project's check of this study, for comparisons to use."""
    check, answers = project.study_check, dict[str, Answers]()
    assert check
    if check.group_keys and check.members is not None:
        points = np.column_stack([check.members, check.strata, check.answers])[check.answers != UNANSWERED]
        for (member, action, answer), count in sorted(Counter(map(tuple, points.tolist())).items()):
            answers.setdefault(check.places[member].row, []).append((action, answer, count))
        if (found := GroupChecks(study.signature, check.group_keys, answers)) != study.checks:
            folder.retire_files(COMPARED)
            folder.journal.add(Record(group_checks=found))


def _reader(folder: ResultsFolder, row: Row, number: int) -> Reader:
    name = row.result.map_file
    if not folder.is_intact(row.record, name):
        raise BayesBrushError(
            f"{name} has changed or gone since it was counted, so classify again before drawing points."
        )
    image = open_image(folder.path / name, as_labels=True)
    image = image.at_plane(planes_of(image)[number])
    frame = read_frame(row.private / row.result.frame_file, number, image.bounds) if row.result.frame_file else None
    return lambda box: np.asarray(image.read(box).pixels[..., 0] * (frame.mask(box) if frame else True))
