"""Classifying one file. A job is light, and pickles, so it runs alike on a thread and on another machine."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from bayesbrush._util.errors import BayesBrushError, Cancelled
from bayesbrush._util.threads import part_of_progress
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Image
from bayesbrush.io.export.maps import Export, Product
from bayesbrush.io.images.opening import TIFF_SUFFIXES, open_image
from bayesbrush.model.fitted import Model
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.predict.colour_table import ColourTable
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project

Plane = dict[str, int]
Runner = Callable[[Export, Predictor, Path, Plane], ClassMap]


@dataclass(frozen=True)
class Options:
    format: str | None = None  # "png" or "tiff"; None follows each input
    probabilities: bool = False
    risk: bool = False


class PlaneResult(msgspec.Struct):
    label: str  # such as "Z3 T1"; empty for a file of one plane
    counts: dict[int, int]  # pixels by action id
    pixel_size: PixelSize | None
    files: dict[str, int]  # names and sizes


class Outcome(msgspec.Struct):
    planes: list[PlaneResult] = []
    notes: tuple[str, ...] = ()
    problem: str = ""


def _run_here(export: Export, predictor: Predictor, source: Path, plane: Plane) -> ClassMap:
    with export.writing(predictor.image) as writer:
        return writer.add(predictor.image, export.rendered(predictor))


class Job:
    def __init__(self, project: Project, model: Model, folder: Path, options: Options) -> None:
        self.model, self._folder, self._options = model, folder, options
        self._project = replace(project, images=(), loose=None, test=None)
        self._table: ColourTable | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_table": None}

    def __call__(self, source: Path, stem: str, runner: Runner = _run_here) -> Outcome:
        """Every plane of a file. A failure is part of the outcome, so that it stops nothing else."""
        try:
            first = open_image(source)
            axes = first.metadata.plane_axes
            planes = [dict(zip(axes, place, strict=True)) for place in itertools.product(*map(range, axes.values()))]
            results = []
            for number, plane in enumerate(planes):
                with part_of_progress(number / len(planes), 1 / len(planes)):
                    results.append(
                        self._plane(open_image(source, plane) if number else first, source, stem, plane, runner)
                    )
        except Cancelled:
            raise
        except BayesBrushError as error:
            return Outcome(problem=str(error))
        except Exception as error:
            return Outcome(problem=f"{source.name} could not be classified: {error!r}.")
        return Outcome(results, first.metadata.notes)

    def _plane(self, image: Image, source: Path, stem: str, plane: Plane, runner: Runner) -> PlaneResult:
        self.model.space.pixel.channels.require_match(image.channels, source.name)
        labels = [f"{axis}{index + 1}" for axis, index in plane.items()]
        start, options = "_".join([stem, *labels]), self._options
        as_tiff = options.format == "tiff" or (options.format is None and source.suffix.lower() in TIFF_SUFFIXES)
        products = [Product("classes", self._folder / f"{start}_classes.{'tif' if as_tiff else 'png'}")]
        if options.probabilities:
            products.append(Product("probabilities", self._folder / f"{start}_probabilities.tif"))
        if options.risk:
            products.append(Product("risk", self._folder / f"{start}_risk.tif"))
        predictor = Predictor(self.model, image, table=self._table)
        self._table = predictor.table or self._table
        counts = runner(Export(self._project, self.model, products), predictor, source, plane).counts
        return PlaneResult(
            " ".join(labels),
            {action_id: count for action_id, count in enumerate(counts.tolist()) if count},
            image.metadata.pixel_size,
            {product.path.name: product.path.stat().st_size for product in products},
        )
