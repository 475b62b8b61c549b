"""A thumbnail for each result. Only those in view are read, and on a worker, so thousands scroll freely."""

from collections import OrderedDict, deque
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from bayesbrush.batch.study import Row
from bayesbrush_app.gui.state.worker import Workers
from bayesbrush_app.gui.widgets.basic import tip

Index = QModelIndex | QPersistentModelIndex

_TOP = QModelIndex()
_PICTURE, _MARGIN = QSize(304, 150), 8
_MOST_KEPT, _MOST_WANTED = 300, 80  # thumbnails
_WARNING = QColor(230, 159, 0, 60)


class Cards(QAbstractListModel):
    def __init__(self, workers: Workers) -> None:
        super().__init__(workers)
        self.rows: list[Row] = []
        self._lane = workers.lane()
        self._pictures: OrderedDict[Path, QImage] = OrderedDict()
        self._wanted: deque[Path] = deque(maxlen=_MOST_WANTED)  # so what has scrolled past is dropped
        self._reading = False

    def show(self, rows: list[Row]) -> None:
        self.beginResetModel()
        self._lane.cancel()
        self.rows, self._pictures, self._reading = rows, OrderedDict(), False
        self.endResetModel()

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.rows)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        row = self.rows[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return tip(f"{row.name}: {'; '.join(row.warnings) or row.result.review.reason}. Click to paint it.")
        return f"{row.name}: {row.result.review.reason}" if role == Qt.ItemDataRole.DisplayRole else None

    def picture(self, row: Row) -> QImage | None:
        if row.preview in self._pictures:
            self._pictures.move_to_end(row.preview)
            return self._pictures[row.preview]
        if row.preview not in self._wanted:
            self._wanted.append(row.preview)
        self._read_wanted()
        return None

    def _read_wanted(self) -> None:
        if not self._reading:
            paths, self._reading = list(self._wanted), True
            self._wanted.clear()
            self._lane.submit(lambda: {path: _thumbnail(path) for path in paths}, self._arrived)

    def _arrived(self, pictures: dict[Path, QImage]) -> None:
        self._pictures.update(pictures)
        self._reading = False
        while len(self._pictures) > _MOST_KEPT:
            self._pictures.popitem(last=False)
        self.dataChanged.emit(self.index(0), self.index(len(self.rows) - 1))


def _thumbnail(path: Path) -> QImage:
    picture = QImage(str(path))
    if picture.isNull():
        return picture
    return picture.scaled(_PICTURE, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)


class CardPainter(QStyledItemDelegate):
    def __init__(self, cards: Cards) -> None:
        super().__init__(cards)
        self._cards = cards

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return _PICTURE + QSize(2 * _MARGIN, 2 * _MARGIN + 4 * option.fontMetrics.height() + 4)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, line = self._cards.rows[index.row()], option.fontMetrics.height()
        frame, inside = option.rect.adjusted(3, 3, -3, -3), option.rect.adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        painter.save()
        if row.warnings:
            painter.fillRect(frame, _WARNING)
        marked = option.state & (QStyle.StateFlag.State_MouseOver | QStyle.StateFlag.State_Selected)
        painter.setPen((option.palette.highlight() if marked else option.palette.mid()).color())
        painter.drawRect(frame)
        if picture := self._cards.picture(row):
            painter.drawImage(inside.left() + (_PICTURE.width() - picture.width()) // 2, inside.top(), picture)
        text = QRect(inside.left(), inside.top() + _PICTURE.height() + 4, inside.width(), 4 * line)
        painter.setPen(option.palette.text().color())
        painter.drawText(text.adjusted(0, line, 0, 0), Qt.TextFlag.TextWordWrap, row.result.review.reason)
        bold = QFont(option.font)
        bold.setBold(True)
        painter.setFont(bold)
        title = f"{row.rank}. {row.name}"
        painter.drawText(text, 0, painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, text.width()))
        painter.restore()


def card_view(cards: Cards) -> QListView:
    view = QListView()
    view.setAccessibleName("Results, least trustworthy first")
    view.setModel(cards)
    view.setItemDelegate(CardPainter(cards))
    view.setFlow(QListView.Flow.LeftToRight)
    view.setWrapping(True)
    view.setResizeMode(QListView.ResizeMode.Adjust)
    view.setUniformItemSizes(True)
    view.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
    view.setMouseTracking(True)
    view.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
    return view
