"""Bringing samples from outside into a project, matching their classes to its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable
from bayesbrush.data.channels import table_channels
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.data.image import Image
from bayesbrush.data.samples import NO_IMAGE, Samples
from bayesbrush.project import edits
from bayesbrush.project.document import Category, Project
from bayesbrush.project.labels import Labels, require_same_size


@dataclass(frozen=True)
class ForeignClass:
    """A class as a file gives it: by name, id or colour, or by several of these."""

    name: str | None = None
    id: int | None = None
    colour: str | None = None
    label_value: str | None = None  # what stands for a nameless class in a label file, and in no other class


@dataclass(frozen=True)
class LabelOptions:
    """The user's word on what a label file means."""

    zero_is_class: bool = False  # 0 or black is the first class, and not unlabelled
    void: int | str | None = None  # a value, a colour such as "#e0e0c0", or a class name that means unlabelled
    class_field: str | None = None  # the property of an outline that gives its class; None finds it

    def is_void(self, value: object) -> bool:
        return self.void is not None and comparable(str(value)) == comparable(str(self.void))


@dataclass(frozen=True, eq=False)
class LabelImport:
    """The labels of one image, or of one plane of a stack."""

    size: tuple[int, int]
    indices: Array  # flat and ascending
    members: Array  # for each, its place in `classes`
    classes: list[ForeignClass]
    filled: Array | None = None  # for each, whether it lies in a polygon
    plane: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class FoundLabels:
    """All that a label file holds for an image."""

    size: tuple[int, int]
    classes: list[ForeignClass]
    planes: list[LabelImport]  # those that have labels, each with the same classes
    notes: tuple[str, ...] = ()  # what the user should know about how the file was read

    def on(self, plane: dict[str, int]) -> LabelImport:
        """The labels of one plane, which may be none. An absent axis is at 0."""
        for labels in self.planes:
            if all(labels.plane.get(axis, 0) == plane.get(axis, 0) for axis in labels.plane | plane):
                return labels
        return LabelImport(self.size, np.empty(0, np.int64), np.empty(0, np.int64), self.classes, plane=plane)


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


def import_labels(
    project: Project, image_id: int, image: Image, found: LabelImport, only_here: bool = False
) -> Project:
    require_same_size(image, found.size)
    project, ids = match_classes(project, found.classes)
    labels = Labels.read(image, found.indices, ids[found.members])
    if found.filled is not None:
        labels = replace(labels, filled=found.filled[np.searchsorted(found.indices, labels.indices)])
    return edits.paint(project, image_id, labels, only_here)


def import_table(project: Project, table: SampleTable, images: Mapping[int, Image], as_test: bool = False) -> Project:
    """Rows exported from an image that is open return to their pixels; the rest have no position."""
    table = conformed(project, table)
    project = edits.with_channels(project, table_channels(table.values, table.feature_names), table.source)
    project, ids = match_classes(project, table.classes)
    samples = placed(project, table, ids[table.members], images)
    if as_test:
        return edits.add_loose(project, samples, as_test)
    for image_id in samples.images:
        image, here = images[image_id], samples[samples.image_ids == image_id]
        indices, first = np.unique(here.y * image.shape[1] + here.x, return_index=True)
        project = edits.paint(project, image_id, Labels.read(image, indices, here.class_ids[first]))
    return project if samples.positioned.all() else edits.add_loose(project, samples[~samples.positioned])


def placed(project: Project, table: SampleTable, class_ids: Array, images: Mapping[int, Image]) -> Samples:
    """The rows as samples. One has a position if it names one of the images, and has the values of its pixel."""
    samples = Samples.without_position(table.values, class_ids)
    if table.places is None:
        return samples
    (names, x, y), image_ids = table.places, samples.image_ids.copy()
    for entry in project.images:
        if entry.id in images and len(rows := np.flatnonzero((image_ids == NO_IMAGE) & (names == entry.name))):
            image_ids[rows[lie_on(images[entry.id], x[rows], y[rows], table.values[rows])]] = entry.id
    x, y = (np.where(image_ids == NO_IMAGE, NO_IMAGE, part).astype(np.int64) for part in (x, y))
    return replace(samples, image_ids=image_ids, x=x, y=y)


def lie_on(image: Image, x: Array, y: Array, values: Array) -> Array:
    """(n,) whether the image has these (n, C) values at these places."""
    height, width, _ = image.shape
    inside = np.asarray((x >= 0) & (x < width) & (y >= 0) & (y < height))
    indices, places = np.unique(y[inside] * width + x[inside], return_inverse=True)
    inside[inside] = np.isclose(image.values_at(indices)[0][places], values[inside], 1e-6, 0).all(axis=1)
    return inside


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
        class_id = _known_id(project, foreign, ids, create)
        if class_id is None:
            name = _name(foreign)
            if not create:
                known = ", ".join(project.names(project.class_ids))
                raise BayesBrushError(f"The class “{name}” is not one of the project's classes ({known}).")
            if foreign.label_value and project.find(name):
                name = f"Value {foreign.label_value}"
            keeps_id = foreign.id in CLASS_IDS and foreign.id not in project.class_ids
            class_id = foreign.id if foreign.id and keeps_id else edits.free_id(project, CLASS_IDS)
            colour = None if foreign.colour == "#000000" else foreign.colour
            project = edits.add_class(project, name, class_id, colour)
        if create and foreign.label_value and not project.categories[class_id].label_value:
            project = edits.change_category(project, class_id, label_value=foreign.label_value)
        ids[place] = class_id
    return project, ids


def _name(foreign: ForeignClass) -> str:
    return foreign.name or (foreign.colour or "" if foreign.id is None else str(foreign.id))


def _known_id(project: Project, foreign: ForeignClass, taken: Array, learning: bool) -> int | None:
    def is_free(entry: Category) -> bool:
        """A class that stands for one value takes no other, though known answers may give it by its id."""
        held = _label_value(entry)
        if held is None or foreign.label_value is None:
            return True
        return not learning and (entry.name == str(entry.id) or held == str(entry.id) or not held.isdecimal())

    for entry in project.classes:
        if foreign.label_value and _label_value(entry) == foreign.label_value:
            return entry.id
    if (named := project.find(_name(foreign))) and named.id in CLASS_IDS and is_free(named):
        return named.id
    if foreign.name:
        return None
    free = filter(is_free, project.classes)
    if foreign.id is not None:
        return next((entry.id for entry in free if entry.id == foreign.id and entry.id not in taken), None)
    return next((entry.id for entry in free if entry.colour.lower() == foreign.colour), None)


def _label_value(entry: Category) -> str | None:
    """Older projects record a value that could not be an id only in the class's name."""
    is_value = entry.name.isdecimal() and int(entry.name) not in CLASS_IDS
    return entry.label_value or (entry.name if is_value else None)


def without_placeholders(project: Project) -> Project:
    """The two classes that a new project starts with give way to a file's, if they were never touched."""
    fresh = edits.add_class(edits.add_class(Project()))
    own, usual = ([replace(one, colour="#000000") for one in each.classes] for each in (project, fresh))
    if project.sample_counts.any() or (own, project.loss) != (usual, fresh.loss):
        return project
    return edits.delete_category(edits.delete_category(project, 1), 2)
