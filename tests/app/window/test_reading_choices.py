"""Choices that change what the channels are hold for all of a project's images."""

import numpy as np
from PySide6.QtWidgets import QCheckBox

import bayesbrush as bb
from geodata import RGB, valid, write


def images(user):
    return list(user.workspace.analysis.images.values())


def test_the_offer_of_a_mask_hides_each_dates_own_clouds(user, tmp_path):
    dates = []
    for rows in 0, 7:
        clouds = 4 * (np.indices(RGB.shape[:2])[0] < rows).astype(np.uint8)
        dates.append(write(tmp_path / f"date{rows}.tif", np.dstack([RGB, RGB, clouds])))
    user.open(*dates, answers=["Hide its clouds, shadows and snow"])
    assert [(image.shape[2], (~valid(image)).sum()) for image in images(user)] == [(6, 0), (6, 7 * 60)]


def test_as_stored_gives_every_images_stored_numbers(user, tmp_path):
    def declare(file):
        file.scales = [1e-3] * 3

    user.open(*(write(tmp_path / f"{n}.tif", RGB + n, then=declare) for n in (0, 1)))
    assert [image.dtype for image in images(user)] == [np.float32] * 2
    user.command("Read as…", lambda dialog: dialog.findChild(QCheckBox).setChecked(True))
    np.testing.assert_array_equal(images(user), [RGB, RGB + 1])


def test_the_band_files_of_two_dates_are_two_images(user, tmp_path):
    days = {"may": RGB, "june": RGB[::-1]}
    user.open(*(write(tmp_path / f"{day}_B{n + 1}.TIF", days[day][..., n]) for day in days for n in range(3)))
    assert [entry.path.name for entry in user.project.images] == ["may_B1.TIF", "june_B1.TIF"]
    for file in tmp_path.glob("june_*"):
        file.unlink()
    np.testing.assert_array_equal(bb.read_image(tmp_path), RGB)
