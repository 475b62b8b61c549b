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
from bayesbrush.io.files import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Drawing = Callable[["Figure"], None]
Box = tuple[float, float, float, float]  # left, bottom, right, top

PAGE = 900, 380
_DPI = 96
_lock = threading.Lock()  # matplotlib's settings and fonts are global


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


def encoded(drawing: Drawing, kind: str, size: tuple[int, int] = PAGE) -> bytes:
    buffer = io.BytesIO()
    with _drawn(drawing, size, 1.5, dark=False) as figure:
        figure.savefig(buffer, format=kind)
    return buffer.getvalue()


def save(drawing: Drawing, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg"):
        raise BayesBrushError(f"{path.name} must end in .png or .svg.")
    data = encoded(drawing, path.suffix.lower()[1:])
    with atomic_write(path) as file:
        file.write(data)


@contextmanager
def _drawn(drawing: Drawing, size: tuple[int, int], scale: float, dark: bool) -> Iterator["Figure"]:
    import matplotlib
    from matplotlib.figure import Figure

    ink, paper = ("#e4e4e4", "#26282b") if dark else ("#202020", "#ffffff")
    style: dict[Any, Any] = {
        **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), ink),
        **dict.fromkeys(("figure.facecolor", "axes.facecolor"), paper),
        **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
        "lines.color": ink,
        "font.size": 8.5,
        "axes.titlesize": 9,
        "text.parse_math": False,  # a class name is text, even with dollar signs in it
    }
    with _lock, matplotlib.rc_context(style):
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        figure = Figure((size[0] / _DPI, size[1] / _DPI), _DPI * scale, layout="constrained")
        drawing(figure)
        yield figure
