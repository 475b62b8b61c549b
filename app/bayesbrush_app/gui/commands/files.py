"""Opening and saving projects."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QWidget

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import listed
from bayesbrush.analysis import Analysis
from bayesbrush.batch.finding import find_images
from bayesbrush.data.mask import Mask
from bayesbrush.data.reading import Reading
from bayesbrush.io.files import file_digest, move_aside
from bayesbrush.io.geo.formats import envi_header
from bayesbrush.io.geo.recognition import by_scene, product_files, recognise_bands
from bayesbrush.io.images.listing import is_one_image
from bayesbrush.io.images.opening import IMAGE_SUFFIXES
from bayesbrush.io.project.project_file import SUFFIX
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush_app.examples import example
from bayesbrush_app.gui.commands.reading import offer_mask
from bayesbrush_app.gui.commands.safety import Safety
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs

_MOST_RECENT = 10


@dataclass(frozen=True)
class _Loaded:
    analysis: Analysis
    path: Path | None = None
    digest: str = ""
    name: str = "Untitled"
    mask: Mask | None = None  # one to offer


def is_project(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def is_table(path: Path) -> bool:
    return path.suffix.lower() in dialogs.TABLE_SUFFIXES and not envi_header(path)


def is_folder_of_images(path: Path) -> bool:
    return path.is_dir() and not is_one_image(path)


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
            return _Loaded(example(name), name=name)

        self._load("Opening the example", work)

    def close_project(self) -> None:
        self.after_saving(lambda: self._workspace.reset(Analysis()))

    def offer_recovery(self, otherwise: Callable[[], None]) -> None:
        copy = self._safety.abandoned()
        if copy is None:
            otherwise()
            return
        title, origin, digest = copy.described()
        when = datetime.fromtimestamp(copy.path.stat().st_mtime)
        text = f"Work on “{title}” from {when:%Y-%m-%d %H:%M} was never saved. Recover it?"
        answer = dialogs.choose(self._window, text, "Recover", "Discard", cancel="Later")
        if answer != "Recover":
            (copy.discard if answer else copy.release)()
            otherwise()
            return

        def recovered() -> None:
            self._safety.take_over(copy)
            self._workspace.path, self._workspace.digest, self._workspace.saved = origin, digest, Project()
            self._workspace.changed.emit()

        self._load("Recovering", lambda: _read(copy.path), recovered)

    def save(
        self, elsewhere: bool = False, then: Callable[[], object] | None = None, with_images: bool = False
    ) -> None:
        workspace = self._workspace
        if elsewhere or workspace.path is None:
            if path := dialogs.ask_where(self._window, "Save the project", workspace.title, SUFFIX):
                self._write(path if is_project(path) else path.with_name(path.name + SUFFIX), then, with_images)
            return
        own = workspace.path

        def write_unless_changed(digest: str | None) -> None:
            if digest in (None, workspace.digest):
                self._write(own, then)
                return
            text = (
                f"{own.name} has changed on disk since it was opened here, perhaps in another window. "
                "Both versions will be kept."
            )
            answer = dialogs.choose(self._window, text, "Save mine under another name…", "Rename the other, and save")
            if answer == "Rename the other, and save":
                self.saving.submit(lambda: move_aside(own), lambda note: self._write(own, then, note=note))
            elif answer:
                self.save(elsewhere=True, then=then)

        self.saving.submit(lambda: file_digest(own) if own.is_file() else None, write_unless_changed)

    def _write(self, path: Path, then: Callable[[], object] | None, with_images: bool = False, note: str = "") -> None:
        workspace = self._workspace
        analysis, history = workspace.analysis, workspace.history

        def work() -> tuple[Project, str]:
            saved = analysis.with_images_beside(path) if with_images else analysis
            saved.save(path, "window")
            return saved.project, file_digest(path)

        def done(written: tuple[Project, str]) -> None:
            _add_recent(path)
            if workspace.history is history and not (with_images and workspace.path not in (None, path)):
                places = {entry.digest: entry.path for entry in written[0].images}
                if with_images:
                    workspace.edit("copying of images", lambda project: edits.relink(project, places))
                workspace.path, workspace.saved, workspace.digest = path, *written
                workspace.changed.emit()
                self._safety.save_now()
            beside = f" Its images are in {path.stem}_images; hand over both." if with_images else ""
            if with_images and workspace.path != path:
                beside += f" You are still working in {workspace.title}."
            workspace.said.emit(f"Saved {path.name}.{beside} {note}".strip())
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
        analysis, history = workspace.analysis, workspace.history
        if not analysis.missing:
            return
        names = listed([entry.name for entry in analysis.missing])
        text = (
            f"These images have moved or changed: {names}. The project classifies without them, but cannot show them."
        )
        if not dialogs.choose(self._window, text, "Find them…", cancel="Go on without them"):
            return
        if not (folder := dialogs.ask_folder(self._window, "A folder that holds the images")):
            return

        def done(places: dict[str, Path]) -> None:
            if workspace.history is history:
                workspace.refresh_images()
                workspace.edit("relinking", lambda project: edits.relink(project, places))
                if left := [entry.name for entry in workspace.analysis.missing]:
                    dialogs.tell(self._window, f"No file in that folder has the content of {listed(left)}.")

        self._tasks.run("Looking for the images", lambda: analysis.find_moved(folder), done)

    def _load(self, title: str, work: Callable[[], _Loaded], then: Callable[[], object] | None = None) -> None:
        """The open work is given up only once its successor has been read."""

        def adopt(loaded: _Loaded) -> None:
            self._workspace.reset(loaded.analysis, loaded.path, loaded.digest, loaded.name)
            if image := self._workspace.image:
                self._workspace.said.emit(" ".join(image.metadata.notes))
            if then:
                then()
            self.relink()
            if loaded.mask:
                offer_mask(self._window, self._workspace, self._tasks, loaded.mask)

        history = self._workspace.history

        def done(loaded: _Loaded) -> None:
            if loaded.path and loaded.path == self._workspace.path and self._workspace.history is history:
                # Saving now would change the very file that was just read.
                self.after_saving(lambda: self._tasks.run(title, work, adopt))
            else:
                self.after_saving(lambda: adopt(loaded))

        self._tasks.run(title, work, done)


def _read(path: Path) -> _Loaded:
    digest = file_digest(path)  # first, so that a save in between counts as a change
    return _Loaded(Analysis.open(path), path.absolute(), digest)


def _image_to_paint(folder: Path) -> list[Path]:
    """The first in a folder, or the files of its bands."""
    if bands := product_files(folder):
        return by_scene(bands)[0]
    paths = [source.path for source in find_images([folder], Reading()).sources]
    if not paths:
        raise BayesBrushError(f"There are no images in {folder}.")
    return paths if recognise_bands(paths) else paths[:1]


def _gather(paths: list[Path]) -> _Loaded:
    paths = [file for path in paths for file in (_image_to_paint(path) if is_folder_of_images(path) else [path])]
    tables = list(filter(is_table, paths))
    analysis = Analysis().with_images([path for path in paths if path not in tables])
    for path in tables:
        analysis = analysis.with_table(path, as_test=path.suffix == ".tst" and len(paths) > 1)
    if not analysis.project.classes:
        project, image = analysis.project, next(iter(analysis.images.values()), None)
        analysis = analysis.of(edits.add_class(edits.add_class(project, image=image), image=image))
    return _Loaded(analysis, name=paths[0].stem, mask=analysis.mask_offer())


def _add_recent(path: Path) -> None:
    paths = dict.fromkeys([path.absolute(), *recent_files()])
    QSettings().setValue("recent", "\n".join(map(str, list(paths)[:_MOST_RECENT])))
    dialogs.remember_folder(path)
