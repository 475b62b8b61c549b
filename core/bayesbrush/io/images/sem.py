"""A scanning electron microscope's picture, with its pixel size and without its data bar."""

from dataclasses import replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.io.images.facts import NOT_UNDERSTOOD
from bayesbrush.io.images.sem_records import SemRecord
from bayesbrush.io.images.series import Series

_SEARCHED = 4  # a bar lies in this part of the picture, at its foot
_FEWEST_ROWS, _FRAME_ROWS = 10, 3
_LEEWAY = 0.06  # of white, for what JPEG does to plain black and white
_LETTERED, _BLANK = 0.75, 0.95  # the least share of a row that is black or white; and that is paper, above the text


def as_scanned(series: Series, record: SemRecord, hide_bar: bool) -> Series:
    """The record replaces what the file's own resolution suggests."""
    height, width = (series.array.shape[series.axes.index(axis)] for axis in "YX")
    size, notes, mask = record.pixel_size, [], series.mask
    if record.width not in (None, width):
        size, record = None, record._replace(bar_rows=None)
        notes.append(f"The microscope's record is of a picture {record.width:,} pixels wide, so it gives no area.")
    elif size is None:
        notes.append(NOT_UNDERSTOOD)
    if hide_bar and 0 < (rows := _drawn_rows(series) if record.bar_rows is None else record.bar_rows) < height:
        mask = np.broadcast_to(np.arange(height)[:, None] < height - rows, (height, width))
        notes.append(f"The last {rows} rows are the microscope's data bar, so they are no data.")
    files = (*series.metadata.files, *record.files)
    return replace(
        series, mask=mask, metadata=replace(series.metadata, pixel_size=size, notes=tuple(notes), files=files)
    )


def _drawn_rows(series: Series) -> int:
    """The height of a box of black text on white, or of white on black, that spans the picture's foot; or 0.

    A specimen is noisy, so hardly any of its rows are all black and white.
    """
    if series.array.dtype.kind != "u":
        return 0
    foot = _foot(series)
    white, black = foot >= 1 - _LEEWAY, foot <= _LEEWAY
    # The box may stop just short of the picture's edge.
    [noisy] = np.nonzero((white | black).mean(axis=1)[:-_FRAME_ROWS] < _LETTERED)
    start = int(noisy[-1]) + 1 if len(noisy) else 0
    for paper, ink in (white, black), (black, white):
        top = start + int(np.argmax(paper[start:].mean(axis=1) >= _BLANK))
        if top and len(foot) - top >= _FEWEST_ROWS and paper[top].mean() >= _BLANK and ink[top:-_FRAME_ROWS].any():
            framed = np.ptp(np.percentile(foot[max(top - _FRAME_ROWS, 0) : top], (5, 95), axis=1), axis=0) <= _LEEWAY
            return len(foot) - top + int(np.cumprod(framed[::-1]).sum())
    return 0


def _foot(series: Series) -> Array:
    """(h, w): the brightness, from 0 to 1, of the first plane's last rows."""
    shape, (y, x) = series.array.shape, map(series.axes.index, "YX")
    where = [slice(0, size if axis in "XS" else 1) for axis, size in zip(series.axes, shape, strict=True)]
    where[y] = slice(shape[y] - max(shape[y] // _SEARCHED, 1), shape[y])
    stored = np.moveaxis(series.array[tuple(where)], (y, x), (0, 1))
    samples = stored.reshape(*stored.shape[:2], -1)
    colours = series.to_colours(samples) if series.to_colours else np.delete(samples, series.alphas, axis=2)
    return np.asarray(colours.max(axis=2) / np.iinfo(colours.dtype).max)
