"""Opening an image file of any supported kind."""

import logging
import re
import struct
from pathlib import Path

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage, Image, Metadata
from bayesbrush.io.files import reading
from bayesbrush.io.geo.georeference import with_sidecars
from bayesbrush.io.images.pixels import require_decodable, upright

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".svs")
_PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".gif", ".heic", ".heif")
IMAGE_SUFFIXES = (*_PHOTO_SUFFIXES, ".pgm", ".ppm", ".pbm", ".pnm", ".npy", *TIFF_SUFFIXES)
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "GIF", "PPM")
_HEIF_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")
_ORIENTATION_TAG = 274
_NETPBM_HEADER = re.compile(rb"P([2356])" + rb"(?:\s|#[^\n\r]*[\n\r])+(\d+)" * 3 + rb"\s")

# With no handler, their remarks on sound files (any interlaced PNG, for one) would go to stderr.
for _decoder in ("imagecodecs", "tifffile"):
    logging.getLogger(_decoder).addHandler(logging.NullHandler())


def open_image(path: Path, plane: dict[str, int] | None = None, as_labels: bool = False) -> Image:
    """Open a file by its content, whatever its name. With `as_labels` a palette gives its indices."""
    with reading(path, "an image"):
        with path.open("rb") as file:
            start = file.read(32)
        if start[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
            from bayesbrush.io.images.tiff import open_tiff

            image = open_tiff(path, plane or {}, as_labels)
        elif plane:
            raise BayesBrushError(f"{path.name} has only one plane.")
        elif start.startswith(b"\x93NUMPY"):
            image = _open_npy(path)
        elif start[:2] in (b"P2", b"P3", b"P5", b"P6"):
            image = _open_netpbm(path)
        elif start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS:
            image = _open_heif(path)
        else:
            image = _open_photo(path, start, as_labels)
        image.metadata = with_sidecars(image.metadata, path)
        return image


def _open_photo(path: Path, start: bytes, as_labels: bool) -> Image:
    import PIL.Image

    # Pillow's own guard stops short of a 200 MP phone photo, so ours takes its place.
    PIL.Image.MAX_IMAGE_PIXELS = None
    try:
        photo = PIL.Image.open(path, formats=_PILLOW_FORMATS)
    except PIL.UnidentifiedImageError as error:
        raise BayesBrushError(
            f"{path.name} could not be read as an image: it is damaged, or not a PNG, JPEG, TIFF, BMP, WebP, "
            "PGM, PPM, HEIC or .npy file."
        ) from error
    with photo:
        bits = start[24] if photo.format == "PNG" else 8
        require_decodable(path, photo.height, photo.width, 8 if bits == 16 else 4)
        orientation, notes = None, []
        try:
            exif = PIL.Image.Exif()
            exif.load(photo.info.get("exif", b""))
            orientation = exif.get(_ORIENTATION_TAG)
        except (SyntaxError, struct.error):
            notes.append("The EXIF data is damaged, so the picture may not be upright.")
        pixels: Array
        if as_labels and photo.mode in ("P", "1"):
            pixels = np.asarray(photo)
        elif photo.format == "PNG":
            import imagecodecs

            # Pillow would cut 16-bit colour to 8 bits.
            pixels = imagecodecs.png_decode(path.read_bytes())
            if as_labels and bits < 8:
                pixels //= 255 // (2**bits - 1)
        else:
            mode = ("L" if photo.mode in ("1", "L", "LA") else "RGB") + "A" * photo.has_transparency_data
            pixels = np.asarray(photo if photo.mode in (mode, "F") else photo.convert(mode))
        if getattr(photo, "is_animated", False) and photo.format != "MPO":
            notes.append("Only the first frame of the animation is used.")
    return _with_alpha_as_mask(upright(pixels, orientation), Metadata(notes=tuple(notes)))


def _with_alpha_as_mask(pixels: Array, metadata: Metadata) -> Image:
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        return ArrayImage(np.ascontiguousarray(pixels[..., :-1]), pixels[..., -1] > 0, metadata)
    return ArrayImage(pixels, None, metadata)


def _open_heif(path: Path) -> Image:
    try:
        import pillow_heif
    except ImportError as error:
        raise BayesBrushError(
            f'{path.name} is a HEIC photo, which needs the heic extra: run pip install ".[heic]" in the '
            "BayesBrush folder."
        ) from error
    photo = pillow_heif.open_heif(path, convert_hdr_to_8bit=False)
    require_decodable(path, photo.size[1], photo.size[0], 6)
    return _with_alpha_as_mask(np.array(photo)[:, : photo.size[0]], Metadata())


def _open_npy(path: Path) -> Image:
    # Mapping the file checks its header against its length before anything is allocated.
    mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    if mapped.ndim in (2, 3):
        require_decodable(path, mapped.shape[0], mapped.shape[1], mapped[:1, :1].nbytes)
        mapped = np.array(mapped, order="C")
    return ArrayImage(mapped)


def _open_netpbm(path: Path) -> Image:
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
    return ArrayImage(pixels, None, Metadata(bits=white.bit_length()))
