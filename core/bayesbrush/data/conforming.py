"""Making an image fit the channels of a model, where there is only one way to."""

from dataclasses import replace
from typing import TypeVar

from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.channels import Channels
from bayesbrush.data.derived import DerivedImage
from bayesbrush.data.image import Block, Image, Metadata, for_each_plane

Fact = TypeVar("Fact")
_SCALED = (
    "Its declared scale is applied. If the classifier learnt from stored numbers, read it as stored (--as-stored)."
)


def conformed(image: Image, channels: Channels, subject: str = "The image", judge_range: bool = True) -> Image:
    """The image with these channels in this order, and so for its other planes; or the refusal.

    An image that fits already is returned itself. `subject` names it in a refusal. Without `judge_range` the
    values' range is not compared, since that of a few pixels says nothing.
    """
    found, counts = image.channels, (image.shape[2], len(channels.names))
    if counts == (3, 1) and not found.named and _is_grey(image):
        image = for_each_plane(image, lambda plane: _GreyOfRGB(plane, subject))
    elif counts == (1, 3) and channels.grey:
        image = with_channels(image, (0, 0, 0))
    elif (places := channels.places_in(found)) and places != tuple(sorted(places)):
        image = with_channels(image, places)
    try:
        channels.require_match(image.channels, subject, judge_range)
    except BayesBrushError as error:
        # A guess at the file's axes is then the likely cause.
        if image.metadata.axes_note and counts[0] != counts[1]:
            raise BayesBrushError(f"{error} {image.metadata.axes_note}") from None
        if image.metadata.scales and channels.depth != image.channels.depth and counts[0] == counts[1]:
            raise BayesBrushError(f"{error} {_SCALED}") from None
        # The model may have the range of this very plane, and not that of its stack.
        channels.require_match(replace(image.channels, peak=image.peak or image.channels.peak), subject, judge_range)
    return image


def with_channels(image: Image, places: tuple[int, ...]) -> Image:
    """The image with only the channels at these places, in this order."""
    return for_each_plane(image, lambda plane: _Rearranged(plane, places))


def metadata_of_channels(metadata: Metadata, places: tuple[int, ...]) -> Metadata:
    def picked(facts: tuple[Fact, ...]) -> tuple[Fact, ...]:
        return tuple(facts[place] for place in places) if facts and len(set(places)) == len(places) else ()

    return replace(
        metadata,
        channel_names=picked(metadata.channel_names),
        channel_colours=picked(metadata.channel_colours),
        wavelengths=picked(metadata.wavelengths),
        scales=picked(metadata.scales),
    )


def _is_grey(image: Image) -> bool:
    values = image.read(image.bounds).columns() if image.in_memory else image.probe
    return bool((values == values[0]).all())


class _Rearranged(DerivedImage):
    def __init__(self, source: Image, places: tuple[int, ...]) -> None:
        super().__init__(source, len(places), source.dtype, metadata_of_channels(source.metadata, places))
        self._places = places

    def derive(self, block: Block) -> Block:
        return Block(block.pixels.take(self._places, axis=2), block.valid)


class _GreyOfRGB(_Rearranged):
    """A large image or a stack was only sampled, so each window is checked as it is read."""

    def __init__(self, source: Image, subject: str) -> None:
        super().__init__(source, (0,))
        self._subject = subject

    def read(self, box: Box, step: int = 1) -> Block:
        block = self.source.read(box, step)
        values = block.columns()
        if (values != values[0]).any():
            raise BayesBrushError(f"{self._subject} has colour in places, but the classifier is for grey images.")
        return self.derive(block)
