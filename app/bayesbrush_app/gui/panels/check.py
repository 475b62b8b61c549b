"""Checking the map at random points, blind, for an honest accuracy and corrected areas."""

from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSpinBox, QWidget

from bayesbrush.evaluation.change_check import USUAL_CHANGE_POINTS
from bayesbrush.evaluation.map_check import Truth, map_signature
from bayesbrush.evaluation.sampling import USUAL_POINTS
from bayesbrush.io.tables.points import write_points
from bayesbrush.project.document import UNANSWERED
from bayesbrush.project.imports import LabelOptions
from bayesbrush.tables.checked import checked_voxel
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.commands.exporting import Exporting
from bayesbrush_app.gui.commands.label_files import ask_label_file
from bayesbrush_app.gui.panels.check_figures import CheckFigures
from bayesbrush_app.gui.panels.check_questions import Questions
from bayesbrush_app.gui.state.checking import Checking, Scope
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Choice, Note, button, column, menu_button, row
from bayesbrush_app.wording import area_unit

_SCOPES = {"image": "This image", "stack": "Whole stack", "study": "Whole study", "change": "The change"}
_INTRODUCTION = (
    "Strokes are not a random sample, and counted pixels carry the map's errors. Name the true class at some "
    "random points, and get unbiased areas with 95% intervals. The points never train the model."
)
_STALE_MASK = "Stale: the map has changed since it was scored against the mask."


