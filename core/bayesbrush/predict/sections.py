"""The XZ and YZ sections of a stack through one point, with the map on them."""

from collections.abc import Callable, Sequence

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.threads import checkpoint, parallel_map
from bayesbrush.data.image import Block, Image
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.predict.predictor import Predictor

_MOST_PIXELS_CUT = 2**28
_FEWEST_PLANES, _MOST_PLANES = 32, 512
_MOST_PIXELS_CLASSIFIED = 32_000_000


def depths_shown(count: int, bounds: Box) -> list[int]:
    """Every plane, or an even choice of them in a large stack, since a line may cost as much as its whole plane."""
    shown = min(count, max(_FEWEST_PLANES, min(_MOST_PIXELS_CUT // bounds.area, _MOST_PLANES)))
    return [(2 * place + 1) * count // (2 * shown) for place in range(shown)]


def is_large(depths: Sequence[int], bounds: Box) -> bool:
    """Whether cutting a section may take too long to follow a moving pointer."""
    return len(depths) * bounds.area > _MOST_PIXELS_CLASSIFIED


def lines_through(x: int, y: int, bounds: Box) -> tuple[Box, Box]:
    """A point's row and its column."""
    return Box(y, 0, y + 1, bounds.right), Box(0, x, bounds.bottom, x + 1)


class StackMap:
    """The cells of a stack's map that sections have crossed, under one model and one loss matrix."""

    def __init__(self, predictor_at: Callable[[int], Predictor], loss: LossMatrix) -> None:
        self._predictor_at, self.loss = predictor_at, loss
        self._cells = ByteCache(2 * _MOST_PIXELS_CLASSIFIED)

    def classify(self, depths: Sequence[int], cells: Sequence[Box]) -> None:
        """Make the map of these cells on these planes, unless that is too much for a glance."""
        if len(depths) * sum(cell.area for cell in cells) > _MOST_PIXELS_CLASSIFIED:
            return

        def fill(depth: int) -> None:
            if missing := [cell for cell in cells if (depth, cell) not in self._cells]:
                predictor = self._predictor_at(depth)
                for cell in missing:
                    checkpoint()
                    self._cells.put((depth, cell), predictor.actions(cell, self.loss))

        list(parallel_map(fill, depths))

    def along(self, line: Box, depths: Sequence[int], bounds: Box) -> Array | None:
        """(planes, length) actions, if they are all known."""
        cells = line.tiles(CELL, bounds)
        if not all((depth, cell) in self._cells for depth in depths for cell in cells):
            return None

        def part(depth: int, cell: Box) -> Array:
            actions = self._cells.get((depth, cell), lambda: self._predictor_at(depth).actions(cell, self.loss))
            return actions[line.clipped(cell).within(cell).slices()].ravel()

        return np.stack([np.concatenate([part(depth, cell) for cell in cells]) for depth in depths])


def cut(planes: Sequence[Image], line: Box) -> Block:
    """(planes, length, C): a row or a column of each plane."""
    blocks = list(parallel_map(lambda plane: plane.read(line), planes))
    valid = np.stack([np.ones(line.area, bool) if block.valid is None else block.valid.ravel() for block in blocks])
    return Block(np.stack([block.pixels.reshape(line.area, -1) for block in blocks]), None if valid.all() else valid)
