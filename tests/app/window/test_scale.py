import numpy as np
import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit
from rasterio.transform import from_origin

from geodata import RGB, write


def test_a_line_of_known_length_calibrates_and_paints_nothing(painter):
    before, bar = painter.project.sample_counts.tolist(), painter.window.scale_bar
    assert bar.measure(painter.canvas.view) is None
    painter.command("Calibrate by a line")
    painter.answers.append(lambda dialog: dialog.findChild(QLineEdit).setText("12,5"))
    painter.drag((5, 5), (20, 20), (45, 35))
    size = painter.workspace.image.metadata.pixel_size
    assert (size.width, size.unit) == (pytest.approx(0.25, rel=0.01), "µm")
    length, label = bar.measure(painter.canvas.view)
    assert length / painter.canvas.view.zoom * size.width == pytest.approx(float(label.split()[0]), rel=0.02)
    assert painter.project.sample_counts.tolist() == before
    painter.command("Calibrate by a line")
    painter.press("Esc")
    painter.click(30, 12)
    assert painter.project.sample_counts.tolist() != before


@pytest.mark.parametrize(
    ("place", "text"),
    [
        ({}, "E 500035, N 6649975 m"),
        ({"crs": "EPSG:4326", "transform": from_origin(-70, -33, 2e-3, 2e-3)}, "33.005° S, 69.993° W"),
    ],
)
def test_the_readout_gives_map_coordinates_until_the_pointer_leaves(user, tmp_path, place, text):
    user.open(write(tmp_path / "a.tif", **place))
    user.hover(9, 9)
    user.hover(3, 2)
    assert text in user.window.readout.text()
    QApplication.sendEvent(user.canvas, QEvent(QEvent.Type.Leave))
    assert user.window.readout.text() == ""


def test_choosing_hectares_leaves_the_grounds_own_areas(user, tmp_path):
    def choose(dialog):
        areas = dialog.findChildren(QComboBox)[-1]
        areas.setCurrentIndex(areas.findText("Hectares"))

    user.open(write(tmp_path / "a.tif", crs="EPSG:4326", transform=from_origin(0, 80, 1, 1)))
    user.push(user.window.areas.pixel_size, choose)
    assert (user.project.area_unit, user.workspace.entry.reading.pixel_size) == ("ha", None)
    for row, kilometres_a_degree in (0, 20.35), (39, 84.77):
        view = user.canvas.view.centred(30, row, 50)
        length, label = user.window.scale_bar.measure(view)
        assert float(label.split()[0]) / (length / view.zoom) == pytest.approx(kilometres_a_degree, rel=0.01)


def test_the_table_of_areas_follows_the_ground_from_the_pole_to_the_equator(user, tmp_path):
    halves = RGB // 20 + np.repeat(np.uint8([40, 200]), 20)[:, None, None]
    user.open(write(tmp_path / "a.tif", halves, "+proj=longlat +R=6371000", from_origin(0, 90, 6, 2.25)))
    user.workspace.change_settings(model="gaussian")
    user.drag((5, 8), (50, 8))
    user.press("2")
    user.drag((5, 30), (50, 30))
    table, hemisphere = user.window.areas.table, 2 * np.pi * 6371**2
    assert [table.item(row, 2).text() for row in (0, 1)] == ["29.3%", "70.7%"]
    assert float(table.item(1, 1).text().replace(",", "")) == pytest.approx(hemisphere / 2**0.5, rel=1e-3)
