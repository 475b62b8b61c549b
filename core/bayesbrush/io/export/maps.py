"""Classified images as files, in one pass over the cells however many files there are."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.spool import Spool
from bayesbrush._util.threads import parallel_map, with_progress
from bayesbrush.data.image import Image
from bayesbrush.io.export.rasters import Encoded, Raster
from bayesbrush.io.export.render import Stretch, overlaid, palette
from bayesbrush.io.files import atomic_write
from bayesbrush.io.geo.georeference import write_sidecars
from bayesbrush.model.decision.loss import for_classes
from bayesbrush.model.fitted import Model
from bayesbrush.predict.class_map import ClassMap, PackedCell, own_posteriors, pack_cell
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project

Kind = Literal["classes", "colours", "overlay", "mask", "probabilities", "risk"]
Rendered = tuple[PackedCell, list[Encoded]]  # a cell of the map, and its part of each file


@dataclass(frozen=True)
class Product:
    kind: Kind
    path: Path
    action_id: int = 0  # of a mask
    opacity: float = 0.5  # of an overlay


class Export:
    """It holds none of the project's samples, so it is light enough to send to another machine."""

    def __init__(self, project: Project, model: Model, products: Sequence[Product]) -> None:
        self._products, self._display = products, project.display
        self._loss, self._colours = for_classes(project.loss, model.outcome_ids), palette(project)
        self._counts_objects = bool(project.objects.class_ids)
        self._hidden = tuple(entry.id for entry in project.categories.values() if not entry.visible)
        planes = {"probabilities": len(model.outcome_ids), "risk": 1}
        self._rasters = [
            Raster(p.path, p.kind in ("colours", "overlay"), planes.get(p.kind, 0), self._palette_of(p))
            for p in products
        ]

    def run(self, predictor: Predictor, spool: Spool | None = None) -> ClassMap:
        """Write every file, and return the map."""
        cells = predictor.image.bounds.tiles(CELL)
        return self.write(predictor.image, parallel_map(lambda cell: self.render(predictor, cell), cells), spool)

    def render(self, predictor: Predictor, cell: Box) -> Rendered:
        wants_posteriors = self._counts_objects or any(raster.planes for raster in self._rasters)
        found = predictor.posteriors(cell) if wants_posteriors else None
        actions = found.actions(self._loss) if found else predictor.actions(cell, self._loss)

        def pixels(product: Product) -> Array:
            if found and product.kind in ("probabilities", "risk"):
                return found.planes if product.kind == "probabilities" else found.risk(self._loss)[None]
            if product.kind == "mask":
                return np.asarray((actions == product.action_id) * np.uint8(255))
            if product.kind == "overlay":
                picture = Stretch.of(predictor.image, self._display)(predictor.image.read(cell))
                return overlaid(picture, actions, self._colours, product.opacity, self._hidden)
            return np.asarray(self._colours[actions]) if product.kind == "colours" else actions

        pairs = zip(self._rasters, self._products, strict=True)
        own = own_posteriors(found.planes, actions, self._loss.class_ids) if found and self._counts_objects else None
        return pack_cell(actions, own), [raster.encode(pixels(product)) for raster, product in pairs]

    def write(self, image: Image, rendered: Iterable[Rendered], spool: Spool | None = None) -> ClassMap:
        """`rendered` follows the cells in reading order. No file appears until all are complete."""
        for raster in self._rasters:
            raster.require_writable(image)
        cells, class_map = image.bounds.tiles(CELL), ClassMap(image.bounds, spool)
        try:
            with ExitStack() as stack:
                collectors = [stack.enter_context(closing(raster.collector(image))) for raster in self._rasters]
                for (packed, parts), cell in zip(with_progress(rendered, len(cells)), cells, strict=True):
                    class_map.add(cell, packed)
                    for collector, part in zip(collectors, parts, strict=True):
                        collector.add(cell, part)
                for collector, raster in zip(collectors, self._rasters, strict=True):
                    collector.write(file := stack.enter_context(atomic_write(raster.path)))
                    # A full disk may show only on flushing, which must come before any file is replaced.
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            subject = self._rasters[0].path if self._rasters else "A temporary file"
            raise BayesBrushError(f"{subject} could not be written: {error.strerror or error}.") from error
        for raster in self._rasters:
            write_sidecars(image.metadata, raster.path)
        return class_map

    def _palette_of(self, product: Product) -> Array | None:
        return self._colours if product.kind == "classes" else None
