"""Undo and redo, as a list of snapshots that share whatever they have in common."""

from dataclasses import dataclass

from bayesbrush.project.document import Project

_MOST_STEPS = 1000
_FEWEST_STEPS = 10
_MOST_BYTES = 128 * 2**20


@dataclass(frozen=True)
class _Step:
    name: str
    project: Project
    gesture: object = None


class History:
    def __init__(self, project: Project) -> None:
        self._steps = [_Step("", project)]
        self._at = 0

    @property
    def project(self) -> Project:
        return self._steps[self._at].project

    @property
    def snapshots(self) -> list[Project]:
        return [step.project for step in self._steps]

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
        merges = gesture is not None and self._at > 0 and self._steps[self._at].gesture is gesture
        self._steps[self._at + (not merges) :] = [_Step(name, project, gesture)]
        while len(self._steps) > _MOST_STEPS or (len(self._steps) > _FEWEST_STEPS and self._bytes() > _MOST_BYTES):
            del self._steps[0]
        self._at = len(self._steps) - 1

    def undo(self) -> None:
        self._at = max(self._at - 1, 0)

    def redo(self) -> None:
        self._at = min(self._at + 1, len(self._steps) - 1)

    def _bytes(self) -> int:
        return sum(labels.nbytes for labels in {entry.labels for step in self._steps for entry in step.project.images})
