"""Pixel sizes and colours, as ImageJ, OME, slide scanners and microscopes state them."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile

from bayesbrush.data.calibration import PixelSize, length_unit
from bayesbrush.data.reading import Reading
from bayesbrush.io.images.opening import open_image

IMAGEJ = Path("/usr/share/java/ij.jar")
GREY = np.random.default_rng(0).integers(0, 256, (32, 48), np.uint8)
RAMP = np.arange(256, dtype=np.uint16) * 256
LOOKUP_TABLE = np.stack([RAMP * 0, RAMP, RAMP * 0])
PALETTE = np.random.default_rng(1).integers(0, 256, (3, 256), np.uint16) * 256
REPORTER = """
public class Report {
    public static void main(String[] paths) {
        for (String path : paths) {
            ij.ImagePlus image = new ij.io.Opener().openImage(path);
            ij.measure.Calibration c = image.getCalibration();
            image.setTypeToColor256();
            System.out.println(c.pixelWidth + ";" + c.pixelHeight + ";" + c.pixelDepth + ";" + c.getXUnit() + ";"
                + c.getYUnit() + ";" + c.getZUnit() + ";" + (image.getType() == ij.ImagePlus.COLOR_256));
        }
    }
}
"""
# What follows "ImageJ=" in the description, the resolution and its unit, and the size that these mean.
STATED = [
    ("unit=micron\nspacing=2.5", (4, 2), "NONE", PixelSize(0.25, 0.5, "µm", 2.5)),
    ("unit=\\u00B5m\nspacing=-2", (2, 2), "NONE", PixelSize(0.5, 0.5, "µm", 2)),
    ("unit=\\u03BCm", (2, 2), "INCH", PixelSize(0.5, 0.5, "µm", 1)),
    ("unit=um\nspacing=3", (20000, 20000), "CENTIMETER", PixelSize(0.5, 0.5, "µm", 3)),
    ("unit=\\u00C5", (2, 2), "NONE", PixelSize(0.5, 0.5, "Å", 1)),
    ("unit=nm\nyunit=um\nzunit=um\nspacing=0.05", (0.25, 200), "NONE", PixelSize(4, 5, "nm", 50)),
    ("unit=cm", (40, 40), "CENTIMETER", PixelSize(0.025, 0.025, "cm", 1)),
    ("unit=inch", (250, 250), "INCH", PixelSize(0.004, 0.004, "in", 1)),
    ("unit=mm", (10, 10), "CENTIMETER", PixelSize(0.1, 0.1, "mm", 1)),
    ("unit=pixel", (2, 2), "NONE", None),
    ("unit=furlong", (2, 2), "NONE", None),
]


def write_stated(path, text, resolution, unit):
    description = f"ImageJ=1.54f\nimages=2\nslices=2\n{text}\n"
    options = {"resolution": resolution, "resolutionunit": unit, "metadata": None}
    tifffile.imwrite(path, np.stack([GREY, GREY]), description=description, **options)


@pytest.mark.parametrize(("text", "resolution", "unit", "size"), STATED)
def test_imagejs_scale_is_read(tmp_path, text, resolution, unit, size):
    write_stated(tmp_path / "a.tif", text, resolution, unit)
    found = open_image(tmp_path / "a.tif").metadata
    assert found.pixel_size == size
    assert bool(found.notes) == ("furlong" in text)


@pytest.mark.skipif(not (IMAGEJ.exists() and shutil.which("javac")), reason="needs Java and ImageJ")
def test_scales_and_palettes_agree_with_imagejs_own_reader(tmp_path):
    paths = [tmp_path / f"{number}.tif" for number in range(len(STATED) + 2)]
    for path, stated in zip(paths, STATED, strict=False):
        write_stated(path, *stated[:3])
    for path, colours in zip(paths[-2:], (LOOKUP_TABLE, PALETTE), strict=True):
        tifffile.imwrite(path, GREY, imagej=True, colormap=colours)
    (tmp_path / "Report.java").write_text(REPORTER)
    command = ["java", "-Djava.awt.headless=true", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8", "-cp", IMAGEJ]
    lines = subprocess.check_output([*command, tmp_path / "Report.java", *paths], encoding="utf-8").splitlines()
    for path, line in zip(paths, lines, strict=True):
        fields, image = line.split(";"), open_image(path)
        assert (image.shape[2] == 3) == (fields[6] == "true")
        if (size := image.metadata.pixel_size) is None:
            assert length_unit(fields[3]) is None
            continue
        for side, value, unit in zip(("width", "height", "depth"), fields[:3], fields[3:6], strict=True):
            assert getattr(size.to(unit), side) in (None, pytest.approx(abs(float(value))))


def test_8_bit_colour_gives_colours_and_a_lookup_table_gives_measurements(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY, imagej=True, colormap=PALETTE)
    tifffile.imwrite(tmp_path / "b.tif", GREY, imagej=True, colormap=LOOKUP_TABLE)
    np.testing.assert_array_equal(open_image(tmp_path / "a.tif"), PALETTE.T[GREY] // 256)
    np.testing.assert_array_equal(open_image(tmp_path / "a.tif", reading=Reading(palette=False)), GREY[..., None])
    measured = open_image(tmp_path / "b.tif")
    np.testing.assert_array_equal(measured, GREY[..., None])
    assert measured.metadata.channel_colours == ("#00ff00",)


def test_fijis_slice_labels_are_not_names_but_its_colours_are_kept(tmp_path):
    tables = [(LOOKUP_TABLE // 256).astype(np.uint8)[order] for order in ([0, 2, 1], [1, 0, 2])]
    metadata = {"axes": "CYX", "mode": "composite", "Labels": ["c:1/2 - a.czi #1", "c:2/2 - a.czi #1"], "LUTs": tables}
    tifffile.imwrite(tmp_path / "a.tif", np.stack([GREY, GREY]), imagej=True, metadata=metadata)
    found = open_image(tmp_path / "a.tif").metadata
    assert (found.channel_names, found.channel_colours) == ((), ("#0000ff", "#ff0000"))


def test_ome_gives_each_side_its_own_unit_and_channels_their_colours(tmp_path):
    sizes = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
    channels = {"Name": ["DAPI", ""], "Color": [65535, -16776961], "EmissionWavelength": [461, 610]}
    metadata = {"axes": "ZCYX", "Channel": channels, **sizes}
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((2, 2, 8, 9), np.uint8), ome=True, metadata=metadata)
    found = open_image(tmp_path / "a.tif").metadata
    assert found.pixel_size == PixelSize(250, 500, "nm", 2000)
    assert (found.channel_names, found.wavelengths) == (("DAPI", ""), (461, 610))
    assert found.channel_colours == ("#0000ff", "#ff0000")


METASERIES = (
    '<MetaData><PlaneInfo><prop id="spatial-calibration-state" type="bool" value="on"/>'
    '<prop id="spatial-calibration-x" type="float" value="0.5"/><prop id="spatial-calibration-y" type="float" '
    'value="0.5"/><prop id="spatial-calibration-units" type="string" value="um"/></PlaneInfo></MetaData>'
)
PER_CENTIMETRE = {"resolution": (20000, 20000), "resolutionunit": "CENTIMETER"}


@pytest.mark.parametrize(
    "options",
    [
        {"description": "Aperio Image Library v12\n48x32|AppMag = 20|MPP = 0,5000|Left = 2"},
        {"description": "<QPI><Name>DAPI</Name></QPI>", "software": "PerkinElmer-QPI", **PER_CENTIMETRE},
        {"extratags": [(34682, "s", 0, "[Scan]\r\nPixelWidth=5e-007\r\nPixelHeight=5e-007\r\n")]},
        {"extratags": [(34118, "s", 0, "AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 500 nm\r\n")]},
        {"description": METASERIES, "software": "MetaSeries"},
        {"extratags": [(700, "B", 24, b'<iScan ScanRes="0.500"/>')], "software": "Ventana"},
        PER_CENTIMETRE,
        {"resolution": (50800, 50800), "resolutionunit": "INCH"},
    ],
    ids=["Aperio", "Akoya", "FEI", "Zeiss SEM", "MetaMorph", "Ventana", "centimetres", "inches"],
)
def test_an_instruments_own_scale_is_read(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", GREY, tile=(16, 16), metadata=None, **options)
    assert str(open_image(tmp_path / "a.tif").metadata.pixel_size.to("µm")) == "0.5 µm"


@pytest.mark.parametrize(
    ("count", "unit", "noted"),
    [(72, "INCH", False), (37.8, "CENTIMETER", False), (300, "INCH", True), (118.11, "CENTIMETER", True)],
)
def test_a_size_to_print_at_gives_no_area(tmp_path, count, unit, noted):
    tifffile.imwrite(tmp_path / "a.tif", GREY, resolution=(count, count), resolutionunit=unit)
    found = open_image(tmp_path / "a.tif").metadata
    assert found.pixel_size is None
    assert ["84.667 µm" in note for note in found.notes] == ([True] if noted else [])


@pytest.mark.parametrize(("side", "size"), [(352.7778, "None"), (264.583, "None"), (100, "100 µm"), (254, "254 µm")])
def test_a_screens_resolution_is_no_size_after_conversion_to_ome(tmp_path, side, size):
    tifffile.imwrite(tmp_path / "a.tif", GREY, ome=True, metadata={"PhysicalSizeX": side, "PhysicalSizeY": side})
    assert str(open_image(tmp_path / "a.tif").metadata.pixel_size) == size


def test_a_screens_resolution_is_no_size_in_imagejs_centimetres(tmp_path):
    write_stated(tmp_path / "a.tif", "unit=cm", (28.35, 28.35), "CENTIMETER")
    assert open_image(tmp_path / "a.tif").metadata.pixel_size is None
