"""Marks that several figures use."""

from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.samples import Samples
from bayesbrush.model.densities.components import Mixture
from bayesbrush.project.document import Project

_MOST_POINTS = 400  # a class
_MOST_ELLIPSES = 8  # a class
_MOST_IN_LEGEND = 14
_LONGEST_LABEL = 24
_TURN = np.linspace(0, 2 * np.pi, 60)


def shown_rows(samples: Samples) -> Array:
    return samples.fair_subsample(_MOST_POINTS, 0)


def scatter(axes: Any, project: Project, points: Array, samples: Samples) -> None:
    rows = shown_rows(samples)
    for class_id in samples.classes:
        x, y = points[rows[samples.class_ids[rows] == class_id]].T
        size = 5 if len(rows) < 300 else 3
        axes.plot(x, y, "o", color=project.categories[class_id].colour, ms=size, mec="#00000070", mew=0.4)


def ellipses(axes: Any, mixture: Mixture, colour: str, dashed: bool = False) -> None:
    """Each component's mean, and its ellipse at two standard deviations. Of very many, the heaviest."""
    heaviest = np.argsort(-mixture.weights)[:_MOST_ELLIPSES]
    for mean, covariance in zip(mixture.means[heaviest], mixture.covariances[heaviest], strict=True):
        values, vectors = np.linalg.eigh(covariance)
        x, y = mean[:, None] + 2 * vectors * np.sqrt(np.maximum(values, 0)) @ [np.cos(_TURN), np.sin(_TURN)]
        if not dashed:
            axes.plot(x, y, color="#000000a0", lw=2.2)
        axes.plot(x, y, "--" if dashed else "-", color=colour, lw=1.2)
        axes.plot(*mean, "x" if dashed else "P", color=colour, mec=colour if dashed else "black", ms=7)


def legend(figure: Any, project: Project, ids: tuple[int, ...]) -> None:
    from matplotlib.patches import Patch

    shown = [project.categories[category_id] for category_id in ids[:_MOST_IN_LEGEND]]
    handles = [Patch(facecolor=entry.colour, edgecolor="grey") for entry in shown]
    # The space keeps a name that starts with an underscore from being dropped.
    figure.legend(handles, [f" {entry.name[:_LONGEST_LABEL]}" for entry in shown], loc="outside right center")


def limits(points: Array) -> tuple[Array, Array]:
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, 0.12 * (high - low), np.maximum(0.1 * np.abs(low), 1))
    return low - margin, high + margin
