"""Where the panels sit, and the memory of it."""

from collections.abc import Mapping

from PySide6.QtCore import QByteArray, QSettings, Qt
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

Tabs = Mapping[str, QWidget]


def tabs(pages: Tabs) -> QTabWidget:
    widget = QTabWidget()
    for title, page in pages.items():
        widget.addTab(page, title)
    return widget


def stacked(*parts: QWidget) -> QSplitter:
    splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
    for part in parts:
        splitter.addWidget(part)
    return splitter


class Panes(QSplitter):
    """The classes have a place of their own, so that they stay in sight whichever tab is open."""

    def __init__(self, classes: QWidget, left: Tabs, canvas: QWidget, plots: Tabs, upper: Tabs, lower: Tabs) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.left, self.plots, self.above, self.below = map(tabs, (left, plots, upper, lower))
        self._canvas, self._middle, self._right = canvas, stacked(canvas, self.plots), stacked(self.above, self.below)
        self._side = stacked(classes, self.left)
        self._plots_wanted, self._has_images = False, True
        for place, part in enumerate((self._side, self._middle, self._right)):
            self.addWidget(part)
            self.setStretchFactor(place, int(part is self._middle))
        self._splitters = {"across": self, "side": self._side, "middle": self._middle, "right": self._right}
        self.reset()

    def reset(self) -> None:
        unit = self.fontMetrics().height()
        self.setSizes([24 * unit, max(self.width() - 57 * unit, 20 * unit), 33 * unit])
        self._middle.setSizes([560, 440])
        self._side.setSizes([300, 700])
        self._right.setSizes([500, 500])
        for pages in (self.left, self.plots, self.above, self.below):
            pages.setCurrentIndex(0)
        self.show_plots(False)

    def show_plots(self, wanted: bool) -> None:
        self._plots_wanted = wanted
        self.plots.setVisible(wanted or not self._has_images)

    def set_has_images(self, has_images: bool) -> None:
        """For a project of tables alone, the plots take the image's place."""
        self._has_images = has_images
        self._canvas.setVisible(has_images)
        if has_images != self.left.isTabVisible(0):
            for place in (0, self.left.count() - 1):  # the areas and the channels
                self.left.setTabVisible(place, has_images)
            self.left.setCurrentIndex(0 if has_images else 1)
        self.show_plots(self._plots_wanted)

    def remember(self) -> None:
        for name, splitter in self._splitters.items():
            QSettings().setValue(f"layout/{name}", splitter.saveState())
        QSettings().setValue("layout/plots", int(self._plots_wanted))

    def restore(self) -> bool:
        """Returns whether the plots are shown."""
        for name, splitter in self._splitters.items():
            if isinstance(state := QSettings().value(f"layout/{name}"), QByteArray):
                splitter.restoreState(state)
        self.show_plots(str(QSettings().value("layout/plots")) == "1")
        return self._plots_wanted
