"""What the axes of a stored array mean.

Y and X span a plane. C holds channels, and so does S, the samples of a pixel such as R, G and B. Every other axis
runs across the planes of a stack: Z, T for time, M for positions and whatever else is known not to be depth, and P
for pages of no known kind.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.axes import POSITION
from bayesbrush.data.image import MOST_CHANNELS

CHANNEL_AXES = "CS"
_MOST_GUESSED_SAMPLES = 16
_SHORTEST_SIDE = 5
_NAMED_AXES = {
    **{axis.lower(): axis for axis in "TZCYX"},
    **dict.fromkeys(("channel", "channels", "band", "bands", "wavelength"), "C"),
    **dict.fromkeys(("time", "date"), "T"),
    **dict.fromkeys(("lat", "latitude", "northing"), "Y"),
    **dict.fromkeys(("lon", "longitude", "easting"), "X"),
    **dict.fromkeys(("position", "well", "field", "fov", "scene", "tile"), POSITION),
}


def known_axes(letters: str) -> str:
    """From the letters of tifffile and its kin, in which E is wavelength, and I, Q and U are of no known kind."""
    ours = {**{axis: axis for axis in "TZCSYX"}, "E": "C", **dict.fromkeys("IQU", "P")}
    return "".join(ours.get(axis, POSITION) for axis in letters.upper())


def guessed_axes(shape: tuple[int, ...]) -> str:
    """For an array that names none. A short last axis holds channels, and else the first of three does."""
    if len(shape) == 3 and shape[1] == 1 < min(shape[0], shape[2]):
        return "CYX"  # one row
    long = [size for size in shape if size > 1]
    if len(shape) < 2:
        raise ValueError(f"an image needs two axes at least, and its shape is {shape}")
    if len(long) < 2:
        return "P" * (len(shape) - 2) + "YX"
    if len(long) >= 3 and long[-1] < min(long[-3:-1]) and (len(long) == 3 or long[-1] <= _MOST_GUESSED_SAMPLES):
        letters = "YXC"
    else:
        letters = "CYX" if len(long) == 3 and long[0] <= MOST_CHANNELS else "YX"
    remaining = iter(letters.rjust(len(long), "P"))
    return "".join(next(remaining) if size > 1 else "P" for size in shape)


def axes_of_array(names: Sequence[str], shape: tuple[int, ...]) -> tuple[str, str]:
    """For HDF5 and Zarr, whose axes may have names such as "z" or "band". Gives a note too, if they are a guess."""
    axes = "".join(_NAMED_AXES.get(str(name).lower(), "P") for name in names)
    if len(axes) == len(shape) and axes.count("Y") == axes.count("X") == 1:
        return axes, ""
    long = [place for place, size in enumerate(shape) if size > 1]
    axes = guessed_axes(shape)
    if len(long) < 3 or (len(long) == 3 and not axes.rstrip("P").endswith("X") and shape[long[-1]] <= 4):
        return axes, ""
    # As ilastik takes them, unless the channels cannot be last.
    letters = "TZYXC" if axes.rstrip("P").endswith("C") else "ZYX" if len(long) == 3 else "TCZYX"
    taken = dict(zip(reversed(long), reversed(letters), strict=False))
    note = (
        f"The file does not name its axes, so they are read as {letters[-len(long) :]}. Give others if that is wrong."
    )
    return "".join(taken.get(place, "P") for place in range(len(shape))), note


def could_be_image(shape: tuple[int, ...] | None, dtype: np.dtype[Any]) -> bool:
    """To tell the images in a container from its tables and settings."""
    return dtype.kind in "buif" and sum(size >= _SHORTEST_SIDE for size in shape or ()) >= 2


def overruled_axes(path: Path, found: str, shape: tuple[int, ...], chosen: str) -> str:
    """A letter for each stored axis, from the user's, which may leave out axes of length 1 and a pixel's samples."""
    long = telling_axes(found, shape)
    interleaved = "".join(found[place] for place in long).endswith("YXS")
    others = chosen.replace("Y", "").replace("X", "")
    if len(long) == 2 and (others or chosen == "YX"):
        return found  # One grey plane among a batch's stacks has nothing to mistake.
    if interleaved and len(others) in (len(long) - 2, len(long) - 3):
        # Where samples lie side by side, the format itself fixes Y and X.
        chosen = others[: len(long) - 3] + "YX" + (others[len(long) - 3 :] or "S")
    if len(chosen) == len(long):
        letters = dict(zip(long, chosen, strict=True))
        return "".join(letters.get(place, "P") for place in range(len(shape)))
    if len(chosen) == len(shape):
        return chosen
    stored = " × ".join(f"{shape[place]:,}" for place in long)
    raise BayesBrushError(
        f"The axes {chosen} do not fit {path.name}, which holds {stored} values: give {len(long)} letters, "
        f"such as {''.join(found[place] for place in long)}."
    )


def telling_axes(axes: str, shape: tuple[int, ...]) -> list[int]:
    """The places of Y, X and the axes that are longer than 1."""
    return [place for place, axis in enumerate(axes) if axis in "YX" or shape[place] > 1]


def plane_axis_places(axes: str, shape: tuple[int, ...]) -> dict[str, int]:
    """The place of each axis that runs across planes. A letter's second use is primed, as in P′."""
    places: dict[str, int] = {}
    for place in telling_axes(axes, shape):
        if (name := axes[place]) not in "YX" + CHANNEL_AXES:
            while name in places:
                name += "′"
            places[name] = place
    return places
