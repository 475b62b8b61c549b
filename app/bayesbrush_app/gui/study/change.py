"""The change between two dates: asking for it, its map, and its table."""

from pathlib import Path

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from bayesbrush.batch.change import checked_change, date_path
from bayesbrush.evaluation.change_check import ChangeEstimate
from bayesbrush.tables.change import Change
from bayesbrush_app.gui.canvas.plot import Plot
from bayesbrush_app.gui.state.change import ChangeState
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.worker import Priority
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.study.run_dialog import PathField
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Listing, Note, button, column, row, tip
from bayesbrush_app.plots.change import change_figure
from bayesbrush_app.wording import change_cells, change_sentence

_ABOUT = "Both are classified, lined up by their georeference, and compared on the ground that is clear in both."
_STALE = "The model or the costs have changed since. Choose Find again to follow them."


class ChangePanel(QWidget):
    needed = Signal(bool)
    check_wanted = Signal()

    def __init__(self, workspace: Workspace, state: ChangeState, tasks: Tasks) -> None:
        super().__init__()
        self._workspace, self._state = workspace, state
        self._estimating, self._judging = workspace.workers.lane(), workspace.workers.lane(priority=Priority.BACKGROUND)
        self._drawn: Change | None = None
        self._estimated: object = None
        self.table, self.plot = Listing("Change"), Plot(workspace, tasks, "Change")
        self.note, self.unlike, self.stale = Note(), Note(warning=True), Note(warning=True)
        self.check = button("Check the change", "Answer random points on both dates, for areas with intervals")
        self.check.clicked.connect(self.check_wanted)
        self.again = button("Find again…", "With the project as it now is, or for other dates", self.ask)
        folder = button("Open the folder", "Show the maps and the table", self._open_folder)
        buttons = row(self.check, self.again, folder, None), row(self.plot.enlarge_button, self.plot.save_button, None)
        words = column(self.note, self.unlike, self.stale, None, *buttons, margin=0)
        self.setLayout(column(parts := row(words, self.table, self.plot)))
        for place, share in enumerate((3, 4, 4)):
            parts.setStretch(place, share)
        for signal in (state.changed, workspace.changed):
            signal.connect(self._refresh)

    def ask(self) -> None:
        state, files = (
            self._state,
            list(dict.fromkeys(e.path for e in self._workspace.project.images if not e.embedded)),
        )
        dates = [date_path(state.folder, date) for date in state.found.dates] if state.found else files[:2]
        before, after = (
            PathField(name, [str(path) for path in dates[place : place + 1]], dialogs.IMAGES)
            for place, name in enumerate(("The earlier image", "The later image"))
        )
        usual = [state.folder] if state.found else [path.parent / "change" for path in dates[:1]]
        output = PathField("The folder for the results", list(map(str, usual)))

        def apply() -> str:
            if any(len(field.paths) != 1 for field in (before, after, output)):
                return "Choose one image for each date, and a folder for the results."
            state.run(*(Path(field.paths[0]) for field in (before, after, output)))
            return ""

        fields = [("Before", before), ("After", after), ("Results in", output)]
        dialogs.fill_in(self.window(), "Change between two dates", _ABOUT, fields, apply)

    def _refresh(self) -> None:
        change, folder, analysis = self._state.found, self._state.folder, self._workspace.analysis
        self.needed.emit(change is not None)
        if change is None:
            return
        if change is not self._drawn:
            self._drawn = change
            self.plot.draw(lambda: change_figure(folder, change))
        if self._estimated != (key := (change, analysis.project.change_check)):
            self._estimated = key
            self._estimating.submit(
                lambda: checked_change(analysis.project, change), lambda found: self._show(change, found)
            )
        self._judging.submit(
            lambda: "" if analysis.mapper().digest == change.model else _STALE,
            self.stale.say,
            lambda _: self.stale.say(_STALE),
        )

    def _show(self, change: Change, found: ChangeEstimate | None) -> None:
        header, *rows = change_cells(change, found)
        self.table.fill(header, rows, stretch=False)
        self.note.say(change_sentence(change, found))
        self.unlike.say(" ".join(change.warnings))
        self.note.setToolTip(tip(" ".join(self._state.notes)) if self._state.notes else "")

    def _open_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._state.folder)))
