import csv

import numpy as np
import pytest
import tifffile

from imagej import needs_imagej, open_in_imagej

Z, Y, X = np.indices((16, 64, 64))
BALL = (2 * (Z - 8)) ** 2 + (Y - 32) ** 2 + (X - 32) ** 2 < 14**2


@needs_imagej
def test_paint_three_planes_and_export_a_hyperstack_and_its_volume(user, cli, tmp_path):
    signal = np.stack([500 + 200 * BALL, 500 - 80 * BALL], axis=1)
    pixels = (signal + np.random.default_rng(0).normal(0, 40, signal.shape)).astype(np.uint16)
    facts = {"axes": "ZCYX", "unit": "um", "spacing": 1}
    tifffile.imwrite(stack := tmp_path / "stack.tif", pixels, imagej=True, resolution=(2, 2), metadata=facts)
    user.open(stack)
    for steps in 4, 4, 3:
        for _ in range(steps):
            user.press("Ctrl+Up")
        for key, line in ("1", ((8, 8), (55, 10))), ("2", ((28, 32), (36, 32))):
            user.press(key)
            user.drag(*line)
    user.press("Ctrl+Down")
    shown = user.shown_map()

    user.press("Ctrl+E", "Whole stack", tmp_path / "map.tif")
    user.command("Volumes…", tmp_path / "volumes.csv")
    (opened,) = open_in_imagej(tmp_path / "map.tif")
    classes = opened["pixels"][0, :, 0]
    assert (opened["size"], opened["unit"]) == ([0.5, 0.5, 1], "µm")
    np.testing.assert_array_equal(classes[10], shown)
    assert ((classes == 2) == BALL).mean() > 0.98
    ball = list(csv.DictReader((tmp_path / "volumes.csv").read_text("utf-8-sig").splitlines()))[1]
    assert float(ball["volume"]) == pytest.approx((classes == 2).sum() / 4)

    user.press("Ctrl+S", tmp_path / "job.bbrush")
    assert cli("classify", tmp_path / "job.bbrush", stack, "--stack", "-o", tmp_path / "out")[0] == 0
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/stack_classes.tif"), classes)
    assert (tmp_path / "out/volumes.csv").read_bytes() == (tmp_path / "volumes.csv").read_bytes()
