"""From a project to its model, redoing only what an edit changed."""

from collections.abc import Mapping

from bayesbrush._util.cache import ByteCache, Memo
from bayesbrush.data.image import Image
from bayesbrush.data.samples import Samples
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitted import Model
from bayesbrush.model.fitting import TrainingSet, fit_model, prepare
from bayesbrush.project.document import Project

Images = Mapping[int, Image]
FEATURE_BYTES = 210 * 2**20  # six cells of an RGB image
_MIXTURE_BYTES = 4 * 2**20


def fit_key(project: Project) -> tuple[object, ...]:
    """Equal between two snapshots exactly when they fit alike. Names, colours and losses play no part."""
    return project.sample_sources, project.settings, project.channels


class Trainer:
    """Threads may share one."""

    def __init__(self, saved_project: Project | None = None, saved_model: Model | None = None) -> None:
        self.store = FeatureStore(FEATURE_BYTES)
        # The saved model stands until the samples or settings change, even if its images are gone.
        self._saved_key, self._saved_model = fit_key(saved_project) if saved_project else None, saved_model
        self._mixtures = ByteCache(_MIXTURE_BYTES)
        self._samples, self._training, self._model = Memo[Samples](), Memo[TrainingSet](), Memo[Model]()

    def samples(self, project: Project) -> Samples:
        return self._samples.get((project.sample_sources, project.channels), project.samples)

    def training_set(self, project: Project, images: Images) -> TrainingSet:
        return self._training.get(
            self.key(project, images),
            lambda: prepare(self.samples(project), project.channels, project.settings, images, self.store),
        )

    def model(self, project: Project, images: Images) -> Model:
        if self._saved_model and fit_key(project) == self._saved_key:
            return self._saved_model
        return self._model.get(
            self.key(project, images),
            lambda: fit_model(self.training_set(project, images), project.settings, earlier=self._mixtures),
        )

    @staticmethod
    def key(project: Project, images: Images) -> tuple[object, ...]:
        sampled = (images.get(entry.id) for entry in project.images if len(entry.labels))
        return *fit_key(project), *(image and image.token for image in sampled)
