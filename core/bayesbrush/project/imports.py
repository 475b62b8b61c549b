"""Bringing samples from outside into a project, matching their classes to its own."""

from dataclasses import dataclass, replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable
from bayesbrush.data.channels import table_channels
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.data.image import Image
from bayesbrush.data.samples import Samples
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.labels import Labels, require_same_size


@dataclass(frozen=True)
class ForeignClass:
    """A class as a file gives it: by name, id or colour, or by several of these."""

    name: str | None = None
    id: int | None = None
    colour: str | None = None


@dataclass(frozen=True, eq=False)
class LabelImport:
    size: tuple[int, int]
    indices: Array  # flat and ascending
    members: Array  # for each, its place in `classes`
    classes: list[ForeignClass]


@dataclass(frozen=True, eq=False)
class SampleTable:
    source: str
    values: Array  # (N, C)
    members: Array  # for each row, its place in `classes`
    classes: list[ForeignClass]
    feature_names: tuple[str, ...]  # empty with no header
    row_numbers: Array
    column_numbers: Array  # (C,), or (N, 1) where a cell holds a whole sample
    places: tuple[Array, Array, Array] | None = None  # image name, x and y, in our own export


def import_labels(project: Project, image_id: int, image: Image, found: LabelImport) -> Project:
    require_same_size(image, found.size)
    project, ids = match_classes(project, found.classes)
    return edits.paint(project, image_id, Labels.read(image, found.indices, ids[found.members]))


def import_table(project: Project, table: SampleTable, images: dict[int, Image], as_test: bool = False) -> Project:
    """Rows exported from an image that is open return to their pixels; the rest have no position."""
    table = conformed(project, table)
    project = edits.with_channels(project, table_channels(table.values, table.feature_names), table.source)
    project, ids = match_classes(project, table.classes)
    class_ids, loose = ids[table.members], np.ones(len(table.values), bool)
    for entry in project.images:
        if table.places is None or as_test or entry.id not in images:
            continue
        (names, x, y), (height, width) = table.places, entry.size
        rows = np.flatnonzero(loose & (names == entry.name) & (x >= 0) & (x < width) & (y >= 0) & (y < height))
        indices, first = np.unique(y[rows] * width + x[rows], return_index=True)
        rows = rows[first]
        same = np.isclose(images[entry.id].values_at(indices)[0], table.values[rows], 1e-6, 0).all(axis=1)
        project = edits.paint(project, entry.id, Labels.read(images[entry.id], indices[same], class_ids[rows[same]]))
        loose[rows[same]] = False
    if not loose.any():
        return project
    return edits.add_loose(project, Samples.without_position(table.values[loose], class_ids[loose]), as_test)


def conformed(project: Project, table: SampleTable) -> SampleTable:
    """The table with its columns in the project's order, and its values checked against the project's bit depth."""
    # The channels outlive the last image and sample, but then bind nothing.
    channels = project.channels if project.images or project.loose or project.test else None
    theirs = _channel_keys(table.feature_names)
    if channels is None:
        # Photos come as R, G, B, whereas our own export is already in its image's order.
        if sorted(theirs) == sorted("rgb") and table.places is None:
            return _reordered(table, [theirs.index(key) for key in "rgb"])
        return table
    if len(channels.names) != table.values.shape[1]:
        return table
    ours = _channel_keys(channels.names)
    if sorted(ours) == sorted(theirs) and len(set(ours)) == len(ours):
        table = replace(_reordered(table, [theirs.index(key) for key in ours]), feature_names=channels.names)
    if channels.bits:
        require_within(table, channels.black, channels.white, channels.depth)
    return table


def _channel_keys(names: tuple[str, ...]) -> list[str]:
    return [key[0] if key in ("red", "green", "blue") else key for key in map(comparable, names)]


def _reordered(table: SampleTable, order: list[int]) -> SampleTable:
    columns = table.column_numbers[order] if table.column_numbers.ndim == 1 else table.column_numbers
    names = tuple(table.feature_names[n] for n in order)
    return replace(table, values=table.values[:, order], feature_names=names, column_numbers=columns)


def require_within(table: SampleTable, low: float, high: float, depth: str) -> None:
    for row, column in np.argwhere((table.values < low) | (table.values > high))[:1]:
        place = np.broadcast_to(table.column_numbers, table.values.shape)[row, column]
        raise BayesBrushError(
            f"{table.source}, row {table.row_numbers[row]}, column {place}: {table.values[row, column]:g} "
            f"is outside the {depth} range of {low:g} to {high:g}."
        )


def match_classes(project: Project, classes: list[ForeignClass], create: bool = True) -> tuple[Project, Array]:
    """The project's id for each foreign class. Classes it lacks are added, under their own ids where those are free."""
    ids = np.zeros(len(classes), np.uint8)
    for place in sorted(range(len(classes)), key=lambda place: classes[place].id not in CLASS_IDS):
        foreign = classes[place]
        class_id = _known_id(project, foreign, taken=ids)
        if class_id is None:
            name = foreign.name or (foreign.colour if foreign.id is None else str(foreign.id))
            if not create:
                known = ", ".join(project.names(project.class_ids))
                raise BayesBrushError(f"The class “{name}” is not one of the project's classes ({known}).")
            keeps_id = foreign.id in CLASS_IDS and foreign.id not in project.class_ids
            class_id = foreign.id if foreign.id and keeps_id else edits.free_id(project, CLASS_IDS)
            colour = None if foreign.colour == "#000000" else foreign.colour
            project = edits.add_class(project, name, class_id, colour)
        ids[place] = class_id
    return project, ids


def _known_id(project: Project, foreign: ForeignClass, taken: Array) -> int | None:
    name = foreign.name or (foreign.colour if foreign.id is None else str(foreign.id))
    if (named := project.find(name or "")) and named.id in CLASS_IDS:
        return named.id
    if foreign.name:
        return None
    if foreign.id is not None:
        return foreign.id if foreign.id in project.class_ids and foreign.id not in taken else None
    return next((entry.id for entry in project.classes if entry.colour.lower() == foreign.colour), None)
