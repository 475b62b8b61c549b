"""Small parts that the panels share. Users' text goes through these, so that it is never read as markup."""

import html
import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPainter, QPalette, QPen, QPixmap, QValidator, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QMenu,
    QSlider,
    QTableView,
    QTableWidget,
    QTableWidgetItem,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from bayesbrush._util import typed_values
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.project.document import REJECT_CATEGORY, Category
from bayesbrush_app.gui.widgets.copying import offer_copying
from bayesbrush_app.gui.widgets.glyphs import Glyph
from bayesbrush_app.wording import explained

Part = QWidget | QLayout | None  # None is stretchable space
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
MOST_ROWS_SHOWN = 9
# Every icon reads these as it is painted, so all of them follow a change of theme.
_INK, _FAINT_INK = QColor(), QColor()


def icon(name: str) -> QIcon:
    return QIcon(Glyph(name, _INK, _FAINT_INK))


def recolour_icons(palette: QPalette) -> None:
    _INK.setRgba(palette.color(QPalette.ColorGroup.Active, QPalette.ColorRole.ButtonText).rgba())
    _FAINT_INK.setRgba(_INK.rgba())
    _FAINT_INK.setAlpha(70)


@lru_cache(1024)
def swatch(colour: str) -> QIcon:
    picture = QPixmap(24, 24)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor("#808080"))
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(2, 2, 20, 20, 4, 4)
        if colour == REJECT_CATEGORY.colour:  # hatched, as on the map
            painter.setClipRect(3, 3, 18, 18)
            painter.setPen(QPen(QColor("white"), 3))
            for reach in (12, 24, 36):
                painter.drawLine(0, reach, reach, 0)
    made = QIcon(picture)
    made.addPixmap(picture, QIcon.Mode.Selected)  # or the highlight would tint it
    return made


def bold_font() -> QFont:
    font = QFont()
    font.setBold(True)
    return font


def heading(text: str = "") -> "Note":
    made = Note(text)
    made.setFont(bold_font())
    return made


def tip(text: str) -> str:
    return f"<qt>{html.escape(text)}</qt>"


def without_mnemonics(text: str) -> str:
    return text.replace("&", "&&")


class Note(QLabel):
    """Wrapped plain text that takes no room when it is empty."""

    def __init__(self, text: str = "", warning: bool = False) -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        if warning:
            # Not by a style sheet, which would keep the text's colour through a change of theme.
            palette = QPalette()
            palette.setColor(QPalette.ColorRole.Window, QColor(230, 159, 0, 60))
            self.setPalette(palette)
            self.setAutoFillBackground(True)
            self.setMargin(3)
        if not text:
            self.hide()

    def say(self, text: str) -> None:
        self.setText(text)
        self.setVisible(bool(text))


def button(text: str, hint: str, action: Callable[[], object] | None = None, symbol: str = "") -> QToolButton:
    made = QToolButton()
    made.setText(text)
    made.setToolTip(hint)
    made.setAccessibleName(text or hint)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if symbol:
        made.setIcon(icon(symbol))
        made.setToolButtonStyle(
            Qt.ToolButtonStyle.ToolButtonTextBesideIcon if text else Qt.ToolButtonStyle.ToolButtonIconOnly
        )
    if action:
        made.clicked.connect(lambda: action())
    return made


def menu_button(text: str, hint: str, commands: dict[str, Callable[[], object]]) -> QToolButton:
    made = button(f"{text} ", hint)  # the space keeps the arrow off the last letter
    made.setMenu(QMenu(made))
    made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    for name, command in commands.items():
        made.menu().addAction(name, command)
    return made


def slider(hint: str, low: int, high: int, value: int = 0) -> QSlider:
    made = QSlider(Qt.Orientation.Horizontal)
    made.setRange(low, high)
    made.setValue(value)
    made.setToolTip(hint)
    made.setAccessibleName(hint)
    return made


class Choice(QComboBox):
    """`chosen` hears the user's choices only."""

    def __init__(self, hint: str, chosen: Callable[[str], object], options: dict[str, str] | None = None) -> None:
        super().__init__()
        self.setToolTip(hint)
        self.setAccessibleName(hint)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.setMinimumWidth(4 * self.fontMetrics().height())  # a row of them must fit a small screen
        self.offer(options or {})
        self.activated.connect(lambda: chosen(self.value))

    @property
    def value(self) -> str:
        return str(self.currentData())

    def offer(self, options: dict[str, str], value: str | None = None) -> None:
        value = self.value if value is None else value
        if options != {self.itemData(row): self.itemText(row) for row in range(self.count())}:
            self.clear()
            for key, text in options.items():
                self.addItem(text, key)
        self.select(value)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling a panel must not change what passes under the pointer

    def select(self, value: str) -> None:
        self.setCurrentIndex(max(self.findData(value), 0))


