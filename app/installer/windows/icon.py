"""Our icon in Windows' format."""

from pathlib import Path

import PIL.Image

from bayesbrush_assets import FOLDER as ASSETS
from installer.tools import BuildError

_SIZES = 16, 20, 24, 32, 40, 48, 64, 256


def write_icon(path: Path) -> None:
    try:
        from PySide6.QtGui import QImageReader
    except ImportError as error:
        raise BuildError(f"Qt draws the icon, and needs Debian's libegl1 and libgl1 ({error}).") from error
    reader, drawn = QImageReader(str(ASSETS / "icon.svg")), path.with_suffix(".png")
    reader.setScaledSize(reader.size() * (max(_SIZES) / reader.size().width()))
    reader.read().save(str(drawn))
    with PIL.Image.open(drawn) as picture:
        picture.save(path, sizes=[(size, size) for size in _SIZES], bitmap_format="bmp")
