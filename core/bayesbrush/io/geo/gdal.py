"""GDAL, set up to read local files only."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_OPTIONS = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",  # no address has this name, so every one is refused
    "GDAL_VRT_ENABLE_PYTHON": "NO",
    "VRT_SHARED_SOURCE": "0",  # a source that two handles shared would be read by two threads at once
    "GDAL_CACHEMAX": 128 * 2**20,  # the default is a twentieth of the machine's memory
}

logging.getLogger("rasterio").addHandler(logging.NullHandler())
# Set once, because `catch_warnings` is not safe among threads.
warnings.filterwarnings("ignore", "Dataset has no geotransform", module="rasterio|bayesbrush")


@contextmanager
def gdal() -> Iterator[Any]:
    """Yields rasterio, which is imported only now, since that takes long."""
    import rasterio
    import rasterio.warp

    with rasterio.Env(**_OPTIONS):
        yield rasterio


def open_dataset(path: Path, drivers: list[str]) -> Any:
    """Call inside `gdal`. Only these drivers are tried, since others take a local file for a web service's address."""
    from rasterio.io import DatasetReader

    return DatasetReader(path.absolute(), driver=drivers, sharing=False)
