"""The table of objects. It reads only the cells in view, and sorts on a worker, so a million rows stay fluid."""

import math
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtWidgets import QAbstractItemView, QTableView

from bayesbrush._util.arrays import Array
from bayesbrush.measure.objects.table import Objects
from bayesbrush_app.gui.state.objects import ObjectEditor
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import RIGHT, compact
from bayesbrush_app.gui.widgets.keys import on_delete
from bayesbrush_app.wording import number

Index = QModelIndex | QPersistentModelIndex

_REGION, _CLASS = "region", "id"
_TITLES = {"object": "#", _CLASS: "Class", "x": "x", "y": "y", "z": "z"}
_ROWS_MEASURED = 20  # for the width of a column
_MOST_STRETCHES_SHOWN = 2000  # of selected rows; Qt slows with more


def _values(objects: Objects, name: str, rows: Array) -> Array:
    return objects.row_regions[rows] if name == _REGION else objects.column(name, objects.row_numbers[rows])


class ObjectRows(QAbstractTableModel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.objects: Objects | None = None
        self.names: list[str] = []  # of the columns
        self.order: Array = np.empty(0, int)  # the row of `objects` in each place

    def show(self, objects: Objects | None, order: Array) -> None:
        self.beginResetModel()
        self.objects, self.order, self.names = objects, order, [] if objects is None else _shown_columns(objects)
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.names)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole or orientation != Qt.Orientation.Horizontal or self.objects is None:
            return None
        name = self.names[section]
        title = _TITLES.get(name) or name[0].upper() + name[1:].replace("_", " ")
        unit = "" if name == _REGION else self.objects.columns[name].unit
        return f"{title} ({unit})" if unit else title

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return RIGHT
        if role != Qt.ItemDataRole.DisplayRole or self.objects is None:
            return None
        name = self.names[index.column()]
        value = _values(self.objects, name, self.order[[index.row()]]).item()
        if name == _REGION:
            return self.objects.region_names[value]
        if name == _CLASS:
            category = self._workspace.project.categories.get(value)
            return category.name if category else ""
        if names := self.objects.columns[name].names:
            return names[value]
        if isinstance(value, bool):
            return "yes" if value else ""
        return f"{value:,}" if isinstance(value, int) else "" if math.isnan(value) else number(value)


def _shown_columns(objects: Objects) -> list[str]:
    """Size and shape come first, and what would only repeat itself is left out."""
    names = ["object", objects.size_name]
    kinds = ["kind", "kind_posterior"]
    if objects.has_kinds:
        names += kinds
    if objects.region_names:
        names.append(_REGION)
    if len(objects.settings.class_ids) > 1:
        names.append(_CLASS)
    left_out = {*names, *kinds, _CLASS, *(() if objects.stack.pixel_size else ("pixels",))}
    rest = [name for name in objects.columns if name not in left_out]
    return names + sorted(rest, key=lambda name: name in ("pixels", "x", "y", "z"))


class ObjectTable(QTableView):
    def __init__(self, workspace: Workspace, editor: ObjectEditor) -> None:
        super().__init__()
        self._editor, self._sorting = editor, workspace.workers.lane()
        self.rows = ObjectRows(workspace)
        self._sorted_by, self._descending = "object", False
        self._syncing = False
        compact(self, "Objects")
        self.setModel(self.rows)
        self.setShowGrid(False)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        # Sharing the table's selection, the header would ask of every row whether its column is selected.
        header.setSelectionModel(QItemSelectionModel(self.rows, self))
        header.setResizeContentsPrecision(_ROWS_MEASURED)
        header.setSortIndicatorShown(True)
        header.sectionPressed.disconnect()
        header.sectionEntered.disconnect()
        header.sectionClicked.connect(self._sort_by)
        self.selectionModel().selectionChanged.connect(self._rows_chosen)
        on_delete(self, editor.delete)
        editor.changed.connect(self._refresh)
        editor.selected.connect(self._show_selection)

    def _refresh(self) -> None:
        if self._editor.objects is not self.rows.objects:
            self._sort()

    def _sort_by(self, section: int) -> None:
        name = self.rows.names[section]
        self._sorted_by, self._descending = name, name == self._sorted_by and not self._descending
        self._sort()

    def _sort(self) -> None:
        objects = self._editor.objects
        if objects is None:
            self._sorting.cancel()
            self.rows.show(None, np.empty(0, int))
            return
        if self._sorted_by not in _shown_columns(objects):
            self._sorted_by, self._descending = "object", False
        name, descending = self._sorted_by, self._descending

        def work() -> Array:
            values = _values(objects, name, np.arange(len(objects.row_numbers))).astype(np.float64)
            return np.argsort(-values if descending else values, kind="stable")

        self._sorting.submit(work, lambda order: self._show(objects, order))

    def _show(self, objects: Objects, order: Array) -> None:
        names, across = self.rows.names, self.horizontalScrollBar().value()
        self.rows.show(objects, order)
        direction = Qt.SortOrder.DescendingOrder if self._descending else Qt.SortOrder.AscendingOrder
        self.horizontalHeader().setSortIndicator(self.rows.names.index(self._sorted_by), direction)
        if self.rows.names != names:
            self.resizeColumnsToContents()
            self.setColumnWidth(0, self.fontMetrics().horizontalAdvance(f"{max(len(objects), 999):,}00"))
        self.horizontalScrollBar().setValue(across)
        self._show_selection()

    def _rows_chosen(self) -> None:
        if self._syncing or (objects := self.rows.objects) is None or objects is not self._editor.objects:
            return
        chosen = self.selectionModel().selection()
        stretches = [self.rows.order[chosen.at(n).top() : chosen.at(n).bottom() + 1] for n in range(chosen.count())]
        self._syncing = True
        self._editor.select(objects.row_numbers[np.concatenate([np.empty(0, int), *stretches])], reveal=True)
        self._syncing = False

    def _show_selection(self) -> None:
        if self._syncing or (objects := self.rows.objects) is None or objects is not self._editor.objects:
            return
        is_selected = np.zeros(len(objects) + 1, bool)
        is_selected[self._editor.selection] = True
        in_place = is_selected[objects.row_numbers][self.rows.order]
        stretches = np.flatnonzero(np.diff(in_place, prepend=False, append=False)).reshape(-1, 2)
        selection, last = QItemSelection(), len(self.rows.names) - 1
        for start, stop in stretches[:_MOST_STRETCHES_SHOWN].tolist():
            selection.select(self.rows.index(start, 0), self.rows.index(stop - 1, last))
        self._syncing = True
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._syncing = False
        if len(stretches):
            first = self.rows.index(int(stretches[0, 0]), max(self.columnAt(0), 0))
            self.selectionModel().setCurrentIndex(first, QItemSelectionModel.SelectionFlag.NoUpdate)
            self.scrollTo(first)
