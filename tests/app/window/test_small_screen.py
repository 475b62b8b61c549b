"""Nothing is clipped, or moves under the pointer, on a laptop's screen."""

import numpy as np
import tifffile

from pictures import save


def test_five_classes_and_long_band_names_are_shown_whole(user, tmp_path):
    truth = np.repeat(np.arange(1, 6, dtype=np.uint8), 12)[None].repeat(40, axis=0)
    bands = (40 * truth + np.random.default_rng(0).normal(0, 3, (2, 40, 60))).astype(np.uint16)
    names = {"axes": "CYX", "Channel": {"Name": ["near-infrared reflectance", "red"]}}
    tifffile.imwrite(tmp_path / "scene.ome.tif", bands, metadata=names)
    user.open(tmp_path / "scene.ome.tif")
    user.workspace.change_settings(model="gaussian")
    user.command("Labels…", save(tmp_path / "labels.png", truth), lambda form: None)
    assert user.window.confusion.table.horizontalScrollBar().maximum() == 0
    user.show(user.window.samples)
    user.settle()
    header = user.window.samples.table.horizontalHeader()
    assert header.sectionSize(3) > header.fontMetrics().horizontalAdvance("near-infrared reflectance")


def test_the_cost_controls_stay_still_as_the_advice_grows(painter):
    loss = painter.window.loss
    before = loss.slider.pos()
    painter.type(loss.times.lineEdit(), "5")
    painter.type(loss.sure.lineEdit(), "90")
    assert ("dearest" in loss.advice.text(), loss.slider.pos()) == (True, before)


def test_the_feature_spaces_choices_are_shown_whole(user):
    user.example("Curved bands (a table)")
    view = user.window.feature_space
    assert view.start.isVisible()
    assert user.window.model.controls["adapt"].isHidden()
    assert all(choice.width() >= choice.sizeHint().width() for choice in (view.backdrop, view.points))
    assert not user.window.panes.inputs.isTabVisible(user.window.panes.inputs.indexOf(user.window.channels))
