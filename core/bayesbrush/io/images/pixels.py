"""Conversions and limits that the image readers share."""

from pathlib import Path

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError

MOST_WHOLE_PIXELS = 300_000_000
MOST_WHOLE_BYTES = 2**31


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
