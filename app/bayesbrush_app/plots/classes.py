"""The classes side by side: their spectra, and which are mistaken for which."""

import re
import textwrap
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.evaluation.separability import HARD_TO_TELL_APART, mistaken_pairs
from bayesbrush.evaluation.validation import Tested
from bayesbrush.model.training_set import TrainingSet
from bayesbrush.project.document import Project
from bayesbrush_app.plots import marks
from bayesbrush_app.plots.figure import Drawing

_MOST_NAMED_BANDS = 14
_WAVELENGTH = re.compile(r"(\d+(?:\.\d+)?) ?(nm|µm)?")
_BAR_INCHES = 0.17
_LETTERS_AN_INCH = 14


def spectra(project: Project, training: TrainingSet, focus: int | None = None) -> Drawing:
    """Each class's mean in every band in use, within a ribbon of one standard deviation."""
    samples, pixel = training.samples, training.space.pixel
    bands = np.arange(len(pixel.channels.names))
    if pixel.chosen and pixel.colour_space == "rgb":
        bands = np.sort(pixel.chosen) - 1
    names = [pixel.channels.names[band] for band in bands]
    named = len(bands) <= _MOST_NAMED_BANDS
    x, x_label = _wavelengths(names) or (np.arange(len(bands)) if named else bands + 1, "" if named else "Band")
    order, crowded = np.argsort(x), marks.is_crowded(project)

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        for place, class_id in enumerate(samples.classes):
            values = samples.values[samples.class_ids == class_id][:, bands[order]].astype(np.float64)
            mean, spread = values.mean(axis=0), values.std(axis=0, ddof=min(len(values) - 1, 1))
            colour, shape = project.categories[class_id].colour, marks.shape_of(project, class_id)
            if len(bands) == 1:
                axes.errorbar(x + 0.5 * (place + 0.5) / len(samples.classes) - 0.25, mean, spread, fmt=shape, c=colour)
                continue
            line = {"lw": 2.0, "zorder": 3} if class_id == focus or not crowded else {"lw": 0.8}
            axes.plot(x[order], mean, color=colour, marker=shape, ms=4, markevery=max(len(bands) // 10, 1), **line)
            if class_id == focus or not crowded:
                axes.fill_between(x[order], mean - spread, mean + spread, color=colour, alpha=0.25, lw=0)
        if not x_label:
            slanted = sum(map(len, names)) > 6 * figure.get_figwidth()
            axes.set_xticks(x, map(marks.short, names), **({"rotation": 30, "ha": "right"} if slanted else {}))
        title = "Mean ± one standard deviation"
        if crowded and len(bands) > 1:
            title = f"Means, and ± one standard deviation of class {focus}" if focus in samples.classes else "Means"
        axes.set(xlabel=x_label, ylabel="Value")
        axes.set_title(title, loc="left")
        marks.legend(figure, marks.keys(project, samples.classes))

    return draw


def _wavelengths(names: list[str]) -> tuple[Array, str] | None:
    """Where every band is named by a number in one unit: the numbers, and their axis's label."""
    found = [match for name in names if (match := _WAVELENGTH.fullmatch(name))]
    if len(found) < max(len(names), 2) or len({match[2] for match in found}) > 1:
        return None
    return np.array([float(match[1]) for match in found]), f"Wavelength ({found[0][2]})" if found[0][2] else "Band"


def separability_bars(project: Project, tested: Tested) -> Drawing:
    """The pairs of classes that are most often mistaken, as many as there is room for."""
    pairs = mistaken_pairs(tested)
    mistaken = [pair for pair in pairs if pair.share]

    def draw(figure: Any) -> None:
        axes, (width, height) = figure.subplots(), figure.get_size_inches()
        shown = mistaken[: max(int((height - 0.8) / _BAR_INCHES), 1)]
        labels = [" as ".join(map(marks.short, project.names((one.class_id, one.taken_for)))) for one in shown]
        shares = [100 * one.share for one in shown]
        colours = [project.categories[one.class_id].colour for one in shown]
        bars = axes.barh(range(len(shown)), shares, 0.7, color=colours, edgecolor="grey", lw=0.5)
        axes.bar_label(bars, fmt="%.1f%%", padding=3)
        axes.set_yticks(range(len(shown)), labels)
        axes.set(xlim=(0, 1.15 * max([*shares, 100 * HARD_TO_TELL_APART])), ylim=(max(len(shown), 3) - 0.5, -0.5))
        axes.set_xlabel("Samples mistaken (%)")
        title = tested.method
        if not shown:
            axes.text(0.5, 0.5, "No sample is mistaken for another class.", ha="center", transform=axes.transAxes)
        elif len(shown) < len(pairs):
            title = f"The worst {len(shown)} of {len(pairs):,} pairs. {title}"
        figure.suptitle(textwrap.fill(title, int(width * _LETTERS_AN_INCH)), x=0.01, ha="left", size=9)

    return draw
