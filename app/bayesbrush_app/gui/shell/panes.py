"""Where the panels sit, and the memory of it."""

from collections.abc import Mapping

from PySide6.QtCore import QByteArray, QEvent, QSettings, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QSplitter, QTabWidget, QWidget

from bayesbrush_app.gui.widgets.basic import button, column

Tabs = Mapping[str, QWidget]

# In lines of text. A side is this wide for up to three classes, and grows with each one more.
_SIDE_WIDTH, _WIDTH_A_CLASS, _MOST_CLASSES_SHOWN = 23.5, 3, 6
_DRAWER_HEIGHT = 20


def tabs(pages: Tabs) -> QTabWidget:
    widget = QTabWidget()
    for title, page in pages.items():
        widget.addTab(page, title)
    return widget


class _Side(QScrollArea):
    """It scrolls where the screen is short, or the drawer takes its height."""

    def __init__(self, first: QWidget, second: QWidget, stretching: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self._inner = QWidget()
        self._inner.setLayout(layout := column(first, second, margin=0))
        layout.setStretchFactor(stretching, 1)
        self.setWidget(self._inner)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def viewportEvent(self, event: QEvent) -> bool:
        # A table's height depends on its width. If that changed with the scroll bar, the two would chase each other.
        if event.type() == QEvent.Type.Resize:
            room = self.width() - self.verticalScrollBar().sizeHint().width()
            self._inner.setMaximumWidth(max(room, self._inner.minimumSizeHint().width()))
        return super().viewportEvent(event)


def _splitter(orientation: Qt.Orientation, *parts: QWidget, stretching: QWidget) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False)
    for place, part in enumerate(parts):
        splitter.addWidget(part)
        splitter.setStretchFactor(place, int(part is stretching))
    return splitter


class Panes(QSplitter):
    """What the user says is left of the image, what follows from it is on the right, and long tables are below."""

    rearranged = Signal()

    def __init__(
        self, classes: QWidget, inputs: Tabs, canvas: QWidget, plots: Tabs, results: Tabs, areas: QWidget, tables: Tabs
    ) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.inputs, self.plots, self.results, self.drawer = map(tabs, (inputs, plots, results, tables))
        self.drawer.setCornerWidget(button("", "Close the tables", lambda: self.show_drawer(False), "close"))
        self._canvas, self._areas = canvas, areas
        self._middle = _splitter(Qt.Orientation.Vertical, canvas, self.plots, stretching=canvas)
        self._sides = _Side(classes, self.inputs, self.inputs), _Side(self.results, areas, self.results)
        left, right = self._sides
        self._across = _splitter(Qt.Orientation.Horizontal, left, self._middle, right, stretching=self._middle)
        self._across.splitterMoved.connect(lambda: setattr(self, "_sized_by_user", True))
        for place, part in enumerate((self._across, self.drawer)):
            self.addWidget(part)
            self.setStretchFactor(place, int(part is self._across))
        self.plots_wanted = self.drawer_wanted = self.image_only = self._sized_by_user = False
        self._has_images, self._class_count = True, 0
        self.reset()

    def reset(self) -> None:
        self.plots_wanted = self.drawer_wanted = self.image_only = self._sized_by_user = False
        self._middle.setSizes([560, 440])
        for pages in (self.inputs, self.plots, self.results, self.drawer):
            pages.setCurrentIndex(0)
        self._arrange()

    def show_plots(self, wanted: bool) -> None:
        self.plots_wanted, self.image_only = wanted, False
        self._arrange()

    def show_drawer(self, wanted: bool) -> None:
        opens = wanted and not self.drawer_wanted
        self.drawer_wanted, self.image_only = wanted, False
        self._arrange()
        if opens:
            height = _DRAWER_HEIGHT * self.fontMetrics().height()
            self.setSizes([max(self.height() - height, height), height])

    def scroll_to_results(self) -> None:
        self._sides[1].verticalScrollBar().setValue(0)

    def show_image_only(self, wanted: bool) -> None:
        self.image_only = wanted
        self._arrange()

    def suit(self, has_images: bool, class_count: int) -> None:
        """For a project of tables alone, the plots take the image's place."""
        if (has_images, class_count) != (self._has_images, self._class_count):
            self._has_images, self._class_count = has_images, class_count
            self.image_only &= has_images
            self.inputs.setTabVisible(self.inputs.count() - 1, has_images)  # the channels
            self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._size_sides()

    def _arrange(self) -> None:
        others = not self.image_only
        for part in (self._canvas, self._areas):
            part.setVisible(self._has_images)
        for side in self._sides:
            side.setVisible(others)
        self.plots.setVisible(others and (self.plots_wanted or not self._has_images))
        self.drawer.setVisible(others and self.drawer_wanted)
        self._size_sides()
        self.rearranged.emit()

    def _size_sides(self) -> None:
        if not self._sized_by_user:
            more = min(max(self._class_count, 3), _MOST_CLASSES_SHOWN) - 3 + (not self._has_images)
            most = self.width() // 3 if more else self.width() // 4 - 3 * self._across.handleWidth()
            width = min(int((_SIDE_WIDTH + _WIDTH_A_CLASS * more) * self.fontMetrics().height()), most)
            self._across.setSizes([width, self.width() - 2 * (width + self._across.handleWidth()), width])

    def remember(self) -> None:
        QSettings().setValue("panes/across", self._across.saveState() if self._sized_by_user else "")
        QSettings().setValue("panes/middle", self._middle.saveState())
        QSettings().setValue("panes/plots", int(self.plots_wanted))

    def restore(self) -> None:
        if isinstance(state := QSettings().value("panes/across"), QByteArray):
            self._sized_by_user = self._across.restoreState(state)
        if isinstance(state := QSettings().value("panes/middle"), QByteArray):
            self._middle.restoreState(state)
        self.show_plots(str(QSettings().value("panes/plots")) == "1")
