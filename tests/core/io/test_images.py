import io
import subprocess
import sys

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import pillow_heif
import pytest

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.io.geo.georeference import write_sidecars
from bayesbrush.io.images.opening import open_image

RGB = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
DEEP = np.random.default_rng(1).integers(0, 65536, (12, 20, 3), np.uint16)
SMOOTH = np.dstack(np.broadcast_arrays(*np.ogrid[0:192:6, 0:192:4], 90)).astype(np.uint8)
WORLD = "30\n0\n0\n-30\n500015\n4000015\n"


def read(path, **options):
    image = open_image(path, **options)
    return image.read(image.bounds)


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".webp", ".ppm", ".tif"])
def test_lossless_colour_keeps_its_values(tmp_path, suffix):
    PIL.Image.fromarray(RGB).save(path := tmp_path / f"叶 子{suffix}", lossless=True)
    pixels, valid = read(path)
    np.testing.assert_array_equal(pixels, RGB, strict=True)
    assert valid is None


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".pgm", ".tif", ".jpg"])
def test_grey_has_one_channel(tmp_path, suffix):
    PIL.Image.fromarray(RGB[..., 0]).save(path := tmp_path / f"a{suffix}")
    with PIL.Image.open(path) as expected:
        np.testing.assert_array_equal(read(path).pixels, np.atleast_3d(expected), strict=True)


def test_content_decides_the_format_not_the_name(tmp_path):
    PIL.Image.fromarray(RGB).save(tmp_path / "a.jpg", "PNG")
    np.testing.assert_array_equal(read(tmp_path / "a.jpg").pixels, RGB)


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".gif", ".tif"])
def test_a_palette_gives_colours_as_an_image_and_indices_as_labels(tmp_path, suffix):
    indices, colours = RGB[..., 0] % 3, np.array([[10, 20, 30], [255, 0, 0], [0, 99, 200]], np.uint8)
    picture = PIL.Image.fromarray(indices)
    picture.putpalette(colours.tobytes())
    picture.save(path := tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(read(path).pixels, colours[indices], strict=True)
    np.testing.assert_array_equal(read(path, as_labels=True).pixels[..., 0], indices)


@pytest.mark.parametrize(("suffix", "channels"), [(".png", 3), (".png", 1), (".tif", 3), (".tif", 1), (".webp", 3)])
def test_alpha_is_a_mask_and_not_a_channel(tmp_path, suffix, channels):
    alpha = RGB[..., 0] // 64 * 85
    PIL.Image.fromarray(np.dstack([RGB[..., :channels], alpha])).save(path := tmp_path / f"a{suffix}", lossless=True)
    pixels, valid = read(path)
    np.testing.assert_array_equal(valid, alpha > 0)
    np.testing.assert_array_equal(pixels[valid], RGB[..., :channels][valid])


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cmyk_becomes_rgb(tmp_path, suffix):
    PIL.Image.new("CMYK", (16, 16), (255, 0, 102, 51)).save(path := tmp_path / f"a{suffix}", quality=100)
    np.testing.assert_allclose(read(path).pixels[8, 8], [0, 204, 122], atol=2)


def test_16_bit_png_colour_is_not_cut(tmp_path):
    (path := tmp_path / "a.png").write_bytes(imagecodecs.png_encode(DEEP))
    np.testing.assert_array_equal(read(path).pixels, DEEP, strict=True)


@pytest.mark.parametrize(
    ("content", "expected", "depth"),
    [
        (b"P6 20 12 65535\n" + DEEP.astype(">u2").tobytes(), DEEP, "16-bit"),
        (b"P5\n# camera\n2 1\n4095\n\x0f\xff\x00\x0a", [[[4095], [10]]], "12-bit"),
        (b"P2\n2 1\n15\n3 # dark\n15\n", [[[3], [15]]], "4-bit"),
        (b"P3 1 1 255 1 2 3", [[[1, 2, 3]]], "8-bit"),
        (b"P1 2 1 1 0", [[[0], [255]]], "8-bit"),
    ],
    ids=["P6", "P5", "P2", "P3", "P1"],
)
def test_netpbm_values_are_not_rescaled(tmp_path, content, expected, depth):
    (path := tmp_path / "a.pnm").write_bytes(content)
    image = open_image(path)
    np.testing.assert_array_equal(image, expected)
    assert image.channels.depth == depth


@pytest.mark.parametrize("dtype", ["u1", "<i2", ">u2", "f2", "f4", "f8", "i8"])
@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 4), (5, 6, 40)])
def test_npy_keeps_its_dtype_and_every_band(tmp_path, dtype, shape):
    array = np.asfortranarray((np.arange(np.prod(shape)) % 200).reshape(shape).astype(dtype))
    np.save(path := tmp_path / "a.npy", array)
    pixels = read(path).pixels
    np.testing.assert_array_equal(pixels, np.atleast_3d(array))
    assert pixels.dtype == np.dtype(dtype).newbyteorder("=")


