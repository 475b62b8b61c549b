"""The objects' outlines. They are drawn from the numbered map, so their cost does not depend on how many there are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL
from bayesbrush._util.threads import checkpoint
from bayesbrush.io.export.render import kind_palette
from bayesbrush.measure.objects.table import Objects
from bayesbrush.project.kinds import outcomes
from bayesbrush_app.gui.canvas.layer import to_qimage
from bayesbrush_app.gui.canvas.viewport import Viewport
from bayesbrush_app.gui.state.objects import ObjectEditor
from bayesbrush_app.gui.state.workspace import Workspace

MOST_PIXELS_OUTLINED = 32_000_000  # in view; further out, objects are specks on the screen
_KIND_OPACITY = 0.7
# Premultiplied ARGB
_EDGE, _SHADOW, _SELECTED_EDGE, _SELECTED_INSIDE = 0xFFFFFFFF, 0x96000000, 0xFFFFE94D, 0x78786E24


class _Picture(NamedTuple):
    image: QImage
    view: Viewport  # that it fills


class ObjectLayer:
    def __init__(self, workspace: Workspace, editor: ObjectEditor, repaint: Callable[[], None]) -> None:
        self._editor, self._repaint, self._lane = editor, repaint, workspace.workers.lane()
        self.picture: _Picture | None = None
        self.visible = True
        self._asked_for: Viewport | None = None
        self._shown_image = workspace.image
        self._workspace = workspace
        for signal in (editor.changed, editor.selected, workspace.changed):
            signal.connect(self._invalidate)

    def draw(self, painter: QPainter, view: Viewport) -> None:
        """The last picture stands in, moved and scaled, until one for this view arrives."""
        objects = self._editor.objects
        if objects is None or not self.visible or view.visible.area > MOST_PIXELS_OUTLINED:
            return
        if view != self._asked_for:
            self._asked_for, plane, selection = view, self._editor.plane, self._editor.selection
            colours = kind_palette(self._workspace.project)
            self._lane.submit(lambda: _picture(objects, plane, selection, colours, view), self._arrived, patient=True)
        if self.picture:
            image, then = self.picture
            corners = (
                view.to_screen(*then.to_image(point)) for point in (QPointF(), QPointF(image.width(), image.height()))
            )
            painter.drawImage(QRectF(*corners), image)
        self._draw_labels(painter, view)

    def _draw_labels(self, painter: QPainter, view: Viewport) -> None:
        """A dot where the user has said what an object is."""
        entry, kinds = self._workspace.entry, outcomes(self._workspace.project)
        for label in entry.kind_labels if entry else ():
            for ink, width in ("black", 11), ("white", 9), (kinds[label.kind_id].colour, 6):
                painter.setPen(QPen(QColor(ink), width, c=Qt.PenCapStyle.RoundCap))
                painter.drawPoint(view.to_screen(label.x, label.y))

    def _invalidate(self) -> None:
        if self._editor.objects is None or self._workspace.image is not self._shown_image:
            self._lane.cancel()
            self.picture, self._shown_image = None, self._workspace.image
        self._asked_for = None
        self._repaint()

    def _arrived(self, picture: _Picture) -> None:
        self.picture = picture
        self._repaint()


def _picture(objects: Objects, plane: int, selection: Array, kind_colours: Array, view: Viewport) -> _Picture:
    numbers = np.pad(_on_screen(objects, plane, view), 1, mode="edge")
    own = numbers[1:-1, 1:-1]
    beside = numbers[:-2, 1:-1], numbers[2:, 1:-1], numbers[1:-1, :-2], numbers[1:-1, 2:]
    at_edge = np.any([own != other for other in beside], axis=0)
    is_selected = np.zeros(len(objects) + 1, bool)
    is_selected[selection] = True
    # By whether a pixel is in no object, an object or a selected one, and then by whether it is at an edge.
    colours = np.array([[0, _SHADOW], [0, _EDGE], [_SELECTED_INSIDE, _SELECTED_EDGE]], np.uint32)
    words = colours[(own > 0).astype(int) + is_selected[own], at_edge.astype(int)]
    filled = (own > 0) & ~at_edge & ~is_selected[own]
    premultiplied = np.column_stack([np.full(len(kind_colours), 255), kind_colours]) * _KIND_OPACITY
    fills = premultiplied.astype(np.uint32) @ np.array([1 << 24, 1 << 16, 1 << 8, 1], np.uint32)
    fills[0] = 0  # objects that have no kinds
    words[filled] = fills[objects.column("kind", own[filled])]
    return _Picture(to_qimage(words), view)


def _on_screen(objects: Objects, plane: int, view: Viewport) -> Array:
    """The object number under the centre of each pixel of the pane."""
    (left, top), size = view.to_image(QPointF(0.5, 0.5)), view.size.toSize()
    rows = np.floor(top + np.arange(size.height()) / view.zoom).astype(int)
    columns = np.floor(left + np.arange(size.width()) / view.zoom).astype(int)
    numbers = np.zeros((len(rows), len(columns)), np.uint32)
    for cell in view.visible.tiles(CELL):
        checkpoint()
        down = slice(*np.searchsorted(rows, (cell.top, cell.bottom)))
        across = slice(*np.searchsorted(columns, (cell.left, cell.right)))
        numbers[down, across] = objects.read(cell, plane)[np.ix_(rows[down] - cell.top, columns[across] - cell.left)]
    return numbers
