"""Bringing images, labels and tables into the open project."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QWidget

from bayesbrush._util.words import counted
from bayesbrush.analysis import Analysis
from bayesbrush.data.mask import Mask
from bayesbrush.data.reading import Reading
from bayesbrush.io.tables.losses import load_loss
from bayesbrush.project.imports import LabelOptions, without_placeholders
from bayesbrush_app.gui.commands.label_files import ask_label_file
from bayesbrush_app.gui.commands.reading import ReadingForm, offer_mask
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs


class Importing:
    def __init__(self, window: QWidget, workspace: Workspace, tasks: Tasks) -> None:
        self._window, self._workspace, self._tasks = window, workspace, tasks

    def ask_images(self) -> None:
        if paths := dialogs.ask_files(self._window, "Add images", dialogs.IMAGES):
            self.add_images(paths)

    def ask_images_as(self) -> None:
        """For files that cannot be opened, or cannot join the project, until the user says how to read them."""
        if paths := dialogs.ask_files(self._window, "Add images", dialogs.IMAGES):
            reading = ReadingForm(self._window, paths[0], self._workspace.project.reading, None).ask()
            if reading is not None:
                self.add_images(paths, reading)

    def ask_reading(self) -> None:
        """Read the current image another way."""
        entry, image = self._workspace.entry, self._workspace.image
        if entry is None or image is None:
            return
        reading = ReadingForm(self._window, entry.path, entry.reading, image.metadata).ask()
        if reading is None or reading == entry.reading:
            return
        has_work = any(len(other.labels) for other in self._workspace.project.images if other.source == entry.source)
        if has_work and (reading.series or 1) != image.metadata.series and reading.series != entry.reading.series:
            self.add_images([entry.path], reading)  # The strokes belong to the series that they were made on.
        else:
            title = f"Reading {entry.path.name}"
            self._tasks.edit(title, "change of reading", lambda analysis: analysis.with_reading(entry, reading))

    def add_images(self, paths: list[Path], reading: Reading | None = None) -> None:
        offers: list[Mask | None] = []

        def add(analysis: Analysis) -> Analysis:
            added = analysis.with_images(paths, reading)
            offers[:] = [] if analysis.project.images else [added.mask_offer()]
            return added

        def show_last() -> None:
            self._workspace.show_image(self._workspace.project.images[-1].id)
            for mask in filter(None, offers):
                offer_mask(self._window, self._workspace, self._tasks, mask)

        self._tasks.edit(f"Opening {paths[0].name}", "new image", add, show_last)

    def ask_labels(self, chosen: Path | None = None) -> None:
        entry, image = self._workspace.entry, self._workspace.image
        if entry is None or image is None:
            return

        def read(path: Path, options: LabelOptions) -> None:
            notes: list[str] = []

            def edit(analysis: Analysis) -> Analysis:
                analysis, notes[:] = analysis.edited(without_placeholders).with_labels(entry, path, options)
                return analysis

            def tell_notes() -> None:
                if notes:
                    dialogs.tell(self._window, "\n".join(notes), warning=False)

            self._tasks.edit(f"Reading {path.name}", "import of labels", edit, tell_notes)

        ask_label_file(self._window, self._tasks, "Import labels", image, read, chosen)

    def ask_tables(self, as_test: bool = False) -> None:
        if paths := dialogs.ask_files(
            self._window, "Import a test table" if as_test else "Import samples", dialogs.TABLES
        ):
            self.add_tables(paths, as_test)

    def add_tables(self, paths: list[Path], as_test: bool = False) -> None:
        held, answer = self._workspace.project.test, None
        if as_test and held:
            question = f"The project already has a test table, of {counted(len(held), 'row')}."
            if not (answer := dialogs.choose(self._window, question, "Add to it", "Replace it")):
                return

        def edit(analysis: Analysis) -> Analysis:
            if answer == "Replace it":
                analysis = analysis.of(replace(analysis.project, test=None))
            elif not as_test:
                analysis = analysis.edited(without_placeholders)
            for path in paths:
                analysis = analysis.with_table(path, as_test)
            return analysis

        self._tasks.edit(f"Reading {paths[0].name}", "import of samples", edit)

    def ask_loss(self) -> None:
        for path in dialogs.ask_files(self._window, "Import a loss table", dialogs.TABLES, several=False)[:1]:
            self._read_loss(path)

    def _read_loss(self, path: Path) -> None:
        self._tasks.edit(f"Reading {path.name}", "import of losses", lambda now: now.of(load_loss(now.project, path)))