def test_nan_and_infinity_are_no_data(tmp_path):
    np.save(path := tmp_path / "a.npy", np.array([[[1, np.nan], [1, 2], [np.inf, 0]]]))
    assert read(path).valid.tolist() == [[False, True, False]]


@pytest.mark.parametrize(
    "array", [np.zeros(4), np.zeros((2, 2, 2, 2)), np.zeros((0, 3)), np.zeros((2, 2), complex), np.full((2, 2), None)]
)
def test_an_array_that_is_no_image_is_refused(tmp_path, array):
    np.save(path := tmp_path / "a.npy", array)
    with pytest.raises(BayesBrushError):
        open_image(path)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_every_exif_orientation_comes_out_upright(tmp_path, orientation, suffix):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    PIL.Image.fromarray(RGB).save(path := tmp_path / f"a{suffix}", exif=exif)
    with PIL.Image.open(path) as stored:
        np.testing.assert_array_equal(read(path).pixels, PIL.ImageOps.exif_transpose(stored))


def test_damaged_exif_does_not_keep_a_photo_shut(tmp_path):
    PIL.Image.fromarray(RGB).save(path := tmp_path / "a.jpg", exif=b"Exif\0\0rubbish here")
    image = open_image(path)
    assert image.shape == RGB.shape
    assert "EXIF" in image.metadata.notes[0]


def test_an_animation_gives_its_first_frame_and_says_so(tmp_path):
    first, second = map(PIL.Image.fromarray, (RGB, 255 - RGB))
    first.save(path := tmp_path / "a.png", save_all=True, append_images=[second])
    image = open_image(path)
    np.testing.assert_array_equal(image, RGB)
    assert "first frame" in image.metadata.notes[0]


def test_heic_opens_with_the_extra_and_names_it_without(tmp_path, monkeypatch):
    pillow_heif.from_pillow(PIL.Image.fromarray(SMOOTH)).save(path := tmp_path / "a.heic", quality=-1, chroma=444)
    np.testing.assert_allclose(read(path).pixels, SMOOTH, atol=4)
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(BayesBrushError, match=r"\[heic\]"):
        open_image(path)


def test_decoders_keep_their_remarks_off_stderr(tmp_path):
    PIL.Image.fromarray(RGB).save(png := io.BytesIO(), "PNG")
    bad_checksum = b"\0\0\0\3tEXta\0b\0\0\0\0"
    (path := tmp_path / "a.png").write_bytes(png.getvalue()[:-12] + bad_checksum + png.getvalue()[-12:])
    (tmp_path / "b.tif").write_bytes(b"II*\0\xff\xff\0\0")
    script = (
        "import contextlib, pathlib, sys; from bayesbrush.io.images.opening import open_image\n"
        "for path in pathlib.Path(sys.argv[1]).iterdir():\n"
        "    with contextlib.suppress(ValueError): open_image(path)"
    )
    assert subprocess.run([sys.executable, "-c", script, path.parent], capture_output=True, check=True).stderr == b""


@pytest.mark.parametrize("name", ["a.pgw", "a.pngw", "a.wld", "a.PGW"])
def test_a_world_file_and_aux_xml_follow_the_image(tmp_path, name):
    PIL.Image.fromarray(RGB).save(path := tmp_path / "a.png")
    (tmp_path / name).write_text(WORLD)
    (tmp_path / "a.png.aux.xml").write_text("<PAMDataset><SRS>EPSG:32633</SRS><PAMRasterBand/></PAMDataset>")
    write_sidecars(open_image(path).metadata, tmp_path / "map.tif")
    assert (tmp_path / "map.tfw").read_text() == WORLD
    assert (tmp_path / "map.tif.aux.xml").read_text() == "<PAMDataset><SRS>EPSG:32633</SRS></PAMDataset>"


@pytest.mark.parametrize("name", ["a.png.aux.xml", "a.prj"])
def test_a_georeference_that_is_not_carried_over_is_mentioned(tmp_path, name):
    PIL.Image.fromarray(RGB).save(path := tmp_path / "a.png")
    (tmp_path / "a.pgw").write_text(WORLD)
    (tmp_path / name).write_text("PROJCS[")
    (note,) = open_image(path).metadata.notes
    assert name in note
    assert "not carried over" in note
