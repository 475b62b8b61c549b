"""Finding the regions that a run is to measure in each image."""

from pathlib import Path
from typing import NamedTuple

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import Image
from bayesbrush.project.regions import Region

_ENDINGS = (".geojson", ".json", ".gpkg", ".shp", ".zip", ".roi")


class FoundRegions(NamedTuple):
    regions: tuple[Region, ...]
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()


def regions_for(given: tuple[Region, ...] | Path, image_file: Path, image: Image) -> FoundRegions:
    """`given` is one set, one file, a folder of files named like the images, or a pattern with * for that name."""
    if not isinstance(given, Path):
        return FoundRegions(given)
    from bayesbrush.io.labels.region_files import read_regions

    path = _own_file(given, image_file) if given.is_dir() or "*" in given.name else given
    regions, notes = read_regions(path, image)
    return FoundRegions(tuple(regions), tuple(notes), (path,))


def _own_file(given: Path, image_file: Path) -> Path:
    names = image_file.stem, image_file.name, image_file.name.partition(".")[0]
    if given.is_dir():
        candidates = [given / f"{name}{ending}" for name in names for ending in _ENDINGS]
    else:
        candidates = [given.with_name(given.name.replace("*", name)) for name in names]
    if found := next((path for path in candidates if path.is_file()), None):
        return found
    raise BayesBrushError(f"{image_file.name} has no regions of its own: there is no {candidates[0]}.")
