"""Undo and redo. A step holds only the labelled pixels that it changed, so many steps fit however much is labelled."""

import weakref
from dataclasses import dataclass, replace

from bayesbrush.project.document import Project
from bayesbrush.project.labels import Difference, Labels, difference

_MOST_STEPS = 1000
_FEWEST_STEPS = 10
_MOST_BYTES = 256 * 2**20


@dataclass(frozen=True)
class _Step:
    name: str
    gesture: object
    unlabelled: Project  # the project after this step, with every image's labels taken out
    differences: dict[int, Difference]  # from the step before, by image id
    # Labels that are still held elsewhere come back as the same objects, so a saved fit still stands after undo.
    originals: dict[int, "weakref.ref[Labels]"]

    @property
    def nbytes(self) -> int:
        return sum(change.removed.nbytes + change.added.nbytes for change in self.differences.values())


class History:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._steps = [_step("", None, project, project)]
        self._at = 0

    @property
    def undo_name(self) -> str | None:
        return self._steps[self._at].name if self._at else None

    @property
    def redo_name(self) -> str | None:
        return self._steps[self._at + 1].name if self._at + 1 < len(self._steps) else None

    def record(self, name: str, project: Project, gesture: object = None) -> None:
        """Add a step. Edits in a row with the same `gesture`, such as one drag of a slider, make one step."""
        if project == self.project:
            return
        if gesture is not None and self._steps[self._at].gesture is gesture:
            self.undo()
        self._steps[self._at + 1 :] = [_step(name, gesture, self.project, project)]
        held = sum(step.nbytes for step in self._steps[1:])
        while len(self._steps) > _MOST_STEPS or (len(self._steps) > _FEWEST_STEPS and held > _MOST_BYTES):
            held -= self._steps[1].nbytes
            self._steps[:2] = [replace(self._steps[1], differences={})]
        self.project, self._at = project, len(self._steps) - 1

    def undo(self) -> None:
        if self._at:
            differences = self._steps[self._at].differences
            self._move_to(self._at - 1, {image_id: change.reversed() for image_id, change in differences.items()})

    def redo(self) -> None:
        if self._at + 1 < len(self._steps):
            self._move_to(self._at + 1, self._steps[self._at + 1].differences)

    def _move_to(self, place: int, differences: dict[int, Difference]) -> None:
        step, now = self._steps[place], {entry.id: entry.labels for entry in self.project.images}
        images = []
        for entry in step.unlabelled.images:
            labels = step.originals[entry.id]()
            if labels is None:
                labels = now.get(entry.id, entry.labels)
                labels = differences[entry.id].applied_to(labels) if entry.id in differences else labels
                step.originals[entry.id] = weakref.ref(labels)
            images.append(replace(entry, labels=labels))
        self.project, self._at = replace(step.unlabelled, images=tuple(images)), place


def _step(name: str, gesture: object, before: Project, after: Project) -> _Step:
    old, new = ({entry.id: entry.labels for entry in project.images} for project in (before, after))
    differences = {}
    for image_id, either in (old | new).items():
        if old.get(image_id) is not new.get(image_id):
            differences[image_id] = difference(old.get(image_id, either.emptied), new.get(image_id, either.emptied))
    images = tuple(
        replace(entry, labels=entry.labels.emptied) if len(entry.labels) else entry for entry in after.images
    )
    originals = {image_id: weakref.ref(labels) for image_id, labels in new.items()}
    return _Step(name, gesture, replace(after, images=images), differences, originals)