class NumberBox(QDoubleSpinBox):
    """A number with a decimal point or comma, and no trailing zeros. `entered` hears the user's values only."""

    def __init__(
        self, hint: str, low: float, high: float, entered: Callable[[float], object], suffix: str = ""
    ) -> None:
        super().__init__(decimals=6, minimum=low, maximum=high, suffix=suffix)
        self.setKeyboardTracking(False)
        self.setToolTip(hint)
        self.setAccessibleName(hint)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("99.99%") + 2 * self.fontMetrics().height())
        self.valueChanged.connect(entered)

    def show_value(self, value: float) -> None:
        if value != self.value():  # or what is being typed would be lost
            with QSignalBlocker(self):
                self.setValue(value)

    def textFromValue(self, value: float) -> str:
        return f"{value:.7g}"

    def valueFromText(self, text: str) -> float:
        try:
            return typed_values.number(text.removesuffix(self.suffix()))
        except BayesBrushError:
            return math.nan

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        is_in_range = self.minimum() <= self.valueFromText(text) <= self.maximum()
        return QValidator.State.Acceptable if is_in_range else QValidator.State.Intermediate, text, position

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def _filled(layout: QBoxLayout, parts: Iterable[Part], margin: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(4)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part, int(isinstance(part, QAbstractItemView)))
    return layout


def row(*parts: Part) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, 0)


def column(*parts: Part, margin: int = 6) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin)


def compact(table: QTableView, name: str) -> None:
    table.setAccessibleName(name)
    table.setTabKeyNavigation(False)
    table.setWordWrap(False)
    table.setCornerButtonEnabled(False)
    table.verticalHeader().setMinimumSectionSize(table.fontMetrics().height())
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 8)
    table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    for header in (table.verticalHeader(), table.horizontalHeader()):
        header.setHighlightSections(False)
    offer_copying(table)


def fit_height(table: QTableView, rows: int, scrolls_across: bool = False) -> None:
    """As tall as its rows, up to a limit past which it scrolls."""
    header = table.horizontalHeader()
    frame = 2 * table.frameWidth() + scrolls_across * table.horizontalScrollBar().sizeHint().height()
    head = (
        0 if header.isHidden() else min(max(header.sizeHint().height(), header.minimumHeight()), header.maximumHeight())
    )
    table.setFixedHeight(frame + head + min(rows, MOST_ROWS_SHOWN) * table.verticalHeader().defaultSectionSize())


class Listing(QTableWidget):
    """A row for each thing, with its name first and figures after it."""

    def __init__(self, name: str) -> None:
        super().__init__()
        compact(self, name)
        self.verticalHeader().hide()
        self.setShowGrid(False)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)

    def fill(self, headings: Sequence[str], rows: Sequence[Sequence[str | Category]], stretch: bool = True) -> None:
        self.setColumnCount(len(headings))
        self.setHorizontalHeaderLabels(list(headings))
        self.setRowCount(len(rows))
        if headings:
            modes = QHeaderView.ResizeMode
            self.horizontalHeader().setSectionResizeMode(0, modes.Stretch if stretch else modes.ResizeToContents)
        # Each changed cell would have its whole column measured again, so the view hears of them all at once.
        with QSignalBlocker(model := self.model()):
            self._set_cells(rows)
        if rows and headings:
            model.dataChanged.emit(model.index(0, 0), model.index(len(rows) - 1, len(headings) - 1))

    def _set_cells(self, rows: Sequence[Sequence[str | Category]]) -> None:
        for number, cells in enumerate(rows):
            for place, cell in enumerate(cells):
                item = self.cell(number, place)
                text = cell.name if isinstance(cell, Category) else cell
                if isinstance(cell, Category) and item.data(Qt.ItemDataRole.UserRole) != cell.colour:
                    item.setIcon(swatch(cell.colour))
                    item.setData(Qt.ItemDataRole.UserRole, cell.colour)
                item.setText(text)
                item.setToolTip(tip(explained(cell) if isinstance(cell, Category) else text))

    def cell(self, number: int, place: int) -> QTableWidgetItem:
        item = self.item(number, place)
        if item is None:
            item = QTableWidgetItem()
            if place:
                item.setTextAlignment(RIGHT)
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
            self.setItem(number, place, item)
        return item
