"""Writing results from the window, by the same path as the command line."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from bayesbrush._util.threads import part_of_progress
from bayesbrush.io.export.maps import Kind, Product
from bayesbrush.io.export.results import name_in_file, write_confusion, write_labels
from bayesbrush.io.export.stacks import write_label_stack
from bayesbrush.io.images.opening import TIFF_SUFFIXES
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.io.tables.losses import write_loss
from bayesbrush.io.tables.samples import write_samples
from bayesbrush.measure.survey import Volume
from bayesbrush.project.document import ProjectImage, plane_label
from bayesbrush.tables import checked
from bayesbrush.tables.definitions import Cells, table
from bayesbrush.tables.records import Measured
from bayesbrush_app.gui.state.change import ChangeState
from bayesbrush_app.gui.state.measurements import Measurements
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.study import StudyState
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs

_SHARE_FOR_MAPS = 0.8  # of the progress bar


class Exporting:
    """Each export takes the project as it stands when it is asked for."""

    def __init__(
        self,
        window: QWidget,
        workspace: Workspace,
        results: Results,
        measurements: Measurements,
        study: StudyState,
        change: ChangeState,
        tasks: Tasks,
    ) -> None:
        self._window, self._workspace, self._results, self._tasks = window, workspace, results, tasks
        self._measurements, self._study, self._change = measurements, study, change

    def image(self, kind: Kind, opacity: float = 0.5) -> None:
        if (whole := self._ask_whole_stack()) is None:
            return
        suffixes = (".tif",) if whole or kind in ("probabilities", "risk") else self._image_suffixes()
        if path := self._ask(kind, *suffixes):
            self._export(path.name, [Product(kind, path, opacity=opacity)], whole)

    def masks(self) -> None:
        whole = self._ask_whole_stack()
        if whole is None or not (folder := dialogs.ask_folder(self._window, "A folder for the masks")):
            return
        project, suffix = self._workspace.project, ".tif" if whole else self._image_suffixes()[0]
        products = [
            Product("mask", folder / f"{self._stem()}_mask_{entry.id}_{name_in_file(entry.name)}{suffix}", entry.id)
            for entry in (project.categories[action_id] for action_id in project.loss.action_ids)
        ]
        taken = any(product.path.exists() for product in products)
        if not taken or dialogs.choose(self._window, "That folder already has masks of these names.", "Replace them"):
            self._export("the masks", products, whole)

    def labels(self) -> None:
        project, entry, image = self._workspace.project, self._workspace.entry, self._workspace.image
        if entry is None or image is None or (whole := self._ask_whole_stack()) is None:
            return
        if whole:
            self.write("labels", (".tif",), lambda path: write_label_stack(path, project, entry, image))
        else:
            self.write("labels", self._image_suffixes(), lambda path: write_labels(path, project, image, entry.labels))

    def objects(self) -> None:
        from bayesbrush.io.export.objects import write_numbered_map

        analysis, entry, surveyed = self._workspace.analysis, self._workspace.entry, self._surveyed_stack()
        if entry is None or (whole := self._ask_whole_stack()) is None:
            return

        def write(path: Path) -> None:
            with part_of_progress(0, _SHARE_FOR_MAPS):
                found = [v.objects for v in surveyed()] if whole else [analysis.survey_objects(entry).objects]
            with part_of_progress(_SHARE_FOR_MAPS, 1 - _SHARE_FOR_MAPS):
                write_numbered_map(path, [objects for objects in found if objects is not None])

        self.write("objects", (".tif",), write)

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
        check, answer = self._workspace.project.study_check, "This image"
        if check and check.answers.any():
            question = f"There are corrected areas for {check.scope}. Which do you want?"
            answer = dialogs.choose(self._window, question, "The corrected areas", answer) or ""
        if answer == "This image":
            (self.volumes if self._measurements.whole_stack else self.image_areas)()
        elif answer:
            self.checked_areas()

    def image_areas(self) -> None:
        analysis, entry = self._workspace.analysis, self._workspace.entry
        if entry:
            self._table("areas", lambda: checked.image_areas(entry.name, analysis.survey(entry), entry.check))

    def region_table(self) -> None:
        self.measurements("regions", self._measurements.whole_stack)

    def measurements(self, name: str, whole_stack: bool = False) -> None:
        """One of the tables of a run, for the image in view."""
        analysis, entry, surveyed = self._workspace.analysis, self._workspace.entry, self._surveyed_stack()

        def rows() -> Iterable[Cells]:
            assert entry
            found = (
                _whole(entry, surveyed()) if whole_stack else Measured.of(entry.name, [analysis.survey_objects(entry)])
            )
            return table(name, analysis.project, [found])

        if entry:
            self._table(name, rows)

    def checked_areas(self) -> None:
        """Of a whole stack or study."""
        project = self._workspace.project
        if check := project.study_check:
            self._table("checked", lambda: checked.check_table(project, check))

    def volumes(self) -> None:
        project, entry, surveyed = self._workspace.project, self._workspace.entry, self._surveyed_stack()
        if entry:
            check = project.study_check
            own = check if check and check.of_stack and check.places[0].path == entry.path else None
            self._table("volumes", lambda: checked.stack_volumes(project, _whole(entry, surveyed()), own))

    def intensities(self) -> None:
        analysis, entry, surveyed = self._workspace.analysis, self._workspace.entry, self._surveyed_stack()
        if entry is None or (whole := self._ask_whole_stack()) is None:
            return

        def rows() -> Iterable[Cells]:
            with part_of_progress(0, _SHARE_FOR_MAPS):
                if whole:
                    groups = [(f"{entry.path.name} {plane_label(v.moment)}".strip(), v.planes) for v in surveyed()]
                else:
                    groups = [(entry.name, [analysis.survey(entry)])]
            with part_of_progress(_SHARE_FOR_MAPS, 1 - _SHARE_FOR_MAPS):
                measured = [Measured.of(name, planes, intensities=True) for name, planes in groups]
            return table("intensities", analysis.project, measured)

        self._table("intensities", rows)

    def _table(self, name: str, rows: Callable[[], Iterable[Cells]]) -> None:
        self.write(name, (".csv",), lambda path: write_csv(path, rows()))

    def report(self) -> None:
        title, analysis, findings = self._workspace.title, self._workspace.analysis, self._study.findings
        truths, entry, counted = dict(self._results.truths), self._workspace.entry, self._measurements.volumes
        volumes, change = {entry.path.name: counted} if entry and counted else None, self._change.found

        def write(path: Path) -> None:
            from bayesbrush_app.report.build import write_report

            write_report(path, title, analysis, truths, findings.study if findings else None, volumes, change)

        self.write("report", (".html",), write)

    def _ask_whole_stack(self) -> bool | None:
        """None if the user cancels."""
        image = self._workspace.image
        if image is None or image.stack is None:
            return False
        if self._measurements.whole_stack:
            return True
        question = f"Export all {math.prod(image.metadata.plane_axes.values()):,} planes, or the one in view?"
        answer = dialogs.choose(self._window, question, "Whole stack", "This plane")
        return None if answer is None else answer == "Whole stack"

    def _surveyed_stack(self) -> Callable[[], list[Volume]]:
        """For a worker to call. It classifies every plane, unless that has just been done."""
        analysis, entry, at_hand = self._workspace.analysis, self._workspace.entry, self._measurements.volumes
        return lambda: at_hand or (analysis.survey_stack(entry) if entry else [])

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

    def _export(self, name: str, products: list[Product], whole_stack: bool) -> None:
        analysis, entry = self._workspace.analysis, self._workspace.entry
        if entry:
            survey = analysis.survey_stack if whole_stack else analysis.survey
            self._tasks.write(name, lambda: survey(entry, products))


def _whole(entry: ProjectImage, volumes: list[Volume]) -> Measured:
    return Measured.of(entry.path.name, [plane for volume in volumes for plane in volume.planes], volumes)
