"""Groups side by side: a dot for each replicate, and each group's difference from the reference."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bayesbrush.tables.comparison import Comparison
from bayesbrush_app.plots.figure import Drawing, Page, save
from bayesbrush_app.wording import in_percent, measure_title, p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIZE = 680, 360
_DOTS, _WIDTH = "#2a8fd0", 0.18
_LETTERS_ACROSS = 72  # that fit side by side under both panels


def comparison_figure(found: Comparison) -> Drawing:
    scale = 100 if in_percent(found) else 1

    def draw(figure: "Figure") -> None:
        figure.set_layout_engine("constrained")
        dots, differences = figure.subplots(1, 2, width_ratios=[len(found.groups), len(found.contrasts) + 0.5])
        _dots(dots, found, scale)
        _differences(differences, found, scale)

    return draw


def save_comparison(found: Comparison, path: Path) -> None:
    save(Page(comparison_figure(found), SIZE), path)


def _dots(axes: "Axes", found: Comparison, scale: float) -> None:
    for place, group in enumerate(found.groups):
        beside = np.linspace(-_WIDTH, _WIDTH, len(group.values) + 2)[1:-1]
        if found.question.replicate:
            across = np.repeat(place + beside, list(map(len, found.images[place])))
            axes.plot(across, scale * np.concatenate(found.images[place]), ".", color="#a0a0a0", label="Each image")
        each = f"Each {found.question.replicate or 'image'}"
        axes.plot(place + beside, scale * group.values, "o", color=_DOTS, alpha=0.8, markersize=6, label=each)
        ends = [place - 1.5 * _WIDTH, place + 1.5 * _WIDTH]
        if found.is_checked:
            axes.plot(ends, [scale * group.values.mean()] * 2, ":", color="grey", label="Mean as mapped")
        label = "Corrected mean" if found.is_checked else "Mean"
        axes.plot(ends, [scale * group.mean] * 2, color=axes.xaxis.label.get_color(), linewidth=2, label=label)
    _name_groups(axes, found, [(group.name, f"n = {len(group.values)}") for group in found.groups])
    axes.set(xlabel=found.question.by, ylabel=measure_title(found))
    lines = axes.lines[: len(axes.lines) // len(found.groups)]
    axes.legend(handles=lines, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, columnspacing=1, handlelength=1.2)


def _differences(axes: "Axes", found: Comparison, scale: float) -> None:
    ink = axes.xaxis.label.get_color()
    axes.axhline(0, color="grey", linewidth=0.8)
    for place, contrast in enumerate(found.contrasts):
        axes.plot(place, scale * contrast.difference, "o", color=ink)
        if contrast.low is not None and contrast.high is not None:
            axes.plot([place, place], [scale * contrast.low, scale * contrast.high], color=ink)
    pairs = zip(found.groups[1:], found.contrasts, strict=True)
    _name_groups(axes, found, [(group.name, p_value(each.p)) for group, each in pairs])
    axes.set_title("Checked" if found.is_checked else "Unchecked")
    axes.set_ylabel(f"Difference from {_brief(found.question.reference)}\nwith 95% interval")


def _name_groups(axes: "Axes", found: Comparison, labels: list[tuple[str, str]]) -> None:
    """Each name with its figure below it; or where they would run together, slanted with the figure after it."""
    room = _LETTERS_ACROSS // (2 * len(found.groups) - 1)
    if room >= max(len("p < 0.001"), *(len(word) for group in found.groups for word in group.name.split())):
        texts = [f"{textwrap.fill(name, room, max_lines=3, placeholder='…')}\n{figure}" for name, figure in labels]
        axes.set_xticks(range(len(labels)), texts)
    else:
        texts = [f"{_brief(name)}, {figure}" for name, figure in labels]
        axes.set_xticks(range(len(labels)), texts, rotation=50, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.6, len(labels) - 0.4)


def _brief(name: str) -> str:
    """Names often differ only at their ends."""
    return name if len(name) <= 20 else f"{name[:10]}…{name[-9:]}"
