"""Each image's conditions: typed here, read from a table, or taken from the files' names."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QTableView, QWidget

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable
from bayesbrush.batch.study import Study
from bayesbrush.io.tables.design import Conditions, Design, read_design
from bayesbrush_app.gui.state.study import StudyState
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Note, button, column, compact, row
from bayesbrush_app.gui.widgets.keys import on_delete

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_TOP = QModelIndex()
_HOW = "Type each image's group. What you type goes into every selected cell. No image is classified again."
_PATTERN = (
    "Put each column in braces, and * for any other part. {group}_{plant}_* reads control_3_leaf1.jpg, and {group}/* "
    "takes the group from the folder's name."
)


class ConditionTable(QAbstractTableModel):
    typed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.names: list[str] = []
        self.columns: list[str] = []
        self.conditions: list[Conditions] = []

    def show(self, names: list[str], columns: list[str], conditions: list[Conditions]) -> None:
        is_reshaped = (names, columns) != (self.names, self.columns)
        if is_reshaped:
            self.beginResetModel()
        changed = [
            place for place, pair in enumerate(zip(conditions, self.conditions, strict=False)) if pair[0] != pair[1]
        ]
        self.names, self.columns, self.conditions = names, columns, conditions
        if is_reshaped:
            self.endResetModel()
        elif changed:
            self.dataChanged.emit(self.index(changed[0], 1), self.index(changed[-1], len(columns)))

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.names)

    def columnCount(self, parent: Index = _TOP) -> int:
        return 1 + len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        return (
            ["image", *self.columns][section]
            if orientation == Qt.Orientation.Horizontal and role == Role.DisplayRole
            else None
        )

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role not in (Role.DisplayRole, Role.EditRole):
            return None
        return (
            self.conditions[index.row()].get(self.columns[index.column() - 1], "")
            if index.column()
            else self.names[index.row()]
        )

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable if index.column() else super().flags(index)

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        self.typed.emit(str(value))
        return True


class GroupsPage(QWidget):
    def __init__(self, study: StudyState, tasks: Tasks) -> None:
        super().__init__()
        self._study, self._tasks = study, tasks
        self.model, self.table, self.notes = ConditionTable(self), QTableView(), Note(warning=True)
        compact(self.table, "Each image's conditions")
        self.table.setModel(self.model)
        self.table.verticalHeader().hide()
        self.table.horizontalHeader().setResizeContentsPrecision(50)
        self.model.typed.connect(self._fill)
        self.model.modelReset.connect(lambda: self.table.resizeColumnToContents(0))
        on_delete(self.table, lambda: self._fill(""))
        self.add = button("Add a column…", "Such as plant or day", self._add_column, "plus")
        self.from_names = button("From the names…", "Read the conditions from file and folder names", self._ask_pattern)
        self.from_table = button("From a table…", "A column “image”, and one for each condition", self._ask_table)
        self.setLayout(
            column(top := row(self.add, self.from_names, self.from_table, Note(_HOW)), self.notes, self.table)
        )
        top.setStretch(3, 1)
        study.changed.connect(self._refresh)

    def _refresh(self) -> None:
        if (findings := self._study.findings) is None or self._study.is_redesigning:
            return
        study = findings.study
        blank = [name for name in self.model.columns if not any(each.get(name) for each in self.model.conditions)]
        columns = list(
            dict.fromkeys([*study.conditions, *(name for name in blank if not study.conditions or name != "group")])
        )
        self.model.show(
            [row.name for row in study.rows], columns or ["group"], [dict(row.conditions) for row in study.rows]
        )
        self.notes.say(" ".join(study.design_notes))

    def _fill(self, text: str) -> None:
        model, findings = self.model, self._study.findings
        conditions = [dict(each) for each in model.conditions]
        for index in (
            index for index in (*self.table.selectedIndexes(), self.table.currentIndex()) if index.column() > 0
        ):
            conditions[index.row()][model.columns[index.column() - 1]] = text.strip()
        if findings and conditions != model.conditions:
            model.show(model.names, model.columns, conditions)
            self._study.redesign(_typed_design(findings.study, model.columns, conditions))

    def _add_column(self) -> None:
        name, model = QLineEdit(placeholderText="such as plant"), self.model

        def apply() -> str:
            if comparable(name.text()) in ("", "image", *map(comparable, model.columns)):
                return "Give the column a name that no other has."
            model.show(model.names, [*model.columns, name.text().strip()], model.conditions)
            return ""

        dialogs.fill_in(self, "Add a column", "A column that stays empty is not kept.", [("Name", name)], apply)

    def _ask_pattern(self) -> None:
        findings = self._study.findings
        pattern = QLineEdit(findings.study.design.pattern if findings else "", placeholderText="{group}_{plant}_*")

        def apply() -> str:
            try:
                self._replace(Design(pattern.text().strip() or "*"))
            except BayesBrushError as error:
                return str(error)
            return ""

        dialogs.fill_in(self, "Conditions from names", _PATTERN, [("Pattern", pattern)], apply)

    def _ask_table(self) -> None:
        for path in dialogs.ask_files(self, "A table of images and their conditions", dialogs.TABLES, several=False):
            self._tasks.run(f"Reading {path.name}", lambda path=path: Design(rows=read_design(path)), self._replace)  # type: ignore[misc]

    def _replace(self, design: Design) -> None:
        findings = self._study.findings
        if not (findings and findings.study.design.rows) or dialogs.choose(
            self, "This replaces the conditions that are there.", "Replace them"
        ):
            self._study.redesign(design)


def _typed_design(study: Study, columns: list[str], conditions: list[Conditions]) -> Design:
    """The pattern stays, for images that join the study later."""
    used = [name for name in columns if any(each.get(name) for each in conditions)]
    names = (f"{study.root.name}/{row.name}" for row in study.rows)
    rows = tuple((name, {key: each.get(key, "") for key in used}) for name, each in zip(names, conditions, strict=True))
    return Design(study.design.pattern, rows if used else ())
