"""The facade that the window, the command line and Python all go through."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.errors import BayesBrushError, Cancelled
from bayesbrush._util.threads import part_of_progress
from bayesbrush._util.words import listed
from bayesbrush.analysis import opening
from bayesbrush.analysis.examples import MeasuredExamples
from bayesbrush.analysis.typical import TypicalObjects
from bayesbrush.data.image import Image, Plane
from bayesbrush.data.mask import Mask
from bayesbrush.data.reading import Reading
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation import advice, compare, sampling, validation
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.forecast import Forecast, forecast
from bayesbrush.evaluation.map_check import Truth, map_signature, regions_signature
from bayesbrush.evaluation.review import Review
from bayesbrush.evaluation.validation import Tested
from bayesbrush.io.export.maps import Product
from bayesbrush.io.geo.recognition import likely_mask
from bayesbrush.io.images.opening import open_image
from bayesbrush.io.labels.reading import read_labels
from bayesbrush.io.project import project_images
from bayesbrush.io.project.image_pool import ImagePool, ProjectImages
from bayesbrush.io.project.project_file import read_project, write_project
from bayesbrush.io.tables.samples import read_sample_table
from bayesbrush.io.truth import against_labels, read_test_table
from bayesbrush.mapper import Mapper
from bayesbrush.measure.objects.kinds import held_out_confusion
from bayesbrush.measure.objects.table import Objects
from bayesbrush.measure.survey import Survey, Volume, with_objects
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.model import Model
from bayesbrush.model.training_set import TrainingSet
from bayesbrush.options import KINDS
from bayesbrush.predict.draft import SLOW_MODELS, draft_model
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project import edits, imports
from bayesbrush.project.document import MapCheck, Project, ProjectImage
from bayesbrush.project.imports import FoundLabels, LabelOptions
from bayesbrush.project.marks import Marks
from bayesbrush.project.training import FEATURE_BYTES, Images, SavedFit, Trainer

# Images that are read by window come with a promise about memory. The rest can afford a whole screen's features.
_FEATURE_BYTES_IN_MEMORY = 4 * FEATURE_BYTES


class Analysis:
    """A snapshot that never changes. `of` and `edited` give the next one, which shares its images and caches.

    Properties are quick. Methods may read files or compute, so the window calls them on a worker.
    """

    def __init__(self, project: Project | None = None, saved: SavedFit | None = None) -> None:
        self.project = project or Project()
        self._pool, self._trainer = ImagePool(), Trainer(self.project, saved)
        self._examples, self._typical = MeasuredExamples(), TypicalObjects()

    @classmethod
    def open(cls, path: Path) -> "Analysis":
        return cls.restored(*read_project(path))

    @classmethod
    def restored(cls, project: Project, saved: SavedFit) -> "Analysis":
        """With those of its images that are where the project says."""
        analysis = cls(project, saved)
        analysis._pool.look_for(analysis.project.images)
        return analysis

    def of(self, project: Project) -> "Analysis":
        following = object.__new__(Analysis)
        following.project, following._pool, following._trainer = project, self._pool, self._trainer
        following._examples, following._typical = self._examples, self._typical
        return following

    def edited(self, edit: Callable[[Project], Project]) -> "Analysis":
        return self.of(edit(self.project))

    # Images

    @cached_property
    def images(self) -> Images:
        """Those that were found, by id. Each is opened when it is looked up."""
        return ProjectImages(self.project, self._pool)

    @property
    def missing(self) -> list[ProjectImage]:
        return [entry for entry in self.project.images if entry.id not in self.images]

    def has_image(self, entry: ProjectImage) -> bool:
        return self._pool.has(entry)

    def image(self, entry: ProjectImage) -> Image:
        return self._pool.get(self.project, entry)

    def load(self, entry: ProjectImage) -> Image:
        """Make an image ready."""
        return self._pool.load(self.project, entry)

    def ready_image(self, entry: ProjectImage) -> Image | None:
        """The image, if it can be had at once. It then stays in memory until another is asked for this way."""
        self._pool.pin(entry)
        image = self._pool.ready(self.project, entry)
        if image:
            self._trainer.store.allow(_FEATURE_BYTES_IN_MEMORY if image.in_memory else FEATURE_BYTES)
        return image

    def read_entry(self, path: Path, reading: Reading | None = None, plane: Plane | None = None) -> ProjectImage:
        """Open a file that may join the project, by default as the project reads its files."""
        return opening.read_entry(self.project, self._pool, path, reading, plane)

    def with_image(self, path: Path, reading: Reading | None = None, plane: Plane | None = None) -> "Analysis":
        """With this file as the project's last image."""
        return self.of(opening.with_image(self.project, self._pool, path, reading, plane))

    def with_images(
        self, paths: Sequence[Path], reading: Reading | None = None, options: Mapping[str, Any] | None = None
    ) -> "Analysis":
        """With the images of these files: a scene's bands, or the files of a set, are one image.

        A `reading` that is given, or that stacks the bands, holds for files added later and for batches too. So do
        the reading `options`, which amend it.
        """
        return self.of(opening.with_images(self.project, self._pool, paths, reading, options or {}))

    def with_reading(self, entry: ProjectImage, reading: Reading) -> "Analysis":
        """With a file read another way, as files added later and batches will be too. Its strokes stay."""
        return self.of(opening.with_reading(self.project, self._pool, entry, reading))

    def with_labels(
        self, entry: ProjectImage, path: Path, options: LabelOptions | None = None, only_here: bool = False
    ) -> tuple["Analysis", tuple[str, ...]]:
        """With a file's labels on this image, or on the planes of its stack, and the notes on how it was read."""
        found = read_labels(path, self.image(entry), options or LabelOptions(), image_name=entry.path.name, thin=True)
        return self.with_found_labels(entry, found, only_here), found.notes

    def with_found_labels(self, entry: ProjectImage, found: FoundLabels, only_here: bool = False) -> "Analysis":
        image, project = self.image(entry), imports.match_classes(self.project, found.classes)[0]
        for labels in found.planes:
            plane = image.at_plane(labels.plane)
            place = entry if plane.plane == image.plane else entry.at_plane(plane.plane)
            project = imports.import_labels(*edits.ensure_image(project, place), plane, labels, only_here)
        return self.of(project)

    def with_table(self, path: Path, as_test: bool = False) -> "Analysis":
        """With a table's rows added to the samples, or to the test samples."""
        return self.of(imports.import_table(self.project, read_sample_table(path), self.images, as_test))

    def find_moved(self, folder: Path) -> dict[str, Path]:
        """Look below a folder for the missing images. `edits.relink` takes the result."""
        places = project_images.find_moved(self.missing, folder)
        moved = [replace(entry, path=places[entry.id]) for entry in self.missing if entry.id in places]
        self._pool.look_for(moved)
        return {entry.digest: entry.path for entry in moved}

    # The fit

    @property
    def fit_key(self) -> object:
        """Equal between two snapshots exactly when they have the same model."""
        return self._trainer, Trainer.key(self.project, self.images)

    @property
    def features(self) -> FeatureStore:
        return self._trainer.store

    @property
    def fit_so_far(self) -> SavedFit:
        return self._trainer.fit_so_far(self.project, self.images)

    def samples(self) -> Samples:
        return self._trainer.samples(self.project)

    def training_set(self) -> TrainingSet:
        return self._trainer.training_set(self.project, self.images)

    def model(self) -> Model:
        return self._trainer.model(self.project, self.images)

    def mapper(self, model: Model | None = None) -> Mapper:
        """The model and the decisions about it, without the samples or the images. An earlier `model` may stand in."""
        return Mapper(self.project, model or self.model())

    def draft(self, entry: ProjectImage) -> Predictor | None:
        """A quick stand-in, for a model that is slow to fit."""
        project = self.project
        if project.settings.model not in SLOW_MODELS:
            return None
        model = draft_model(self.samples(), project.channels, project.settings)
        return self.mapper(model).predictor(self.image(entry), entry.name, self.features)

    def predictor(self, entry: ProjectImage) -> Predictor:
        """For one of the project's images. It shares its features with the fit."""
        return self.mapper().predictor(self.image(entry), entry.name, self.features)

    @property
    def with_known_examples(self) -> "Analysis":
        """With what has so far been measured of its typical and labelled objects, perhaps on an earlier map."""
        return self.of(self._typical.known(self._examples.known(self.project)))

    def with_typical_objects(self) -> "Analysis":
        """With its painted images' typical objects measured on the present map, to tell specks by."""
        if self.project.objects.class_ids and self.project.objects.min_size is None:
            painted = list(filter(self.has_image, self.project.painted))
            self._typical.measure(self.mapper(), painted, self.image, self.features)
        return self.with_known_examples

    def with_examples(self, deep: bool = False, at_hand: Sequence[Objects] = ()) -> "Analysis":
        """The same, and with its labelled objects measured too, so that objects can be sorted into kinds.

        `deep` is for objects in 3D. An image that is missing keeps the examples that were saved.
        """
        measured = self.with_typical_objects()
        entries = [entry for entry in self.project.images if entry.kind_labels and self.has_image(entry)]
        if entries and self.project.objects.class_ids:
            self._examples.measure(measured.mapper(), entries, self.image, deep, at_hand)
        return self.with_known_examples

    @property
    def fit_lacks_texture(self) -> bool:
        """Whether the model at hand was fitted by colour alone somewhere, for want of an image."""
        fit = self.fit_so_far
        wants_texture = self.project.settings.model == "auto"
        return wants_texture and any(not (fit.kept and image_id in fit.kept.images) for image_id in fit.without)

    def mask_offer(self) -> Mask | None:
        """A band of the first image that seems to mark its clouds, if no mask is in use."""
        entry = next((entry for entry in self.project.images if self.has_image(entry)), None)
        return likely_mask(self.image(entry)) if entry and entry.reading.mask is None else None

    def warnings(self) -> list[str]:
        """What the user must know about images that are missing."""
        missing = [entry for entry in self.missing if len(entry.labels)]
        if not missing:
            return []
        lost = [entry.name for entry in missing if entry.id in self.training_set().without_texture]
        harmless = [entry.name for entry in missing if entry.name not in lost]
        sentences = []
        if lost:
            sentences.append(
                f"Missing or changed: {listed(lost)}. The project does not hold the texture around those strokes, so "
                "accuracy figures and any new fit use only their colour, and are poorer than with the image."
            )
        if harmless:
            sentences.append(f"Missing or changed: {listed(harmless)}. The project holds what the fit needs of them.")
        return sentences

    # Figures

    def validate(self, estimate: str | None = None) -> Tested:
        """By one of `validation.ESTIMATES`: by default the test table if there is one, or else cross-validation."""
        estimate = estimate or validation.usual_estimate(self.project)
        return validation.validate(self._trainer, self.project, self.images, estimate)

    def test_on(self, table: Path) -> Tested:
        rows = read_test_table(self.project, table, self.images)
        return validation.on_table(self.model(), rows, self.samples(), self.images, self.features)

    def forecast(self, entry: ProjectImage, predictor: Predictor | None = None) -> Forecast:
        """What to expect of an image's map. Its `predictor` may be given, if it is at hand."""
        predictor = judge = predictor or self.predictor(entry)
        if self.project.settings.model != "auto":
            calibrated = self._trainer.calibrated_model(self.project, self.images)
            judge = self.mapper(calibrated).predictor(self.image(entry), entry.name, self.features)
        return forecast(predictor, judge, entry.name)

    def confusion(self, estimate: str) -> Confusion:
        """By one of `validation.ESTIMATES`, as expected of the painted images' maps, or of the kinds of objects."""
        loss = self.project.loss
        if estimate == KINDS:
            return held_out_confusion(self.with_examples().project)
        if estimate != validation.MAP:
            return self.validate(estimate).confusion(loss)
        entries = [entry for entry in self.project.painted if self.has_image(entry)]
        if not entries:
            raise BayesBrushError("The estimate “map” needs a painted image, and none is at hand.")
        mapped_loss, parts = self.mapper().loss, []
        for number, entry in enumerate(entries):
            with part_of_progress(number / len(entries), 1 / len(entries)):
                predictor = self.predictor(entry)
                parts.append(self.forecast(entry, predictor).confusion(loss, predictor.counts(mapped_loss)))
        method = parts[0].method if len(parts) == 1 else f"Expected of the maps of {len(parts):,} painted images"
        return Confusion(np.sum([part.counts for part in parts], axis=0), loss, method)

    def compare(self, candidates: Sequence[compare.Candidate] | None = None) -> Iterator[compare.Candidate]:
        return compare.compare_models(self._trainer, self.project, self.images, candidates)

    def draw_points(self, entry: ProjectImage, per_stratum: int, whole_stack: bool = False) -> MapCheck:
        """Random points for checking the map of an image, or of every plane of its stack, inside any regions."""
        with part_of_progress(0, 0.9):
            surveys = [s for v in self.survey_stack(entry) for s in v.planes] if whole_stack else [self.survey(entry)]
        with part_of_progress(0.9, 0.1):
            maps, signature = [survey.sampled() for survey in surveys], map_signature(self.project)
            check = sampling.draw_points(maps, per_stratum, self.project.settings.seed, signature)
        inside = "" if surveys[0].frame.whole else "the regions of "
        if whole_stack:
            check = replace(check, scope=f"{inside}all {len(surveys):,} planes of {entry.path.name}", of_stack=True)
            return check.spread_over([entry.place(survey.image) for survey in surveys])
        scope = f"{inside}this image" if inside else ""
        return replace(check, members=None, scope=scope, regions_signature=regions_signature(self.project, entry))

    def against_truth(self, image: Image, name: str, truth: Path, options: LabelOptions | None = None) -> Truth:
        found = read_labels(truth, image, options or LabelOptions(), image_name=name)
        return self.against_labels(image, name, found, truth.name)

    def against_labels(self, image: Image, name: str, truth: FoundLabels, truth_name: str) -> Truth:
        mapper = self.mapper()
        return against_labels(self.project, truth, truth_name, lambda at: mapper.predictor(image.at_plane(at), name))

    def survey(self, entry: ProjectImage, products: Sequence[Product] = ()) -> Survey:
        """Map one image or plane, write these files, and count its areas."""
        mapper = self.mapper()
        return mapper.survey(mapper.predictor(self.image(entry), entry.name), Marks.of(self.project, entry), products)

    def survey_objects(self, entry: ProjectImage) -> Survey:
        """The same with the plane's objects, if the project counts any."""
        with part_of_progress(0, 0):
            taught = self.with_examples()
        return with_objects(taught.survey(entry))

    def survey_stack(self, entry: ProjectImage, products: Sequence[Product] = ()) -> list[Volume]:
        """The same for every plane of its stack, with volumes and objects in 3D."""
        mapper = self.with_typical_objects().mapper()
        found = mapper.survey_stack(self.image(entry), Marks.of(self.project, entry), products)
        with part_of_progress(0, 0):
            taught = self.with_examples(True, [each.objects for each in found if each.objects is not None]).project
        return [each.sorted_by(taught) for each in found]

    def review(self, entry: ProjectImage) -> Review:
        """How far its map can be trusted, and why."""
        return self.mapper().review(self.predictor(entry))

    def suggest(self, entry: ProjectImage, visited: Sequence[tuple[int, int]] = ()) -> tuple[int, int]:
        """The (x, y) where a label should help most."""
        samples = self.samples()
        return advice.suggest(self.predictor(entry), samples[samples.image_ids == entry.id], visited)

    # Saving

    def save(self, path: Path, saved_from: str, wait_for_fit: bool = True) -> None:
        if wait_for_fit:
            try:
                self.model()
                self.training_set()
                self.with_examples()
            except Cancelled:
                raise
            except Exception:
                pass  # work that cannot be fitted, for whatever reason, must still be saved
        write_project(path, self.with_known_examples.project, self.fit_so_far, saved_from)

    def with_images_beside(self, path: Path) -> "Analysis":
        """With the images copied to the folder NAME_images, beside the project file that is about to be saved."""
        if self.missing:
            raise BayesBrushError(f"These images must be found first: {listed([e.name for e in self.missing])}.")
        entries = (entry for entry in self.project.images if entry.embedded is None)
        companions = {entry.path: self.image(entry).metadata.files for entry in entries}
        for place in (place for check in self.project.wide_checks for place in check.places):
            if place.path not in companions and place.path.exists():
                companions[place.path] = open_image(place.path, reading=place.reading).metadata.files
        return self.of(project_images.copy_images(self.project, companions, path.with_name(f"{path.stem}_images")))
