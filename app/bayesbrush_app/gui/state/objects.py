"""The objects in view, which of them are selected, and the user's corrections to them."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.axes import depth_axis
from bayesbrush.data.image import Image
from bayesbrush.measure.objects.kinds import sort_objects
from bayesbrush.measure.objects.table import Objects
from bayesbrush.measure.regions import PlacedRegions
from bayesbrush.measure.survey import Volume
from bayesbrush.project import edits
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.marks import Marks
from bayesbrush.project.objects import ObjectEdit, Position
from bayesbrush.project.shapes import Point
from bayesbrush_app.gui.state.measurements import Measurements, sorting_choices
from bayesbrush_app.gui.state.workspace import Workspace

MOST_EDITED_AT_ONCE = 5000
_NOTHING = np.empty(0, np.int64)
_EDIT_NAMES = {"delete": "deletion of objects", "merge": "merging of objects", "cut": "cut of objects"}


class ObjectEditor(QObject):
    changed = Signal()
    selected = Signal()
    revealed = Signal(int)  # an object that should be brought into view

    def __init__(self, workspace: Workspace, measurements: Measurements) -> None:
        super().__init__(workspace)
        self._workspace, self._measurements, self._image = workspace, measurements, workspace.image
        self._editing, self._recounting = workspace.workers.lane(queued=True), workspace.workers.lane()
        self.objects: Objects | None = None  # those of the last map stay, so that they do not blink at every stroke
        self.selection: Array = _NOTHING  # ascending object numbers
        self._in_depth: Objects | None = None
        self._taught_in_depth: Project | None = None
        self._maps_key: object = None  # what the maps of `_in_depth` depend on
        self._choices_key: object = None
        workspace.changed.connect(self._refresh)
        measurements.changed.connect(self._refresh)

    @property
    def depth_axis(self) -> str | None:
        return depth_axis(self._workspace.image.metadata.plane_axes) if self._workspace.image else None

    @property
    def deep(self) -> bool:
        """Whether the objects are those of the whole stack, and not of the plane in view."""
        return self._in_depth is not None

    @property
    def taught(self) -> Project | None:
        """The project with the examples by which `objects` were sorted into kinds."""
        survey = self._measurements.survey
        if self.deep:
            return self._taught_in_depth
        return survey.project if survey and survey.project.kinds and survey.objects is not None else None

    @property
    def plane(self) -> int:
        """The plane in view, among those of `objects`."""
        image, axis = self._workspace.image, self.depth_axis
        return image.plane.get(axis, 0) if self.deep and image and axis else 0

    @property
    def current(self) -> bool:
        """Whether `objects` are those of the project as it stands."""
        if self.objects is None or self._editing.busy:
            return False
        if self.deep:
            return not self._recounting.busy
        survey = self._measurements.survey
        return survey is not None and survey.objects is self.objects and not self._measurements.busy

    def set_deep(self, wanted: bool) -> None:
        """In 3D every plane must be classified, so it lasts only until the map changes."""
        key, image = self._key_of_maps(), self._workspace.image

        def adopt(volumes: list[Volume]) -> None:
            if image and key == self._key_of_maps():
                volume = next(found for found in volumes if found.moment.items() <= image.plane.items())
                self._in_depth, self._maps_key, self._choices_key = volume.objects, key, None
                self._refresh()

        self._in_depth = None
        self._recounting.cancel()
        self._refresh()
        if wanted:
            self._measurements.measure_stack(adopt)

    def select(self, numbers: Array, reveal: bool = False) -> None:
        ordered = np.sort(numbers)  # `unique` hashes, and takes most of a second for a million
        self.selection = ordered[np.diff(ordered, prepend=0) > 0]
        self.selected.emit()
        if reveal and len(self.selection) == 1:
            self.revealed.emit(int(self.selection[0]))

    def select_at(self, point: Point, toggle: bool) -> None:
        number = 0 if self.objects is None else self.objects.at(*point, self.plane)
        found = np.array([number]) if number else _NOTHING
        self.select(np.setxor1d(self.selection, found) if toggle else found)

    def delete(self) -> None:
        if len(self.selection):
            self._edit_selection("delete")

    def merge(self) -> None:
        if len(self.selection) > 1:
            self._edit_selection("merge")

    def cut(self, line: Sequence[Point]) -> None:
        objects, points = self.objects, tuple((round(x, 2), round(y, 2), self.plane) for x, y in line)
        if objects is not None:
            self._edit("cut", lambda: points if objects.would_cut(points) else ())

    def _edit_selection(self, kind: Literal["delete", "merge"]) -> None:
        objects, numbers = self.objects, self.selection.tolist()
        if objects is None:
            return
        if len(numbers) > MOST_EDITED_AT_ONCE:
            self._workspace.said.emit(
                f"Up to {MOST_EDITED_AT_ONCE:,} objects can be changed at once; try a limit on size."
            )
            return

        def anchor(number: int) -> Position:
            checkpoint()
            return objects.anchor(number)

        self.select(_NOTHING)
        self._edit(kind, lambda: tuple(map(anchor, numbers)), objects.pixels(np.array(numbers)))

    def _edit(
        self,
        kind: Literal["delete", "merge", "cut"],
        locate: Callable[[], tuple[Position, ...]],
        pixels: tuple[int, ...] = (),
    ) -> None:
        entry, history, deep = self._keeper(), self._workspace.history, self.deep

        def done(points: tuple[Position, ...]) -> None:
            if not points:
                self._workspace.said.emit("Nothing was cut: draw the line right across an object.")
            elif entry and self._workspace.history is history:
                self._workspace.edit(
                    _EDIT_NAMES[kind],
                    lambda project: _with_edit(project, entry, ObjectEdit(kind, points, deep, pixels)),
                )

        self._editing.submit(locate, done)

    def _keeper(self) -> ProjectImage | None:
        """The entry that holds the edits: the plane in view, or in 3D the first plane."""
        entry, axis = self._workspace.entry, self.depth_axis
        return entry.at_plane(entry.plane | {axis: 0}) if entry and axis and self.deep else entry

    def _key_of_maps(self) -> object:
        analysis, entry, axis = self._workspace.analysis, self._workspace.entry, self.depth_axis
        if entry is None or axis is None:
            return None
        first = entry.at_plane(entry.plane | {axis: 0})
        return first.content, analysis.project.pixel_size_of(entry), analysis.fit_key, analysis.project.loss

    def _refresh(self) -> None:
        image, survey = self._workspace.image, self._measurements.survey
        counted = self._workspace.project.objects.class_ids
        if self._in_depth is not None and image and (not counted or self._maps_key != self._key_of_maps()):
            self._in_depth = None
            self._recounting.cancel()
        if self._in_depth is not None:
            self._recount(self._in_depth)
            self._show(self._in_depth, image)
        elif counted and survey and survey.objects is not None and survey.image is image:
            self._show(survey.objects, image)
        else:
            self._show(self.objects if counted and image is self._image and self._more_will_come() else None, image)

    def _more_will_come(self) -> bool:
        """Whether the objects in view are a plane's, and only await those of its next map."""
        is_flat = self.objects is not None and not self.objects.stack.deep
        return is_flat and bool(self._workspace.project.sampled_ids) and not self._measurements.problem

    def _recount(self, objects: Objects) -> None:
        analysis, project, keeper = self._workspace.analysis, self._workspace.project, self._keeper()
        if keeper is None:
            return
        marks = Marks.of(project, keeper)
        if (key := (project.objects, marks, sorting_choices(project))) == self._choices_key:
            return
        self._choices_key = key

        def work() -> tuple[Objects, Project]:
            regions = PlacedRegions.of(marks.regions, objects.stack.bounds.box)
            found = objects.redone(analysis.with_typical_objects().project, marks.edits_on(keeper.plane), regions)
            taught = analysis.with_examples(deep=True, at_hand=[found]).project
            return sort_objects(found, taught, marks), taught

        def done(found: tuple[Objects | None, Project | None]) -> None:
            self._in_depth, self._taught_in_depth = found
            self._refresh()

        def failed(problem: str) -> None:
            done((None, None))
            self._workspace.said.emit(problem)

        self._recounting.submit(work, done, failed)

    def _show(self, objects: Objects | None, image: Image | None) -> None:
        if objects is not self.objects:
            self.objects, self.selection = objects, _NOTHING
        self._image = image
        self.changed.emit()


def _with_edit(project: Project, entry: ProjectImage, edit: ObjectEdit) -> Project:
    if not any(other.source == entry.source for other in project.images):  # it was removed meanwhile
        return project
    project, own = edits.joined(project, entry)
    return edits.change_image(project, own.id, object_edits=(*own.object_edits, edit))
