"""What one file's results depend on. A run, the window and the report all compare this value, and nothing else."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import structs

from bayesbrush._util.digest import digest
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.version import __version__
from bayesbrush.batch.options import Options
from bayesbrush.io.files import content_digest
from bayesbrush.io.geo.landsat import landsat_description
from bayesbrush.io.geo.sentinel import sentinel_description
from bayesbrush.io.geo.sidecars import beside, placing_files, sidecars_of
from bayesbrush.io.images.listing import Source
from bayesbrush.io.images.sem_records import records_beside
from bayesbrush.io.project.storing import relative_path
from bayesbrush.mapper import Mapper


class Dependencies(msgspec.Struct, frozen=True, kw_only=True):
    """Each is a digest."""

    # The map
    model: str  # with the losses and the sieve
    files: dict[str, str]  # the content of every file that was read, by its path from the image's folder
    reading: str  # how the project reads this file, and which sidecars it has
    planes: tuple[str, ...]  # their fingerprints, by which strokes find them
    hand_work: str  # the strokes and touch-ups on those
    # What is measured on it, and how that is written
    marks: str  # the regions and the corrections to objects
    measuring: str  # the project's choices of objects, kinds, pieces and ratios
    names: str  # the classes' names, colours and backgrounds, the unit of area, and the release
    # The run's own options
    reading_options: str
    shared_regions: str
    products: str

    def same_map(self, other: "Dependencies") -> bool:
        names = "model", "files", "reading", "hand_work", "reading_options"
        return all(getattr(self, name) == getattr(other, name) for name in names)


class Present:
    """The dependencies that files have now, under a project and a run's options."""

    def __init__(self, mapper: Mapper, options: Options) -> None:
        self._mapper, self._options = mapper, options

    def of(self, source: Source, files: Iterable[Path], planes: Iterable[str]) -> Dependencies:
        mapper, path, planes = self._mapper, source.path, tuple(sorted(planes))
        entry, sidecars = mapper.own_entry(path, source.series), []
        size = mapper.project.pixel_size_of(entry) if entry else mapper.project.usual_pixel_size
        with suppress(OSError, BayesBrushError):
            sidecars = [file.suffix for file in _beside(path) if file]
        return Dependencies(
            files=contents(path, files),
            reading=digest(
                (mapper.reading(path, {}, source.series), size, mapper.project.misstated_pixel_size, sidecars)
            ),
            planes=planes,
            hand_work=mapper.painted.digest(planes),
            marks=digest(mapper.marks(path, source.series)),
            **self.shared,
        )

    def like(self, source: Source, earlier: Dependencies, own_options: bool = True) -> Dependencies:
        """Of the files that were read before. Without `own_options`, those of the earlier run are taken to hold."""
        found = self.of(source, (source.path.parent / name for name in earlier.files), earlier.planes)
        kept = () if own_options else ("reading_options", "shared_regions", "products")
        return structs.replace(found, **{name: getattr(earlier, name) for name in kept})

    @cached_property
    def shared(self) -> dict[str, str]:
        """The fields that are the same for every file."""
        project, options = self._mapper.project, self._options
        # What the files show of a class, and not whether the window hides it.
        shown = [(each.id, each.name, each.colour, each.background) for each in project.categories.values()]
        return {
            "model": self._mapper.digest,
            "measuring": digest(
                (project.objects_for(), project.map_regions, project.ratios, self._mapper.sorting_digest)
            ),
            "names": digest((shown, project.area_unit, __version__)),
            "reading_options": digest((sorted(options.reading.items()), options.stack)),
            "shared_regions": digest(options.regions),
            "products": digest(replace(options, regions=None, reading={})),
        }


def _beside(path: Path) -> list[Path | None]:
    """The files that would be read with an image. One that arrives after a run changes what the image means."""
    describing = *records_beside(path), landsat_description(path), sentinel_description(path)
    return [*sidecars_of(path), *placing_files(path), beside(path, ".prj"), *describing]


def contents(image: Path, files: Iterable[Path]) -> dict[str, str]:
    """The digest of each file, by its path from the image's folder."""
    return {relative_path(file.absolute(), image.parent): content_digest(file) for file in files}
