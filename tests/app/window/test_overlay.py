"""What the overlay shows besides the decisions: drafts, hatching, outlines and the effect of a cost."""

import threading

import numpy as np
from PySide6.QtGui import QColor, QImage

from bayesbrush.data.ids import REJECT
from bayesbrush.project import training
from user import PATIENCE


def screen(user):
    picture = user.canvas.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    return np.frombuffer(picture.constBits(), np.uint32).reshape(picture.height(), -1).copy()


def test_a_stroke_is_answered_before_its_fit_and_leaves_no_trace_of_that(painter, qtbot, monkeypatch):
    before, release, fit_model = painter.shown_map(), threading.Event(), training.fit_model
    monkeypatch.setattr(training, "fit_model", lambda *a, **k: release.wait(PATIENCE / 1000) and fit_model(*a, **k))
    painter.workspace.add_class()
    painter.settle()
    painter.drag((5, 25), (20, 25), wait=False)
    try:
        qtbot.waitUntil(lambda: "Preview" in painter.canvas.overlay.caption, timeout=PATIENCE)
        assert (painter.shown_map() == 4).any()
        assert (painter.shown_map() == before)[:, 40:].mean() > 0.9
    finally:
        release.set()
    painter.settle()
    assert not painter.canvas.overlay.caption
    np.testing.assert_array_equal(painter.shown_map(), painter.fresh_map())


def test_reject_is_hatched_at_any_zoom(painter):
    painter.window.toolbar.opacity.setValue(100)
    painter.window.loss.slider.setValue(100)
    painter.settle()
    assert (painter.shown_map() == REJECT).mean() > 0.9
    for _ in range(2):
        painter.canvas.overlay.changes.clear()
        middle = screen(painter)[painter.at(45, 12).y(), 150:450]
        assert 65 <= np.count_nonzero(np.diff(middle)) <= 85
        painter.press("-")


def test_outlines_leave_the_image_bare_between_the_borders(painter):
    painter.press("S")
    bare = screen(painter)
    painter.press("Shift+S")
    changed, middle = screen(painter) != bare, painter.at(45, 12)
    assert 0 < changed.mean() < 0.03
    colours = {QColor(category.colour).rgb() for category in painter.project.classes}
    assert set(screen(painter)[middle.y()][changed[middle.y()]].tolist()) == colours


def test_a_cost_lights_the_pixels_that_it_changes_and_gives_equal_counts(painter, qtbot):
    before, changes = painter.shown_map(), painter.canvas.overlay.changes
    assert painter.results.equal_counts is None
    painter.window.loss.slider.setValue(100)
    qtbot.waitUntil(lambda: bool(changes.tiles), timeout=PATIENCE)
    (picture,) = changes.tiles.values()
    lit = np.frombuffer(picture.constBits(), np.uint32).reshape(before.shape) > 0
    np.testing.assert_array_equal(lit, painter.shown_map() != before)
    assert "lit pixels" in painter.canvas.overlay.caption
    qtbot.waitUntil(lambda: not changes.tiles, timeout=PATIENCE)
    painter.window.loss.times.setValue(5)
    painter.settle()
    np.testing.assert_array_equal(painter.results.equal_counts, np.bincount(before.ravel(), minlength=256))
