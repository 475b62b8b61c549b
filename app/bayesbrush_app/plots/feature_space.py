"""Samples, components and decisions in one or two dimensions."""

from typing import Any

import numpy as np

from bayesbrush.data.ids import REJECT
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation.projection import Projection
from bayesbrush.io.export.render import blended, palette
from bayesbrush.model.decision.loss import for_classes
from bayesbrush.model.decision.risk import decide
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.project.document import Project
from bayesbrush_app.plots import marks
from bayesbrush_app.plots.figure import Drawing

_GRID = 480, 240
_BINS = 48


def feature_space(project: Project, projection: Projection, samples: Samples, blend: bool = False) -> Drawing:
    """`samples` are the first of the projection's points: all of them, or in a replay those that have arrived."""

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        draw_feature_space(axes, project, projection, samples, blend)
        marks.legend(figure, project, for_classes(project.loss, projection.model.outcome_ids).action_ids)

    return draw


def draw_feature_space(axes: Any, project: Project, projection: Projection, samples: Samples, blend: bool) -> None:
    model, colours = projection.model, palette(project)
    low, high = marks.limits(projection.points)
    ticks = [np.linspace(a, b, count) for a, b, count in zip(low, high, _GRID, strict=False)]
    grid = np.array(np.meshgrid(*ticks)).reshape(len(ticks), -1)
    posteriors = model.posteriors(grid)
    actions = decide(posteriors, for_classes(project.loss, model.outcome_ids))
    backdrop = blended(posteriors, colours[list(model.outcome_ids)]) if blend else colours[actions]
    alpha = np.where((actions == REJECT) & (not blend), 175, 150 if blend else 80).astype(np.uint8)
    points, densities = projection.points[: len(samples)], model.experts[0].densities
    if len(ticks) == 2:
        marks.scatter(axes, project, points, samples)
        for class_id, mixture in zip(
            model.class_ids, densities.classes if isinstance(densities, Mixtures) else (), strict=False
        ):
            marks.ellipses(axes, mixture, project.categories[class_id].colour)
        bottom, top, label = low[1], high[1], projection.names[1]
    else:
        curves, edges = np.exp(model.log_likelihoods(grid).astype(np.float64)), np.linspace(low[0], high[0], _BINS + 1)
        bottom, top, label = 0, 0, "Density"
        for class_id, curve in zip(model.class_ids, curves, strict=True):
            colour = project.categories[class_id].colour
            heights = np.histogram(points[samples.class_ids == class_id], edges, density=True)[0]
            axes.stairs(heights, edges, fill=True, color=colour, alpha=0.55)
            axes.plot(ticks[0], curve, color=colour, lw=1.8)
            top = max(top, 1.1 * heights.max(), min(1.1 * curve.max(), 2 * heights.max()))
        for threshold in np.flatnonzero(np.diff(actions)):
            axes.axvline(ticks[0][threshold : threshold + 2].mean(), ls="--", lw=0.9)
        alpha //= 2
    picture = np.column_stack([backdrop, alpha]).reshape(-1, len(ticks[0]), 4)
    axes.imshow(picture, extent=(low[0], high[0], bottom, top), origin="lower", aspect="auto", interpolation="nearest")
    axes.set(xlim=(low[0], high[0]), ylim=(bottom, top), xlabel=projection.names[0], ylabel=label)
    axes.set_title(projection.caption, loc="left")
