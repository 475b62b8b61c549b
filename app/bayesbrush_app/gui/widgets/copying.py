"""Copying a whole table, with its headings, as a spreadsheet pastes it."""

import csv
import io

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QTableView, QToolTip

from bayesbrush.io.tables.grid import as_plain_text

_MOST_CELLS = 500_000


def offer_copying(table: QTableView) -> None:
    action = QAction("Copy the table", table)
    action.setShortcut(QKeySequence.StandardKey.Copy)
    action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
    action.triggered.connect(lambda: copy_table(table))
    table.addAction(action)
    table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)


def copy_table(table: QTableView) -> None:
    model = table.model()
    fields = [field for field in range(model.columnCount()) if not table.isColumnHidden(field)]
    if model.rowCount() * len(fields) > _MOST_CELLS:
        QToolTip.showText(table.mapToGlobal(table.rect().center()), "This is too long to copy. Export it instead.")
        return
    lines = [[model.headerData(field, Qt.Orientation.Horizontal) for field in fields]]
    lines += [[model.index(place, field).data() for field in fields] for place in range(model.rowCount())]
    if not table.verticalHeader().isHidden():
        names = ["", *(model.headerData(place, Qt.Orientation.Vertical) for place in range(model.rowCount()))]
        lines = [[name, *line] for name, line in zip(names, lines, strict=True)]
    text = io.StringIO()
    cells = ([_plain("" if cell is None else str(cell)) for cell in line] for line in lines)
    csv.writer(text, "excel-tab", lineterminator="\n").writerows(cells)
    QApplication.clipboard().setText(text.getvalue())


def _plain(cell: str) -> str:
    """A figure loses the marks that would make a spreadsheet take it for text."""
    figure = cell.removeprefix("≈").replace(",", "")
    try:
        float(figure)
    except ValueError:
        return as_plain_text(" ".join(cell.split()))
    return figure
