"""What to expect of the map, and which samples the model gets wrong when it has not seen them."""

import numpy as np
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from bayesbrush._util.arrays import Array
from bayesbrush._util.words import counted
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.validation import ESTIMATES
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.panels.map_figures import MapFigures
from bayesbrush_app.gui.state.checking import Checking
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Choice, Note, button, column, heading, row
from bayesbrush_app.gui.widgets.confusion_matrix import Shown, show_confusion, summary
from bayesbrush_app.gui.widgets.matrix import Matrix
from bayesbrush_app.wording import percent

_CLOSE_UP = 2.0


class ConfusionPanel(QWidget):
    def __init__(self, workspace: Workspace, results: Results, checking: Checking, canvas: Canvas) -> None:
        super().__init__()
        self._workspace, self._results, self._canvas = workspace, results, canvas
        self._lane = workspace.workers.lane()
        self._key: object = None
        self._doubts_seen = 0
        self._actions: Array = np.empty(0)
        self.confusion: Confusion | None = None
        self._on_training: Confusion | None = None
        self.table, self.figures, self.method = Matrix("Confusion matrix"), Note(), Note()
        self.of_map, self.title = MapFigures(workspace, results, checking), heading()
        self.table.clicked.connect(self._point_out)
        self.table.activated.connect(self._point_out)
        self.estimate = Choice("Which samples the figures are measured on", results.choose_estimate)
        self.estimate.setMinimumContentsLength(14)
        self.as_shares = QCheckBox("%")
        self.as_shares.setToolTip("Show each cell as a percentage of its true class")
        self.as_shares.toggled.connect(self._draw)
        self.doubts = button(
            "", "Go to a stroke that the rest of the samples contradict", self._next_doubt, "alert-outline"
        )
        self.doubts.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        controls = row(self.estimate, self.as_shares, None, self.doubts)
        self.setLayout(
            column(self.of_map, self.title, self.table.caption, self.table, self.figures, self.method, controls, None)
        )
        workspace.changed.connect(self._refresh)
        results.assessed.connect(self._refresh)

    def _refresh(self) -> None:
        project, assessment = self._workspace.project, self._results.assessment
        possible = {
            "test": project.test is not None,
            "images": len(project.images) > 1 or self._results.estimate == "images",
        }
        self.estimate.offer(
            {key: text for key, text in ESTIMATES.items() if possible.get(key, True)}, self._results.estimate
        )
        self.doubts.setVisible(bool(assessment and assessment.doubts))
        if assessment is None:
            self._lane.cancel()
            self._key = self.confusion = None
        elif (key := (assessment, project.loss)) != self._key:
            self._key, loss = key, project.loss
            self.doubts.setText(counted(len(assessment.doubts), "odd stroke"))

            def work() -> tuple[Array, Confusion, Confusion | None]:
                tested, trained = assessment.tested, assessment.on_training
                return tested.actions(loss), tested.confusion(loss), trained.confusion(loss) if trained else None

            self._lane.submit(work, self._arrived, patient=True)
            return  # drawn when the figures arrive
        self._draw()

    def _arrived(self, found: tuple[Array, Confusion, Confusion | None]) -> None:
        self._actions, self.confusion, self._on_training = found
        self._draw()

    def _draw(self) -> None:
        project, confusion, assessment = self._workspace.project, self.confusion, self._results.assessment
        if confusion and confusion.loss.action_ids != project.loss.action_ids:
            confusion = None
        held_out = bool(assessment and assessment.tested.held_out)
        also = self._on_training if held_out else None
        self.table.column_title.setVisible(not project.images)  # the map's matrix above it has the same columns
        shown: Shown = "of class" if self.as_shares.isChecked() else "counts"
        show_confusion(self.table, project, confusion, shown, also, with_precision=not project.images)
        if confusion is None:
            self.title.say("")
            self.figures.say("")
            self.method.say("Mark examples of two classes to see how often they are confused.")
            return
        self.title.say("Your samples, each left out in turn" if held_out else "Your samples")
        if held_out and self._results.estimate in ("test", "split"):
            self.title.say("Test samples, never trained on")
        # Beside the map's figures a second set would mislead, since samples are no fair sample of the map.
        right, total = confusion.counts.trace(), confusion.counts.sum()
        tally = f"{right:,} of {total:,} right. " if project.images else ""
        self.figures.say("" if project.images else summary(confusion, f"the {total:,} samples tested"))
        training = f" Training accuracy {percent(also.accuracy)}." if also else ""
        self.method.say(f"{tally}{confusion.method}.{training}")

    def _point_out(self, index: QModelIndex) -> None:
        assessment, confusion, entry = self._results.assessment, self.confusion, self._workspace.entry
        if not (assessment and confusion and entry) or self._lane.busy:
            return
        loss, samples = confusion.loss, assessment.tested.samples
        if index.row() >= len(loss.action_ids) or index.column() >= len(loss.class_ids):
            return
        wanted = (self._actions == loss.action_ids[index.row()]) & (samples.class_ids == loss.class_ids[index.column()])
        found = samples[wanted & samples.positioned]
        image_id = entry.id if entry.id in found.image_ids or not len(found) else int(found.image_ids[0])
        here = found[found.image_ids == image_id]
        self._canvas.point_out(image_id, list(zip(here.x.tolist(), here.y.tolist(), strict=True)))
        self._workspace.said.emit(
            f"{len(here):,} of these {wanted.sum():,} samples are on this image. Esc clears the marks."
        )

    def _next_doubt(self) -> None:
        if (assessment := self._results.assessment) and assessment.doubts:
            doubt = assessment.doubts[self._doubts_seen % len(assessment.doubts)]
            self._doubts_seen += 1
            self._canvas.point_out(doubt.image_id, [(doubt.x, doubt.y)], _CLOSE_UP)
            painted, other = self._workspace.project.names((doubt.class_id, doubt.looks_like))
            self._workspace.said.emit(
                f"This stroke is “{painted}”, but the other samples say “{other}”. Erase it, or mark more like it."
            )
