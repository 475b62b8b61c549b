"""Each maker's pixel size is read, and its data bar is no data."""

import struct

import numpy as np
import PIL.Image
import pytest
import tifffile

import bayesbrush as bb
from geodata import opened, valid

SPECIMEN = np.random.default_rng(0).integers(30, 220, (160, 120), np.uint8)
FEI = "[Image]\r\nResolutionX=120\r\nResolutionY=140\r\n"
JEOL = "$CM_FORMAT JEOL/EO\r\n$CM_FULL_SIZE 120 140\r\n$$SM_MICRON_BAR 20\r\n$$SM_MICRON_MARKER 10um\r\n"
HITACHI = "[SemImageFile]\r\nDataSize=120x160\r\nPixelSize=500.0\r\n"
TESCAN = "[MAIN]\r\nImageStripSize=20\r\nPixelSizeX=500.00e-9\r\nPixelSizeY=500.00e-9\r\n"
PHENOM = (
    '<FeiImage><databarHeight>20</databarHeight><pixelWidth unit="nm">500</pixelWidth>'
    '<pixelHeight unit="nm">500</pixelHeight></FeiImage>'
)
ZEISS = "AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 500 nm\r\n"


def with_bar(paper):
    """Its last 20 rows: a frame, lettering on paper, and a row of specimen below."""
    pixels = SPECIMEN.copy()
    pixels[140:159] = paper
    pixels[140] = 0
    pixels[145:155, 10:60:4] = 255 - paper
    return pixels


def write_tagged(path, code, content, pixels):
    kind = "s" if isinstance(content, str) else "B"
    tifffile.imwrite(
        path, pixels, metadata=None, resolution=(300, 300), extratags=[(code, kind, len(content), content)]
    )
    return path


def require_scanned(path):
    image = opened(path)
    assert str(image.metadata.pixel_size.to("µm")) == "0.5 µm"
    assert valid(image).all(axis=1).tolist() == valid(image).any(axis=1).tolist() == [True] * 140 + [False] * 20
    assert image.metadata.notes == ("The last 20 rows are the microscope's data bar, so they are no data.",)
    assert valid(opened(path, as_stored=True)).all()


@pytest.mark.parametrize(
    ("code", "content", "paper"),
    [
        (34682, FEI + "[EScan]\r\nPixelWidth=5e-007\r\nPixelHeight=5e-007\r\n", 0),
        (34682, FEI + "[Beam]\r\nBeam=IRBeam\r\n[IRBeam]\r\nHFW=6e-5\r\nVFW=7e-5\r\n", 0),
        (34683, PHENOM, 0),
        (50431, b"\xff\x4f\xff\x51\0\x90" + TESCAN.encode(), 0),
        (40092, HITACHI.encode("utf-16-le"), 0),
        (34118, ZEISS, 255),
    ],
    ids=["FEI", "FEI navigation", "Phenom", "TESCAN", "Hitachi", "Zeiss"],
)
def test_a_record_in_the_tiff(tmp_path, code, content, paper):
    require_scanned(write_tagged(tmp_path / "a.tif", code, content, with_bar(paper)))


@pytest.mark.parametrize(
    ("image", "name", "content"),
    [
        ("a.tif", "a.txt", JEOL.encode()),
        ("a.bmp", "a.txt", JEOL.encode()),
        ("a.jpg", "a.txt", HITACHI.encode("utf-16")),
        ("a.png", "a-png.hdr", TESCAN.encode()),
    ],
)
def test_a_record_beside_the_picture(tmp_path, image, name, content):
    PIL.Image.fromarray(with_bar(0)).save(tmp_path / image, **({"quality": 95} if image == "a.jpg" else {}))
    (tmp_path / name).write_bytes(content)
    require_scanned(tmp_path / image)
    assert opened(tmp_path / image).metadata.files == (tmp_path / name,)


def test_a_record_that_arrives_after_a_run_makes_it_stale(tmp_path):
    PIL.Image.fromarray(with_bar(0)).save(tmp_path / "a.png")
    project = bb.Project()
    project.add_samples([[50], [60], [190], [200]], [1, 1, 2, 2])
    assert project.run(tmp_path / "a.png", tmp_path / "out")["summary"][0]["unit"] == "pixels"
    (tmp_path / "a.txt").write_text(JEOL)
    assert project.run(tmp_path / "a.png", tmp_path / "out")["summary"][0]["unit"] == "µm²"


def test_a_record_of_a_picture_of_another_size_gives_no_area(tmp_path):
    PIL.Image.fromarray(SPECIMEN[::2, ::2]).save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text(JEOL)
    found = opened(tmp_path / "a.png").metadata
    assert (found.pixel_size, "120 pixels wide" in found.notes[0]) == (None, True)


@pytest.mark.parametrize("specimen", ["noisy", "dark at the foot", "thresholded"])
def test_a_picture_with_no_bar_keeps_every_row(tmp_path, specimen):
    pixels = np.where(SPECIMEN > 215, 255, 0).astype(np.uint8) if specimen == "thresholded" else SPECIMEN.copy()
    if specimen == "dark at the foot":
        pixels[135:] = 0
    assert valid(opened(write_tagged(tmp_path / "a.tif", 34118, ZEISS, pixels))).all()


def write_olympus(path, pages, recorded_on, side, exponent):
    with tifffile.TiffWriter(path) as file:
        for number, page in enumerate(pages):
            file.write(page, metadata=None, extratags=[(33560, "I", 1, 8)] * (number == recorded_on))
    with tifffile.TiffFile(path) as file:
        pointer = file.pages[recorded_on].tags[33560].offset + 8
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, pointer, start := len(content))
    content += struct.pack("<4s54xH", b"SIS0", 1) + struct.pack("<hhI", 1, 1, start + 68)
    path.write_bytes(content + struct.pack("<10xhdd84x", exponent, side, side))
    return path


@pytest.mark.parametrize(
    ("pages", "recorded_on"),
    [([np.dstack([SPECIMEN] * 3), SPECIMEN.astype(np.uint16)], 1), ([SPECIMEN, SPECIMEN[::4, ::4]], 0)],
    ids=["after a picture for viewers", "before a thumbnail"],
)
def test_olympus_gives_its_size_on_any_page(tmp_path, pages, recorded_on):
    found = opened(write_olympus(tmp_path / "a.tif", pages, recorded_on, 500, -9)).metadata
    assert (str(found.pixel_size), found.plane_axes) == ("0.5 µm", {})


def test_an_olympus_file_that_was_never_calibrated_gives_no_area(tmp_path):
    assert opened(write_olympus(tmp_path / "a.tif", [SPECIMEN], 0, 1, 0)).metadata.pixel_size is None


@pytest.mark.parametrize(("unit", "size"), [("nm", "4 nm"), ("1/nm", "None")])
def test_digital_micrograph_gives_a_size_unless_it_is_a_diffraction_pattern(tmp_path, unit, size):
    tags = [(65003, "s", 0, unit), (65004, "s", 0, unit), (65009, "d", 1, 4), (65010, "d", 1, 4)]
    tifffile.imwrite(tmp_path / "a.tif", SPECIMEN, metadata=None, extratags=tags)
    assert str(opened(tmp_path / "a.tif").metadata.pixel_size) == size
