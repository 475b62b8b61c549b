"""After the losses are edited, a brief light on the pixels whose decision changed."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QImage

from bayesbrush._util.arrays import Array
from bayesbrush.predict.view import ViewTile
from bayesbrush_app.gui.canvas.layer import Layer, to_qimage
from bayesbrush_app.gui.state.worker import Workers
from bayesbrush_app.wording import percent

Actions = dict[ViewTile, Array]

_PAUSE = 250  # milliseconds without an edit, so that a dragged slider counts as one
_SHOWN_FOR = 1500
_LIGHT = np.uint32(0xE0E0E0E0)  # white, premultiplied: no class has it by default


class ChangesLayer(Layer):
    def __init__(self, workers: Workers, repaint: Callable[[], None]) -> None:
        super().__init__()
        self._lane, self._repaint = workers.lane(), repaint
        self.caption = ""
        self._before: Actions = {}
        self._after: Actions = {}
        self._pause = QTimer(workers, singleShot=True, interval=_PAUSE)
        self._expiry = QTimer(workers, singleShot=True, interval=_SHOWN_FOR)
        self._pause.timeout.connect(self._compare)
        self._expiry.timeout.connect(self.clear)

    def note(self, before: Actions, after: Actions) -> None:
        """The same tiles of one model's map, on either side of an edit."""
        earliest = self._before if self._before.keys() == after.keys() else before
        self.clear()
        self._before, self._after = earliest, after
        self._pause.start()

    def clear(self) -> None:
        self._lane.cancel()
        self._pause.stop()
        self._expiry.stop()
        if self.caption:
            self._repaint()
        self.tiles, self.caption, self._before, self._after = {}, "", {}, {}

    def _compare(self) -> None:
        before, after, self._before = self._before, self._after, {}

        def work() -> tuple[dict[ViewTile, QImage], float]:
            changed = {tile: actions != before[tile] for tile, actions in after.items()}
            with_data = sum(np.count_nonzero(actions) for actions in after.values())
            share = sum(map(np.count_nonzero, changed.values())) / max(with_data, 1)
            return {tile: to_qimage(mask * _LIGHT) for tile, mask in changed.items() if mask.any()}, share

        self._lane.submit(work, self._show)

    def _show(self, found: tuple[dict[ViewTile, QImage], float]) -> None:
        self.tiles, share = found
        self.caption = "These costs change no decision here."
        if share:
            amount = percent(share) if share >= 0.001 else "under 0.1%"
            self.caption = f"These costs change the lit pixels: {amount} of those shown."
        self._expiry.start()
        self._repaint()
