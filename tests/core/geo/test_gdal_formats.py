import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.vrt import WarpedVRT

from bayesbrush import BayesBrushError
from bayesbrush._util.boxes import Box
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.reading import Reading
from bayesbrush.io.geo.projection import reproject
from bayesbrush.io.geo.scene import scene_files
from geodata import RGB, opened, valid, write
from shared_data import SHARED, needs_shared

FORMATS = [("JP2OpenJPEG", "a.jp2"), ("ENVI", "a.bsq"), ("VRT", "a.vrt"), ("HFA", "a.img")]


def converted(folder, driver, name, pixels=RGB, **options):
    lossless = {"reversible": True, "quality": 100} if driver == "JP2OpenJPEG" else {}
    rasterio.shutil.copy(write(folder / "source.tif", pixels, **options), folder / name, driver, **lossless)
    return folder / name


def vrt(source, size=9):
    return (
        f'<VRTDataset rasterXSize="{size}" rasterYSize="9"><VRTRasterBand dataType="Byte" band="1"><SimpleSource>'
        f'<SourceFilename relativeToVRT="1">{source}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>'
    )


@pytest.mark.parametrize(("driver", "name"), FORMATS)
def test_any_window_is_read_from_any_thread(tmp_path, monkeypatch, driver, name):
    monkeypatch.setattr("bayesbrush.io.geo.gdal_image._LOAD_WHOLE_UP_TO", 0)
    pixels = np.random.default_rng(0).integers(0, 50, (70, 1100, 2)).astype("i2") - 9
    image = opened(converted(tmp_path, driver, name, pixels, nodata=-9))
    assert (image.in_memory, image.metadata.pixel_size) == (False, PixelSize(10, 10, "m"))
    windows = [(Box(top, 3 * top, 70, 1100 - top), step) for top in range(0, 60, 7) for step in (1, 3, 600)]
    with ThreadPoolExecutor(4) as pool:
        for (box, step), block in zip(windows, pool.map(lambda window: image.read(*window), windows), strict=True):
            np.testing.assert_array_equal(block.pixels, expected := pixels[box.slices(step)])
            assert np.all((expected != -9).all(axis=2) == (True if block.valid is None else block.valid))
    assert image.read_for_display(image.bounds, 8).pixels.shape == (9, 138, 2)


def test_alpha_and_palettes_are_read_as_in_a_tiff(tmp_path):
    path = converted(tmp_path, "VRT", "a.vrt", pixels := np.dstack([RGB, RGB[..., 0] // 100]))
    np.testing.assert_array_equal(valid(opened(path)), pixels[..., 3] > 0)
    np.testing.assert_array_equal(opened(path, alpha="channel"), pixels)
    colours = {0: (9, 8, 7), 1: (1, 2, 3), 2: (4, 5, 6)}
    path = converted(tmp_path, "VRT", "b.vrt", pixels[..., 3], then=lambda file: file.write_colormap(1, colours))
    np.testing.assert_array_equal(opened(path), np.array(list(colours.values()))[pixels[..., 3]])


def test_warped_and_nested_vrts_are_read(tmp_path):
    with rasterio.open(write(tmp_path / "a.tif")) as file, WarpedVRT(file, crs="EPSG:4326") as warped:
        rasterio.shutil.copy(warped, tmp_path / "warped.vrt", "VRT")
        expected = warped.read().transpose(1, 2, 0)
    rasterio.shutil.copy(tmp_path / "warped.vrt", tmp_path / "copy.vrt", "VRT")
    np.testing.assert_array_equal(opened(tmp_path / "copy.vrt"), expected)
    (tmp_path / "outer.vrt").write_text(vrt("warped.vrt"))
    assert {file.name for file in opened(tmp_path / "outer.vrt").metadata.files} == {"warped.vrt", "a.tif"}


def test_neither_a_vrt_nor_a_crs_reaches_a_server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.tif"
        (tmp_path / "inner.vrt").write_text(vrt(f"/vsicurl/{address}"))
        (tmp_path / "tiles.xml").write_text(f"<GDAL_WMS><Service><ServerUrl>{address}</ServerUrl></Service></GDAL_WMS>")
        write(tmp_path / "masked.tif")
        (tmp_path / "masked.tif.msk").write_text(vrt(address))
        for source in (address, f"/vsicurl/{address}", f"WMS:{address}", "inner.vrt", "tiles.xml", "masked.tif"):
            (tmp_path / "a.vrt").write_text(vrt(source))
            with pytest.raises(BayesBrushError, match=r"refers to|is not a TIFF"):
                opened(tmp_path / "a.vrt")
        with pytest.raises(BayesBrushError, match="web address"):
            reproject([(0, 0)], address, "EPSG:4326")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("text", "cause"), [(vrt("gone.tif"), "gone.tif"), (vrt("a.vrt"), "itself"), (vrt("b.tif", 2 * 10**9), "limit")]
)
def test_an_unsound_vrt_is_refused_with_its_cause(tmp_path, text, cause):
    write(tmp_path / "b.tif")
    (tmp_path / "a.vrt").write_text(text)
    with pytest.raises(BayesBrushError, match=cause):
        opened(tmp_path / "a.vrt")


@pytest.mark.parametrize(
    ("old", "new"),
    [("lines   = 40", "lines = 41"), ("lines   = 40", "lines = 900000"), ("bands   = 3", "bands = 9999")],
)
def test_an_envi_header_that_claims_too_much_is_refused(tmp_path, old, new):
    path, header = converted(tmp_path, "ENVI", "a.bsq"), tmp_path / "a.hdr"
    header.write_text(header.read_text().replace(old, new))
    with pytest.raises(BayesBrushError):
        opened(path)


@pytest.mark.parametrize("side", [None, 60_000, 2_000_000])
def test_a_jpeg_2000_that_is_cut_short_or_claims_too_much_is_refused(tmp_path, side):
    data = bytearray((path := converted(tmp_path, "JP2OpenJPEG", "a.jp2")).read_bytes())
    if side:
        struct.pack_into(">2I", data, data.index(b"ihdr") + 4, side, side)
        struct.pack_into(">6I", data, data.index(b"\xff\x4f\xff\x51") + 8, side, side, 0, 0, side, side)
    path.write_bytes(data if side else data[:-3000])
    with pytest.raises(BayesBrushError, match=r"a\.jp2"):
        opened(path)


@needs_shared
@pytest.mark.parametrize("suffix", [".raw", ".hdr"])
def test_a_real_cube_has_its_values_and_wavelengths(suffix):
    data = SHARED / "peers" / "corn-kernel-hyperspectral.raw"
    image = opened(data.with_suffix(suffix))
    np.testing.assert_array_equal(image, np.fromfile(data, "<u2").reshape(31, 580, 43).transpose(0, 2, 1))
    assert (len(image.metadata.wavelengths), image.metadata.wavelengths[0]) == (580, 366.551)
    assert scene_files(data.with_suffix(suffix), Reading()) == (data, data.with_suffix(".hdr"))
