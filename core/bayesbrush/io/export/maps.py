"""Classified images as files, in one pass over the cells however many files there are."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.spool import Spool
from bayesbrush._util.threads import parallel_map, with_progress
from bayesbrush.data.ids import NO_DATA
from bayesbrush.data.image import Image
from bayesbrush.io.export.rasters import Encoded, PngCollector, Raster, TiffCollector
from bayesbrush.io.export.render import Stretch, overlaid, palette
from bayesbrush.io.files import atomic_write
from bayesbrush.io.geo.georeference import write_sidecars
from bayesbrush.model.decision.loss import for_classes
from bayesbrush.model.model import Model
from bayesbrush.predict.class_map import ClassMap, PackedCell, own_posteriors, pack_cell
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project

Kind = Literal["classes", "colours", "overlay", "mask", "probabilities", "risk"]
Parts = dict[int, Encoded]  # a cell's part of some of the files, by the product's place
Rendered = tuple[PackedCell, Parts]


@dataclass(frozen=True)
class Product:
    kind: Kind
    path: Path
    action_id: int = 0  # of a mask
    opacity: float = 0.5  # of an overlay


class Export:
    """What goes into each file. It holds none of the project's samples, so it can be sent to another machine."""

    def __init__(self, project: Project, model: Model, products: Sequence[Product], stack: bool = False) -> None:
        """With `stack`, each file holds every plane."""
        self._products, self._display = products, project.display
        self._loss, self._colours = for_classes(project.loss, model.outcome_ids), palette(project)
        self._counts_objects = bool(project.objects.class_ids)
        self._hidden = tuple(entry.id for entry in project.categories.values() if not entry.visible)
        self.rasters = [_raster(project, model, product, stack) for product in products]
        self._floats = [place for place, raster in enumerate(self.rasters) if raster.planes]
        self._maps = [place for place, raster in enumerate(self.rasters) if not raster.planes]
        self.awaits_sieve = bool(project.sieve and self._maps)

    def rendered(self, predictor: Predictor) -> Iterator[Rendered]:
        """Every cell in reading order, computed on this machine's cores."""
        return parallel_map(lambda cell: self.render(predictor, cell), predictor.image.bounds.tiles(CELL))

    def render(self, predictor: Predictor, cell: Box) -> Rendered:
        """One cell of the map, and its part of each file that need not wait for the sieve."""
        parts: Parts = {}
        own = None
        if self._floats or self._counts_objects:
            found = predictor.posteriors(cell)
            actions = found.actions(self._loss)
            own = own_posteriors(found.planes, actions, self._loss.class_ids) if self._counts_objects else None
            for place in self._floats:
                planes = found.planes if self._products[place].kind == "probabilities" else found.risk(self._loss)[None]
                parts[place] = self.rasters[place].encode(planes, actions != NO_DATA)
        else:
            actions = predictor.actions(cell, self._loss)
        if not self.awaits_sieve:
            parts |= self.render_actions(predictor.image, cell, actions)
        return pack_cell(actions, own), parts

    def render_actions(self, image: Image, cell: Box, actions: Array) -> Parts:
        def pixels(product: Product) -> Array:
            if product.kind == "mask":
                return np.asarray((actions == product.action_id) * np.uint8(255))
            if product.kind == "overlay":
                picture = Stretch.of(image, self._display)(image.read(cell))
                return overlaid(picture, actions, self._colours, product.opacity, self._hidden)
            return np.asarray(self._colours[actions]) if product.kind == "colours" else actions

        valid = actions != NO_DATA
        return {place: self.rasters[place].encode(pixels(self._products[place]), valid) for place in self._maps}

    @contextmanager
    def writing(self, image: Image) -> Iterator["Writer"]:
        """No file appears until the block ends and all are complete."""
        for raster in self.rasters:
            raster.require_writable(image)
        try:
            with ExitStack() as stack:
                collectors = [stack.enter_context(closing(raster.collector(image))) for raster in self.rasters]
                yield Writer(self, collectors)
                for collector, raster in zip(collectors, self.rasters, strict=True):
                    collector.write(file := stack.enter_context(atomic_write(raster.path)))
                    # A full disk may show only on flushing, which must come before any file is replaced.
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            subject = self.rasters[0].path if self.rasters else "A temporary file"
            raise BayesBrushError(f"{subject} could not be written: {error.strerror or error}.") from error
        for raster in self.rasters:
            write_sidecars(image.metadata, raster.path, raster.class_names)


Renderer = Callable[[Export, Predictor], Iterable[Rendered]]


class Writer:
    """Takes an image, or the planes of a stack in turn."""

    def __init__(self, export: Export, collectors: list[PngCollector | TiffCollector]) -> None:
        self._export, self._collectors = export, collectors

    def add(self, image: Image, rendered: Iterable[Rendered], spool: Spool | None = None) -> ClassMap:
        cells, class_map = image.bounds.tiles(CELL), ClassMap(image.bounds, spool)
        for (packed, parts), cell in zip(with_progress(rendered, len(cells)), cells, strict=True):
            class_map.add(cell, packed)
            self._collect(image, cell, parts)
        return class_map

    def add_sieved(self, image: Image, class_map: ClassMap) -> None:
        if self._export.awaits_sieve:
            cells = image.bounds.tiles(CELL)
            rendered = parallel_map(lambda cell: self._export.render_actions(image, cell, class_map.read(cell)), cells)
            for parts, cell in zip(with_progress(rendered, len(cells)), cells, strict=True):
                self._collect(image, cell, parts)

    def _collect(self, image: Image, cell: Box, parts: Parts) -> None:
        for place, part in parts.items():
            self._collectors[place].add(cell, part, image.plane)


def action_names(project: Project) -> dict[int, str]:
    return dict(zip(project.loss.action_ids, project.names(project.loss.action_ids), strict=True))


def _raster(project: Project, model: Model, product: Product, stack: bool) -> Raster:
    if product.kind == "probabilities":
        names = project.names(model.outcome_ids)
        return Raster(product.path, planes=len(names), band_names=names, stack=stack)
    if product.kind == "risk":
        return Raster(product.path, planes=1, band_names=["Risk"], stack=stack)
    if product.kind == "classes":
        colours, classes = palette(project), action_names(project)
        return Raster(product.path, palette=colours, band_names=["Class"], class_names=classes, stack=stack)
    return Raster(product.path, colour=product.kind != "mask", stack=stack)
