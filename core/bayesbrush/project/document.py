"""A project: images and their labels, classes, losses and settings."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.channels import Channels
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.ids import REJECT, SOMETHING_ELSE
from bayesbrush.data.image import Image
from bayesbrush.data.reading import Reading
from bayesbrush.data.samples import Samples
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.model.features.neighbours import plane_spacing
from bayesbrush.model.features.pixel import channel_choices
from bayesbrush.model.setting_kinds import Names
from bayesbrush.model.settings import Settings
from bayesbrush.project.display import Display
from bayesbrush.project.indices import value_names
from bayesbrush.project.labels import Labels
from bayesbrush.project.objects import KindLabel, ObjectEdit, ObjectSettings, PieceEdit, Threshold, TypicalObject
from bayesbrush.project.quantities import PIXEL_UNIT, POWERS, Quantity, Size, amount_of
from bayesbrush.project.ratios import Ratio
from bayesbrush.project.regions import MapRegions, Region
from bayesbrush.project.slabs import slabs_of

LONGEST_NAME = 200
UNANSWERED, SKIPPED = 0, 255


@dataclass(frozen=True)
class Category:
    """A class, or an action that the user added."""

    id: int
    name: str
    colour: str
    visible: bool = True
    background: bool = False  # left out of the shares of area
    label_value: str | None = None  # the value or colour that stands for this class in label files

    def __post_init__(self) -> None:
        if not self.name.strip() or len(self.name) > LONGEST_NAME:
            raise BayesBrushError(f"A name must have from 1 to {LONGEST_NAME} characters.")
        if not re.fullmatch("#[0-9a-fA-F]{6}", self.colour):
            raise BayesBrushError(f"A colour must look like #1a2b3c, not {self.colour!r}.")


REJECT_CATEGORY = Category(REJECT, "Reject", "#000000")
SOMETHING_ELSE_CATEGORY = Category(SOMETHING_ELSE, "Something else", "#000000")


def plane_label(plane: dict[str, int]) -> str:
    """Such as "Z3 T1"."""
    return " ".join(f"{axis}{index + 1}" for axis, index in plane.items())


@dataclass(frozen=True)
class Place:
    """One image or plane of a study or a stack. It need not be among the project's images."""

    path: Path
    size: tuple[int, int]  # height, width
    plane: dict[str, int]
    reading: Reading
    georeference: Georeference | None = None
    row: str = ""  # its name in a study's tables


@dataclass(frozen=True, eq=False)
class MapCheck:
    """Random points for checking a map, and the user's answers. They never train the model."""

    indices: Array  # flat, in the order they are asked
    strata: Array  # the action mapped at each point when it was drawn
    answers: Array  # a class id, UNANSWERED or SKIPPED
    mapped_counts: Array  # pixels by action id, in that map
    map_signature: str
    # Only where the points are spread over many images or planes:
    places: tuple[Place, ...] = ()
    members: Array | None = None  # for each point, its index in `places`
    pixel_size: PixelSize | None = None  # of the pixels in `mapped_counts`
    scope: str = ""  # in words, what the points were drawn over, if that is not simply the image
    regions_signature: str = ""  # of the image's regions when they were drawn
    of_stack: bool = False  # whether `places` are the planes of one stack, and not the images of a run
    run_signature: str = ""  # of the run that the points were drawn over
    run_choices: "RunChoices | None" = None  # that run's, if they were not the project's
    blind: bool = True  # whether every answer was given in the window, which hides the map
    # Only where each group of images had points of its own. In a check of change, a group is an earlier action.
    groups: Array | None = None  # for each point, its row of `group_counts`
    group_counts: Array | None = None  # (groups, 256), which add up to `mapped_counts`
    group_keys: tuple[str, ...] = ()  # a digest of which images each holds

    @property
    def of_change(self) -> bool:
        return self.group_counts is not None and not self.group_keys

    def maps(self, action_id: int) -> bool:
        """Whether points were drawn from this action."""
        return bool(self.mapped_counts[action_id] or (self.of_change and np.any(self.groups == action_id)))

    def chosen(self, points: Array) -> "MapCheck":
        """With only some of its points."""
        arrays = {name: getattr(self, name) for name in ("indices", "strata", "answers", "members", "groups")}
        return replace(self, **{name: values[points] for name, values in arrays.items() if values is not None})

    def by_group(self) -> list["MapCheck"]:
        """A check for each group, or else itself."""
        if self.groups is None or self.group_counts is None:
            return [self]
        return [
            replace(self.chosen(self.groups == group), mapped_counts=counts, groups=None, group_counts=None)
            for group, counts in enumerate(self.group_counts)
        ]

    def point(self, number: int, places: Sequence[Place]) -> tuple[Place, int, int]:
        """A point's image, column and row. For the check of one image, `places` is that one."""
        place = places[0 if self.members is None else self.members[number]]
        y, x = divmod(int(self.indices[number]), place.size[1])
        return place, x, y

    def spread_over(self, places: Sequence[Place]) -> "MapCheck":
        """With those of the `places` in which its `members` lie."""
        used, members = np.unique(self.members if self.members is not None else 0 * self.indices, return_inverse=True)
        return replace(self, places=tuple(places[member] for member in used.tolist()), members=members.astype(np.int64))


