"""Changing an image's lighting only where the evidence supports it.

Matching colours alone would brighten a dim signal, and stretch the noise of an empty field into objects. A change of
exposure also changes the darkest parts of the image, and those do neither. So they must bear the match out.
"""

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.image import Image
from bayesbrush.model.adaptation.colours import Colours
from bayesbrush.model.adaptation.drift import steady_match
from bayesbrush.model.adaptation.lighting import Lighting
from bayesbrush.model.adaptation.reference import Reference
from bayesbrush.model.auto.constants import CONSTANTS

_SLIGHT_GAIN = 1.25  # up to here a gain needs no witness
_FEWEST_PIXELS = 256
_LOW, _HIGH = 1, 8  # the rows of the quantiles at 15% and 85%


class CautiousReference(Reference):
    def _estimated(self, image: Image, colours: Colours) -> Lighting:
        if image.probe.shape[1] < _FEWEST_PIXELS:
            return Lighting()
        match = steady_match(self.matcher, image, colours)
        if not match.lighting or match.improvement < CONSTANTS.least_lighting_gain:
            return Lighting()
        painted = (one.colours.under(one.lighting).quantiles for one in self.images)
        borne_out = (is_borne_out(match.lighting, colours.quantiles, quantiles) for quantiles in painted)
        return match.lighting if any(borne_out) else Lighting()


def is_borne_out(lighting: Lighting, own: Array, painted: Array) -> bool:
    """Whether the dark end of each channel differs by at least the root of its gain. Both are (levels, C) quantiles."""
    here, there = (np.abs(quantiles[[_LOW, _HIGH]]).min(axis=0) for quantiles in (own, painted))
    gains = np.array(lighting.gains)
    with np.errstate(divide="ignore", invalid="ignore"):
        shown = np.log(there / here) / np.log(gains)
    return bool(((np.abs(np.log(gains)) < np.log(_SLIGHT_GAIN)) | (np.isfinite(shown) & (shown > 0.5))).all())
