"""What each mistake costs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QWidget

from bayesbrush._util import typed_values
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import listed
from bayesbrush.data.ids import ADDED_ACTION_IDS, REJECT, SOMETHING_ELSE
from bayesbrush.io.tables.losses import paste_loss
from bayesbrush.model.decision.loss import (
    LossMatrix,
    confidence_needed,
    for_classes,
    miss_cost_of,
    with_costs,
)
from bayesbrush.model.decision.priors import class_priors
from bayesbrush.model.decision.risk import hopeless_actions
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush_app.gui.commands.exporting import Exporting
from bayesbrush_app.gui.commands.importing import Importing
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.workspace import Edit, Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import (
    Choice,
    Note,
    NumberBox,
    column,
    menu_button,
    row,
    slider,
    without_mnemonics,
)
from bayesbrush_app.gui.widgets.matrix import Cell, Heading, Matrix
from bayesbrush_app.wording import percent

_MOST_TIMES = 1_000_000
_MISS_HINT = "Fills this class's column. An ordinary mistake costs 1; raise this to find more of the class."
_SURE_HINT = "Fills the Reject row. A pixel that is less sure is rejected: left undecided, and drawn hatched."


class LossPanel(QWidget):
    def __init__(self, workspace: Workspace, results: Results, importing: Importing, exporting: Exporting) -> None:
        super().__init__()
        self._workspace, self._results, self._lane = workspace, results, workspace.workers.lane()
        self._importing, self._exporting = importing, exporting
        self._drag = object()
        self._advised: object = None
        self._followed: int | None = None  # the current class, when the choice of a missed class last followed it
        self.table, self.problem, self.advice = Matrix("Loss matrix", self._edited), Note(warning=True), Note()
        QShortcut(QKeySequence.StandardKey.Paste, self.table, self._paste, context=Qt.ShortcutContext.WidgetShortcut)
        (copying,) = self.table.actions()
        copying.triggered.disconnect()  # the costs alone, which can be pasted back
        copying.triggered.connect(self._copy)
        self.missed = Choice("The class that must not be missed", lambda _: self._refresh())
        self.times = NumberBox(_MISS_HINT, 0, _MOST_TIMES, self._set_miss_cost)
        self.times.setSpecialValueText("mixed")
        self.sure = NumberBox(_SURE_HINT, 0, 100, self._set_confidence, suffix="%")
        self.slider = slider(_SURE_HINT, 0, 100)
        self.slider.valueChanged.connect(lambda value: self._set_confidence(value, self._drag))
        self.slider.sliderPressed.connect(lambda: setattr(self, "_drag", object()))
        self.more = menu_button("More", "Reset, added actions, paste and CSV", {})
        self.menu = self.more.menu()
        self.menu.aboutToShow.connect(self._fill_menu)
        missing = row(QLabel("Missing"), self.missed, QLabel("is"), self.times, QLabel("times worse"))
        missing.setStretch(1, 1)
        sureness = row(QLabel("Decide only when at least"), self.sure, QLabel("sure"), None)
        # Room for its longer forms, or the slider above it would jump while it is dragged.
        self.advice.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.advice.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setLayout(
            column(
                self.table.caption,
                self.table,
                self.problem,
                missing,
                sureness,
                row(self.slider, self.more),
                self.advice,
                None,
            )
        )
        workspace.changed.connect(self._changed)
        results.refitted.connect(self._refresh)

    def _changed(self) -> None:
        self.problem.say("")
        self._refresh()

    def _refresh(self) -> None:
        project, priors = self._workspace.project, self._priors()
        loss, categories = project.loss, project.categories
        usual = _zero_one(loss).costs  # what the user has changed stands out

        def cell(place: int, field: int) -> Cell:
            truth = categories[loss.class_ids[field]]
            if place == len(loss.action_ids):
                hint = f"How common {truth.name} is taken to be, before looking at a pixel."
                return Cell(f"{priors.get(truth.id, 0):.3g}", hint, editable=True)
            action, cost = categories[loss.action_ids[place]], loss.costs[place, field]
            deed = "reject it as unsure" if action.id == REJECT else f"decide {action.name}"
            hint = f"If a pixel really is {truth.name} and I {deed}, that costs {cost:g}."
            return Cell(f"{cost:g}", hint, editable=True, bold=cost != usual[place, field], faint=cost == 0)

        rows: list[Heading] = [*(categories[action_id] for action_id in loss.action_ids), "Prior"]
        self.table.display(rows, [categories[class_id] for class_id in loss.class_ids], cell)
        self._show_rules(project)
        if self._advised != (loss, project.classes, project.added_actions):
            self._advised = loss, project.classes, project.added_actions
            self._lane.submit(lambda: _advice(project), self.advice.say)

    def _show_rules(self, project: Project) -> None:
        current = self._workspace.class_id
        chosen = str(current) if current != self._followed else None
        self._followed = current
        self.missed.offer({str(category.id): category.name for category in project.classes}, chosen)
        has_mistakes = len(project.classes) > 1
        for control in (self.missed, self.times, self.sure, self.slider):
            control.setEnabled(has_mistakes)
        times = miss_cost_of(project.loss, int(self.missed.value)) if has_mistakes else 1
        self.times.show_value(times or 0)
        needed = confidence_needed(project.loss)
        self.sure.setSpecialValueText("" if needed else "varies")
        self.sure.show_value(100 * needed[0] if needed else 0)
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(self.sure.value()))

    def _priors(self) -> dict[int, float]:
        project, fitted = self._workspace.project, self._results.fitted
        settings = project.settings
        if not project.classes:
            return {}
        if settings.priors == "image" and fitted and fitted.predictor:
            priors = dict(zip(fitted.model.class_ids, fitted.predictor.adapted.priors.tolist(), strict=True))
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

    def _set_miss_cost(self, times: float) -> None:
        self._change_loss("cost of missing a class", lambda loss: loss.with_miss_cost(int(self.missed.value), times))

    def _set_confidence(self, per_cent: float, gesture: object = None) -> None:
        self._change_loss("change of confidence", lambda loss: loss.with_confidence(per_cent / 100), gesture)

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


def _zero_one(loss: LossMatrix) -> LossMatrix:
    added = [action_id for action_id in loss.action_ids if action_id in ADDED_ACTION_IDS]
    return for_classes(LossMatrix.zero_one(loss.class_ids), loss.class_ids, added)


def _advice(project: Project) -> str:
    """What the table does to the map, in words."""
    if len(project.classes) < 2:
        return "Add two classes to fill this table."
    hopeless = hopeless_actions(project.loss)
    if REJECT in hopeless:
        sentences = ["Reject means unsure. Nothing is rejected at these costs."]
    else:
        sentences = ["Reject means unsure, and is drawn hatched."]
        if (needed := confidence_needed(project.loss)) and needed[0] and needed[1] > needed[0] + 5e-4:
            sentences.append(f"To rule out the dearest mistake takes {percent(needed[1])}.")
    if never := tuple(action_id for action_id in hopeless if action_id != REJECT):
        sentences.append(f"{listed(project.names(never))} can never win: another action always costs less.")
    return " ".join(sentences)
