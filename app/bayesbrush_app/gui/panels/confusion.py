"""How often the classifier is right, and which samples it gets wrong."""

import numpy as np
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from bayesbrush._util.arrays import Array
from bayesbrush._util.words import counted
from bayesbrush.data.ids import REJECT
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.validation import ESTIMATES
from bayesbrush.project.document import Project
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.panels.matrix import Cell, Heading, Matrix, shade
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Choice, Note, button, column, row
from bayesbrush_app.wording import figures, percent

_CLOSE_UP = 2.0
_NOTABLE_GAP = 0.02
_TOO_GOOD = 0.99


def _brief(share: float | None) -> str:
    """A character fewer in each column lets five classes fit a laptop's panel."""
    return percent(share).replace("100.0", "100")


def show_confusion(
    table: Matrix, project: Project, confusion: Confusion | None, as_shares: bool, also: Confusion | None = None
) -> None:
    """`also` is the training confusion, whose recall gets a row of its own."""
    if confusion is None:
        table.display([], [], lambda place, field: Cell())
        return
    loss, counts, precision = confusion.loss, confusion.counts, confusion.precision
    actions, classes = ([project.categories[key] for key in ids] for ids in (loss.action_ids, loss.class_ids))
    recalls = [confusion.recall, *([also.recall] if also else [])]
    totals = counts.sum(axis=0)
    shares = counts / np.maximum(totals, 1e-12)

    def cell(place: int, field: int) -> Cell:
        if place >= len(actions):
            rates = recalls[place - len(actions)]
            return (
                Cell(_brief(rates[field]), "The share of this class that was found.") if field < len(rates) else Cell()
            )
        if field == len(classes):
            return (
                Cell(_brief(precision[place]), "The share of this decision that was right.")
                if place < len(precision)
                else Cell()
            )
        count, share, right = round(counts[place, field]), shares[place, field], actions[place] == classes[field]
        hint = f"{percent(share)} of {classes[field].name} ({count:,} of {totals[field]:,.0f}) got the decision "
        hint += f"{actions[place].name}."
        return Cell(
            _brief(share) if as_shares else f"{count:,}",
            hint,
            shade("#2a8fd0" if right else "#e0602a", 0.8 * share**0.5),
        )

    rows: list[Heading] = [*actions, *("Recall", "Training recall")[: len(recalls)]]
    table.display(rows, [*classes, "Precision"], cell)


def summary(confusion: Confusion, whole: str = "the area checked") -> str:
    """`whole` names what the confusion counts, so that the share rejected says what it is a share of."""
    shown = figures(confusion)
    shown["Rejected"] += f" of {whole}"
    if confusion.coverage == 1:  # nothing was rejected
        shown = {"Accuracy": shown.pop("Accuracy on accepted")} | shown
        del shown["Rejected"], shown["Coverage"]
    return " · ".join(f"{name} {value}".replace(" ", "\N{NO-BREAK SPACE}") for name, value in shown.items())


class ConfusionPanel(QWidget):
    def __init__(self, workspace: Workspace, results: Results, canvas: Canvas) -> None:
        super().__init__()
        self._workspace, self._results, self._canvas = workspace, results, canvas
        self._lane = workspace.workers.lane()
        self._key: object = None
        self._doubts_seen = 0
        self._actions: Array = np.empty(0)
        self.confusion: Confusion | None = None
        self._on_training: Confusion | None = None
        self.table, self.figures, self.method = Matrix("Confusion matrix"), Note(), Note()
        self.elsewhere = Note(warning=True)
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
        self.setLayout(column(self.elsewhere, self.table.caption, self.table, self.figures, self.method, controls))
        workspace.changed.connect(self._refresh)
        results.assessed.connect(self._refresh)
        results.counted.connect(self._draw)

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

            def work() -> tuple[Array, Confusion, Confusion]:
                tested = assessment.tested
                return tested.actions(loss), tested.confusion(loss), assessment.on_training.confusion(loss)

            self._lane.submit(work, self._arrived, patient=True)
            return  # drawn when the figures arrive
        self._draw()

    def _arrived(self, found: tuple[Array, Confusion, Confusion]) -> None:
        self._actions, self.confusion, self._on_training = found
        self._draw()

    def _draw(self) -> None:
        project, confusion, assessment = self._workspace.project, self.confusion, self._results.assessment
        if confusion and confusion.loss.action_ids != project.loss.action_ids:
            confusion = None
        held_out = bool(assessment and assessment.tested.held_out)
        also = (
            self._on_training
            if held_out and (not project.images or self._results.estimate in ("test", "split"))
            else None
        )
        show_confusion(self.table, project, confusion, self.as_shares.isChecked(), also)
        self.figures.say(summary(confusion, f"the {confusion.counts.sum():,.0f} samples tested") if confusion else "")
        entry = self._workspace.entry
        # Strokes on any plane speak for their stack, or the warning would flash as the user scrolls.
        if confusion and entry and all(other.source != entry.source for other in project.painted):
            self.elsewhere.say(f"These figures are not about this image: {entry.name} has no strokes.")
        else:
            self.elsewhere.say("")
        if confusion is None:
            self.method.say("Mark examples of two classes to see how often they are confused.")
        else:
            training = f" Training accuracy {percent(also.accuracy)}." if also else ""
            self.method.say(f"{confusion.method}.{training}{self._caution(confusion)}")

    def _caution(self, confusion: Confusion) -> str:
        """People paint where a class is plain, so samples can look far better than the map."""
        counts = self._results.counts
        if counts is None or confusion.reject_rate is None:
            return ""
        on_map = counts[REJECT] / max(counts[1:].sum(), 1)
        if on_map > 2 * confusion.reject_rate + _NOTABLE_GAP:
            return " The map rejects far more: these samples are easier than its pixels."
        return " Samples tend to be easy pixels, so check the map too." if (confusion.accuracy or 0) > _TOO_GOOD else ""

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
