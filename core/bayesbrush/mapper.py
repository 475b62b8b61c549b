"""A fitted model with its project's decisions: all that it takes to map and measure an image."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bayesbrush._util.arrays import Array
from bayesbrush._util.digest import digest
from bayesbrush._util.spool import Spool
from bayesbrush._util.threads import part_of_progress
from bayesbrush.data.conforming import conformed
from bayesbrush.data.image import Image
from bayesbrush.data.reading import Reading
from bayesbrush.data.stacks import planes_of
from bayesbrush.evaluation.review import Review, review
from bayesbrush.io.export.maps import Export, Product, Renderer
from bayesbrush.io.files import file_digest
from bayesbrush.io.images.opening import open_image
from bayesbrush.io.project.project_file import model_digest
from bayesbrush.io.project.project_images import holds_image, open_corrected
from bayesbrush.measure.survey import Survey, Volume, survey, volumes_of
from bayesbrush.model.decision.loss import LossMatrix, for_classes
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.model import Model
from bayesbrush.options import reading_from
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.predict.colour_table import ColourTable
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.hand_work import PaintedImages
from bayesbrush.project.marks import Marks, bare_labels
from bayesbrush.project.training import FEATURE_BYTES

_SHARE_FOR_OBJECTS = 0.3  # of the progress bar


class Mapper:
    """It pickles without the samples, so it is light enough to send to another machine. Threads may share one."""

    def __init__(self, project: Project, model: Model, painted: PaintedImages | None = None) -> None:
        self.project, self.model = project, model
        self.painted = painted or PaintedImages(project, model.obeys_strokes)
        self.loss = for_classes(project.loss, model.outcome_ids)
        self.equal_loss = LossMatrix.zero_one(model.outcome_ids)
        self._table: ColourTable | None = None  # lent from one image to the next

    def __reduce__(self) -> tuple[type["Mapper"], tuple[Project, Model, PaintedImages], dict[str, str]]:
        images = tuple(replace(entry.unpainted, check=None, embedded=None) for entry in self.project.images)
        bare = replace(self.project, images=images, loose=None, test=None, study_check=None, change_check=None)
        return Mapper, (bare, self.model, self.painted), {"sorting_digest": self.sorting_digest}

    @cached_property
    def digest(self) -> str:
        """Of all that decides a map, but the image."""
        return digest((model_digest(self.model), self.loss, str(self.project.sieve)))

    def objects_digest(self, entry: ProjectImage) -> str:
        """Of all that decides the objects of one of the project's images, and what is measured of them."""
        project = self.project
        picture = entry.pixel_digest or entry.digest, entry.reading, project.pixel_size_of(entry)
        painted = self.painted.digest([labels.fingerprint for labels in (entry.labels, entry.touch_ups) if labels])
        marks = replace(Marks.of(project, entry), kind_labels=()), painted
        pieces = project.map_regions and (project.map_regions, [each.id for each in project.classes if each.background])
        return digest((self.digest, picture, marks, project.objects_for(), pieces))

    @cached_property
    def sorting_digest(self) -> str:
        """Of all that decides the kinds of a map's objects, but that map."""
        project, kinds = self.project, [(kind.id, kind.name, kind.colour) for kind in self.project.kinds]
        taught = [(self.objects_digest(e), e.plane, bare_labels(e)) for e in project.images if e.kind_labels]
        return digest((kinds, project.kind_loss, project.thresholds, taught))

    def own_entry(self, path: Path, series: int | None = None) -> ProjectImage | None:
        """The project's entry for this file, or for the file of which it is a copy."""
        namesakes = [e for e in self._entries.get(path.name, []) if series in (None, e.reading.series or 1)]
        here = [entry for entry in namesakes if entry.path.resolve() == path.resolve()]
        if here or not namesakes or not path.exists():
            return next(iter(here), None)
        digest = file_digest(path)
        return next((entry for entry in namesakes if entry.digest == digest), None)

    def marks(self, path: Path, series: int | None = None) -> Marks:
        """They belong to a picture, so a new one that is saved under its name has none."""
        marks, entry = self.marks_by_name(path, series), self.own_entry(path, series)
        return marks if entry and marks != Marks() and holds_image(path, entry) else Marks()

    def marks_by_name(self, path: Path, series: int | None = None) -> Marks:
        """Those that were made on the file of this name, whatever it now shows."""
        return Marks.of(self.project, entry) if (entry := self.own_entry(path, series)) else Marks()

    def reading(self, path: Path, options: Mapping[str, Any], series: int | None = None) -> Reading:
        """As the project reads this file or its others, unless the reading `options` say otherwise."""
        entry = self.own_entry(path, series)
        reading = reading_from(options, entry.reading if entry else self.project.reading)
        return replace(reading, series=series or reading.series)

    def open(self, path: Path, reading: Reading) -> Image:
        """A file's image in the model's channels, with the project's pixel size if it states none."""
        channels, entry = self.model.space.pixel.channels, self.own_entry(path, reading.series)
        image = open_corrected(self.project, path, reading)[0]
        fallback = self.project.pixel_size_of(entry) if entry else self.project.usual_pixel_size
        if image.metadata.pixel_size is None and fallback:
            if image.stack:
                image = open_image(path, reading=replace(reading, pixel_size=fallback))
            else:
                image.metadata = replace(image.metadata, pixel_size=fallback)
        return conformed(image, channels, path.name)

    def predictor(
        self, image: Image, name: str = "The image", features: FeatureStore | None = None, judge_range: bool = True
    ) -> Predictor:
        """An image whose numbers the model would misread is refused, by this name."""
        fitting = conformed(image, self.model.space.pixel.channels, name, judge_range)
        predictor = Predictor(self.model, fitting, features, self.painted.on(fitting), self._table)
        self._table = predictor.table or self._table
        return predictor

    def equal_counts(self, predictor: Predictor) -> Array:
        """(256,) the pixels by action id that the map would have if every mistake cost the same."""
        return predictor.counts(self.equal_loss)

    def review(self, predictor: Predictor) -> Review:
        return review(predictor, {category.id: category.name for category in self.project.classes})

    def class_map(self, predictor: Predictor, spool: Spool | None = None) -> ClassMap:
        """The whole map. It keeps each pixel's posterior too if the project counts objects."""
        export = Export(self.project, self.model, [])
        with export.writing(predictor.image) as writer:
            return writer.add(predictor.image, export.rendered(predictor), spool)

    def survey(
        self, predictor: Predictor, marks: Marks, products: Sequence[Product] = (), render: Renderer = Export.rendered
    ) -> Survey:
        """Map one image or plane, write its files, and count its areas. `survey.with_objects` finds the objects."""
        export, image = Export(self.project, self.model, products), predictor.image
        with export.writing(image) as writer:
            found = self._surveyed(predictor, marks, writer.add(image, render(export, predictor)))
            writer.add_sieved(image, found.exported_map)
        return found

    def survey_stack(
        self,
        image: Image,
        marks: Marks,
        products: Sequence[Product] = (),
        render: Renderer = Export.rendered,
        seen: Callable[[Predictor], object] | None = None,
    ) -> list[Volume]:
        """Map every plane, into files that each hold them all. `seen` is shown each plane's predictor."""
        planes, features, spool = planes_of(image), FeatureStore(FEATURE_BYTES), Spool()
        export, surveys = Export(self.project, self.model, products, stack=len(planes) > 1), []
        share = 1 - _SHARE_FOR_OBJECTS if self.project.objects.class_ids else 1
        with export.writing(image) as writer:
            for number, plane in enumerate(planes):
                with part_of_progress(share * number / len(planes), share / len(planes)):
                    predictor = self.predictor(image.at_plane(plane), features=features)
                    class_map = writer.add(predictor.image, render(export, predictor), spool)
                with part_of_progress(0, 0):
                    surveys.append(self._surveyed(predictor, marks, class_map))
                    writer.add_sieved(predictor.image, surveys[-1].exported_map)
                    if seen:
                        seen(predictor)
        with part_of_progress(share, 1 - share):
            return volumes_of(surveys)

    def _surveyed(self, predictor: Predictor, marks: Marks, class_map: ClassMap) -> Survey:
        found, touch_ups = survey(self.project, predictor.image, marks, class_map), predictor.hand_work.touch_ups
        return replace(found, touched_up=len(touch_ups.indices)) if touch_ups else found

    @cached_property
    def _entries(self) -> dict[str, list[ProjectImage]]:
        """By file name."""
        entries: dict[str, list[ProjectImage]] = {}
        for entry in self.project.images:
            entries.setdefault(entry.path.name, []).append(entry)
        return entries
