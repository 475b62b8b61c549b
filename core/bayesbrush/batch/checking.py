"""Checking the map of a whole study, at points drawn over all its images."""

from collections.abc import Sequence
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
from bayesbrush.batch.study import Row, Study
from bayesbrush.batch.tables import CHECKED
from bayesbrush.data.calibration import PixelSize, length_unit
from bayesbrush.data.stacks import planes_of
from bayesbrush.evaluation.map_check import estimate, map_signature
from bayesbrush.evaluation.sampling import Reader, SampledMap, draw_points
from bayesbrush.io.images.opening import open_image
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.project.document import MapCheck, Project, RunChoices
from bayesbrush.tables.checked import check_table


def draw_study_points(analysis: Analysis, study: Study, per_stratum: int) -> MapCheck:
    """From the maps that the run wrote, so nothing is classified again."""
    project = analysis.project
    planes = [(row, number, plane) for row in study.rows for number, plane in enumerate(row.result.planes)]
    if not planes:
        raise BayesBrushError(f"{study.folder} holds no current results, so classify the images first.")
    if {action for _, _, plane in planes for action in plane.whole.pixels} - {0, *project.loss.action_ids}:
        raise BayesBrushError(f"The maps in {study.folder} have classes or actions that this project lacks.")
    if any(row.outcome.dependencies is None for row in study.rows):
        raise BayesBrushError(f"The results in {study.folder} are of an earlier release, so classify them again.")
    folder = ResultsFolder(study.folder)
    size, weights = _common_size([row.outcome.pixel_size for row, _, _ in planes])
    maps = [
        SampledMap(
            Box(0, 0, *row.outcome.size),
            row.frame(plane).counts,
            row.frame(plane).weighted * weight,
            partial(_reader, folder, row, number),
        )
        for (row, number, plane), weight in zip(planes, weights, strict=True)
    ]
    is_current = study.model == analysis.mapper().digest
    check = draw_points(maps, per_stratum, project.settings.seed, map_signature(project) if is_current else "earlier")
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
        if (rows := checked_rows(project, Study.of(folder))) is None:
            raise BayesBrushError(
                f"The points were drawn over other results than those now in {path}, so draw new ones."
            )
        with folder.writing("check") as staging:
            write_csv(staging / CHECKED, rows)
    return folder.notes


def _common_size(sizes: Sequence[PixelSize | None]) -> tuple[PixelSize | None, list[float]]:
    """The first size, and each pixel's area in multiples of it. If any is unknown, all pixels count alike."""
    known = [size for size in sizes if size and length_unit(size.unit)]
    if len(known) < len(sizes):
        return (sizes[0] if len(set(sizes)) == 1 else None), [1.0] * len(sizes)
    return known[0], [size.to(known[0].unit).area / known[0].area for size in known]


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
