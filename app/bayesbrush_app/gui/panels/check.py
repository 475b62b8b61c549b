"""Checking the map at random points, blind, for an honest accuracy and corrected areas."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QSpinBox, QWidget

from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.map_check import CheckEstimate, Truth, estimate, map_signature
from bayesbrush.evaluation.sampling import USUAL_POINTS
from bayesbrush.project import edits
from bayesbrush.project.document import SKIPPED, UNANSWERED, MapCheck, Project
from bayesbrush.project.imports import LabelOptions
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.commands.label_files import ask_label_file
from bayesbrush_app.gui.panels.confusion import show_confusion, summary
from bayesbrush_app.gui.panels.matrix import Matrix
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Choice, Listing, Note, button, column, row, swatch
from bayesbrush_app.wording import area_unit, number, percent, with_interval

_ZOOM = 6.0
_QUESTION = "what is the ringed pixel really? Press its number. Ctrl+Z goes back."
_INTRODUCTION = (
    "Strokes are not a random sample, and counted pixels carry the map's errors. Name the true class at some "
    "random points, and get unbiased areas with 95% intervals. The points never train the model."
)


class CheckPanel(QWidget):
    def __init__(self, workspace: Workspace, results: Results, canvas: Canvas, tasks: Tasks) -> None:
        super().__init__()
        self._workspace, self._canvas, self._tasks = workspace, canvas, tasks
        self._lane = workspace.workers.lane()
        self.asking = False
        self._asked: object = None
        self._view_before = canvas.view
        self._truths = results.truths
        self._estimate: CheckEstimate | None = None
        self._stale = False
        self.points = QSpinBox(minimum=5, maximum=1000, value=USUAL_POINTS)
        self.points.setToolTip("Random points for each action on the map")
        self.draw = button("New points", "Draw random points and start checking", self._draw_points, "dice-5-outline")
        self.go_on = button("Go on", "Answer the points that are left", lambda: self.set_asking(not self.asking))
        self.load_mask = button("Mask…", "Score against a ground-truth mask in place of points", self._load_truth)
        self.note, self.stale, self.answers = Note(), Note(warning=True), QListWidget()
        self.answers.itemClicked.connect(lambda item: self.answer(self.answers.row(item) + 1))
        self.answers.setIconSize(QSize(16, 16))
        self.skip = button("Skip (0)", "Leave this point out, if you cannot tell", partial(self.answer, 0))
        self.areas, self.table = Listing("Corrected areas"), Matrix("Checked confusion matrix")
        self.shown = Choice("What to show", lambda _: self._draw(), {"areas": "Areas", "matrix": "Matrix"})
        controls = row(self.draw, self.points, self.go_on, self.skip, self.load_mask, None, self.shown)
        self.setLayout(column(self.note, self.stale, self.answers, self.areas, self.table, None, controls))
        self.skip.hide()  # it never shows beside the others, so the panel needs no room for it
        workspace.changed.connect(self._refresh)
        workspace.replaced.connect(lambda: self.set_asking(False))

    @property
    def _check(self) -> MapCheck | None:
        return self._workspace.entry.check if self._workspace.entry else None

    @property
    def _truth(self) -> Truth | None:
        return self._truths.get(self._workspace.image.token) if self._workspace.image else None

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self.set_asking(False)

    def set_asking(self, asking: bool) -> None:
        canvas = self._canvas
        if asking == self.asking:
            return
        self.asking = canvas.blind = asking
        self._asked, canvas.marks = None, []
        if asking:
            self._view_before = canvas.view
            canvas.setFocus()
        elif self._view_before.bounds == canvas.view.bounds:
            canvas.look(self._view_before.resized(canvas.view.size))
        self._refresh()

    def answer(self, key: int) -> None:
        """The class with this number in the list; 0 skips."""
        entry, check, class_ids = self._workspace.entry, self._check, (SKIPPED, *self._workspace.project.class_ids)
        if self.asking and entry and check and key < len(class_ids):
            answers = check.answers.copy()
            answers[np.argmax(answers == UNANSWERED)] = class_ids[key]
            self._workspace.edit(
                "answer", lambda p: edits.change_image(p, entry.id, check=replace(check, answers=answers))
            )

    def _refresh(self) -> None:
        project, entry, check = self._workspace.project, self._workspace.entry, self._check
        if self.asking and not (check and (check.answers == UNANSWERED).any() and self._workspace.image):
            self.set_asking(False)
        elif self.asking and check and entry:
            y, x = divmod(int(check.indices[np.argmax(check.answers == UNANSWERED)]), entry.size[1])
            if self._asked != (entry.id, x, y):
                self._asked = entry.id, x, y
                self._canvas.point_out(entry.id, [(x, y)], _ZOOM)
        elif self.isVisible():
            truth = self._truth

            def work() -> tuple[CheckEstimate | None, bool]:
                signature = truth.map_signature if truth else check.map_signature if check else None
                return estimate(check, project) if check else None, bool(
                    signature and signature != map_signature(project)
                )

            self._lane.submit(work, self._estimated)
        if self.isVisible():
            self._draw()

    def _estimated(self, found: tuple[CheckEstimate | None, bool]) -> None:
        self._estimate, self._stale = found
        self._draw()

    def _draw(self) -> None:
        project, check, asking = self._workspace.project, self._check, self.asking
        truth = self._truth.confusion if self._truth else None
        confusion = None if asking else truth or (self._estimate.confusion if self._estimate and check else None)
        if confusion and confusion.loss.action_ids != project.loss.action_ids:
            confusion = None
        left = int((check.answers == UNANSWERED).sum()) if check else 0
        as_matrix = self.shown.value == "matrix"
        for control, visible in (
            *((part, asking) for part in (self.answers, self.skip)),
            *((part, not asking) for part in (self.draw, self.points, self.load_mask)),
            (self.go_on, left > 0),
            (self.shown, bool(confusion)),
            (self.areas, bool(confusion) and not as_matrix),
            (self.table, bool(confusion) and as_matrix),
        ):
            control.setVisible(visible)
        for control in (self.draw, self.load_mask):
            control.setEnabled(bool(self._workspace.image and project.sample_counts.any()))
        self.go_on.setText("Pause (Esc)" if asking else "Go on")
        self.stale.say(
            "Stale: the map has changed since. The areas still hold; the matrix and accuracy are the earlier map's."
            * bool(confusion and self._stale)
        )
        if asking and check:
            self.note.say(f"Point {len(check.answers) - left + 1} of {len(check.answers)}: {_QUESTION}")
            self.answers.clear()
            for place, category in enumerate(project.classes, 1):
                self.answers.addItem(QListWidgetItem(swatch(category.colour), f"{place}   {category.name}"))
        elif confusion:
            accuracy = self._estimate.accuracy if self._estimate and not truth else None
            self.note.say(
                f"{confusion.method}. "
                + (f"Accuracy {with_interval(accuracy)}." if accuracy and not as_matrix else summary(confusion))
            )
            show_confusion(self.table, project, confusion, as_shares=True)
            self._list_areas(project, truth)
        else:
            self.note.say(
                f"{left} points are left. The estimate needs an answer for every action on the map."
                if check
                else _INTRODUCTION
            )

    def _list_areas(self, project: Project, truth: Confusion | None) -> None:
        entry, found = self._workspace.entry, self._estimate
        if entry is None:
            return
        unit, each = area_unit(project.pixel_size_of(entry), entry.size[0] * entry.size[1])
        if truth:
            pixels = truth.counts.sum(axis=0)
            total = sum(
                count for count, category in zip(pixels, project.classes, strict=False) if not category.background
            )
            rows = [
                (c, percent(None if c.background or not total else n / total), number(n * each))
                for c, n in zip(project.classes, pixels, strict=False)
            ]
            self.areas.fill(("In the mask", "Share", unit), rows, stretch=False)
        elif found:
            rows = [
                (
                    c,
                    with_interval(found.shares[c.id]) if c.id in found.shares else "background",
                    with_interval(found.pixels[c.id], each),
                )
                for c in project.classes
            ]
            self.areas.fill(("Corrected", "Share (95%)", f"{unit} (95%)"), rows, stretch=False)

    def _draw_points(self) -> None:
        workspace, check, count = self._workspace, self._check, self.points.value()
        analysis, project, entry, image = workspace.analysis, workspace.project, workspace.entry, workspace.image
        if (
            check
            and check.answers.any()
            and not dialogs.choose(self, "New points replace the answers so far.", "Draw new points")
        ):
            return
        if entry is None or image is None:
            return

        def done(drawn: MapCheck) -> None:
            if workspace.image is image and workspace.project.loss.action_ids == project.loss.action_ids:
                self._truths.pop(image.token, None)
                workspace.change_image("check points", check=drawn)
                self.set_asking(self.isVisible())

        self._tasks.run("Drawing points", lambda: analysis.draw_points(entry, count), done)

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
