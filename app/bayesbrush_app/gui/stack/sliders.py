"""A slider for each axis of a stack, with marks on the planes that have strokes."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPolygonF
from PySide6.QtWidgets import QLabel, QSlider, QSpinBox, QStyle, QStyleOptionSlider, QWidget

from bayesbrush.data.axes import axis_name, depth_axis
from bayesbrush.data.image import Plane
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import column, row
from bayesbrush_app.wording import number

_MARK_SIZE = 5
_MARK_COLOUR = "#e69f00"


class MarkedSlider(QSlider):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.marks: list[int] = []
        self.setMinimumHeight(self.sizeHint().height() + 2 * _MARK_SIZE)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def place_of(self, value: int) -> float:
        """The x of the handle's middle at this value."""
        option = QStyleOptionSlider()
        self.initStyleOption(option)
        handle = self.style().subControlRect(
            QStyle.ComplexControl.CC_Slider, option, QStyle.SubControl.SC_SliderHandle, self
        )
        span = self.width() - handle.width()
        return QStyle.sliderPositionFromValue(self.minimum(), self.maximum(), value, span) + handle.width() / 2

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(_MARK_COLOUR))
            for x in map(self.place_of, self.marks):
                corners = (x, _MARK_SIZE + 2), (x - _MARK_SIZE, 0), (x + _MARK_SIZE, 0)
                painter.drawPolygon(QPolygonF([QPointF(*corner) for corner in corners]))


class AxisRow(QWidget):
    """Its values count from 1, as the user does."""

    def __init__(self, axis: str, count: int) -> None:
        super().__init__()
        self.slider, self.number, self.total = MarkedSlider(), QSpinBox(), QLabel()
        for control in (self.slider, self.number):
            control.setRange(1, count)
            control.setAccessibleName(axis_name(axis))
        self.number.setKeyboardTracking(False)
        self.slider.setPageStep(max(1, count // 10))
        self.slider.setToolTip("Planes that have strokes are marked. [ and ] go from one to the next.")
        self.slider.valueChanged.connect(self.number.setValue)
        self.number.valueChanged.connect(self.slider.setValue)
        name, letter = QLabel(axis_name(axis)), self.fontMetrics().averageCharWidth()
        name.setMinimumWidth(5 * letter)
        self.number.setFixedWidth(9 * letter)
        self.setLayout(row(name, self.slider, self.number, self.total))


class PlaneSliders(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.rows: dict[str, AxisRow] = {}
        self._axes: dict[str, int] = {}
        self._shown: object = None
        self._asked: list[Plane] = []
        self._following = False
        self._layout = column(margin=0)
        self._layout.setSpacing(0)
        self.setLayout(self._layout)
        workspace.changed.connect(self._refresh)

    def step(self, by: int, in_time: bool = False) -> None:
        """Along depth or time, or along the one that the stack has."""
        axis = "T" if in_time and "T" in self.rows else depth_axis(self._axes) or next(iter(self.rows), None)
        if axis:
            self.rows[axis].slider.setValue(self.rows[axis].slider.value() + by)

    def go_to_strokes(self, forward: bool) -> None:
        """To the next plane that has strokes, or the one before, going round at the end."""
        here = tuple(self._wanted().values())
        places = sorted(
            (tuple(plane.get(axis, 0) for axis in self._axes) for plane in self._painted()), reverse=not forward
        )
        if places:
            found = next((place for place in places if place != here and (place > here) == forward), places[0])
            self._workspace.show_plane(dict(zip(self._axes, found, strict=True)))

    def _wanted(self) -> Plane:
        return {axis: line.slider.value() - 1 for axis, line in self.rows.items()}

    def _painted(self) -> list[Plane]:
        entry = self._workspace.entry
        return [other.plane for other in self._workspace.project.painted if entry and other.source == entry.source]

    def _moved(self) -> None:
        if not self._following:
            self._asked.append(self._wanted())
            self._workspace.show_plane(self._wanted())

    def _refresh(self) -> None:
        entry, image = self._workspace.entry, self._workspace.image
        axes = image.metadata.plane_axes if image else {}
        if list(axes.items()) != list(self._axes.items()):
            self._build(axes)
        if entry is None or image is None:
            return
        if entry.content != self._shown:
            self._shown = entry.content
            self._follow({axis: entry.plane.get(axis, 0) for axis in axes})
        size = image.metadata.pixel_size
        for axis, line in self.rows.items():
            line.slider.marks = sorted({plane.get(axis, 0) + 1 for plane in self._painted()})
            line.slider.update()
            text = f"of {axes[axis]:,}"
            if size and size.depth and axis == depth_axis(axes):
                text += f" · {number(size.depth)} {size.unit} apart"
            line.total.setText(text)
        widest = max((line.total.sizeHint().width() for line in self.rows.values()), default=0)
        for line in self.rows.values():
            line.total.setMinimumWidth(widest)  # so that the sliders line up

    def _follow(self, plane: Plane) -> None:
        """While planes load, a dragged handle runs ahead of them, and must not be pulled back."""
        if plane in self._asked:
            self._asked = [] if plane == self._asked[-1] else self._asked
            return
        self._asked, self._following = [], True
        for axis, line in self.rows.items():
            line.slider.setValue(plane[axis] + 1)
        self._following = False

    def _build(self, axes: dict[str, int]) -> None:
        for line in self.rows.values():
            line.hide()
            line.deleteLater()
        self._axes, self._shown, self._asked = axes, None, []
        self.rows = {axis: AxisRow(axis, count) for axis, count in axes.items()}
        for line in self.rows.values():
            line.slider.valueChanged.connect(self._moved)
            self._layout.addWidget(line)
