"""What follows from the project: the model, its test and the areas, each redone only when its inputs change."""

import math
import operator
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import checkpoint, give_way
from bayesbrush.analysis import Analysis
from bayesbrush.data.image import Image
from bayesbrush.evaluation.advice import DoubtfulStroke, doubtful_strokes
from bayesbrush.evaluation.forecast import Forecast
from bayesbrush.evaluation.map_check import Truth
from bayesbrush.evaluation.validation import Tested, usual_estimate
from bayesbrush.model.decision.loss import LossMatrix, for_classes, mistakes_are_equal
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.model import Model
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project
from bayesbrush_app.gui.state.worker import Priority, publish
from bayesbrush_app.gui.state.workspace import Workspace

# Past this the whole map takes too long to redo after every edit, so it waits to be asked for.
MOST_PIXELS_COUNTED = 64_000_000
_BREATHER = 0.3  # seconds
_PREVIEW_INTERVAL = 120  # milliseconds, so that a dragged slider leaves its time to the overlay
_MOST_PIXELS_AT_ONCE = 200_000
_MOST_PIXELS_CACHED = 2_000_000


@dataclass(frozen=True, eq=False)
class Draft:
    image: Image
    predictor: Predictor


@dataclass(frozen=True, eq=False)
class Fitted:
    analysis: Analysis  # as it was at the fit
    model: Model
    image: Image | None  # the current one
    predictor: Predictor | None  # for it
    warnings: list[str]
    draft: Draft | None  # of the same samples, against which the next draft shows what has changed

    def loss_in(self, project: Project) -> LossMatrix:
        return for_classes(project.loss, self.model.outcome_ids)


@dataclass(frozen=True, eq=False)
class Assessment:
    tested: Tested
    on_training: Tested | None  # where training and test accuracy are usually quoted together
    doubts: list[DoubtfulStroke] = field(default_factory=list)


