"""Two dates of one place give a from-to table, on the ground that is clear in both."""

import numpy as np
import pytest
import rasterio
import tifffile
from rasterio.transform import from_origin
from rasterio.warp import calculate_default_transform, reproject
from scipy import ndimage

import bayesbrush as bb
from bayesbrush.io.tables.grid import write_csv
from cells import LAND, dates, picture, project_on
from geodata import UTM, write
from pictures import load, save
from runs import table


@pytest.fixture
def land(tmp_path):
    paths, truths = dates(tmp_path)
    project = project_on(paths[0], truths[0], LAND)
    project.set_measurements(area_unit="ha")
    return project, paths, truths


def areas(rows):
    return {(row["from"], row["to"]): round(row["area"], 6) for row in rows if row["pixels"]}


STAYING = {("water", "water"): 4, ("forest", "forest"): 13, ("field", "field"): 5}


def test_the_table_and_the_map_give_the_change_in_hectares(land, tmp_path):
    project, paths, (before, after) = land
    rows = project.change(*paths, tmp_path / "out")
    assert (areas(rows), len(rows), rows[0]["unit"]) == (STAYING | {("forest", "field"): 2}, 9, "ha")
    assert list(table(tmp_path / "out/change.csv")[0])[:5] == ["from", "to", "pixels", "area", "unit"]
    (value,) = (row["value"] for row in rows if (row["from"], row["to"]) == ("forest", "field"))
    with rasterio.open(tmp_path / "out/change.tif") as file:
        assert (file.transform, file.crs.to_epsg()) == (UTM, 32633)
        assert np.array_equal(file.read(1) == value, before != after)
    assert np.array_equal(load(tmp_path / "out/after_classes.tif"), after)


def test_a_shifted_finer_scene_with_a_cloud_is_lined_up(land, tmp_path):
    project, paths, (_, after) = land
    pixels = picture(after[2:, 5:].repeat(2, 0).repeat(2, 1))
    pixels[6:10, 30:50] = 0
    later = write(tmp_path / "later.tif", pixels, transform=from_origin(500_050, 6_649_980, 5, 5), nodata=0)
    with pytest.warns(UserWarning, match="later.tif may be mapped poorly.*pixels of 5 m"):
        rows = project.change(paths[0], later, tmp_path / "out")
    assert areas(rows) == {
        ("water", "water"): 1.9,
        ("forest", "forest"): 12,
        ("forest", "field"): 1.8,
        ("field", "field"): 5,
    }


def test_another_projection_is_lined_up(land, tmp_path):
    project, paths, _ = land
    with rasterio.open(paths[1]) as file:
        transform, width, height = calculate_default_transform(
            file.crs, "EPSG:32634", 60, 40, *file.bounds, resolution=2
        )
        warped = np.zeros((3, height, width), np.uint8)
        reproject(file.read(), warped, file.transform, src_crs=file.crs, dst_transform=transform, dst_crs="EPSG:32634")
    later = write(tmp_path / "later.tif", warped.transpose(1, 2, 0), "EPSG:32634", transform, nodata=0)
    with pytest.warns(UserWarning, match="pixels of 2 m"):
        assert areas(project.change(paths[0], later, tmp_path / "out")) == STAYING | {("forest", "field"): 2}


def test_images_that_cannot_be_lined_up_are_refused_with_the_cause(land, tmp_path):
    project, paths, (before, _) = land
    rough = picture(
        1 + np.digitize(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(90, 90)), 1), [-0.1, 0.1])
    )
    plain, far = save(tmp_path / "a.png", rough[:80, :80]), from_origin(600_000, 6_650_000, 10, 10)
    coarse, fine = (tmp_path / f"{size}.tif" for size in (2, 1))
    for path, per_micron in (coarse, 0.5), (fine, 1):
        tifffile.imwrite(path, rough, imagej=True, resolution=(per_micron, per_micron), metadata={"unit": "um"})
    for first, second, cause in [
        (coarse, fine, "their pixels are 2 µm and 1 µm"),
        (paths[0], plain, "a.png has no georeference"),
        (paths[0], write(tmp_path / "far.tif", picture(before), transform=far), "no clear ground in common"),
        (paths[0], write(tmp_path / "lost.tif", picture(before), None, far), "lost.tif names no coordinate system"),
        (plain, save(tmp_path / "b.png", rough), "differ in size"),
        (plain, save(tmp_path / "c.png", rough[7:87, 3:83]), "shifted by 7 pixels"),
    ]:
        with pytest.raises(bb.BayesBrushError, match=cause):
            project.change(first, second, tmp_path / "out")
        assert not list(tmp_path.glob("out/*.*[vf]"))


def test_photos_from_a_fixed_camera_are_compared_pixel_for_pixel(land, tmp_path):
    project, _, truths = land
    photos = [save(tmp_path / f"{seed}.png", picture(truth, seed)) for seed, truth in enumerate(truths)]
    with pytest.warns(UserWarning, match="pixel for pixel"):
        rows = project.change(*photos, tmp_path / "out")
    assert [(row["pixels"], row["area"]) for row in rows if row["from"] != row["to"] and row["pixels"]] == [(200, None)]


def test_points_on_both_dates_correct_the_change(land, tmp_path):
    """Half of what the maps call change was a field all along, and the later scene starts further east."""
    project, paths, (before, after) = land
    later = write(tmp_path / "later.tif", picture(after[:, 5:]), transform=from_origin(500_050, 6_650_000, 10, 10))
    out, points = tmp_path / "out", tmp_path / "points.csv"
    before[5:15, 20:30] = 3
    project.change(paths[0], later, out)
    project.draw_points(out, points, 100)
    rows, truths = table(points), {"may.tif": before, "later.tif": after[:, 5:]}
    assert [(row["map_x"], row["map_y"]) for row in rows[::2]] == [(row["map_x"], row["map_y"]) for row in rows[1::2]]
    answers = [LAND[truths[row["image"]][int(row["y"]), int(row["x"])]] for row in rows]
    write_csv(points, [list(rows[0]), *([*list(row.values())[:-1], a] for row, a in zip(rows, answers, strict=True))])
    project.save(tmp_path / "p.bbrush")
    total = bb.load_project(tmp_path / "p.bbrush").check(points, change=out)[-1]
    assert total["area"] == pytest.approx(2)
    assert total["corrected_area_low"] < 1 < total["corrected_area_high"] < 2
    assert float(table(out / "checked_change.csv")[-1]["corrected_area"]) == pytest.approx(1, abs=0.2)
    project.check(points, change=out)
    project.change(paths[0], later, out)
    assert (out / "checked_change.csv").exists()
    project.change(*paths, out)
    assert not (out / "checked_change.csv").exists()
    with pytest.raises(bb.BayesBrushError, match="another change"):
        project.check(points, change=out)


def test_a_change_overwrites_neither_a_study_nor_a_file_of_the_users(land, tmp_path):
    project, paths, _ = land
    project.run(paths, tmp_path / "study")
    with pytest.raises(bb.BayesBrushError, match="holds the results of a study"):
        project.change(*paths, tmp_path / "study")
    project.change(*paths, tmp_path / "change")
    with pytest.raises(bb.BayesBrushError, match="holds a change"):
        project.run(paths, tmp_path / "change")
    (tmp_path / "change.csv").write_text("mine")
    with pytest.warns(UserWarning, match="change.csv"):
        project.change(*paths, tmp_path)
    assert "mine" in [path.read_text("utf-8-sig") for path in tmp_path.glob("change*.csv")]
