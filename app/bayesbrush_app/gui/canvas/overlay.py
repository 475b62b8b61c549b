"""The classified layer: a quick answer first, refined in place."""

import math
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QImage, QPainter

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import checkpoint, parallel_map
from bayesbrush.io.export.render import palette
from bayesbrush.model.decision.loss import for_classes
from bayesbrush.predict.class_map import count_actions
from bayesbrush.predict.draft import amended
from bayesbrush.predict.predictor import Posteriors, Predictor
from bayesbrush.predict.view import ViewTile, can_refine, is_quick, tile_posteriors
from bayesbrush_app.gui.canvas.changes import ChangesLayer
from bayesbrush_app.gui.canvas.layer import Layer, to_qimage
from bayesbrush_app.gui.canvas.looks import Look, hatch_rejected, keep_outlines
from bayesbrush_app.gui.canvas.viewport import Viewport
from bayesbrush_app.gui.state.results import Fitted, Results
from bayesbrush_app.gui.state.worker import Priority, publish
from bayesbrush_app.gui.state.workspace import Workspace

_FRAME = 0.15  # seconds between repaints while tiles arrive
_FEW_SAMPLES = 100_000  # a preview of more than this is thinned


class Shown(NamedTuple):
    predictor: Predictor
    posteriors: Posteriors
    preview: bool
    look: Look
    actions: Array


Drawn = tuple[ViewTile, Shown, QImage]


