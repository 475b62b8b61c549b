import csv

import numpy as np
import PIL.Image
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDoubleSpinBox, QLabel, QLineEdit

from pictures import save, stripes
from user import LEFT


def click_plot(user, plot, x, y):
    QTest.mouseClick(plot, LEFT, pos=plot.to_screen(x, y).toPoint())
    user.settle()


def test_the_feature_space_links_to_the_image_and_takes_starting_means(painter, tmp_path):
    view = painter.window.feature_space
    painter.workspace.change_settings(model="mixture")
    painter.show(view)
    painter.settle()
    painter.choose(view.across, "0")
    painter.hover(10, 6)
    red, green, _ = painter.project.samples().values[10]
    assert view.plot.marker == (red, green)
    painter.push(view.plot.enlarge_button)
    large = view.plot.enlarged
    click_plot(painter, large, red, green)
    x, y = painter.canvas.marks[0]
    assert painter.workspace.image.values_at(np.array([y * 90 + x]))[0][0, :2] == pytest.approx([red, green], abs=2)
    large.window().close()
    painter.push(view.start.place)
    click_plot(painter, view.plot, 40, 120)
    click_plot(painter, view.plot, 90, 160)
    placed = painter.results.fitted.model.fits[0].start.means[:, :2]
    assert placed == pytest.approx(np.array([[40, 120], [90, 160]]), abs=4)
    painter.choose(view.up, "density")
    painter.push(view.plot.save_button, tmp_path / "plot.svg")
    assert "Density" in (tmp_path / "plot.svg").read_text("utf-8")


def test_the_start_of_em_is_typed_and_cleared(user):
    def typed(dialog):
        for line, text in zip(dialog.findChildren(QLineEdit), ("class 2=0,0/5,5", "9"), strict=True):
            QTest.keyClicks(line, text)

    user.example("Curved bands (a table)")
    view = user.window.feature_space
    user.push(view.start.type, typed)
    start = user.results.fitted.model.fits[1].start
    assert (start.means.tolist(), start.covariances.tolist()) == ([[0, 0], [5, 5]], [[[9, 0], [0, 9]]] * 2)
    before = view.plot.picture.rgba
    user.choose(view.points, "test")
    assert not np.array_equal(view.plot.picture.rgba, before)
    user.push(view.start.clear)
    assert user.project.settings.start_means == user.project.settings.start_covariances == {}


def test_the_fit_view_warns_of_classes_that_overlap_and_has_each_picture(user, tmp_path):
    user.open(save(tmp_path / "noise.png", stripes()[0]))
    user.workspace.change_settings(model="mixture")
    user.drag((5, 5), (5, 50))
    user.press("2")
    user.drag((20, 5), (20, 50))
    view = user.window.fit
    user.show(view)
    user.settle()
    assert "Class 1 and Class 2" in view.warning.text()
    pictures = set()
    for name in "em", "before", "after", "progress", "separability", "spectra":
        user.choose(view.shown, name)
        pictures.add(view.plot.picture.rgba.tobytes())
    user.choose(view.shown, "numbers")
    assert (len(pictures), "weight 1.000" in view.numbers.toPlainText()) == (6, True)


def test_clicking_the_trade_off_curve_sets_the_reject_cost(painter):
    painter.workspace.change_settings(model="naive")
    painter.show(painter.window.trade_off)
    painter.settle()
    click_plot(painter, painter.window.trade_off.plot, 20, 0.5)
    assert painter.window.confusion.confusion.reject_rate == pytest.approx(0.2, abs=0.05)


def test_models_are_compared_on_a_table_and_a_row_is_adopted(user):
    user.example("Three Gaussians (a table)")
    assert (user.canvas.isVisible(), bool(user.window.feature_space.plot.picture)) == (False, True)
    view = user.window.compare
    user.push(view.start)
    assert view.table.rowCount() == 9
    user.click_cell(view.table, 6, 1)
    assert (user.project.settings.model, user.project.settings.covariance) == ("mixture", "spherical")
    assert view.table.rowCount() == 9
    user.workspace.change_settings(channels=(1,))
    assert view.table.rowCount() == 0


def test_component_counts_are_swept_on_the_test_table(user, tmp_path):
    user.example("Curved bands (a table)")
    view = user.window.compare
    user.choose(view.kind, "components")
    user.type(view.sizes, "1, 100")
    assert "from 1 to 64" in view.note.text()
    user.type(view.sizes, "1, 3")
    assert [view.table.item(row, 1).text()[-5:] for row in (0, 1)] == ["69.4%", "99.5%"]
    user.push(view.save, tmp_path / "sweep.csv")
    rows = list(csv.DictReader((tmp_path / "sweep.csv").read_text("utf-8-sig").splitlines()))
    assert float(rows[0]["All: test"]) == pytest.approx(0.694)


def test_the_replay_plays_from_the_prior_and_saves_as_a_gif(user, photo, tmp_path):
    user.open(photo)
    user.workspace.change_settings(model="bayesian")
    user.canvas.setFocus()
    user.press("C")
    for key, x in ("1", 5), ("2", 40), ("1", 15), ("2", 50):
        user.press(key)
        user.click(x, 9)
    view = user.window.replay
    user.show(view)
    user.settle()
    with user.qtbot.waitSignal(view.slider.valueChanged, check_params_cb=lambda value: value == 2, timeout=60_000):
        user.push(view.play)
    user.push(view.gif, tmp_path / "replay.gif")
    with PIL.Image.open(tmp_path / "replay.gif") as animation:
        assert animation.n_frames == 5


def test_every_sample_can_have_a_frame(user, tmp_path):
    user.example("Curved bands (a table)")
    view = user.window.replay
    user.push(view.every_sample)
    assert view.slider.maximum() == 1500 - 2
    user.push(view.gif, tmp_path / "replay.gif")
    assert "can have 600 frames" in user.told[-1]


def test_a_figure_for_a_paper_is_previewed_and_saved(painter, tmp_path):
    def choose(dialog):
        width = dialog.findChild(QDoubleSpinBox)
        width.selectAll()
        QTest.keyClicks(width, "127")
        painter.qtbot.waitUntil(lambda: any(not label.pixmap().isNull() for label in dialog.findChildren(QLabel)))

    painter.command("Figure for a paper…", choose, tmp_path / "figure.png")
    with PIL.Image.open(tmp_path / "figure.png") as picture:
        assert picture.width == 1500
