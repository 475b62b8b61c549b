"""The results of a run: thumbnails with the least trustworthy first, and one table."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QModelIndex, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QAbstractItemView, QLabel, QPlainTextEdit, QTableView, QTabWidget, QWidget

from bayesbrush.batch.study import Row
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.project.document import Project
from bayesbrush_app.gui.commands.exporting import Exporting
from bayesbrush_app.gui.state.study import Findings, StudyState
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.study.cards import Cards, card_view
from bayesbrush_app.gui.study.comparing import ComparePage
from bayesbrush_app.gui.study.groups import GroupsPage
from bayesbrush_app.gui.study.table import SummaryTable
from bayesbrush_app.gui.widgets.basic import Note, button, column, compact, row, swatch, tip

_MOST_IN_LEGEND = 10
_WIDEST_COLUMN = 20  # in line heights


class Sheet(QWidget):
    left = Signal()  # an image was opened for painting
    check_wanted = Signal(str)  # within the groups of this column, if one is named

    def __init__(self, workspace: Workspace, study: StudyState, tasks: Tasks, exporting: Exporting) -> None:
        super().__init__()
        self._study, self._exporting = study, exporting
        self.cards, self.summary = Cards(workspace.workers), SummaryTable(self)
        self.thumbnails, self.table = card_view(self.cards), QTableView()
        self.heading, self.failures = Note(), Note(warning=True)
        self._notes, self._legend = QPlainTextEdit(readOnly=True), QWidget()
        self._legend.setLayout(row())
        compact(self.table, "A row for each image")
        self.table.setModel(self.summary)
        self.table.verticalHeader().hide()
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.horizontalHeader().setResizeContentsPrecision(50)
        self.table.horizontalHeader().setMaximumSectionSize(_WIDEST_COLUMN * self.fontMetrics().height())
        self.table.setSortingEnabled(True)
        self.table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.groups, self.comparing = GroupsPage(study, tasks), ComparePage(workspace, study, tasks)
        self.comparing.check_wanted.connect(self.check_wanted)
        self.tabs = QTabWidget()
        for page, title in (
            (self.thumbnails, "Least trustworthy first"),
            (self.table, "Table"),
            (self.groups, "Groups"),
            (self.comparing, "Compare"),
            (self._notes, "Notes"),
        ):
            self.tabs.addTab(page, title)
        self.tabs.setCornerWidget(self._legend)
        self.check = button("Check the study", "Answer random points, for each class's share with an interval")
        self.check.clicked.connect(lambda: self.check_wanted.emit(""))
        self.export = button("Export the table…", "As it is sorted here", self._export)
        folder = button("Open the folder", "Show the maps and tables", self._open_folder)
        self.setLayout(
            layout := column(top := row(self.heading, self.check, self.export, folder), self.failures, self.tabs)
        )
        top.setStretch(0, 1)
        layout.setStretch(2, 1)
        self.thumbnails.clicked.connect(partial(self._visit, lambda place: self.cards.rows[place]))
        self.thumbnails.activated.connect(partial(self._visit, lambda place: self.cards.rows[place]))
        self.table.activated.connect(partial(self._visit, lambda place: self.summary.lines[place][0]))
        study.changed.connect(self._refresh)

    def _refresh(self) -> None:
        if (findings := self._study.findings) is None:
            return
        summary, header = findings.summary, self.table.horizontalHeader()
        self.cards.show(findings.ranked)
        self.summary.show(findings.study.rows, findings.table)
        self.summary.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        self.table.resizeColumnsToContents()
        self.heading.say(_heading(findings))
        failures, notes = (summary.failures, summary.brief_notes()) if summary else ([], [])
        self.failures.say(" ".join([*failures[:2], *(["The rest are under Notes."] if failures[2:] else [])]))
        self._notes.setPlainText("\n".join([*failures, *notes]))
        self.tabs.setTabVisible(self.tabs.indexOf(self._notes), bool(failures or notes))
        self.tabs.setTabVisible(self.tabs.indexOf(self.comparing), bool(findings.study.conditions))
        self._show_legend(findings.project)

    def _show_legend(self, project: Project) -> None:
        for old in self._legend.findChildren(QLabel):
            old.deleteLater()
        layout = self._legend.layout()
        assert layout
        for action_id in project.loss.action_ids[:_MOST_IN_LEGEND]:
            action, mark = project.categories[action_id], QLabel()
            mark.setPixmap(swatch(action.colour).pixmap(self.fontMetrics().height()))
            name = QLabel(self.fontMetrics().elidedText(action.name, Qt.TextElideMode.ElideRight, 90) + "  ")
            name.setTextFormat(Qt.TextFormat.PlainText)
            name.setToolTip(tip(action.name))
            layout.addWidget(mark)
            layout.addWidget(name)

    def _visit(self, row_at: Callable[[int], Row], index: QModelIndex) -> None:
        self._study.visit(row_at(index.row()), self.left.emit)

    def _export(self) -> None:
        table = [self.summary.header, *(cells for _, cells in self.summary.lines)]
        self._exporting.write("summary", (".csv",), lambda path: write_csv(path, table))

    def _open_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._study.output)))


def _heading(findings: Findings) -> str:
    done = f"{findings.summary.sentence()} " if findings.summary else ""
    return f"{done}The results are in {findings.study.folder}. Click an image to paint it."
