import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from bayesbrush_assets import FOLDER
from pictures import load

CLICKS = {
    "1": [(70, 130), (380, 70), (320, 440), (110, 390), (215, 190)],
    "2": [(170, 310), (205, 430), (305, 270), (490, 120), (412, 380)],
    "3": [(12, 320), (450, 430), (350, 150), (20, 376)],
}


def test_click_samples_edit_losses_export_save_and_reopen(user, cli, tmp_path):
    image = FOLDER / "images/ihc.png"
    user.open(image)
    user.press("Ctrl+N")
    user.press("C")
    for key, points in CLICKS.items():
        user.press(key)
        for point in points:
            user.click(*point, wait=False)
    user.settle()
    plain, loss = user.shown_map(), user.window.loss
    assert all(plain[y, x] == int(key) for key, points in CLICKS.items() for x, y in points[:2])

    for action in (0, 2):
        user.type_in_cell(loss.table, action, 1, "5")
    assert (user.shown_map() == 2).sum() > (plain == 2).sum()
    for _ in range(9):
        QTest.keyClick(loss.slider, Qt.Key.Key_PageUp)
    user.settle()
    careful = user.shown_map()
    assert (careful == 255).any()
    assert user.window.confusion.confusion.loss == user.project.loss

    user.press("Ctrl+E", tmp_path / "map.png")
    user.press("Ctrl+S", tmp_path / "job.bbrush")
    np.testing.assert_array_equal(load(tmp_path / "map.png"), careful)
    user.press("Ctrl+W")
    user.open(tmp_path / "job.bbrush")
    np.testing.assert_array_equal(user.shown_map(), careful)
    assert cli("classify", tmp_path / "job.bbrush", image, "-o", tmp_path)[0] == 0
    np.testing.assert_array_equal(load(tmp_path / "ihc_classes.png"), careful)
