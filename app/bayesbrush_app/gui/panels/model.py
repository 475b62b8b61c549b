"""The model and its settings, with the advanced ones folded away."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtWidgets import QCheckBox, QFormLayout, QFrame, QLineEdit, QScrollArea, QWidget

from bayesbrush.model.features.pixel import PixelFeatures, channel_choices
from bayesbrush.model.settings import COVARIANCES, MODELS, Settings, make_settings
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush_app import typed_values
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Choice, Note, column

_MODELS = {
    "auto": "auto: colour and texture",
    "naive": "naive: independent channels",
    "gaussian": "gaussian: one bell a class",
    "mixture": "mixture: several bells, by EM",
    "bayesian": "bayesian: allows for few samples",
    "histogram": "histogram: counts on a grid",
}
_PRIORS = {
    "equal": "Equally common",
    "image": "As common as in this image",
    "samples": "As common as their samples",
}
_USUAL_SOMETHING_ELSE = 0.01


@dataclass(frozen=True)
class _Field:
    label: str
    hint: str
    options: dict[str, str] | None = None  # a choice; otherwise typed, and empty for the default
    default: str = ""
    models: tuple[str, ...] = MODELS
    advanced: bool = False


_EM, _BAYES = ("mixture",), ("bayesian",)
_FIELDS = {
    "model": _Field("Model", "How each class's pixels are described", _MODELS),
    "components": _Field("Components", "One count, or one for each class, such as 2 3 2", None, "chosen by BIC", _EM),
    "covariance": _Field("Covariance", "The shape of each component", {kind: kind for kind in COVARIANCES}, "", _EM),
    "bins": _Field("Bins", "Bins on each axis", None, "16", ("histogram",)),
    "priors": _Field("Classes are", "The priors. You can also type them in the loss table's last row.", _PRIORS),
    "smoothing": _Field(
        "Smoothing", "From 0 to 16: how freely neighbours share their posteriors", None, "the model's own"
    ),
    "colour_space": _Field(
        "Colour space",
        "Lab and HSV need three channels",
        {"rgb": "As in the file", "lab": "Lab", "hsv": "HSV"},
        advanced=True,
    ),
    "channels": _Field("Channels", "Names or numbers, such as R, G or 1-7", None, "all", advanced=True),
    "tolerance": _Field("Tolerance", "EM stops when the mean log-likelihood gains less", None, "0.0001", _EM, True),
    "restarts": _Field("Restarts", "Keep the best of this many starts", None, "1", _EM, True),
    "prior_mean": _Field("Prior mean m", "A number for each feature", None, "the samples' mean", _BAYES, True),
    "prior_beta": _Field("Prior weight β", "How many samples the prior mean is worth", None, "0.01", _BAYES, True),
    "prior_nu": _Field("Prior freedom ν", "Above the feature count less one", None, "features + 2", _BAYES, True),
    "prior_scatter": _Field(
        "Prior scatter W⁻¹", "One number, a diagonal, or rows as 4 0 / 0 4", None, "scaled to the data", _BAYES, True
    ),
    "prior_alpha": _Field(
        "Prior count α", "Added to each class's count where priors follow the samples", None, "1", MODELS, True
    ),
    "seed": _Field("Seed", "For everything random", None, "0", advanced=True),
}


class ModelPanel(QScrollArea):
    def __init__(self, workspace: Workspace, results: Results) -> None:
        super().__init__()
        self._workspace, self._results = workspace, results
        self.controls: dict[str, Choice | QLineEdit] = {}
        self.note, self._form = Note(warning=True), QFormLayout()
        self._form.setVerticalSpacing(4)
        self.something_else, self.advanced = QCheckBox("Reject what is unlike every class"), QCheckBox("Advanced")
        self.something_else.setToolTip("Adds the class “Something else”. Its prior is in the loss table.")
        self.something_else.clicked.connect(
            lambda on: workspace.change_settings(something_else=on * _USUAL_SOMETHING_ELSE)
        )
        self.advanced.toggled.connect(self._refresh)
        for name, field in _FIELDS.items():
            self._add_row(name, field)
        inner = QWidget()
        inner.setLayout(column(self.note, self._form, None))
        self.setWidget(inner)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        workspace.changed.connect(self._refresh)
        results.refitted.connect(self._refresh)

    def _add_row(self, name: str, field: _Field) -> None:
        control: Choice | QLineEdit
        if field.options:
            control = Choice(field.hint, partial(self._set, name), field.options)
        else:
            control = line = QLineEdit(placeholderText=field.default)
            line.setToolTip(field.hint)
            line.editingFinished.connect(partial(self._typed, name, line))
        if field.advanced and self._form.indexOf(self.advanced) < 0:
            self._form.addRow(self.something_else)
            self._form.addRow(self.advanced)
        self.controls[name] = control
        self._form.addRow(field.label, control)

    def _refresh(self) -> None:
        project, fitted = self._workspace.project, self._results.fitted
        settings, changed = project.settings, project.settings.changed()
        for name, field in _FIELDS.items():
            control = self.controls[name]
            used = settings.model in field.models and (name != "prior_alpha" or settings.priors == "samples")
            self._form.setRowVisible(
                control, used and (not field.advanced or self.advanced.isChecked() or name in changed)
            )
            if isinstance(control, Choice):
                typed = isinstance(value := getattr(settings, name), dict)
                control.offer(
                    (field.options or {}) | ({"typed": "As typed in the loss table"} if typed else {}),
                    "typed" if typed else value,
                )
            elif not control.isModified():
                control.setText(_as_text(project, changed.get(name)))
        self.something_else.setChecked(bool(settings.something_else))
        self.note.say(self._results.problem or (fitted.model.note if fitted and project.images else ""))

    def _typed(self, name: str, line: QLineEdit) -> None:
        if line.isModified():
            line.setModified(False)
            text = line.text()
            if self._set(name, text.strip()) and line.hasFocus():
                line.setText(text)  # left to be corrected

    def _set(self, name: str, text: str) -> str:
        def edit(project: Project) -> Project:
            value = _parser(project, name)(text) if text else getattr(Settings(), name)
            edited = edits.change_settings(
                project, **{name: getattr(make_settings(project.class_ids, {name: value}), name)}
            )
            if edited.channels:  # refuses what the image's channels cannot give
                PixelFeatures(edited.channels, edited.settings.colour_space, edited.settings.channels)
            return edited

        problem = "" if text == "typed" else self._workspace.edit(f"change of {_FIELDS[name].label.lower()}", edit)
        if problem:
            self.note.say(problem)
        return problem


def _parser(project: Project, name: str) -> Callable[[str], object]:
    if name == "channels":
        names = channel_choices(project.channels, project.settings.colour_space) if project.channels else ()
        return partial(typed_values.channels, names=names)
    if name in ("prior_mean", "prior_scatter"):
        return typed_values.rows
    if name == "components":
        return typed_values.components
    return str if _FIELDS[name].options else lambda text: typed_values.whole_if_possible(typed_values.number(text))


def _as_text(project: Project, value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(str(value.get(class_id, "bic")) for class_id in project.class_ids)
    if isinstance(value, tuple):
        return (
            typed_values.rows_as_text(value)
            if isinstance(value[0], tuple)
            else ", ".join(f"{part:g}" for part in value)
        )
    return "" if value is None else f"{value:.10g}"
