"""An image whose every window is made from the same window of another."""

from numpy.typing import DTypeLike

from bayesbrush._util.boxes import Box
from bayesbrush.data.image import Block, Image, Metadata


class DerivedImage(Image):
    """Subclasses give `derive`."""

    def __init__(self, source: Image, channels: int, dtype: DTypeLike, metadata: Metadata) -> None:
        super().__init__((*source.shape[:2], channels), dtype, metadata)
        self.source, self.in_memory, self.has_pyramid = source, source.in_memory, source.has_pyramid

    def read(self, box: Box, step: int = 1) -> Block:
        return self.derive(self.source.read(box, step))

    def read_for_display(self, box: Box, step: int) -> Block:
        return self.derive(self.source.read_for_display(box, step))

    def derive(self, block: Block) -> Block:
        raise NotImplementedError
