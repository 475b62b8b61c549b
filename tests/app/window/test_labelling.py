import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from bayesbrush.io.export.render import HEAT
from pictures import load, save, stripes
from user import LEFT


def painted(user):
    entry = user.workspace.entry
    return entry.labels.raster(user.workspace.image.bounds, entry.size[1])


def test_a_click_collects_one_pixel_for_the_active_class(user, photo):
    user.open(photo)
    user.press("C")
    user.click(10, 20)
    user.press("2")
    user.click(80, 5)
    samples = user.project.samples()
    assert (samples.x.tolist(), samples.y.tolist(), samples.class_ids.tolist()) == ([80, 10], [5, 20], [2, 1])
    np.testing.assert_array_equal(samples.values, load(photo)[[5, 20], [80, 10]])
    np.testing.assert_array_equal(user.shown_map(), user.fresh_map())
    assert "Training accuracy" in user.window.confusion.method.text()


def test_brush_eraser_undo_and_redo(user, photo):
    user.open(photo)
    user.press(",")
    user.press(",")
    user.drag((5, 10), (15, 10), (25, 10))
    assert painted(user)[9:12, 5:26].all()
    assert painted(user).sum() == 3 * 23
    user.press("E")
    user.drag((15, 0), (15, 30))
    assert painted(user).sum() == 3 * 20
    user.press("Ctrl+Z")
    assert painted(user).sum() == 3 * 23
    user.press("Ctrl+Z")
    assert (painted(user).any(), user.canvas.overlay.tiles, user.workspace.modified) == (False, {}, False)
    user.press("Ctrl+Shift+Z")
    assert painted(user).sum() == 3 * 23


def test_escape_drops_a_stroke(user, photo):
    user.open(photo)
    QTest.mousePress(user.canvas, LEFT, pos=user.at(5, 5))
    user.press("Esc")
    QTest.mouseRelease(user.canvas, LEFT, pos=user.at(9, 5))
    assert not user.workspace.modified


def test_polygon_and_fill(user, tmp_path):
    user.open(save(tmp_path / "flat.png", stripes(noise=1)[0]))
    user.press("G")
    for corner in (5, 5), (20, 5), (20, 30), (5, 30):
        user.click(*corner)
    user.press("Return")
    assert painted(user)[7:29, 7:19].all()
    assert painted(user).sum() == pytest.approx(15 * 25, abs=45)
    user.press("2")
    user.press("F")
    before = user.canvas.grab().toImage().pixelColor(user.at(80, 50))
    user.hover(70, 30)
    assert user.canvas.grab().toImage().pixelColor(user.at(80, 50)) != before
    user.click(70, 30)
    np.testing.assert_array_equal(painted(user) == 2, stripes()[1] == 3)


def test_erasing_a_class_during_an_update_leaves_nothing_stale(painter):
    painter.drag((70, 2), (80, 2), wait=False)
    painter.window.toolbar.diameter.setValue(34)
    painter.press("E", wait=False)
    for x in (75, 85):
        painter.drag((x, 0), (x, 59), wait=False)
    painter.settle()
    assert painter.results.fitted.model.class_ids == (1, 2)
    np.testing.assert_array_equal(painter.shown_map(), painter.fresh_map())


def test_the_wheel_zooms_at_the_pointer_and_space_pans(painter):
    canvas, place = painter.canvas, QPointF(painter.at(30, 20))
    under, zoom = canvas.view.to_image(place), canvas.view.zoom
    nothing = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(canvas, QWheelEvent(place, place, QPoint(), QPoint(0, 240), *nothing))
    assert canvas.view.zoom > 1.5 * zoom
    assert canvas.view.to_image(place) == pytest.approx(under)
    before, x = painter.project, canvas.view.x
    QTest.keyPress(canvas, Qt.Key.Key_Space)
    painter.drag((40, 30), (30, 30))
    QTest.keyRelease(canvas, Qt.Key.Key_Space)
    assert (painter.project is before, canvas.view.x > x + 5) == (True, True)
    painter.press("Ctrl+0")
    assert canvas.view.zoom == zoom


def test_pixels_are_crisp_and_overlays_show_what_they_say(painter, photo):
    def on_screen(x, y, shift=0):
        return painter.canvas.grab().toImage().pixelColor(painter.at(x, y) + QPoint(shift, 0)).getRgb()[:3]

    painter.press("S")
    assert {on_screen(45, 12, shift) for shift in (-1, 0, 1)} == {tuple(load(photo)[12, 45])}
    painter.window.toolbar.opacity.setValue(100)
    painter.press("S")
    assert on_screen(45, 12) == QColor(painter.project.categories[2].colour).getRgb()[:3]
    painter.press("2")
    painter.press("P")
    assert on_screen(45, 12) == tuple(HEAT[round(255 * painter.canvas.overlay.at(45, 12)[0][1])])
    painter.press("U")
    assert on_screen(45, 12) == tuple(HEAT[round(255 * 1.5 * (1 - painter.canvas.overlay.at(45, 12)[0].max()))])
    painter.press("V")
    assert on_screen(45, 12) == tuple(load(photo)[12, 45])


