"""The list of classes."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QAbstractItemView, QCheckBox, QColorDialog, QTableWidgetItem, QWidget

from bayesbrush.project import edits
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Listing, Note, button, column, fit_height, row
from bayesbrush_app.gui.widgets.keys import key_name

_KEYED = 9


class ClassesPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.table = Listing("Classes")
        triggers = QAbstractItemView.EditTrigger
        self.table.setEditTriggers(triggers.DoubleClicked | triggers.EditKeyPressed)
        self.table.itemSelectionChanged.connect(self._selected)
        self.table.itemChanged.connect(self._item_changed)
        self.add = button("Add", f"Add a class ({key_name('Ctrl+N')})", self._add, "plus")
        self.rename = button("", "Rename this class (F2)", self._rename, "pencil-outline")
        self.recolour = button("", "Change this class's colour", self._recolour, "palette-outline")
        self.delete = button("", "Delete this class and its samples", self._delete, "trash-can-outline")
        self.background = QCheckBox("Background")
        self.background.setToolTip("Leave this class out of the shares of area")
        self.background.clicked.connect(lambda checked: self._change("background", background=checked))
        self.problem = Note(warning=True)
        buttons = row(self.add, self.rename, self.recolour, self.delete, None, self.background)
        self.setLayout(column(self.table, self.problem, buttons))
        workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        project, class_id = self._workspace.project, self._workspace.class_id
        rows = [
            (category, f"{project.sample_counts[category.id]:,}", str(place) if place <= _KEYED else "")
            for place, category in enumerate(project.classes, 1)
        ]
        with QSignalBlocker(self.table):
            self.table.fill(("Class", "Labelled", "Key"), rows)
            fit_height(self.table, max(len(rows), 3))
            for place, category in enumerate(project.classes):
                item = self.table.cell(place, 0)
                item.setCheckState(Qt.CheckState.Checked if category.visible else Qt.CheckState.Unchecked)
                item.setToolTip(item.toolTip().replace("</qt>", "<br>Untick to hide; double-click to rename.</qt>"))
                if category.id == class_id and place not in (i.row() for i in self.table.selectedIndexes()):
                    self.table.setCurrentCell(place, 0)
        for control in (self.rename, self.recolour, self.delete, self.background):
            control.setEnabled(class_id is not None)
        self.background.setChecked(class_id is not None and project.categories[class_id].background)
        self.problem.say("")

    def _selected(self) -> None:
        for index in self.table.selectedIndexes()[:1]:
            self._workspace.choose_class(self._workspace.project.class_ids[index.row()])

    def _item_changed(self, item: QTableWidgetItem) -> None:
        class_id, name = self._workspace.project.class_ids[item.row()], item.text()
        visible = item.checkState() == Qt.CheckState.Checked
        self.problem.say(
            self._workspace.edit(
                "change of class", lambda p: edits.change_category(p, class_id, name=name, visible=visible)
            )
        )

    def _add(self) -> None:
        self._workspace.add_class()
        self._rename()

    def _rename(self) -> None:
        self.table.editItem(self.table.cell(self.table.currentRow(), 0))

    def _recolour(self) -> None:
        now = self._workspace.project.categories[self._workspace.class_id or 0].colour
        if (colour := QColorDialog.getColor(QColor(now), self, "Class colour")).isValid():
            self._change("colour", colour=colour.name())

    def _delete(self) -> None:
        if class_id := self._workspace.class_id:
            self._workspace.edit("deletion of a class", lambda project: edits.delete_category(project, class_id))

    def _change(self, what: str, **changes: object) -> None:
        if class_id := self._workspace.class_id:
            self._workspace.edit(
                f"change of {what}", lambda project: edits.change_category(project, class_id, **changes)
            )
