"""Every command, with its key, and when it can be used."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu

from bayesbrush_app.examples import TITLES
from bayesbrush_app.gui.commands.files import recent_files
from bayesbrush_app.gui.plots.paper import export_figure
from bayesbrush_app.gui.shell.about import About
from bayesbrush_app.gui.shell.workbench import Workbench
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Listing, icon, without_mnemonics
from bayesbrush_app.gui.widgets.keys import key_name

_OTHER_KEYS = (
    ("Choose a class or a kind, or answer a check point", "1 to 9"),
    ("Skip a check point", "0"),
    ("Pan", "Space and drag, right drag, arrows"),
    ("Zoom at the pointer", "Wheel"),
    ("Close a polygon", "Enter"),
    ("Take back a polygon's corner, or delete a region", "Delete"),
    ("Drop a stroke, clear marks, pause a check", "Esc"),
)
_ZOOM_STEP = 1.5


class Menus:
    """`actions` holds each command under its text."""

    def __init__(self, window: Workbench) -> None:
        self._window = window
        self.actions: dict[str, QAction] = {}
        self._needs: list[tuple[QAction, str]] = []
        bar = window.menuBar()
        self._file(bar.addMenu("&File"))
        self._edit(bar.addMenu("&Edit"))
        self._view(bar.addMenu("&View"))
        self._help(bar.addMenu("&Help"))
        for digit in range(10):
            QShortcut(QKeySequence(str(digit)), window, partial(window.press_digit, digit))
        first = [self.actions[name] for name in ("Open…", "Save", "Undo", "Redo", "Class map…")]
        self.actions["Class map…"].setIconText("Export")
        self.actions["Suggest where to click"].setIconText("Suggest")
        window.toolbar.arrange(
            first, [self.actions[name] for name in ("Side by side", "Suggest where to click", "Plots", "Tables")]
        )
        for signal in (window.workspace.changed, window.turned, window.study.changed, window.panes.rearranged):
            signal.connect(self._refresh)

    def _add(
        self, menu: QMenu, text: str, run: Callable[[], object], keys: str = "", needs: str = "", symbol: str = ""
    ) -> QAction:
        action = self.actions[text] = menu.addAction(text)
        action.triggered.connect(lambda: run())
        action.setShortcuts([QKeySequence(key) for key in keys.split()])
        action.setToolTip(text.rstrip("…") + (f" ({key_name(keys.split()[0])})" if keys else ""))
        if symbol:
            action.setIcon(icon(symbol))
        self._needs.append((action, needs))
        return action

    def _toggle(
        self, menu: QMenu, text: str, run: Callable[[bool], object], keys: str, needs: str, symbol: str = ""
    ) -> QAction:
        action = self._add(menu, text, lambda: run(self.actions[text].isChecked()), keys, needs, symbol)
        action.setCheckable(True)
        return action

    def _export_figure(self) -> None:
        window = self._window
        export_figure(window, window.workspace, window.measurements, window.tasks, window.canvas.view.visible)

    def _file(self, menu: QMenu) -> None:
        window, add = self._window, self._add
        files, importing, exporting = window.files, window.importing, window.exporting
        add(menu, "Open…", files.ask_open, "Ctrl+O", symbol="folder-open-outline")
        self._recent = menu.addMenu("Open recent")
        menu.aboutToShow.connect(self._list_recent)
        examples = menu.addMenu("Open an example")
        for name, title in TITLES.items():
            add(examples, title, partial(files.open_example, name))
        add(menu, "Save", files.save, "Ctrl+S", "project", "content-save-outline")
        add(menu, "Save as…", partial(files.save, elsewhere=True), "Ctrl+Shift+S", "project")
        add(menu, "Save with images…", partial(files.save, elsewhere=True, with_images=True), needs="images listed")
        add(menu, "Close", files.close_project, "Ctrl+W", "project")
        menu.addSeparator()
        add(menu, "Add images…", importing.ask_images, "Ctrl+Shift+O", "project")
        add(menu, "Add images as…", importing.ask_images_as)
        add(menu, "Read as…", importing.ask_reading, needs="image")
        imports, exports = menu.addMenu("Import"), menu.addMenu("Export")
        add(imports, "Labels…", importing.ask_labels, needs="image")
        add(imports, "Regions…", window.regions.files.ask_import, needs="image")
        add(imports, "Sample tables…", importing.ask_tables, needs="project")
        add(imports, "Test table…", partial(importing.ask_tables, as_test=True), needs="samples")
        add(imports, "Loss table…", importing.ask_loss, needs="project")
        add(exports, "Class map…", partial(exporting.image, "classes"), "Ctrl+E", "map", "export")
        add(exports, "Coloured picture…", partial(exporting.image, "colours"), needs="map")
        add(exports, "Overlay on the image…", lambda: exporting.image("overlay", window.canvas.opacity), needs="map")
        add(exports, "A mask for each class…", exporting.masks, needs="map")
        add(exports, "Probabilities…", partial(exporting.image, "probabilities"), needs="map")
        add(exports, "Risk…", partial(exporting.image, "risk"), needs="map")
        add(exports, "Numbered objects…", exporting.objects, needs="objects")
        exports.addSeparator()
        add(exports, "Areas…", exporting.areas, needs="map")
        add(exports, "Areas by region…", exporting.region_table, needs="regions")
        add(exports, "Volumes…", exporting.volumes, needs="stack map")
        add(exports, "Mean intensities…", exporting.intensities, needs="map")
        add(exports, "Confusion matrix…", exporting.confusion, needs="samples")
        add(exports, "Loss matrix…", exporting.loss, needs="project")
        add(exports, "Samples…", exporting.samples, needs="samples")
        add(exports, "Strokes as a label image…", exporting.labels, needs="image")
        add(exports, "Figure for a paper…", self._export_figure, needs="image")
        add(menu, "Report…", exporting.report, "Ctrl+R", "samples")
        add(menu, "Classify many images…", window.running.ask_run, "Ctrl+B", "samples")
        add(menu, "Change between two dates…", window.change_panel.ask, needs="samples")
        add(menu, "Review a folder of results…", window.running.ask_results, needs="samples")
        menu.addSeparator()
        add(menu, "Quit", window.close, "Ctrl+Q")

    def _edit(self, menu: QMenu) -> None:
        window, add = self._window, self._add
        add(menu, "Undo", window.undo, "Ctrl+Z", "undo", "undo")
        add(menu, "Redo", window.redo, "Ctrl+Shift+Z Ctrl+Y", "redo", "redo")
        menu.addSeparator()
        add(menu, "Add a class", window.workspace.add_class, "Ctrl+N", "project")
        add(menu, "Suggest where to click", window.suggestions.go_to_next, "N", "map in view", "lightbulb-on-outline")
        add(menu, "Check the map", window.show_check, "Ctrl+K", "map")
        add(menu, "Regions", partial(window.show_panel, window.regions), "R", "image")
        add(menu, "Count objects", partial(window.show_panel, window.objects), "O", "image")
        add(menu, "Pixel size…", window.calibrating.ask_size, needs="image")
        add(menu, "Calibrate by a line", window.calibrating.draw_line, needs="canvas")
        self._toggle(menu, "Live update", window.results.set_live, "L", "project").setChecked(True)
        menu.addSeparator()
        for action in window.toolbar.tools.values():
            menu.addAction(action)
            self.actions[action.text()] = action
            self._needs.append((action, "canvas"))
        add(menu, "Smaller brush", partial(window.toolbar.resize_tool, -1), ",", "canvas")
        add(menu, "Larger brush", partial(window.toolbar.resize_tool, 1), ".", "canvas")

    def _view(self, menu: QMenu) -> None:
        window, add, canvas = self._window, self._add, self._window.canvas
        add(menu, "Zoom in", lambda: canvas.look(canvas.view.zoomed(_ZOOM_STEP)), "+ = Ctrl++ Ctrl+=", "canvas")
        add(menu, "Zoom out", lambda: canvas.look(canvas.view.zoomed(1 / _ZOOM_STEP)), "- Ctrl+-", "canvas")
        add(menu, "Fit", lambda: canvas.look(canvas.view.fitted()), "Ctrl+0", "canvas")
        add(menu, "Actual size", lambda: canvas.look(canvas.view.zoomed(1 / canvas.view.zoom)), "Ctrl+1", "canvas")
        menu.addSeparator()
        overlays = (
            ("Decision", "decision", "S"),
            ("Outline", "outline", "Shift+S"),
            ("Posterior", "posterior", "P"),
            ("Blend", "blend", "Shift+P"),
            ("Risk", "risk", "U"),
        )
        for text, mode, key in overlays:
            add(menu, f"{text} overlay", partial(window.toolbar.toggle_overlay, mode), key, "canvas")
        self._toggle(menu, "Side by side", canvas.set_side_by_side, "V", "canvas", "view-split-vertical")
        self._toggle(menu, "Scale bar", window.scale_bar.set_wanted, "", "canvas").setChecked(True)
        add(menu, "Next image", partial(window.step_image, 1), "Ctrl+Right", "several images")
        add(menu, "Previous image", partial(window.step_image, -1), "Ctrl+Left", "several images")
        self._stack(menu.addMenu("Stack"))
        menu.addSeparator()
        self._toggle(menu, "Plots", window.panes.show_plots, "Ctrl+P", "plots", "chart-scatter-plot")
        self._toggle(menu, "Tables", window.panes.show_drawer, "Ctrl+T", "panes", "table")
        self._toggle(menu, "Image only", window.panes.show_image_only, "I", "canvas")
        add(menu, "Reset the layout", window.panes.reset)

    def _stack(self, menu: QMenu) -> None:
        add, stage = self._add, self._window.stage
        add(menu, "Next plane", partial(stage.sliders.step, 1), "Ctrl+Up", "stack")
        add(menu, "Previous plane", partial(stage.sliders.step, -1), "Ctrl+Down", "stack")
        add(menu, "Next time point", partial(stage.sliders.step, 1, in_time=True), "PgDown", "stack")
        add(menu, "Previous time point", partial(stage.sliders.step, -1, in_time=True), "PgUp", "stack")
        add(menu, "Next plane with strokes", partial(stage.sliders.go_to_strokes, forward=True), "]", "stack")
        add(menu, "Previous plane with strokes", partial(stage.sliders.go_to_strokes, forward=False), "[", "stack")
        self._toggle(menu, "XZ and YZ sections", stage.sections.set_wanted, "X", "depth").setChecked(True)

    def _help(self, menu: QMenu) -> None:
        self._add(menu, "Keyboard shortcuts", self._show_keys, "F1")
        self._add(menu, "About", lambda: dialogs.show(self._window, "About BayesBrush", About()))

    def _show_keys(self) -> None:
        keyed = [(text.rstrip("…"), key_name(action.shortcut().toString())) for text, action in self.actions.items()]
        sheet = Listing("Keyboard shortcuts")
        sheet.fill(("To", "Press"), [*_OTHER_KEYS, *(pair for pair in keyed if pair[1])])
        sheet.setMinimumSize(560, 480)
        dialogs.show(self._window, "Keyboard shortcuts", sheet)

    def _list_recent(self) -> None:
        self._recent.clear()
        for path in recent_files():
            self._recent.addAction(without_mnemonics(str(path)), partial(self._window.files.open, [path]))
        self._recent.setEnabled(not self._recent.isEmpty())

    def _refresh(self) -> None:
        workspace, entry = self._window.workspace, self._window.workspace.entry
        project, (undo, redo), sampled = (
            workspace.project,
            self._window.undo_names,
            workspace.project.sample_counts.any(),
        )
        in_view = not self._window.on_sheet
        met = {
            "": True,
            "project": project.channels,
            "images listed": project.images,
            "image": workspace.image,
            "canvas": in_view and workspace.image,
            "several images": in_view and len({other.source for other in project.images}) > 1,
            "panes": in_view and project.channels,
            "plots": in_view and project.images,
            "stack": in_view and self._window.stage.sliders.rows,
            "depth": in_view and self._window.stage.sections.axis,
            "samples": sampled,
            "map": sampled and workspace.image,
            "map in view": in_view and sampled and workspace.image,
            "stack map": sampled and self._window.stage.sliders.rows,
            "objects": sampled and workspace.image and project.objects.class_ids,
            "regions": sampled and workspace.image and (project.map_regions or (entry and entry.regions)),
            "undo": undo,
            "redo": redo,
        }
        for action, needs in self._needs:
            action.setEnabled(bool(met[needs]))
        panes = self._window.panes
        for text, on in (
            ("Plots", panes.plots_wanted),
            ("Tables", panes.drawer_wanted),
            ("Image only", panes.image_only),
        ):
            self.actions[text].setChecked(on)
        for text, name in (("Undo", undo), ("Redo", redo)):
            self.actions[text].setText(f"{text} {name or ''}".strip())
