"""Channels on screen, and overruling how a file is read."""

import numpy as np
import PIL.Image
import pytest
import tifffile
import zarr
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox, QSpinBox, QWidget

from bayesbrush.data.mask import Mask
from bayesbrush.data.reading import Reading
from bayesbrush_app.gui.widgets.basic import Note

LEFT = Qt.MouseButton.LeftButton
# Each channel is bright in its own third of the image.
THIRDS = (np.arange(90) // 30 == np.arange(3)[:, None, None]) * np.full((60, 1), 3000, np.uint16) + np.uint16(100)


@pytest.fixture
def cells(user, tmp_path):
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP", "mCherry"]}}
    tifffile.imwrite(tmp_path / "cells.tif", THIRDS, ome=True, photometric="minisblack", metadata=metadata)
    user.open(tmp_path / "cells.tif")
    user.show(user.window.channels)
    user.settle()
    return user


def colours(user):
    (picture,) = user.canvas.picture.tiles.values()
    return [picture.pixelColor(x, 5).name() for x in (5, 35, 65)]


def click_row(user, number, x):
    channels = user.window.channels.list
    QTest.mouseClick(
        channels.viewport(), LEFT, pos=QPoint(x, channels.visualItemRect(channels.item(number)).center().y())
    )
    user.settle()


def field(dialog, name):
    return next(child for child in dialog.findChildren(QWidget) if child.accessibleName().startswith(name))


def typed(**texts):
    def fill(dialog):
        for name, text in texts.items():
            box = field(dialog, name.replace("_", " "))
            if hasattr(box, "findData"):
                box.showPopup()
                box.view().setCurrentIndex(box.model().index(box.findData(text), 0))
                QTest.keyClick(box.view(), Qt.Key.Key_Return)
            else:
                QTest.keyClicks(box, text)

    return fill


def test_channels_open_in_their_dyes_colours_and_each_can_be_hidden_or_recoloured(cells):
    panel = cells.window.channels
    assert colours(cells) == ["#0000ff", "#00ff00", "#ff0000"]
    cells.click(5, 5)
    fitted = cells.results.fitted
    click_row(cells, 1, x=10)
    assert colours(cells) == ["#0000ff", "#000000", "#ff0000"]
    click_row(cells, 2, x=120)
    cells.push(panel.colour, lambda dialog: dialog.setCurrentColor(QColor("#ff00ff")))
    cells.push(panel.alone)
    assert colours(cells) == ["#000000", "#000000", "#ff00ff"]
    assert cells.results.fitted is fitted
    cells.push(panel.reset)
    assert colours(cells) == ["#0000ff", "#00ff00", "#ff0000"]


def test_a_range_is_typed_or_dragged_undone_in_one_step_and_saved(cells, tmp_path):
    panel = cells.window.channels
    cells.type(panel.high, "6100")
    assert colours(cells) == ["#000080", "#00ff00", "#ff0000"]
    start, middle, end = (QPoint(round(panel.histogram.x_of(value)), 9) for value in (6100, 5000, 4100))
    QTest.mousePress(panel.histogram, LEFT, pos=start)
    for point in middle, end:
        QTest.mouseMove(panel.histogram, point)
    QTest.mouseRelease(panel.histogram, LEFT, pos=end)
    cells.settle()
    assert float(panel.high.text()) == pytest.approx(4100, abs=30)
    cells.command("Undo")
    assert panel.high.text() == "6100"
    cells.type(panel.low, "9000")
    cells.command("Save", tmp_path / "p.bbrush")
    cells.open(tmp_path / "p.bbrush")
    assert colours(cells) == ["#000080", "#00ff00", "#ff0000"]
    cells.push(panel.fit)
    assert colours(cells)[0] == "#0000ff"


def test_pages_become_channels_and_a_mistyped_choice_keeps_the_form_open(user, tmp_path):
    first, *rest = map(PIL.Image.fromarray, THIRDS)
    first.save(tmp_path / "pages.tif", save_all=True, append_images=rest)
    user.open(tmp_path / "pages.tif")
    user.click(5, 5)

    def mistype_then_correct(dialog):
        typed(Axes="CY")(dialog)
        dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok).click()
        assert any("does not name axes" in note.text() for note in dialog.findChildren(Note))
        typed(Axes="x")(dialog)

    user.push(user.window.images.read_as, mistype_then_correct)
    assert (user.workspace.image.shape, user.project.reading) == ((60, 90, 3), Reading(axes="CYX"))
    assert len(user.workspace.entry.labels)


