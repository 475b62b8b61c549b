"""How the objects' sizes are spread, with the classes stacked."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from bayesbrush._util.arrays import Array
from bayesbrush.measure.objects.table import Objects
from bayesbrush.tables.populations import PERCENTILES, Sizes, bin_edges
from bayesbrush_app.gui.state.objects import ObjectEditor
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.wording import number

_FEWEST_BARS = 12
_MARGIN = 4


class Bars(NamedTuple):
    edges: Array  # (bars + 1,)
    counts: dict[int, Array]  # (bars,) by class id
    title: str
    median: str


def bars_of(objects: Objects) -> Bars:
    """The bins of histogram.csv."""
    classes = [sizes for sizes in (Sizes.of(objects, class_id) for class_id in objects.counts) if sizes.count]
    first, last = (
        min(each.first_bin for each in classes),
        max(each.first_bin + len(each.bin_counts) for each in classes),
    )
    spare = max(_FEWEST_BARS - (last - first), 0) // 2
    first, last = first - spare, last + spare
    counts = {
        each.class_id: np.pad(each.bin_counts, (each.first_bin - first, last - each.first_bin - len(each.bin_counts)))
        for each in classes
    }
    median = "D50: " + ", ".join(number(each.by_number[PERCENTILES.index(50)]) for each in classes)
    return Bars(bin_edges(first, last), counts, f"Diameter ({objects.stack.unit}), log scale", median)


class SizeHistogram(QWidget):
    def __init__(self, workspace: Workspace, editor: ObjectEditor) -> None:
        super().__init__()
        self._workspace, self._editor, self._lane = workspace, editor, workspace.workers.lane()
        self.bars: Bars | None = None
        self._objects: Objects | None = None
        self.setAccessibleName("Histogram of the objects' sizes")
        self.setMinimumSize(13 * self.fontMetrics().height(), 5 * self.fontMetrics().height())
        editor.changed.connect(self._refresh)
        editor.selected.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.bars is None:
            return
        (edges, counts, title, median), line = self.bars, self.fontMetrics().height()
        whole = QRectF(self.rect()).adjusted(_MARGIN, 0, -_MARGIN, 0)
        plot, tops = whole.adjusted(0, line + 2, 0, -2 * line - 2), np.cumsum(list(counts.values()), axis=0)
        width, scale = plot.width() / (len(edges) - 1), plot.height() / tops.max()
        categories, align = self._workspace.project.categories, Qt.AlignmentFlag
        with QPainter(self) as painter:
            for class_id, heights in reversed(list(zip(counts, tops * scale, strict=True))):
                colour = QColor(categories[class_id].colour if class_id in categories else "grey")
                for place, height in enumerate(heights.tolist()):
                    painter.fillRect(
                        QRectF(plot.left() + place * width, plot.bottom() - height, max(width - 1, 1), height), colour
                    )
            painter.drawLine(QLineF(plot.bottomLeft(), plot.bottomRight()))
            painter.drawText(whole, align.AlignTop | align.AlignLeft, f"Tallest bar: {tops.max():,}")
            painter.drawText(whole, align.AlignTop | align.AlignRight, median)
            painter.drawText(whole, align.AlignBottom | align.AlignHCenter, title)
            for end, side in ((edges[0], align.AlignLeft), (edges[-1], align.AlignRight)):
                painter.drawText(whole.adjusted(0, 0, 0, -line), align.AlignBottom | side, number(float(end)))
            if (objects := self._editor.objects) is not None and len(self._editor.selection) == 1:
                size = objects.column("diameter", self._editor.selection).item()
                x = plot.left() + width * float(np.interp(size, edges, np.arange(len(edges))))
                painter.setPen(QPen(self.palette().text().color(), 1.5, Qt.PenStyle.DashLine))
                painter.drawLine(QLineF(x, plot.top(), x, plot.bottom()))

    def _refresh(self) -> None:
        if (objects := self._editor.objects) is not self._objects:
            self._objects = objects
            self._lane.submit(lambda: bars_of(objects) if objects else None, self._show)
        self.update()

    def _show(self, bars: Bars | None) -> None:
        self.bars = bars
        self.update()