class CheckPanel(QWidget):
    def __init__(
        self,
        workspace: Workspace,
        results: Results,
        checking: Checking,
        canvas: Canvas,
        tasks: Tasks,
        exporting: Exporting,
    ) -> None:
        super().__init__()
        self._workspace, self._checking, self._tasks, self._exporting = workspace, checking, tasks, exporting
        self._lane, self._truths = workspace.workers.lane(), results.truths
        self._mask_caution = self._by = ""  # `_by` is the column whose groups new points are drawn within
        self.questions, self.figures = Questions(workspace, checking, canvas), CheckFigures()
        self.note, self.stale = Note(), Note(warning=True)
        self.scope = Choice("What the points are spread over", lambda scope: checking.choose(cast(Scope, scope)))
        self.scope.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.points = QSpinBox(minimum=5, maximum=1000, value=USUAL_POINTS, suffix=" for each class")
        self.points.setToolTip("Random points for each class on the map, and for Reject")
        self.change_points = QSpinBox(minimum=5, maximum=1000, value=USUAL_CHANGE_POINTS, suffix=" for each change")
        self.change_points.setToolTip("Random points for each pair of classes. Each is asked on both dates")
        self.change_points.hide()
        self.draw = button("New points", "Draw random points and start checking", self._draw_points, "dice-5-outline")
        self.go_on = button("Go on", "Answer the points that are left", partial(self.questions.set_asking, True))
        self.load_mask = button("Mask…", "Score against a ground-truth mask in place of points", self._load_truth)
        self.export = button("Export…", "Write the corrected figures as a table", self._export_figures)
        self.point_files = menu_button(
            "Points",
            "Answer the points in the field, or in another program",
            {"Export the points…": self._export_points, "Import their answers…": self._import_answers},
        )
        self._results = QWidget()
        choices, drawing = (
            row(self.figures.view, self.scope, self.go_on, None),
            row(self.draw, self.points, self.change_points, None),
        )
        files = row(self.point_files, self.load_mask, self.export, None)
        layout = column(self.note, self.stale, self.figures, choices, None, drawing, files, margin=0)
        self._results.setLayout(layout)
        layout.setStretchFactor(self.figures, 1)
        self.setLayout(column(self.questions, self._results))
        for signal in (checking.changed, self.questions.toggled):
            signal.connect(self._refresh)
        for update in (checking.estimated, self.figures.view.activated):
            update.connect(self._show)

    def check_study(self, by: str = "") -> None:
        """Go on with the study's points, or draw some if there are none. With `by`, they must be within its groups."""
        self._checking.choose("study")
        self._go_on_or_draw(self._checking.is_within(by) if by else self._checking.check is not None, by)

    def check_change(self) -> None:
        self._checking.choose("change")
        self._go_on_or_draw(self._checking.is_of_this_change)

    def _go_on_or_draw(self, has_points: bool, by: str = "") -> None:
        self._by = by
        if not has_points:
            self._draw_points()
        elif self._checking.next_point is not None:
            self.questions.set_asking(True)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous() and self.window().isVisible():
            self.questions.set_asking(False)

    @property
    def _points(self) -> QSpinBox:
        return self.change_points if self._checking.scope == "change" else self.points

    @property
    def _truth(self) -> Truth | None:
        image = self._workspace.image
        return self._truths.get(image.token) if image and self._checking.scope == "image" else None

    def _refresh(self) -> None:
        self._results.setVisible(not self.questions.asking)
        if self.questions.asking or not self.isVisible():
            return
        project = self._workspace.project

        def done(is_stale: bool) -> None:
            self._mask_caution = _STALE_MASK if is_stale else ""
            self._show()

        if truth := self._truth:
            self._lane.submit(lambda: truth.map_signature != map_signature(project), done)
        self._show()

    def _show(self) -> None:
        if self.questions.asking:
            return
        checking, check = self._checking, self._checking.check
        left = int((check.answers == UNANSWERED).sum()) if check else 0
        remark = self._show_figures()
        self.scope.offer({scope: _SCOPES[scope] for scope in checking.scopes}, checking.scope)
        self.scope.setVisible(self.scope.count() > 1)
        self.figures.setVisible(bool(remark))
        self.figures.view.setVisible(bool(remark))
        self.export.setVisible(bool(remark) and not self._truth)
        for points in (self.points, self.change_points):
            points.setVisible(points is self._points)
        self.go_on.setVisible(left > 0)
        self.point_files.setVisible(bool(check and checking.places))
        self.load_mask.setVisible(checking.scope == "image")
        self.draw.setEnabled(checking.can_draw)
        self.load_mask.setEnabled(checking.can_draw)
        caution = self._mask_caution if self._truth else checking.outcome.caution if checking.outcome else ""
        self.stale.say(caution if remark else "")
        if check and not remark and checking.outcome:
            remark = f"{left} points are left. The estimate needs an answer for every action on the map."
        if check and check.of_change:
            remark = f"{left:,} answers are left. The corrected areas are on the Change tab, below the image."
        self.note.say(remark if remark or check else _INTRODUCTION)

    def _show_figures(self) -> str:
        """Returns what to say of them, or nothing if there are none."""
        project, entry, truth = self._workspace.project, self._workspace.entry, self._truth
        check, found, _ = self._checking.outcome or (None, None, "")
        size = project.pixel_size_of(entry) if entry else None
        confusion = truth.confusion if truth else found.confusion if found else None
        if confusion is None or confusion.loss.action_ids != project.loss.action_ids:
            return ""
        if truth:
            return self.figures.show_truth(project, truth, size)
        if check is None or found is None:
            return ""
        if check.of_stack:
            voxel = checked_voxel(project, check)
            unit, each = (f"{voxel.unit}³", voxel.area * voxel.depth) if voxel and voxel.depth else ("Voxels", 1.0)
        else:
            size = check.pixel_size if check.places else size
            unit, each = area_unit(size, int(check.mapped_counts.sum()), project.area_unit)
        return self.figures.show_estimate(project, found, unit, each)

    def _draw_points(self) -> None:
        earlier, image = self._checking.replaced_by_drawing, self._workspace.image
        if earlier and earlier.answers.any():
            warning = f"New points replace the answers so far for {earlier.scope or 'this image'}."
            if not dialogs.choose(self, warning, "Draw new points"):
                return

        def ask() -> None:
            if image and self._checking.scope == "image":
                self._truths.pop(image.token, None)
            self.questions.set_asking(self.isVisible())

        self._checking.draw(self._points.value(), ask, self._by if self._checking.scope == "study" else "")

    def _export_figures(self) -> None:
        if self._checking.scope == "image":
            self._exporting.image_areas()
        else:
            self._exporting.checked_areas()

    def _export_points(self) -> None:
        project, check, places = self._workspace.project, self._checking.check, self._checking.places
        if check:
            self._exporting.write("points", (".csv",), lambda path: write_points(path, project, check, places))

    def _import_answers(self) -> None:
        for path in dialogs.ask_files(self, "The points, with their classes", dialogs.TABLES, several=False):
            self._checking.import_answers(path)

    def _load_truth(self) -> None:
        workspace = self._workspace
        analysis, entry, image = workspace.analysis, workspace.entry, workspace.image
        if entry is None or image is None:
            return

        def done(truth: Truth) -> None:
            self._truths[image.token] = truth
            self._refresh()

        def score(path: Path, options: LabelOptions) -> None:
            title = f"Scoring against {path.name}"
            self._tasks.run(title, lambda: analysis.against_truth(image, entry.path.name, path, options), done)

        ask_label_file(self, self._tasks, "A ground-truth mask", image, score)
