"""From a project to its model, redoing only what an edit changed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bayesbrush._util.cache import ByteCache, Memo
from bayesbrush.data.image import Image
from bayesbrush.data.samples import Samples
from bayesbrush.model.auto.kept import KeptFeatures
from bayesbrush.model.auto.training_set import AutoTrainingSet
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitting import fit_model, prepare
from bayesbrush.model.model import Model
from bayesbrush.model.settings import Settings
from bayesbrush.model.training_set import TrainingSet
from bayesbrush.project.document import Project

Images = Mapping[int, Image]  # those that were found, by id
FEATURE_BYTES = 210 * 2**20  # six cells of an RGB image
_MIXTURE_BYTES = 4 * 2**20
_SHARED_WITH_AUTO = "channels", "colour_space", "priors", "prior_alpha", "something_else", "seed"


@dataclass(frozen=True, eq=False)
class SavedFit:
    """What a project file holds of a fit."""

    model: Model | None = None  # None if there was nothing to fit, or the fit had not finished
    kept: KeptFeatures | None = None
    without: tuple[int, ...] = ()  # the ids of painted images that were missing when the model was fitted


def fit_key(project: Project) -> tuple[object, ...]:
    """Equal between two snapshots exactly when they fit alike. Names, colours and losses play no part."""
    channels, settings = project.channels, project.settings
    numbers = channels and (channels.names, channels.depth, settings.colour_space != "rgb" and channels.white)
    sources = [(entry.content, project.pixel_size_of(entry)) for entry in project.painted]
    return project.sample_sources, settings, numbers, sources


class Trainer:
    """The fits of one project as it is edited. Threads may share one."""

    def __init__(self, opened: Project | None = None, saved: SavedFit | None = None) -> None:
        """`saved` is the fit that came with the `opened` project."""
        self.store = FeatureStore(FEATURE_BYTES)
        self._saved, self._saved_key = saved or SavedFit(), opened and fit_key(opened)
        self._saved_digests = {entry.id: entry.digest for entry in opened.images} if opened else {}
        self._mixtures = ByteCache(_MIXTURE_BYTES)
        self._samples, self._training, self._model = Memo[Samples](), Memo[TrainingSet](), Memo[Model]()
        self._calibrated = Memo[Model]()

    @staticmethod
    def key(project: Project, images: Images) -> tuple[object, ...]:
        return *fit_key(project), _absent(project, images)

    def samples(self, project: Project) -> Samples:
        sizes = [project.pixel_size_of(entry) for entry in project.painted if entry.plane]  # they decide the slabs
        return self._samples.get((project.sample_sources, project.channels, sizes), project.samples)

    def training_set(self, project: Project, images: Images) -> TrainingSet:
        """While the saved model stands, in its own feature space, so that figures about it are truly about it."""
        saved = self._standing_model(project, images)

        def compute() -> TrainingSet:
            samples, kept = self.samples(project), self._kept(project)
            return prepare(samples, project.channels, project.settings, images, self.store, kept=kept, like=saved)

        return self._training.get(self.key(project, images), compute)

    def trial_set(self, project: Project, images: Images, samples: Samples, settings: Settings) -> TrainingSet:
        """For trying other settings on some of the project's samples."""
        return prepare(samples, project.channels, settings, images, self.store, kept=self._kept(project))

    def model(self, project: Project, images: Images) -> Model:
        return self._standing_model(project, images) or self._model.get(
            self.key(project, images),
            lambda: fit_model(self.training_set(project, images), project.settings, earlier=self._mixtures),
        )

    def calibrated_model(self, project: Project, images: Images) -> Model:
        """One whose posteriors are as sure as they are right: `auto`, on the same samples, channels and priors."""
        settings = Settings(**{name: getattr(project.settings, name) for name in _SHARED_WITH_AUTO})
        return self._calibrated.get(
            (*fit_key(replace(project, settings=settings)), _absent(project, images)),
            lambda: fit_model(self.trial_set(project, images, self.samples(project), settings), settings),
        )

    def fit_so_far(self, project: Project, images: Images) -> SavedFit:
        """What can be saved without computing anything."""
        key, saved = self.key(project, images), self._standing_model(project, images)
        training, absent = self._training.peek(key), _absent(project, images)
        kept, earlier = training.kept if isinstance(training, AutoTrainingSet) else None, self._kept(project)
        if kept and earlier and kept.texture is earlier.texture:
            # A fit draws on fewer of a missing image's samples as others are added. Keep them all.
            irreplaceable = {image_id: earlier.images[image_id] for image_id in absent if image_id in earlier.images}
            kept = replace(kept, images=kept.images | irreplaceable)
        elif kept is None or (earlier and set(absent) & set(earlier.images)):
            kept = earlier
        return SavedFit(saved, kept, self._saved.without) if saved else SavedFit(self._model.peek(key), kept, absent)

    def _standing_model(self, project: Project, images: Images) -> Model | None:
        """The saved model stands until the samples or settings change, or an image that it lacked comes back."""
        returned = any(image_id in images for image_id in self._saved.without)
        return None if returned or fit_key(project) != self._saved_key else self._saved.model

    def _kept(self, project: Project) -> KeptFeatures | None:
        """The saved features of those images that are still in the project."""
        if self._saved.kept is None:
            return None
        same = {entry.id for entry in project.painted if self._saved_digests.get(entry.id) == entry.digest}
        images = {image_id: kept for image_id, kept in self._saved.kept.images.items() if image_id in same}
        return replace(self._saved.kept, images=images) if images else None


def _absent(project: Project, images: Images) -> tuple[int, ...]:
    return tuple(entry.id for entry in project.painted if entry.id not in images)
