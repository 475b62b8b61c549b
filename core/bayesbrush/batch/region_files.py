"""Finding the regions that a run is to measure in each image."""

import re
from pathlib import Path
from typing import NamedTuple

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import Image
from bayesbrush.project.regions import Region

_ENDINGS = (".geojson", ".json", ".gpkg", ".shp", ".zip", ".roi")
_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")


class RunRegions(NamedTuple):
    regions: tuple[Region, ...]
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()


def regions_for(given: tuple[Region, ...] | Path, image_file: Path, image: Image) -> RunRegions:
    """`given` is one set, one file, a folder of files named like the images, or a pattern with * for that name."""
    if not isinstance(given, Path):
        return RunRegions(given)
    from bayesbrush.io.labels.region_files import read_regions

    *passed, path = _up_to_own_file(given, image_file) if given.is_dir() or "*" in given.name else [given]
    regions, notes = read_regions(path, image)
    # A shapefile's names and coordinate system are in files of their own.
    parts = [path.with_suffix(case(end)) for end in _SHAPEFILE_PARTS for case in (str.lower, str.upper)]
    # So is a file that would have been taken first, had it been there.
    return RunRegions(tuple(regions), tuple(notes), (path, *passed, *(parts if path.suffix.lower() == ".shp" else ())))


def _up_to_own_file(given: Path, image_file: Path) -> list[Path]:
    """The names that an image's regions might have, as far as the first that is a file."""
    names = dict.fromkeys([image_file.stem, image_file.name, re.sub(r"(?i)\.ome$", "", image_file.stem)])
    if given.is_dir():
        candidates = [given / f"{name}{ending}" for name in names for ending in _ENDINGS]
    else:
        candidates = [given.with_name(given.name.replace("*", name)) for name in names]
    if found := next((path for path in candidates if path.is_file()), None):
        return candidates[: candidates.index(found) + 1]
    raise BayesBrushError(f"{image_file.name} has no regions of its own: there is no {candidates[0]}.")
