"""Every model, or one model at several sizes, on the same test."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from bayesbrush._util import typed_values
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.evaluation.compare import Candidate, accuracy_table, bin_counts, component_counts, every_model
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.project.document import Project
from bayesbrush_app.gui.plots.matrices import Matrices
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.worker import publish
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Choice, Listing, Note, button, column, row
from bayesbrush_app.wording import UNKNOWN, percent

_TITLE = "Comparing models"
_MODELS = "models"
_KINDS = {_MODELS: "All models", "bins": "Histogram bins", "components": "Mixture components"}
_SWEEPS = {"bins": (bin_counts, "2, 4, 8, 16, 32"), "components": (component_counts, "1, 2, 3, 4, 5")}
_MOST_SIZES = 32


class CompareView(QWidget):
    def __init__(self, workspace: Workspace, tasks: Tasks) -> None:
        super().__init__()
        self._workspace, self._tasks = workspace, tasks
        self.candidates: list[Candidate] = []
        self._compared: object = None
        self.kind = Choice("What to compare", self._kind_chosen, _KINDS)
        self.kind.setMinimumContentsLength(16)
        self.sizes = QLineEdit()
        self.sizes.setToolTip("The counts to try")
        self.sizes.setAccessibleName("The counts to try")
        self.sizes.returnPressed.connect(self._start)
        self.sizes.hide()
        self.start = button("Compare", "Fit each, and test all on the same samples", self._start, "scale-balance")
        self.save = button("Save…", "Save training and test accuracy by class as CSV", self._save, "download")
        self.table, self.note = Listing("Models compared"), Note()
        self.table.cellClicked.connect(self._adopt)
        self.table.cellActivated.connect(self._adopt)
        self.view = Choice("What to show of each", lambda _: self._refresh(), {"": "Figures", "matrices": "Matrices"})
        self.matrices = Matrices()
        controls = row(self.kind, self.sizes, self.start, None, self.view, self.save)
        self.setLayout(column(controls, self.note, self.table, self.matrices, margin=4))
        workspace.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _inputs(self) -> object:
        """What the results hold for: the samples, and every setting that the candidates do not choose themselves."""
        project, kind = self._workspace.project, self.kind.value
        offered = every_model() if kind == _MODELS else _SWEEPS[kind][0]([1])
        chosen = {name for candidate in offered for name in candidate.changes}
        settings = {name: value for name, value in vars(project.settings).items() if name not in chosen}
        return project.sample_sources, project.test, project.class_ids, settings, kind

    def _kind_chosen(self, kind: str) -> None:
        self.sizes.setVisible(kind != _MODELS)
        if kind != _MODELS:
            self.sizes.setText(_SWEEPS[kind][1])
        self._refresh()

    def _wanted(self) -> list[Candidate]:
        if self.kind.value == _MODELS:
            return every_model()
        counts = list(dict.fromkeys(map(typed_values.whole_if_possible, typed_values.numbers(self.sizes.text()))))
        if not 0 < len(counts) <= _MOST_SIZES:
            raise BayesBrushError(f"Type from 1 to {_MOST_SIZES} counts, such as {_SWEEPS[self.kind.value][1]}.")
        return _SWEEPS[self.kind.value][0](counts)

    def _start(self) -> None:
        if _TITLE in self._tasks.running:
            return
        try:
            wanted = self._wanted()
        except BayesBrushError as error:
            self.note.say(str(error))
            return
        analysis, inputs = self._workspace.analysis, self._inputs()
        self.candidates, self._compared = [], inputs

        def work() -> None:
            for candidate in analysis.compare(wanted):
                publish(self._arrived, candidate)

        self._tasks.run(_TITLE, work)

    def _arrived(self, candidate: Candidate) -> None:
        self.candidates.append(candidate)
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        project = self._workspace.project
        if self._compared != self._inputs():
            self.candidates, self._compared = [], None
        if self.kind.value == _MODELS:
            headings, cells = ["Model", "Accuracy on accepted", "Rejected", "Mean loss", "Time to fit"], _scores
        else:
            headings, cells = ["Training / test", "All", *project.names(project.class_ids)], _by_class
        rows = [[_name(project, one), *cells(project, one)] for one in self.candidates]
        self.table.fill(headings, [line + [UNKNOWN] * (len(headings) - len(line)) for line in rows], stretch=False)
        self.note.say(self._remarks(project))
        self.table.setVisible(not self.view.value)
        self.matrices.setVisible(bool(self.view.value))
        if self.view.value:
            tested = ((_name(project, one), one.tested) for one in self.candidates)
            self.matrices.display(project, {name: found.confusion(project.loss) for name, found in tested if found})
        self.start.setEnabled(bool(project.sample_counts.any()))
        self.save.setEnabled(any(candidate.tested for candidate in self.candidates))

    def _remarks(self, project: Project) -> str:
        tested = next((candidate.tested for candidate in self.candidates if candidate.tested), None)
        remarks = [f"{one.name}: {one.problem}" for one in self.candidates if one.problem][:1]
        if tested:
            best = "Least loss is best; click" if self.kind.value == _MODELS else "Click"
            remarks.insert(0, f"{tested.method}." + ("" if self.view.value else f" {best} a row to use it."))
        test = "the test table" if project.test else "the same held-out samples"
        return " ".join(remarks) or f"See which suits these samples. Each is tested on {test}."

    def _adopt(self, place: int) -> None:
        if self.candidates[place].tested:
            self._workspace.change_settings(**self.candidates[place].changes)

    def _save(self) -> None:
        project, candidates = self._workspace.project, list(self.candidates)
        if path := dialogs.ask_where(self, "Save the table", f"{self._workspace.title}_compared", ".csv"):
            self._tasks.write(path.name, lambda: write_csv(path, accuracy_table(project, candidates)))


def _name(project: Project, candidate: Candidate) -> str:
    in_use = all(getattr(project.settings, name) == value for name, value in candidate.changes.items())
    return f"{candidate.name}  (in use)" if in_use else candidate.name


def _scores(project: Project, candidate: Candidate) -> list[str]:
    if candidate.tested is None:
        return []
    scores = candidate.tested.confusion(project.loss)
    loss = UNKNOWN if scores.mean_loss is None else f"{scores.mean_loss:.3f}"
    return [percent(scores.accuracy), percent(scores.reject_rate), loss, f"{candidate.seconds:.2f} s"]


def _by_class(project: Project, candidate: Candidate) -> list[str]:
    if candidate.tested is None:
        return []
    _, (_, *figures) = accuracy_table(project, [candidate])
    return [
        f"{percent(training)} / {percent(test)}" for training, test in zip(figures[::2], figures[1::2], strict=True)
    ]
