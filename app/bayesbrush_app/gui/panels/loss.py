"""What each mistake costs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QMenu, QToolButton, QWidget

from bayesbrush._util import typed_values
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.ids import ADDED_ACTION_IDS, REJECT, SOMETHING_ELSE
from bayesbrush.io.tables.losses import paste_loss
from bayesbrush.model.decision.loss import (
    LossMatrix,
    for_classes,
    never_miss,
    reject_cost_of,
    with_costs,
    with_reject_cost,
)
from bayesbrush.model.decision.priors import class_priors
from bayesbrush.model.decision.risk import hopeless_actions
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush_app.gui.commands.exporting import Exporting
from bayesbrush_app.gui.commands.importing import Importing
from bayesbrush_app.gui.panels.matrix import Cell, Heading, Matrix, shade
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.workspace import Edit, Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Note, button, column, row, slider, without_mnemonics

_STEPS = 100
_MOST_PRESETS = 16
_ONLY_WHEN_SURE = 0.1


class LossPanel(QWidget):
    def __init__(self, workspace: Workspace, results: Results, importing: Importing, exporting: Exporting) -> None:
        super().__init__()
        self._workspace, self._results, self._lane = workspace, results, workspace.workers.lane()
        self._importing, self._exporting = importing, exporting
        self._drag = object()
        self._advised: object = None
        self.table, self.problem, self.advice = Matrix("Loss matrix", self._edited), Note(warning=True), Note()
        for keys, action in (
            (QKeySequence.StandardKey.Paste, self._paste),
            (QKeySequence.StandardKey.Copy, self._copy),
        ):
            QShortcut(keys, self.table, action, context=Qt.ShortcutContext.WidgetShortcut)
        self.slider = slider("The cost of leaving a pixel undecided. Lower it to reject more pixels.", 0, _STEPS)
        self._cost = QLabel()
        self.slider.valueChanged.connect(self._slid)
        self.slider.sliderPressed.connect(lambda: setattr(self, "_drag", object()))
        self._cost.setMinimumWidth(self.fontMetrics().horizontalAdvance("0.00"))
        self.more, self.menu = button("Presets, more ", "Presets, added actions, paste and CSV"), QMenu(self)
        self.more.setMenu(self.menu)
        self.more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.menu.aboutToShow.connect(self._fill_menu)
        controls = row(QLabel("Reject cost"), self.slider, self._cost, self.more)
        self.setLayout(column(self.table.caption, self.table, self.problem, self.advice, controls))
        workspace.changed.connect(self._changed)
        results.refitted.connect(self._refresh)

    def _changed(self) -> None:
        self.problem.say("")
        self._refresh()

    def _refresh(self) -> None:
        project, priors = self._workspace.project, self._priors()
        loss, categories = project.loss, project.categories
        top = max(float(loss.costs.max(initial=0)), 1e-12)

        def cell(place: int, field: int) -> Cell:
            truth = categories[loss.class_ids[field]]
            if place == len(loss.action_ids):
                hint = f"How common {truth.name} is taken to be, before looking at a pixel."
                return Cell(f"{priors.get(truth.id, 0):.3g}", hint, editable=True)
            action, cost = categories[loss.action_ids[place]], loss.costs[place, field]
            deed = "leave it undecided" if action.id == REJECT else f"decide {action.name}"
            hint = f"If a pixel really is {truth.name} and I {deed}, that costs {cost:g}."
            return Cell(f"{cost:g}", hint, shade("#e0602a", 0.8 * np.sqrt(max(cost, 0) / top)), editable=True)

        rows: list[Heading] = [*(categories[action_id] for action_id in loss.action_ids), "Prior"]
        self.table.cells.show(rows, [categories[class_id] for class_id in loss.class_ids], cell)
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(_STEPS * min(max(reject_cost_of(loss) / _dearest_mistake(loss), 0), 1)))
        self._cost.setText(f"{reject_cost_of(loss):.3g}")
        self.slider.setEnabled(bool(project.classes))
        if self._advised != (loss, project.classes, project.added_actions):
            self._advised = loss, project.classes, project.added_actions
            self._lane.submit(lambda: _advice(project), self.advice.say)

    def _priors(self) -> dict[int, float]:
        project, fitted = self._workspace.project, self._results.fitted
        settings = project.settings
        if not project.classes:
            return {}
        if settings.priors == "image" and fitted and fitted.predictor:
            priors = dict(zip(fitted.model.class_ids, fitted.predictor.priors.tolist(), strict=True))
        else:
            counts = project.sample_counts[list(project.class_ids)] + 1e-9
            priors = dict(
                zip(project.class_ids, class_priors(project.class_ids, counts, settings).tolist(), strict=True)
            )
        rest = 1 - settings.something_else
        return {key: prior * rest for key, prior in priors.items()} | {SOMETHING_ELSE: settings.something_else}

    def _edited(self, place: int, field: int, text: str) -> None:
        priors = self._priors()

        def edit(project: Project) -> Project:
            loss, value = project.loss, typed_values.number(text)
            class_id = loss.class_ids[field]
            if place < len(loss.action_ids):
                return replace(project, loss=with_costs(loss, {(loss.action_ids[place], class_id): value}))
            if class_id == SOMETHING_ELSE:
                return edits.change_settings(project, something_else=value)
            rest, others = (
                1 - priors[SOMETHING_ELSE],
                {k: priors.get(k, 0) + 1e-12 for k in project.class_ids if k != class_id},
            )
            if not 0 <= value < rest or not others:
                raise BayesBrushError(f"A prior must be from 0 to below {rest:g}; the other classes share the rest.")
            shared = {key: prior / sum(others.values()) * (rest - value) for key, prior in others.items()}
            return edits.change_settings(project, priors=dict(sorted((shared | {class_id: value}).items())))

        self._apply(
            "change of a cost" if place < len(self._workspace.project.loss.action_ids) else "change of priors", edit
        )

    def _slid(self, value: int) -> None:
        self._change_loss(
            "reject cost",
            lambda loss: with_reject_cost(loss, round(value * _dearest_mistake(loss) / _STEPS, 12)),
            self._drag,
        )

    def _paste(self) -> None:
        text, here = QApplication.clipboard().text(), self.table.currentIndex()
        self._apply("paste", lambda project: paste_loss(project, text, max(here.row(), 0), max(here.column(), 0)))

    def _copy(self) -> None:
        costs = self._workspace.project.loss.costs
        QApplication.clipboard().setText("\n".join("\t".join(f"{cost:.12g}" for cost in line) for line in costs))

    def _fill_menu(self) -> None:
        menu, project = self.menu, self._workspace.project
        menu.clear()
        menu.addAction("Every mistake costs the same (reset)", lambda: self._change_loss("reset", _zero_one))
        menu.addAction("Only when sure", lambda: self._change_loss("preset", _only_when_sure))
        for category in project.classes[:_MOST_PRESETS]:
            preset = partial(self._change_loss, "preset", partial(never_miss, class_id=category.id))
            menu.addAction(f"Never miss {without_mnemonics(category.name)}", preset)
        menu.addSeparator()
        menu.addAction("Add an action…", lambda: self._name_action(None))
        for action in project.added_actions:
            name = without_mnemonics(action.name)
            menu.addAction(f"Rename {name}…", partial(self._name_action, action.id))
            menu.addAction(
                f"Delete {name}",
                partial(self._apply, "deletion of an action", partial(edits.delete_category, category_id=action.id)),
            )
        menu.addSeparator()
        menu.addAction("Copy the table", self._copy)
        menu.addAction("Paste from a spreadsheet", self._paste)
        menu.addAction("Import CSV…", self._importing.ask_loss)
        menu.addAction("Export CSV…", self._exporting.loss)

    def _name_action(self, action_id: int | None) -> None:
        name = QLineEdit(self._workspace.project.categories[action_id].name if action_id else "")
        text = "An action is something else to do with a pixel, such as “Send to inspection”. It gets a row of its own."
        if not dialogs.fill_in(self, "Action", text, [("Name", name)]):
            return
        if action_id:
            self._apply(
                "change of an action", lambda project: edits.change_category(project, action_id, name=name.text())
            )
        else:
            self._apply("new action", lambda project: edits.add_action(project, name.text()))

    def _change_loss(self, name: str, change: Callable[[LossMatrix], LossMatrix], gesture: object = None) -> None:
        self._apply(name, lambda project: replace(project, loss=change(project.loss)), gesture)

    def _apply(self, name: str, edit: Edit, gesture: object = None) -> None:
        self.problem.say(self._workspace.edit(name, edit, gesture))


def _dearest_mistake(loss: LossMatrix) -> float:
    """The top of the slider: a reject cost at which nothing is rejected, since some action never costs more."""
    return max(float(loss.costs[:-1].max(axis=1).min()), 1e-9) if loss.costs[:-1].size else 1.0


def _zero_one(loss: LossMatrix) -> LossMatrix:
    added = [action_id for action_id in loss.action_ids if action_id in ADDED_ACTION_IDS]
    return for_classes(LossMatrix.zero_one(loss.class_ids), loss.class_ids, added)


def _only_when_sure(loss: LossMatrix) -> LossMatrix:
    return with_reject_cost(loss, _ONLY_WHEN_SURE * _dearest_mistake(loss))


def _advice(project: Project) -> str:
    if len(project.classes) < 2:
        return "Add two classes to fill this table."
    hopeless = tuple(hopeless_actions(project.loss))
    if hopeless == (REJECT,):
        return "Reject can never win at this cost."
    return f"{', '.join(project.names(hopeless))} can never win: another action always costs less." if hopeless else ""
