"""Each class's share of a stack, against depth or time."""

from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.axes import axis_name, depth_axis
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.ids import REJECT
from bayesbrush.project.document import Project
from bayesbrush_app.plots import marks
from bayesbrush_app.plots.figure import Drawing

_MOST_DOTTED = 60  # planes


def places_along(axis: str, count: int, size: PixelSize | None) -> tuple[Array, str]:
    """Where each plane lies, and the title of that axis. Without a spacing they are numbered from 1."""
    if size and size.depth and depth_axis([axis]):
        return np.arange(count) * size.depth, f"Depth ({size.unit})"
    return np.arange(1, count + 1), {"Z": "Z plane", "T": "Time point"}.get(axis, axis_name(axis))


def profile(
    project: Project, counts: Array, axis: str, size: PixelSize | None, current: int | None = None, scope: str = ""
) -> Drawing:
    """`counts` is (planes, 256): pixels by action id. A plane with no data leaves a gap."""
    places, title = places_along(axis, len(counts), size)
    totals = counts[:, 1:].sum(axis=1, keepdims=True)
    shares = 100 * counts / np.where(totals, totals, np.nan)
    ids = [action for action in project.loss.action_ids if action in project.class_ids or counts[:, action].any()]

    def draw(figure: Any) -> None:
        from matplotlib.ticker import MaxNLocator

        axes = figure.subplots()
        for action in ids:
            look = {"ls": ":", "color": "grey"} if action == REJECT else {"color": project.categories[action].colour}
            marker = marks.shape_of(project, action) if action in project.class_ids else "o"
            axes.plot(places, shares[:, action], marker=marker, ms=3 if len(places) <= _MOST_DOTTED else 0, **look)
        if current is not None:
            axes.axvline(places[current], color="grey", ls="--", lw=1)
        axes.set(xlabel=title, ylabel="Share of the pixels (%)", ylim=(0, None), title=scope[:1].upper() + scope[1:])
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=places.dtype.kind == "i"))
        marks.legend(figure, marks.keys(project, ids))

    return draw
