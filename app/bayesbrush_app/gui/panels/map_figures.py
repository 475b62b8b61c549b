"""The confusion matrix of the map in view: as checked if it has been, and otherwise as expected."""

from PySide6.QtWidgets import QWidget

from bayesbrush._util.words import counted
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush_app.gui.state.checking import Checking
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Note, column, heading, tip
from bayesbrush_app.gui.widgets.confusion_matrix import show_confusion
from bayesbrush_app.gui.widgets.matrix import Matrix
from bayesbrush_app.wording import figures, with_interval

_EXPECTED = "The model's own estimate, from how sure it is of each pixel. Check the map for a figure to publish."


class MapFigures(QWidget):
    def __init__(self, workspace: Workspace, results: Results, checking: Checking) -> None:
        super().__init__()
        self._workspace, self._results, self._checking = workspace, results, checking
        self._lane = workspace.workers.lane()
        self._key: object = None
        self._expected: Confusion | None = None
        self.confusion: Confusion | None = None  # the one on show
        self.title, self.table, self.figures = heading(), Matrix("Confusion matrix of the map"), Note()
        self.setLayout(layout := column(self.title, self.figures, self.table.caption, self.table, margin=0))
        layout.setContentsMargins(0, 0, 0, 4)
        for signal in (workspace.changed, results.assessed, results.counted):
            signal.connect(self._refresh)
        checking.estimated.connect(self._draw)
        self.hide()

    def _refresh(self) -> None:
        forecast, class_map, loss = self._results.forecast, self._results.class_map, self._workspace.project.loss
        if forecast is None:
            self._lane.cancel()
            self._key = self._expected = None
        elif (key := (forecast, loss, class_map)) != self._key:
            self._key, counts = key, class_map.counts if class_map else None
            self._lane.submit(lambda: forecast.confusion(loss, counts), self._arrived, patient=True)
            return
        self._draw()

    def _arrived(self, expected: Confusion) -> None:
        self._expected = expected
        self._draw()

    def _draw(self) -> None:
        project, outcome = self._workspace.project, self._checking.answered
        checked = outcome.found if outcome and not outcome.caution else None
        confusion = checked.confusion if checked else self._expected
        if confusion and (confusion.loss.action_ids, confusion.loss.class_ids) != (
            project.loss.action_ids,
            project.loss.class_ids,
        ):
            confusion = None
        self.confusion = confusion
        self.setVisible(confusion is not None)
        show_confusion(self.table, project, confusion, "of all", with_precision=False)
        if confusion is None:
            return
        found = figures(confusion)
        accuracy, title = f"About {found['Accuracy on accepted']}", "What to expect of this map"
        if checked and outcome:
            accuracy = with_interval(checked.accuracy) if checked.accuracy else found["Accuracy on accepted"]
            title = f"Checked at {counted(int(checked.points.sum()), 'point')} of {outcome.check.scope or 'this map'}"
        self.title.say(title)
        self.setToolTip(tip(confusion.method if checked else _EXPECTED))
        rejected = f" of what is decided, with {found['Rejected']} rejected" if confusion.reject_rate else ""
        self.figures.say(f"{accuracy} right{rejected}. Mean loss {found['Mean loss']}.")