def test_hovering_explains_a_pixel(painter, photo):
    painter.hover(45, 12)
    red, green, blue = load(photo)[12, 45]
    text = painter.window.readout.text()
    assert text.startswith(f"x 45, y 12  ·  R {red}  G {green}  B {blue}  ·  Decision: 2\nPosterior: 1 0.")
    assert text.endswith("Reject 1.00")


def test_live_update_can_be_paused(painter):
    fitted = painter.results.fitted
    painter.press("L")
    painter.drag((40, 1), (55, 1))
    assert painter.results.fitted is fitted
    painter.press("L")
    np.testing.assert_array_equal(painter.shown_map(), painter.fresh_map())


def test_classes_are_added_renamed_recoloured_hidden_and_deleted(painter):
    panel, fitted = painter.window.classes, painter.results.fitted
    painter.type_in_cell(panel.table, 1, 0, "<b>Gräser</b>".replace("ä", "a"))
    painter.push(panel.recolour, lambda dialog: dialog.setCurrentColor(QColor("#123456")))
    assert (painter.project.classes[1].name, painter.project.classes[1].colour) == ("<b>Graser</b>", "#123456")
    assert painter.results.fitted is fitted
    painter.type_in_cell(panel.table, 0, 0, "reject")
    assert ("already in use" in panel.problem.text(), panel.table.item(0, 0).text()) == (True, "1")
    painter.click_cell(panel.table, 1, 0)
    painter.press("Space")
    assert 2 not in painter.shown_map()
    painter.push(panel.delete)
    assert (painter.project.loss.action_ids, set(np.unique(painter.shown_map()))) == ((1, 3, 255), {1, 3})
    painter.push(panel.add)
    painter.type(panel.table.findChildren(QLineEdit)[-1], "new")
    assert (painter.workspace.class_id, painter.project.classes[-1].name) == (4, "new")


def test_samples_are_found_deleted_and_typed(painter):
    panel = painter.window.samples
    painter.show(panel)
    painter.settle()
    painter.click_cell(panel.table, 3, 1)
    assert painter.canvas.marks == [(3, 6)]
    painter.press("Del")
    assert (panel.rows.rowCount(), painted(painter)[6, 3]) == (449, 0)
    painter.type(panel.typed, "1, 2, 300")
    assert "0 to 255" in panel.note.text()
    painter.type(panel.typed, "1, 2, 3")
    assert [panel.rows.index(449, column).data() for column in range(6)] == ["1", "", "", "1", "2", "3"]
    reds = painter.project.samples().values[painter.project.samples().class_ids == 2, 0]
    assert panel.statistics.item(1, 2).text() == f"{reds.mean():.4g} ± {reds.std(ddof=1):.3g}"


def test_suggestions_move_on_and_a_slip_is_flagged(painter):
    places = set()
    for _ in range(3):
        painter.press("N")
        places.add(painter.canvas.marks[0])
    assert len(places) == 3
    painter.press("Ctrl+0")
    painter.drag((72, 12), (80, 12))
    painter.push(painter.window.confusion.doubts)
    assert painter.canvas.marks[0][0] > 60
    assert "other samples say “3”" in painter.window.readout.text()


def test_only_here_changes_the_map_teaches_nothing_and_is_undone_and_erased(painter):
    before, model = painter.shown_map(), painter.results.fitted.model
    painter.press("3")
    painter.press("T")
    painter.drag((4, 6), (12, 6))
    touched = painter.project.images[0].touch_ups.indices
    assert painter.results.fitted.model is model
    assert (before.flat[touched] != 3).all()
    np.testing.assert_array_equal(np.flatnonzero(painter.shown_map() != before), touched)
    assert painter.results.counts[3] == (before == 3).sum() + len(touched)
    assert "touched up" in painter.window.areas.note.text()
    for keys, changed in ("Ctrl+Z", 0), ("Ctrl+Y", len(touched)):
        painter.press(keys)
        assert (painter.shown_map() != before).sum() == changed
    painter.press("E")
    painter.drag((4, 6), (12, 6))
    assert painter.project.images[0].touch_ups is None
