"""Where EM starts: means placed on the plot, or means and covariances typed."""

from PySide6.QtWidgets import QLabel, QLineEdit, QWidget

from bayesbrush.model.settings import DECLARATIONS
from bayesbrush.project import edits
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import button, row

_SETTINGS = ("start_means", "start_covariances")
_ADVICE = (
    "Give a class's name, then = and its numbers. A slash goes between one mean and the next, or between the rows of "
    "a matrix, and a bar before the next class. One number for the covariances is a variance for all."
)


class Start(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.place = button("Place means", "Click the plot to place the current class's starting means for EM")
        self.place.setCheckable(True)
        self.type = button("Type…", "Type starting means and covariances for EM", self._type, "keyboard-outline")
        self.clear = button("Clear", "Clear the start that was placed or typed", self._clear, "close")
        self.setLayout(row(QLabel("Where EM starts:"), self.place, self.type, self.clear, None))
        workspace.changed.connect(self._refresh)

    @property
    def placing(self) -> bool:
        return not self.isHidden() and self.place.isChecked()

    def _refresh(self) -> None:
        self.clear.setEnabled(any(getattr(self._workspace.project.settings, name) for name in _SETTINGS))

    def _clear(self) -> None:
        self._workspace.change_settings(**{name: {} for name in _SETTINGS})

    def _type(self) -> None:
        project, lines = self._workspace.project, {name: QLineEdit() for name in _SETTINGS}
        first = project.classes[0].name
        examples = f"{first}=1,2/3,4", f"4, or {first}=4,1/1,9"
        for (name, line), example in zip(lines.items(), examples, strict=True):
            line.setText(DECLARATIONS[name].kind.as_text(getattr(project.settings, name), project.setting_names()))
            line.setPlaceholderText(example)

        def apply() -> str:
            typed = {name: line.text() for name, line in lines.items() if line.isModified()}
            return self._workspace.edit("start of EM", lambda project: edits.set_typed(project, typed))

        fields = [(DECLARATIONS[name].label, line) for name, line in lines.items()]
        dialogs.fill_in(self, "Where EM starts", _ADVICE, fields, apply)
