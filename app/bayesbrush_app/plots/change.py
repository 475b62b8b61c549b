"""The map of change, with its largest changes named."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bayesbrush.batch.change import MAP, change_palette, transition_name
from bayesbrush.io.images.opening import open_image
from bayesbrush.tables.change import Change
from bayesbrush_app.plots.figure import Drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIDE, _MOST_NAMED = 1000, 8


def change_figure(folder: Path, change: Change) -> Drawing:
    image, project = open_image(folder / MAP, as_labels=True), change.legend.project
    values = image.read(image.bounds, max(max(image.bounds.shape) // _SIDE, 1)).pixels[..., 0]
    colours = change_palette(project, change.transitions)
    changes = sorted(
        ((one.ground, value) for value, one in enumerate(change.transitions, 1) if one.is_change), reverse=True
    )

    def draw(figure: "Figure") -> None:
        from matplotlib.patches import Patch

        axes = figure.subplots()
        axes.imshow(np.dstack([colours[values], np.where(values, 255, 0).astype(np.uint8)]), interpolation="nearest")
        axes.set_axis_off()
        named = [value for _, value in changes[:_MOST_NAMED]]
        axes.legend(
            [Patch(color=tuple(colours[value] / 255)) for value in named],
            [transition_name(project, change.transitions[value - 1]) for value in named],
            title="Pale is unchanged",
            loc="upper left",
            bbox_to_anchor=(1, 1),
        )

    return draw
