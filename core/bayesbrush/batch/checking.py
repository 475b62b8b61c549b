"""Checking the map of a whole study, at points drawn over all its images."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import counted
from bayesbrush.analysis import Analysis
from bayesbrush.batch.folder import ResultsFolder
from bayesbrush.batch.study import Row, Study
from bayesbrush.data.calibration import PixelSize, length_unit
from bayesbrush.data.stacks import planes_of
from bayesbrush.evaluation.map_check import map_signature
from bayesbrush.evaluation.sampling import Reader, SampledMap, draw_points
from bayesbrush.io.export.results import write_check
from bayesbrush.io.images.opening import open_image
from bayesbrush.measure.measured_regions import measure_regions
from bayesbrush.predict.class_map import ClassMap, pack_cell
from bayesbrush.project.document import MapCheck, Project

CHECKED_TABLE = "checked.csv"


def draw_study_points(analysis: Analysis, study: Study, per_stratum: int) -> MapCheck:
    """From the maps that the run wrote, so nothing is classified again."""
    project = analysis.project
    planes = [(row, number, plane) for row in study.rows for number, plane in enumerate(row.result.planes)]
    if not planes:
        raise BayesBrushError(f"{study.folder} holds no current results, so classify the images first.")
    if {action for _, _, plane in planes for action in plane.inside.pixels} - {0, *project.loss.action_ids}:
        raise BayesBrushError(f"The maps in {study.folder} have classes or actions that this project lacks.")
    size, weights = _common_size([row.outcome.pixel_size for row, _, _ in planes])
    maps = [
        SampledMap(
            Box(0, 0, *row.outcome.size),
            plane.inside.counts,
            plane.inside.weighted * weight,
            partial(_reader, study, row, number),
        )
        for (row, number, plane), weight in zip(planes, weights, strict=True)
    ]
    is_current = study.model == analysis.mapper().digest
    check = draw_points(maps, per_stratum, project.settings.seed, map_signature(project) if is_current else "earlier")
    inside = ", inside their regions" if any(row.result.scope.startswith("inside") for row in study.rows) else ""
    check = replace(check, pixel_size=size, scope=f"{counted(len(study.rows), 'image')} of {study.root.name}{inside}")
    return check.spread_over([row.place(number) for row, number, _ in planes])


def write_checked_table(folder: Path, project: Project) -> list[str]:
    """Put the project's check of the study beside its results, and return any notes."""
    results = ResultsFolder(folder)
    if check := project.study_check:
        with results.writing("check") as staging:
            write_check(staging / CHECKED_TABLE, project, check)
    return results.notes


def _common_size(sizes: Sequence[PixelSize | None]) -> tuple[PixelSize | None, list[float]]:
    """The first size, and each pixel's area in multiples of it. If any is unknown, all pixels count alike."""
    known = [size for size in sizes if size and length_unit(size.unit)]
    if len(known) < len(sizes):
        return (sizes[0] if len(set(sizes)) == 1 else None), [1.0] * len(sizes)
    return known[0], [size.to(known[0].unit).area / known[0].area for size in known]


def _reader(study: Study, row: Row, number: int) -> Reader:
    image = open_image(study.folder / row.result.map_file, as_labels=True)
    image, outcome = image.at_plane(planes_of(image)[number]), row.outcome
    class_map = ClassMap(image.bounds)
    for cell in image.bounds.tiles(CELL):
        class_map.add(cell, pack_cell(image.read(cell).pixels[..., 0]))
    placed = measure_regions(class_map, outcome.classes, outcome.regions, outcome.map_regions).placed
    return lambda box: np.asarray(class_map.read(box) * placed.mask(box))
