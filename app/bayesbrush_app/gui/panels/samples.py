"""Every sample as a row, and each class's mean and spread."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QLineEdit, QTableView, QWidget

from bayesbrush._util import typed_values
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import counted
from bayesbrush.data.samples import NO_IMAGE, Samples
from bayesbrush.project import edits
from bayesbrush.project.document import Category, Project
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import RIGHT, Listing, Note, button, column, compact, row, swatch
from bayesbrush_app.gui.widgets.keys import on_delete
from bayesbrush_app.wording import means_and_spreads

Index = QModelIndex | QPersistentModelIndex

_CLOSE_UP = 4.0
_PADDING = 10
_MOST_CHANNELS_IN_VIEW = 3
_LEADING = ("Class", "x", "y")


class SampleRows(QAbstractTableModel):
    """Cells are made only as they scroll into view."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.project, self.samples = Project(), Project().samples()

    def show(self, project: Project, samples: Samples) -> None:
        self.beginResetModel()
        self.project, self.samples = project, samples
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.samples)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(_LEADING) + int(self.samples.values.shape[1])

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return (*_LEADING, *(self.project.channels.names if self.project.channels else ()))[section]
        return None

    def data(self, index: Index, role: int = 0) -> Any:
        samples, place, field = self.samples, index.row(), index.column()
        category = self.project.categories[int(samples.class_ids[place])]
        if role == Qt.ItemDataRole.DecorationRole and field == 0:
            return swatch(category.colour).pixmap(12)
        if role == Qt.ItemDataRole.TextAlignmentRole and field:
            return RIGHT
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if field >= len(_LEADING):
            return f"{samples.values[place, field - len(_LEADING)]:.6g}"
        if field:
            return "" if samples.image_ids[place] == NO_IMAGE else str((samples.x, samples.y)[field - 1][place])
        return category.name


class SamplesPanel(QWidget):
    def __init__(self, workspace: Workspace, canvas: Canvas) -> None:
        super().__init__()
        self._workspace, self._canvas, self._lane = workspace, canvas, workspace.workers.lane()
        self._key: object = None
        self.rows, self.table = SampleRows(self), QTableView()
        self.table.setModel(self.rows)
        compact(self.table, "Samples")
        self.table.verticalHeader().hide()
        self.table.horizontalHeader().setMinimumSectionSize(20)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.selectionModel().currentRowChanged.connect(lambda index: self._find(index.row(), None))
        self.table.activated.connect(lambda index: self._find(index.row(), _CLOSE_UP))
        on_delete(self.table, self._delete)
        self.find_row = button(
            "",
            "Find this sample on the image (Enter)",
            lambda: self._find(self.table.currentIndex().row(), _CLOSE_UP),
            "crosshairs-gps",
        )
        self.delete = button("", "Delete the chosen samples (Delete)", self._delete, "trash-can-outline")
        self.typed, self.note, self.statistics = QLineEdit(), Note(), Listing("Mean and σ of each class")
        self.typed.setToolTip("Type a sample of the current class, with no position, and press Enter")
        self.typed.returnPressed.connect(self._add_typed)
        rows = column(self.table, row(self.typed, self.find_row, self.delete), self.note, margin=0)
        self.setLayout(column(both := row(rows, self.statistics)))
        both.setStretch(0, 1)
        workspace.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        project, analysis = self._workspace.project, self._workspace.analysis
        key = project.sample_sources, project.classes, project.channels
        if key == self._key or not self.isVisible():
            return
        self._key = key
        names = project.channels.names if project.channels else ()
        self.typed.setPlaceholderText(f"Add: {' '.join(names[:6])}")

        def work() -> tuple[Samples, dict[int, list[str]]]:
            found = analysis.samples()
            return found, {key: means_and_spreads(found.values[found.class_ids == key]) for key in found.classes}

        def done(result: tuple[Samples, dict[int, list[str]]]) -> None:
            self._list_samples(project, result[0])
            self._list_statistics(project, *result)

        self._lane.submit(work, done)

    def _list_samples(self, project: Project, samples: Samples) -> None:
        self.rows.show(project, samples)
        header, digit = self.table.horizontalHeader(), self.fontMetrics().horizontalAdvance("0")
        header.setDefaultSectionSize(digit * {1: 3, 2: 5}.get(samples.values.itemsize, 9) + _PADDING)
        for field, name in enumerate(project.channels.names if project.channels else (), len(_LEADING)):
            needed = self.fontMetrics().horizontalAdvance(name) + _PADDING
            self.table.setColumnWidth(field, max(needed, header.defaultSectionSize()))
        longest_side = max((max(entry.size) for entry in project.images), default=0)
        for field in (1, 2):
            self.table.setColumnWidth(field, digit * len(str(longest_side)) + _PADDING)
            self.table.setColumnHidden(field, not project.images)
        longest_name = max((self.fontMetrics().horizontalAdvance(each.name) for each in project.classes), default=0)
        self.table.setColumnWidth(0, min(longest_name + 3 * _PADDING, self.width() * 3 // 5))
        if not len(samples):
            self.note.say("Click or paint on the image to collect samples.")
        elif len(samples) < project.sample_counts.sum():
            self.note.say(f"{counted(len(samples), 'sample')}. A filled region gives only a scatter of its pixels.")
        else:
            self.note.say(f"{counted(len(samples), 'sample')}.")

    def _list_statistics(self, project: Project, samples: Samples, statistics: dict[int, list[str]]) -> None:
        names, counts = project.channels.names if project.channels else (), np.bincount(samples.class_ids)
        rows: list[Sequence[str | Category]] = [
            (project.categories[key], f"{counts[key]:,}", *cells) for key, cells in statistics.items()
        ]
        self.statistics.fill(("Mean ± σ", "n", *names), rows, stretch=len(names) <= _MOST_CHANNELS_IN_VIEW)

    def _find(self, place: int, zoom: float | None) -> None:
        samples = self.rows.samples
        if place >= 0 and samples.image_ids[place] != NO_IMAGE:
            self._canvas.point_out(
                int(samples.image_ids[place]), [(int(samples.x[place]), int(samples.y[place]))], zoom
            )

    def _delete(self) -> None:
        selection = self.table.selectionModel().selection()
        spans = [np.arange(span.top(), span.bottom() + 1) for span in map(selection.at, range(selection.count()))]
        if spans and not self._lane.busy:
            self._canvas.marks = []
            chosen, samples = np.concatenate(spans), self.rows.samples
            self._workspace.edit("deletion of samples", lambda project: edits.delete_samples(project, samples, chosen))

    def _add_typed(self) -> None:
        class_id = self._workspace.class_id

        def edit(project: Project) -> Project:
            values, channels = np.array([typed_values.numbers(self.typed.text())]), project.channels
            if class_id is None or channels is None:
                raise BayesBrushError("Add a class first.")
            if values.shape[1] != len(channels.names) or not np.isfinite(values).all():
                raise BayesBrushError(f"Type {counted(len(channels.names), 'number')}, one for each channel.")
            if channels.bits and (values.max() > channels.white or values.min() < channels.black):
                raise BayesBrushError(
                    f"Values in this {channels.depth} image run from {channels.black:g} to {channels.white:g}."
                )
            return edits.add_loose(project, Samples.without_position(values, np.array([class_id])))

        if problem := self._workspace.edit("typed sample", edit):
            self.note.say(problem)
        else:
            self.typed.clear()
