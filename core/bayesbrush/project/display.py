"""How a project's images are shown. It never affects the model."""

import math
import re
from dataclasses import dataclass, replace

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.colours import RGB, WHITE, informative_bands, is_cube, usual_colours
from bayesbrush.data.image import Image
from bayesbrush.project.indices import Index


@dataclass(frozen=True)
class ChannelLook:
    colour: str
    visible: bool = True
    limits: tuple[float, float] | None = None  # the values shown as black and as the full colour; None fits each image

    def __post_init__(self) -> None:
        if not re.fullmatch("#[0-9a-fA-F]{6}", self.colour):
            raise BayesBrushError(f"A colour must look like #1a2b3c, not {self.colour!r}.")
        if self.limits is not None and not 0 < self.limits[1] - self.limits[0] < math.inf:
            raise BayesBrushError("A channel's range must run from a lower number to a higher one.")


@dataclass(frozen=True)
class Display:
    bands: tuple[int, ...] | None = None  # one as grey, or three as red, green and blue; counted from 0
    clip: float | None = None  # the percent saturated at each end; None picks by bit depth
    gamma: float = 1.0
    channels: tuple[ChannelLook, ...] = ()  # one for each channel, once the user has changed any; overrules `bands`
    index: Index | None = None  # shown in place of the channels

    def __post_init__(self) -> None:
        bands = self.bands or (0,)
        if not (0 < self.gamma < math.inf and 0 <= (self.clip or 0) < 50 and len(bands) in (1, 3) and min(bands) >= 0):
            raise BayesBrushError("The display settings are damaged.")

    def settled(self, image: Image) -> "Display":
        """With the bands that suit this image, if it is a cube, so that all of a project's images show the same."""
        if self.bands or self.channels or not is_cube(image):
            return self
        return replace(self, bands=informative_bands(image))

    def looks(self, image: Image) -> tuple[ChannelLook, ...]:
        """One for each channel: the user's, or else from what the file says and holds."""
        count = image.shape[2]
        if len(self.channels) == count:
            return self.channels
        bands = self.bands if self.bands and max(self.bands) < count else Display().settled(image).bands
        if bands is None:
            return tuple(ChannelLook(colour, visible) for colour, visible in usual_colours(image))
        colours = {bands[0]: WHITE} if len(bands) == 1 else {band: _mixed(band, bands) for band in bands}
        return tuple(ChannelLook(colours.get(band, WHITE), band in colours) for band in range(count))


def _mixed(band: int, bands: tuple[int, ...]) -> str:
    return "#" + "".join("ff" if shown == band else "00" for shown in bands)


def with_visible(looks: tuple[ChannelLook, ...], channel: int, visible: bool) -> tuple[ChannelLook, ...]:
    """A band with no colour of its own, when shown beside coloured ones, takes a primary colour that is free."""
    look, taken = looks[channel], [other.colour for other in looks if other.visible]
    colour = look.colour
    if visible and not look.visible and (colour in taken or (colour == WHITE and set(taken) & set(RGB))):
        colour = next((primary for primary in RGB if primary not in taken), colour)
    return with_look(looks, channel, replace(look, visible=visible, colour=colour))


def with_look(looks: tuple[ChannelLook, ...], channel: int, look: ChannelLook) -> tuple[ChannelLook, ...]:
    return (*looks[:channel], look, *looks[channel + 1 :])
