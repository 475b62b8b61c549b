"""A fitted model with its project's decisions: all that it takes to map and measure an image."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bayesbrush._util.spool import Spool
from bayesbrush.data.conforming import conformed
from bayesbrush.data.image import Image
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.io.export.maps import Export, Product
from bayesbrush.io.truth import against_truth_file
from bayesbrush.model.decision.loss import for_classes
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitted import Model
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.predict.colour_table import ColourTable
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project


class Mapper:
    """It pickles without the samples, so it is light enough to send to another machine. Threads may share one."""

    def __init__(self, project: Project, model: Model) -> None:
        self.project, self.model = project, model
        self.loss = for_classes(project.loss, model.outcome_ids)
        self._table: ColourTable | None = None  # lent from one image to the next

    def __reduce__(self) -> tuple[type["Mapper"], tuple[Project, Model]]:
        images = tuple(replace(e, labels=e.labels.emptied, check=None) for e in self.project.images if not e.embedded)
        return Mapper, (replace(self.project, images=images, loose=None, test=None, study_check=None), self.model)

    def predictor(
        self, image: Image, name: str = "The image", features: FeatureStore | None = None, judge_range: bool = True
    ) -> Predictor:
        """An image whose numbers the model would misread is refused, by this name."""
        fitting = conformed(image, self.model.space.pixel.channels, name, judge_range)
        predictor = Predictor(self.model, fitting, features, self._table)
        self._table = predictor.table or self._table
        return predictor

    def class_map(self, predictor: Predictor, spool: Spool | None = None) -> ClassMap:
        """The whole map. It keeps each pixel's posterior too if the project counts objects."""
        return Export(self.project, self.model, []).run(predictor, spool)

    def export(self, predictor: Predictor, products: Sequence[Product]) -> ClassMap:
        return Export(self.project, self.model, products).run(predictor)

    def against_truth(self, predictor: Predictor, path: Path, zero_is_class: bool) -> Confusion:
        return against_truth_file(self.project, predictor, path, zero_is_class)
