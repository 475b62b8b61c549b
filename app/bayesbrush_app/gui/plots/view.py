"""The base of the tabs that show a plot of the model."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from bayesbrush_app.gui.canvas.plot import Plot
from bayesbrush_app.gui.state.results import Fitted, Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.plots.marks import is_crowded

NO_MODEL = "Mark examples of each class, and the model appears here."


class View(QWidget):
    """It costs nothing while it is hidden, and redraws only when what it shows has changed."""

    def __init__(self, workspace: Workspace, results: Results, tasks: Tasks, name: str) -> None:
        super().__init__()
        self.workspace, self.results, self.tasks = workspace, results, tasks
        self.plot = Plot(workspace, tasks, name)
        self._key: object = None
        for signal in (workspace.changed, results.refitted, results.assessed):
            signal.connect(self.refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        project, fitted = self.workspace.project, self.results.fitted
        key = fitted, project.loss, project.classes, project.added_actions, self.also_depends_on()
        if (self.isVisible() or self.plot.is_enlarged) and key != self._key:
            self._key = key
            if fitted:
                self.show_fitted(fitted)
            else:
                self.show_nothing()

    @property
    def focus(self) -> int | None:
        """Among many classes, the current one is drawn in detail."""
        return self.workspace.class_id if is_crowded(self.workspace.project) else None

    def also_depends_on(self) -> object:
        return None

    def show_fitted(self, fitted: Fitted) -> None:
        raise NotImplementedError

    def show_nothing(self) -> None:
        self.plot.say(self.results.problem or NO_MODEL)
