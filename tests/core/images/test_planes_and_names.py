"""Only depth is depth, each image of a plate goes by its well, and pixels that are missing are not zeros."""

import h5py
import numpy as np
import pytest
import tifffile
import zarr

from bayesbrush import BayesBrushError
from bayesbrush.data.axes import depth_axis
from geodata import opened

PLANES = np.random.default_rng(0).integers(1, 256, (3, 30, 20), np.uint8)


@pytest.mark.parametrize(("axes", "is_depth"), [("ZYX", True), ("IYX", True), ("RYX", False), ("AYX", False)])
def test_a_tiffs_tiles_and_angles_are_not_depth(tmp_path, axes, is_depth):
    tifffile.imwrite(tmp_path / "a.tif", PLANES, photometric="minisblack", metadata={"axes": axes})
    found = opened(tmp_path / "a.tif").metadata.plane_axes
    assert (list(found.values()), depth_axis(found) is not None) == ([3], is_depth)


@pytest.mark.parametrize(("names", "axes"), [("time lat lon", {"T": 3}), ("position y x", {"M": 3})])
def test_an_arrays_coordinates_say_what_its_axes_are(tmp_path, names, axes):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        cube = file.create_dataset("cube", data=PLANES)
        for along, name, size in zip(cube.dims, names.split(), PLANES.shape, strict=True):
            file.create_dataset(name, data=np.arange(size)).make_scale(name)
            along.attach_scale(file[name])
    zarr.create_array(tmp_path / "a.zarr", data=PLANES, dimension_names=names.split())
    for image in opened(tmp_path / "a.h5"), opened(tmp_path / "a.zarr"):
        assert (image.metadata.plane_axes, image.shape) == (axes, (30, 20, 1))


def test_an_ome_plates_images_go_by_their_wells(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for plane in PLANES:
            file.write(plane)
    samples = [f'<WellSample><ImageRef ID="Image:{n}"/></WellSample>' for n in range(3)]
    wells = f'<Well Row="2" Column="2">{samples[0]}</Well><Well Row="27" Column="0">{samples[1]}{samples[2]}</Well>'
    xml = tifffile.tiffcomment(tmp_path / "a.ome.tif").replace("<Image ", f"<Plate>{wells}</Plate><Image ", 1)
    tifffile.tiffcomment(tmp_path / "a.ome.tif", xml)
    assert opened(tmp_path / "a.ome.tif").metadata.series_names == ("C3", "AB1 field 1", "AB1 field 2")


def test_a_zarr_collections_images_go_by_their_own_names(tmp_path):
    top = zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=2)
    for number, name in enumerate(["control", "treated"]):
        (image := top.require_group(str(number))).create_array("0", data=PLANES[number])
        image.attrs["multiscales"] = [{"name": name, "axes": ["y", "x"], "datasets": [{"path": "0"}]}]
    second = opened(tmp_path / "a.zarr", series=2)
    assert (second.metadata.series_names, np.asarray(second)[..., 0].tolist()) == (
        ("control", "treated"),
        PLANES[1].tolist(),
    )


@pytest.mark.parametrize(("lost", "cause"), [("file", "missing: first.h5"), ("array", "no such array"), ("", "")])
def test_an_hdf5_source_that_is_gone_is_named(tmp_path, lost, cause):
    with h5py.File(tmp_path / "first.h5", "w") as file:
        file["other" if lost == "array" else "plane"] = PLANES[0]
    for name, source in ("second.h5", "first.h5"), ("third.h5", "second.h5"):
        layout = h5py.VirtualLayout(PLANES[0].shape, np.uint8)
        layout[:] = h5py.VirtualSource(source, "plane", PLANES[0].shape)
        with h5py.File(tmp_path / name, "w") as file:
            file.create_virtual_dataset("plane", layout)
    if lost == "file":
        (tmp_path / "first.h5").unlink()
    if lost:
        with pytest.raises(BayesBrushError, match=cause):
            opened(tmp_path / "third.h5")
    else:
        image = opened(tmp_path / "third.h5")
        np.testing.assert_array_equal(np.asarray(image)[..., 0], PLANES[0])
        assert {file.name for file in image.metadata.files} == {"first.h5", "second.h5"}