class OverlayLayer(Layer):
    def __init__(self, workspace: Workspace, results: Results, repaint: Callable[[], None]) -> None:
        super().__init__()
        self._workspace, self._results, self._repaint = workspace, results, repaint
        self.lane = workspace.workers.lane(priority=Priority.URGENT)
        self.changes = ChangesLayer(workspace.workers, repaint)
        self.mode = self._drawn_mode = "decision"
        self.shown: dict[ViewTile, Shown] = {}  # from a fitted model; a draft's pictures only cover them
        self._drafted = False
        self._wanted: list[ViewTile] = []
        self._key: object = None
        results.drafted.connect(lambda: self.refresh(self._wanted))

    @property
    def caption(self) -> str:
        """What the user should know of what is drawn."""
        if self._drafted:
            return "Preview, refining…"
        if any(shown.preview for shown in self.shown.values()):
            return "Preview from colour alone" + (", refining…" if self.lane.busy else ". Zoom in for the full answer.")
        return self.changes.caption

    def at(self, x: int, y: int) -> tuple[Array, bool] | None:
        """The posteriors drawn at a pixel, and whether they are exactly that pixel's."""
        fitted = self._results.fitted
        for (box, step), shown in reversed(self.shown.items()):
            if fitted and shown.predictor is fitted.predictor and box.holds(y, x):
                row, column = (y - box.top) // step, (x - box.left) // step
                return shown.posteriors.planes[:, row, column], step == 1 and not shown.preview
        return None

    def draw(self, painter: QPainter, view: Viewport, smooth: bool = False) -> None:
        opacity = painter.opacity()
        if self._drawn_mode == "outline":
            painter.setOpacity(min(2 * opacity, 1))  # a thin line needs more than an area does
        super().draw(painter, view, smooth)
        painter.setOpacity(1)
        self.changes.draw(painter, view)
        painter.setOpacity(opacity)

    def finish(self, screen: Array, scaling: float) -> None:
        if self._drawn_mode == "outline":
            keep_outlines(screen, scaling)
        if self._drawn_mode in ("decision", "outline"):
            hatch_rejected(screen, scaling)

    def refresh(self, tiles: list[ViewTile]) -> None:
        fitted, draft, self._wanted = self._results.fitted, self._results.draft, tiles
        if fitted and fitted.image is not self._workspace.image:
            fitted = None
        drafting = draft.predictor if draft and draft.image is self._workspace.image else None
        predictor = drafting or (fitted.predictor if fitted else None)
        if predictor is None:
            self.lane.cancel()
            self.changes.clear()
            self.tiles, self.shown, self._key, self._drafted = {}, {}, None, False
            self._repaint()
            return
        look = self._look(predictor)
        if (key := (predictor, look, set(tiles))) != self._key:
            self._key = key
            if drafting:
                self._show_draft(drafting, fitted, look, tiles)
            else:
                self._show_fit(predictor, look, tiles)

    def _look(self, predictor: Predictor) -> Look:
        project = self._workspace.project
        hidden = tuple(category.id for category in project.categories.values() if not category.visible)
        class_id = self._workspace.class_id if self.mode == "posterior" else None
        loss = for_classes(project.loss, predictor.model.outcome_ids)
        return Look(self.mode, class_id, loss, palette(project).tobytes(), hidden)

    def _show_draft(self, draft: Predictor, fitted: Fitted | None, look: Look, tiles: list[ViewTile]) -> None:
        known = self._known(fitted.predictor) if fitted else {}
        earlier = fitted.draft.predictor if fitted and fitted.draft else None

        if not (earlier and known.keys() >= set(tiles) and set(earlier.model.outcome_ids) <= set(look.loss.class_ids)):
            earlier = None  # nothing to amend, so colour alone is shown
            if sum(math.prod(box.strided_shape(step)) for box, step in tiles) > _FEW_SAMPLES:
                tiles = [ViewTile(box, 2 * step) for box, step in tiles]

        def posteriors(tile: ViewTile) -> Posteriors:
            block = draft.store.block(draft.image, *tile)
            return amended(known[tile].posteriors, block, earlier, draft) if earlier else draft.pixel_posteriors(block)

        def work() -> dict[ViewTile, QImage]:
            pictures = {}
            for tile in tiles:  # on one core, since the fit is using another
                checkpoint()
                found = posteriors(tile)
                pictures[tile] = to_qimage(look.words(found, found.actions(look.loss)))
            return pictures

        def done(pictures: dict[ViewTile, QImage]) -> None:
            self.tiles, self._drafted, self._drawn_mode = pictures, True, look.mode
            self._repaint()

        self.changes.clear()
        self.lane.submit(work, done, self._workspace.said.emit)

    def _show_fit(self, predictor: Predictor, look: Look, tiles: list[ViewTile]) -> None:
        key, known, refine = self._key, self._known(predictor), can_refine(tiles)
        only_recolours = all(tile in known and not (known[tile].preview and refine) for tile in tiles)

        def draw(task: tuple[ViewTile, bool]) -> Drawn:
            tile, preview = task
            reusable = tile in known and known[tile].preview == preview
            found = known[tile].posteriors if reusable else tile_posteriors(predictor, tile, preview)
            actions = found.actions(look.loss)
            return tile, Shown(predictor, found, preview, look, actions), to_qimage(look.words(found, actions))

        def work() -> None:
            if only_recolours:  # which is quicker than repainting, so the tiles go up as one frame
                publish(self._recoloured, [draw((tile, known[tile].preview)) for tile in tiles])
                return
            slow = [t for t in tiles if not (t in known and not known[t].preview) and not is_quick(predictor, t)]
            for tasks in ([(tile, tile in slow) for tile in tiles], [(tile, False) for tile in slow if refine]):
                self._publish_in_frames(parallel_map(draw, tasks))

        if not only_recolours:
            self.changes.clear()
        self.lane.submit(work, lambda _: self._settle(key, tiles), self._workspace.said.emit, patient=only_recolours)

    def _known(self, predictor: Predictor | None) -> dict[ViewTile, Shown]:
        return {tile: shown for tile, shown in self.shown.items() if shown.predictor is predictor}

    def _publish_in_frames(self, drawn: Iterable[Drawn]) -> None:
        frame, last = [], time.monotonic()
        for one in drawn:
            frame.append(one)
            if time.monotonic() - last > _FRAME:
                publish(self._arrived, frame)
                frame, last = [], time.monotonic()
        if frame:
            publish(self._arrived, frame)

    def _arrived(self, drawn: list[Drawn]) -> None:
        for tile, shown, picture in drawn:
            self.shown.pop(tile, None)
            self.shown[tile] = shown
            self.put(tile, picture)
            self._drawn_mode = shown.look.mode
        self._repaint()

    def _recoloured(self, drawn: list[Drawn]) -> None:
        before = {tile: self.shown[tile] for tile, _, _ in drawn if tile in self.shown}
        after = {tile: shown for tile, shown, _ in drawn if tile in before}
        if any(before[tile].look.loss != shown.look.loss for tile, shown in list(after.items())[:1]):
            self.changes.note(*({tile: one.actions for tile, one in side.items()} for side in (before, after)))
        self._arrived(drawn)

    def _settle(self, key: object, tiles: list[ViewTile]) -> None:
        if key != self._key:
            return
        self.keep(tiles)
        self.shown, self._drafted = {tile: self.shown[tile] for tile in tiles}, False
        self._repaint()
        image, covered = self._workspace.image, sum(tile.box.area for tile in tiles)
        if image and covered == image.bounds.area:
            # They are only a preview, so of a large view a part will do.
            stride = 1 if covered < _FEW_SAMPLES else 3
            counts = np.sum([count_actions(one.actions[::stride, ::stride]) for one in self.shown.values()], axis=0)
            self._results.offer_preview(np.rint(counts * (covered / counts.sum())).astype(np.int64))
