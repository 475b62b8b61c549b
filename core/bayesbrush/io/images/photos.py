"""The everyday formats, which are decoded whole: PNG, JPEG, BMP, WebP, GIF, HEIC and Netpbm."""

import re
import struct
from importlib import import_module
from pathlib import Path

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.image import Metadata
from bayesbrush.io.images.extras import import_extra
from bayesbrush.io.images.pixels import require_decodable
from bayesbrush.io.images.series import Series

_PLUGINS = {"PNG": "Png", "JPEG": "Jpeg", "BMP": "Bmp", "WEBP": "WebP", "GIF": "Gif", "PPM": "Ppm"}
_ORIENTATION_TAG = 274
_PNG_BIT_DEPTH_AT = 24
_NETPBM_HEADER = re.compile(rb"P([2356])" + rb"(?:\s|#[^\n\r]*[\n\r])+(\d+)" * 3 + rb"\s")


def read_photo(path: Path, kind: str, as_labels: bool) -> Series:
    """`kind` is Pillow's name for the format."""
    import PIL.Image

    # PIL.Image.open applies Pillow's size guard, which stops short of a 200 MP phone photo and is set for the whole
    # process. Its plug-ins do not, so ours takes its place.
    import_module(f"PIL.{_PLUGINS[kind]}ImagePlugin")
    with path.open("rb") as file:
        bits = file.read(32)[_PNG_BIT_DEPTH_AT] if kind == "PNG" else 8
        file.seek(0)
        photo = PIL.Image.OPEN[kind][0](file, str(path))
        require_decodable(path, photo.height, photo.width, 8 if bits == 16 else 4)
        orientation, notes = 1, []
        try:
            exif = PIL.Image.Exif()
            exif.load(photo.info.get("exif", b""))
            orientation = exif.get(_ORIENTATION_TAG, 1)
        except (SyntaxError, struct.error):
            notes.append("The EXIF data is damaged, so the picture may not be upright.")
        pixels: Array
        if as_labels and photo.mode in ("P", "1"):
            pixels = np.asarray(photo)
        elif kind == "PNG":
            import imagecodecs

            # Pillow would cut 16-bit colour to 8 bits.
            pixels = imagecodecs.png_decode(path.read_bytes())
            if as_labels and bits < 8:
                pixels //= 255 // (2**bits - 1)
        else:
            mode = "L" if photo.mode in ("1", "L", "LA") else "RGB"
            if photo.has_transparency_data:
                mode += "A"
            pixels = np.asarray(photo if photo.mode in (mode, "F") else photo.convert(mode))
        if getattr(photo, "is_animated", False) and photo.format != "MPO":
            notes.append("Only the first frame of the animation is used.")
    turn = int(orientation) if orientation in range(2, 9) else 1
    return _with_any_alpha(pixels, Metadata(notes=tuple(notes), orientation=turn))


def read_heif(path: Path) -> Series:
    pi_heif = import_extra("pi_heif", "heic", f"{path.name} is a HEIC photo")
    photo = pi_heif.open_heif(path, convert_hdr_to_8bit=False)
    require_decodable(path, photo.size[1], photo.size[0], 6)
    return _with_any_alpha(np.array(photo)[:, : photo.size[0]], Metadata())


def _with_any_alpha(pixels: Array, metadata: Metadata) -> Series:
    pixels = np.atleast_3d(pixels)
    return Series(pixels, "YXS", metadata, alphas=(pixels.shape[2] - 1,) if pixels.shape[2] in (2, 4) else ())


def read_netpbm(path: Path) -> Series:
    """Pillow rescales these and cuts 16-bit colour, so the values are read directly."""
    with path.open("rb") as file:
        header = _NETPBM_HEADER.match(file.read(65536))
        if header is None or not 0 < int(header[4]) < 2**16:
            raise ValueError("its header is damaged")
        kind, width, height, white = map(int, header.groups())
        shape = height, width, 3 if kind in (3, 6) else 1
        dtype = np.dtype(">u2" if white > 255 else "u1")
        require_decodable(path, height, width, shape[2] * dtype.itemsize)
        file.seek(header.end())
        if kind in (5, 6):
            values = np.frombuffer(file.read(), dtype)
        else:
            values = np.array(re.sub(rb"#.*", b"", file.read()).split(), dtype)
    if len(values) < np.prod(shape):
        raise ValueError("it is cut short")
    pixels = values[: np.prod(shape)].reshape(shape)
    return Series(pixels, "YXS", Metadata(bits=white.bit_length()))
