"""Counting objects, looking through them, and correcting them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QCheckBox, QSplitter, QToolButton, QWidget

from bayesbrush._util.boxes import Box
from bayesbrush._util.words import counted
from bayesbrush.io.export.objects import write_kind_map, write_numbered_map, write_object_table, write_outlines
from bayesbrush.measure.objects.table import Objects
from bayesbrush.tables.populations import Population
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.canvas.object_layer import MOST_PIXELS_OUTLINED, ObjectLayer
from bayesbrush_app.gui.canvas.object_tools import CutTool, SelectTool
from bayesbrush_app.gui.canvas.tool import Tool
from bayesbrush_app.gui.commands.exporting import Exporting
from bayesbrush_app.gui.panels.object_controls import ObjectControls
from bayesbrush_app.gui.panels.object_table import ObjectTable
from bayesbrush_app.gui.panels.size_histogram import SizeHistogram
from bayesbrush_app.gui.state.measurements import Measurements
from bayesbrush_app.gui.state.objects import ObjectEditor
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Note, button, column, menu_button, row
from bayesbrush_app.gui.widgets.keys import control_key_name
from bayesbrush_app.plots import sizes
from bayesbrush_app.plots.figure import KINDS, Page, save
from bayesbrush_app.wording import about_limits

_SMALLEST_SEEN = 4  # screen pixels; the view zooms in on a chosen object that is smaller
_COMFORTABLE = 30


class ObjectsPanel(QWidget):
    needed = Signal(bool)  # whether the project counts objects
    kinds_wanted = Signal()

    def __init__(
        self, workspace: Workspace, results: Results, measurements: Measurements, canvas: Canvas, exporting: Exporting
    ) -> None:
        super().__init__()
        self._workspace, self._results, self._measurements = workspace, results, measurements
        self._canvas, self._exporting = canvas, exporting
        self.editor = editor = ObjectEditor(workspace, measurements)
        self.layer = ObjectLayer(workspace, editor, canvas.update)
        canvas.drawings.insert(0, self.layer.draw)
        self.controls, self.table = ObjectControls(workspace, editor), ObjectTable(workspace, editor)
        self.histogram, self.note, self.summary = SizeHistogram(workspace, editor), Note(), Note()
        self.summary.setWordWrap(False)
        self._tools: dict[QToolButton, Tool] = {}
        self.select = self._tool(
            SelectTool(editor), "cursor-default-outline", f"Select objects. Hold {control_key_name()} for several"
        )
        self.cut = self._tool(CutTool(editor), "content-cut", "Cut: drag a line right across an object")
        self.merge = button("", "Merge the selected objects", editor.merge, "call-merge")
        self.delete = button("", "Delete the selected objects (Delete)", editor.delete, "trash-can-outline")
        self.outlines, self.deep = QCheckBox("Outlines"), QCheckBox("3D")
        self.outlines.setToolTip("Show the objects on the image, unless it is zoomed far out")
        self.outlines.setChecked(True)
        self.outlines.toggled.connect(self._show_outlines)
        self.deep.setToolTip("Classify every plane, and join objects through the stack")
        self.deep.clicked.connect(editor.set_deep)
        self.count = button("Count all", "Classify the whole image, to find its objects", results.count_exactly)
        self.kinds = button("Kinds…", "Sort the objects into kinds, from a few that you click", self.kinds_wanted.emit)
        self.export = self._export_button()
        self._figures = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False)
        choices, tools = QWidget(), row(self.select, self.cut, self.merge, self.delete, self.summary, None)
        others = row(self.count, self.deep, self.outlines, None, self.kinds, self.export)
        choices.setLayout(column(self.controls, self.note, None, tools, others, margin=0))
        for place, (part, share) in enumerate(((choices, 0), (self.table, 3), (self.histogram, 1))):
            self._figures.addWidget(part)
            self._figures.setStretchFactor(place, share)
        self._figures.setSizes([1, 3000, 1000])  # as shares of whatever room there is
        self.setLayout(column(self._figures))
        for signal in (editor.changed, editor.selected, results.refitted):
            signal.connect(self._refresh)
        editor.revealed.connect(self._reveal)
        canvas.tool_changed.connect(self._show_tool)

    def hideEvent(self, event: QHideEvent) -> None:
        """Out of sight, these tools would be taken for the brush."""
        if not event.spontaneous() and self.window().isVisible():
            self._put_down_tools()

    def _tool(self, tool: Tool, symbol: str, hint: str) -> QToolButton:
        made = button("", hint, partial(self._toggle_tool, tool), symbol)
        made.setCheckable(True)
        self._tools[made] = tool
        return made

    def _toggle_tool(self, tool: Tool) -> None:
        if self._canvas.tool is tool:
            self._canvas.put_down(tool)
        else:
            self.outlines.setChecked(True)
            self._canvas.use(tool)

    def _put_down_tools(self) -> None:
        for tool in self._tools.values():
            self._canvas.put_down(tool)

    def _show_tool(self) -> None:
        for made, tool in self._tools.items():
            made.setChecked(self._canvas.tool is tool)

    def _show_outlines(self, wanted: bool) -> None:
        self.layer.visible = wanted
        self._canvas.update()

    def _export_button(self) -> QToolButton:
        commands: dict[str, Callable[[], object]] = {
            "Table…": partial(self._with_objects, self._export_table),
            "Counts, D10, D50 and D90…": partial(self.export_counts, "sizes"),
            "Size histogram as a table…": partial(self.export_counts, "histogram"),
            "Size histogram as a figure…": partial(self._with_objects, self._export_histogram),
            "Numbered map…": partial(self._with_objects, self._export_map),
            "Map of the kinds…": partial(self._with_objects, self._export_kinds),
            "Outlines as GeoJSON…": partial(self._with_objects, self._export_outlines),
        }
        return menu_button("Export", "Write these objects to a file", commands)

    def export_counts(self, name: str) -> None:
        self._exporting.measurements(name, whole_stack=self.editor.deep)

    def _with_objects(self, export: Callable[[Objects], None]) -> None:
        if self.editor.objects is not None:
            export(self.editor.objects)

    def _export_table(self, objects: Objects) -> None:
        if entry := self._workspace.entry:
            project, name = self._workspace.project, entry.path.name if objects.stack.deep else entry.name
            self._exporting.write("objects", (".csv",), lambda path: write_object_table(path, project, name, objects))

    def _export_map(self, objects: Objects) -> None:
        def write(path: Path) -> None:
            write_numbered_map(path, [objects])

        self._exporting.write("objects", (".tif",), write)

    def _export_kinds(self, objects: Objects) -> None:
        project = self._workspace.project

        def write(path: Path) -> None:
            write_kind_map(path, project, [objects])

        self._exporting.write("kinds", (".tif",), write)

    def _export_histogram(self, objects: Objects) -> None:
        project = self._workspace.project

        def write(path: Path) -> None:
            save(Page(sizes.size_figure(project, Population.of("", objects, np.zeros(256))), sizes.SIZE), path)

        self._exporting.write("sizes", tuple(f".{kind}" for kind in KINDS), write)

    def _export_outlines(self, objects: Objects) -> None:
        project = self._workspace.project
        self._exporting.write("objects", (".geojson",), lambda path: write_outlines(path, project, objects))

    def _reveal(self, number: int) -> None:
        """Move only if the object cannot be seen."""
        objects, view, entry = self.editor.objects, self._canvas.view, self._workspace.entry
        if objects is None or entry is None:
            return
        (front, top, left), (back, bottom, right) = (ends[0].tolist() for ends in objects.extents(np.array([number])))
        box, zoom = Box(top, left, bottom, right), view.zoom
        if max(box.shape) * zoom < _SMALLEST_SEEN or view.visible.area > MOST_PIXELS_OUTLINED:
            zoom = max(min(_COMFORTABLE / max(box.shape), 1), zoom)
        if zoom != view.zoom or box.clipped(view.visible) != box:
            self._canvas.look(view.showing((left + right) / 2, (top + bottom) / 2, zoom))
        if (axis := self.editor.depth_axis) and not front <= self.editor.plane < back:
            self._workspace.show_plane(entry.plane | {axis: (front + back) // 2})

    def _refresh(self) -> None:
        editor, results, is_counting = self.editor, self._results, bool(self._workspace.project.objects.class_ids)
        objects, chosen = editor.objects, len(editor.selection)
        for made in self._tools:
            made.setEnabled(objects is not None)
        if not is_counting:
            self._put_down_tools()
        self.merge.setEnabled(chosen > 1)
        self.delete.setEnabled(chosen > 0)
        self.export.setEnabled(editor.current)
        self.kinds.setEnabled(is_counting)
        for action in self.export.menu().actions():
            action.setVisible("kinds" not in action.text() or bool(self._workspace.project.kinds))
        self.deep.setVisible(editor.depth_axis is not None)
        self.deep.setEnabled(is_counting and results.fitted is not None)
        self.deep.setChecked(editor.deep)
        waiting = results.fitted is not None and results.current and not results.class_map and not results.counting
        self.count.setVisible(is_counting and waiting and results.can_map and not editor.deep)
        self.summary.say(self._summary(is_counting and not waiting))
        self.note.say(self._advice(is_counting, waiting))
        self.needed.emit(is_counting)

    def _summary(self, under_way: bool) -> str:
        objects, chosen = self.editor.objects, len(self.editor.selection)
        if objects is None or not self.editor.current:
            is_mapped = self._results.fitted is not None and not self._measurements.problem
            return "Counting…" if under_way and is_mapped else ""
        if chosen:
            return f"{chosen:,} of {len(objects):,} selected"
        return f"{len(objects):,} in regions" if objects.region_names else counted(len(objects), "object")

    def _advice(self, is_counting: bool, waiting: bool) -> str:
        if not is_counting:
            return "Tick a class to count and measure its objects."
        if not self._results.can_map:
            return "Objects appear once there is a map."
        if waiting and not self.editor.deep:
            return "Objects need the whole map: press Count all."
        objects = self.editor.objects
        sentences = () if objects is None else (about_limits(self._workspace.project, objects), *objects.notes)
        return self._measurements.problem or " ".join(sentences).strip()
