"""The status line: a pixel's values, posteriors, risks and decision."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QSizePolicy

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.data.image import Block
from bayesbrush.model.decision.risk import decide
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.wording import number

_MOST_LISTED = 8


class Readout(QLabel):
    values_read = Signal(object)  # (C,), or None

    def __init__(self, workspace: Workspace, results: Results, canvas: Canvas) -> None:
        super().__init__()
        self._workspace, self._results, self._canvas = workspace, results, canvas
        self._lane = workspace.workers.lane()
        self._reading = ""
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        canvas.hovered.connect(self._read)
        workspace.said.connect(self._say)
        workspace.changed.connect(self.clear)

    def _say(self, text: str) -> None:
        self._lane.cancel()
        self.setText(text)

    def _show(self, reading: str) -> None:
        self._reading = reading
        self.setText(reading)

    def _read(self, point: tuple[int, int] | None) -> None:
        image, fitted = self._workspace.image, self._results.fitted
        if point is None or image is None:
            self._lane.cancel()
            if self.text() == self._reading:  # a message stays until the next
                self.clear()
            self.values_read.emit(None)
            return
        (x, y), place = point, image.metadata.georeference
        where = f"x {x}, y {y}  ·  " + (f"{place.describe(x, y)}  ·  " if place else "")
        predictor = fitted.predictor if fitted and not self._canvas.blind else None

        def work() -> tuple[Block, Array | None]:
            block = image.read(Box(y, x, y + 1, x + 1))
            exact = predictor and predictor.model.per_pixel
            return block, predictor.pixel_posteriors(block).planes[:, 0, 0] if predictor and exact else None

        def done(found: tuple[Block, Array | None]) -> None:
            (pixels, valid), posteriors = found
            if valid is not None or image is not self._workspace.image:
                self._show(f"{where}no data")
                return
            listed = zip(image.channels.names[:_MOST_LISTED], pixels[0, 0].tolist(), strict=False)
            text = where + "  ".join(f"{name} {number(value)}" for name, value in listed)
            drawn = self._canvas.overlay.at(x, y) if posteriors is None else (posteriors, True)
            self._show(text + (self._verdict(*drawn) if drawn and predictor and fitted is self._results.fitted else ""))
            self.values_read.emit(pixels[0, 0])

        self._lane.submit(work, done, self.setText, patient=True)

    def _verdict(self, posteriors: Array, exact: bool) -> str:
        fitted, project = self._results.fitted, self._workspace.project
        assert fitted is not None
        loss = fitted.loss_in(project)

        def listed(ids: tuple[int, ...], values: Array, order: Array) -> str:
            names = project.names(ids)
            return ", ".join(f"{names[place]} {values[place]:.2f}" for place in sorted(order[:_MOST_LISTED]))

        risks, action = loss.costs @ posteriors, project.categories[int(decide(posteriors[:, None], loss)[0])]
        return (
            f"  ·  Decision: {action.name}{'' if exact else ' (about; zoom in for this very pixel)'}\n"
            f"Posterior: {listed(loss.class_ids, posteriors, np.argsort(-posteriors))}  ·  "
            f"Risk: {listed(loss.action_ids, risks, np.argsort(risks))}"
        )
