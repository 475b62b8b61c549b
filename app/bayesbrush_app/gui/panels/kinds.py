"""Saying what some objects are, what a wrong kind costs, and how well the rest are sorted."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QHideEvent, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QColorDialog, QScrollArea, QTableWidgetItem, QTabWidget, QWidget

from bayesbrush._util import typed_values
from bayesbrush.analysis.points import with_kind_table
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.io.tables.named_points import write_kind_labels
from bayesbrush.measure.objects.kinds import Examples, held_out_confusion, settled_thresholds
from bayesbrush.model.decision.loss import with_costs
from bayesbrush.project import edits, kinds
from bayesbrush.project.document import Project
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.canvas.object_tools import KindTool
from bayesbrush_app.gui.commands.exporting import Exporting
from bayesbrush_app.gui.state.kinds import KindLabelling
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Edit, Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Listing, Note, button, column, menu_button, row, tip
from bayesbrush_app.gui.widgets.confusion_matrix import show_confusion, summary
from bayesbrush_app.gui.widgets.matrix import Cell, Matrix
from bayesbrush_app.wording import UNKNOWN, percent

_HEADINGS = "Kind", "Labelled", "Objects here", "Share", "Or by a threshold"
_NAME, _THRESHOLD = 0, 4
_HOW = "Add a kind, and click some objects of it. Or double-click under “Or by a threshold”, and type one: area > 50."


class KindsPanel(QWidget):
    needed = Signal(bool)  # whether the project has kinds

    def __init__(
        self, workspace: Workspace, labelling: KindLabelling, canvas: Canvas, tasks: Tasks, exporting: Exporting
    ) -> None:
        super().__init__()
        self._workspace, self._labelling, self._canvas = workspace, labelling, canvas
        self._tasks, self._exporting, self._lane = tasks, exporting, workspace.workers.lane()
        self._tool = KindTool(labelling)
        self._tested: object = None
        self.table = Listing("Kinds of objects")
        triggers = QAbstractItemView.EditTrigger
        self.table.setEditTriggers(triggers.DoubleClicked | triggers.EditKeyPressed)
        self.table.itemSelectionChanged.connect(self._selected)
        self.table.itemChanged.connect(self._typed)
        self.add = button("Add", "Add a kind of object", self._add, "plus")
        self.label = button(
            "Label", "Click objects of this kind. A second click takes the label away", self._toggle, "tag-outline"
        )
        self.label.setCheckable(True)
        self.selection = button(
            "Label the selected", "Give this kind to the objects that are selected", labelling.label_selection
        )
        self.recolour = button("", "Change this kind's colour", self._recolour, "palette-outline")
        self.delete = button("", "Delete this kind and its labels", self._delete, "trash-can-outline")
        commands = {"Import labels…": self._import, "Export the labels…": self._export_labels}
        self.files = menu_button(
            "Files",
            "Labels and results as tables",
            commands | {"Export the counts…": lambda: exporting.measurements("kinds", labelling.editor.deep)},
        )
        self.costs, self.confusion = (
            Matrix("Loss matrix of the kinds", self._cost_typed),
            Matrix("Confusion of the kinds"),
        )
        self.note, self.problem, self.cautions, self.scores = Note(), Note(warning=True), Note(warning=True), Note()
        self._matrices = QTabWidget()
        for title, matrix, below in ("Confusion", self.confusion, [self.scores]), ("Costs", self.costs, []):
            page = QWidget()
            page.setLayout(column(matrix.caption, matrix, *below, None, margin=4))
            scrolling = QScrollArea(widgetResizable=True)
            scrolling.setFrameShape(QScrollArea.Shape.NoFrame)
            scrolling.setWidget(page)
            self._matrices.addTab(scrolling, title)
        buttons = row(self.add, self.label, self.recolour, self.delete, self.selection, None, self.files)
        self.setLayout(
            column(
                both := row(
                    column(buttons, self.problem, self.cautions, self.note, self.table, margin=0), self._matrices
                )
            )
        )
        both.setStretch(0, 4)
        both.setStretch(1, 3)
        for signal in (labelling.changed, labelling.editor.selected, canvas.tool_changed):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        """Out of sight, its tool would be taken for the brush."""
        if not event.spontaneous() and self.window().isVisible():
            self._canvas.put_down(self._tool)

    @property
    def is_labelling(self) -> bool:
        return self._canvas.tool is self._tool

    def _refresh(self) -> None:
        project, editor, kind_id = self._workspace.project, self._labelling.editor, self._labelling.kind_id
        self.needed.emit(bool(project.kinds))
        if self.is_labelling and kind_id is None:
            self._canvas.put_down(self._tool)
        if not self.isVisible():
            return
        self._list(project)
        self.cautions.say(" ".join(editor.objects.kind_notes if editor.objects is not None else ()))
        self.label.setChecked(self.is_labelling)
        self.label.setEnabled(kind_id is not None and editor.objects is not None)
        self.selection.setVisible(kind_id is not None and len(editor.selection) > 0)
        for control in (self.recolour, self.delete):
            control.setEnabled(kind_id is not None)
        self._matrices.setVisible(len(project.kinds) > 1)
        self._show_costs(kinds.as_classes(project))
        if editor.taught is None and project.kinds and project.objects.class_ids:
            return  # its examples are being measured
        taught = replace(editor.taught or project, kinds=project.kinds, kind_loss=project.kind_loss)
        if self._tested != (key := (editor.taught, editor.deep, project.kinds, project.kind_loss, project.objects)):
            self._tested, deep = key, editor.deep
            self._lane.submit(lambda: _tested(taught, deep), lambda found: self._show_tests(taught, *found))

    def _list(self, project: Project) -> None:
        objects = self._labelling.editor.objects
        counts = objects.kind_counts() if objects else {}
        shown = kinds.shown_outcomes(project, (key for key, count in counts.items() if count)) if project.kinds else []
        labelled = [label.kind_id for entry in project.images for label in entry.kind_labels]
        total = sum(counts.values())
        rows = [
            (
                kind,
                f"{labelled.count(kind.id):,}" if kind in project.kinds else "",
                f"{counts[kind.id]:,}" if kind.id in counts else UNKNOWN,
                percent(counts[kind.id] / total if kind.id in counts and total else None),
                kinds.threshold_text(project, kind.id),
            )
            for kind in shown
        ]
        with QSignalBlocker(self.table):
            self.table.fill(_HEADINGS, rows)
            for place, kind in enumerate(shown):
                for item in (self.table.cell(place, field) for field in (_NAME, _THRESHOLD)):
                    plain = item.flags() & ~Qt.ItemFlag.ItemIsEditable
                    item.setFlags(plain | Qt.ItemFlag.ItemIsEditable if kind in project.kinds else plain)
                self.table.cell(place, _THRESHOLD).setToolTip(tip("A column of the objects, > or <, and a number."))
                if kind.id == self._labelling.kind_id and place not in (i.row() for i in self.table.selectedIndexes()):
                    self.table.setCurrentCell(place, _NAME)

    def _show_costs(self, as_classes: Project) -> None:
        loss, named = as_classes.loss, as_classes.categories

        def cell(place: int, field: int) -> Cell:
            cost, truth, action = loss.costs[place, field], named[loss.class_ids[field]], named[loss.action_ids[place]]
            hint = f"If an object really is {truth.name} and I decide {action.name}, that costs {cost:g}."
            return Cell(f"{cost:g}", hint, editable=True, faint=cost == 0)

        self.costs.display([named[key] for key in loss.action_ids], [named[key] for key in loss.class_ids], cell)

    def _show_tests(self, project: Project, confusion: Confusion | None, notes: list[str]) -> None:
        show_confusion(self.confusion, kinds.as_classes(project), confusion, "counts", with_precision=False)
        self.scores.say(
            f"{confusion.method}. {summary(confusion, 'them')}"
            if confusion
            else "It appears once two kinds have labels."
        )
        if not project.objects.class_ids:
            notes = ["Kinds are kinds of objects, so tick a class on the Objects tab."]
        self.note.say(" ".join(notes) if project.kinds or notes else _HOW)

    def _selected(self) -> None:
        own = self._workspace.project.kinds
        for index in self.table.selectedIndexes()[:1]:
            if index.row() < len(own):
                self._labelling.choose(own[index.row()].id)

    def _typed(self, item: QTableWidgetItem) -> None:
        kind_id, text, objects = (
            self._workspace.project.kinds[item.row()].id,
            item.text(),
            self._labelling.editor.objects,
        )

        def set_threshold(project: Project) -> Project:
            project = kinds.set_threshold(project, kind_id, text)
            return project if objects is None else settled_thresholds(objects, project, kind_id)

        if item.column() == _THRESHOLD:
            self._apply("change of a threshold", set_threshold)
        else:
            self._change_kinds("renaming of a kind", lambda p: edits.change_category(p, kind_id, name=text))

    def _cost_typed(self, place: int, field: int, text: str) -> None:
        def edit(as_classes: Project) -> Project:
            loss = as_classes.loss
            cell = loss.action_ids[place], loss.class_ids[field]
            return replace(as_classes, loss=with_costs(loss, {cell: typed_values.number(text)}))

        self._change_kinds("change of a kind's cost", edit)

    def _add(self) -> None:
        self._labelling.add()
        if self._labelling.editor.objects is not None:
            self._canvas.use(self._tool)
        self.table.editItem(self.table.cell(self.table.currentRow(), _NAME))

    def _toggle(self) -> None:
        (self._canvas.put_down if self.is_labelling else self._canvas.use)(self._tool)

    def _recolour(self) -> None:
        kind = kinds.outcomes(self._workspace.project)[self._labelling.kind_id or 0]
        if (colour := QColorDialog.getColor(QColor(kind.colour), self, "Kind colour")).isValid():
            self._change_kinds("change of colour", lambda p: edits.change_category(p, kind.id, colour=colour.name()))

    def _delete(self) -> None:
        self._apply("deletion of a kind", partial(kinds.delete_kind, kind_id=self._labelling.kind_id or 0))

    def _import(self) -> None:
        for path in dialogs.ask_files(self, "A table of image, x, y and kind", dialogs.TABLES, several=False):
            self._tasks.edit(f"Reading {path.name}", "import of kinds", partial(with_kind_table, path=path))

    def _export_labels(self) -> None:
        project = self._workspace.project
        self._exporting.write("kind_labels", (".csv",), lambda path: write_kind_labels(path, project))

    def _change_kinds(self, name: str, edit: Edit) -> None:
        self._apply(name, lambda project: kinds.edit_as_classes(project, edit))

    def _apply(self, name: str, edit: Edit) -> None:
        self.problem.say(self._workspace.edit(name, edit))


def _tested(project: Project, deep: bool) -> tuple[Confusion | None, list[str]]:
    examples = Examples.of(project, deep)
    return held_out_confusion(project, deep) if examples.suffice else None, examples.notes
