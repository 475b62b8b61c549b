"""The model and its settings, with the advanced ones folded away. Each control comes from a declaration."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QFormLayout, QFrame, QLineEdit, QScrollArea, QWidget

from bayesbrush.model import setting_kinds as kinds
from bayesbrush.model.settings import DECLARATIONS, Settings
from bayesbrush.model.textbook import em_fits
from bayesbrush.project import edits
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Choice, Note, column

_USUAL_SOMETHING_ELSE = 0.01
_FOR_IMAGES = ("smoothing", "adapt")  # in a project of tables they matter only to a later batch
_TYPED_PRIORS = {"typed": "As typed in the loss table"}


class ModelPanel(QScrollArea):
    def __init__(self, workspace: Workspace, results: Results) -> None:
        super().__init__()
        self._workspace, self._results = workspace, results
        self.controls: dict[str, Choice | QLineEdit | QCheckBox] = {}
        self.note, self._form = Note(warning=True), QFormLayout()
        self._form.setVerticalSpacing(4)
        self.something_else, self.advanced = QCheckBox("Reject what is unlike every class"), QCheckBox("Advanced")
        self.something_else.setToolTip("Adds the class “Something else”. Its prior is in the loss table.")
        self.something_else.clicked.connect(
            lambda on: workspace.change_settings(something_else=_USUAL_SOMETHING_ELSE if on else 0)
        )
        self.advanced.toggled.connect(self._refresh)
        for name, declaration in DECLARATIONS.items():
            if not declaration.advanced and name != "something_else":
                self._add_row(name)
        self._form.addRow(self.something_else)
        self._form.addRow(self.advanced)
        for name, declaration in DECLARATIONS.items():
            if declaration.advanced:
                self._add_row(name)
        inner = QWidget()
        inner.setLayout(column(self.note, self._form, None))
        self.setWidget(inner)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        workspace.changed.connect(self._refresh)
        results.refitted.connect(self._refresh)

    def _add_row(self, name: str) -> None:
        declaration = DECLARATIONS[name]
        control: Choice | QLineEdit | QCheckBox
        if isinstance(declaration.kind, kinds.Switch):
            control = QCheckBox(declaration.label)
            control.clicked.connect(lambda on: self._workspace.change_settings(**{name: on}))
            self._form.addRow(control)
        else:
            if isinstance(declaration.kind, kinds.OneOf):
                control = Choice(declaration.help, partial(self._set, name))
            else:
                control = QLineEdit(placeholderText=declaration.unset or f"{getattr(Settings(), name):g}")
                control.editingFinished.connect(partial(self._typed, name, control))
            self._form.addRow(declaration.label, control)
        control.setToolTip(declaration.help)
        self.controls[name] = control

    def _refresh(self) -> None:
        project, fitted = self._workspace.project, self._results.fitted
        settings, changed, names = project.settings, project.settings.changed(), project.setting_names()
        for name, control in self.controls.items():
            declaration, value = DECLARATIONS[name], getattr(settings, name)
            is_usual = not declaration.advanced and (bool(project.images) or name not in _FOR_IMAGES)
            unfolded = is_usual or self.advanced.isChecked() or name in changed
            self._form.setRowVisible(control, settings.uses(name) and unfolded)
            if isinstance(control, QCheckBox):
                control.setChecked(settings.adapts if name == "adapt" else value)
            elif isinstance(control, QLineEdit):
                if not control.isModified():
                    control.setText(declaration.kind.as_text(value, names) if name in changed else "")
            elif isinstance(declaration.kind, kinds.OneOf):
                options = {str(option): text for option, text in declaration.kind.options.items()}
                if isinstance(value, dict):
                    control.offer(options | _TYPED_PRIORS, "typed")
                else:
                    control.offer(options, str(value))
        self.something_else.setChecked(bool(settings.something_else))
        self.note.say(
            self._results.problem or (fitted.model.note if fitted and (project.images or em_fits(fitted.model)) else "")
        )

    def _typed(self, name: str, line: QLineEdit) -> None:
        if line.isModified():
            line.setModified(False)
            text = line.text()
            if self._set(name, text.strip()) and line.hasFocus():
                line.setText(text)  # left to be corrected

    def _set(self, name: str, text: str) -> str:
        if text in _TYPED_PRIORS:
            return ""
        step = f"change of {DECLARATIONS[name].label.lower()}"
        problem = self._workspace.edit(step, lambda project: edits.set_typed(project, {name: text}))
        if problem:
            self.note.say(problem)
        return problem
