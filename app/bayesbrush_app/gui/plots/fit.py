"""The fitted numbers, how EM reached them, and how the classes differ."""

import html

import numpy as np
from PySide6.QtWidgets import QTextBrowser

from bayesbrush._util.arrays import Array
from bayesbrush.evaluation.projection import project_model, usual_axes
from bayesbrush.evaluation.separability import HARD_TO_TELL_APART, mistaken_pairs, separability
from bayesbrush.evaluation.validation import Tested
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.model import Model
from bayesbrush.model.textbook import em_fits
from bayesbrush.project.document import Project
from bayesbrush_app.gui.plots.view import View
from bayesbrush_app.gui.state.results import Fitted, Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Choice, Note, column, row
from bayesbrush_app.plots.classes import separability_bars, spectra
from bayesbrush_app.plots.fit import em_fit, em_progress

_MOST_FEATURES_LISTED = 6
_MOST_PAIRS_LISTED = 28
_MOST_PAIRS_NAMED = 3
_EM_VIEWS = {"em": "EM before and after", "before": "Before EM", "after": "After EM", "progress": "EM's log-likelihood"}
_VIEWS = {"separability": "Separability", "spectra": "Spectra", "numbers": "Numbers"}


class FitView(View):
    def __init__(self, workspace: Workspace, results: Results, tasks: Tasks) -> None:
        super().__init__(workspace, results, tasks, "Fit")
        self._lane = workspace.workers.lane()
        self._chosen = "em"  # kept while another model has no such view
        self.numbers, self.warning = QTextBrowser(), Note(warning=True)
        self.numbers.setTabChangesFocus(True)
        self.numbers.hide()
        self.shown = Choice("What to show", self._choose, _VIEWS)
        self.shown.setMinimumContentsLength(17)
        controls = row(self.shown, self.warning, None, self.plot.enlarge_button, self.plot.save_button)
        controls.setStretch(1, 100)
        self.setLayout(column(controls, self.plot, self.numbers, margin=4))

    def also_depends_on(self) -> object:
        return self._chosen, self.results.assessment, self.focus

    def show_fitted(self, fitted: Fitted) -> None:
        project, model, focus = self.workspace.project, fitted.model, self.focus
        tested, training = self.results.assessment and self.results.assessment.tested, fitted.analysis.training_set
        self.shown.offer(_EM_VIEWS | _VIEWS if em_fits(model) else _VIEWS, self._chosen)
        view = self.shown.value
        self._arrange(plotted=view != "numbers")
        if view in ("em", "before", "after"):
            only = None if view == "em" else view
            self.plot.draw(
                lambda: em_fit(project, model, project_model(model, training(), usual_axes(model)), focus, only)
            )
        elif view == "progress":
            self.plot.draw(lambda: em_progress(project, model))
        elif view == "spectra":
            self.plot.draw(lambda: spectra(project, training(), focus))
        elif view == "separability" and tested:
            self.plot.draw(lambda: separability_bars(project, tested))
        else:
            self.plot.say("Testing the model…" if view == "separability" else "")

        def work() -> tuple[str, str]:
            warning = _warning(project, tested) if tested else ""
            if view != "numbers":
                return warning, ""
            return warning, _parameters_text(project, model) + _distances_text(project, separability(training()))

        self._lane.submit(work, self._arrived)

    def show_nothing(self) -> None:
        super().show_nothing()
        self._lane.cancel()
        self._arrange(plotted=True)
        self._arrived(("", ""))

    def _choose(self, view: str) -> None:
        self._chosen = view
        self.refresh()

    def _arrange(self, plotted: bool) -> None:
        for part in (self.plot, self.plot.enlarge_button, self.plot.save_button):
            part.setVisible(plotted)
        self.numbers.setVisible(not plotted)

    def _arrived(self, texts: tuple[str, str]) -> None:
        self.warning.say(texts[0])
        self.numbers.setHtml(texts[1])


def _warning(project: Project, tested: Tested) -> str:
    close = [(pair.class_id, pair.taken_for) for pair in mistaken_pairs(tested) if pair.share >= HARD_TO_TELL_APART]
    named = [" and ".join(project.names(tuple(sorted(pair)))) for pair in close[:_MOST_PAIRS_NAMED]]
    if len(close) > len(named):
        named.append(f"and {len(close) - len(named)} more")
    return f"Hard to tell apart: {'; '.join(named)}." if named else ""


def _distances_text(project: Project, distances: dict[tuple[int, int], float]) -> str:
    closest = sorted(distances, key=distances.__getitem__)[:_MOST_PAIRS_LISTED]
    lines = (f"{distances[pair]:.2f} &nbsp; {html.escape(' – '.join(project.names(pair)))}" for pair in closest)
    return (
        "<p><b>Jeffries–Matusita distances</b>, from 0 to 2, between Gaussians fitted to the samples' own values. "
        f"With many bands or few strokes they flatter, and Separability does not.<br>{'<br>'.join(lines)}</p>"
    )


def _parameters_text(project: Project, model: Model) -> str:
    densities, space = model.densities, model.space
    if not isinstance(densities, Mixtures):
        return ""
    shown = slice(_MOST_FEATURES_LISTED)
    over = html.escape(", ".join(space.names[shown]))
    if len(space.names) > shown.stop:
        over += f" and {len(space.names) - shown.stop} more"
    text = f"<p><b>Components</b> over {over}</p>"
    for name, mixture in zip(project.names(model.class_ids), densities.classes, strict=True):
        if space.standardised and space.basis.axes is None:
            mixture = mixture.marginal(np.diag(space.basis.scale), space.basis.offset)
        for weight, mean, covariance in zip(mixture.weights, mixture.means, mixture.covariances, strict=True):
            first, *others = covariance[shown, shown]
            lines = [_table_row("mean", mean[shown]), _table_row("scale" if mixture.dof else "covariance", first)]
            lines += [_table_row("", line) for line in others]
            text += (
                f"<p><b>{html.escape(name)}</b>, weight {weight:.3f}</p><table cellspacing=3>{''.join(lines)}</table>"
            )
    return text


def _table_row(label: str, values: Array) -> str:
    return f"<tr><td>{label}</td>{''.join(f'<td align=right>&nbsp;{value:.4g}</td>' for value in values)}</tr>"
