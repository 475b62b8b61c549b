"""Marks that several figures use."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.ids import CLASS_IDS, REJECT
from bayesbrush.data.samples import Samples
from bayesbrush.model.densities.components import Mixture
from bayesbrush.project.document import Project

FEW_CLASSES = 6  # with more, colour alone does not tell them apart, and detail is drawn for one at a time
HATCH_GREYS = 225, 110  # Reject is striped, since any flat colour could be a class or dark tissue
_MOST_POINTS = 400  # a class
_MOST_POINTS_IN_ALL = 2400
_MOST_ELLIPSES = 8  # a class
_LONGEST_LABEL = 32
_SHAPES = "osD^v"
_TURN = np.linspace(0, 2 * np.pi, 60)
_LINE_HEIGHT, _LETTER_WIDTH, _KEY_WIDTH = 0.165, 0.062, 0.35  # inches, in a legend
_MOST_ROWS_BELOW = 4
_WIDEST_LEGEND = 0.5  # of the figure

Key = tuple[Any, str]  # what a legend draws, and its label


def shown_rows(samples: Samples) -> Array:
    if not len(samples):
        return np.empty(0, int)
    return samples.fair_subsample(min(_MOST_POINTS, max(_MOST_POINTS_IN_ALL // len(samples.classes), 20)), 0)


def is_crowded(project: Project) -> bool:
    return len(project.classes) > FEW_CLASSES


def shape_of(project: Project, class_id: int) -> str:
    return _SHAPES[project.class_ids.index(class_id) % len(_SHAPES)] if is_crowded(project) else "o"


def scatter(axes: Any, project: Project, points: Array, samples: Samples, hollow: bool = False) -> None:
    rows = shown_rows(samples)
    size = 5 if len(rows) < 300 else 3
    for class_id in samples.classes:
        x, y = points[rows[samples.class_ids[rows] == class_id]].T
        colour = project.categories[class_id].colour
        look = {"mfc": "none", "mec": colour, "mew": 0.9} if hollow else {"mfc": colour, "mec": "#00000070", "mew": 0.4}
        axes.plot(x, y, shape_of(project, class_id), ms=size + 1 if hollow else size, **look)


def ellipses(axes: Any, mixture: Mixture, colour: str) -> None:
    """Each component's mean, and its ellipse at two standard deviations. Of very many, the heaviest."""
    heaviest = np.argsort(-mixture.weights)[:_MOST_ELLIPSES]
    for mean, covariance in zip(mixture.means[heaviest], mixture.covariances[heaviest], strict=True):
        values, vectors = np.linalg.eigh(covariance)
        x, y = mean[:, None] + 2 * vectors * np.sqrt(np.maximum(values, 0)) @ [np.cos(_TURN), np.sin(_TURN)]
        axes.plot(x, y, color="#000000a0", lw=2.2)
        axes.plot(x, y, color=colour, lw=1.2)
        axes.plot(*mean, "P", color=colour, mec="black", ms=7)


def crosses(axes: Any, points: Array, colour: str) -> None:
    """Starting means, at (n, 2) points."""
    axes.plot(*points.T, "X", mfc="white", mec="black", ms=11, mew=0.8, zorder=4)
    axes.plot(*points.T, "x", color=colour, ms=6, mew=1.8, zorder=4)


def tag(axes: Any, place: Sequence[float], project: Project, class_id: int) -> None:
    """A class's number, as the legend of a crowded figure gives it."""
    box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": project.categories[class_id].colour, "lw": 1.2}
    axes.text(*place, str(class_id), ha="center", va="center", color="black", size=7, bbox=box, zorder=5, clip_on=True)


