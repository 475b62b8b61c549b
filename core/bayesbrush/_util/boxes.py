"""Rectangles of pixels."""

from typing import NamedTuple

# Every path cuts an image on this one grid, so all of them round alike and give the same pixels.
CELL = 512


class Box(NamedTuple):
    """Rows `top` to `bottom` and columns `left` to `right`, the ends excluded."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def area(self) -> int:
        return self.shape[0] * self.shape[1]

    def strided_shape(self, step: int) -> tuple[int, int]:
        return -(-self.shape[0] // step), -(-self.shape[1] // step)

    def slices(self, step: int = 1) -> tuple[slice, slice]:
        return slice(self.top, self.bottom, step), slice(self.left, self.right, step)

    def grown(self, margin: int) -> "Box":
        return Box(self.top - margin, self.left - margin, self.bottom + margin, self.right + margin)

    def clipped(self, bounds: "Box") -> "Box":
        top, left = max(self.top, bounds.top), max(self.left, bounds.left)
        return Box(top, left, max(top, min(self.bottom, bounds.bottom)), max(left, min(self.right, bounds.right)))

    def within(self, outer: "Box") -> "Box":
        """The same rectangle, counted from the corner of `outer`."""
        return Box(self.top - outer.top, self.left - outer.left, self.bottom - outer.top, self.right - outer.left)

    def tiles(self, size: int, bounds: "Box | None" = None) -> list["Box"]:
        """The cells of a grid anchored at the origin that touch this window, in reading order.

        They are cut to `bounds`, or else to the window itself.
        """
        return [
            Box(top, left, top + size, left + size).clipped(bounds or self)
            for top in range(self.top // size * size, self.bottom, size)
            for left in range(self.left // size * size, self.right, size)
        ]

    def cell_at(self, row: int, column: int) -> "Box":
        """The cell of the shared grid that holds a pixel, cut to this window."""
        return Box(row, column, row + 1, column + 1).tiles(CELL, self)[0]

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row < self.bottom and self.left <= column < self.right
