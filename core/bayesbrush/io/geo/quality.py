"""The quality bands whose codes their makers fix, known by the ends of their names."""

import re

FMASK_HIDDEN = "2-4,255"
# The values that mean fill, cloud, cirrus or shadow. A scene that has several such bands uses the earliest here.
_RULES = {
    r"qa_pixel": "bits 0-4",  # Landsat Collection 2
    r"pixel_qa": "bits 0,3,5",  # Collection 1, surface reflectance
    r"(?<=v\d\.\d\.)fmask": "bits 1-3",  # Harmonized Landsat and Sentinel-2, which packs it into bits
    r"c?fmask": FMASK_HIDDEN,
    r"bqa": "bits 0,4",  # Collection 1, level 1
    r"scl(?:_\d+m)?": "0,1,3,8-10",
}
_ENDING = re.compile(rf"(?:^|[ ._-])(?:{'|'.join(f'({name})' for name in _RULES)})$")


def quality_rule(name: str) -> str | None:
    """What to hide, if this is the name of such a band, or the stem of its file."""
    rank = quality_rank(name)
    return list(_RULES.values())[rank - 1] if rank else None


def quality_rank(name: str) -> int:
    """From 1 for the best kind, and 0 for a name that is of no such band."""
    found = _ENDING.search(name.lower())
    return (found and found.lastindex) or 0


def without_quality(stem: str) -> str:
    """The scene's part of a name in lower case."""
    return _ENDING.sub("", stem)
