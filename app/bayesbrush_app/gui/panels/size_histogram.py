"""How the objects' sizes are spread, with the classes stacked."""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from bayesbrush._util.arrays import Array
from bayesbrush.measure.objects.table import Objects
from bayesbrush_app.gui.state.objects import ObjectEditor
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.wording import number

_FEWEST_BARS, _MOST_BARS = 6, 24
_WIDEST_LINEAR = 10  # the largest size over the median; past it, the scale is logarithmic
_MARGIN = 4


class Bars(NamedTuple):
    edges: Array  # (bars + 1,)
    counts: dict[int, Array]  # (bars,) by class id
    title: str


def bars_of(objects: Objects) -> Bars:
    sizes, class_ids = objects.column(objects.size_name), objects.column("id")
    count = min(max(math.isqrt(4 * len(sizes)), _FEWEST_BARS), _MOST_BARS)
    title = f"{objects.size_name.capitalize()} ({objects.columns[objects.size_name].unit})"
    if sizes.max() > _WIDEST_LINEAR * np.median(sizes):
        edges, title = np.geomspace(sizes.min(), sizes.max(), count + 1), f"{title}, log scale"
    else:
        edges = np.linspace(0, sizes.max(), count + 1)
    return Bars(
        edges, {counted: np.histogram(sizes[class_ids == counted], edges)[0] for counted in objects.counts}, title
    )


class SizeHistogram(QWidget):
    def __init__(self, workspace: Workspace, editor: ObjectEditor) -> None:
        super().__init__()
        self._workspace, self._editor, self._lane = workspace, editor, workspace.workers.lane()
        self.bars: Bars | None = None
        self._objects: Objects | None = None
        self.setAccessibleName("Histogram of the objects' sizes")
        self.setMinimumSize(9 * self.fontMetrics().height(), 5 * self.fontMetrics().height())
        editor.changed.connect(self._refresh)
        editor.selected.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.bars is None:
            return
        (edges, counts, title), line = self.bars, self.fontMetrics().height()
        whole = QRectF(self.rect()).adjusted(_MARGIN, 0, -_MARGIN, 0)
        plot, tops = whole.adjusted(0, line + 2, 0, -2 * line - 2), np.cumsum(list(counts.values()), axis=0)
        width, scale = plot.width() / (len(edges) - 1), plot.height() / tops.max()
        categories, align = self._workspace.project.categories, Qt.AlignmentFlag
        with QPainter(self) as painter:
            for class_id, heights in reversed(list(zip(counts, tops * scale, strict=True))):
                colour = QColor(categories[class_id].colour if class_id in categories else "grey")
                for place, height in enumerate(heights.tolist()):
                    painter.fillRect(
                        QRectF(plot.left() + place * width, plot.bottom() - height, width - 1, height), colour
                    )
            painter.drawLine(QLineF(plot.bottomLeft(), plot.bottomRight()))
            painter.drawText(whole, align.AlignTop | align.AlignLeft, f"Tallest bar: {tops.max():,}")
            painter.drawText(whole, align.AlignBottom | align.AlignHCenter, title)
            for end, side in ((edges[0], align.AlignLeft), (edges[-1], align.AlignRight)):
                painter.drawText(whole.adjusted(0, 0, 0, -line), align.AlignBottom | side, number(float(end)))
            if (objects := self._editor.objects) is not None and len(self._editor.selection) == 1:
                size = objects.column(objects.size_name, self._editor.selection).item()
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
