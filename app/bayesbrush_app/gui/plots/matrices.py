"""Confusion matrices side by side."""

from collections.abc import Mapping

from PySide6.QtWidgets import QGridLayout, QScrollArea, QWidget

from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.project.document import Project
from bayesbrush_app.gui.widgets.basic import column, heading
from bayesbrush_app.gui.widgets.confusion_matrix import show_confusion
from bayesbrush_app.gui.widgets.matrix import Matrix
from bayesbrush_app.wording import percent

_ACROSS = 2


class _Titled(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.table = heading(), Matrix("A compared model's confusion matrix")
        self.setLayout(column(self.title, self.table.caption, self.table, None, margin=0))


class Matrices(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.shown: list[_Titled] = []
        self.setWidget(inner := QWidget())
        self._grid = QGridLayout(inner)

    def display(self, project: Project, confusions: Mapping[str, Confusion]) -> None:
        while len(self.shown) < len(confusions):
            self._grid.addWidget(part := _Titled(), *divmod(len(self.shown), _ACROSS))
            self.shown.append(part)
        while len(self.shown) > len(confusions):
            self.shown.pop().deleteLater()
        for part, (name, confusion) in zip(self.shown, confusions.items(), strict=True):
            part.title.say(f"{name}: {percent(confusion.accuracy)}")
            show_confusion(part.table, project, confusion, "counts", with_precision=False)
