"""summary.csv, sortable by any column."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt

from bayesbrush.batch.study import Row
from bayesbrush_app.gui.widgets.basic import RIGHT, tip
from bayesbrush_app.wording import number, percent

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_TOP = QModelIndex()


class SummaryTable(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.header: list[str] = []
        self.lines: list[tuple[Row, Sequence[Any]]] = []

    def show(self, rows: Sequence[Row], table: Sequence[Sequence[object]]) -> None:
        self.beginResetModel()
        self.header, self.lines = [str(name) for name in table[0]], list(zip(rows, table[1:], strict=True))
        self.endResetModel()

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.lines)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.header)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == Role.DisplayRole:
            return " ".join(self.header[section].rsplit("_", 1))
        return None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        value = self.lines[index.row()][1][index.column()]
        if isinstance(value, str):
            return {Role.DisplayRole: value, Role.ToolTipRole: tip(value)}.get(Role(role))
        if role == Role.TextAlignmentRole:
            return RIGHT
        if role != Role.DisplayRole:
            return None
        if self.header[index.column()].endswith(("_share", "_fraction")):
            return percent(value)
        return f"{value:,}" if isinstance(value, int) else number(value)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """Lines with no value come last, either way."""
        if 0 <= column < len(self.header):
            self.beginResetModel()
            known = [line for line in self.lines if line[1][column] is not None]
            known.sort(
                key=lambda line: (isinstance(line[1][column], str), line[1][column]),
                reverse=order == Qt.SortOrder.DescendingOrder,
            )
            self.lines = known + [line for line in self.lines if line[1][column] is None]
            self.endResetModel()
