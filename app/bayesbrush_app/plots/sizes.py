"""How the diameters of a class's objects are spread, by number and by area."""

from typing import TYPE_CHECKING

import numpy as np

from bayesbrush.project.document import Project
from bayesbrush.tables.populations import PERCENTILES, Population
from bayesbrush_app.plots.figure import Drawing
from bayesbrush_app.wording import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIZE = 900, 300


def size_figure(project: Project, population: Population) -> Drawing:
    """The classes overlap. With one class, its D10, D50 and D90 are marked."""
    classes = [sizes for sizes in population.sizes if sizes.count]

    def draw(figure: "Figure") -> None:
        from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

        figure.set_layout_engine("constrained")
        titles = "By number", "By volume" if population.deep else "By area"
        for by_size, (axes, title) in enumerate(zip(figure.subplots(1, 2), titles, strict=True)):
            for sizes in classes:
                category, heights = project.categories[sizes.class_id], (sizes.bin_counts, sizes.bin_sizes)[by_size]
                shares, alpha = 100 * np.divide(heights, sum(heights)), 1 if len(classes) == 1 else 0.6
                axes.stairs(shares, sizes.edges, fill=True, color=category.colour, alpha=alpha, label=category.name)
            if len(classes) == 1:
                diameters = (classes[0].by_number, classes[0].by_size)[by_size]
                for diameter in diameters:
                    axes.axvline(diameter, color="grey", linewidth=0.8, linestyle="--")
                marks = (f"D{percent} {number(each)}" for percent, each in zip(PERCENTILES, diameters, strict=True))
                title += f": {', '.join(marks)} {population.unit}"
            elif classes:
                axes.legend(axes.patches, [project.categories[sizes.class_id].name for sizes in classes])
            axes.set(xscale="log", title=title, xlabel=f"Diameter ({population.unit})", ylabel="Share (%)")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())

    return draw
