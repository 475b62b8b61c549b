"""What follows from the project: the model, its test and the areas, each redone only when its inputs change."""

from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QObject, Signal

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import give_way
from bayesbrush.evaluation.advice import Doubt, doubtful_strokes
from bayesbrush.evaluation.map_check import Truth
from bayesbrush.evaluation.validation import Tested, validate
from bayesbrush.measure.areas import count_map
from bayesbrush.model.decision.loss import LossMatrix, for_classes
from bayesbrush.model.fitted import Model
from bayesbrush.model.fitting import TrainingSet
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project
from bayesbrush.project.training import Images, Trainer
from bayesbrush_app.gui.state.workspace import Workspace

# Past this an exact count takes too long to redo after every edit, so it waits to be asked for.
MOST_PIXELS_COUNTED = 64_000_000
_BREATHER = 0.3  # seconds
_MOST_PIXELS_CACHED = 2_000_000


@dataclass(frozen=True, eq=False)
class Fitted:
    project: Project  # as it was at the fit
    images: Images
    trainer: Trainer
    model: Model
    predictor: Predictor | None  # for the current image

    def training_set(self) -> TrainingSet:
        """For a worker to call: after a project is opened, it has yet to be computed."""
        return self.trainer.training_set(self.project, self.images)

    def loss_in(self, project: Project) -> LossMatrix:
        return for_classes(project.loss, self.model.outcome_ids)


@dataclass(frozen=True, eq=False)
class Assessment:
    tested: Tested
    on_training: Tested
    doubts: list[Doubt] = field(default_factory=list)


class Results(QObject):
    refitted = Signal()
    assessed = Signal()
    counted = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._fitting, self._assessing, self._counting = (workspace.workers.lane() for _ in range(3))
        self.fitted: Fitted | None = None
        self.problem = ""
        self.assessment: Assessment | None = None
        self.counts: Array | None = None
        self.counts_exact = False
        self.live = True
        self.truths: dict[int, Truth] = {}  # by image token
        self._estimate: str | None = None
        self._fit_key: object = None
        self._assessed_key: object = None
        self._counted_key: object = None
        workspace.replaced.connect(self._forget)
        workspace.changed.connect(self._refresh)

    @property
    def current(self) -> bool:
        """Whether `fitted` is the fit of the project as it stands."""
        return self._fit_key == self._key() and not self._fitting.busy

    @property
    def estimate(self) -> str:
        has_test = self._workspace.project.test is not None
        if self._estimate is None or (self._estimate == "test" and not has_test):
            return "test" if has_test else "cross-validation"
        return self._estimate

    def choose_estimate(self, estimate: str) -> None:
        self._estimate = estimate
        self._assess()

    def set_live(self, live: bool) -> None:
        self.live = live
        self._refresh()

    def view_settled(self, counts: Array | None, exact: bool) -> None:
        """The overlay is complete, so the slower work may start. `counts` come from it if it shows the whole image."""
        self._assess()
        if self.fitted and self._counted_key != self._count_key():
            if counts is not None:
                self._set_counts(counts, exact)
            image = self._workspace.image
            if not exact and image and image.bounds.area <= MOST_PIXELS_COUNTED:
                self.count_exactly()

    def count_exactly(self) -> None:
        if not (self.fitted and (predictor := self.fitted.predictor)):
            return
        if predictor.image.bounds.area > _MOST_PIXELS_CACHED:
            predictor = Predictor(predictor.model, predictor.image, None, predictor.table, predictor.priors)
        loss, self._counted_key = self.fitted.loss_in(self._workspace.project), self._count_key()

        def work() -> Array:
            give_way(_BREATHER)
            return count_map(predictor, loss)

        self._counting.submit(work, lambda counts: self._set_counts(counts, True))
        self.counted.emit()

    @property
    def counting(self) -> bool:
        return self._counting.busy and self._counted_key is not None

    def _set_counts(self, counts: Array | None, exact: bool) -> None:
        self.counts, self.counts_exact = counts, exact
        self._counted_key = self._count_key() if exact else None
        self.counted.emit()

    def _key(self) -> object:
        workspace = self._workspace
        return workspace.trainer, Trainer.key(workspace.project, workspace.images), workspace.image

    def _count_key(self) -> object:
        return self.fitted, self._workspace.project.loss

    def _forget(self) -> None:
        self._estimate = None
        self._drop("")

    def _refresh(self) -> None:
        workspace, fitted = self._workspace, self.fitted
        project, images, trainer, image = workspace.project, workspace.images, workspace.trainer, workspace.image
        if self._counted_key not in (None, self._count_key()):
            self._counting.cancel()
            self._set_counts(self.counts, False)
        if self._key() == self._fit_key:
            if self.fitted and not self._fitting.busy and self._assessed_key:
                self._assess()
            return
        other_image = fitted and (fitted.predictor.image if fitted.predictor else None) is not image
        if (
            not project.sample_counts.any()
            or other_image
            or (fitted and not project.sample_counts[list(fitted.model.class_ids)].all())
        ):
            self._drop("")
        if not project.sample_counts.any() or not self.live:
            self._fitting.cancel()
            self._fit_key = None
            self.refitted.emit()
            return

        def work() -> Fitted:
            model = trainer.model(project, images)
            return Fitted(project, images, trainer, model, Predictor(model, image, trainer.store) if image else None)

        self._fit_key = self._key()
        self._stop_slow_work()
        self._fitting.submit(work, self._adopt, self._drop)

    def _stop_slow_work(self) -> None:
        self._assessing.cancel()
        self._counting.cancel()
        self._assessed_key = None
        self._set_counts(self.counts, False)

    def _drop(self, problem: str) -> None:
        self._fitting.cancel()
        self.fitted, self.assessment, self.counts, self.problem = None, None, None, problem
        self._stop_slow_work()
        self.refitted.emit()
        self.assessed.emit()

    def _adopt(self, fitted: Fitted) -> None:
        self.fitted, self.problem = fitted, ""
        self.refitted.emit()
        if fitted.predictor is None:
            self._assess()

    def _assess(self) -> None:
        fitted, estimate, project = self.fitted, self.estimate, self._workspace.project
        if fitted is None or not self.current or self._assessed_key == (fitted, estimate, project.test):
            return
        self._assessed_key = fitted, estimate, project.test

        def work() -> Assessment:
            tested = validate(fitted.trainer, project, fitted.images, estimate)
            on_training = validate(fitted.trainer, project, fitted.images, "training")
            return Assessment(
                tested, on_training, doubtful_strokes(tested) if np.any(tested.samples.positioned) else []
            )

        def done(assessment: Assessment) -> None:
            self.assessment = assessment
            self.assessed.emit()

        self._assessing.submit(work, done)
