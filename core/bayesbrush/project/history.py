"""Undo and redo. A step holds only the labelled pixels that it changed, so many steps fit however much is labelled."""

import weakref
from dataclasses import dataclass, replace

from bayesbrush.project.document import Project
from bayesbrush.project.labels import Difference, Labels, difference

_MOST_STEPS = 1000
_FEWEST_STEPS = 10
_MOST_BYTES = 256 * 2**20

_Layer = tuple[int, bool]  # an image's id, and whether these are its touch-ups and not its strokes


@dataclass(frozen=True)
class _Step:
    name: str
    gesture: object
    unlabelled: Project  # the project after this step, with every image's labels taken out
    differences: dict[_Layer, Difference]  # from the step before
    # Labels that are still held elsewhere come back as the same objects, so a saved fit still stands after undo.
    originals: dict[_Layer, "weakref.ref[Labels]"]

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
            self._move_to(self._at - 1, {layer: change.reversed() for layer, change in differences.items()})

    def redo(self) -> None:
        if self._at + 1 < len(self._steps):
            self._move_to(self._at + 1, self._steps[self._at + 1].differences)

    def _move_to(self, place: int, differences: dict[_Layer, Difference]) -> None:
        step, now = self._steps[place], _layers(self.project)

        def restored(layer: _Layer, emptied: Labels) -> Labels:
            if (labels := step.originals[layer]()) is None:
                labels = now.get(layer, emptied)
                labels = differences[layer].applied_to(labels) if layer in differences else labels
                labels = replace(labels, fingerprint=emptied.fingerprint)
                step.originals[layer] = weakref.ref(labels)
            return labels

        layers = {layer: restored(layer, emptied) for layer, emptied in _layers(step.unlabelled).items()}
        self.project, self._at = _with_layers(step.unlabelled, layers), place


def _step(name: str, gesture: object, before: Project, after: Project) -> _Step:
    old, new = _layers(before), _layers(after)
    differences = {}
    for layer, either in (old | new).items():
        if old.get(layer) is not new.get(layer):
            differences[layer] = difference(old.get(layer, either.emptied), new.get(layer, either.emptied))
    unlabelled = _with_layers(
        after, {layer: labels.emptied if len(labels) else labels for layer, labels in new.items()}
    )
    return _Step(name, gesture, unlabelled, differences, {layer: weakref.ref(labels) for layer, labels in new.items()})


def _layers(project: Project) -> dict[_Layer, Labels]:
    strokes = {(entry.id, False): entry.labels for entry in project.images}
    return strokes | {(entry.id, True): entry.touch_ups for entry in project.images if entry.touch_ups is not None}


def _with_layers(project: Project, layers: dict[_Layer, Labels]) -> Project:
    images = (replace(e, labels=layers[e.id, False], touch_ups=layers.get((e.id, True))) for e in project.images)
    return replace(project, images=tuple(images))
