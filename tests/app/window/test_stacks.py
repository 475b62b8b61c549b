import threading
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from bayesbrush._util.errors import Cancelled
from bayesbrush._util.threads import give_way
from bayesbrush.data.calibration import PixelSize
from bayesbrush.model.decision.loss import with_reject_cost
from bayesbrush.predict.sections import StackMap
from bayesbrush_app.gui.canvas.captions import caption_for
from user import LEFT, PATIENCE

Z, Y, X = np.indices((6, 40, 60))
TRUTH = np.stack([1 + (20 + 4 * Z + 6 * time <= X + Y // 8) for time in range(2)])  # a slanting wall that moves


def stack(path, **spacing):
    pixels = (80 * TRUTH + np.random.default_rng(0).normal(0, 3, TRUTH.shape)).astype(np.uint8)
    tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 2), metadata={"axes": "TZYX", "unit": "um", **spacing})
    return path


@pytest.fixture
def stacker(user, tmp_path):
    """A user who has painted one class on the first plane, and another on the fourth."""
    user.open(stack(tmp_path / "stack.tif", spacing=2))
    user.workspace.change_settings(model="gaussian")
    user.drag((3, 5), (8, 30))
    for _ in range(3):
        user.press("Ctrl+Up")
    user.press("2")
    user.drag((52, 5), (55, 30))
    return user


def test_keys_and_sliders_change_the_plane_and_mark_those_with_strokes(stacker):
    rows = stacker.window.stage.sliders.rows
    assert (rows["Z"].slider.marks, rows["Z"].total.text()) == ([1, 4], "of 6 · 2 µm apart")
    stacker.press("PgDown")
    QTest.mousePress(slider := rows["Z"].slider, LEFT, pos=QPoint(round(slider.place_of(4)), slider.height() // 2))
    QTest.mouseMove(slider, end := QPoint(round(slider.place_of(6)), slider.height() // 2))
    QTest.mouseRelease(slider, LEFT, pos=end)
    stacker.settle()
    assert stacker.workspace.entry.plane == {"T": 1, "Z": 5}
    np.testing.assert_array_equal(stacker.shown_map(), TRUTH[1, 5])
    assert len(stacker.project.images) == 2
    for key, plane in ("[", 4), ("[", 1), ("]", 4), ("]", 1):
        stacker.press(key)
        assert (rows["T"].number.value(), rows["Z"].number.value()) == (1, plane)


def test_sections_follow_the_pointer_and_lead_to_a_plane(stacker):
    sections = stacker.window.stage.sections
    stacker.hover(31, 17)
    np.testing.assert_array_equal(sections.xz.drawn.actions, TRUTH[0, :, 17])
    np.testing.assert_array_equal(sections.yz.drawn.actions, TRUTH[0, :, :, 31])
    assert not sections.xz.drawn.preview
    stacker.window.toolbar.opacity.setValue(stacker.window.toolbar.opacity.maximum())
    for x, class_id in (5, 1), (55, 2):
        colour = sections.xz.grab().toImage().pixelColor(stacker.at(x, 0).x(), 70).name()
        assert colour == stacker.project.categories[class_id].colour.lower()
    QTest.mouseClick(sections.yz, LEFT, pos=QPoint(sections.yz.width() - 2, 50))
    stacker.settle()
    assert stacker.workspace.entry.plane == {"T": 0, "Z": 5}
    stacker.press("X")
    assert not sections.xz.isVisible()


def test_sections_hatch_and_outline_the_map_as_the_image_does(stacker):
    def colours():
        picture, left = stacker.window.stage.sections.xz.grab().toImage(), stacker.at(2, 0).x()
        return {picture.pixelColor(x, 70).name() for x in range(left, left + 20)}

    stacker.window.toolbar.opacity.setValue(100)
    stacker.press("Shift+S")
    assert stacker.project.categories[1].colour.lower() not in colours()
    stacker.press("S")
    stacker.workspace.edit("cost", lambda project: replace(project, loss=with_reject_cost(project.loss, -1)))
    stacker.settle()
    assert colours() == {"#000000", "#ffffff"}


def test_sections_wait_for_the_plane_in_view(stacker, monkeypatch, qtbot):
    started, stopped, classify = threading.Event(), threading.Event(), StackMap.classify

    def endless_at_first(*arguments):
        if not started.is_set():
            started.set()
            try:
                give_way(30)
            except Cancelled:
                stopped.set()
                raise
        classify(*arguments)

    monkeypatch.setattr(StackMap, "classify", endless_at_first)
    stacker.click(57, 20, wait=False)
    qtbot.waitUntil(started.is_set, timeout=PATIENCE)
    stacker.press("Ctrl+Up")
    assert (stopped.is_set(), stacker.window.stage.sections.xz.drawn.preview) == (True, False)


def test_the_profile_gives_each_planes_and_each_volumes_counts(stacker, monkeypatch):
    view = stacker.window.profile
    stacker.show(view)
    stacker.settle()
    np.testing.assert_array_equal(view.counts[:, 1], (TRUTH[0] == 1).sum(axis=(1, 2)))
    QTest.mouseClick(view.plot, LEFT, pos=view.plot.to_screen(8.3, 20).toPoint())
    stacker.settle()
    assert stacker.workspace.entry.plane["Z"] == 4
    monkeypatch.setattr("bayesbrush_app.gui.plots.profile._MOST_VOXELS_UNASKED", 1000)
    stacker.choose(view.along, "T")
    stacker.click(57, 20)
    assert view.counts is None
    stacker.push(view.count)
    np.testing.assert_array_equal(view.counts[:, 2], (TRUTH == 2).sum(axis=(1, 2, 3)))


def test_a_stack_with_no_spacing_asks_for_it_on_any_plane(user, tmp_path):
    user.open(stack(tmp_path / "stack.tif"))
    user.press("Ctrl+Up")
    user.push(user.window.stage.give_spacing, lambda dialog: dialog.findChildren(QLineEdit)[2].setText("300 nm"))
    assert user.workspace.image.metadata.pixel_size == PixelSize(0.5, 0.5, "µm", pytest.approx(0.3))
    assert not user.window.stage.question.isVisible()
    user.command("Undo")
    assert user.window.stage.question.isVisible()
    assert user.workspace.entry.plane["Z"] == 1


def test_pages_that_were_taken_for_channels_are_pointed_out_until_overruled(user, tmp_path):
    def caption():
        return caption_for(user.workspace, user.results, user.canvas.overlay)

    def as_planes(form):
        next(line for line in form.findChildren(QLineEdit) if line.accessibleName() == "Axes").setText("ZYX")

    tifffile.imwrite(tmp_path / "plain.tif", (80 * TRUTH[0]).astype(np.uint8))
    user.open(tmp_path / "plain.tif")
    user.hover(5, 5)
    assert all(words in caption() for words in ("read as channels", "Read as"))
    user.command("Read as…", as_planes)
    assert ("Read as" in caption(), list(user.window.stage.sliders.rows)) == (False, ["Z"])


def test_a_single_image_shows_nothing_of_this(painter):
    stage, plots = painter.window.stage, painter.window.panes.plots
    assert not any(part.isVisible() for part in (stage.sliders, stage.question, stage.sections.xz, stage.sections.yz))
    assert not plots.isTabVisible(plots.indexOf(painter.window.profile))
    assert not painter.window.menus.actions["Next plane"].isEnabled()
