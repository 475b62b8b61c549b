"""The grid that the loss and confusion matrices share: actions down the side, true classes along the top."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QDialog, QHeaderView, QLabel, QTableView, QWidget

from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.project.document import Category
from bayesbrush_app.gui.widgets.basic import (
    MOST_ROWS_SHOWN,
    bold_font,
    button,
    column,
    compact,
    fit_height,
    row,
    swatch,
    tip,
)
from bayesbrush_app.wording import explained

Index = QModelIndex | QPersistentModelIndex
Heading = Category | str

_SWATCH = 12  # pixels
_PADDING = 12  # beside a heading's text, and again beside its swatch
_CELL_PADDING = 9
_WIDEST_CELL = "99.9%"
_MOST_COMPARED = 400  # cells; past this it is quicker to redraw all that are in view
_ROLE = Qt.ItemDataRole


@dataclass(frozen=True)
class Cell:
    text: str = ""
    hint: str = ""
    shade: QColor | None = None
    editable: bool = False
    bold: bool = False
    faint: bool = False


_CELL_DATA: dict[int, Callable[[Cell], object]] = {
    _ROLE.DisplayRole: lambda cell: cell.text,
    _ROLE.EditRole: lambda cell: cell.text,
    _ROLE.BackgroundRole: lambda cell: cell.shade,
    _ROLE.ForegroundRole: lambda cell: QColor("#909090") if cell.faint else None,
    _ROLE.FontRole: lambda cell: bold_font() if cell.bold else None,
    _ROLE.ToolTipRole: lambda cell: tip(cell.hint) if cell.hint else None,
    _ROLE.TextAlignmentRole: lambda cell: Qt.AlignmentFlag.AlignCenter,
}


def shade(colour: str, strength: float) -> QColor:
    """Translucent, so that it suits a light or a dark theme."""
    tint = QColor(colour)
    tint.setAlpha(round(150 * min(max(strength, 0), 1)))
    return tint


def _name(heading: Heading) -> str:
    return heading if isinstance(heading, str) else heading.name


def _on_two_lines(name: str) -> str:
    """Broken at the space nearest its middle."""
    spaces = [place for place, letter in enumerate(name) if letter == " "]
    if not spaces:
        return name
    cut = min(spaces, key=lambda place: abs(2 * place - len(name)))
    return f"{name[:cut]}\n{name[cut + 1 :]}"


def _numbered(headings: list[Heading], with_names: bool) -> list[str]:
    titles = []
    for number, heading in enumerate(headings, 1):
        if isinstance(heading, Category) and heading.id in CLASS_IDS:
            titles.append(f"{number}  {heading.name}" if with_names and heading.name != str(number) else str(number))
        else:
            titles.append(_name(heading))
    return titles


def _widths(metrics: QFontMetrics, headings: list[Heading], titles: list[str]) -> list[int]:
    """In pixels, of each heading with its swatch."""
    return [
        metrics.size(0, title).width() + _PADDING + (_SWATCH + _PADDING if isinstance(heading, Category) else 0)
        for heading, title in zip(headings, titles, strict=True)
    ]


class MatrixModel(QAbstractTableModel):
    def __init__(self, parent: QWidget, edited: Callable[[int, int, str], None] | None) -> None:
        super().__init__(parent)
        self._edited = edited
        self.rows: list[Heading] = []
        self.columns: list[Heading] = []
        self.titles: dict[Qt.Orientation, list[str]] = {}  # the headings, as the view has room to write them
        self.cell: Callable[[int, int], Cell] = lambda row, column: Cell()
        self._drawn: dict[tuple[int, int], Cell] = {}  # Qt asks for each cell many times, once for each role

    def show(self, rows: list[Heading], columns: list[Heading], cell: Callable[[int, int], Cell]) -> None:
        if (rows, columns) != (self.rows, self.columns):
            self.beginResetModel()
            self.rows, self.columns, self.cell = rows, columns, cell
            self._drawn, self.titles = {}, {}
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
        return len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        headings = self.columns if orientation == Qt.Orientation.Horizontal else self.rows
        if section >= len(headings):
            return None
        heading = headings[section]
        if role == _ROLE.DisplayRole:
            return self.titles[orientation][section] if self.titles else _name(heading)
        if isinstance(heading, Category) and role == _ROLE.DecorationRole:
            return swatch(heading.colour).pixmap(_SWATCH)
        if isinstance(heading, Category) and role == _ROLE.ToolTipRole:
            return tip(explained(heading))
        return None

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
    """Where the classes' names do not fit above the columns, they are numbered, and the rows give the names."""

    def __init__(self, name: str, edited: Callable[[int, int, str], None] | None = None) -> None:
        super().__init__()
        self.cells, self._edited = MatrixModel(self, edited), edited
        self.setModel(self.cells)
        compact(self, name)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.verticalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self._corner = QLabel("I decide…", self, indent=4)
        self._laid_out: object = None
        self.enlarged: Matrix | None = None
        self.enlarge = button("Show all", "Open the whole table in a window of its own", self._enlarge)
        self.enlarge.setAutoRaise(True)
        self.enlarge.setFixedHeight(self.fontMetrics().height() + 2)
        self.enlarge.hide()
        title = self.column_title = QLabel("If it really is…")
        title.setMinimumHeight(self.enlarge.maximumHeight())  # the table stays still as the button comes and goes
        # The caption must ask for no width of its own, or the table's layout and the panel's would chase each other.
        title.setMinimumWidth(1)
        self.caption = row(None, title, None, self.enlarge)

    def display(self, rows: list[Heading], columns: list[Heading], cell: Callable[[int, int], Cell]) -> None:
        self.cells.show(rows, columns, cell)
        self._lay_out()
        if self.enlarged:
            self.enlarged.display(rows, columns, cell)

    def _lay_out(self) -> None:
        rows, columns, metrics = self.cells.rows, self.cells.columns, self.fontMetrics()
        if (key := (rows, columns, self.width())) == self._laid_out:
            return
        self._laid_out = key
        width = self.maximumViewportSize().width() + self.verticalHeader().width()
        if len(rows) > MOST_ROWS_SHOWN:
            width -= self.verticalScrollBar().sizeHint().width()
        least = metrics.horizontalAdvance(_WIDEST_CELL) + _CELL_PADDING

        def measure(row_titles: list[str], column_titles: list[str]) -> tuple[int, list[int]]:
            side = max([self._corner.sizeHint().width() + 8, *_widths(metrics, rows, row_titles)])
            return min(side, width * 11 // 20), [max(each, least) for each in _widths(metrics, columns, column_titles)]

        row_titles = list(map(_name, rows))
        for column_titles in list(map(_name, columns)), [_on_two_lines(_name(heading)) for heading in columns]:
            side, widths = measure(row_titles, column_titles)
            if side + sum(widths) <= width:
                break
        else:
            numbered = _numbered(rows, with_names=True), _numbered(columns, with_names=False)
            if sum(measure(*numbered)[1]) < sum(widths):
                row_titles, column_titles = numbered
                side, widths = measure(*numbered)
        self.cells.titles = {Qt.Orientation.Vertical: row_titles, Qt.Orientation.Horizontal: column_titles}
        lines = 2 if any("\n" in title for title in column_titles) else 1
        self.horizontalHeader().setFixedHeight(lines * metrics.lineSpacing() + 6)
        self.verticalHeader().setFixedWidth(side)
        if self.enlarge.parent():  # in a window of its own, it fills that
            fit_height(self, len(rows), scrolls_across=side + sum(widths) > width)
        spare = max(width - side - sum(widths), 0) // max(len(widths), 1)
        for place, needed in enumerate(widths):
            self.setColumnWidth(place, needed + spare)
        self.updateGeometries()
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.viewport().update()

    def _enlarge(self) -> None:
        if self.enlarged is None:
            self.enlarged = Matrix(self.accessibleName(), self._edited)
            self.enlarged.clicked.connect(self.clicked)
            self.enlarged.caption.removeWidget(self.enlarged.enlarge)
            dialog = QDialog(self)
            dialog.setWindowTitle(self.accessibleName())
            dialog.setLayout(column(self.enlarged.caption, self.enlarged))
            dialog.resize(self.window().size() * 0.9)
            self.enlarged.display(self.cells.rows, self.cells.columns, self.cells.cell)
        self.enlarged.window().show()
        self.enlarged.window().raise_()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._lay_out()

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 40)

    def updateGeometries(self) -> None:
        super().updateGeometries()
        if hasattr(self, "caption"):
            self._corner.setGeometry(1, 1, self.verticalHeader().width(), self.horizontalHeader().height())
            self._corner.setVisible(self.cells.columnCount() > 0)
            self.caption.setContentsMargins(self.verticalHeader().width(), 0, 0, 0)
            scrolls = self.horizontalScrollBar().maximum() or self.verticalScrollBar().maximum()
            self.enlarge.setVisible(bool(scrolls and self.enlarge.parent()))  # with no parent it would be a window

    def event(self, event: QEvent) -> bool:
        # Digits and the decimal point start an edit here, though elsewhere they are shortcuts.
        overriding = event.type() == QEvent.Type.ShortcutOverride and self._edited
        if overriding and isinstance(event, QKeyEvent) and event.text() and event.text() in "0123456789.,-":
            event.accept()
            return True
        return super().event(event)
