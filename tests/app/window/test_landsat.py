import csv

import numpy as np
import pytest
import rasterio
from PySide6.QtWidgets import QComboBox

from geodata import write
from shared_data import SHARED, needs_shared


@needs_shared
def test_band_files_and_a_shapefile_become_hectares_and_a_named_geotiff(user, tmp_path):
    def in_hectares(dialog):
        areas = dialog.findChildren(QComboBox)[-1]
        areas.setCurrentIndex(areas.findText("Hectares"))

    with rasterio.open(SHARED / "landsat7" / "image.tif") as scene:
        place = scene.crs, scene.transform
        bands = [write(tmp_path / f"LE07_B{n}.TIF", scene.read(n), *place, nodata=-9999) for n in range(7, 0, -1)]
    user.open(*bands)
    assert user.project.channels.names == tuple(f"B{n}" for n in range(1, 8))
    user.workspace.change_settings(model="gaussian")
    user.command("Labels…", SHARED / "landsat7" / "training_data.shp", lambda dialog: None)
    user.command("Pixel size…", in_hectares)
    assert user.window.areas.table.horizontalHeaderItem(1).text() == "ha"
    user.command("Areas…", tmp_path / "areas.csv")
    user.command("Class map…", tmp_path / "map.tif")

    with rasterio.open(tmp_path / "map.tif") as file:
        assert (file.crs, file.transform, file.nodata) == (*place, 0)
        counts = np.bincount(file.read(1).ravel(), minlength=256)
    rows = list(csv.DictReader((tmp_path / "areas.csv").read_text("utf-8-sig").splitlines()))
    assert {"forest", "water", "urban"} <= {row["name"] for row in rows}
    for row in rows:
        assert (float(row["area"]), row["unit"]) == (pytest.approx(0.09 * counts[int(row["id"])]), "ha")
        assert f"<Category>{row['name']}</Category>" in (tmp_path / "map.tif.aux.xml").read_text()
