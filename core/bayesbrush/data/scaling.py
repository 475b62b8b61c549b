"""Turning stored numbers into the values that they stand for, so that files which pack them differently agree."""

from dataclasses import replace

import numpy as np

from bayesbrush.data.derived import DerivedImage
from bayesbrush.data.image import Block, Image, finite_block
from bayesbrush.data.scale import Packing, Scale


class ScaledImage(DerivedImage):
    """In floating point, by the scales in the source's metadata."""

    def __init__(self, source: Image) -> None:
        known, dtype = source.metadata, np.result_type(source.dtype, np.float32)
        metadata = replace(known, bits=None, notes=(*known.notes, _statement(known.scales)))
        super().__init__(source, source.shape[2], dtype, metadata)
        self._factors, self._offsets, self._least = np.array(
            [(one.factor, one.offset, one.least) for one in known.scales], dtype
        ).T

    def derive(self, block: Block) -> Block:
        with np.errstate(over="ignore", invalid="ignore"):  # pixels with no data may hold anything
            values = block.pixels * self._factors
            values += self._offsets
            return finite_block(np.maximum(values, self._least, out=values), block.valid)


class RepackedImage(DerivedImage):
    """The same values, as the stored numbers that a file with another scale and offset would hold."""

    def __init__(self, source: Image, packing: Packing) -> None:
        known = source.metadata
        factors, offsets = np.array([(one.factor, one.offset) for one in known.scales]).T
        to_factors, to_offsets = np.array(packing.scales).T
        self._factors, self._offsets = factors / to_factors, (offsets - to_offsets) / to_factors
        self._is_same = bool((self._factors == 1).all() and not self._offsets.any())
        note = "Its scale and offset differ from those of the project's images, so its values are converted to theirs."
        metadata = replace(known, scales=(), notes=known.notes if self._is_same else (*known.notes, note))
        super().__init__(source, source.shape[2], packing.dtype, metadata)

    def derive(self, block: Block) -> Block:
        if self._is_same and block.pixels.dtype == self.dtype:
            return block
        with np.errstate(over="ignore", invalid="ignore"):
            values = block.pixels * self._factors + self._offsets
            if self.dtype.kind != "f":
                limits = np.iinfo(self.dtype.name)
                values = np.rint(values).clip(limits.min, limits.max)
            return finite_block(values.astype(self.dtype), block.valid)


def _statement(scales: tuple[Scale, ...]) -> str:
    first = next(one for one in scales if one.changes_values)
    if len({(one.factor, one.offset) for one in scales}) > 1:
        return f"Each band's own scale and offset are applied, as given by {first.source}."
    times = f" × {first.factor:.6g}" if first.factor != 1 else ""
    plus = f" {'−' if first.offset < 0 else '+'} {abs(first.offset):.6g}" if first.offset else ""
    return f"Values are the stored numbers{times}{plus}, as given by {first.source}."
