"""Writing results from the window, by the same path as the command line."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from bayesbrush.io.export.maps import Kind, Product
from bayesbrush.io.export.results import name_in_file, write_areas, write_confusion, write_labels
from bayesbrush.io.images.opening import TIFF_SUFFIXES
from bayesbrush.io.tables.losses import write_loss
from bayesbrush.io.tables.samples import write_samples
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs


class Exporting:
    """Each export takes the project as it stands when it is asked for."""

    def __init__(self, window: QWidget, workspace: Workspace, results: Results, tasks: Tasks) -> None:
        self._window, self._workspace, self._results, self._tasks = window, workspace, results, tasks

    def image(self, kind: Kind, opacity: float = 0.5) -> None:
        suffixes = (".tif",) if kind in ("probabilities", "risk") else self._image_suffixes()
        if path := self._ask(kind, *suffixes):
            self._export(path.name, [Product(kind, path, opacity=opacity)])

    def masks(self) -> None:
        if not (folder := dialogs.ask_folder(self._window, "A folder for the masks")):
            return
        project, suffix = self._workspace.project, self._image_suffixes()[0]
        products = [
            Product("mask", folder / f"{self._stem()}_mask_{entry.id}_{name_in_file(entry.name)}{suffix}", entry.id)
            for entry in (project.categories[action_id] for action_id in project.loss.action_ids)
        ]
        taken = any(product.path.exists() for product in products)
        if not taken or dialogs.choose(self._window, "That folder already has masks of these names.", "Replace them"):
            self._export("the masks", products)

    def labels(self) -> None:
        project, entry, image = self._workspace.project, self._workspace.entry, self._workspace.image
        if entry and image:
            self.write("labels", self._image_suffixes(), lambda path: write_labels(path, project, image, entry.labels))

    def samples(self) -> None:
        project = self._workspace.project
        self.write("samples", (".csv",), lambda path: write_samples(path, project))

    def loss(self) -> None:
        project = self._workspace.project
        self.write("loss", (".csv",), lambda path: write_loss(path, project))

    def confusion(self) -> None:
        analysis, estimate = self._workspace.analysis, self._results.estimate

        def write(path: Path) -> None:
            write_confusion(path, analysis.project, analysis.validate(estimate).confusion(analysis.project.loss))

        self.write("confusion", (".csv",), write)

    def areas(self) -> None:
        analysis, entry = self._workspace.analysis, self._workspace.entry
        if entry is None:
            return

        def write(path: Path) -> None:
            write_areas(path, entry.name, analysis.survey(entry), entry.check)

        self.write("areas", (".csv",), write)

    def report(self) -> None:
        workspace = self._workspace
        parts = workspace.title, workspace.analysis
        truths = dict(self._results.truths)

        def write(path: Path) -> None:
            from bayesbrush_app.report.build import write_report

            write_report(path, *parts, truths)

        self.write("report", (".html",), write)

    def _stem(self) -> str:
        entry = self._workspace.entry
        return entry.path.stem if entry else self._workspace.title

    def _image_suffixes(self) -> tuple[str, str]:
        entry = self._workspace.entry
        return (".tif", ".png") if entry and entry.path.suffix.lower() in TIFF_SUFFIXES else (".png", ".tif")

    def _ask(self, what: str, *suffixes: str) -> Path | None:
        path = dialogs.ask_where(self._window, f"Export the {what}", f"{self._stem()}_{what}", *suffixes)
        own = [self._workspace.path, *(entry.path for entry in self._workspace.project.images)]
        if path and path.resolve() in (known.resolve() for known in own if known):
            dialogs.tell(self._window, f"{path.name} is part of this project, so choose another name.")
            return None
        return path

    def write(self, what: str, suffixes: tuple[str, ...], write: Callable[[Path], None]) -> None:
        if path := self._ask(what, *suffixes):
            self._tasks.write(path.name, lambda: write(path))

    def _export(self, name: str, products: list[Product]) -> None:
        analysis, entry = self._workspace.analysis, self._workspace.entry
        if entry:
            self._tasks.write(name, lambda: analysis.survey(entry, products))