def stripes(shape: tuple[int, ...], period: int) -> Array:
    """(h, w, 1) greys that rise to the right, as a legend's hatching does."""
    diagonal = np.add.outer(np.arange(shape[0]), np.arange(shape[1]))
    return np.where(diagonal % period < max(period // 3, 1), HATCH_GREYS[1], HATCH_GREYS[0])[..., None]


def short(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…"


def swatch(project: Project, category_id: int) -> Any:
    from matplotlib.patches import Patch

    if category_id == REJECT:
        paper, ink = (str(grey / 255) for grey in HATCH_GREYS)
        return Patch(facecolor=paper, edgecolor=ink, hatch="/////")
    return Patch(facecolor=project.categories[category_id].colour, edgecolor="grey")


def blank_swatch() -> Any:
    from matplotlib.patches import Patch

    return Patch(facecolor="none", edgecolor="grey")


def symbol(shape: str, **look: Any) -> Any:
    from matplotlib.lines import Line2D

    return Line2D([], [], ls="", marker=shape, **look)


def keys(project: Project, ids: Sequence[int], remarks: Mapping[int, str] | None = None) -> list[Key]:
    found = []
    for category_id in ids:
        category, handle = project.categories[category_id], swatch(project, category_id)
        label = "Reject (unsure)" if category_id == REJECT else short(category.name)
        if is_crowded(project) and category_id in CLASS_IDS:
            handle = symbol(shape_of(project, category_id), mfc=category.colour, mec="grey", mew=0.5, ms=7)
            label = f"{category_id}  {label}" if label != f"Class {category_id}" else label
        found.append((handle, label + (remarks or {}).get(category_id, "")))
    return found


def legend(figure: Any, entries: list[Key], fixed_share: float | None = None) -> None:
    """To the right, in as many columns as it takes. What cannot fit is counted.

    With `fixed_share` it has just that much of the width, so that its text has no effect on the plots.
    """
    if not entries:
        return
    width, height = figure.get_size_inches()
    lines = 1 + max(label.count("\n") for _, label in entries)
    rows = max(int((height - 0.15) / (_LINE_HEIGHT * lines)), 1)
    columns = max(int((fixed_share or _WIDEST_LEGEND) * width / _column_width(entries)), 1)
    entries = _at_most(entries, rows * columns)
    made = _legend(
        figure,
        entries,
        loc="center left" if fixed_share else "outside right center",
        bbox_to_anchor=(1 - fixed_share, 0.5) if fixed_share else None,
        ncols=math.ceil(len(entries) / rows),
    )
    if fixed_share:
        made.set_in_layout(False)
        figure.get_layout_engine().set(rect=(0, 0, 1 - fixed_share, 1))


def legend_below(figure: Any, entries: list[Key]) -> None:
    """For plots side by side, which need the width."""
    columns = max(int(figure.get_figwidth() / _column_width(entries)), 1)
    _legend(figure, _at_most(entries, _MOST_ROWS_BELOW * columns), loc="outside lower center", ncols=columns)


def _column_width(entries: list[Key]) -> float:
    return _KEY_WIDTH + _LETTER_WIDTH * max(len(line) for _, label in entries for line in label.split("\n"))


def _at_most(entries: list[Key], room: int) -> list[Key]:
    if len(entries) <= room:
        return entries
    return [*entries[: room - 1], (symbol(""), f"and {len(entries) - room + 1} more")]


def _legend(figure: Any, entries: list[Key], **placing: Any) -> Any:
    # The space keeps a name that starts with an underscore from being dropped.
    labels = [textwrap.indent(label, " ") for _, label in entries]
    spacing = {"labelspacing": 0.35, "columnspacing": 0.8, "handlelength": 1.3, "handletextpad": 0.3}
    return figure.legend([handle for handle, _ in entries], labels, **spacing, **placing)


def limits(points: Array, shape: float | None = None) -> tuple[Array, Array]:
    """The low and high corners around (n, 1 or 2) points. With `shape`, they are widened to that width over height."""
    low, high = points.min(axis=0), points.max(axis=0)
    half = np.where(high > low, 0.6 * (high - low), np.maximum(0.1 * np.abs(low), 1))
    if shape:
        half = np.maximum(half, [half[1] * shape, half[0] / shape])
    return (low + high) / 2 - half, (low + high) / 2 + half
