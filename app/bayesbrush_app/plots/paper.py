"""An image and its map as a figure for a paper: of an exact width, with a legend and a scale bar."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import parallel_map, with_progress
from bayesbrush.analysis import Analysis
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.ids import NO_DATA, REJECT
from bayesbrush.data.image import Image
from bayesbrush.io.export.render import Stretch, overlaid, palette
from bayesbrush.predict.class_map import ClassMap, count_actions
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush_app.plots import marks
from bayesbrush_app.plots.figure import PIXELS_AN_INCH, Page, text_width
from bayesbrush_app.plots.scale_bar import scale_bar

CONTENTS = {"both": "Image and map", "image": "Image", "map": "Map", "overlay": "Map over the image"}
WIDTHS_MM, DPIS = (30, 1000), (72, 1200)
_MOST_PIXELS = 64_000_000
MM_AN_INCH = 25.4
_OPACITY = 0.5
_POINTS = 8  # the size of its text
_GAP, _LINE, _SWATCH = 0.06, 0.15, 0.11  # inches
_STRIPE = 0.04
_FEWEST_PIXELS_A_STRIPE = 6


@dataclass(frozen=True)
class FigureOptions:
    content: str = "both"  # one of CONTENTS
    width_mm: float = 170.0  # the height follows from it
    dpi: int = 300
    legend: bool = True
    scale_bar: bool = True
    box: Box | None = None  # the part of the image; None is all of it

    def __post_init__(self) -> None:
        if self.content not in CONTENTS:
            raise BayesBrushError(f"A figure shows one of {', '.join(CONTENTS)}, not {self.content!r}.")
        if not WIDTHS_MM[0] <= self.width_mm <= WIDTHS_MM[1]:
            raise BayesBrushError(f"A figure is from {WIDTHS_MM[0]} to {WIDTHS_MM[1]} mm wide, not {self.width_mm:g}.")
        if not DPIS[0] <= self.dpi <= DPIS[1]:
            raise BayesBrushError(f"A figure has from {DPIS[0]} to {DPIS[1]} dots an inch, not {self.dpi}.")


class _Key(NamedTuple):
    category_id: int
    text: str
    x: float  # in inches from the legend's top left
    y: float


def figure_of(
    analysis: Analysis, entry: ProjectImage, options: FigureOptions, class_map: ClassMap | None = None
) -> Page:
    """Of one of a project's images. Its map is made, unless that is given."""
    if class_map is None and options.content != "image":
        class_map = analysis.survey(entry).exported_map
    image = analysis.image(entry)
    return paper_figure(analysis.project, image, class_map, image.metadata.pixel_size, options)


def paper_figure(
    project: Project, image: Image, class_map: ClassMap | None, pixel_size: PixelSize | None, options: FigureOptions
) -> Page:
    """`class_map` is not needed for the image alone."""
    box = (options.box or image.bounds).clipped(image.bounds)
    if not box.area:
        raise BayesBrushError("The part chosen for the figure lies outside the image.")
    if options.content == "image":
        class_map = None
    elif class_map is None:
        raise BayesBrushError("There is no map to draw yet: label at least one pixel of each class.")
    if (varying := image.metadata.ground_areas) and varying.pixel_size == pixel_size:
        pixel_size = varying.size_at((box.top + box.bottom) // 2, (box.left + box.right) // 2)
    panels = ("image", "map") if options.content == "both" else (options.content,)
    width = options.width_mm / MM_AN_INCH
    panel_width = (width - _GAP * (len(panels) - 1)) / len(panels)
    panel_height = (
        panel_width * box.shape[0] / box.shape[1] * (pixel_size.height / pixel_size.width if pixel_size else 1)
    )
    if width * panel_height * options.dpi**2 > _MOST_PIXELS:
        raise BayesBrushError(f"The figure would pass {_MOST_PIXELS // 10**6} megapixels: lower its width or its dpi.")
    step = max(int(box.shape[1] / (panel_width * options.dpi)), 1)
    picture, actions, counts = _read(project, image, class_map, box, step)
    period = _STRIPE * actions.shape[1] / panel_width  # in its pixels

    keys: list[_Key] = []
    legend_height = 0.0
    if options.legend and class_map:
        others = [key for key in (*(one.id for one in project.added_actions), REJECT, NO_DATA) if counts[key]]
        keys, legend_height = _laid_out(project, [*project.class_ids, *others], width)
    bar_height = _GAP + _LINE if options.scale_bar else 0.0
    height = panel_height + bar_height + legend_height

    def draw(figure: Any) -> None:
        figure.set_layout_engine("none")
        sheet = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))  # in inches, from the top left
        sheet.set_axis_off()
        for place, content in enumerate(panels):
            left = place * (panel_width + _GAP)
            axes = figure.add_axes(
                (left / width, 1 - panel_height / height, panel_width / width, panel_height / height)
            )
            # A map's colours are never blended, or its edges would show classes that are not there.
            smooth = content != "map" and actions.shape[1] > panel_width * options.dpi
            pixels = _coloured(project, content, picture, actions, period)
            extent = 0, actions.shape[1] * step, actions.shape[0] * step, 0
            axes.imshow(pixels, extent=extent, aspect="auto", interpolation="antialiased" if smooth else "nearest")
            axes.set(xlim=(0, box.shape[1]), ylim=(box.shape[0], 0))
            axes.set_axis_off()
        if options.scale_bar:
            pixels_long, label = scale_bar(box.shape[1] / 3, pixel_size)
            length, y = pixels_long / box.shape[1] * panel_width, panel_height + _GAP + _LINE / 2
            sheet.plot([0, length], [y, y], color="black", lw=2.5, solid_capstyle="butt", gid="scale-bar")
            sheet.text(length + _GAP, y, label, va="center", size=_POINTS)
        for key in keys:
            _draw_key(sheet, project, key, panel_height + bar_height + _GAP)

    return Page(draw, (width * PIXELS_AN_INCH, height * PIXELS_AN_INCH), options.dpi)


