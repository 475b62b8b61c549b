"""Clicking samples, editing losses and reading the panel, as a newcomer does."""

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from pictures import load, save, stripes


@pytest.fixture
def clicker(user, tmp_path):
    """Seven clicks in each of two classes."""
    user.open(save(tmp_path / "leaf.png", stripes(noise=45)[0][:, :60]))
    for key, x in ("1", 12), ("2", 46):
        user.press(key)
        for y in range(5, 54, 7):
            user.click(x + y % 5, y)
    return user


def test_a_click_is_one_sample_and_a_drag_paints(clicker):
    assert (clicker.project.sample_counts.sum(), clicker.window.confusion.doubts.isVisible()) == (14, False)
    clicker.drag((40, 10), (40, 30))
    assert clicker.project.sample_counts.sum() > 100


def test_the_panel_areas_and_the_export_agree_after_each_edit(clicker, tmp_path):
    window = clicker.window
    for edit in (
        (lambda: None),
        (lambda: clicker.type_in_cell(window.loss.table, 0, 1, "20")),
        (lambda: window.loss.sure.setValue(90)),
    ):
        edit()
        clicker.settle()
        clicker.command("Class map…", tmp_path / f"{id(clicker.project)}.png")
        exported = np.bincount(load(tmp_path / f"{id(clicker.project)}.png").ravel(), minlength=256)
        expected = window.confusion.of_map.confusion
        np.testing.assert_allclose(expected.counts.sum(axis=1), exported[[1, 2, 255]])
        np.testing.assert_array_equal(clicker.results.counts, exported)
    assert expected.reject_rate > 0
    assert window.confusion.of_map.title.text() == "What to expect of this map"
    assert window.confusion.confusion.counts.sum() == 14


def test_reject_alone_is_not_called_a_bias(clicker):
    clicker.window.loss.sure.setValue(95)
    clicker.settle()
    assert clicker.results.counts[255]
    assert not clicker.window.areas.bias.isVisible()
    clicker.type_in_cell(clicker.window.loss.table, 2, 0, "0.4")
    assert clicker.window.loss.sure.text() == "varies"


def test_an_answered_check_leads_until_the_map_changes(clicker):
    window, truth = clicker.window, stripes()[1]
    window.check.points.setValue(5)
    clicker.push(window.check.draw)
    while window.check.questions.asking:
        x, y = clicker.canvas.marks[0]
        clicker.press(str(truth[y, x]))
    clicker.show(window.confusion)
    assert window.confusion.of_map.title.text() == "Checked at 10 points of this map"
    assert " to " in window.areas.table.item(0, 2).text()
    clicker.click(20, 20)
    assert window.confusion.of_map.title.text() == "What to expect of this map"


def test_the_image_has_over_half_the_width_and_one_key_gives_it_all(painter):
    assert painter.canvas.width() > painter.window.width() / 2
    painter.press("I")
    assert painter.canvas.width() > 0.98 * painter.window.width()
    painter.press("I")
    assert (painter.window.loss.isVisible(), painter.window.toolbar.isVisible()) == (True, True)


def test_the_panels_settle_at_any_size_with_any_number_of_classes(painter):
    painter.command("Tables")
    for _ in range(5):
        for width in range(1000, 1400, 57):
            painter.window.resize(width, 450 + width // 5)
            painter.settle()
            sizes = []
            for _ in range(10):
                QApplication.processEvents()
                sizes.append(painter.window.confusion.of_map.table.size().toTuple())
            assert len(set(sizes[4:])) == 1, "the layout goes on changing"
        painter.command("Add a class")
    assert painter.window.samples.width() > 0.95 * painter.window.width()


def test_keys_work_after_typing_in_a_field(painter):
    painter.type(painter.window.loss.times.lineEdit(), "4")
    painter.press("2")
    assert (painter.project.loss.costs.max(), painter.workspace.class_id) == (4, 2)


def test_a_table_copies_whole_and_names_stay_text(painter):
    painter.type_in_cell(painter.window.classes.table, 0, 0, "=1+1")
    painter.window.areas.table.setFocus()
    painter.press("Ctrl+C")
    heading, first, *rest = (line.split("\t") for line in QApplication.clipboard().text().splitlines())
    assert (heading, first[:2], len(rest)) == (
        ["Area", "Pixels", "Share"],
        ["'=1+1", str(painter.results.counts[1])],
        2,
    )


def test_each_photo_opens_fitted_and_is_named_in_the_title(painter, tmp_path):
    painter.command("Add images…", [save(tmp_path / "second.png", stripes(3)[0])])
    fitted = painter.canvas.view.zoom
    for name in ("photo.png", "second.png"):
        painter.command("Zoom in")
        painter.command("Previous image")
        assert (painter.window.windowTitle().startswith(name), painter.canvas.view.zoom) == (True, fitted)


def test_the_first_colours_stand_out_on_a_leaf(user, tmp_path):
    leaf = np.random.default_rng(0).normal((70, 140, 60), 10, (40, 40, 3)).astype(np.uint8)
    user.open(save(tmp_path / "leaf.png", leaf))
    for category in user.project.classes:
        red, green, blue = bytes.fromhex(category.colour[1:])
        assert green < max(red, blue)


def test_the_three_gaussians_open_ready_to_replay_and_to_compare(user):
    window = user.window
    user.example("Three Gaussians (a table)")
    assert (user.project.settings.model, user.project.settings.priors) == ("bayesian", "samples")
    pictures = set()
    for backdrop in ("data", "densities", "decisions"):
        user.choose(window.feature_space.backdrop, backdrop)
        pictures.add(bytes(window.feature_space.plot.grab().toImage().constBits()))
    assert len(pictures) == 3
    user.push(window.compare.start)
    user.choose(window.compare.view, "matrices")
    assert len(window.compare.matrices.shown) == len(window.compare.candidates) > 5


def test_a_component_that_em_drops_is_reported(clicker):
    clicker.workspace.change_settings(model="mixture", components=4)
    clicker.settle()
    assert "of its 4 components" in clicker.window.model.note.text()
