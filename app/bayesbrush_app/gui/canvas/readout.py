"""The status line: a pixel's values, posteriors, risks and decision."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QSizePolicy

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.data.ids import REJECT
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
        self.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.setWordWrap(True)
        canvas.hovered.connect(self._read)
        workspace.said.connect(self._say)
        workspace.changed.connect(self._forget)
        results.refitted.connect(lambda: self._read(None))

    def _forget(self) -> None:
        self._read(None)
        self.clear()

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
            return block, predictor.posteriors(Box(y, x, y + 1, x + 1)).planes[:, 0, 0] if predictor and exact else None

        def done(found: tuple[Block, Array | None]) -> None:
            (pixels, valid), posteriors = found
            if valid is not None or image is not self._workspace.image:
                self._show(f"{where}no data")
                self.values_read.emit(None)
                return
            drawn = self._canvas.overlay.at(x, y) if posteriors is None else (posteriors, True)
            has_verdict = drawn and predictor and fitted is self._results.fitted
            decision, odds = self._verdict(*drawn) if drawn and has_verdict else ("", "")
            names, values = image.channels.names, pixels[0, 0].tolist()

            def first_line(most: int) -> str:
                shown = [f"{name} {number(value)}" for name, value in zip(names[:most], values, strict=False)]
                return where + "  ".join(shown) + (" …" if most < len(names) else "") + decision

            self._show(f"{self._longest_that_fits(first_line)}\n{odds}".rstrip())
            self.values_read.emit(pixels[0, 0])

        self._lane.submit(work, done, self.setText, patient=True)

    def _verdict(self, posteriors: Array, exact: bool) -> tuple[str, str]:
        """The decision, and a line of the likeliest classes and the least risks."""
        fitted, project = self._results.fitted, self._workspace.project
        assert fitted is not None
        loss = fitted.loss_in(project)

        def listed(ids: tuple[int, ...], values: Array, places: Array) -> str:
            names = project.names(ids)
            return ", ".join(f"{names[place]} {values[place]:.2f}" for place in sorted(places))

        def odds(most: int) -> str:
            return (
                f"Posterior: {listed(loss.class_ids, posteriors, np.argsort(-posteriors)[:most])}  ·  "
                f"Risk: {listed(loss.action_ids, risks, np.argsort(risks)[:most])}"
            )

        risks, action = loss.costs @ posteriors, project.categories[int(decide(posteriors[:, None], loss)[0])]
        name = f"{action.name} (unsure)" if action.id == REJECT else action.name
        caveat = "" if exact else " (about; zoom in for this very pixel)"
        return f"  ·  Decision: {name}{caveat}", self._longest_that_fits(odds)

    def _longest_that_fits(self, line: Callable[[int], str]) -> str:
        """`line` writes a line that lists at most so many things."""
        lines = map(line, range(_MOST_LISTED, 1, -1))
        return next((text for text in lines if self.fontMetrics().horizontalAdvance(text) < self.width()), line(1))
