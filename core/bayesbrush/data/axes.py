"""What the axes of a stack stand for."""

from collections.abc import Collection

POSITION = "M"  # of the stage. Unlike the pages P, positions are known not to be depth
_NAMES = {"Z": "Z", "T": "Time", POSITION: "Position"}


def depth_axis(axes: Collection[str]) -> str | None:
    """Z, or else the pages of a file that does not say what they are."""
    return next((axis for axis in ("Z", "P") if axis in axes), None)


def axis_name(axis: str) -> str:
    return _NAMES.get(axis, "Page")
