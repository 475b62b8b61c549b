"""What a Sentinel-2 product says of its bands in its own XML, and not in their files."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from bayesbrush._util.boxes import Box
from bayesbrush.data.image import Block, Image
from bayesbrush.io.files import reading

_DESCRIPTIONS = "MTD_MSIL2A.xml", "MTD_MSIL1C.xml"
_DEEPEST = 5  # folders above a band: R10m, IMG_DATA, the granule, GRANULE and the product
_BANDS = "01", "02", "03", "04", "05", "06", "07", "08", "8A", "09", "10", "11", "12"  # in the order of their ids
_FILL = 0


class ProductFacts(NamedTuple):
    description: Path
    offset: int  # which is added to the stored numbers


def product_of(path: Path) -> ProductFacts | None:
    """If the file is a band of a product as it was downloaded."""
    band = re.search(r"_B(\d\d|8A)(_\d+m)?\.jp2$", path.name)
    if not (band and band[1] in _BANDS):
        return None
    places = (folder / name for folder in path.absolute().parents[:_DEEPEST] for name in _DESCRIPTIONS)
    if (description := next((place for place in places if place.is_file()), None)) is None:
        return None
    with reading(description, "a Sentinel-2 product's description"):
        stated = (one for one in ElementTree.parse(description).iter() if one.tag.endswith("_ADD_OFFSET"))
        offsets = {int(one.attrib["band_id"]): int(one.text or 0) for one in stated}
    return ProductFacts(description, offsets.get(_BANDS.index(band[1]), 0))


class ProductBand(Image):
    """With the product's fill as no data and its offset added, so that all processing versions agree."""

    def __init__(self, stored: Image, product: ProductFacts) -> None:
        offset = f", and its offset of {product.offset} is added" if product.offset else ""
        note = f"As {product.description.name} says, {_FILL} is no data{offset}."
        known = stored.metadata
        metadata = replace(known, files=(*known.files, product.description), notes=(*known.notes, note))
        super().__init__(stored.shape, stored.dtype, metadata)
        self._stored, self._offset = stored, product.offset
        self.in_memory, self.has_pyramid = stored.in_memory, stored.has_pyramid

    def read(self, box: Box, step: int = 1) -> Block:
        return self._meant(self._stored.read(box, step))

    def read_for_display(self, box: Box, step: int) -> Block:
        return self._meant(self._stored.read_for_display(box, step))

    def _meant(self, block: Block) -> Block:
        valid = (block.pixels != _FILL).all(axis=2) & (True if block.valid is None else block.valid)
        # Products from before the offset was brought in hold no reflectance below 1 either.
        pixels = np.maximum(block.pixels.astype(np.int32) + self._offset, 1).astype(self.dtype)
        return Block(pixels, None if valid.all() else valid)
