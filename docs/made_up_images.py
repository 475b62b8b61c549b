"""Images for the manual's pictures, generated or cut from the sample photo."""

import numpy as np
import PIL.Image
import tifffile
from scipy import ndimage

from bayesbrush_assets import FOLDER


def study(folder):
    """Parts of the sample photo, two of them in another light."""
    folder.mkdir()
    photo = np.asarray(PIL.Image.open(FOLDER / "images/ihc.png").convert("RGB"))
    corners = (0, 0), (0, 192), (192, 0), (192, 192), (96, 96), (0, 96), (96, 0), (192, 96)
    lights = {2: 0.7, 5: (1, 0.9, 0.75)}
    for number, (top, left) in enumerate(corners, 1):
        part = photo[top : top + 320, left : left + 320] * np.array(lights.get(number, 1))
        PIL.Image.fromarray(part.astype(np.uint8)).save(folder / f"section_{number}.png")
    return folder


def nuclei(path):
    """The file, and lines to paint for each class."""
    inside = _balls((1, 380, 360), count=60)[0]
    pixels = _noisy(20 + 120 * inside).astype(np.uint8)
    tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    return path, {"Background": _lines(~inside), "Nucleus": _lines(inside)}


def stack(path):
    """The same, with lines for its first plane."""
    inside = _balls((48, 160, 160), count=36)
    rims = ndimage.binary_dilation(inside, iterations=3) & ~inside
    pixels = np.stack([_noisy(100 + 300 * inside), _noisy(100 + 100 * rims)], axis=1).astype(np.uint16)
    sizes = {f"PhysicalSize{axis}": 0.5 for axis in "XYZ"}
    metadata = {"axes": "ZCYX", "Channel": {"Name": ["DAPI", "GFP"]}, **sizes}
    tifffile.imwrite(path, pixels, ome=True, metadata=metadata)
    return path, {"Outside": _lines(~inside[0]) + _lines(rims[0], 1), "Nucleus": _lines(inside[0])}


def _balls(shape, count):
    """They may touch, but hardly overlap."""
    rng, grid, centres = np.random.default_rng(0), np.indices(shape, sparse=True), []
    inside = np.zeros(shape, bool)
    while len(centres) < count:
        centre = rng.uniform(0, shape)
        if all(np.linalg.norm(centre - other) > 23 for other in centres):
            centres.append(centre)
            inside |= sum((axis - at) ** 2 for axis, at in zip(grid, centre, strict=True)) < rng.uniform(10, 15) ** 2
    return inside


def _noisy(values):
    return (
        ndimage.gaussian_filter(values.astype(float), 1) + np.random.default_rng(1).normal(0, 6, values.shape)
    ).clip(0)


def _lines(mask, margin=6):
    """Short lines that stay `margin` pixels inside the mask."""
    rows, columns = np.nonzero(ndimage.binary_erosion(mask, iterations=margin))
    chosen = np.random.default_rng(0).choice(len(rows), 8)
    return [((x - margin // 2, y), (x + margin // 2, y)) for x, y in zip(columns[chosen], rows[chosen], strict=True)]