class Results(QObject):
    drafted = Signal()
    refitted = Signal()
    assessed = Signal()  # `assessment` or `forecast` changed
    counted = Signal()  # `counts`, `equal_counts` or `class_map` changed

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, lane = workspace, workspace.workers.lane
        self._fitting = lane(priority=Priority.URGENT)
        self._assessing, self._mapping = lane(priority=Priority.BACKGROUND), lane(priority=Priority.BACKGROUND)
        self._turn = threading.Lock()
        self._forecasting = lane(priority=Priority.BACKGROUND)
        self.fitted: Fitted | None = None
        self.forecast: Forecast | None = None  # of the current image's map
        self.draft: Draft | None = None  # while a slow fit runs
        self.problem = ""
        self.assessment: Assessment | None = None
        self.counts: Array | None = None  # pixels by action id; a preview until there is a `class_map`
        self.class_map: ClassMap | None = None  # of the current image, under `fitted` and the present losses
        self._equal: tuple[Fitted, Array] | None = None
        self._announced: tuple[object, ...] = ()
        self.live = True
        self.truths: dict[int, Truth] = {}  # by image token
        self._estimate: str | None = None
        self._fit_key: object = None
        self._assessed_key: object = None
        self._mapped_key: object = None
        self._preview_due = QTimer(self, singleShot=True, interval=_PREVIEW_INTERVAL)
        self._preview_due.timeout.connect(self.counted)
        workspace.replaced.connect(self._forget)
        workspace.changed.connect(self._refresh)

    @property
    def current(self) -> bool:
        """Whether `fitted` is the fit of the project as it stands."""
        return not self._fitting.busy and self._fit_key == self._key()

    @property
    def can_map(self) -> bool:
        """Whether there is a model, and an image to apply it to: samples from a table give a model alone."""
        return self.fitted is not None and self._workspace.image is not None

    @property
    def counting(self) -> bool:
        return self._mapping.busy and self.class_map is None

    @property
    def busy(self) -> bool:
        """Whether the current image's map or its areas are still to come."""
        return self._fitting.busy or self.counting

    @property
    def equal_counts(self) -> Array | None:
        """What `counts` would be if every mistake cost the same. None until that is known, or if it is no different."""
        is_biased = not mistakes_are_equal(self._workspace.project.loss)
        if not (is_biased and self.class_map and self._equal and self._equal[0] is self.fitted):
            return None
        return None if np.array_equal(self._equal[1], self.class_map.counts) else self._equal[1]

    @property
    def estimate(self) -> str:
        project = self._workspace.project
        if self._estimate is None or (self._estimate == "test" and project.test is None):
            return usual_estimate(project)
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
            had_counts, self.counts = self.counts is not None, counts
            if not had_counts:
                self._announce_counts()
            elif not self._preview_due.isActive():
                self._preview_due.start()

    def count_exactly(self) -> None:
        """Make the whole map, and once for each fit, the map that equal costs would give."""
        image, fitted, analysis = self._workspace.image, self.fitted, self._workspace.analysis
        if not (image and fitted and (cached := fitted.predictor)):
            return
        has_equal = self._equal is not None and self._equal[0] is fitted

        def work() -> Array | None:
            # A huge map takes minutes, and must not keep the confusion panel waiting.
            with self._in_turn(image.bounds.area if image.bounds.area <= MOST_PIXELS_COUNTED else 0, place=1):
                return count()

        def count() -> Array | None:
            mapper, predictor = analysis.mapper(fitted.model), cached
            if image.bounds.area > _MOST_PIXELS_CACHED:  # its features would push those of the view out of the cache
                predictor = cached.with_store(FeatureStore())
            class_map = mapper.class_map(predictor)
            publish(self._mapped, class_map)
            if mapper.loss == mapper.equal_loss:
                return class_map.counts
            return None if has_equal or mistakes_are_equal(mapper.loss) else mapper.equal_counts(predictor)

        def done(equal_counts: Array | None) -> None:
            if equal_counts is not None and not has_equal:
                self._equal = fitted, equal_counts
            self._announce_counts()

        self._mapping.submit(work, done)
        self._announce_counts()

    @contextmanager
    def _in_turn(self, pixels: int, place: int) -> Iterator[None]:
        """Heavy work waits for a pause and runs one job at a time, so that the next stroke finds a core free."""
        if pixels <= _MOST_PIXELS_AT_ONCE:
            yield
            return
        give_way(_BREATHER * place)
        while not self._turn.acquire(timeout=_BREATHER / 6):
            checkpoint()
        try:
            yield
        finally:
            self._turn.release()

    def _mapped(self, class_map: ClassMap) -> None:
        self.class_map, self.counts = class_map, class_map.counts
        self._announce_counts()

    def _key(self) -> object:
        return self._workspace.analysis.fit_key, self._workspace.image, self._workspace.project.touch_up_sources

    def _forget(self) -> None:
        self._estimate = self._equal = None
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
            self.fitted, self.counts, self.forecast = replace(fitted, image=None, predictor=None), None, None
            self.refitted.emit()
            self.assessed.emit()
        if not sampled or not self.live:
            self._fitting.cancel()
            self._fit_key = self.draft = None
            self._map()
            self.refitted.emit()
            return

        has_news = fitted is None or fitted.analysis.project.sample_sources != analysis.project.sample_sources

        def work() -> Fitted:
            draft = Draft(image, quick) if entry and image and (quick := analysis.draft(entry)) else None
            if draft and has_news and analysis.fit_so_far.model is None:
                publish(self._show_draft, draft)
            predictor = analysis.predictor(entry) if entry and image else None
            return Fitted(analysis, analysis.model(), image, predictor, analysis.warnings(), draft)

        self._fit_key = self._key()
        self._forecasting.cancel()
        if fitted is None or fitted.analysis.fit_key != analysis.fit_key:
            self._assessing.cancel()
            self._assessed_key = None
        if self.draft and not (has_news and set(self.draft.predictor.model.class_ids) <= set(sampled)):
            self._show_draft(None)
        self._fitting.submit(work, self._adopt, self._drop)
        self._unmap()
        self._announce_counts()

    def _show_draft(self, draft: Draft | None) -> None:
        self.draft = draft
        self.drafted.emit()

    def _drop(self, problem: str) -> None:
        self._fitting.cancel()
        self._assessing.cancel()
        self.fitted, self.assessment, self.counts, self.problem, self._assessed_key = None, None, None, problem, None
        self._forecasting.cancel()
        self.draft = self.forecast = None
        self._unmap()
        self._announce_counts()
        self.refitted.emit()
        self.assessed.emit()

    def _adopt(self, fitted: Fitted) -> None:
        self.fitted, self.draft, self.problem = fitted, None, ""
        self.refitted.emit()
        self._map()
        self._foresee(fitted)
        self._assess()

    def _foresee(self, fitted: Fitted) -> None:
        analysis, predictor, entry = fitted.analysis, fitted.predictor, self._workspace.entry
        if not (predictor and entry):
            return

        def work() -> Forecast:
            with self._in_turn(predictor.image.bounds.area, place=2):
                return analysis.forecast(entry, predictor)

        def done(forecast: Forecast) -> None:
            self.forecast = forecast
            self.assessed.emit()

        self._forecasting.submit(work, done)

    def _unmap(self) -> None:
        self._mapping.cancel()
        self.class_map = self._mapped_key = None

    def _announce_counts(self) -> None:
        """Only if there is news, since several panels redraw."""
        state = self.fitted, self.counts is None, self.class_map, self.counting, self._equal
        if not self._announced or any(map(operator.is_not, state, self._announced)):
            self._announced = state
            self.counted.emit()

    def _map(self) -> None:
        project, fitted = self._workspace.project, self.fitted
        key = fitted, project.loss, bool(project.objects.class_ids)
        if key != self._mapped_key:
            self._unmap()
            self._mapped_key = key
            if fitted and fitted.predictor and fitted.predictor.image.bounds.area <= MOST_PIXELS_COUNTED:
                self.count_exactly()
            self._announce_counts()

    def _assess(self) -> None:
        analysis, estimate = self._workspace.analysis, self.estimate
        key = analysis.fit_key, estimate, analysis.project.test
        if self.fitted is None or not self.current or key == self._assessed_key:
            return
        self._assessed_key = key
        with_training = not analysis.project.images or estimate in ("test", "split")

        def work() -> Assessment:
            with self._in_turn(max((math.prod(entry.size) for entry in analysis.project.painted), default=0), place=3):
                tested = analysis.validate(estimate)
            doubts = doubtful_strokes(tested) if np.any(tested.samples.positioned) else []
            return Assessment(tested, analysis.validate("training") if with_training else None, doubts)

        def done(assessment: Assessment) -> None:
            self.assessment = assessment
            self.assessed.emit()

        self._assessing.submit(work, done)
