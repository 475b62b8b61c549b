"""The fitted numbers, how EM reached them, and how well the classes separate."""

import html

import numpy as np
from PySide6.QtWidgets import QTextBrowser

from bayesbrush._util.arrays import Array
from bayesbrush.evaluation.projection import project_model
from bayesbrush.evaluation.separability import HARD_TO_TELL_APART, separability
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.fitted import Model
from bayesbrush.project.document import Project
from bayesbrush_app.gui.plots.plot import View
from bayesbrush_app.gui.state.results import Fitted, Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Choice, Note, column, row
from bayesbrush_app.plots.fit import em_fit

_MOST_FEATURES_LISTED = 6
_MOST_PAIRS_LISTED = 28


class FitView(View):
    def __init__(self, workspace: Workspace, results: Results, tasks: Tasks) -> None:
        super().__init__(workspace, results, tasks, "Fit")
        self._lane = workspace.workers.lane()
        self.numbers, self.warning = QTextBrowser(), Note(warning=True)
        self.numbers.setTabChangesFocus(True)
        self.shown = Choice("What to show", lambda _: self.refresh(), {"plots": "How EM went", "numbers": "Numbers"})
        self.shown.setMinimumContentsLength(12)
        controls = row(self.shown, self.warning, None, self.plot.save_button)
        controls.setStretch(1, 100)
        self.setLayout(column(controls, self.plot, self.numbers, margin=4))

    def also_depends_on(self) -> object:
        return self.shown.value

    def show_fitted(self, fitted: Fitted) -> None:
        project, model = self.workspace.project, fitted.model
        plotted = bool(model.fits) and self.shown.value == "plots"
        self._arrange(plotted, bool(model.fits))
        if plotted:
            axes = (0, 1) if len(model.space.names) == 2 else None
            self.plot.draw(lambda: em_fit(project, model, project_model(model, fitted.analysis.training_set(), axes)))

        def work() -> tuple[str, str]:
            pairs = sorted(separability(fitted.analysis.training_set()).items(), key=lambda item: item[1])
            close = [" and ".join(project.names(pair)) for pair, distance in pairs if distance < HARD_TO_TELL_APART]
            more = f"; and {len(close) - 3} more" if len(close) > 3 else ""
            warning = f"Hard to tell apart: {'; '.join(close[:3])}{more}. Their samples overlap." if close else ""
            return warning, _separability_text(project, pairs) + _parameters_text(project, model)

        self._lane.submit(work, self._arrived)

    def show_nothing(self) -> None:
        super().show_nothing()
        self._lane.cancel()
        self._arrange(True, False)
        self._arrived(("", ""))

    def _arrange(self, plotted: bool, has_both: bool) -> None:
        self.plot.setVisible(plotted)
        self.plot.save_button.setVisible(plotted)
        self.numbers.setVisible(not plotted)
        self.shown.setVisible(has_both)

    def _arrived(self, texts: tuple[str, str]) -> None:
        self.warning.say(texts[0])
        self.numbers.setHtml(texts[1])


def _separability_text(project: Project, pairs: list[tuple[tuple[int, int], float]]) -> str:
    lines = (
        f"{distance:.2f} &nbsp; {html.escape(' – '.join(project.names(pair)))}"
        for pair, distance in pairs[:_MOST_PAIRS_LISTED]
    )
    return f"<p><b>Separability</b> (Jeffries–Matusita, 0 to 2)<br>{'<br>'.join(lines)}</p>"


def _parameters_text(project: Project, model: Model) -> str:
    densities, space = model.experts[0].densities, model.space
    text = "" if model.fits else "<p>The mixture model also shows EM's progress here.</p>"
    if not isinstance(densities, Mixtures):
        return text
    shown = slice(_MOST_FEATURES_LISTED)
    over = html.escape(", ".join(space.names[shown])) + ", …" * (len(space.names) > shown.stop)
    text += f"<p><b>Components</b> over {over}</p>"
    for name, mixture in zip(project.names(model.class_ids), densities.classes, strict=True):
        if space.standardised and space.basis.axes is None:
            mixture = mixture.marginal(np.diag(space.basis.scale), space.basis.offset)
        for weight, mean, covariance in zip(mixture.weights, mixture.means, mixture.covariances, strict=True):
            lines = [_table_row("mean", mean[shown])]
            lines += [
                _table_row("" if place else "scale" if mixture.dof else "cov.", line[shown])
                for place, line in enumerate(covariance[shown])
            ]
            text += (
                f"<p><b>{html.escape(name)}</b>, weight {weight:.3f}</p><table cellspacing=3>{''.join(lines)}</table>"
            )
    return text


def _table_row(label: str, values: Array) -> str:
    return f"<tr><td>{label}</td>{''.join(f'<td align=right>&nbsp;{value:.4g}</td>' for value in values)}</tr>"
