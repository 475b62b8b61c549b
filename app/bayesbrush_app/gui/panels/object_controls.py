"""Which classes are counted, and by what rules."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QMouseEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QLabel,
    QLineEdit,
    QListView,
    QListWidget,
    QListWidgetItem,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from bayesbrush.options import AUTOMATIC
from bayesbrush.project.document import Project
from bayesbrush.project.objects import ObjectSettings
from bayesbrush.project.quantities import PIXEL_UNIT, as_typed, parse_size
from bayesbrush_app.gui.state.objects import ObjectEditor
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Note, column, row, slider, swatch
from bayesbrush_app.wording import number

_STEPS = 20
_SWITCHES = {
    "split": ("Split touching", "Divide objects that touch, where there is a waist or a dim seam between them"),
    "fill_holes": ("Fill holes", "Count what an object encloses as part of it"),
    "drop_border": ("Drop at border", "Leave out objects that touch the image's edge, or pixels with no data"),
}
_SIZES = {
    "min_size": ('The smallest object, such as 5 or "20 px". Left empty, it is chosen so as to drop specks', "auto"),
    "max_size": ("The largest object", "any"),
    "sieve": ("The exported map's minimum mapping unit: smaller patches join their largest neighbour", "none"),
    "ring": ("Also measure a ring of this width around each object, to stand in for its cell", "none"),
}


class _SpacedItems(QStyledItemDelegate):
    """Without a gap, a class's name seems to belong to the next one's tick box."""

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return super().sizeHint(option, index) + QSize(option.fontMetrics.height(), 0)


class _TickList(QListWidget):
    """Looks and acts like a row of check boxes: a click on a name ticks it too."""

    def __init__(self) -> None:
        super().__init__()
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.setIconSize(QSize(16, 16))
        self.setItemDelegate(_SpacedItems(self))
        self.setFrameShape(QListView.Shape.NoFrame)
        self.viewport().setAutoFillBackground(False)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (item := self.itemAt(event.position().toPoint())):
            is_ticked = item.checkState() == Qt.CheckState.Checked
            item.setCheckState(Qt.CheckState.Unchecked if is_ticked else Qt.CheckState.Checked)


class ObjectControls(QWidget):
    def __init__(self, workspace: Workspace, editor: ObjectEditor) -> None:
        super().__init__()
        self._workspace, self._editor = workspace, editor
        self._gesture: object = None
        self.classes = _TickList()
        self.classes.setAccessibleName("The classes to count")
        self.classes.itemChanged.connect(self._tick)
        self.switches = {name: QCheckBox(text) for name, (text, _) in _SWITCHES.items()}
        for name, switch in self.switches.items():
            switch.setToolTip(_SWITCHES[name][1])
            switch.clicked.connect(partial(self._switch, name))
        self.eagerness = slider("How eagerly to split: from thin necks only to the slightest waist", 0, _STEPS)
        self.eagerness.setPageStep(2)
        self.eagerness.setMinimumWidth(4 * self.fontMetrics().height())
        self.eagerness.sliderPressed.connect(self._begin_drag)
        self.eagerness.valueChanged.connect(self._slide)
        self.sizes = {name: QLineEdit(placeholderText=empty) for name, (_, empty) in _SIZES.items()}
        for name, field in self.sizes.items():
            field.setToolTip(_SIZES[name][0])
            field.setAccessibleName(field.toolTip())
            field.editingFinished.connect(partial(self._type_size, name))
        self.size_unit, self.area_unit, self.length_unit = Note("px"), Note("px"), Note("px")
        self.problem = Note(warning=True)
        for unit in (self.size_unit, self.area_unit, self.length_unit):
            unit.setWordWrap(False)
            unit.setMinimumWidth(0)
        split, fill, drop = self.switches.values()
        least, most, sieve, ring = self.sizes.values()
        self.setLayout(
            column(
                row(QLabel("Count"), self.classes),
                row(split, self.eagerness, fill, drop),
                row(QLabel("Sizes"), least, QLabel("to"), most, self.size_unit),
                row(QLabel("Ring"), ring, self.length_unit, QLabel("   Sieve the map"), sieve, self.area_unit),
                self.problem,
                margin=0,
            )
        )
        for signal in (workspace.changed, editor.changed):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_classes()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        project, objects = self._workspace.project, self._editor.objects
        settings = project.objects
        self._list_classes(project)
        for name, switch in self.switches.items():
            switch.setChecked(getattr(settings, name))
        with QSignalBlocker(self.eagerness):
            self.eagerness.setValue(round(settings.eagerness * _STEPS))
        self.eagerness.setEnabled(settings.split)
        for name, field in self.sizes.items():
            if not field.isModified():  # or it is being typed in
                size = getattr(settings, name)
                field.setText("" if size == getattr(ObjectSettings(), name) else as_typed(size))
        smallest = {number(limit.smallest) for limit in objects.limits.values()} if objects is not None else ()
        chosen = f"auto: {', '.join(sorted(smallest))} {objects.stack.size_unit}" if objects is not None else "auto"
        self.sizes["min_size"].setPlaceholderText(chosen if settings.min_size is None else "auto")
        unit = project.unit_of_length or PIXEL_UNIT
        self.size_unit.say(f"{unit}³" if self._editor.deep else f"{unit}²")
        self.area_unit.say(f"{unit}²")
        self.length_unit.say(unit)

    def _list_classes(self, project: Project) -> None:
        objects = self._editor.objects
        with QSignalBlocker(self.classes):
            while self.classes.count() > len(project.classes):
                self.classes.takeItem(0)
            for place, entry in enumerate(project.classes):
                item = self.classes.item(place) or QListWidgetItem(self.classes)
                counted = entry.id in project.objects.class_ids
                count = objects.counts.get(entry.id) if counted and objects is not None else None
                item.setText(entry.name if count is None else f"{entry.name}: {count:,}")
                item.setCheckState(Qt.CheckState.Checked if counted else Qt.CheckState.Unchecked)
                if item.data(Qt.ItemDataRole.UserRole) != entry.colour:
                    item.setIcon(swatch(entry.colour))
                    item.setData(Qt.ItemDataRole.UserRole, entry.colour)
        self._fit_classes()

    def _fit_classes(self) -> None:
        """One line high if they fit in one, and otherwise two, which scroll."""
        self.classes.doItemsLayout()
        wraps = self.classes.visualItemRect(self.classes.item(self.classes.count() - 1)).top() > 0
        line = max(self.classes.sizeHintForRow(0), self.fontMetrics().height())
        self.classes.setFixedHeight((2 if wraps else 1) * line + 2 * self.classes.frameWidth() + 2)

    def _tick(self) -> None:
        classes = enumerate(self._workspace.project.class_ids)
        ticked = (
            class_id for place, class_id in classes if self.classes.item(place).checkState() == Qt.CheckState.Checked
        )
        self._change(class_ids=tuple(ticked))

    def _switch(self, name: str) -> None:
        self._change(**{name: self.switches[name].isChecked()})

    def _begin_drag(self) -> None:
        self._gesture = object()

    def _slide(self, step: int) -> None:
        self._change(self._gesture if self.eagerness.isSliderDown() else None, eagerness=step / _STEPS)

    def _type_size(self, name: str) -> None:
        field = self.sizes[name]
        if not field.isModified():
            return
        field.setModified(False)
        text = field.text().strip()

        def edit(project: Project) -> Project:
            changes: dict[str, Any] = {
                name: project.kept_in_pixels(parse_size(text))
                if text not in ("", AUTOMATIC)
                else getattr(ObjectSettings(), name)
            }
            return replace(project, objects=replace(project.objects, **changes))

        self.problem.say(self._workspace.edit("change of sizes", edit))

    def _change(self, gesture: object = None, **changes: Any) -> None:
        def edit(project: Project) -> Project:
            return replace(project, objects=replace(project.objects, **changes))

        self.problem.say(self._workspace.edit("change of how objects are counted", edit, gesture))
