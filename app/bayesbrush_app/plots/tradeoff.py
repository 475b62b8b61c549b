"""Error against the share rejected, beside a reliability diagram."""

import textwrap
from typing import Any

from bayesbrush.evaluation.forecast import Forecast
from bayesbrush.evaluation.tradeoff import reject_curve, reliability_of
from bayesbrush.evaluation.validation import Tested
from bayesbrush.model.decision.loss import LossMatrix, reject_cost_of
from bayesbrush_app.plots.figure import Drawing

_LINE, _CURRENT = "#3b8fd0", "#d55e00"


def trade_off(forecast: Forecast, tested: Tested, loss: LossMatrix) -> Drawing:
    curve, bins, now = reject_curve(forecast, loss), reliability_of(tested), forecast.confusion(loss)
    useful = curve.rejected < 1

    def draw(figure: Any) -> None:
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        left.plot(100 * curve.rejected[useful], 100 * curve.errors[useful], ".-", color=_LINE, ms=4)
        here = 100 * (now.reject_rate or 0), 100 * (1 - (1 if now.accuracy is None else now.accuracy))
        left.plot(*here, "o", color=_CURRENT, ms=9, clip_on=False, label=f"Now: reject cost {reject_cost_of(loss):g}")
        left.legend(loc="upper right")
        left.set(
            xlabel="Rejected (%)",
            ylabel="Error on accepted (%)",
        )
        left.set_title(textwrap.fill(forecast.method, int(8 * figure.get_figwidth())))
        left.set(xlim=(0, max(left.get_xlim()[1], 1)), ylim=(0, max(1.15 * left.get_ylim()[1], 1)))
        right.plot([0, 1], [0, 1], ":", lw=1)
        right.plot(bins.confidence, bins.accuracy, color=_LINE)
        right.scatter(bins.confidence, bins.accuracy, 12 + 90 * bins.counts / bins.counts.max(), _LINE, clip_on=False)
        right.set(xlabel="Top posterior", ylabel="Share right", xlim=(0, 1), ylim=(0, 1))
        right.set_title(f"Reliability on the samples\n(mean gap {bins.calibration_error:.3f})")

    return draw
