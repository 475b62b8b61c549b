"""Colours for new classes."""

import colorsys
from collections.abc import Collection

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.image import Image

# Okabe and Ito's colours without black, which means Reject, then some of Paul Tol's.
_SAFE_COLOURS = (
    *("#009e73", "#e69f00", "#56b4e9", "#cc79a7", "#f0e442", "#0072b2", "#d55e00"),
    *("#332288", "#882255", "#999933", "#44aa99", "#dddddd"),
)
# Green is left out, since it is lost on leaves, and turns a pink stain grey.
_OVER_COLOUR = "#0072b2", "#f0e442", "#cc79a7", "#56b4e9", "#d55e00", "#e69f00"
_WORTH_OF_ORDER = 0.06
_LEAST_TINT = 0.03  # of white: a pixel with less is grey, and any vivid colour shows on it
_NEAR_HUE = 40  # degrees


def unused_colour(category_id: int, used: Collection[str], image: Image | None = None) -> str:
    """Over a colour image, the first whose hue is rare in the image and unlike the colours in use."""
    free = [colour for colour in _SAFE_COLOURS if colour not in used]
    if not free:
        spare = colorsys.hsv_to_rgb(category_id * 0.618034 % 1, 0.65, 0.95 - 0.2 * (category_id % 3))
        return "#" + bytes(round(255 * part) for part in spare).hex()
    vivid = [colour for colour in _OVER_COLOUR if colour in free]
    if not (vivid and image and image.shape[2] == 3 and image.probe.size):
        return free[0]
    tints, taken = _tints(image.probe / image.channels.white), _tints(_rgb(used))
    tints, taken = tints[np.abs(tints) > _LEAST_TINT], taken[np.abs(taken) > _LEAST_TINT]
    own = _tints(_rgb(vivid))[:, None]
    # Strongly coloured pixels count most, and a colour in use counts as half the image.
    clash = _likeness(own, tints) @ np.abs(tints) / max(np.abs(tints).sum(), 1) + _likeness(own, taken).sum(axis=1) / 2
    return vivid[int(np.argmin(clash + _WORTH_OF_ORDER * np.arange(len(vivid))))]


def _rgb(colours: Collection[str]) -> Array:
    """(3, n), from 0 to 1."""
    return np.array([[part / 255 for part in bytes.fromhex(colour[1:7])] for colour in colours]).reshape(-1, 3).T


def _tints(rgb: Array) -> Array:
    """(3, n) colours to (n,) complex numbers, whose angle is the hue and whose size is the chroma."""
    return np.asarray(np.exp(2j * np.pi * np.arange(3) / 3) @ rgb)


def _likeness(first: Array, second: Array) -> Array:
    return np.asarray(np.exp(-((np.angle(first * second.conj(), deg=True) / _NEAR_HUE) ** 2)))
