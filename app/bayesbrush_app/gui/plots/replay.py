"""The samples arriving one at a time."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QCheckBox

from bayesbrush.data.image import Image
from bayesbrush.evaluation.replay import Replay
from bayesbrush_app.gui.plots.view import View
from bayesbrush_app.gui.state.results import Fitted, Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import button, column, row, slider
from bayesbrush_app.plots.replay import FRAME_MILLISECONDS, replay_frame, write_gif


class ReplayView(View):
    def __init__(self, workspace: Workspace, results: Results, tasks: Tasks) -> None:
        super().__init__(workspace, results, tasks, "Replay")
        self._lane = workspace.workers.lane()
        self._replay: Replay | None = None
        self.slider = slider("How many samples have arrived", 0, 0)
        self.slider.valueChanged.connect(self._show_frame)
        self.play = button("Play", "Play the samples arriving", self._played, "play")
        self.play.setCheckable(True)
        self.every_sample = QCheckBox("Every sample")
        self.every_sample.setToolTip("Give each sample a frame. Otherwise the later ones arrive in batches")
        self.every_sample.toggled.connect(lambda: self.refresh())
        self.gif = button("GIF…", "Save the replay as an animation", self._save_gif, "download")
        self._timer = QTimer(self, interval=FRAME_MILLISECONDS)
        self._timer.timeout.connect(self._advance)
        saving = self.plot.enlarge_button, self.gif, self.plot.save_button
        self.setLayout(column(row(self.play, self.slider, self.every_sample, *saving), self.plot, margin=4))

    def also_depends_on(self) -> object:
        return self.every_sample.isChecked()

    def hideEvent(self, event: QHideEvent) -> None:
        self._stop()

    def show_fitted(self, fitted: Fitted) -> None:
        analysis, every_sample = fitted.analysis, self.every_sample.isChecked()
        self._lane.submit(lambda: Replay(analysis.training_set(), analysis.project.settings, every_sample), self._adopt)

    def show_nothing(self) -> None:
        super().show_nothing()
        self._lane.cancel()
        self._adopt(None)

    def _adopt(self, replay: Replay | None) -> None:
        self._replay = replay
        for control in (self.play, self.slider, self.gif):
            control.setEnabled(replay is not None)
        self.slider.setMaximum(len(replay.counts) - 1 if replay else 0)
        self._show_frame()

    def _shown_image(self) -> tuple[int, Image] | None:
        entry, image = self.workspace.entry, self.workspace.image
        return (entry.id, image) if entry and image else None

    def _show_frame(self) -> None:
        analysis, frame, shown = self.workspace.analysis, self.slider.value(), self._shown_image()
        if replay := self._replay:
            self.plot.draw(lambda: replay_frame(analysis.project, replay, frame, shown, analysis.features))

    def _played(self) -> None:
        if not self.play.isChecked():
            self._stop()
            return
        if self.slider.value() == self.slider.maximum():
            self.slider.setValue(0)
        self._timer.start()

    def _advance(self) -> None:
        if self.slider.value() == self.slider.maximum():
            self._stop()
        elif not self.plot.busy:
            self.slider.setValue(self.slider.value() + 1)

    def _stop(self) -> None:
        self._timer.stop()
        self.play.setChecked(False)

    def _save_gif(self) -> None:
        project, shown, store = self.workspace.project, self._shown_image(), self.workspace.analysis.features
        if (replay := self._replay) and (
            path := dialogs.ask_where(self, "Save the replay", f"{self.workspace.title}_replay", ".gif")
        ):
            self.tasks.write(path.name, lambda: write_gif(path, project, replay, shown, store))
