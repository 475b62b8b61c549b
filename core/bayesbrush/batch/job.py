"""Classifying one file. A job is light, and pickles, so it runs alike on a thread and on another machine."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from msgspec import structs

from bayesbrush._util.errors import BayesBrushError, Cancelled
from bayesbrush._util.threads import part_of_progress
from bayesbrush._util.words import counted, listed
from bayesbrush.batch.dependencies import Present, contents
from bayesbrush.batch.folder import emptied, staging_folder
from bayesbrush.batch.frames import write_frames
from bayesbrush.batch.journal import PRIVATE
from bayesbrush.batch.options import Options
from bayesbrush.batch.outcome import ImageResult, Outcome
from bayesbrush.batch.preview import write_preview
from bayesbrush.batch.region_files import regions_for
from bayesbrush.data.image import Image
from bayesbrush.data.stacks import planes_of
from bayesbrush.evaluation.review import Review
from bayesbrush.io.export.maps import Export, Product, Renderer
from bayesbrush.io.export.objects import write_kind_map, write_numbered_map, write_object_table, write_outlines
from bayesbrush.io.images.formats import TIFF_SUFFIXES, format_of
from bayesbrush.io.images.listing import Source
from bayesbrush.mapper import Mapper
from bayesbrush.measure.objects.table import Objects
from bayesbrush.measure.survey import Survey, Volume, with_objects
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import plane_label
from bayesbrush.project.indices import value_names
from bayesbrush.project.regions import with_unique_names
from bayesbrush.project.training import FEATURE_BYTES
from bayesbrush.tables.records import Counted

_PICTURE_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "GIF", "Netpbm", "PPM", "HEIC", "NumPy")
_MOST_PLANES_REVIEWED = 5  # of a stack that is one row of the summary
_MOST_PIXELS_CACHED = 2_000_000  # up to here, review and the map share their features


@dataclass(frozen=True, eq=False)
class Job:
    mapper: Mapper
    folder: Path
    options: Options

    @cached_property
    def present(self) -> Present:
        return Present(self.mapper, self.options)

    def open(self, source: Source) -> Image:
        return self.mapper.open(source.path, self.mapper.reading(source.path, self.options.reading, source.series))

    def __call__(self, source: Source, stem: str, render: Renderer = Export.rendered) -> Outcome:
        """Write a file's results into its staging folder. A failure is part of the outcome, and stops nothing else."""
        staging = staging_folder(self.folder, stem)
        try:
            emptied(emptied(staging) / PRIVATE)
            return _Work(self, source, stem, render).outcome()
        except BaseException as error:
            shutil.rmtree(staging, ignore_errors=True)
            if isinstance(error, Cancelled | ConnectionError) or not isinstance(error, Exception):
                raise
            known = isinstance(error, BayesBrushError)
            return Outcome(problem=str(error) if known else f"{source.path.name} could not be classified: {error!r}.")


