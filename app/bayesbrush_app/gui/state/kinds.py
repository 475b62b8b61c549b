"""Which kind is current, and labelling objects with it."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from bayesbrush._util.threads import checkpoint
from bayesbrush.measure.objects.table import Objects
from bayesbrush.project import kinds
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.marks import Marks
from bayesbrush.project.objects import KindLabel
from bayesbrush.project.shapes import Point
from bayesbrush_app.gui.state.objects import MOST_EDITED_AT_ONCE, ObjectEditor
from bayesbrush_app.gui.state.workspace import Edit, Workspace


class KindLabelling(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, editor: ObjectEditor) -> None:
        super().__init__(workspace)
        self._workspace, self.editor, self._lane = workspace, editor, workspace.workers.lane(queued=True)
        self._kind_id = 0
        for signal in (workspace.changed, editor.changed):
            signal.connect(self.changed)

    @property
    def kind_id(self) -> int | None:
        known = [kind.id for kind in self._workspace.project.kinds]
        return self._kind_id if self._kind_id in known else next(iter(known), None)

    def choose(self, kind_id: int) -> None:
        self._kind_id = kind_id
        self.changed.emit()

    def add(self) -> None:
        before = set(self._workspace.project.kinds)
        if not self._workspace.edit("new kind", kinds.add_kind):
            self.choose((set(self._workspace.project.kinds) - before).pop().id)

    def label_at(self, point: Point) -> None:
        """A second click with the same kind takes the label away."""
        objects, plane = self.editor.objects, self.editor.plane
        if objects is None:
            return
        if number := objects.at(*point, plane):
            self._label(objects, [number], toggle=True)
        else:
            self._workspace.said.emit("There is no object there. Click inside an outline.")

    def label_selection(self) -> None:
        if self.editor.objects is not None:
            self._label(self.editor.objects, self.editor.selection[:MOST_EDITED_AT_ONCE].tolist(), toggle=False)

    def _label(self, objects: Objects, numbers: Sequence[int], toggle: bool) -> None:
        entry, kind_id, history = self._workspace.entry, self.kind_id, self._workspace.history
        if entry is None or kind_id is None:
            return

        def work() -> Edit:
            return _labelling(history.project, entry, objects, numbers, kind_id, toggle)

        def done(edit: Edit) -> None:
            project = self._workspace.project
            still_there = any(other.source == entry.source for other in project.images) or not entry.id
            if self._workspace.history is history and still_there and kind_id in kinds.outcomes(project):
                self._workspace.edit("label of a kind", edit)

        self._lane.submit(work, done)


def _labelling(
    project: Project, entry: ProjectImage, objects: Objects, numbers: Sequence[int], kind_id: int, toggle: bool
) -> Edit:
    """Any label that these objects have, on any of their planes, gives way."""
    planes, marks, chosen = [image.plane for image in objects.stack.images], Marks.of(project, entry), set(numbers)
    old = {
        (z, label.x, label.y): label.kind_id
        for z, plane in enumerate(planes)
        for label in marks.kinds_on(plane)
        if objects.at(label.x, label.y, z) in chosen
    }
    anchors = []
    for number in [] if toggle and set(old.values()) == {kind_id} else numbers:
        checkpoint()
        anchors.append(objects.anchor(number))

    def edit(project: Project) -> Project:
        for z in sorted({*(z for z, _, _ in old), *(z for _, _, z in anchors)}):
            new = [KindLabel(x, y, kind_id) for x, y, own in anchors if own == z]
            gone = [(x, y) for own, x, y in old if own == z]
            project = kinds.relabel(project, entry.at_plane(planes[z]), new, gone)
        return project

    return edit