@dataclass(frozen=True)
class RunChoices:
    """What a run's options can change of how its counts become shares and areas."""

    backgrounds: tuple[int, ...]
    area_unit: str | None

    @classmethod
    def of(cls, project: "Project") -> "RunChoices":
        return cls(tuple(category.id for category in project.classes if category.background), project.area_unit)


@dataclass(frozen=True)
class ProjectImage:
    """One image, or one plane of a stack."""

    id: int
    path: Path
    digest: str  # of the file
    size: tuple[int, int]  # height, width
    labels: Labels
    plane: dict[str, int] = field(default_factory=dict)
    pixel_size: PixelSize | None = None  # as last read; `reading` holds one that the user typed
    check: MapCheck | None = None
    reading: Reading = field(default_factory=Reading)
    pixel_digest: str = ""  # of the decoded image, where it is decoded whole
    regions: tuple[Region, ...] = ()  # the planes of a stack share them
    object_edits: tuple[ObjectEdit, ...] = ()
    embedded: Image | None = None  # an array that has no file, and is saved inside the project
    touch_ups: Labels | None = None  # they change this image's map, and teach nothing
    piece_edits: tuple[PieceEdit, ...] = ()
    kind_labels: tuple[KindLabel, ...] = ()

    @property
    def name(self) -> str:
        series = f" series {self.reading.series}" if (self.reading.series or 1) > 1 else ""
        return f"{self.path.name}{series} {plane_label(self.plane)}".strip()

    @property
    def source(self) -> Hashable:
        """Equal for all the planes of one stack."""
        return self.embedded or self.digest, self.reading

    @property
    def content(self) -> Hashable:
        """Equal exactly where two entries show the same pixels."""
        return self.source, *sorted((axis, index) for axis, index in self.plane.items() if index)

    @property
    def unpainted(self) -> "ProjectImage":
        return replace(self, labels=self.labels.emptied, touch_ups=None)

    def place(self, image: Image) -> Place:
        """Of its image, or of another plane of it."""
        return Place(self.path, self.size, image.plane, self.reading, image.metadata.georeference)

    def at_plane(self, plane: dict[str, int]) -> "ProjectImage":
        """Another plane of the same stack, with nothing done to it yet."""
        return replace(self.unpainted, id=0, plane=plane, check=None, object_edits=(), piece_edits=(), kind_labels=())


