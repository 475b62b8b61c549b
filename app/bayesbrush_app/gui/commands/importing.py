"""Bringing images, labels and tables into the open project."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QWidget

from bayesbrush._util.threads import with_progress
from bayesbrush.data.image import Image
from bayesbrush.io.files import file_digest
from bayesbrush.io.images.opening import IMAGE_SUFFIXES, open_image
from bayesbrush.io.labels.label_files import read_labels
from bayesbrush.io.tables.losses import load_loss
from bayesbrush.io.tables.samples import read_sample_table
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.imports import import_labels, import_table
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs

LABELS = f"Label images ({dialogs.patterns([*IMAGE_SUFFIXES, '.labeling'])})"


def ask_label_file(window: QWidget, title: str) -> tuple[Path, bool] | None:
    """A label file, and whether its 0 is a class."""
    for path in dialogs.ask_files(window, title, LABELS, several=False):
        if path.suffix.lower() == ".labeling":
            return path, False
        text = "What is 0, or black, in this file? It is unlabelled in ilastik's, and a class in Weka's and in masks."
        if answer := dialogs.choose(window, text, "Unlabelled", "The first class"):
            return path, answer != "Unlabelled"
    return None


class Importing:
    def __init__(self, window: QWidget, workspace: Workspace, tasks: Tasks) -> None:
        self._window, self._workspace, self._tasks = window, workspace, tasks

    def ask_images(self) -> None:
        if paths := dialogs.ask_files(self._window, "Add images", dialogs.IMAGES):
            self.add_images(paths)

    def add_images(self, paths: list[Path], plane: dict[str, int] | None = None, replacing: int | None = None) -> None:
        """`replacing` is an image that gives way if it has no strokes, as when stepping through planes."""
        workspace = self._workspace
        history = workspace.history

        def work() -> list[tuple[Image, Path, str]]:
            found = [(open_image(path, plane), path, file_digest(path)) for path in with_progress(paths, len(paths))]
            for image, _, _ in found:
                image.channels  # noqa: B018 - it reads pixels, which the GUI thread must not
            return found

        def done(found: list[tuple[Image, Path, str]]) -> None:
            def add(project: Project) -> Project:
                for image, path, digest in found:
                    project = edits.add_image(project, image, path, digest, plane)
                    workspace.remember(project, {project.images[-1].id: image})
                if (old := project.image(replacing)) and not len(old.labels) and not old.check:
                    project = edits.remove_image(project, old.id)
                return project

            if workspace.history is not history:
                return
            if problem := workspace.edit("new image", add):
                dialogs.tell(self._window, problem)
            else:
                workspace.show_image(workspace.project.images[-1].id)

        self._tasks.run(f"Opening {paths[0].name}", work, done)

    def ask_labels(self) -> None:
        entry, image = self._workspace.entry, self._workspace.image
        if entry and image and (chosen := ask_label_file(self._window, "Import labels")):

            def edit(project: Project) -> Project:
                found = read_labels(chosen[0], entry.size, chosen[1])
                return import_labels(_without_placeholders(project), entry.id, image, found)

            self._tasks.edit(f"Reading {chosen[0].name}", "import of labels", edit)

    def ask_tables(self, as_test: bool = False) -> None:
        if paths := dialogs.ask_files(
            self._window, "Import a test table" if as_test else "Import samples", dialogs.TABLES
        ):
            self.add_tables(paths, as_test)

    def add_tables(self, paths: list[Path], as_test: bool = False) -> None:
        images = self._workspace.images

        def edit(project: Project) -> Project:
            project = replace(project, test=None) if as_test else _without_placeholders(project)
            for path in paths:
                project = import_table(project, read_sample_table(path), images, as_test)
            return project

        self._tasks.edit(f"Reading {paths[0].name}", "import of samples", edit)

    def ask_loss(self) -> None:
        for path in dialogs.ask_files(self._window, "Import a loss table", dialogs.TABLES, several=False)[:1]:
            self._read_loss(path)

    def _read_loss(self, path: Path) -> None:
        self._tasks.edit(f"Reading {path.name}", "import of losses", lambda project: load_loss(project, path))


def _without_placeholders(project: Project) -> Project:
    """The two classes that a new project starts with give way to a file's, if they were never touched."""
    fresh = edits.add_class(edits.add_class(Project()))
    if project.sample_counts.any() or (project.classes, project.loss) != (fresh.classes, fresh.loss):
        return project
    return edits.delete_category(edits.delete_category(project, 1), 2)