def test_another_series_never_takes_the_strokes_of_the_first(user, tmp_path):
    with tifffile.TiffWriter(tmp_path / "wells.tif") as file:
        for pixels in THIRDS:
            file.write(pixels)
    user.open(tmp_path / "wells.tif")
    user.command("Read as…", typed(Which_of="2"))
    user.click(5, 5)
    user.command("Read as…", typed(Which_of="3"))
    assert [(entry.reading.series, bool(len(entry.labels))) for entry in user.project.images] == [(2, True), (3, False)]
    np.testing.assert_array_equal(np.asarray(user.workspace.image)[..., 0], THIRDS[2])


def test_band_files_open_as_one_image_and_a_mask_hides_part_of_it(user, tmp_path):
    paths = [tmp_path / f"scene_{name}.tif" for name in ("blue", "green", "red")]
    for path, pixels in zip([*paths, tmp_path / "scene_cloud.tif"], [*THIRDS, THIRDS[1] // 3000], strict=True):
        tifffile.imwrite(path, pixels)
    user.open(*paths)
    assert (len(user.project.images), user.project.reading.bands) == (1, ("*_blue.tif", "*_green.tif", "*_red.tif"))
    user.command("Read as…", typed(What_marks="file", Mask_file="*_cloud.tif", Values_to_hide="1"))
    image = user.workspace.image
    np.testing.assert_array_equal(image.read(image.bounds).valid, THIRDS[1] == 100)
    assert user.project.reading.mask == Mask("1", "*_cloud.tif")


def test_a_quality_band_of_the_image_itself_can_be_the_mask(cells):
    def choose(dialog):
        typed(What_marks="band", Values_to_hide="3100")(dialog)
        dialog.findChild(QSpinBox).setValue(3)

    cells.command("Read as…", choose)
    image = cells.workspace.image
    np.testing.assert_array_equal(image.read(image.bounds).valid, THIRDS[2] == 100)


def test_a_file_that_needs_its_axes_is_added_with_them(user, tmp_path):
    np.save(tmp_path / "stack.npy", np.stack([THIRDS, THIRDS]))
    user.command("Add images as…", tmp_path / "stack.npy", typed(Axes="ZCYX"))
    assert (user.workspace.image.shape, user.workspace.image.metadata.plane_axes) == ((60, 90, 3), {"Z": 2})
    assert user.canvas.isVisible()


def test_a_zarr_folder_is_opened_by_the_file_that_describes_it(user, tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=THIRDS[0])
    user.open(tmp_path / "a.zarr/zarr.json")
    assert (user.workspace.entry.name, user.workspace.image.shape) == ("a.zarr", (60, 90, 1))


def test_one_of_a_cubes_three_bands_is_found_and_swapped_for_another(user, tmp_path):
    np.save(tmp_path / "cube.npy", np.moveaxis(THIRDS, 0, 2).repeat(10, axis=2))
    user.open(tmp_path / "cube.npy")
    panel = user.window.channels
    user.show(panel)
    user.settle()
    red = user.project.display.bands[0]
    assert colours(user) == ["#0000ff", "#00ff00", "#ff0000"]
    user.choose(panel.shown, str(red))
    click_row(user, red, x=10)
    panel.list.scrollToTop()
    click_row(user, 1, x=10)
    assert colours(user) == ["#ff00ff", "#00ff00", "#000000"]
