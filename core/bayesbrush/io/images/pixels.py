"""Conversions and limits that the image readers share."""

from pathlib import Path

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError

MOST_WHOLE_PIXELS = 300_000_000
MOST_WHOLE_BYTES = 2**31
LONGEST_SIDE = 2**20


def require_within_limits(path: Path, height: int, width: int) -> None:
    if max(height, width) > LONGEST_SIDE:
        raise BayesBrushError(
            f"{path.name} claims to be {width:,} × {height:,} pixels, and the limit is {LONGEST_SIDE:,} a side."
        )


def require_decodable(path: Path, height: int, width: int, bytes_per_pixel: int) -> None:
    if height * width > MOST_WHOLE_PIXELS or height * width * bytes_per_pixel > MOST_WHOLE_BYTES:
        raise BayesBrushError(
            f"{path.name} is too large to decode whole ({width:,} × {height:,} pixels; the limit is "
            f"{MOST_WHOLE_PIXELS // 10**6} megapixels or 2 GiB), so convert it to a tiled TIFF, "
            "which is read in pieces."
        )


def upright(pixels: Array, orientation: int | None) -> Array:
    """Apply an EXIF orientation to an (H, W, ...) array."""
    if orientation not in range(2, 9):
        return pixels
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    rows, columns = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(pixels[::rows, ::columns])


def cmyk_to_rgb(inks: Array, white: float) -> Array:
    paper = white - inks.astype(np.float32)
    rgb = paper[..., :3] * paper[..., 3:4] / white
    return np.asarray(rgb if inks.dtype.kind == "f" else np.rint(rgb), inks.dtype)


def no_data_mask(samples: Array, value: float) -> Array:
    """(h, w): which of the (h, w, C) samples hold no data."""
    if samples.dtype.kind == "f":
        limit = float(np.finfo(samples.dtype).max)
        value = samples.dtype.type(min(max(value, -limit), limit))
    marked = samples == value
    # 0, or any 8-bit value, can be a true reading in one band; a value like -9999 cannot.
    return np.asarray(marked.all(axis=2) if value == 0 or samples.itemsize == 1 else marked.any(axis=2))
