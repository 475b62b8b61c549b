"""A scale bar in the corner of the image, wherever the pixel size is known."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter

from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.canvas.captions import PLATE
from bayesbrush_app.gui.canvas.viewport import Viewport
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.plots.scale_bar import scale_bar

_LONGEST = 140  # screen pixels
_MARGIN, _THICKNESS = 14, 3


class ScaleBar:
    def __init__(self, workspace: Workspace, canvas: Canvas) -> None:
        self._workspace, self._canvas, self._wanted = workspace, canvas, True
        canvas.drawings.append(self._draw)

    def set_wanted(self, wanted: bool) -> None:
        self._wanted = wanted
        self._canvas.update()

    def measure(self, view: Viewport) -> tuple[int, str] | None:
        """Its length on screen, and its label. Where the ground's scale varies, it is that of the view's middle."""
        image = self._workspace.image
        if not (self._wanted and image and (size := image.metadata.pixel_size)):
            return None
        if (varying := image.metadata.ground_areas) and varying.pixel_size == size:
            size = varying.size_at(int(view.y), int(view.x))
        pixels, label = scale_bar(min(_LONGEST, max(view.size.width(), 30) / 3) / view.zoom, size)
        return round(pixels * view.zoom), label

    def _draw(self, painter: QPainter, view: Viewport) -> None:
        if (bar := self.measure(view)) is None:
            return
        (length, label), metrics, pane = bar, painter.fontMetrics(), view.size.toSize()
        width, height = max(length, metrics.horizontalAdvance(label)), metrics.height() + _THICKNESS + 2
        box = QRect(pane.width() - _MARGIN - width, pane.height() - _MARGIN - height, width, height)
        painter.fillRect(box.adjusted(-6, -2, 6, 5), PLATE)
        painter.fillRect(
            box.left() + (width - length) // 2, box.bottom() - _THICKNESS, length, _THICKNESS, QColor("white")
        )
        painter.setPen(QColor("white"))
        painter.drawText(box, Qt.AlignmentFlag.AlignHCenter, label)
