import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from pictures import save, stripes


def preset(user, text, *answers):
    menu = user.window.loss.menu
    menu.aboutToShow.emit()
    user.answers.extend(answers)
    next(action for action in menu.actions() if action.text().startswith(text)).trigger()
    user.settle()


def test_a_loss_edit_decides_again_without_refitting(painter):
    fitted, before, table = painter.results.fitted, painter.shown_map(), painter.window.loss.table
    painter.click_cell(table, 0, 1)
    painter.press("2")  # here a digit starts an edit, and chooses no class
    QTest.keyClicks(QApplication.focusWidget(), "0,5\r")
    painter.settle()
    assert (painter.project.loss.costs[0, 1], painter.workspace.class_id) == (20.5, 1)
    assert painter.results.fitted is fitted
    assert (painter.shown_map() == 2).sum() > (before == 2).sum()
    np.testing.assert_array_equal(painter.shown_map(), painter.fresh_map())


@pytest.mark.parametrize("text", ["lots", "nan", "1e99"])
def test_a_bad_cell_is_refused_in_place(painter, text):
    before = painter.project
    painter.type_in_cell(painter.window.loss.table, 0, 1, text)
    assert painter.project is before
    assert "number" in painter.window.loss.problem.text()


def test_one_drag_of_the_slider_is_one_undo_step(painter):
    panel, before = painter.window.loss, painter.project
    for _ in range(9):
        QTest.keyClick(panel.slider, Qt.Key.Key_PageUp)
    painter.settle()
    assert (painter.project.loss.costs[-1].tolist(), panel.sure.text()) == ([0.1] * 3, "90%")
    assert painter.window.confusion.confusion.reject_rate > 0
    np.testing.assert_array_equal(painter.shown_map(), painter.fresh_map())
    painter.press("Ctrl+Z")
    assert painter.project == before


def test_actions_paste_and_csv(painter, tmp_path):
    painter.type(painter.window.loss.times, "10")
    preset(painter, "Add an action", lambda dialog: dialog.findChild(QLineEdit).setText("Inspect"))
    assert painter.project.loss.costs[:, 0].tolist() == [0, 10, 10, 1, 1]
    QApplication.clipboard().setText("0,02\t0,02\t0,02\n")
    painter.click_cell(painter.window.loss.table, 3, 0)
    painter.press("Ctrl+V")
    assert 240 in painter.shown_map()
    edited = painter.project.loss
    preset(painter, "Export CSV", tmp_path / "loss.csv")
    preset(painter, "Every mistake")
    assert painter.project.loss.costs.max() == 1
    preset(painter, "Import CSV", tmp_path / "loss.csv")
    assert painter.project.loss == edited


def test_a_typed_prior_is_kept_and_the_others_share_the_rest(painter):
    painter.type_in_cell(painter.window.loss.table, 4, 0, "0.8")
    assert painter.results.fitted.model.priors == pytest.approx([0.8, 0.1, 0.1])


def test_a_confusion_cell_shows_its_samples(painter):
    painter.choose(painter.window.model.controls["model"], "naive")
    panel = painter.window.confusion
    assert "folds of strokes" in panel.method.text()
    painter.click_cell(panel.table, 1, 0)
    assert len(painter.canvas.marks) == panel.confusion.counts[1, 0] > 0
    assert all(x < 30 for x, _ in painter.canvas.marks)
    painter.push(panel.as_shares)
    assert panel.table.cells.index(1, 0).data() == f"{panel.confusion.counts[1, 0] / 1.5:.1f}%"


def test_every_setting_reaches_the_model(painter):
    panel = painter.window.model
    painter.choose(panel.controls["model"], "mixture")
    painter.type(panel.controls["components"], "1 2 1")
    painter.push(panel.advanced)
    painter.choose(panel.controls["colour_space"], "lab")
    painter.type(panel.controls["channels"], "a*, b*")
    painter.choose(panel.controls["priors"], "image")
    painter.push(panel.something_else)
    model = painter.results.fitted.model
    assert ([len(fit.mixture.weights) for fit in model.fits], model.space.names) == ([1, 2, 1], ("a*", "b*"))
    assert (model.priors_from_image, len(model.outcome_ids)) == (True, 4)
    painter.type(panel.controls["restarts"], "0")
    assert "restarts must be" in panel.note.text()
    painter.choose(panel.controls["model"], "bayesian")
    painter.type(panel.controls["prior_scatter"], "4 1 / 1 4")
    assert painter.project.settings.prior_scatter == ((4, 1), (1, 4))
    np.testing.assert_array_equal(painter.shown_map(), painter.fresh_map())


def test_areas_follow_the_pixel_size_and_the_background(painter):
    table, counts = painter.window.areas.table, np.bincount(painter.shown_map().ravel())
    painter.push(painter.window.areas.pixel_size, lambda dialog: dialog.findChild(QLineEdit).setText("0,5"))
    painter.press("3")
    painter.push(painter.window.classes.background)
    expected = [f"{counts[1] / 4:.4g}", f"{counts[1] / counts[1:3].sum():.1%}", f"{counts[1]:,}"]
    assert [table.item(0, column).text() for column in (1, 2, 3)] == expected


def test_a_zoomed_out_count_is_called_a_preview_until_it_is_exact(user, tmp_path):
    user.open(save(tmp_path / "wide.png", stripes(height=300, width=3000)[0]))
    notes = []
    user.results.counted.connect(lambda: notes.append(user.window.areas.note.text()))
    user.drag((100, 100), (500, 100))
    user.press("2")
    user.drag((1200, 100), (1600, 100))
    assert any(note.startswith("Preview") for note in notes)
    assert user.window.areas.note.text() == "Every pixel counted. Shares are of all pixels with data."
    np.testing.assert_array_equal(user.results.counts, np.bincount(user.fresh_map().ravel(), minlength=256))


def test_checking_the_map_is_blind_and_trains_nothing(painter, tmp_path):
    panel, truth, fitted = painter.window.check, stripes()[1], painter.results.fitted
    panel.points.setValue(5)
    painter.push(panel.draw)
    painter.hover(*painter.canvas.marks[0])
    assert (painter.canvas.blind, "Decision" in painter.window.readout.text()) == (True, False)
    painter.press("0")
    painter.press("Esc")
    assert not painter.canvas.blind
    painter.push(panel.go_on)
    while panel.questions.asking:
        x, y = painter.canvas.marks[0]
        painter.press(str(truth[y, x]))
    assert ("random points" in panel.note.text(), painter.results.fitted is fitted) == (True, True)
    assert " to " in panel.figures.areas.item(0, 1).text()
    painter.command("Report…", tmp_path / "r.html")
    assert "Corrected share" in (tmp_path / "r.html").read_text("utf-8")
    assert not panel.stale.isVisible()
    painter.drag((3, 1), (9, 1))
    assert panel.stale.isVisible()
    painter.push(panel.load_mask, save(tmp_path / "truth.png", truth), lambda form: None)
    assert (panel.figures.areas.item(0, 1).text(), panel.stale.isVisible()) == ("33.3%", False)
    painter.command("Report…", tmp_path / "mask.html")
    assert "Against a ground-truth mask of photo.png" in (tmp_path / "mask.html").read_text("utf-8")