def _read(
    project: Project, image: Image, class_map: ClassMap | None, box: Box, step: int
) -> tuple[Array, Array, Array]:
    """Every `step`-th pixel's colour and action, and the count of all the box's pixels by action id."""
    shape, stretch = box.strided_shape(step), Stretch.of(image, project.display)
    picture, actions = np.empty((*shape, 3), np.uint8), np.zeros(shape, np.uint8)

    def add(cell: Box) -> Array:
        down, across = (box.top - cell.top) % step, (box.left - cell.left) % step
        where = tuple(slice(-(-part.start // step), -(-part.stop // step)) for part in cell.within(box).slices())
        if actions[where].size:
            block = image.read(cell._replace(top=cell.top + down, left=cell.left + across), step)
            picture[where] = stretch(block)
            if block.valid is not None:
                picture[where][~block.valid] = 255
        if class_map is None:
            return np.zeros(256, np.int64)
        found = class_map.read(cell)
        actions[where] = found[down::step, across::step]
        return count_actions(found)

    cells = box.tiles(CELL)
    return picture, actions, np.asarray(sum(with_progress(parallel_map(add, cells), len(cells))))


def _coloured(project: Project, content: str, picture: Array, actions: Array, period: float) -> Array:
    """(h, w, 3) uint8, white where there is no data."""
    if content == "image":
        return picture
    colours = palette(project)
    colours[NO_DATA] = 255
    pixels = colours[actions] if content == "map" else overlaid(picture, actions, colours, _OPACITY)
    if (actions == REJECT).any():
        # A small image is enlarged first, so that the stripes of Reject are as fine as in any other.
        times = math.ceil(_FEWEST_PIXELS_A_STRIPE / period)
        pixels, actions = (part.repeat(times, axis=0).repeat(times, axis=1) for part in (pixels, actions))
        pixels = np.where((actions == REJECT)[..., None], marks.stripes(actions.shape, round(period * times)), pixels)
    return pixels.astype(np.uint8)


def _laid_out(project: Project, ids: list[int], width: float) -> tuple[list[_Key], float]:
    """Keys in one line if they fit, and otherwise in even columns; and the height that they take."""
    names = {NO_DATA: "No data", REJECT: "Reject (unsure)"}
    texts = [_wrapped(names.get(key) or project.categories[key].name, width - _SWATCH - 2 * _GAP) for key in ids]
    widths = [_SWATCH + 4 * _GAP + text_width(text, _POINTS) for text in texts]
    if sum(widths) > width:
        widths = [max(widths)] * len(widths)
    keys, x, y, line_height = [], 0.0, 0.0, 0.0
    for category_id, text, key_width in zip(ids, texts, widths, strict=True):
        if x and x + key_width > width:
            x, y, line_height = 0.0, y + line_height, 0.0
        keys.append(_Key(category_id, text, x, y))
        x, line_height = x + key_width, max(line_height, _LINE * (text.count("\n") + 1))
    return keys, _GAP + y + line_height


def _wrapped(name: str, inches: float) -> str:
    texts = (textwrap.fill(name, letters) for letters in range(len(name), 0, -1))
    return next(text for text in texts if text_width(text, _POINTS) <= inches)


def _draw_key(sheet: Any, project: Project, key: _Key, top: float) -> None:
    from matplotlib.patches import Rectangle

    look = marks.blank_swatch() if key.category_id == NO_DATA else marks.swatch(project, key.category_id)
    colours = {"facecolor": look.get_facecolor(), "edgecolor": look.get_edgecolor(), "hatch": look.get_hatch()}
    sheet.add_patch(Rectangle((key.x + 0.01, top + key.y), _SWATCH, _SWATCH, lw=0.5, **colours))
    sheet.text(key.x + _SWATCH + _GAP, top + key.y + 0.01, key.text, va="top", size=_POINTS)
