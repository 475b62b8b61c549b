"""The current model on the other planes of the current stack."""

from collections.abc import Callable

from bayesbrush.analysis import Analysis
from bayesbrush.data.image import Plane
from bayesbrush.mapper import Mapper
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitted import Model
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import ProjectImage


def predictors_for_planes(analysis: Analysis, model: Model, entry: ProjectImage) -> Callable[[Plane], Predictor]:
    """For a worker. They keep their features apart, or a whole stack's would push out those of the view."""
    mapper, features = Mapper(analysis.project, model), FeatureStore()
    return lambda plane: mapper.predictor(analysis.image(entry.at_plane(plane)), entry.name, features)
