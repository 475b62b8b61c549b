"""The classified layer: a quick answer first, refined in place."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QImage

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import parallel_map
from bayesbrush.io.export.render import HEAT, blended, levels, palette
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.predict.class_map import count_actions
from bayesbrush.predict.predictor import Posteriors, Predictor
from bayesbrush.predict.view import ViewTile, can_refine, is_quick, tile_posteriors
from bayesbrush.project.document import Project
from bayesbrush_app.gui.canvas.layer import Layer, packed, to_qimage
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.worker import Priority, publish
from bayesbrush_app.gui.state.workspace import Workspace

MODES = {
    "decision": "Decision",
    "posterior": "This class's posterior",
    "blend": "All posteriors, blended",
    "risk": "Risk",
    "none": "No overlay",
}


class Shown(NamedTuple):
    predictor: Predictor
    posteriors: Posteriors
    preview: bool
    counts: Array


@dataclass(frozen=True)
class _Look:
    mode: str
    class_id: int | None
    loss: LossMatrix
    colours: bytes
    hidden: tuple[int, ...]

    def words(self, found: Posteriors, actions: Array, outcome_ids: tuple[int, ...]) -> Array:
        colours = np.frombuffer(self.colours, np.uint8).reshape(-1, 3)
        if self.mode == "blend":
            words = packed(blended(found.planes, colours[list(outcome_ids)]))
        elif self.mode == "risk":
            words = packed(HEAT).take(levels(found.risk(self.loss) / worst_risk(self.loss)))
        elif self.mode == "posterior":
            shares = found.planes[np.array(outcome_ids) == self.class_id].sum(axis=0)
            words = packed(HEAT).take(levels(shares))
        else:
            table = packed(colours)
            table[[0, *self.hidden]] = 0
            return np.asarray(table.take(actions))
        return np.asarray(words if found.valid is None else words * found.valid)


def worst_risk(loss: LossMatrix) -> float:
    """The top of the risk scale: what the best action costs where the classes are equally likely."""
    return max(float(loss.costs.mean(axis=1).min()), 1e-9)


class OverlayLayer(Layer):
    def __init__(self, workspace: Workspace, results: Results, repaint: Callable[[], None]) -> None:
        super().__init__()
        self._workspace, self._results, self._repaint = workspace, results, repaint
        self.lane = workspace.workers.lane(priority=Priority.URGENT)
        self.mode = "decision"
        self.shown: dict[ViewTile, Shown] = {}
        self._key: object = None

    @property
    def is_preview(self) -> bool:
        return any(shown.preview for shown in self.shown.values())

    def at(self, x: int, y: int) -> tuple[Array, bool] | None:
        """The posteriors drawn at a pixel, and whether they are exactly that pixel's."""
        fitted = self._results.fitted
        for (box, step), shown in reversed(self.shown.items()):
            if fitted and shown.predictor is fitted.predictor and box.holds(y, x):
                return shown.posteriors.planes[
                    :, (y - box.top) // step, (x - box.left) // step
                ], step == 1 and not shown.preview
        return None

    def refresh(self, tiles: list[ViewTile]) -> None:
        fitted, project = self._results.fitted, self._workspace.project
        if not (fitted and (predictor := fitted.predictor)) or fitted.image is not self._workspace.image:
            self.lane.cancel()
            self.tiles, self.shown, self._key = {}, {}, None
            self._repaint()
            return
        look = self._look(project, fitted.loss_in(project))
        if (key := (predictor, look, set(tiles))) == self._key:
            return
        self._key = key
        known = {tile: shown for tile, shown in self.shown.items() if shown.predictor is predictor}
        refine = can_refine(tiles)

        def draw(task: tuple[ViewTile, bool]) -> tuple[ViewTile, Shown, QImage]:
            tile, preview = task
            reusable = tile in known and known[tile].preview == preview
            found = known[tile].posteriors if reusable else tile_posteriors(predictor, tile, preview)
            actions = found.actions(look.loss)
            picture = to_qimage(look.words(found, actions, predictor.model.outcome_ids))
            return tile, Shown(predictor, found, preview, count_actions(actions)), picture

        only_recolours = all(tile in known and not (known[tile].preview and refine) for tile in tiles)

        def work() -> None:
            slow = [t for t in tiles if not (t in known and not known[t].preview) and not is_quick(predictor, t)]
            for tasks in ([(tile, tile in slow) for tile in tiles], [(tile, False) for tile in slow if refine]):
                drawn = parallel_map(draw, tasks)
                # Recolouring is quicker than repainting, so its tiles go up together, as one frame.
                for together in [list(drawn)] if only_recolours else ([one] for one in drawn):
                    publish(self._arrived, together)

        self.lane.submit(work, lambda _: self._settle(key, tiles), self._workspace.said.emit, patient=only_recolours)

    def _look(self, project: Project, loss: LossMatrix) -> _Look:
        hidden = tuple(category.id for category in project.categories.values() if not category.visible)
        class_id = self._workspace.class_id if self.mode == "posterior" else None
        return _Look(self.mode, class_id, loss, palette(project).tobytes(), hidden)

    def _arrived(self, drawn: list[tuple[ViewTile, Shown, QImage]]) -> None:
        for tile, shown, picture in drawn:
            self.shown.pop(tile, None)
            self.shown[tile] = shown
            self.put(tile, picture)
        self._repaint()

    def _settle(self, key: object, tiles: list[ViewTile]) -> None:
        if key != self._key:
            return
        self.keep(tiles)
        self.shown = {tile: self.shown[tile] for tile in tiles}
        self._repaint()
        image, covered = self._workspace.image, sum(tile.box.area for tile in tiles)
        if image and covered == image.bounds.area:
            counts = np.sum([shown.counts for shown in self.shown.values()], axis=0)
            self._results.offer_preview(np.rint(counts * (covered / counts.sum())).astype(np.int64))
