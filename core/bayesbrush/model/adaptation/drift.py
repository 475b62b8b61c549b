"""Lighting that follows a stack's brightness with depth and time, and does not jump from plane to plane."""

import numpy as np

from bayesbrush._util.cache import ByteCache
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.image import Image
from bayesbrush.model.adaptation.colours import Colours, colours_of
from bayesbrush.model.adaptation.lighting import Lighting
from bayesbrush.model.adaptation.matching import Match, Matcher

_REACH = 2  # planes on each side
_FLICKER = 0.1  # a plane keeps its own estimate if that scores this much better than its neighbours'
# A match is asked for again after each stroke, and by each neighbouring plane. This holds a few thousand.
_matches = ByteCache(2**17)


def steady_match(matcher: Matcher, image: Image, colours: Colours) -> Match:
    """The median of a plane's estimate and its neighbours'. It follows a slope or a step, and drops a stray value."""
    own = _remembered(matcher, colours)
    found = [own.lighting]
    for axis, size in image.metadata.plane_axes.items():
        here = image.plane.get(axis, 0)
        reach = min(_REACH, here, size - 1 - here)  # the same on both sides, or a slope would be flattened
        for index in range(here - reach, here + reach + 1):
            checkpoint()
            if index != here and (near := colours_of(image.at_plane(image.plane | {axis: index}))):
                found.append(_remembered(matcher, near).lighting)
    found = [lighting for lighting in found if lighting]
    if not found or found == [own.lighting]:
        return own
    gains, offsets = np.median([(lighting.gains, lighting.offsets) for lighting in found], axis=0).tolist()
    return matcher.match(colours, Lighting(tuple(gains), tuple(offsets)), _FLICKER)


def _remembered(matcher: Matcher, colours: Colours) -> Match:
    return _matches.get((matcher.key, colours.fingerprint), lambda: matcher.match(colours))
