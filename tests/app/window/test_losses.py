"""The loss table's two rules, and what the panels say about their figures."""

import numpy as np
import pytest

from bayesbrush import LossMatrix
from pictures import save, stripes


def text_of(note):
    return note.text().replace("\N{NO-BREAK SPACE}", " ")


def test_two_controls_fill_the_table_as_python_does(painter):
    panel, before = painter.window.loss, painter.shown_map()
    painter.press("2")
    painter.type(panel.times, "5")
    assert (painter.shown_map() == 2).sum() > (before == 2).sum()
    painter.type(panel.sure, "99,5")
    assert painter.project.loss == LossMatrix.zero_one([1, 2, 3]).with_miss_cost(2, 5).with_confidence(0.995)
    np.testing.assert_array_equal(painter.shown_map(), painter.fresh_map())
    painter.choose(panel.missed, "3")
    assert (panel.times.text(), panel.sure.text(), painter.workspace.class_id) == ("1", "99.5%", 2)
    painter.type_in_cell(panel.table, 0, 2, "7")
    assert panel.times.text() == "mixed"


def test_a_number_out_of_range_changes_nothing(painter):
    panel, before = painter.window.loss, painter.project
    for box, text in (panel.sure, "150"), (panel.sure, "very"), (panel.times, "-2"), (panel.times, "0"):
        painter.type(box, text)
    assert painter.project is before
    assert (panel.sure.text(), panel.times.text()) == ("0%", "1")


def test_the_panels_say_what_reject_and_costs_do(painter):
    loss, confusion = painter.window.loss, painter.window.confusion
    assert loss.advice.text().startswith("Reject means unsure")
    assert "rejected" not in confusion.of_map.figures.text()
    painter.type(loss.times, "5")
    painter.type(loss.sure, "95")
    assert "dearest mistake takes 99.0%" in loss.advice.text()
    assert f"{painter.results.counts[255] / painter.results.counts.sum():.1%} rejected" in text_of(
        confusion.of_map.figures
    )


def test_the_upper_matrix_is_about_the_open_image(painter, tmp_path):
    painter.command("Add images…", [save(tmp_path / "other.png", stripes(noise=30, width=120)[0])])
    assert painter.window.confusion.of_map.confusion.counts.sum() == pytest.approx(60 * 120)


def test_a_rare_class_is_named_and_the_others_are_still_tested(painter):
    painter.press("Ctrl+N")
    painter.press("C")
    painter.click(45, 1)
    panel = painter.window.confusion
    assert "too few samples to hold out: Class 4" in panel.method.text()
    assert [recall is None for recall in panel.confusion.recall] == [False, False, False, True]


def test_a_missing_image_is_named(painter, photo, tmp_path):
    painter.press("Ctrl+S", tmp_path / "job.bbrush")
    painter.press("Ctrl+W")
    photo.unlink()
    painter.open(tmp_path / "job.bbrush", answers=["Go on without them"])
    assert "photo.png" in painter.window.images.missing.text()


def test_the_classes_stay_in_sight_on_every_tab(painter):
    window = painter.window
    for panel in window.images, window.samples, window.channels:
        painter.show(panel)
        assert (panel.isVisible(), window.classes.table.isVisible()) == (True, True)
