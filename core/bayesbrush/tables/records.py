"""What is kept of a survey: enough to write every table again without the image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import msgspec
import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import part_of_progress
from bayesbrush.data.calibration import PixelSize
from bayesbrush.measure.areas import Area, areas, volumes
from bayesbrush.measure.survey import Survey, Volume, remark_on, scope_of
from bayesbrush.project.document import Project, plane_label
from bayesbrush.project.indices import value_names
from bayesbrush.tables.populations import Population


class Tally(msgspec.Struct, omit_defaults=True):
    """The pixels of some part of a map. Each dict is by action id."""

    name: str
    pixels: dict[int, int]
    ground: dict[int, float] = {}  # the pixels weighted by their area on the ground, where that varies
    objects: dict[int, int] = {}  # for the classes that are counted
    # Only of a region that has a row among the pieces:
    centre: tuple[float, float] | None = None
    ratios: list[float | None] = []
    kind: int = 0  # of its largest object

    @classmethod
    def of(cls, name: str, counts: Array, weighted: Array, objects: dict[int, int] | None = None) -> Self:
        pixels, ground = ({key: row[key].item() for key in np.flatnonzero(row).tolist()} for row in (counts, weighted))
        return cls(name, pixels, {} if ground == pixels else ground, objects or {})

    @property
    def counts(self) -> Array:
        """(256,)."""
        return np.bincount(np.array(list(self.pixels), int), list(self.pixels.values()), 256).astype(np.int64)

    @property
    def weighted(self) -> Array:
        """(256,)."""
        return np.bincount(list(self.ground), list(self.ground.values()), 256) if self.ground else self.counts


class PlaneRecord(msgspec.Struct, omit_defaults=True):
    plane: dict[str, int]
    whole: Tally  # less any excluded regions
    inside: Tally  # all the regions together
    regions: list[Tally] = []
    channel_sums: dict[int, list[float]] = {}  # inside, by action id

    @classmethod
    def of(cls, survey: Survey, with_intensities: bool = False) -> Self:
        counts, weighted, label = survey.regions.counts, survey.regions.weighted, plane_label(survey.image.plane)
        regions = [
            Tally.of(name, counts.by_region[place], weighted.by_region[place], survey.objects_in_region(place))
            for place, name in enumerate(survey.regions.placed.names)
        ]
        if survey.project.map_regions or survey.project.ratios:
            _describe_pieces(regions, survey)
        whole, inside = Tally.of(label, counts.whole, weighted.whole), Tally.of(label, counts.inside, weighted.inside)
        record = cls(survey.image.plane, whole, inside, regions)
        if with_intensities:
            sums = survey.channel_sums()
            record.channel_sums = {action_id: sums[action_id].tolist() for action_id in inside.pixels}
        return record


class Counted(msgspec.Struct, omit_defaults=True, kw_only=True):
    """Of an image, one plane of a stack, or a whole stack."""

    label: str  # such as "Z3 T1" for one plane
    planes: list[PlaneRecord]
    scope: str  # what `inside` covers, in words
    remark: str = ""  # in words, how any count differs from a plain one of the model's map
    in_regions: bool = False  # whether regions were asked for
    volumes: list[Tally] = []  # of a whole stack, at each time
    volume_regions: list[list[Tally]] = []  # at each time, the drawn regions through all its planes, if it has several
    populations: list[Population] = []  # of each plane or time whose objects were counted

    @classmethod
    def of(cls, label: str, surveys: Sequence[Survey], times: Sequence[Volume] = (), intensities: bool = False) -> Self:
        """`times` are the volumes of these planes, if they are a whole stack."""
        planes = []
        for number, survey in enumerate(surveys):
            with part_of_progress(number / len(surveys), 1 / len(surveys)):
                planes.append(PlaneRecord.of(survey, intensities))
        return cls(
            label=label,
            planes=planes,
            scope=scope_of(surveys),
            remark=remark_on(surveys),
            in_regions=not surveys[0].regions.placed.whole,
            volumes=[_tally_of(volume) for volume in times],
            volume_regions=[_regions_through(volume) for volume in times if len(volume.planes) > 1],
            populations=_populations(surveys, times),
        )

    @property
    def moments(self) -> int:
        """Its time points or positions, each of which has a line in the summary."""
        return max(len(self.volumes), 1)

    @property
    def has_regions(self) -> bool:
        return self.in_regions or any(plane.regions for plane in self.planes)


@dataclass(frozen=True, eq=False)
class Measured:
    """What the tables need of one of their images."""

    file_name: str
    counted: Counted
    pixel_size: PixelSize | None
    channel_names: tuple[str, ...]  # none unless intensities were measured
    conditions: Mapping[str, str] = field(default_factory=dict, kw_only=True)  # of the study's design, by column

    @classmethod
    def of(
        cls, name: str, surveys: Sequence[Survey], times: Sequence[Volume] = (), intensities: bool = False
    ) -> "Measured":
        """`name` is that of the file, and of one plane or time if only that is meant."""
        names = value_names(surveys[0].image.channels, surveys[0].project.objects.indices) if intensities else ()
        counted = Counted.of("", surveys, times, intensities)
        if len(surveys) == 1 and not times:
            counted.planes[0].whole.name = ""
        return cls(name, counted, surveys[0].pixel_size, names)

    @property
    def name(self) -> str:
        return self.name_of(self.counted.label)

    def name_of(self, label: str) -> str:
        """Of one of its planes, or one of its times."""
        return f"{self.file_name} {label}".strip()

    @property
    def counts(self) -> Array:
        """(256,) pixels by action id, inside any regions."""
        return np.asarray(np.sum([plane.inside.counts for plane in self.counted.planes], axis=0))

    def areas(self, project: Project) -> list[Area]:
        """Inside any regions. Those of a whole stack are its volumes, if it has one time point."""
        if self.counted.volumes:
            return volumes(project, self.counts, self.pixel_size if len(self.counted.volumes) == 1 else None)
        return areas(project, self.counts, self.pixel_size, self.counted.planes[0].inside.weighted)


def _describe_pieces(regions: list[Tally], survey: Survey) -> None:
    for place, (region, runs) in enumerate(zip(regions, survey.regions.placed.runs, strict=True)):
        region.centre, region.kind = runs.centre, survey.kind_in_region(place)
        region.ratios = [None if np.isnan(each[place]) else float(each[place]) for each in survey.ratios]


def _populations(surveys: Sequence[Survey], times: Sequence[Volume]) -> list[Population]:
    found = []
    for volume in times or [Volume({}, [survey], survey.objects) for survey in surveys]:
        if volume.objects is not None:
            placed, searched = volume.planes[0].regions.placed, [one.regions.weighted.inside for one in volume.planes]
            label, drawn = plane_label(volume.moment), placed.names[: placed.drawn]
            found.append(Population.of(label, volume.objects, np.sum(searched, axis=0), drawn))
    return found


def _tally_of(volume: Volume) -> Tally:
    objects = None if volume.objects is None else volume.objects.counts
    return Tally.of(plane_label(volume.moment), volume.counts, volume.counts, objects)


def _regions_through(volume: Volume) -> list[Tally]:
    placed = volume.planes[0].regions.placed
    drawn = enumerate(zip(placed.names, volume.region_counts, strict=False))
    return [Tally.of(name, counts, counts, volume.objects_in_region(place)) for place, (name, counts) in drawn]
