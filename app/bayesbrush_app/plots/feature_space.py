"""Samples, components and decisions in one or two dimensions."""

import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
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

_GRID = 380, 280
_BINS = 48
_LEGEND_INCHES = 1.3
_LETTERS_AN_INCH = 14
BACKDROPS = {
    "decisions": "Decisions",
    "posteriors": "Posteriors",
    "densities": "Contours",
    "data": "Data alone",
}
_CONTOURS = (-4.5, -2.0, -0.5)  # in nats below a class's peak: a Gaussian's 3, 2 and 1 standard deviations


@dataclass(frozen=True)
class Layers:
    """What a view of the feature space holds."""

    backdrop: str = "decisions"  # one of BACKDROPS
    training: bool = True  # the training samples
    test: bool = False  # the test table's points
    components: bool = True
    starts: bool = True  # the means that the user gave EM to start from
    focus: int | None = None  # among many classes, the one whose components are drawn


def feature_space(
    project: Project, projection: Projection, samples: Samples | None = None, layers: Layers | None = None
) -> Drawing:
    def draw(figure: Any) -> None:
        keys = draw_feature_space(figure.subplots(), project, projection, samples, layers or Layers())
        marks.legend(figure, marks.keys(project, projection.model.class_ids) + keys)

    return draw


def draw_feature_space(
    axes: Any, project: Project, projection: Projection, samples: Samples | None, layers: Layers
) -> list[marks.Key]:
    """Returns what the legend needs beside the classes.

    `samples` are the first of the projection's, such as those that have arrived in a replay. None is all of them.
    """
    samples = projection.samples if samples is None else samples
    test = project.test if layers.test else None
    test_points = projection.of_values(test.values) if test else projection.points[:0]
    starts = _starting_means(project, projection) if layers.starts and layers.backdrop != "data" else {}
    width, height = axes.figure.get_size_inches()
    width = (width - _LEGEND_INCHES) / axes.get_gridspec().ncols
    shape = float(np.clip(width / height, 0.9, 2.4)) if projection.same_unit else None
    low, high = marks.limits(np.vstack([projection.points, test_points, *starts.values()]), shape)
    ticks = [np.linspace(a, b, count) for a, b, count in zip(low, high, _GRID, strict=False)]
    grid = np.array(np.meshgrid(*ticks)).reshape(len(ticks), -1)
    if layers.backdrop in ("decisions", "posteriors"):
        backdrop, actions, keys = _backdrop(project, projection, grid, layers.backdrop == "posteriors")
    else:
        backdrop, actions, keys = np.zeros((1, 1, 4), np.uint8), np.zeros(1, np.uint8), []
    layers = replace(layers, components=layers.components and layers.backdrop != "data")

    points = projection.points[: len(samples)]
    if len(ticks) == 2:
        bottom, top, label = low[1], high[1], projection.names[1]
        if layers.training:
            marks.scatter(axes, project, points, samples)
        if layers.backdrop == "densities":
            _contours(axes, project, projection, ticks, grid, layers.focus)
        elif layers.components:
            _components(axes, project, projection, layers.focus)
    else:
        bottom, top, label = 0, _densities(axes, project, projection, ticks[0], samples, layers), "Density"
        for threshold in np.flatnonzero((np.diff(actions) != 0) & (actions[1:] > 0) & (actions[:-1] > 0)):
            axes.axvline(ticks[0][threshold : threshold + 2].mean(), ls="--", lw=0.9)
        backdrop[..., 3] //= 2
        # Points lie along the foot of the plot.
        test_points = np.insert(test_points, 1, 0.03 * top, axis=1)
        starts = {class_id: np.insert(means, 1, 0.08 * top, axis=1) for class_id, means in starts.items()}
    if test:
        marks.scatter(axes, project, test_points, test, hollow=True)
        keys.append((marks.symbol("o", mfc="none", mec="grey"), "Test point"))
    for class_id, means in starts.items():
        marks.crosses(axes, means, project.categories[class_id].colour)
    if starts:
        keys.append((marks.symbol("X", mfc="white", mec="black", ms=9), "Starting mean"))

    aspect = "equal" if projection.same_unit else "auto"
    axes.imshow(backdrop, extent=(low[0], high[0], bottom, top), aspect=aspect, interpolation="nearest")
    axes.set(xlim=(low[0], high[0]), ylim=(bottom, top), xlabel=marks.short(projection.names[0]))
    axes.set_ylabel(marks.short(label))
    if shape:
        width = min(width, shape * height)
    axes.set_title(textwrap.fill(projection.caption, max(int(width * _LETTERS_AN_INCH), 24)), loc="left")
    return keys