class _Work:
    def __init__(self, job: Job, source: Source, stem: str, render: Renderer) -> None:
        self._job, self._mapper, self._options = job, job.mapper, job.options
        self._source, self._stem, self._render = source, stem, render
        # Before it is read, so that a file that changes meanwhile is not taken to be done.
        self._files = contents(source.path, [source.path])
        self._staging, self._image = staging_folder(job.folder, stem), job.open(source)
        self._marks = self._mapper.marks(source.path, source.series)
        self._notes = [*self._image.metadata.notes, *self._mapper.model.depth_notes(self._image)]
        self._fingerprints, others = set[str](), list(self._image.metadata.files)
        if self._marks != self._mapper.marks_by_name(source.path, source.series):
            self._notes.append("It is not the picture that the project's regions and corrections were made on.")
        if job.options.regions is not None:
            found = regions_for(job.options.regions, source.path, self._image)
            excluded = [region for region in self._marks.regions if region.excluded and region not in found.regions]
            self._marks = replace(self._marks, regions=with_unique_names(found.regions, excluded))
            self._notes += found.notes
            others += found.files
        self._files = contents(source.path, [file for file in others if file != source.path]) | self._files

    def outcome(self) -> Outcome:
        image, source = self._image, self._source
        results = [self._whole_stack()] if self._options.stack and image.stack else self._plane_by_plane()
        dependencies = self._job.present.of(source, (), self._fingerprints)
        return Outcome(
            images=results,
            size=image.shape[:2],
            pixel_size=image.metadata.pixel_size,
            georeference=image.metadata.georeference,
            channel_names=value_names(image.channels, self._mapper.project.objects.indices)
            if self._options.intensities
            else (),
            reading=self._mapper.reading(source.path, self._options.reading, source.series),
            series_name=source.series_name if image.metadata.series_names.count(source.series_name) == 1 else "",
            dependencies=structs.replace(dependencies, files=self._files),
            notes=tuple(self._notes),
        )

    def _plane_by_plane(self) -> list[ImageResult]:
        planes, results = planes_of(self._image), []
        is_worth_keeping = self._image.stack or self._image.bounds.area <= _MOST_PIXELS_CACHED
        features = FeatureStore(FEATURE_BYTES if is_worth_keeping else 0)
        for number, plane in enumerate(planes):
            with part_of_progress(number / len(planes), 1 / len(planes)):
                predictor = self._mapper.predictor(self._image.at_plane(plane), self._source.path.name, features)
                results.append(self._one_plane(predictor, plane_label(plane)))
        return results

    def _one_plane(self, predictor: Predictor, label: str) -> ImageResult:
        stem = "_".join([self._stem, *label.split()])
        # A PNG cannot hold the pixel size and the place that scientific formats give.
        path = self._source.path
        usual = "png" if format_of(path) in _PICTURE_FORMATS and path.suffix.lower() not in TIFF_SUFFIXES else "tiff"
        products = self._products(stem, self._options.format or usual)
        share = 0.7 if self._mapper.project.objects.class_ids else 1
        with part_of_progress(0, share):
            survey = self._mapper.survey(predictor, self._marks, products, self._render)
        with part_of_progress(share, 1 - share):
            survey = with_objects(survey)
        with part_of_progress(0, 0):
            objects = [] if survey.objects is None else [(label, survey.objects)]
            return self._result(label, stem, [survey], objects, survey, self._mapper.review(predictor), products)

    def _whole_stack(self) -> ImageResult:
        planes, products, reviews = planes_of(self._image), self._products(self._stem, "tiff"), []
        places = np.linspace(0, len(planes), 2 * _MOST_PLANES_REVIEWED + 1)[1::2].astype(int).tolist()
        blank: list[str] = []

        def review_some(predictor: Predictor) -> None:
            if predictor.image.is_blank and predictor.image.probe.size:
                blank.append(plane_label(predictor.image.plane))
            if any(predictor.image.plane == planes[place] for place in places):
                reviews.append((self._mapper.review(predictor), predictor.image.plane))

        volumes = self._mapper.survey_stack(self._image, self._marks, products, self._render, review_some)
        surveys = [survey for volume in volumes for survey in volume.planes]
        # The middle review, since the ends of a stack are often blank.
        review, plane = sorted(reviews, key=lambda reviewed: reviewed[0].trust)[len(reviews) // 2]
        shown = next(survey for survey in surveys if survey.image.plane == plane)
        objects = [(plane_label(volume.moment), volume.objects) for volume in volumes if volume.objects is not None]
        with part_of_progress(0, 0):
            result = self._result("", self._stem, surveys, objects, shown, review, products, volumes)
        notes = [*shown.regions.notes, *(note for each in volumes for note in each.notes)]
        if blank:  # a model can only guess at them, and the reviews of a few planes may miss them
            notes.append(f"The volumes include {counted(len(blank), 'plane')} of all one colour: {listed(blank)}.")
        result.notes = tuple(dict.fromkeys(notes))
        return result

    def _products(self, stem: str, kind: str) -> list[Product]:
        products = [Product("classes", self._staging / f"{stem}_classes.{'tif' if kind == 'tiff' else 'png'}")]
        if self._options.probabilities:
            products.append(Product("probabilities", self._staging / f"{stem}_probabilities.tif"))
        if self._options.risk:
            products.append(Product("risk", self._staging / f"{stem}_risk.tif"))
        return products

    def _result(
        self,
        label: str,
        stem: str,
        surveys: list[Survey],
        objects: list[tuple[str, Objects]],
        shown: Survey,
        review: Review,
        products: list[Product],
        volumes: Sequence[Volume] = (),
    ) -> ImageResult:
        private, counts = self._staging / PRIVATE, Counted.of(label, surveys, volumes, self._options.intensities)
        write_preview(private / f"{stem}.jpg", shown)
        self._fingerprints.update(survey.image.fingerprint for survey in surveys)
        map_file, preview = products[0].path.name, f"{stem}.jpg"
        result = ImageResult(**structs.asdict(counts), map_file=map_file, preview_file=preview, review=review)
        result.notes = shown.notes
        frames, result.frame_is_whole = [survey.frame for survey in surveys], shown.frame.whole
        if not all(frame.whole and not frame.excluded.pixels for frame in frames):
            result.frame_file = f"{stem}_frame.npz"
            write_frames(private / result.frame_file, frames)
        if objects:
            write_numbered_map(self._staging / f"{stem}_objects.tif", [found for _, found in objects])
            if self._mapper.project.kinds:
                write_kind_map(
                    self._staging / f"{stem}_kinds.tif", self._mapper.project, [found for _, found in objects]
                )
            result.objects = {key: sum(found.counts[key] for _, found in objects) for key in objects[0][1].counts}
            result.object_files = [f"{stem}_{number}.csv" for number in range(len(objects))]
            for name, (part, found) in zip(result.object_files, objects, strict=True):
                write_object_table(private / name, self._mapper.project, part, found)
                if self._options.outlines:
                    at = "_".join([stem, *part.split()]) if len(objects) > 1 else stem
                    write_outlines(self._staging / f"{at}_objects.geojson", self._mapper.project, found)
        return result
