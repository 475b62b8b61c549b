"""The tools, their one setting, and the overlay."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QLabel, QSpinBox, QToolBar, QToolButton

from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.canvas.looks import MODES
from bayesbrush_app.gui.canvas.tools import LARGEST_BRUSH, Mode
from bayesbrush_app.gui.widgets.basic import Choice, icon, slider

_TOOLS = {
    Mode.SAMPLE: ("Sample", "C", "eyedropper-variant", "Click to collect one pixel, or drag to paint"),
    Mode.BRUSH: ("Brush", "B", "brush", "Paint samples of the current class"),
    Mode.TOUCH_UP: ("Only here", "T", "bandage", "Paint over this image's map, without teaching the model"),
    Mode.ERASER: ("Eraser", "E", "eraser", "Remove samples and touch-ups"),
    Mode.FILL: ("Fill", "F", "format-color-fill", "Click to label the region of similar colour"),
    Mode.POLYGON: ("Polygon", "G", "vector-polygon", "Click the corners, then press Enter or double-click"),
    Mode.PAN: ("Pan", "H", "hand-back-right-outline", "Drag the image. Holding Space does the same"),
}
_SIZED = Mode.SAMPLE, Mode.BRUSH, Mode.TOUCH_UP, Mode.ERASER


class ToolBar(QToolBar):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__("Tools")
        self._canvas = canvas
        self.setObjectName("tools")
        self.setMovable(False)
        self.setIconSize(QSize(20, 20))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.tools: dict[Mode, QAction] = {}
        group = QActionGroup(self)
        for mode, (text, key, symbol, hint) in _TOOLS.items():
            action = self.tools[mode] = QAction(icon(symbol), text, group, checkable=True)
            action.setShortcut(QKeySequence(key))
            action.setToolTip(f"{text} ({key}): {hint}")
            action.triggered.connect(partial(self.choose_tool, mode))
        self.diameter = QSpinBox(minimum=1, maximum=LARGEST_BRUSH, prefix="Size ", value=canvas.tools.diameter)
        self.diameter.setToolTip("The brush's width in pixels (, and .)")
        self.tolerance = QSpinBox(
            minimum=0, maximum=100, prefix="Within ", suffix="%", value=round(100 * canvas.tools.tolerance)
        )
        self.tolerance.setToolTip("How far a fill's colours may differ, as a share of each channel's range (, and .)")
        self.overlay = Choice("The overlay (S, P, U)", self.choose_overlay, MODES)
        self.overlay.setMinimumContentsLength(16)
        self.opacity = slider("The overlay's opacity", 0, 100, round(100 * canvas.opacity))
        self.opacity.setFixedWidth(100)
        for control in (self.diameter, self.tolerance, self.opacity):
            control.valueChanged.connect(self._apply)

    def arrange(self, first: list[QAction], last: list[QAction]) -> None:
        self.addActions(first)
        self.addSeparator()
        self.addActions(list(self.tools.values()))
        self._sizing = self.addWidget(self.diameter), self.addWidget(self.tolerance)
        self.addSeparator()
        for control in (self.overlay, QLabel("  Opacity "), self.opacity):
            self.addWidget(control)
        self.addSeparator()
        self.addActions(last)
        for action in (first[-1], *last):
            if isinstance(shown := self.widgetForAction(action), QToolButton):
                shown.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._canvas.tool_changed.connect(self._show_tool)
        self._show_tool()

    def allow_image_controls(self, allowed: bool) -> None:
        for control in (self.overlay, self.opacity):
            control.setEnabled(allowed)
        self._sizing[0].setEnabled(allowed and self._is_in_use(*_SIZED))

    def choose_tool(self, mode: Mode) -> None:
        self._canvas.tools.mode = mode
        self._canvas.use(self._canvas.tools.of[mode])

    def choose_overlay(self, mode: str) -> None:
        self.overlay.select(mode)
        self._canvas.overlay.mode = mode
        self._canvas.refresh()

    def toggle_overlay(self, mode: str) -> None:
        self.choose_overlay("none" if self._canvas.overlay.mode == mode else mode)

    def resize_tool(self, direction: int) -> None:
        box = self.tolerance if self._is_in_use(Mode.FILL) else self.diameter
        box.setValue(box.value() + direction * max(1, box.value() // 4))

    def _is_in_use(self, *modes: Mode) -> bool:
        return any(self._canvas.tool is self._canvas.tools.of[mode] for mode in modes)

    def _show_tool(self) -> None:
        """While a panel's tool is in use, none of these is."""
        for mode, action in self.tools.items():
            action.setChecked(self._is_in_use(mode))
        self._sizing[0].setVisible(not self._is_in_use(Mode.FILL))
        self._sizing[0].setEnabled(self._is_in_use(*_SIZED))
        self._sizing[1].setVisible(self._is_in_use(Mode.FILL))

    def _apply(self) -> None:
        canvas = self._canvas
        canvas.tools.diameter, canvas.tools.tolerance = self.diameter.value(), self.tolerance.value() / 100
        canvas.opacity = self.opacity.value() / 100
        canvas.update()
