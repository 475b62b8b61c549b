"""Drawing regions, and what lies inside each."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QItemSelection, QSignalBlocker, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QCheckBox, QHeaderView, QSpinBox, QTableView, QToolButton, QWidget

from bayesbrush.measure.survey import pieces_left_out
from bayesbrush.project.regions import MapRegions
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.canvas.region_layer import RegionLayer
from bayesbrush_app.gui.canvas.region_tools import BoxTool, EditTool, PolygonTool
from bayesbrush_app.gui.canvas.tool import Tool
from bayesbrush_app.gui.commands.exporting import Exporting
from bayesbrush_app.gui.commands.region_files import RegionFiles
from bayesbrush_app.gui.panels.ratios import ratio_button
from bayesbrush_app.gui.panels.region_table import RegionTable
from bayesbrush_app.gui.state.regions import Regions
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Choice, Note, button, column, compact, menu_button, row
from bayesbrush_app.gui.widgets.keys import on_delete

_TOOLS = {
    "rectangle": ("vector-rectangle", "Drag out a rectangular region"),
    "ellipse": ("vector-ellipse", "Drag out an elliptical region"),
    "polygon": ("vector-polyline", "Click a region's corners, then press Enter or double-click"),
    "edit": (
        "cursor-default-outline",
        "Drag a region or its corners. Double-click to add or remove a corner",
    ),
}
_ROWS_MEASURED = 30  # for the width of a column


class RegionsPanel(QWidget):
    needed = Signal(bool)  # whether the project has regions

    def __init__(
        self,
        workspace: Workspace,
        results: Results,
        regions: Regions,
        canvas: Canvas,
        tasks: Tasks,
        exporting: Exporting,
    ) -> None:
        super().__init__()
        self._workspace, self._results, self._regions, self._canvas = workspace, results, regions, canvas
        self.files = RegionFiles(self, workspace, regions, tasks)
        layer = RegionLayer(workspace, regions, canvas.update)
        canvas.drawings.append(layer.draw)
        self._tools: dict[str, Tool] = {
            "rectangle": BoxTool(regions, "rectangle"),
            "ellipse": BoxTool(regions, "ellipse"),
            "polygon": PolygonTool(regions),
            "edit": EditTool(regions, layer),
        }
        self.tools: dict[str, QToolButton] = {}
        for name, (symbol, hint) in _TOOLS.items():
            self.tools[name] = button("", hint, partial(self._toggle_tool, name), symbol)
            self.tools[name].setCheckable(True)
        self.delete = button("", "Delete this region (Delete)", regions.delete_selected, "trash-can-outline")
        self.excluded = QCheckBox("Excluded")
        self.excluded.setToolTip("Leave this region, such as a fold, out of every count")
        self.excluded.clicked.connect(self._exclude)
        self.import_ = button("Import…", "From GeoJSON, a GIS file, ImageJ ROIs or labelme", self.files.ask_import)
        self.export = menu_button(
            "Export",
            "The figures as CSV, or the outlines as GeoJSON, an ImageJ ROI set or a GIS file",
            {
                "Table…": exporting.region_table,
                "A row for each region…": partial(exporting.measurements, "pieces"),
                "Outlines…": self.files.ask_export,
            },
        )
        self._export_table, self._export_rows, _ = self.export.menu().actions()
        self.from_map = QCheckBox("From the map")
        self.from_map.setToolTip("Each connected piece that is not background is a region")
        self.from_map.clicked.connect(self._set_rule)
        self.least = QSpinBox(maximum=2**31 - 1, prefix="At least ", suffix=" px")
        self.least.setKeyboardTracking(False)
        self.least.setToolTip("Smaller pieces are specks, and no regions. With 0, the largest piece sets the limit")
        self.least.setAccessibleName("The smallest region from the map")
        self.least.valueChanged.connect(self._set_rule)
        self.holding = Choice("A class that a piece must hold, as a cell must hold a nucleus", self._set_rule)
        self.holding.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.ratios = ratio_button(self, workspace)
        self.figures = Choice(
            "What the table gives of each class", self._choose, {"shares": "Shares", "areas": "Areas"}
        )
        self.model, self.note, self.problem = RegionTable(workspace, regions), Note(), Note(warning=True)
        self.model.refused.connect(self.problem.say)
        self.table = self._make_table()
        drawing = row(*self.tools.values(), self.delete, self.excluded, None, self.import_, self.export)
        rule, choices = row(self.from_map, self.least, None), QWidget()
        choices.setLayout(
            column(
                drawing,
                rule,
                row(self.holding, self.ratios, None, self.figures),
                self.problem,
                self.note,
                None,
                margin=0,
            )
        )
        self.setLayout(column(row(choices, self.table)))
        regions.changed.connect(self._refresh)
        canvas.tool_changed.connect(self._show_tool)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        """Out of sight, a region's tool would be taken for the brush."""
        if not event.spontaneous() and self.window().isVisible():
            for tool in self._tools.values():
                self._canvas.put_down(tool)

    def _make_table(self) -> QTableView:
        table = QTableView()
        compact(table, "Regions")
        table.setModel(self.model)
        table.setShowGrid(False)
        table.verticalHeader().hide()
        table.horizontalHeader().setResizeContentsPrecision(_ROWS_MEASURED)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.horizontalHeader().setMaximumSectionSize(12 * self.fontMetrics().height())
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        triggers = QAbstractItemView.EditTrigger
        table.setEditTriggers(triggers.DoubleClicked | triggers.EditKeyPressed)
        table.selectionModel().selectionChanged.connect(self._row_chosen)
        on_delete(table, self._regions.delete_selected)
        return table

    def _refresh(self) -> None:
        regions, project = self._regions, self._workspace.project
        rule, selected, editable = project.map_regions, regions.selected, regions.editable
        self.needed.emit(bool(rule) or any(entry.regions for entry in project.images))
        if not self.isVisible():
            return
        measured = survey.regions if (survey := regions.measurements.survey) else None
        with QSignalBlocker(self.table.selectionModel()):
            self.model.refresh()
            place = next((place for place, region in enumerate(self.model.rows) if region is selected), None)
            if place is None:
                self.table.clearSelection()
            elif not self.table.selectionModel().isRowSelected(place):
                self.table.setCurrentIndex(self.model.index(place, 0))
                self.table.scrollTo(self.model.index(place, 0))
        self.table.viewport().update()
        for control in (*self.tools.values(), self.import_):
            control.setEnabled(self._workspace.image is not None)
        self.delete.setEnabled(selected is not None)
        self.excluded.setEnabled(editable is not None)
        self.excluded.setChecked(bool(editable and editable.excluded))
        self.export.setEnabled(bool(self.model.rows))
        self._export_table.setEnabled(self._results.fitted is not None)
        self._export_rows.setEnabled(self._results.fitted is not None and bool(rule or project.ratios))
        self.from_map.setChecked(rule is not None)
        self.least.setVisible(rule is not None)
        self.holding.setVisible(rule is not None)
        held = rule.holding if rule else ()
        choices = [(), *((each.id,) for each in project.classes if not each.background), held]
        self.holding.offer(
            {_key(ids): f"Holding {' and '.join(project.names(ids))}" if ids else "Any piece" for ids in choices},
            _key(held),
        )
        if not self.least.hasFocus():
            with QSignalBlocker(self.least):
                self.least.setValue((rule and rule.least_pixels) or 0)
        automatic = measured.least_pixels if measured and rule and not rule.least_pixels else None
        self.least.setSpecialValueText(f"Automatic: {automatic:,} px" if automatic else "Automatic")
        self.problem.say(regions.measurements.problem or " ".join(measured.notes if measured else ()))
        self.note.say(self._advice())

    def _advice(self) -> str:
        if not self.model.rows and not self._workspace.project.map_regions:
            return "Draw or import outlines to measure inside, or take them from the map. They never change the model."
        if (survey := self._regions.measurements.survey) and (left_out := pieces_left_out([survey])):
            return f"Measured in these regions, and {left_out}."
        if not self._results.can_map:
            return "Figures appear once there is a map."
        if self._results.class_map is None and not self._results.counting and self._results.current:
            return "Figures need the whole map: press Count all."
        return ""

    def _toggle_tool(self, name: str) -> None:
        if self._canvas.tool is self._tools[name]:
            self._canvas.put_down(self._tools[name])
        else:
            self._canvas.use(self._tools[name])

    def _show_tool(self) -> None:
        for name, tool in self._tools.items():
            self.tools[name].setChecked(self._canvas.tool is tool)

    def _row_chosen(self, chosen: QItemSelection) -> None:
        region = self.model.rows[chosen.indexes()[0].row()] if chosen.indexes() else None
        self._regions.select(region)
        if region:
            left, top, right, bottom = region.extent
            view, seen = self._canvas.view, self._canvas.view.visible
            if right <= seen.left or left >= seen.right or bottom <= seen.top or top >= seen.bottom:
                self._canvas.look(view.showing((left + right) / 2, (top + bottom) / 2, view.zoom))

    def _exclude(self, excluded: bool) -> None:
        if region := self._regions.editable:
            self._regions.exchange(region, replace(region, excluded=excluded), "change of a region")

    def _set_rule(self, _: object = None) -> None:
        holding = tuple(map(int, self.holding.value.split()))
        self._regions.set_rule(MapRegions(self.least.value() or None, holding) if self.from_map.isChecked() else None)

    def _choose(self, figures: str) -> None:
        self.model.shares = figures == "shares"
        self.model.refresh()


def _key(class_ids: tuple[int, ...]) -> str:
    return " ".join(map(str, class_ids))
