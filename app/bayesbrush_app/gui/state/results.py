"""What follows from the project: the model, its test and the areas, each redone only when its inputs change."""

from dataclasses import dataclass, field, replace

import numpy as np
from PySide6.QtCore import QObject, Signal

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import give_way
from bayesbrush.analysis import Analysis
from bayesbrush.data.image import Image
from bayesbrush.evaluation.advice import DoubtfulStroke, doubtful_strokes
from bayesbrush.evaluation.map_check import Truth
from bayesbrush.evaluation.validation import Tested
from bayesbrush.mapper import Mapper
from bayesbrush.model.decision.loss import LossMatrix, for_classes
from bayesbrush.model.fitted import Model
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project
from bayesbrush_app.gui.state.worker import Priority
from bayesbrush_app.gui.state.workspace import Workspace

# Past this the whole map takes too long to redo after every edit, so it waits to be asked for.
MOST_PIXELS_COUNTED = 64_000_000
_BREATHER = 0.3  # seconds
_MOST_PIXELS_CACHED = 2_000_000


@dataclass(frozen=True, eq=False)
class Fitted:
    analysis: Analysis  # as it was at the fit
    model: Model
    image: Image | None  # the current one
    predictor: Predictor | None  # for it
    warnings: list[str]

    def loss_in(self, project: Project) -> LossMatrix:
        return for_classes(project.loss, self.model.outcome_ids)


@dataclass(frozen=True, eq=False)
class Assessment:
    tested: Tested
    on_training: Tested
    doubts: list[DoubtfulStroke] = field(default_factory=list)


class Results(QObject):
    refitted = Signal()
    assessed = Signal()
    counted = Signal()  # `counts` or `class_map` changed

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, lane = workspace, workspace.workers.lane
        self._fitting = lane(priority=Priority.URGENT)
        self._assessing, self._mapping = lane(priority=Priority.BACKGROUND), lane(priority=Priority.BACKGROUND)
        self.fitted: Fitted | None = None
        self.problem = ""
        self.assessment: Assessment | None = None
        self.counts: Array | None = None  # pixels by action id; a preview until there is a `class_map`
        self.class_map: ClassMap | None = None  # of the current image, under `fitted` and the present losses
        self.live = True
        self.truths: dict[int, Truth] = {}  # by image token
        self._estimate: str | None = None
        self._fit_key: object = None
        self._assessed_key: object = None
        self._mapped_key: object = None
        workspace.replaced.connect(self._forget)
        workspace.changed.connect(self._refresh)

    @property
    def current(self) -> bool:
        """Whether `fitted` is the fit of the project as it stands."""
        return self._fit_key == self._key() and not self._fitting.busy

    @property
    def counting(self) -> bool:
        return self._mapping.busy and self.class_map is None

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

    def offer_preview(self, counts: Array) -> None:
        """Counts from what is on screen, which stand in until the whole map is made."""
        if self.class_map is None:
            self.counts = counts
            self.counted.emit()

    def count_exactly(self) -> None:
        """Make the whole map."""
        image = self._workspace.image
        if not (image and self.fitted and (predictor := self.fitted.predictor)):
            return
        mapper = Mapper(self._workspace.project, self.fitted.model)
        is_large = predictor.image.bounds.area > _MOST_PIXELS_CACHED

        def work() -> ClassMap:
            if is_large:
                give_way(_BREATHER)
            # A large image's features would push those of the view out of the cache.
            return mapper.class_map(mapper.predictor(image) if is_large else predictor)

        self._mapping.submit(work, self._mapped)
        self.counted.emit()

    def _mapped(self, class_map: ClassMap) -> None:
        self.class_map, self.counts = class_map, class_map.counts
        self.counted.emit()

    def _key(self) -> object:
        return self._workspace.analysis.fit_key, self._workspace.image

    def _forget(self) -> None:
        self._estimate = None
        self._drop("")

    def _refresh(self) -> None:
        workspace, fitted = self._workspace, self.fitted
        analysis, entry, image = workspace.analysis, workspace.entry, workspace.image
        sampled = analysis.project.sampled_ids
        if self._key() == self._fit_key:
            if not self._fitting.busy:
                self._assess()
                self._map()
            return
        if not sampled or (fitted and not set(fitted.model.class_ids) <= set(sampled)):
            self._drop("")
        elif fitted and image is not fitted.image:
            # The model and its test still hold. Only the map is another image's.
            self.fitted, self.counts = replace(fitted, image=None, predictor=None), None
            self.refitted.emit()
        if not sampled or not self.live:
            self._fitting.cancel()
            self._fit_key = None
            self._map()
            self.refitted.emit()
            return

        def work() -> Fitted:
            predictor = analysis.predictor(entry) if entry and image else None
            return Fitted(analysis, analysis.model(), image, predictor, analysis.warnings())

        self._fit_key = self._key()
        if fitted is None or fitted.analysis.fit_key != analysis.fit_key:
            self._assessing.cancel()
            self._assessed_key = None
        self._unmap()
        self._fitting.submit(work, self._adopt, self._drop)

    def _drop(self, problem: str) -> None:
        self._fitting.cancel()
        self._assessing.cancel()
        self.fitted, self.assessment, self.counts, self.problem, self._assessed_key = None, None, None, problem, None
        self._unmap()
        self.refitted.emit()
        self.assessed.emit()

    def _adopt(self, fitted: Fitted) -> None:
        self.fitted, self.problem = fitted, ""
        self.refitted.emit()
        self._assess()
        self._map()

    def _unmap(self) -> None:
        self._mapping.cancel()
        self.class_map = self._mapped_key = None
        self.counted.emit()

    def _map(self) -> None:
        project, fitted = self._workspace.project, self.fitted
        key = fitted, project.loss, bool(project.objects.class_ids)
        if key != self._mapped_key:
            self._unmap()
            self._mapped_key = key
            if fitted and fitted.predictor and fitted.predictor.image.bounds.area <= MOST_PIXELS_COUNTED:
                self.count_exactly()

    def _assess(self) -> None:
        analysis, estimate = self._workspace.analysis, self.estimate
        key = analysis.fit_key, estimate, analysis.project.test
        if self.fitted is None or not self.current or key == self._assessed_key:
            return
        self._assessed_key = key

        def work() -> Assessment:
            tested = analysis.validate(estimate)
            doubts = doubtful_strokes(tested) if np.any(tested.samples.positioned) else []
            return Assessment(tested, analysis.validate("training"), doubts)

        def done(assessment: Assessment) -> None:
            self.assessment = assessment
            self.assessed.emit()

        self._assessing.submit(work, done)
