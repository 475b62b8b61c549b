"""Turning a drawing into pixels or a file, from any thread."""

import io
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.io.files import atomic_write, reading

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Drawing = Callable[["Figure"], None]
Box = tuple[float, float, float, float]  # left, bottom, right, top

KINDS = ("png", "svg", "pdf")
PAGE = 900, 420
PIXELS_AN_INCH = 96  # of the sizes here, whatever a file's own resolution
# For the letters that matplotlib's own font lacks, where one of them is installed.
_OTHER_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Hiragino Sans", "Arial Unicode MS")
_PROGRAM = "BayesBrush figure"
_lock = threading.Lock()  # matplotlib's settings and fonts are global


class Page(NamedTuple):
    """A drawing as a file holds it."""

    drawing: Drawing
    size: tuple[float, float] = PAGE
    dpi: int = 2 * PIXELS_AN_INCH


class Picture(NamedTuple):
    rgba: Array
    frame: Box  # the first axes, in pixels from the top left
    limits: Box  # the same, in its data's units


def render(drawing: Drawing, size: tuple[int, int], scale: float = 1.0, dark: bool = False) -> Picture:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    with _drawn(drawing, size, scale, dark) as figure:
        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
        axes = figure.axes[0]
        left, bottom, right, top = axes.get_position().extents
        frame = left * size[0], (1 - bottom) * size[1], right * size[0], (1 - top) * size[1]
        (x0, x1), (y0, y1) = axes.get_xlim(), axes.get_ylim()
        return Picture(np.array(canvas.buffer_rgba()), frame, (x0, y0, x1, y1))


def encoded(drawing: Drawing, kind: str, size: tuple[float, float] = PAGE, dpi: int = 144) -> bytes:
    """A file's content. `kind` is one of KINDS."""
    buffer = io.BytesIO()
    with _drawn(drawing, size, dpi / PIXELS_AN_INCH, dark=False) as figure:
        figure.savefig(buffer, format=kind, dpi=dpi, metadata={"Software" if kind == "png" else "Creator": _PROGRAM})
    return buffer.getvalue()


def is_our_figure(path: Path) -> bool:
    with reading(path, "a figure"):
        return _PROGRAM.encode() in path.read_bytes()


def kind_of(path: Path) -> str:
    kind = path.suffix.lower()[1:]
    if kind not in KINDS:
        raise BayesBrushError(f"{path.name} must end in .png, .svg or .pdf.")
    return kind


def save(page: Page, path: Path) -> None:
    data = encoded(page.drawing, kind_of(path), page.size, page.dpi)
    with atomic_write(path) as file:
        file.write(data)


def text_width(text: str, points: float) -> float:
    """Of its longest line, in inches."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    with _styled(dark=False):
        font = FontProperties(size=points)
        return max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.split("\n")) / 72


@contextmanager
def _drawn(drawing: Drawing, size: tuple[float, float], scale: float, dark: bool) -> Iterator["Figure"]:
    from matplotlib.figure import Figure

    with _styled(dark):
        inches = size[0] / PIXELS_AN_INCH, size[1] / PIXELS_AN_INCH
        figure = Figure(inches, PIXELS_AN_INCH * scale, layout="compressed")
        drawing(figure)
        yield figure


@contextmanager
def _styled(dark: bool) -> Iterator[None]:
    import matplotlib
    from matplotlib.font_manager import fontManager

    installed = set(fontManager.get_font_names())
    ink, paper = ("#e4e4e4", "#26282b") if dark else ("#202020", "#ffffff")
    style: dict[Any, Any] = {
        **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), ink),
        **dict.fromkeys(("figure.facecolor", "axes.facecolor"), paper),
        **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
        "lines.color": ink,
        "font.family": ["DejaVu Sans", *(name for name in _OTHER_FONTS if name in installed), "sans-serif"],
        "svg.fonttype": "none",  # text stays text, as journals ask
        "pdf.fonttype": 42,
        "font.size": 8.5,
        "axes.titlesize": 9,
        "text.parse_math": False,  # a class name is text, even with dollar signs in it
    }
    with _lock, matplotlib.rc_context(style):
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        yield
