"""The change between two dates of one place: its map, its table, and its check."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.digest import digest
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import parallel_map, part_of_progress, with_progress
from bayesbrush.analysis import Analysis
from bayesbrush.batch.finding import absolute, find_images
from bayesbrush.batch.folder import ResultsFolder, locked
from bayesbrush.batch.job import Job
from bayesbrush.batch.journal import Record
from bayesbrush.batch.options import Options
from bayesbrush.data.ids import CLASS_IDS, REJECT
from bayesbrush.evaluation.change_check import ChangeEstimate, estimate_change
from bayesbrush.evaluation.map_check import map_signature
from bayesbrush.evaluation.sampling import SampledMap, draw_points
from bayesbrush.io.export.maps import Product
from bayesbrush.io.export.rasters import Raster, write_map
from bayesbrush.io.export.render import palette
from bayesbrush.io.geo.alignment import Alignment
from bayesbrush.io.images.listing import Source
from bayesbrush.io.images.opening import open_image
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.measure.survey import Survey
from bayesbrush.options import reading_from
from bayesbrush.project.document import MapCheck, Place, Project
from bayesbrush.tables.change import Change, Date, Transition, change_table, checked_change_table
from bayesbrush.tables.legend import Legend

MAP, TABLE, CHECKED_CHANGE = "change.tif", "change.csv", "checked_change.csv"
_DATES = "before", "after"
_PALE = 0.75  # how far towards white the ground that did not change is drawn


def run_change(
    analysis: Analysis, paths: tuple[Path, Path], folder: Path, reading: Mapping[str, Any]
) -> tuple[Change, list[str]]:
    """Classify both, and write the results. Also the notes on how the files were read."""
    project, sources = analysis.project, [_source(path, analysis.project, reading) for path in paths]
    options = Options(reading=dict(reading)).settled(project, [source.path for source in sources])
    job, names = Job(analysis.mapper(), folder, options), _names(sources)
    mapper, images = job.mapper, [job.open(source) for source in sources]
    if stacks := [name for name, image in zip(names, images, strict=True) if image.stack]:
        raise BayesBrushError(f"{stacks[0]} is a stack, and change is between two single images.")
    alignment = Alignment.of(images[0], images[1], names)
    with locked(folder) as results:
        if any(record.result for record in results.journal.records.values()):
            raise BayesBrushError(f"{folder} holds the results of a study, so choose another folder for the change.")
        with results.writing("change") as staging:
            surveys, warnings = [], []
            for number, (source, image) in enumerate(zip(sources, images, strict=True)):
                product = Product("classes", staging / f"{_DATES[number]}_classes.tif")
                with part_of_progress(0.4 * number, 0.4):
                    predictor = mapper.predictor(image, names[number])
                    surveys.append(mapper.survey(predictor, mapper.marks(source.path, source.series), [product]))
                if unlike := mapper.review(predictor).warnings:
                    warnings.append(f"{names[number]} may be mapped poorly, so paint on it too: {'; '.join(unlike)}.")
            with part_of_progress(0.8, 0.2):
                transitions = _mapped(project, surveys, alignment, staging / MAP, names)
            before, after = (
                Date(
                    results.journal.stored_path(source.path),
                    image.shape[:2],
                    mapper.reading(source.path, options.reading, source.series),
                    image.metadata.georeference,
                )
                for source, image in zip(sources, images, strict=True)
            )
            hidden = images[0].bounds.area - sum(one.pixels for one in transitions)
            change = Change(
                (before, after), transitions, hidden, surveys[0].pixel_size, mapper.digest, Legend.of(project), warnings
            )
            write_csv(staging / TABLE, change_table(change))
            results.retire_files([CHECKED_CHANGE])
            if corrected := checked_change(project, change):
                write_csv(staging / CHECKED_CHANGE, checked_change_table(change, corrected))
        results.journal.add(Record(change=change))
    notes = [f"{name}: {note}" for name, image in zip(names, images, strict=True) for note in image.metadata.notes]
    if alignment.first is None:
        notes.append("Neither image has a georeference, so they were compared pixel for pixel.")
    return change, [*warnings, *notes, *results.notes]


def _source(path: Path, project: Project, reading: Mapping[str, Any]) -> Source:
    found = find_images([path], reading_from(reading, project.reading))
    if len(found.sources) != 1:
        raise BayesBrushError(
            " ".join([f"{path} holds {len(found.sources)} images, and a date is one.", *found.notes()[:3]])
        )
    return replace(found.sources[0], path=absolute(found.sources[0].path))


def _names(sources: list[Source]) -> tuple[str, str]:
    first, second = (source.path for source in sources)
    return (first.name, second.name) if first.name != second.name else (str(first), str(second))


def _mapped(
    project: Project, surveys: list[Survey], alignment: Alignment, path: Path, names: tuple[str, str]
) -> list[Transition]:
    """Write the map of change, and return what its values stand for."""
    image, (before, after) = surveys[0].image, (survey.sampled().open() for survey in surveys)
    cells, ground = image.bounds.tiles(CELL), image.metadata.ground_areas

    def pairs(cell: Box) -> Array:
        """(h, w) the earlier action times 256 plus the later, or 0 where either is not known."""
        earlier, later = before(cell).astype(np.uint16), alignment.read(after, surveys[1].image.bounds, cell)
        return np.asarray((earlier * 256 + later) * ((earlier > 0) & (later > 0)))

    def count(cell: Box) -> Array:
        found, weights = pairs(cell).ravel(), ground.within(cell).ravel() if ground else None
        return np.array([np.bincount(found, each, 256**2) for each in (None, weights)])

    with part_of_progress(0, 0.5):
        pixels, weighted = np.asarray(sum(with_progress(parallel_map(count, cells), len(cells))))
    occurring = np.flatnonzero(pixels[1:]) + 1
    if not len(occurring):
        raise BayesBrushError(f"{names[0]} and {names[1]} have no clear ground in common.")
    if len(occurring) >= REJECT:
        raise BayesBrushError(
            f"There are {len(occurring):,} kinds of change, and the limit is {REJECT - 1}; join some classes."
        )
    transitions = [
        Transition(*divmod(pair, 256), int(pixels[pair]), float(weighted[pair])) for pair in occurring.tolist()
    ]
    values = np.zeros(256**2, np.uint8)
    values[occurring] = np.arange(1, len(occurring) + 1)
    labels = {value: transition_name(project, one) for value, one in enumerate(transitions, 1)}
    raster = Raster(path, palette=change_palette(project, transitions), band_names=["Change"], class_names=labels)
    with part_of_progress(0.5, 0.5):
        write_map(raster, [(image, lambda cell: values[pairs(cell)])])
    return transitions


def transition_name(project: Project, one: Transition) -> str:
    return " to ".join(dict.fromkeys(project.names((one.before, one.after))))


def change_palette(project: Project, transitions: list[Transition]) -> Array:
    """An RGB row for each value. Change has the later class's colour, with a tinge of the earlier; the rest is pale."""
    classes, colours = palette(project).astype(float), np.zeros_like(palette(project))
    for value, one in enumerate(transitions, 1):
        pale = classes[one.after] * (1 - _PALE) + 255 * _PALE
        changed = 0.65 * classes[one.after] + 0.35 * classes[one.before]
        colours[value] = (
            changed if one.is_change else pale if one.before in CLASS_IDS and one.after in CLASS_IDS else 128
        )
    return colours


