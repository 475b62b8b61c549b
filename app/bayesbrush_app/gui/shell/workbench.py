"""The window's parts, put together. The menus command these, and the main window adds the menus."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from bayesbrush.project.document import ProjectImage
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.canvas.readout import Readout
from bayesbrush_app.gui.canvas.scale_bar import ScaleBar
from bayesbrush_app.gui.canvas.suggestions import Suggestions
from bayesbrush_app.gui.commands.calibrating import Calibrating
from bayesbrush_app.gui.commands.exporting import Exporting
from bayesbrush_app.gui.commands.files import Files
from bayesbrush_app.gui.commands.importing import Importing
from bayesbrush_app.gui.commands.safety import Safety
from bayesbrush_app.gui.panels.areas import AreasPanel
from bayesbrush_app.gui.panels.channels import ChannelsPanel
from bayesbrush_app.gui.panels.check import CheckPanel
from bayesbrush_app.gui.panels.classes import ClassesPanel
from bayesbrush_app.gui.panels.confusion import ConfusionPanel
from bayesbrush_app.gui.panels.images import ImagesPanel
from bayesbrush_app.gui.panels.kinds import KindsPanel
from bayesbrush_app.gui.panels.loss import LossPanel
from bayesbrush_app.gui.panels.model import ModelPanel
from bayesbrush_app.gui.panels.objects import ObjectsPanel
from bayesbrush_app.gui.panels.regions import RegionsPanel
from bayesbrush_app.gui.panels.samples import SamplesPanel
from bayesbrush_app.gui.plots.compare import CompareView
from bayesbrush_app.gui.plots.feature_space import FeatureSpaceView
from bayesbrush_app.gui.plots.fit import FitView
from bayesbrush_app.gui.plots.profile import ProfileView
from bayesbrush_app.gui.plots.replay import ReplayView
from bayesbrush_app.gui.plots.tradeoff import TradeOffView
from bayesbrush_app.gui.shell.panes import Panes
from bayesbrush_app.gui.shell.toolbar import ToolBar
from bayesbrush_app.gui.shell.welcome import Welcome
from bayesbrush_app.gui.stack.stage import Stage
from bayesbrush_app.gui.state.change import ChangeState
from bayesbrush_app.gui.state.checking import Checking
from bayesbrush_app.gui.state.kinds import KindLabelling
from bayesbrush_app.gui.state.measurements import Measurements
from bayesbrush_app.gui.state.regions import Regions
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.study import StudyState
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.study.bar import StudyBar
from bayesbrush_app.gui.study.change import ChangePanel
from bayesbrush_app.gui.study.running import Running
from bayesbrush_app.gui.study.sheet import Sheet
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import column, recolour_icons, row


class Workbench(QMainWindow):
    turned = Signal()  # to the sheet of results, to one of its tabs, or back

    def __init__(self) -> None:
        super().__init__()
        recolour_icons(self.palette())
        self.workspace = workspace = Workspace(self)
        self.results = results = Results(workspace)
        self.tasks = tasks = Tasks(workspace)
        self.measurements = Measurements(workspace, results, tasks)
        self.canvas = canvas = Canvas(workspace, results)
        self.safety = Safety(self, workspace)
        self.files = Files(self, workspace, tasks, self.safety)
        self.study = study = StudyState(workspace, tasks)
        self.change = change = ChangeState(workspace, tasks)
        self.checking = Checking(workspace, study, change, self.measurements, tasks)
        self.importing = Importing(self, workspace, tasks)
        self.exporting = Exporting(self, workspace, results, self.measurements, study, change, tasks)
        self.suggestions = Suggestions(workspace, canvas, tasks)
        self.readout = Readout(workspace, results, canvas)
        self.calibrating, self.scale_bar = Calibrating(workspace, canvas), ScaleBar(workspace, canvas)
        self.stage = Stage(workspace, results, canvas, self.calibrating)
        self.profile = ProfileView(workspace, results, tasks, self.measurements)
        self.welcome, self.toolbar = Welcome(self.files), ToolBar(canvas)
        self.panes = self._make_panes()
        self.panes.plots.addTab(self.profile, "Profile")
        self.regions = RegionsPanel(
            workspace, results, Regions(workspace, self.measurements), canvas, tasks, self.exporting
        )
        self.objects = ObjectsPanel(workspace, results, self.measurements, canvas, self.exporting)
        self.labelling = KindLabelling(workspace, self.objects.editor)
        self.kinds = KindsPanel(workspace, self.labelling, canvas, tasks, self.exporting)
        self.change_panel = ChangePanel(workspace, change, tasks)
        offered: dict[str, RegionsPanel | ObjectsPanel | KindsPanel | ChangePanel] = {
            "Regions": self.regions,
            "Objects": self.objects,
            "Kinds": self.kinds,
            "Change": self.change_panel,
        }
        for title, panel in offered.items():
            self.panes.drawer.setTabVisible(self.panes.drawer.addTab(panel, title), False)
            panel.needed.connect(partial(self._offer_panel, panel))
        self.running, self.study_bar = Running(self, workspace, study, change, tasks), StudyBar(workspace, study)
        self.sheet = Sheet(workspace, study, tasks, self.exporting)
        self.on_sheet = False

        self._pages, central = QStackedWidget(), QWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.panes)
        self._pages.addWidget(self.sheet)
        foot = row(self.readout, tasks)  # on one line, or a progress bar would move the image under the brush
        foot.setStretch(0, 1)
        central.setLayout(layout := column(self.study_bar, self._pages, foot, margin=4))
        layout.setStretch(1, 1)
        self.setCentralWidget(central)
        self.addToolBar(self.toolbar)
        self.readout.values_read.connect(self.feature_space.mark)
        workspace.workers.refused.connect(partial(dialogs.tell, self))
        study.finished.connect(partial(self.show_sheet, True))
        for leaving in (self.sheet.left, workspace.replaced):
            leaving.connect(partial(self.show_sheet, False))
        self.areas.check_wanted.connect(self.show_check)
        self.areas.regions_wanted.connect(partial(self.show_panel, self.regions))
        self.areas.objects_wanted.connect(partial(self.show_panel, self.objects))
        self.objects.kinds_wanted.connect(partial(self.show_panel, self.kinds))
        change.finished.connect(partial(self.show_panel, self.change_panel))
        self.change_panel.check_wanted.connect(self.check_change)
        self.check.questions.toggled.connect(self._follow_questions)
        self.sheet.tabs.currentChanged.connect(self.turned)
        self.sheet.check_wanted.connect(self.check_study)
        self.study_bar.sheet_wanted.connect(self.show_sheet)
        self.study_bar.run_wanted.connect(self.running.ask_run)
        for signal in (workspace.changed, self.panes.rearranged):
            signal.connect(self._refresh)

    def _make_panes(self) -> Panes:
        workspace, results, canvas, tasks = self.workspace, self.results, self.canvas, self.tasks
        self.classes, self.areas = (
            ClassesPanel(workspace),
            AreasPanel(workspace, self.calibrating, results, self.measurements, self.checking),
        )
        self.samples, self.images = SamplesPanel(workspace, canvas), ImagesPanel(workspace, self.importing, self.files)
        self.channels = ChannelsPanel(workspace)
        self.loss, self.model = (
            LossPanel(workspace, results, self.importing, self.exporting),
            ModelPanel(workspace, results),
        )
        self.confusion, self.check = (
            ConfusionPanel(workspace, results, self.checking, canvas),
            CheckPanel(workspace, results, self.checking, canvas, tasks, self.exporting),
        )
        self.feature_space = FeatureSpaceView(workspace, results, tasks, canvas)
        self.fit, self.trade_off = FitView(workspace, results, tasks), TradeOffView(workspace, results, tasks)
        self.compare, self.replay = CompareView(workspace, tasks), ReplayView(workspace, results, tasks)
        plots = self.feature_space, self.fit, self.trade_off, self.compare, self.replay
        return Panes(
            self.classes,
            {"Costs": self.loss, "Model": self.model, "Images": self.images, "Channels": self.channels},
            self.stage,
            dict(zip(("Feature space", "Fit", "Trade-off", "Compare", "Replay"), plots, strict=True)),
            {"Confusion": self.confusion, "Check the map": self.check},
            self.areas,
            {"Samples": self.samples},
        )

    @property
    def undo_names(self) -> tuple[str | None, str | None]:
        """What Undo and Redo would act on. While the groups are in view it is those, and no stroke out of sight."""
        if self.sheet.groups.isVisible():
            name = "change of conditions"
            return name if self.study.earlier_designs else None, name if self.study.later_designs else None
        return self.workspace.history.undo_name, self.workspace.history.redo_name

    def undo(self) -> None:
        (self.study.undo_design if self.sheet.groups.isVisible() else self.workspace.undo)()

    def redo(self) -> None:
        (self.study.redo_design if self.sheet.groups.isVisible() else self.workspace.redo)()

    def press_digit(self, digit: int) -> None:
        class_ids = self.workspace.project.class_ids
        if self.check.questions.asking:
            self.check.questions.answer(digit)
        elif self.kinds.is_labelling:
            for kind in self.workspace.project.kinds[digit - 1 : digit]:
                self.labelling.choose(kind.id)
        elif 1 <= digit <= len(class_ids):
            self.workspace.choose_class(class_ids[digit - 1])

    def step_image(self, direction: int) -> None:
        """To the project's next or previous file, going round at the ends."""
        workspace, firsts = self.workspace, dict[object, ProjectImage]()
        for entry in workspace.project.images:
            firsts.setdefault(entry.source, entry)
        sources = list(firsts)
        here = sources.index(workspace.entry.source) if workspace.entry and workspace.entry.source in firsts else -1
        workspace.show(firsts[sources[(here + direction) % len(sources)]])

    def show_sheet(self, wanted: bool) -> None:
        self.on_sheet = wanted
        self.study_bar.set_on_sheet(wanted)
        self._refresh()
        self.turned.emit()

    def check_study(self, by: str = "") -> None:
        self.show_check()
        self.check.check_study(by)

    def check_change(self) -> None:
        self.show_check()
        self.check.check_change()

    def _follow_questions(self) -> None:
        """The map of change is put away while its points are answered, since they are answered blind."""
        self.panes.scroll_to_results()
        if self.checking.scope == "change" and self.change.found:
            self.panes.drawer.setCurrentWidget(self.change_panel)
            self.panes.show_drawer(not self.check.questions.asking)

    def show_check(self) -> None:
        self.show_sheet(False)
        self.panes.show_image_only(False)
        self.panes.results.setCurrentWidget(self.check)
        self.check.draw.setFocus()

    def show_panel(self, panel: QWidget) -> None:
        self.show_sheet(False)
        self._offer_panel(panel, needed=True)
        self.panes.drawer.setCurrentWidget(panel)
        self.panes.show_drawer(True)

    def _offer_panel(self, panel: QWidget, needed: bool) -> None:
        """Its tab is there while the project needs it, or the user is looking at it."""
        drawer = self.panes.drawer
        shown = needed or drawer.currentWidget() is panel
        if shown != drawer.isTabVisible(drawer.indexOf(panel)):
            drawer.setTabVisible(drawer.indexOf(panel), shown)

    def _refresh(self) -> None:
        workspace = self.workspace
        is_open = workspace.project.channels is not None
        names = [workspace.entry.name] if workspace.entry else []
        names += [workspace.title] if workspace.path or not names else []
        self.setWindowTitle(f"{' – '.join(names)}{' •' * workspace.modified} – BayesBrush" if is_open else "BayesBrush")
        self.toolbar.setVisible(is_open and not self.panes.image_only)
        self.toolbar.allow_image_controls(workspace.image is not None and not self.on_sheet)
        self.panes.plots.setTabVisible(self.panes.plots.indexOf(self.profile), bool(self.stage.sliders.rows))
        self.panes.suit(bool(workspace.project.images), len(workspace.project.classes))
        page, first = (self.sheet, self.sheet.thumbnails) if self.on_sheet else (self.panes, self.canvas)
        if not is_open:
            self._turn_to(self.welcome, self.welcome.open)
        else:
            self._turn_to(page, first)

    def _turn_to(self, page: QWidget, first: QWidget) -> None:
        if self._pages.currentWidget() is not page:
            self._pages.setCurrentWidget(page)
            first.setFocus()
