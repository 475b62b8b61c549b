import shutil
import threading

import numpy as np
import tifffile
from PySide6.QtWidgets import QApplication, QLineEdit, QProgressBar, QToolButton

import bayesbrush as bb
from bayesbrush._util.threads import checkpoint
from bayesbrush_app.gui.commands import safety
from pictures import load, save, stripes


def test_the_window_fits_a_small_laptop_with_every_control_showing(user):
    user.push(user.window.welcome.sample)
    user.window.workspace.change_settings(model="mixture")
    user.window.menus.actions["Plots"].trigger()
    user.settle()
    assert user.window.size().toTuple() == (1366, 720)
    assert user.window.minimumSizeHint().width() <= 1280


def test_the_welcome_view_opens_a_classified_sample(user):
    user.push(user.window.welcome.sample)
    assert set(np.unique(user.shown_map())) == {1, 2, 3}
    assert user.window.confusion.confusion.accuracy > 0.9
    assert user.window.minimumSizeHint().width() < 1200
    assert user.window.minimumSizeHint().height() < 650


def test_an_unreadable_file_leaves_the_open_work_alone(painter, tmp_path):
    before = painter.project
    for name in ("bad.png", "bad.bbrush", "bad.csv"):
        (tmp_path / name).write_text("nonsense")
        painter.open(tmp_path / name)
        assert name in painter.told[-1]
    painter.command("Labels…", save(tmp_path / "small.png", stripes(height=9)[1]), lambda form: None)
    assert ("90 × 9" in painter.told[-1], painter.project is before) == (True, True)


def test_unsaved_work_is_asked_about(painter, photo, tmp_path):
    before = painter.project
    painter.open(photo, answers=["Cancel"])
    painter.command("Quit", "Cancel")
    assert (painter.project is before, painter.window.isVisible()) == (True, True)
    painter.command("Close", "Save", tmp_path / "kept 图.bbrush")
    assert painter.window.welcome.isVisible()
    painter.push(painter.window.welcome._recent[0])
    assert (painter.workspace.path.name, painter.project.sample_counts.sum()) == ("kept 图.bbrush", 450)


def test_every_export_is_written(painter, tmp_path, photo, labels):
    out, shown = tmp_path / "out", painter.shown_map()
    out.mkdir()
    for command, name in {
        "Class map…": "map.tif",
        "Coloured picture…": "colours.png",
        "Overlay on the image…": "overlay.png",
        "Probabilities…": "p.tif",
        "Risk…": "risk.tif",
        "Areas…": "areas.csv",
        "Confusion matrix…": "confusion.csv",
        "Samples…": "samples.csv",
        "Strokes as a label image…": "strokes.png",
    }.items():
        painter.command(command, out / name)
    painter.command("A mask for each class…", out)
    np.testing.assert_array_equal(tifffile.imread(out / "map.tif"), shown)
    np.testing.assert_array_equal(tifffile.imread(out / "p.tif").argmax(axis=0) + 1, shown)
    np.testing.assert_array_equal(load(out / "photo_mask_2_2.png") > 0, shown == 2)
    np.testing.assert_array_equal(load(out / "strokes.png"), load(labels))
    assert np.abs(load(out / "overlay.png") - (load(out / "colours.png") / 2 + load(photo) / 2)).max() <= 0.5
    lines = {
        name: len((out / f"{name}.csv").read_text("utf-8").splitlines()) for name in ("areas", "confusion", "samples")
    }
    assert lines == {"areas": 5, "confusion": 5, "samples": 451}


def test_long_work_can_be_cancelled(user):
    finished = []

    def endless():
        while not threading.Event().wait(0.001):
            checkpoint(0.5)

    user.window.tasks.run("Waiting", endless, finished.append)
    user.window.tasks.findChild(QToolButton).click()
    user.settle()
    assert (finished, user.window.tasks.running) == ([], [])