@dataclass(frozen=True)
class Project:
    channels: Channels | None = None
    classes: tuple[Category, ...] = ()
    added_actions: tuple[Category, ...] = ()
    loss: LossMatrix = field(default_factory=lambda: LossMatrix.zero_one(()))
    settings: Settings = field(default_factory=Settings)
    images: tuple[ProjectImage, ...] = ()
    loose: Samples | None = None  # samples with no position
    test: Samples | None = None  # a table that is scored and never trained on
    display: Display = field(default_factory=Display)
    usual_pixel_size: PixelSize | None = None  # typed by the user, for files that give none
    misstated_pixel_size: PixelSize | None = None  # what the file that it was typed for stated
    reading: Reading = field(default_factory=Reading)  # for images yet to be added, and for a batch
    area_unit: str | None = None  # such as "ha"; None is the square of the pixel size's own unit
    objects: ObjectSettings = field(default_factory=ObjectSettings)
    map_regions: MapRegions | None = None
    study_check: MapCheck | None = None  # points over a whole run, or a whole stack
    change_check: MapCheck | None = None  # points over the change between two dates
    typical_objects: dict[int, TypicalObject] = field(default_factory=dict)  # by class id, as last measured
    ratios: tuple[Ratio, ...] = ()
    kinds: tuple[Category, ...] = ()  # of objects
    kind_loss: LossMatrix = field(default_factory=lambda: LossMatrix.zero_one(()))
    thresholds: tuple[Threshold, ...] = ()  # an object must meet all of its kind's

    @cached_property
    def categories(self) -> dict[int, Category]:
        """Everything that can name a row or a column of the loss matrix, by id."""
        listed = (*self.classes, *self.added_actions, REJECT_CATEGORY, SOMETHING_ELSE_CATEGORY)
        return {category.id: category for category in listed}

    @property
    def class_ids(self) -> tuple[int, ...]:
        return tuple(category.id for category in self.classes)

    @property
    def sample_sources(self) -> tuple[object, ...]:
        """Equal between two snapshots exactly when their samples are the same."""
        return self.loose, *((entry.id, entry.labels) for entry in self.images if len(entry.labels))

    @property
    def touch_up_sources(self) -> tuple[object, ...]:
        """Equal between two snapshots exactly when their touch-ups are the same."""
        return tuple(entry.touch_ups for entry in self.images if entry.touch_ups)

    @cached_property
    def sample_counts(self) -> Array:
        """Labelled pixels and table rows, by class id."""
        loose = np.bincount(self.loose.class_ids if self.loose else np.empty(0, int), minlength=256)
        return np.asarray(loose + sum(entry.labels.counts for entry in self.images))

    @property
    def sampled_ids(self) -> tuple[int, ...]:
        """The classes that have samples."""
        return tuple(np.flatnonzero(self.sample_counts).tolist())

    @property
    def binding_channels(self) -> Channels | None:
        """What a new image or table must match. The channels outlive the last of them, but then bind nothing."""
        return self.channels if self.images or self.loose or self.test else None

    @cached_property
    def painted(self) -> list[ProjectImage]:
        """The images that have labels, in an order that follows from their content alone."""
        entries = [entry for entry in self.images if len(entry.labels)]
        return sorted(entries, key=lambda e: (e.pixel_digest or e.digest, sorted(e.plane.items()), e.labels.indices[0]))

    def names(self, ids: tuple[int, ...]) -> list[str]:
        return [self.categories[category_id].name for category_id in ids]

    def ratio_name(self, ratio: Ratio) -> str:
        """As it is typed, such as "nucleus/cytoplasm" or "GFP in nucleus/GFP in cytoplasm"."""
        return "/".join(
            f"{term.value} in " * bool(term.value) + self.categories[term.class_id].name for term in ratio.terms
        )

    @property
    def wide_checks(self) -> list[MapCheck]:
        """Those whose points lie in places of their own, and not in one of its images."""
        return [check for check in (self.study_check, self.change_check) if check]

    @property
    def value_names(self) -> tuple[str, ...]:
        """Of all that is measured at a pixel: each channel, then each index."""
        return value_names(self.channels, self.objects.indices) if self.channels else ()

    def setting_names(self, colour_space: str | None = None) -> Names:
        """The classes and channels that a typed setting may name."""
        channels = channel_choices(self.channels, colour_space or self.settings.colour_space) if self.channels else ()
        return Names({category.id: category.name for category in self.classes}, channels)

    def image(self, image_id: int | None) -> ProjectImage | None:
        return next((entry for entry in self.images if entry.id == image_id), None)

    def showing(self, entry: ProjectImage) -> ProjectImage | None:
        """The project's own entry for the same pixels."""
        same = [own for own in self.images if own.content == entry.content]
        return next((own for own in same if own.id == entry.id), same[0] if same else None)

    def corrects(self, stated: PixelSize | None) -> bool:
        """Whether a file states the very size that the user overruled in another, so that the typed one holds."""
        return bool(stated and self.usual_pixel_size and stated == self.misstated_pixel_size)

    @property
    def unit_of_length(self) -> str | None:
        """That of its first image that has one."""
        sizes = (*map(self.pixel_size_of, self.images), self.usual_pixel_size)
        return next((size.unit for size in sizes if size), None)

    def quantity(self, size: Size, power: int) -> Quantity:
        """A length, area or volume with its unit. A bare number is in the project's, whatever a file's own is."""
        if isinstance(size, Quantity):
            return size
        return Quantity(size, self.unit_of_length + POWERS[power] if self.unit_of_length else PIXEL_UNIT)

    def kept_in_pixels(self, size: Size) -> Size:
        """A number that is typed while the project has no unit means pixels, even once it has one."""
        return size if self.unit_of_length or not amount_of(size) else self.quantity(size, 1)

    def objects_for(self, deep: bool = False) -> ObjectSettings:
        """Its settings, with a unit on every size."""
        objects, limits = self.objects, (self.objects.min_size, self.objects.max_size)
        least, most = (None if size is None else self.quantity(size, 3 if deep else 2) for size in limits)
        sieve, ring = self.quantity(objects.sieve, 2), self.quantity(objects.ring, 1)
        return replace(objects, min_size=least, max_size=most, sieve=sieve, ring=ring)

    @property
    def sieve(self) -> Quantity | None:
        return self.quantity(self.objects.sieve, 2) if amount_of(self.objects.sieve) else None

    def pixel_size_of(self, entry: ProjectImage) -> PixelSize | None:
        """As last known, without opening the file."""
        return entry.reading.pixel_size or entry.pixel_size or self.usual_pixel_size

    def find(self, name: str) -> Category | None:
        wanted = comparable(name)
        return next((entry for entry in self.categories.values() if comparable(entry.name) == wanted), None)

    def samples(self) -> Samples:
        parts = [entry.labels.samples(entry.id, entry.size[1]) for entry in self.painted]
        nothing = Samples.without_position(np.empty((0, len(self.channels.names) if self.channels else 0)), np.empty(0))
        return replace(Samples.joined([*parts, self.loose or nothing]), slabs=self._slabs())

    def _slabs(self) -> dict[int, int]:
        stacks: dict[Hashable, list[ProjectImage]] = {}
        for entry in self.painted:
            if entry.plane:
                stacks.setdefault(entry.embedded.stack if entry.embedded else entry.source, []).append(entry)
        slabs: dict[int, int] = {}
        for entries in stacks.values():
            slabs |= slabs_of(
                {entry.id: entry.plane for entry in entries}, plane_spacing(self.pixel_size_of(entries[0]))
            )
        return slabs
