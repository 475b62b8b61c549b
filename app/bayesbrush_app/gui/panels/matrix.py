"""The grid that the loss and confusion matrices share: actions down the side, true classes along the top."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QHeaderView, QLabel, QTableView, QWidget

from bayesbrush.project.document import Category
from bayesbrush_app.gui.widgets.basic import compact, row, swatch, tip

Index = QModelIndex | QPersistentModelIndex
Heading = Category | str

_WIDEST_HEADING = 120
_MOST_COMPARED = 400  # cells; past this it is quicker to redraw all that are in view
_ROLE = Qt.ItemDataRole


@dataclass(frozen=True)
class Cell:
    text: str = ""
    hint: str = ""
    shade: QColor | None = None
    editable: bool = False


_CELL_DATA: dict[int, Callable[[Cell], object]] = {
    _ROLE.DisplayRole: lambda cell: cell.text,
    _ROLE.EditRole: lambda cell: cell.text,
    _ROLE.BackgroundRole: lambda cell: cell.shade,
    _ROLE.ToolTipRole: lambda cell: tip(cell.hint) if cell.hint else None,
    _ROLE.TextAlignmentRole: lambda cell: Qt.AlignmentFlag.AlignCenter,
}


def shade(colour: str, strength: float) -> QColor:
    """Translucent, so that it suits a light or a dark theme."""
    tint = QColor(colour)
    tint.setAlpha(round(150 * min(max(strength, 0), 1)))
    return tint


class MatrixModel(QAbstractTableModel):
    def __init__(self, parent: QWidget, edited: Callable[[int, int, str], None] | None) -> None:
        super().__init__(parent)
        self._edited = edited
        self._rows: list[Heading] = []
        self._columns: list[Heading] = []
        self.cell: Callable[[int, int], Cell] = lambda row, column: Cell()
        self._drawn: dict[tuple[int, int], Cell] = {}  # Qt asks for each cell many times, once for each role

    def show(self, rows: list[Heading], columns: list[Heading], cell: Callable[[int, int], Cell]) -> None:
        if (rows, columns) != (self._rows, self._columns):
            self.beginResetModel()
            self._rows, self._columns, self.cell = rows, columns, cell
            self._drawn = {}
            self.endResetModel()
            return
        self.cell, drawn, self._drawn = cell, self._drawn, {}
        if len(drawn) > _MOST_COMPARED:
            self.dataChanged.emit(self.index(0, 0), self.index(len(rows) - 1, len(columns) - 1))
            return
        for place, old in drawn.items():
            if self._cell(*place) != old:
                self.dataChanged.emit(self.index(*place), self.index(*place))

    def _cell(self, row: int, column: int) -> Cell:
        if (row, column) not in self._drawn:
            self._drawn[row, column] = self.cell(row, column)
        return self._drawn[row, column]

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self._rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self._columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        headings = self._columns if orientation == Qt.Orientation.Horizontal else self._rows
        if section >= len(headings):
            return None
        heading = headings[section]
        name = heading if isinstance(heading, str) else heading.name
        if role == _ROLE.DecorationRole and isinstance(heading, Category):
            return swatch(heading.colour).pixmap(12)
        return name if role == _ROLE.DisplayRole else tip(name) if role == _ROLE.ToolTipRole else None

    def data(self, index: Index, role: int = 0) -> Any:
        read = _CELL_DATA.get(role)
        return read(self._cell(index.row(), index.column())) if read else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        editable = self._edited and index.isValid() and self._cell(index.row(), index.column()).editable
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable if editable else super().flags(index)

    def setData(self, index: Index, value: Any, role: int = 0) -> bool:
        if self._edited and value != self.data(index, _ROLE.EditRole):
            self._edited(index.row(), index.column(), str(value))
        return True


class Matrix(QTableView):
    def __init__(self, name: str, edited: Callable[[int, int, str], None] | None = None) -> None:
        super().__init__()
        self.cells, self._editable = MatrixModel(self, edited), edited is not None
        self.setModel(self.cells)
        compact(self, name)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setMinimumSectionSize(self.fontMetrics().horizontalAdvance("100.0%") + 10)
        self.verticalHeader().setMaximumWidth(_WIDEST_HEADING)
        self._corner = QLabel(" and I decide…", self)
        self.verticalHeader().setMinimumWidth(self._corner.sizeHint().width() + 4)
        self.caption = row(None, QLabel("If it really is…"), None)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 80)

    def updateGeometries(self) -> None:
        super().updateGeometries()
        if hasattr(self, "_corner"):
            self._corner.setGeometry(1, 1, self.verticalHeader().width(), self.horizontalHeader().height())
            self._corner.setVisible(self.cells.columnCount() > 0)
            self.caption.setContentsMargins(self.verticalHeader().width(), 0, 0, 0)

    def event(self, event: QEvent) -> bool:
        # Digits and the decimal point start an edit here, though elsewhere they are shortcuts.
        overriding = event.type() == QEvent.Type.ShortcutOverride and self._editable
        if overriding and isinstance(event, QKeyEvent) and event.text() and event.text() in "0123456789.,-":
            event.accept()
            return True
        return super().event(event)
