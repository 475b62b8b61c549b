"""Regions on the image: bare black and white outlines with their names, so that none looks like a stroke."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPainterPath, QPen, QPixmap, QPolygonF, QTransform

from bayesbrush._util.threads import checkpoint
from bayesbrush.project.regions import Region
from bayesbrush_app.gui.canvas.viewport import Viewport
from bayesbrush_app.gui.state.regions import Regions
from bayesbrush_app.gui.state.workspace import Workspace

_SELECTED = "#ffe94d"
_MOST_CORNERS_AT_ONCE = 5000  # more are prepared on a worker, and drawn with a plain, quick line
_MOST_NAMES = 200
_LONGEST_NAME = 160  # screen pixels
_SMALLEST_NAMED = 24


class _Figure(NamedTuple):
    region: Region
    path: QPainterPath  # in the image's pixels
    extent: QRectF


def path_of(region: Region) -> QPainterPath:
    path = QPainterPath()
    if region.shape == "ellipse":
        left, top, right, bottom = region.extent
        path.addEllipse(QRectF(left, top, right - left, bottom - top))
        return path
    for ring in region.rings:
        path.addPolygon(QPolygonF([QPointF(x, y) for x, y in ring]))
        path.closeSubpath()
    return path


def _figure(region: Region) -> _Figure:
    checkpoint()
    path = path_of(region)
    return _Figure(region, path, path.boundingRect())


def _to_screen(view: Viewport) -> QTransform:
    origin = view.to_screen(0, 0)
    return QTransform(view.zoom, 0, 0, view.zoom, origin.x(), origin.y())


def draw_outline(painter: QPainter, view: Viewport, path: QPainterPath, selected: bool, plain: bool = False) -> None:
    path = _to_screen(view).map(path)
    ink = QColor(_SELECTED if selected else "white")
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, not plain)
    if plain:
        painter.strokePath(path.translated(1, 1), QPen(QColor("black"), 0))
        painter.strokePath(path, QPen(ink, 0))
    else:
        painter.strokePath(path, QPen(QColor("black"), 3, j=Qt.PenJoinStyle.RoundJoin))
        painter.strokePath(path, QPen(ink, 1.6, Qt.PenStyle.DashLine))


class RegionLayer:
    def __init__(self, workspace: Workspace, regions: Regions, repaint: Callable[[], None]) -> None:
        self._regions, self._repaint, self._preparing = regions, repaint, workspace.workers.lane()
        self._figures: dict[int, _Figure] = {}  # by the identity of each region, as comparing them is slow
        self.lifted: Region | None = None  # a tool is dragging it, and draws it itself
        self._picture = QPixmap()
        self._pictured: object = None  # what the picture shows
        regions.changed.connect(self._refresh)

    def region_at(self, x: float, y: float) -> Region | None:
        """The smallest that holds a point, so that one inside another can be reached."""
        point = QPointF(x, y)
        found = [each for each in self._figures.values() if each.extent.contains(point) and each.path.contains(point)]
        return min(found, key=lambda each: each.extent.width() * each.extent.height()).region if found else None

    def draw(self, painter: QPainter, view: Viewport) -> None:
        """From a kept picture, since the canvas is repainted at every move of the pointer."""
        if not self._figures:
            return
        ratio = painter.device().devicePixelRatioF()
        wanted = view, ratio, list(self._figures.values()), self._regions.selected, self.lifted
        if wanted != self._pictured:
            self._picture, self._pictured = QPixmap((view.size * ratio).toSize()), wanted
            self._picture.setDevicePixelRatio(ratio)
            self._picture.fill(Qt.GlobalColor.transparent)
            with QPainter(self._picture) as inner:
                inner.setFont(painter.font())
                self._draw_figures(inner, view)
        painter.drawPixmap(0, 0, self._picture)

    def _draw_figures(self, painter: QPainter, view: Viewport) -> None:
        seen, selected, to_screen = view.visible, self._regions.selected, _to_screen(view)
        window = QRectF(seen.left, seen.top, seen.shape[1], seen.shape[0])
        figures = [each for each in self._figures.values() if each.extent.intersects(window)]
        figures = sorted((f for f in figures if f.region is not self.lifted), key=lambda f: f.region is selected)
        plain = sum(figure.path.elementCount() for figure in figures) > _MOST_CORNERS_AT_ONCE
        for region, path, _ in figures:
            if region.excluded:
                painter.fillPath(to_screen.map(path), QColor(0, 0, 0, 110))
                painter.fillPath(to_screen.map(path), QBrush(QColor("white"), Qt.BrushStyle.BDiagPattern))
            draw_outline(painter, view, path, region is selected, plain)
        for region, _, extent in figures[-_MOST_NAMES:]:
            room = to_screen.mapRect(extent.intersected(window))
            if region is selected or max(room.width(), room.height()) >= _SMALLEST_NAMED:
                _draw_name(painter, region.name, room, region is selected)

    def _refresh(self) -> None:
        listed, known = self._regions.listed, self._figures
        self._figures = {id(region): known[id(region)] for region in listed if id(region) in known}
        new = [region for region in listed if id(region) not in known]

        def add(figures: list[_Figure]) -> None:
            self._figures |= {id(figure.region): figure for figure in figures}
            self._repaint()

        self._preparing.cancel()
        if sum(len(ring) for region in new for ring in region.rings) <= _MOST_CORNERS_AT_ONCE:
            add(list(map(_figure, new)))
        else:
            self._preparing.submit(lambda: list(map(_figure, new)), add)


def _draw_name(painter: QPainter, name: str, room: QRectF, selected: bool) -> None:
    metrics = painter.fontMetrics()
    text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, _LONGEST_NAME)
    tag = QRectF(0, 0, metrics.horizontalAdvance(text) + 8, metrics.height() + 2)
    # Outside the region, or it would hide what is measured. One that fills the view has it in a corner.
    view = QRectF(painter.viewport())
    tag.moveCenter(QPointF(room.center().x(), room.top() - tag.height() / 2 - 3))
    if tag.top() < 0:
        tag.moveTop(room.bottom() + 3)
    if tag.bottom() > view.height() / painter.device().devicePixelRatioF():
        tag.moveTopLeft(QPointF(max(room.left() - tag.width() - 3, 0), max(room.top(), 0)))
    painter.fillRect(tag, QColor(0, 0, 0, 170))
    painter.setPen(QColor(_SELECTED if selected else "white"))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
