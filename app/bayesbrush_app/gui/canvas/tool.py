"""What the canvas asks of a tool. Points are (x, y) in the image's pixels."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter

from bayesbrush.project.shapes import Point
from bayesbrush_app.gui.canvas.viewport import Viewport

GRIP = 8  # screen pixels within which a corner can be hit


class Tool:
    """A tool stages what it draws, then commits it as one undo step or drops it. It overrides only what it needs."""

    cursor = Qt.CursorShape.CrossCursor

    def press(self, point: Point, view: Viewport) -> None:
        """The left button went down."""

    def double_click(self, point: Point, view: Viewport) -> None:
        self.press(point, view)

    def move(self, point: Point, view: Viewport) -> None:
        """The pointer moved, with or without the button."""

    def release(self) -> None:
        """The left button came up."""

    def leave(self) -> None:
        """The pointer left the canvas."""

    def finish(self) -> None:
        """Enter was pressed."""

    def delete(self) -> None:
        """Delete or Backspace was pressed."""

    def abort(self) -> None:
        """Drop what is staged, because of Esc, another tool or another image."""

    def draw(self, painter: QPainter, view: Viewport, pointer: Point | None) -> None:
        """Draw what is staged, in the screen's coordinates."""


class CornerTool(Tool):
    """Collects a polygon's corners, a click each, until Enter, a double click or a click on the first."""

    def __init__(self) -> None:
        self.corners: list[Point] = []

    def closed(self, corners: list[Point]) -> None:
        raise NotImplementedError

    def press(self, point: Point, view: Viewport) -> None:
        if len(self.corners) >= 3 and math.dist(point, self.corners[0]) * view.zoom < GRIP:
            self.finish()
        else:
            self.corners.append(point)

    def double_click(self, point: Point, view: Viewport) -> None:
        self.finish()

    def finish(self) -> None:
        if len(self.corners) >= 3:
            corners, self.corners = self.corners, []
            self.closed(corners)

    def delete(self) -> None:
        del self.corners[-1:]

    def abort(self) -> None:
        self.corners = []
