"""How EM went."""

from typing import Any

from bayesbrush.evaluation.projection import Projection
from bayesbrush.model.fitted import Model
from bayesbrush.project.document import Project
from bayesbrush_app.plots import marks
from bayesbrush_app.plots.figure import Drawing


def em_fit(project: Project, model: Model, projection: Projection) -> Drawing:
    def draw(figure: Any) -> None:
        flat = len(projection.names) == 1
        climb, bic, *shapes = figure.subplots(1, 2 if flat else 3, width_ratios=None if flat else (3, 3, 4))
        for class_id, fit in zip(model.class_ids, model.fits, strict=True):
            colour = project.categories[class_id].colour
            climb.plot(fit.trace, ".-", color=colour, ms=3)
            least = min(fit.bic.values(), default=0)
            bic.plot(list(fit.bic), [score - least for score in fit.bic.values()], "o-", color=colour, ms=4)
            for axes in shapes:
                for mixture in (fit.start, fit.mixture):
                    seen = mixture.marginal(projection.matrix, projection.offset)
                    marks.ellipses(axes, seen, colour, dashed=mixture is fit.start)
        climb.set(xlabel="EM iteration", title="Mean log-likelihood")
        bic.set(xlabel="Components", title="BIC above the least")
        for axes in (climb, bic):
            axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        for axes in shapes:
            axes.set(xlabel=projection.names[0], ylabel=projection.names[1], title="Start (dashed), end")

    return draw
