"""How EM went."""

from dataclasses import replace
from typing import Any

from bayesbrush.evaluation.projection import Projection
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.model import Model
from bayesbrush.model.textbook import em_fits
from bayesbrush.project.document import Project
from bayesbrush_app.plots import marks
from bayesbrush_app.plots.feature_space import Layers, draw_feature_space
from bayesbrush_app.plots.figure import Drawing


def em_fit(
    project: Project, model: Model, projection: Projection, focus: int | None = None, only: str | None = None
) -> Drawing:
    """The samples under the components that EM started from, and under those that it ended at.

    `only` is "before" or "after", to give one of them the whole figure.
    """
    before = projection.showing(Mixtures(tuple(fit.start for fit in em_fits(model))), "Before EM")
    steps = max(len(fit.trace) for fit in em_fits(model)) - 1
    after = replace(projection, caption=f"After EM ({steps} iteration{'' if steps == 1 else 's'})")
    views = [view for name, view in (("before", before), ("after", after)) if only in (name, None)]

    def draw(figure: Any) -> None:
        keys: dict[str, Any] = {}
        for axes, view in zip(figure.subplots(1, len(views), sharex=True, squeeze=False)[0], views, strict=True):
            found = draw_feature_space(axes, project, view, None, Layers(focus=focus))
            keys |= {label: handle for handle, label in found}
        marks.legend_below(figure, marks.keys(project, model.class_ids) + [(keys[label], label) for label in keys])

    return draw


def em_progress(project: Project, model: Model) -> Drawing:
    """Each class's log-likelihood by iteration, and where several component counts were tried, their BIC.

    The classes' levels differ by far more than EM raises any, so each has its own axes. Many share one, by their gain.
    """
    fits, crowded = dict(zip(model.class_ids, em_fits(model), strict=True)), marks.is_crowded(project)
    chosen_by_bic = any(len(fit.bic) > 1 for fit in fits.values())

    def draw(figure: Any) -> None:
        count = 1 if crowded else len(fits)
        panels = figure.subplots(1, count + chosen_by_bic, squeeze=False)[0]
        for place, (class_id, fit) in enumerate(fits.items()):
            look = {"color": project.categories[class_id].colour, "marker": marks.shape_of(project, class_id)}
            axes = panels[place % count]
            axes.plot([value - crowded * fit.trace[0] for value in fit.trace], ms=3, **look)
            axes.ticklabel_format(axis="y", useOffset=False)
            axes.set_xlabel("EM iteration")
            if len(fit.bic) > 1:
                least = min(fit.bic.values())
                panels[-1].plot(list(fit.bic), [score - least for score in fit.bic.values()], ms=4, **look)
        panels[0].set_ylabel("Gain in mean log-likelihood" if crowded else "Mean log-likelihood")
        if chosen_by_bic:
            panels[-1].set(xlabel="Components", ylabel="BIC above the least")
        for axes in panels:
            axes.locator_params(axis="x", integer=True, min_n_ticks=1, nbins=4)
        marks.legend_below(figure, marks.keys(project, model.class_ids))

    return draw
