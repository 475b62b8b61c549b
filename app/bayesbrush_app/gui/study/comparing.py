"""Comparing a measure between the groups of a study."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLabel, QWidget

from bayesbrush.batch.comparing import compare, write_comparison
from bayesbrush.batch.measures import measures_of
from bayesbrush.batch.study import Study
from bayesbrush.batch.tables import COMPARISON
from bayesbrush.tables.comparison import Comparison, Question
from bayesbrush_app.gui.canvas.plot import Plot
from bayesbrush_app.gui.state.study import StudyState
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Choice, Listing, Note, button, column, fit_height, row
from bayesbrush_app.plots.comparison import comparison_figure, save_comparison
from bayesbrush_app.wording import comparison_cells


class ComparePage(QWidget):
    check_wanted = Signal(str)  # within the groups of this column

    def __init__(self, workspace: Workspace, study: StudyState, tasks: Tasks) -> None:
        super().__init__()
        self._workspace, self._state, self._tasks = workspace, study, tasks
        self._listing, self._comparing = workspace.workers.lane(), workspace.workers.lane()
        self._study: Study | None = None
        self.found: Comparison | None = None
        self.measure = Choice("Any column of the study's tables", self._compare)
        self.by = Choice("The column that names the groups", self._compare)
        self.replicate = Choice("What is independent of the rest: a plant or an animal, never a cell", self._compare)
        self.reference = Choice("The group that the others are compared with", self._compare)
        self.plot, self.table = Plot(workspace, tasks, "Comparison"), Listing("The groups compared")
        self.caution, self.notes = Note(warning=True), Note()
        self.check = button(
            "Check within the groups", "Answer random points in each group, to correct it for its own errors"
        )
        self.check.clicked.connect(lambda: self.check_wanted.emit(self.by.value))
        self.keep = button(
            "Keep", f"Write {COMPARISON} and its figure beside the results, and add it to the report", self._keep
        )
        choices = row(
            *(QLabel("Compare"), self.measure, QLabel("by"), self.by),
            *(QLabel("  One value for each"), self.replicate, QLabel("  Against"), self.reference),
        )
        for place, share in (1, 3), (3, 2), (5, 2), (7, 2):
            choices.setStretch(place, share)
        beside = column(
            self.table,
            self.caution,
            self.notes,
            row(self.check, self.keep, self.plot.save_button, None),
            None,
            margin=0,
        )
        self.setLayout(layout := column(choices, both := row(self.plot, beside)))
        layout.setStretch(1, 1)
        both.setStretch(0, 3)
        both.setStretch(1, 2)
        study.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        study = self._state.findings.study if self._state.findings else None
        if study is None or study is self._study or not self.isVisible():
            return
        self._study = study
        self._listing.submit(lambda: list(measures_of(study.named, study)), self._offer, self._refuse)

    def _offer(self, measures: list[str]) -> None:
        """At first, the comparison that was last kept, or else the share of the last class."""
        assert self._study
        study, is_first = self._study, self.measure.value not in measures
        shares = [f"{each.name}_share" for each in study.named.classes if not each.background]
        usual = study.questions[-1] if study.questions else Question(shares[-1] if shares else "", "")
        conditions = {name: name for name in study.conditions}
        self.measure.offer({name: name.replace("_", " ") for name in measures}, usual.measure if is_first else None)
        self.by.offer(conditions, usual.by if is_first else None)
        self.replicate.offer({"": "image"} | conditions, usual.replicate if is_first else None)
        self._compare(reference=usual.reference if is_first else None)

    def _compare(self, _: str = "", reference: str | None = None) -> None:
        if (study := self._study) is None or not study.conditions:
            return
        reference = self.reference.value if reference is None else reference
        known = reference in study.groups(self.by.value)
        question = Question(self.measure.value, self.by.value, self.replicate.value, reference if known else "")
        self._comparing.submit(lambda: compare(study, question), self._show, self._refuse)

    def _show(self, found: Comparison) -> None:
        self.found, (header, *rows) = found, comparison_cells(found)
        self.reference.offer({group.name: group.name for group in found.groups}, found.question.reference)
        self.table.fill(header, rows)
        fit_height(self.table, len(rows))
        self.plot.draw(lambda: comparison_figure(found))
        self.caution.say(found.caution)
        self.notes.say(" ".join(found.notes))
        self._enable()

    def _refuse(self, problem: str) -> None:
        self.found = None
        self.plot.say(problem)
        for note in (self.caution, self.notes):
            note.say("")
        self._enable()

    def _enable(self) -> None:
        self.table.setVisible(self.found is not None)
        self.keep.setEnabled(self.found is not None)
        self.check.setVisible(bool(self.found and self.found.is_share))

    def _keep(self) -> None:
        if self._study is None or self.found is None:
            return
        folder, question = self._study.folder, self.found.question

        def done(_: Comparison) -> None:
            self._workspace.said.emit(f"Saved {COMPARISON} and its figure in {folder.name}. The report will have it.")
            self._state.reload()

        self._tasks.run(f"Writing {COMPARISON}", lambda: write_comparison(folder, question, save_comparison), done)