def test_strokes_on_several_images_train_one_classifier(painter, tmp_path):
    painter.drop(save(tmp_path / "grey.png", stripes()[0][..., 0]))
    assert ("1 8-bit channel" in painter.told[-1], "3 8-bit channels" in painter.told[-1]) == (True, True)
    painter.drop(save(tmp_path / "second.png", stripes(1, height=40)[0]))
    for key, x in ("1", 10), ("2", 45), ("3", 80):
        painter.canvas.setFocus()
        painter.press(key)
        painter.drag((x, 5), (x, 30))
    painter.choose(painter.window.confusion.estimate, "images")
    assert "2 folds of images" in painter.window.confusion.method.text()
    painter.click_cell(painter.window.images.table, 0, 0)
    np.testing.assert_array_equal(painter.shown_map(), painter.fresh_map())
    painter.push(painter.window.images.remove)
    assert painter.shown_map().shape == (40, 90)
    painter.press("Ctrl+Z")
    assert len(painter.workspace.analysis.images) == 2


def test_a_progress_bar_does_not_move_the_image(painter, qtbot):
    tasks, release, before = painter.window.tasks, threading.Event(), painter.canvas.geometry()
    tasks.run("Writing " + "a long name " * 30, lambda: release.wait(30))
    try:
        qtbot.waitUntil(tasks.findChild(QProgressBar).isVisible)
        QApplication.processEvents()
        assert painter.canvas.geometry() == before
    finally:
        release.set()
    painter.settle()


def test_a_plane_is_chosen(user, tmp_path):
    stack = np.random.default_rng(0).integers(0, 4000, (3, 5, 20, 30)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "stack.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    user.drop(tmp_path / "stack.tif")
    user.type(user.window.stage.sliders.rows["Z"].number.findChild(QLineEdit), "3")
    np.testing.assert_array_equal(np.asarray(user.workspace.image), stack[2].transpose(1, 2, 0))
    assert user.workspace.entry.name == "stack.tif Z3"


def test_moved_images_are_found_by_content(user, trained, photo, tmp_path):
    (tmp_path / "moved").mkdir()
    shutil.move(photo, tmp_path / "moved/renamed.png")
    save(tmp_path / "moved/photo.png", stripes(7)[0])
    user.open(trained, answers=["Go on without them"])
    assert (user.workspace.image, user.results.fitted.model.texture.scale) == (None, 1)
    user.push(user.window.images.relink, "Find them…", tmp_path / "moved")
    assert user.workspace.entry.path.name == "renamed.png"
    np.testing.assert_array_equal(user.shown_map(), user.fresh_map())


def test_work_is_recovered_after_a_kill(new_user, trained):
    first = new_user()
    first.open(trained)
    first.window.safety.timer.setInterval(0)
    with first.qtbot.waitSignal(first.window.safety.timer.timeout):
        first.window.safety.timer.stop()
        first.drag((3, 1), (20, 1), wait=False)
    first.settle()
    second = new_user()
    assert second.window.safety.abandoned() is None  # the first window is still alive
    first.window.safety.autosave.release()
    second.answers.append("Recover")
    second.window.start([])
    second.settle()
    np.testing.assert_array_equal(second.project.sample_counts, first.project.sample_counts)
    assert (second.workspace.path, second.workspace.modified) == (trained, True)
    second.command("Save")
    assert not list(safety.data_folder().glob("recovery/*.bbrush"))


def test_unexpected_exceptions_show_one_dialog_and_keep_the_work(painter):
    before = painter.project
    painter._watch.stop()
    painter.told.clear()
    for _ in range(3):
        painter.workspace.workers.lane().submit(lambda: 1 / 0)
    painter.settle()
    assert (len(painter.told), "went wrong" in painter.told[0], painter.project is before) == (1, True, True)
    assert (safety.data_folder() / "errors.log").read_text().count("ZeroDivisionError") == 3
    assert bb.load_project(painter.window.safety.autosave.path).classifier.class_ids == (1, 2, 3)
    painter.crashes.clear()


def test_the_layout_is_remembered_and_can_be_reset(new_user):
    first = new_user()
    first.example()
    first.command("Plots")
    first.command("Quit")
    second = new_user()
    second.example()
    assert second.window.panes.plots.isVisible()
    second.command("Reset the layout")
    assert not second.window.panes.plots.isVisible()


def test_an_unexpected_error_in_a_task_is_reported(painter):
    painter.window.tasks.run("Dividing", lambda: 1 / 0)
    painter.settle()
    assert isinstance(painter.crashes.pop(), ZeroDivisionError)
    assert (painter.window.tasks.running, len(painter.told)) == ([], 1)
