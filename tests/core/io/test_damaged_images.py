import contextlib
import io
import struct
import tracemalloc
import zlib

import numpy as np
import PIL.Image
import pytest
import tifffile

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.io.images import pixels
from bayesbrush.io.images.opening import open_image

RGB = np.random.default_rng(0).integers(0, 256, (20, 24, 3), np.uint8)
KINDS = ["PNG", "JPEG", "BMP", "WEBP", "GIF", "PPM", "npy", "strips", "tiles", "ome"]


def encoded(kind):
    file = io.BytesIO()
    if kind == "npy":
        np.save(file, RGB)
    elif kind.islower():
        options = {"strips": {}, "tiles": {"tile": (16, 16), "compression": "zlib"}, "ome": {"ome": True}}[kind]
        tifffile.imwrite(file, RGB, **options)
    else:
        PIL.Image.fromarray(RGB).save(file, kind)
    return bytearray(file.getvalue())


def claiming(kind, side):
    """A small file whose header says that it is `side` pixels square."""
    content = encoded(kind)
    if kind == "PNG":
        content[16:24] = struct.pack(">II", side, side)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    elif kind == "JPEG":
        struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, side, side)
    elif kind == "BMP":
        struct.pack_into("<II", content, 18, side, side)
    elif kind == "PPM":
        content = content.replace(b"24 20", b"%d %d" % (side, side), 1)
    elif kind == "npy":
        content = content.replace(b"(20, 24, 3), }      ", b"(%d, %d, 3), }" % (side, side))
    else:
        with tifffile.TiffFile(io.BytesIO(content)) as file:
            for name in ("ImageWidth", "ImageLength"):
                struct.pack_into("<I", content, file.pages[0].tags[name].valueoffset, side)
    return content


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "PPM", "npy", "strips", "tiles"])
def test_a_huge_header_is_refused_before_anything_is_allocated(tmp_path, kind):
    (path := tmp_path / "huge").write_bytes(claiming(kind, 60_000))
    tracemalloc.start()
    try:
        with pytest.raises(BayesBrushError, match=r"huge .*(tiled TIFF|cut short|more pixels|file size)"):
            open_image(path)
        assert tracemalloc.get_traced_memory()[1] < 20 * 2**20
    finally:
        tracemalloc.stop()


def test_a_200_megapixel_photo_is_within_the_limit(tmp_path):
    pixels.require_decodable(tmp_path, 12_240, 16_320, 8)
    with pytest.raises(BayesBrushError, match="300 megapixels"):
        pixels.require_decodable(tmp_path, 20_000, 16_000, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_cut_short_is_refused(tmp_path, kind):
    content = encoded(kind)
    (path := tmp_path / "short").write_bytes(content[: len(content) // 2])
    with pytest.raises(BayesBrushError, match="short"):
        open_image(path)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning", "ignore::SyntaxWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_damage_gives_an_image_or_our_own_error(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(pixels, "MOST_WHOLE_PIXELS", 10**6)
    random, sound, refused = np.random.default_rng(0), encoded(kind), 0
    for _ in range(60):
        content = sound.copy()
        for place in random.integers(0, 250, 3):
            content[place] = random.integers(256)
        (path := tmp_path / "damaged").write_bytes(content)
        refused += 1
        with contextlib.suppress(BayesBrushError):
            image = open_image(path)
            assert len(image.channels.names) == image.shape[2]
            refused -= 1
    assert refused


@pytest.mark.parametrize(("name", "cause"), [("gone.png", "does not exist"), ("", "is a folder"), ("text.png", "PNG")])
def test_what_is_no_image_is_named_with_the_cause(tmp_path, name, cause):
    (tmp_path / "text.png").write_text("hello")
    with pytest.raises(BayesBrushError, match=f"{name}.*{cause}"):
        open_image(tmp_path / name)
