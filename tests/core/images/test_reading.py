"""The user's choices, axes, stacks and files that change."""

import os
import pickle

import numpy as np
import PIL.Image
import pytest
import tifffile

from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.reading import Reading
from bayesbrush.data.stacks import planes_of
from bayesbrush.io.images import planes, tiff_segments
from bayesbrush.io.images.opening import open_image

CUBE = np.random.default_rng(0).integers(1, 256, (24, 36, 5), np.uint8)
PAGES = np.moveaxis(CUBE, 2, 0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.fixture
def by_window(monkeypatch):
    monkeypatch.setattr(planes, "_LOAD_WHOLE_UP_TO", 0)


def read(path, plane=None, **choices):
    return open_image(path, plane, reading=Reading(**choices))


@pytest.mark.parametrize(
    "choices",
    [
        {"series": 0},
        {"series": 1.5},
        {"axes": "CY"},
        {"axes": "ZZYX"},
        {"axes": "RGB"},
        {"alpha": "yes"},
        {"no_data": "none"},
        {"pixel_size": PixelSize(0, 1, "m")},
    ],
    ids=str,
)
def test_a_senseless_choice_is_refused(choices):
    with pytest.raises(BayesBrushError):
        Reading(**choices)


@pytest.mark.parametrize("axes", ["YXC", "CYX", "YCX", "XYC", "YXS", "CXY"])
@pytest.mark.parametrize("declared", [True, False])
def test_axes_are_as_the_file_or_else_the_user_says(path, axes, declared):
    stored = CUBE.transpose(["YXC".index(axis) for axis in axes.replace("S", "C")])
    tifffile.imwrite(path, stored, photometric="minisblack", metadata={"axes": axes} if declared else {})
    np.testing.assert_array_equal(read(path, axes=None if declared else axes.lower()), CUBE)


@pytest.mark.parametrize("shape", [(24, 36, 1), (1, 24, 36), (1, 24, 36, 1), (1, 24, 36, 5), (1, 1, 24, 36)])
def test_axes_of_length_one_are_passed_over(path, shape):
    tifffile.imwrite(path, (pixels := CUBE[..., : 5 if shape[-1] == 5 else 1]).reshape(shape))
    image = read(path)
    np.testing.assert_array_equal(image, pixels)
    assert image.metadata.plane_axes == {}


def test_plain_pages_are_planes_until_the_user_says_otherwise(path):
    first, *rest = map(PIL.Image.fromarray, PAGES)
    first.save(path, save_all=True, append_images=rest)
    found = read(path).metadata
    assert (found.axes, found.stored_shape, found.plane_axes) == ("PYX", PAGES.shape, {"P": 5})
    np.testing.assert_array_equal(read(path, axes="CYX"), CUBE)
    np.testing.assert_array_equal(read(path, {"Z": 3}, axes="ZYX"), CUBE[..., 3:4])
    with pytest.raises(BayesBrushError, match="5 × 24 × 36 values: give 3 letters"):
        read(path, axes="TZYX")


def test_the_axes_chosen_for_a_batch_do_not_garble_its_photos(tmp_path):
    PIL.Image.fromarray(CUBE[..., :3]).save(tmp_path / "a.png")
    PIL.Image.fromarray(CUBE[..., 0]).save(tmp_path / "b.png")
    np.testing.assert_array_equal(read(tmp_path / "a.png", axes="CYX"), CUBE[..., :3])
    np.testing.assert_array_equal(read(tmp_path / "b.png", axes="ZYX"), CUBE[..., :1])


def test_three_planes_that_were_saved_as_rgb_can_be_planes_again(path):
    tifffile.imwrite(path, PAGES[:4], photometric="rgb", planarconfig="separate", extrasamples=["unassalpha"])
    np.testing.assert_array_equal(read(path, {"Z": 3}, axes="ZYX"), CUBE[..., 3:4])


def test_an_npy_stack_needs_its_axes(tmp_path):
    np.save(path := tmp_path / "a.npy", np.stack([PAGES, PAGES // 2]))
    with pytest.raises(BayesBrushError, match="give its axes"):
        read(path)
    np.testing.assert_array_equal(read(path, {"T": 1}, axes="TCYX"), CUBE // 2)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_alpha_can_be_a_channel(tmp_path, suffix):
    pixels = CUBE[..., :4] // 128 * 200
    PIL.Image.fromarray(pixels).save(path := tmp_path / f"a{suffix}")
    image = read(path, alpha="channel")
    np.testing.assert_array_equal(image, pixels)
    assert image.read(image.bounds).valid is None
    assert image.metadata.has_alpha


def test_an_unmarked_fourth_band_can_be_a_mask(tmp_path):
    np.save(path := tmp_path / "a.npy", pixels := CUBE[..., :4] // 128)
    image = read(path, alpha="mask")
    np.testing.assert_array_equal(image, pixels[..., :3])
    np.testing.assert_array_equal(image.read(image.bounds).valid, pixels[..., 3] > 0)


def test_a_typed_no_data_value_replaces_the_files(path):
    tifffile.imwrite(path, np.array([[-1, -9999, 4]], "f4"), extratags=[(42113, "s", 0, "-1")])
    assert read(path).read(Box(0, 0, 1, 3)).valid.tolist() == [[False, True, True]]
    assert read(path, no_data=-9999).read(Box(0, 0, 1, 3)).valid.tolist() == [[True, False, True]]


def test_a_typed_pixel_size_keeps_the_files_z_spacing(path):
    tifffile.imwrite(path, PAGES, imagej=True, resolution=(2, 2), metadata={"axes": "ZYX", "unit": "um", "spacing": 3})
    assert read(path).metadata.pixel_size == PixelSize(0.5, 0.5, "µm", 3)
    assert read(path, pixel_size=PixelSize(200, 200, "nm")).metadata.pixel_size == PixelSize(200, 200, "nm", 3000)


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"tile": (16, 16)}], ids=str)
@pytest.mark.parametrize("small", [True, False])
def test_planes_are_read_without_parsing_the_file_again(path, monkeypatch, options, small):
    monkeypatch.setattr(planes, "_SMALL_PLANE", 2**20 if small else 0)
    tifffile.imwrite(path, PAGES, ome=True, metadata={"axes": "ZYX"}, **options)
    image = read(path, {"Z": 2})
    monkeypatch.setattr(tifffile, "TiffFile", None)
    for plane in planes_of(image):
        np.testing.assert_array_equal(
            image.at_plane(plane).read(Box(3, 4, 20, 30), 2).pixels[..., 0], PAGES[plane["Z"], 3:20:2, 4:30:2]
        )
    assert image.at_plane({"Z": 0}).at_plane({"Z": 2}).token == image.token
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(image)), image)


def test_an_imagej_stack_that_is_cut_short_is_not_taken_for_its_first_plane(path):
    tifffile.imwrite(path, PAGES, imagej=True, metadata={"axes": "ZYX"})
    path.write_bytes(path.read_bytes()[: PAGES.nbytes * 2 // 5])
    with pytest.raises(BayesBrushError, match="cut short"):
        read(path)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("in_place", [True, False])
def test_a_file_replaced_while_open_is_noticed(path, by_window, compression, in_place):
    tifffile.imwrite(path, PAGES[0], compression=compression)
    os.utime(path, (1e9, 1e9))
    image = read(path)
    tifffile.imwrite(other := path if in_place else path.with_name("new"), PAGES[1], compression=compression)
    other.replace(path)
    with pytest.raises(BayesBrushError, match="changed on disk"):
        image.read(image.bounds)


@pytest.mark.parametrize("rows", [1, 5])
def test_the_tiles_of_a_wide_image_decode_each_strip_once(path, by_window, monkeypatch, rows):
    monkeypatch.setattr(tiff_segments._decoded_strips, "limit", 0)
    monkeypatch.setattr(tiff_segments, "_BAND_ROWS", 6)
    decoded, decode = [], tiff_segments.PageReader._decoded
    monkeypatch.setattr(tiff_segments.PageReader, "_decoded", lambda *given: decoded.append(given[2]) or decode(*given))
    tifffile.imwrite(path, CUBE[..., :3], compression="lzw", rowsperstrip=rows)
    image = read(path)
    for box in image.bounds.tiles(4):
        for step in 1, 3:
            np.testing.assert_array_equal(image.read(box, step).pixels, CUBE[..., :3][box.slices(step)])
    assert decoded == list(range(-(-24 // rows)))


def test_pillows_guard_stays_on_and_does_not_stop_us(tmp_path, monkeypatch):
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 10)
    PIL.Image.fromarray(CUBE[..., :3]).save(tmp_path / "a.jpg")
    assert read(tmp_path / "a.jpg").shape == (24, 36, 3)
    assert PIL.Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("IM0001", bytes(128) + b"DICM", "DICOM.*Fiji"),
        ("a.tif", bytes(208) + b"MAP ", "MRC.*Fiji"),
        ("a.nii.gz", b"\x1f\x8b", "NIfTI"),
        ("a.oib", b"\xd0\xcf\x11\xe0", "Olympus.*bfconvert"),
        ("a.ims", b"\x89HDF\r\n\x1a\n", "Imaris.*bfconvert"),
        ("a.cr2", b"II*\0\x10\0\0\0CR", "raw.*darktable"),
        ("a.mp4", b"\0\0\0\x18ftypisom", "video.*ffmpeg"),
        ("a.geojson", b"{}", "import it as labels"),
        ("a.ilp", b"\x89HDF\r\n\x1a\n", "ilastik.*labels"),
        ("a.xyz", b"whatever", "no image format"),
        ("a.png", b"", "empty"),
    ],
)
def test_a_foreign_file_is_named_and_not_called_damaged(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BayesBrushError, match=said) as refusal:
        read(tmp_path / name)
    assert "damaged" not in str(refusal.value)


@pytest.mark.parametrize(("axes", "shape"), [("ZYX", (24, 36, 1)), ("CYX", (24, 36, 4))])
def test_four_planes_or_channels_that_are_stored_as_rgba_are_what_the_file_calls_them(path, axes, shape):
    tifffile.imwrite(path, PAGES[:4], photometric="rgb", planarconfig="separate", metadata={"axes": axes})
    np.testing.assert_array_equal(read(path), CUBE[..., : shape[2]])
