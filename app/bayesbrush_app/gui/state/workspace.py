"""The open project, its images and its history. Every change goes through here."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import Image
from bayesbrush.project import edits
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.history import History
from bayesbrush.project.labels import Labels
from bayesbrush.project.training import FEATURE_BYTES, Images, Trainer
from bayesbrush_app.gui.state.worker import Workers

Edit = Callable[[Project], Project]

_LABELLED_AT_ONCE = 20_000  # pixels; more go to a worker
# Images that are read by window come with a promise about memory. The rest can afford a whole screen's features.
_FEATURE_BYTES_IN_MEMORY = 4 * FEATURE_BYTES


class Workspace(QObject):
    changed = Signal()  # the project, or which image or class is current
    replaced = Signal()  # another project was opened; `changed` follows
    said = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.workers = Workers(self)
        self.labelling = self.workers.lane(queued=True)
        self.reset(Project(), {})

    def reset(
        self,
        project: Project,
        images: Images,
        path: Path | None = None,
        trainer: Trainer | None = None,
        name: str = "Untitled",
    ) -> None:
        self.labelling.cancel()
        self.history, self.trainer = History(project), trainer or Trainer()
        self.path, self.saved, self._name = path, project, name
        self._pool: dict[object, Image] = {}
        self._image_id: int | None = None
        self._class_id: int | None = None
        self.remember(project, images)
        self.replaced.emit()
        self.changed.emit()

    @property
    def project(self) -> Project:
        return self.history.project

    @property
    def modified(self) -> bool:
        return self.project != self.saved

    @property
    def title(self) -> str:
        named = self.path or (self.project.images[0].path if self.project.images else None)
        return named.stem if named else self._name

    @property
    def images(self) -> dict[int, Image]:
        """Those that were found, by id."""
        return {e.id: self._pool[_content(e)] for e in self.project.images if _content(e) in self._pool}

    @property
    def entry(self) -> ProjectImage | None:
        return self.project.image(self._image_id) or next(iter(self.project.images), None)

    @property
    def image(self) -> Image | None:
        return self._pool.get(_content(self.entry)) if self.entry else None

    @property
    def class_id(self) -> int | None:
        class_ids = self.project.class_ids
        return self._class_id if self._class_id in class_ids else next(iter(class_ids), None)

    def show_image(self, image_id: int) -> None:
        self._image_id = image_id
        self.changed.emit()

    def choose_class(self, class_id: int) -> None:
        self._class_id = class_id
        self.changed.emit()

    def remember(self, project: Project, images: Images) -> None:
        """Images are kept by content, since undo can bring back an id that another image has had since."""
        wanted = {_content(entry) for snapshot in (*self.history.snapshots, project) for entry in snapshot.images}
        self._pool = {key: image for key, image in self._pool.items() if key in wanted}
        for entry in project.images:
            if entry.id in images:
                self._pool.setdefault(_content(entry), images[entry.id])
        in_memory = all(image.in_memory for image in self._pool.values())
        self.trainer.store.allow(_FEATURE_BYTES_IN_MEMORY if in_memory else FEATURE_BYTES)

    def edit(self, name: str, edit: Edit, gesture: object = None) -> str:
        """Apply an edit as one undo step. If it is refused nothing changes, and the reason is said and returned."""
        problem = ""
        try:
            self.history.record(name, edit(self.project), gesture)
        except BayesBrushError as error:
            problem = str(error)
        self.changed.emit()
        if problem:
            self.said.emit(problem)
        return problem

    def change_settings(self, **changes: object) -> str:
        return self.edit("change of settings", lambda project: edits.change_settings(project, **changes))

    def add_class(self) -> None:
        before = set(self.project.class_ids)
        if not self.edit("new class", edits.add_class):
            self.choose_class((set(self.project.class_ids) - before).pop())

    def undo(self) -> None:
        self.history.undo()
        self.changed.emit()

    def redo(self) -> None:
        self.history.redo()
        self.changed.emit()

    def label(
        self, name: str, pixels: Callable[[], Array], size: float, erase: bool = False, filled: bool = False
    ) -> None:
        """Give pixels of the current image the current class, or erase them. `size` is about how many there are."""
        if self.class_id is None and not erase:
            self.add_class()
        entry, image, class_id = self.entry, self.image, self.class_id or 0
        if entry is None or image is None:
            return

        def work() -> Edit:
            indices = pixels()
            if erase:
                return lambda project: edits.erase(project, entry.id, indices)
            labels = Labels.read(image, indices, class_id, filled)
            return lambda project: edits.paint(project, entry.id, labels)

        def done(edit: Edit) -> None:
            self.edit(name, edit if self.images.get(entry.id) is image else lambda project: project)

        def failed(problem: str) -> None:
            self.changed.emit()
            self.said.emit(problem)

        if image.in_memory and size <= _LABELLED_AT_ONCE and not self.labelling.busy:
            done(work())
        else:
            self.labelling.submit(work, done, failed)


def _content(entry: ProjectImage) -> tuple[object, ...]:
    return entry.digest, *sorted((axis, index) for axis, index in entry.plane.items() if index)
