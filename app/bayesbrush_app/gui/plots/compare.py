"""Every model on the same folds."""

from PySide6.QtWidgets import QWidget

from bayesbrush.evaluation.compare import Candidate
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.worker import publish
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Listing, Note, button, column, row
from bayesbrush_app.wording import UNKNOWN, number, percent

_TITLE = "Comparing models"


class CompareView(QWidget):
    def __init__(self, workspace: Workspace, tasks: Tasks) -> None:
        super().__init__()
        self._workspace, self._tasks = workspace, tasks
        self.candidates: list[Candidate] = []
        self._compared: object = None
        self.start = button(
            "Compare all models", "Cross-validate every model on the same folds", self._start, "scale-balance"
        )
        self.table, self.note = Listing("Models compared"), Note()
        self.table.cellClicked.connect(self._adopt)
        self.table.cellActivated.connect(self._adopt)
        self.setLayout(column(row(self.start, self.note), self.table, margin=4))
        workspace.changed.connect(self._refresh)

    def _samples(self) -> object:
        return self._workspace.project.sample_sources, self._workspace.project.class_ids

    def _start(self) -> None:
        if _TITLE in self._tasks.running:
            return
        analysis = self._workspace.analysis
        self.candidates, self._compared = [], self._samples()

        def work() -> None:
            for candidate in analysis.compare():
                publish(self._arrived, candidate)

        self._tasks.run(_TITLE, work)

    def _arrived(self, candidate: Candidate) -> None:
        self.candidates.append(candidate)
        self._refresh()

    def _refresh(self) -> None:
        project = self._workspace.project
        if self._compared != self._samples():
            self.candidates = []
        rows = []
        for candidate in self.candidates:
            in_use = all(getattr(project.settings, name) == value for name, value in candidate.changes.items())
            scores = candidate.tested.confusion(project.loss) if candidate.tested else None
            cells = (
                (
                    percent(scores.accuracy),
                    percent(scores.reject_rate),
                    number(scores.mean_loss),
                    f"{candidate.seconds:.2f} s",
                )
                if scores
                else (UNKNOWN,) * 4
            )
            rows.append(
                (candidate.name + "  (in use)" * in_use + f": {candidate.problem}" * bool(candidate.problem), *cells)
            )
        self.table.fill(("Model", "Accuracy on accepted", "Rejected", "Mean loss", "Time"), rows)
        tested = next((candidate.tested for candidate in self.candidates if candidate.tested), None)
        self.note.say(
            f"{tested.method}. Least loss is best; click a row to use it."
            if tested
            else "See which model suits these samples."
        )
        self.start.setEnabled(bool(project.sample_counts.any()))

    def _adopt(self, place: int) -> None:
        if self.candidates[place].tested:
            self._workspace.change_settings(**self.candidates[place].changes)