def read_change(folder: Path) -> Change | None:
    """None unless the folder holds a change."""
    return ResultsFolder(folder).journal.change


def draw_change_points(analysis: Analysis, folder: Path, change: Change, per_stratum: int) -> MapCheck:
    """From the map of change, as `evaluation/change_check.py` lays them out."""
    project, results = analysis.project, ResultsFolder(folder)
    if {action for one in change.transitions for action in one[:2]} - set(project.loss.action_ids):
        raise BayesBrushError(f"The change in {folder} has classes or actions that this project lacks.")
    if not results.journal.wrote(results.path / MAP):
        raise BayesBrushError(f"{MAP} has changed or gone since it was counted, so find the change again.")
    image, table = open_image(results.path / MAP, as_labels=True), np.zeros((256, 4))
    table[1 : len(change.transitions) + 1] = change.transitions
    before, after, pixels = table[:, :3].T.astype(np.int64)
    sampled = SampledMap(image.bounds, pixels, table[:, 3], lambda: lambda box: image.read(box).pixels[..., 0])
    is_current = change.model == analysis.mapper().digest
    drawn = draw_points(
        [sampled], per_stratum, project.settings.seed, map_signature(project) if is_current else "earlier"
    )
    places = tuple(
        Place(
            date_path(folder, date),
            date.size,
            {},
            date.reading,
            date.georeference,
        )
        for date in change.dates
    )
    centres = np.column_stack(np.divmod(drawn.indices, image.shape[1])[::-1]) + 0.5
    later = Alignment(*(place.georeference for place in places)).at(centres) + 1e-6
    x, y = later.astype(np.int64).clip(0, np.array(places[1].size[::-1]) - 1).T
    counts = np.zeros((256, 256), np.int64)
    counts[before, after] = drawn.mapped_counts
    return MapCheck(
        np.column_stack([drawn.indices, y * places[1].size[1] + x]).ravel(),
        after[drawn.strata].repeat(2).astype(np.uint8),
        drawn.answers.repeat(2),
        counts.sum(axis=0),
        drawn.map_signature,
        places,
        members=np.tile([0, 1], len(x)),
        pixel_size=change.pixel_size,
        scope=f"the change from {places[0].path.name} to {places[1].path.name}",
        run_signature=change_signature(change),
        groups=before[drawn.strata].repeat(2),
        group_counts=counts,
    )


def date_path(folder: Path, date: Date) -> Path:
    return Path(os.path.normpath(folder.resolve() / os.fsdecode(date.source)))


def change_signature(change: Change) -> str:
    return digest([tuple(one) for one in change.transitions])


def checked_change(project: Project, change: Change) -> ChangeEstimate | None:
    """By the project's check, if that is of this very change and enough of its points are answered."""
    check = project.change_check
    return estimate_change(check) if check and check.run_signature == change_signature(change) else None


def write_checked_change(folder: Path, project: Project) -> tuple[Change, ChangeEstimate, list[str]]:
    with locked(folder) as results:
        change, check = results.journal.change, project.change_check
        if change is None or check is None or check.run_signature != change_signature(change):
            raise BayesBrushError(
                f"The points were drawn over another change than that now in {folder}, so draw new ones."
            )
        if (found := estimate_change(check)) is None:
            raise BayesBrushError(
                "The estimate needs, for each kind of change, a point that is answered on both dates."
            )
        with results.writing("check") as staging:
            write_csv(staging / CHECKED_CHANGE, checked_change_table(change, found))
    return change, found, results.notes
