"""Opening and saving projects."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QWidget

from bayesbrush.data.image import Image
from bayesbrush.io.images.opening import IMAGE_SUFFIXES
from bayesbrush.io.project.project_file import SUFFIX, read_project, write_project
from bayesbrush.io.project.project_images import find_moved, open_project_images, with_image_file
from bayesbrush.io.tables.samples import read_sample_table
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.imports import import_table
from bayesbrush.project.training import Images, Trainer
from bayesbrush_app.examples import example
from bayesbrush_app.gui.commands.safety import Safety
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs

_MOST_RECENT = 10
_NAMES_LISTED = 5


@dataclass(frozen=True)
class _Loaded:
    project: Project
    images: Images
    path: Path | None = None
    trainer: Trainer | None = None
    name: str = "Untitled"


def is_project(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def is_table(path: Path) -> bool:
    return path.suffix.lower() in dialogs.TABLE_SUFFIXES


def recent_files() -> list[Path]:
    return [Path(line) for line in str(QSettings().value("recent", "")).split("\n") if line]


class Files:
    def __init__(self, window: QWidget, workspace: Workspace, tasks: Tasks, safety: Safety) -> None:
        self._window, self._workspace, self._tasks, self._safety = window, workspace, tasks, safety
        self.saving = workspace.workers.lane(queued=True)

    def ask_open(self) -> None:
        suffixes = dialogs.patterns([SUFFIX, *IMAGE_SUFFIXES, *dialogs.TABLE_SUFFIXES])
        if paths := dialogs.ask_files(self._window, "Open", f"Images, projects and tables ({suffixes})"):
            self.open(paths)

    def open(self, paths: list[Path]) -> None:
        """A project, or a new one made of images and tables."""
        first = next(filter(is_project, paths), paths[0])
        work = (lambda: _read(first)) if is_project(first) else lambda: _gather(paths)
        self._load(f"Opening {first.name}", work, lambda: _add_recent(first))

    def open_example(self, name: str) -> None:
        def work() -> _Loaded:
            return _Loaded(*example(name), name=name)

        self._load("Opening the example", work)

    def close_project(self) -> None:
        self.after_saving(lambda: self._workspace.reset(Project(), {}))

    def offer_recovery(self, otherwise: Callable[[], None]) -> None:
        copy = self._safety.abandoned()
        if copy is None:
            otherwise()
            return
        title, origin = copy.described()
        when = datetime.fromtimestamp(copy.path.stat().st_mtime)
        text = f"Work on “{title}” from {when:%Y-%m-%d %H:%M} was never saved. Recover it?"
        answer = dialogs.choose(self._window, text, "Recover", "Discard", cancel="Later")
        if answer != "Recover":
            (copy.discard if answer else copy.release)()
            otherwise()
            return

        def recovered() -> None:
            self._safety.take_over(copy)
            self._workspace.path, self._workspace.saved = origin, Project()
            self._workspace.changed.emit()

        self._load("Recovering", lambda: _read(copy.path), recovered)

    def save(self, elsewhere: bool = False, then: Callable[[], object] | None = None) -> None:
        workspace = self._workspace
        path = None if elsewhere else workspace.path
        path = path or dialogs.ask_where(self._window, "Save the project", workspace.title, SUFFIX)
        if path is None:
            return
        path = path if is_project(path) else path.with_name(path.name + SUFFIX)
        project, images, trainer, history = workspace.project, workspace.images, workspace.trainer, workspace.history

        def work() -> None:
            model = None
            with suppress(Exception):  # work that cannot be fitted, for whatever reason, must still be saved
                model = trainer.model(project, images)
            write_project(path, project, model)

        def done(_: None) -> None:
            _add_recent(path)
            if workspace.history is history:
                workspace.path, workspace.saved = path, project
                workspace.changed.emit()
                self._safety.save_now()
            workspace.said.emit(f"Saved {path.name}.")
            if then:
                then()

        workspace.said.emit(f"Saving {path.name}…")
        self.saving.submit(work, done)

    def after_saving(self, then: Callable[[], object]) -> None:
        """Go on once the open work is saved or given up."""
        if self.saving.busy:
            self.saving.submit(lambda: None, lambda _: self.after_saving(then))
        elif not self._workspace.modified:
            then()
        elif answer := dialogs.choose(
            self._window, f"Save the changes to “{self._workspace.title}”?", "Save", "Discard"
        ):
            if answer == "Save":
                self.save(then=lambda: self.after_saving(then))
            else:
                then()

    def relink(self) -> None:
        workspace = self._workspace
        project, history = workspace.project, workspace.history
        missing = [entry for entry in project.images if entry.id not in workspace.images]
        if not missing:
            return
        names = ", ".join(entry.name for entry in missing[:_NAMES_LISTED]) + ", …" * (len(missing) > _NAMES_LISTED)
        text = (
            f"These images have moved or changed: {names}. The project classifies without them, but cannot show them."
        )
        if not dialogs.choose(self._window, text, "Find them…", cancel="Go on without them"):
            return
        if not (folder := dialogs.ask_folder(self._window, "A folder that holds the images")):
            return

        def moved(before: Project, places: dict[int, Path]) -> Project:
            for entry in missing:
                if entry.id in places and (now := before.image(entry.id)) and now.digest == entry.digest:
                    before = edits.change_image(before, entry.id, path=places[entry.id])
            return before

        def work() -> tuple[dict[int, Path], Images]:
            places = find_moved(missing, folder)
            return places, open_project_images(moved(Project(images=tuple(missing)), places))

        def done(found: tuple[dict[int, Path], Images]) -> None:
            if workspace.history is history:
                workspace.remember(project, found[1])
                workspace.edit("relinking", lambda now: moved(now, found[0]))
                if left := [entry.name for entry in missing if entry.id not in found[1]]:
                    dialogs.tell(
                        self._window, f"No file in that folder has the content of {', '.join(left[:_NAMES_LISTED])}."
                    )

        self._tasks.run("Looking for the images", work, done)

    def _load(self, title: str, work: Callable[[], _Loaded], then: Callable[[], object] | None = None) -> None:
        """The open work is given up only once its successor has been read."""

        def adopt(loaded: _Loaded) -> None:
            self._workspace.reset(loaded.project, loaded.images, loaded.path, loaded.trainer, loaded.name)
            if notes := [note for image in loaded.images.values() for note in image.metadata.notes]:
                self._workspace.said.emit(notes[0])
            if then:
                then()
            self.relink()

        history = self._workspace.history

        def done(loaded: _Loaded) -> None:
            if loaded.path and loaded.path == self._workspace.path and self._workspace.history is history:
                # Saving now would change the very file that was just read.
                self.after_saving(lambda: self._tasks.run(title, work, adopt))
            else:
                self.after_saving(lambda: adopt(loaded))

        self._tasks.run(title, work, done)


def _read(path: Path) -> _Loaded:
    opened = read_project(path)
    return _Loaded(opened.project, open_project_images(opened.project), path.absolute(), opened.trainer())


def _gather(paths: list[Path]) -> _Loaded:
    project = Project()
    images: dict[int, Image] = {}
    for path in sorted(paths, key=is_table):
        if is_table(path):
            project = import_table(
                project, read_sample_table(path), images, as_test=path.suffix == ".tst" and len(paths) > 1
            )
        else:
            project, image = with_image_file(project, path)
            images[project.images[-1].id] = image
    return _Loaded(
        project if project.classes else edits.add_class(edits.add_class(project)), images, name=paths[0].stem
    )


def _add_recent(path: Path) -> None:
    paths = dict.fromkeys([path.absolute(), *recent_files()])
    QSettings().setValue("recent", "\n".join(map(str, list(paths)[:_MOST_RECENT])))
    dialogs.remember_folder(path)
