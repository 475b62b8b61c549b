"""A band of a Landsat or Sentinel-2 product, with what the product says of it."""

import re
from dataclasses import replace
from pathlib import Path

from bayesbrush.data.image import Image
from bayesbrush.data.reading import Reading
from bayesbrush.io.geo.landsat import describe_landsat_band
from bayesbrush.io.geo.masks import Masked
from bayesbrush.io.geo.sentinel import describe_sentinel_band

_FILL = 0
_LANDSAT_ID = re.compile(r"L[COTEM]0\d_L\w{3}_\d{6}_\d{8}_\d{8}_\d\d_\w\w")


def product_of(path: Path) -> Path | None:
    """Equal for all the files of one product as it was downloaded. None for a file of no product."""
    if landsat := _LANDSAT_ID.match(path.name):
        return path.with_name(landsat[0])
    return next((folder for folder in path.parents if folder.suffix == ".SAFE"), None)


def as_product_band(image: Image, path: Path, reading: Reading) -> Image:
    """Any other image is returned itself. So is a band that was saved again as other numbers under its old name."""
    if image.dtype.kind != "u" or image.shape[2] != 1 or image.stack:
        return image
    if (stated := describe_sentinel_band(path) or describe_landsat_band(path)) is None:
        return image
    own = image.metadata
    metadata = replace(
        own,
        channel_names=stated.channel_names if stated.channel_names and reading.as_meant else own.channel_names,
        scales=own.scales or stated.scales,
        files=(*own.files, *stated.files),
        notes=(*own.notes, f"The product's fill, {_FILL}, is no data.", *stated.notes),
    )
    return Masked(image, metadata, [lambda pixels, _: pixels[..., 0] == _FILL])