def _starting_means(project: Project, projection: Projection) -> dict[int, Array]:
    size = projection.matrix.shape[1]
    return {
        class_id: projection(np.array(means))
        for class_id, means in project.settings.start_means.items()
        if project.settings.uses("start_means") and len(means[0]) == size
    }


def _backdrop(
    project: Project, projection: Projection, grid: Array, blend: bool
) -> tuple[Array, Array, list[marks.Key]]:
    """An RGBA picture of the (1 or 2, n) grid, top row first; its actions, with 0 for no data; and their keys."""
    model, colours = projection.model, palette(project)
    posteriors, empty = model.posteriors(grid), projection.without_data(grid)
    actions = np.where(empty, 0, decide(posteriors, for_classes(project.loss, model.outcome_ids)))

    def as_picture(values: Array) -> Array:
        rows = values.reshape(-1, _GRID[0], *values.shape[1:])[::-1]
        return np.broadcast_to(rows, (_GRID[1], *rows.shape[1:]))

    keys = []
    if blend:
        rgb, alpha = as_picture(blended(posteriors, colours[list(model.outcome_ids)])), np.where(empty, 0, 150)
    else:
        rejected = as_picture(actions == REJECT)
        rgb = np.where(rejected[..., None], marks.stripes(rejected.shape, 8), as_picture(colours[actions]))
        alpha = np.select([empty, actions == REJECT], [0, 150], 80)
        keys = marks.keys(project, np.setdiff1d(actions, [0, *model.class_ids]).tolist())
    if empty.any():
        keys.append((marks.blank_swatch(), "No data"))
    return np.dstack([rgb, as_picture(alpha)]).astype(np.uint8), actions, keys


def _contours(
    axes: Any, project: Project, projection: Projection, ticks: list[Array], grid: Array, focus: int | None
) -> None:
    model = projection.model
    for class_id, heights in zip(model.class_ids, model.log_likelihoods(grid), strict=True):
        if (class_id == focus or not marks.is_crowded(project)) and np.ptp(heights) > -_CONTOURS[-1]:
            plane, colour = (heights - heights.max()).reshape(len(ticks[1]), -1), project.categories[class_id].colour
            axes.contour(*ticks, plane, _CONTOURS, colors=colour, linewidths=(0.7, 1.1, 1.6), linestyles="solid")


def _components(axes: Any, project: Project, projection: Projection, focus: int | None) -> None:
    densities, crowded = projection.model.densities, marks.is_crowded(project)
    for row, class_id in enumerate(projection.model.class_ids):
        if isinstance(densities, Mixtures) and (class_id == focus or not crowded):
            marks.ellipses(axes, densities.classes[row], project.categories[class_id].colour)
        if crowded:
            middle = np.median(projection.points[projection.samples.class_ids == class_id], axis=0)
            marks.tag(axes, middle.tolist(), project, class_id)


def _densities(
    axes: Any, project: Project, projection: Projection, x: Array, samples: Samples, layers: Layers
) -> float:
    """Each class's density over its samples' histogram. Returns a height that shows them."""
    model, edges = projection.model, np.linspace(x[0], x[-1], _BINS + 1)
    curves, top = np.exp(model.log_likelihoods(x[None]).astype(np.float64)), 0.0
    for class_id, curve in zip(model.class_ids, curves, strict=True):
        colour, own = (
            project.categories[class_id].colour,
            projection.points[: len(samples)][samples.class_ids == class_id],
        )
        height = curve.max()
        if len(own):
            bars = np.histogram(own, edges, density=True)[0]
            height = max(bars.max(), min(height, 2 * bars.max()))  # a flat colour's spike must not dwarf the rest
            if layers.training and (class_id == layers.focus or not marks.is_crowded(project)):
                axes.stairs(bars, edges, fill=True, color=colour, alpha=0.55)
        if layers.components:
            axes.plot(x, curve, color=colour, lw=1.8)
            if marks.is_crowded(project):
                marks.tag(axes, (x[curve.argmax()], min(curve.max(), height)), project, class_id)
        top = max(top, 1.1 * height)
    return top or 1.0
