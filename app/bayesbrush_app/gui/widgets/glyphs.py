"""Icons drawn from the Material Design font that QtAwesome carries.

QtAwesome itself is never imported. It loads twelve fonts and wraps all of Qt, which takes a fifth of the start.
"""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QIconEngine, QPainter, QPixmap

_FONT = "materialdesignicons6-webfont"
_SHARE_OF_HEIGHT = 0.875  # the rest is a margin


@cache
def _font() -> tuple[str, dict[str, str]]:
    """Its family, and each icon's code point in hexadecimal."""
    package = find_spec("qtawesome")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("QtAwesome, which holds the icons, is not installed")
    folder = Path(package.origin).with_name("fonts")
    [font], [names] = folder.glob(f"{_FONT}*.ttf"), folder.glob(f"{_FONT}*.json")
    [family, *_] = QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFontFromData(font.read_bytes()))
    return family, json.loads(names.read_bytes())


class Glyph(QIconEngine):
    """The inks are read each time that it is painted."""

    def __init__(self, name: str, ink: QColor, disabled_ink: QColor) -> None:
        super().__init__()
        self._family, codes = _font()
        self._letter, self._ink, self._disabled_ink = chr(int(codes[name], 16)), ink, disabled_ink

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        font = QFont(self._family)
        font.setPixelSize(max(round(_SHARE_OF_HEIGHT * rect.height()), 1))
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        painter.save()
        painter.setFont(font)
        painter.setPen(self._disabled_ink if mode == QIcon.Mode.Disabled else self._ink)
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, self._letter)
        painter.restore()

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        picture = QPixmap(size)
        picture.fill(Qt.GlobalColor.transparent)
        with QPainter(picture) as painter:
            self.paint(painter, picture.rect(), mode, state)
        return picture
