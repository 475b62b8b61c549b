import numpy as np
import pytest
from PySide6.QtCore import QSizeF
from PySide6.QtGui import QPainter

from bayesbrush._util.boxes import Box
from bayesbrush.predict.view import view_tiles
from bayesbrush_app.gui.canvas.layer import OPAQUE, Layer, to_qimage
from bayesbrush_app.gui.canvas.viewport import Viewport


@pytest.mark.parametrize("scaling", [1, 1.25, 1.5, 2])
def test_tiles_meet_without_a_gap_or_an_overlap_at_any_zoom(qapp, scaling):
    rng = np.random.default_rng(0)
    for _ in range(60):
        view = Viewport(Box(0, 0, 32768, 32768), QSizeF(400, 301))
        view = view.centred(*rng.normal(16384, 30, 2), 2 ** rng.uniform(-3, 2))
        layer, screen = Layer(), to_qimage(np.zeros((301, 400), np.uint32))
        screen.setDevicePixelRatio(scaling)
        for tile in view_tiles(view.visible, view.bounds, view.zoom):
            layer.put(tile, to_qimage(np.full(tile.box.strided_shape(tile.step), OPAQUE)))
        with QPainter(screen) as painter:
            painter.setOpacity(0.5)
            layer.draw(painter, view, smooth=True)
        assert len(np.unique(np.frombuffer(screen.bits(), np.uint32))) == 1, view
