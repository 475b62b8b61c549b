"""What GDAL finds in a file's tags and sidecars: where it lies, and what its bands hold."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bayesbrush.data.georeference import Georeference
from bayesbrush.data.scale import Scale
from bayesbrush.io.geo.gdal import gdal, open_dataset
from bayesbrush.io.geo.geotiff import has_gdal_tags
from bayesbrush.io.geo.sidecars import aux_path, placing_files

_PICTURE_DRIVERS = ["GTiff", "PNG", "JPEG", "BMP", "GIF", "WEBP", "PNM"]


@dataclass(frozen=True)
class GdalFacts:
    place: Georeference | None = None
    gcps: tuple[Any, Any] = ((), None)  # rasterio's ground control points and their CRS
    rpcs: Any = None
    file_names: tuple[str, ...] = ()  # of the files that it went by, in lower case
    names: tuple[str, ...] = ()  # one for each band
    scales: tuple[Scale, ...] = ()
    no_data: dict[int, float] = field(default_factory=dict)  # by band, counted from 0
    no_data_colour: tuple[float, ...] = ()  # a value for each band, all of which must match
    problem: str = ""  # why GDAL could not open it


def gdal_facts(path: Path, is_tiff: bool) -> GdalFacts | None:
    """For a file whose pixels are read without GDAL. None if it has nothing for GDAL, which is slow to load."""
    if not (placing_files(path) or (is_tiff and has_gdal_tags(path))):
        return None
    with gdal() as rasterio:
        try:
            with open_dataset(path, _PICTURE_DRIVERS) as dataset:
                # The decoders obey what the file itself says of no data, and an `.aux.xml` overrules that.
                return facts_of(dataset, with_no_data=aux_path(path).is_file())
        except UnicodeError:
            return GdalFacts(problem="GDAL cannot spell the name of the file or its folder")
        except rasterio.errors.RasterioError:
            return GdalFacts(problem="GDAL cannot open this kind of file")


def facts_of(dataset: Any, with_no_data: bool = False) -> GdalFacts:
    """Call inside `gdal`."""
    crs = dataset.crs.to_wkt(version="WKT2_2019") if dataset.crs else ""
    is_palette = dataset.driver != "GTiff" and dataset.colorinterp[0].name == "palette"
    no_data = dataset.nodatavals if with_no_data and not is_palette else ()
    return GdalFacts(
        place=None if dataset.transform.is_identity else Georeference(tuple(dataset.transform)[:6], crs),
        gcps=dataset.gcps,
        rpcs=dataset.rpcs,
        file_names=tuple(Path(file).name.lower() for file in dataset.files),
        names=tuple(name or "" for name in dataset.descriptions),
        scales=tuple(map(Scale, dataset.scales, dataset.offsets)),
        no_data={band: value for band, value in enumerate(no_data) if value is not None},
        no_data_colour=tuple(map(float, (dataset.get_tag_item("NODATA_VALUES") or "").split())),
    )
