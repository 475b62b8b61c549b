"""Choosing the reject cost by its effect."""

from dataclasses import replace

import numpy as np

from bayesbrush.evaluation.forecast import Forecast
from bayesbrush.evaluation.tradeoff import reject_curve
from bayesbrush.model.decision.loss import with_reject_cost
from bayesbrush_app.gui.plots.view import View
from bayesbrush_app.gui.state.results import Fitted, Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Note, column, row
from bayesbrush_app.plots.tradeoff import trade_off


class TradeOffView(View):
    def __init__(self, workspace: Workspace, results: Results, tasks: Tasks) -> None:
        super().__init__(workspace, results, tasks, "Trade-off")
        self._lane = workspace.workers.lane()
        self.plot.clicked.connect(self._clicked)
        note = Note("Click the curve to set the reject cost.")
        self.setLayout(column(row(note, self.plot.enlarge_button, self.plot.save_button), self.plot, margin=4))

    def also_depends_on(self) -> object:
        return self.results.assessment, self.results.forecast

    def show_fitted(self, fitted: Fitted) -> None:
        loss = self.workspace.project.loss
        if (assessment := self.results.assessment) and (forecast := self._forecast()):
            self.plot.draw(lambda: trade_off(forecast, assessment.tested, loss))

    def _forecast(self) -> Forecast | None:
        """Where there is no image, the tested samples stand for the map."""
        if self.workspace.image is None and self.results.assessment:
            return Forecast.of_samples(self.results.assessment.tested)
        return self.results.forecast

    def _clicked(self, rejected: float, error: float) -> None:
        forecast, loss, picture = self._forecast(), self.workspace.project.loss, self.plot.picture
        if forecast is None or picture is None:
            return

        def work() -> float:
            curve, (_, _, width, height) = reject_curve(forecast, loss), picture.limits
            misses = np.hypot(3 * (100 * curve.rejected - rejected) / width, (100 * curve.errors - error) / height)
            return float(curve.costs[misses.argmin()])

        def done(cost: float) -> None:
            self.workspace.edit(
                "reject cost", lambda project: replace(project, loss=with_reject_cost(project.loss, cost))
            )

        self._lane.submit(work, done)
