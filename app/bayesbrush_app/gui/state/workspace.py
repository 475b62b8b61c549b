"""The open project, its history, and which image and class are current. Every change goes through here."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.analysis import Analysis
from bayesbrush.data.image import Image
from bayesbrush.project import edits
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.history import History
from bayesbrush.project.labels import Labels
from bayesbrush_app.gui.state.worker import Workers

Edit = Callable[[Project], Project]

_LABELLED_AT_ONCE = 20_000  # pixels; more go to a worker


class Workspace(QObject):
    changed = Signal()  # the project, or which image or class is current
    replaced = Signal()  # another project was opened; `changed` follows
    said = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.workers = Workers(self)
        self.labelling, self._loading = self.workers.lane(queued=True), self.workers.lane()
        self.reset(Analysis())

    def reset(self, analysis: Analysis, path: Path | None = None, digest: str = "", name: str = "Untitled") -> None:
        """`digest` is that of the project's file as it was read, by which a save notices another's changes."""
        self.labelling.cancel()
        self._loading.cancel()
        self.history, self._analysis = History(analysis.project), analysis
        self.path, self.digest, self.saved, self._name = path, digest, analysis.project, name
        self.image: Image | None = None  # the current entry's; None while it is opened, or if it is missing
        self.image_problem = ""
        self._shown: ProjectImage | None = None
        self._visiting = False
        self._opened: object = None
        self._class_id: int | None = None
        self._follow_entry()
        self.replaced.emit()
        self.changed.emit()

    @property
    def project(self) -> Project:
        return self.history.project

    @property
    def analysis(self) -> Analysis:
        """A snapshot, which a job can take to a worker."""
        if self._analysis.project is not self.project:
            self._analysis = self._analysis.of(self.project)
        return self._analysis

    @property
    def modified(self) -> bool:
        return self.project != self.saved

    @property
    def title(self) -> str:
        named = self.path or (self.project.images[0].path if self.project.images else None)
        return named.stem if named else self._name

    @property
    def entry(self) -> ProjectImage | None:
        """The current image or plane. One that is only visited has the id 0, and joins the project when edited."""
        project, shown = self.project, self._shown
        if shown is None:
            return next(iter(project.images), None)
        if own := project.showing(shown):
            return own
        if self._visiting and project.images:
            # Another plane of its stack knows its present regions, and how the file is now read.
            planes = [e for e in project.images if e.source == shown.source]
            planes = planes or [e for e in project.images if _same_series(e, shown)]
            visited = next(iter(planes), shown).at_plane(shown.plane)
            return project.showing(visited) or visited
        return project.image(shown.id) or next(iter(project.images), None)

    @property
    def class_id(self) -> int | None:
        class_ids = self.project.class_ids
        return self._class_id if self._class_id in class_ids else next(iter(class_ids), None)

    def show_image(self, image_id: int, then: Callable[[], object] | None = None) -> None:
        if entry := self.project.image(image_id) or self.entry:
            self.show(entry, then)

    def show_plane(self, plane: dict[str, int], then: Callable[[], object] | None = None) -> None:
        if entry := self.entry:
            self.show(entry.at_plane(plane), then)

    def show(self, entry: ProjectImage, then: Callable[[], object] | None = None) -> None:
        """Make an image current, once it is open. It need not be one of the project's."""
        analysis = self.analysis

        def switch(_: object) -> None:
            self._shown, self._visiting = entry, not entry.id
            self._announce()
            if then:
                then()

        if analysis.ready_image(entry) or not analysis.has_image(entry):
            self._loading.cancel()
            switch(None)
        else:
            self._loading.submit(lambda: analysis.load(entry), switch, switch, patient=True)

    def refresh_images(self) -> None:
        """After missing images were found."""
        self._analysis = self._analysis.of(self.project)

    def choose_class(self, class_id: int) -> None:
        self._class_id = class_id
        self.changed.emit()

    def edit(self, name: str, edit: Edit, gesture: object = None) -> str:
        """Apply an edit as one undo step. If it is refused nothing changes, and the reason is said and returned."""
        problem = ""
        try:
            self.history.record(name, edit(self.project), gesture)
        except BayesBrushError as error:
            problem = str(error)
        self._announce()
        if problem:
            self.said.emit(problem)
        return problem

    def change_image(self, name: str, gesture: object = None, **changes: object) -> str:
        """Edit the current image's entry."""
        if (entry := self.entry) is None:
            return ""

        def edit(project: Project) -> Project:
            project, image_id = edits.ensure_image(project, entry)
            return edits.change_image(project, image_id, **changes)

        return self.edit(name, edit, gesture)

    def change_settings(self, **changes: object) -> str:
        return self.edit("change of settings", lambda project: edits.change_settings(project, **changes))

    def add_class(self) -> None:
        before = set(self.project.class_ids)
        if not self.edit("new class", lambda project: edits.add_class(project, image=self.image)):
            self.choose_class((set(self.project.class_ids) - before).pop())

    def undo(self) -> None:
        self.history.undo()
        self._announce()

    def redo(self) -> None:
        self.history.redo()
        self._announce()

    def label(
        self,
        name: str,
        pixels: Callable[[], Array],
        size: float,
        erase: bool = False,
        filled: bool = False,
        only_here: bool = False,
    ) -> None:
        """Give pixels of the current image the current class, or erase them. `size` is about how many there are."""
        if self.class_id is None and not erase:
            self.add_class()
        entry, image, class_id = self.entry, self.image, self.class_id or 0
        if entry is None or image is None:
            return

        def work() -> Edit:
            indices = pixels()
            labels = None if erase else Labels.read(image, indices, class_id, filled)

            def edit(project: Project) -> Project:
                # The image may have been removed while a large file was read.
                if project.showing(entry) is None and (entry.id or not labels):
                    return project
                joined, image_id = edits.ensure_image(project, entry)
                return (
                    edits.erase(joined, image_id, indices)
                    if labels is None
                    else edits.paint(joined, image_id, labels, only_here)
                )

            return edit

        def failed(problem: str) -> None:
            self.changed.emit()
            self.said.emit(problem)

        if image.in_memory and size <= _LABELLED_AT_ONCE and not self.labelling.busy:
            self.edit(name, work())
        else:
            self.labelling.submit(work, lambda edit: self.edit(name, edit), failed)

    def _announce(self) -> None:
        self._follow_entry()
        self.changed.emit()

    def _follow_entry(self) -> None:
        """Keep `image` that of `entry`. An edit or undo can make another current, or change how it is read."""
        analysis, entry = self.analysis, self.entry
        self.image = analysis.ready_image(entry) if entry else None
        if entry is None or self.image or not analysis.has_image(entry):
            self.image_problem, self._opened = "", None
        elif self._opened != (wanted := (entry.content, analysis.project.pixel_size_of(entry))):
            self.image_problem, self._opened = "", wanted
            self._loading.submit(lambda: analysis.load(entry), self._loaded, self._not_loaded)

    def _loaded(self, _: Image) -> None:
        self._opened = None
        self._announce()

    def _not_loaded(self, problem: str) -> None:
        self.image_problem = problem
        self.changed.emit()


def _same_series(first: ProjectImage, second: ProjectImage) -> bool:
    return (first.digest, first.reading.series or 1) == (second.digest, second.reading.series or 1)
