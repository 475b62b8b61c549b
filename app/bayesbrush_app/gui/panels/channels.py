"""Each channel's colour, range and visibility. None of it affects the model."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QColorDialog, QFormLayout, QLineEdit, QListWidget, QListWidgetItem, QWidget

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.typed_values import number
from bayesbrush.data.image import Image
from bayesbrush.io.export.render import Histogram, fitted_limits, histogram
from bayesbrush.project.display import ChannelLook, Display, with_look, with_visible
from bayesbrush_app.gui.panels.indices import IndexChoice
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Choice, button, column, row, slider, swatch, tip
from bayesbrush_app.gui.widgets.histogram import HistogramView

_CLIPS = {"": "Usual", "0": "Darkest to brightest", "0.5": "Clip 0.5%", "2": "Clip 2%", "5": "Clip 5%"}
_GAMMA_STEPS = 20  # slider steps that double the gamma
_LONG_LIST = 12  # channels, among which those shown are hard to find


class _Seen(NamedTuple):
    """What the panel needs of an image. It is found on a worker, since it may read the file."""

    names: list[str]
    looks: tuple[ChannelLook, ...]
    channel: int
    histogram: Histogram
    limits: tuple[float, float]


def _see(image: Image, display: Display, channel: int | None) -> _Seen:
    looks, names = display.looks(image), list(image.channels.names)
    if image.metadata.wavelengths and not image.metadata.channel_names:
        names = [
            f"{name}, {nm:.0f} nm" if nm else name for name, nm in zip(names, image.metadata.wavelengths, strict=True)
        ]
    if channel is None or channel >= len(looks):
        channel = next((place for place, look in enumerate(looks) if look.visible), 0)
    limits = looks[channel].limits or fitted_limits(image, channel, display.clip)
    return _Seen(names, looks, channel, histogram(image, channel), limits)


class ChannelsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._lane = workspace, workspace.workers.lane()
        self._resetting = workspace.workers.lane()
        self._seen: _Seen | None = None
        self._key: object = None
        self.list = QListWidget()
        self.list.setAccessibleName("Channels")
        self.list.setUniformItemSizes(True)
        self.list.itemChanged.connect(self._ticked)
        self.list.currentRowChanged.connect(lambda _: self._refresh())
        self.list.itemDoubleClicked.connect(lambda _: self._ask_colour())
        self.shown = Choice("Go to one of the bands that are shown", lambda band: self.list.setCurrentRow(int(band)))
        self.histogram = HistogramView()
        self.histogram.dragged.connect(lambda low, high, gesture: self._change(gesture, limits=(low, high)))
        self.low, self.high = QLineEdit(), QLineEdit()
        for box, hint in (self.low, "The value shown as black"), (self.high, "The value shown at full brightness"):
            box.setToolTip(hint)
            box.setAccessibleName(hint)
            box.editingFinished.connect(self._limits_typed)
        self.fit = button("Auto", "Fit this channel's range to each image", lambda: self._change(None, limits=None))
        self.colour = button("Colour…", "Choose this channel's colour", self._ask_colour, "palette-outline")
        self.alone = button("Alone", "Hide every other channel", self._show_alone)
        self.reset = button("Reset", "Go back to the file's own colours and ranges", self._reset)
        self.contrast = Choice("How each range is fitted to the image", self._clip_chosen, _CLIPS)
        self.brightness = slider("The display's gamma", -2 * _GAMMA_STEPS, 2 * _GAMMA_STEPS)
        self.brightness.valueChanged.connect(lambda step: self._edit(self.brightness, gamma=2 ** (step / _GAMMA_STEPS)))
        form = QFormLayout()
        form.addRow("Contrast", self.contrast)
        form.addRow("Brightness", self.brightness)
        buttons, limits = row(self.colour, self.alone, None, self.reset), row(self.low, self.high, self.fit)
        self.indices, self._own = IndexChoice(workspace), QWidget()
        self._own.setLayout(column(self.shown, self.list, buttons, self.histogram, limits, margin=0))
        self.setLayout(layout := column(self.indices, self._own, form))
        layout.setStretchFactor(self._own, 1)
        workspace.changed.connect(self._refresh)
        workspace.replaced.connect(self._forget)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _forget(self) -> None:
        self._lane.cancel()
        self._resetting.cancel()
        self._seen = self._key = None
        with QSignalBlocker(self.list):
            self.list.clear()

    def _refresh(self) -> None:
        image, display = self._workspace.image, self._workspace.project.display
        self.setEnabled(image is not None)
        for part in (self._own, self.contrast):
            part.setEnabled(display.index is None)
        channel = self.list.currentRow() if self.list.currentRow() >= 0 else None
        if image is None or not self.isVisible() or self._key == (key := (image.stack or image, display, channel)):
            return
        self._key = key
        self.contrast.select("" if display.clip is None else f"{display.clip:g}")
        with QSignalBlocker(self.brightness):
            self.brightness.setValue(round(_GAMMA_STEPS * math.log2(display.gamma)))
        self._lane.submit(lambda: _see(image, display, channel), self._show, self._workspace.said.emit)

    def _show(self, seen: _Seen) -> None:
        before, self._seen = self._seen, seen
        with QSignalBlocker(self.list):
            if before is None or before.names != seen.names:
                self.list.clear()
                self.list.addItems(seen.names)
                before = None
            for place, look in enumerate(seen.looks):
                if before is None or before.looks[place] != look:
                    item = self.list.item(place)
                    item.setIcon(swatch(look.colour))
                    item.setToolTip(tip(seen.names[place]))
                    item.setCheckState(Qt.CheckState.Checked if look.visible else Qt.CheckState.Unchecked)
            self.list.setCurrentRow(seen.channel)
        shown = {str(place): f"Shown: {seen.names[place]}" for place, look in enumerate(seen.looks) if look.visible}
        self.shown.offer(shown, str(seen.channel))
        self.shown.setVisible(bool(shown) and len(seen.looks) > _LONG_LIST)
        self.histogram.display(seen.histogram, seen.limits, seen.looks[seen.channel].colour)
        for box, value in zip((self.low, self.high), seen.limits, strict=True):
            box.setText(f"{value:.5g}" if abs(value) < 1000 else f"{value:.0f}")
        self.fit.setEnabled(seen.looks[seen.channel].limits is not None)
        self.alone.setVisible(len(seen.looks) > 1)

    def _looks(self) -> tuple[ChannelLook, ...]:
        """The project's own are newer than those last shown, if an edit is still on its way to the screen."""
        shown, own = self._seen.looks if self._seen else (), self._workspace.project.display.channels
        return own if len(own) == len(shown) else shown

    def _ticked(self, item: QListWidgetItem) -> None:
        visible = item.checkState() == Qt.CheckState.Checked
        self._edit(None, channels=with_visible(self._looks(), self.list.row(item), visible))

    def _change(self, gesture: object, **changes: Any) -> None:
        if (looks := self._looks()) and (channel := self.list.currentRow()) >= 0:
            self._edit(gesture, channels=with_look(looks, channel, replace(looks[channel], **changes)))

    def _ask_colour(self) -> None:
        if self._seen:
            colour = QColorDialog.getColor(QColor(self._looks()[self.list.currentRow()].colour), self, "Colour")
            if colour.isValid():
                self._change(None, colour=colour.name())

    def _limits_typed(self) -> None:
        if not (self.low.isModified() or self.high.isModified()):
            return
        try:
            self._change(None, limits=(number(self.low.text()), number(self.high.text())))
        except BayesBrushError as error:
            self._workspace.said.emit(str(error))

    def _show_alone(self) -> None:
        chosen = self.list.currentRow()
        looks = tuple(replace(look, visible=place == chosen) for place, look in enumerate(self._looks()))
        if looks:
            self._edit(None, channels=looks)

    def _clip_chosen(self, value: str) -> None:
        fitted = tuple(replace(look, limits=None) for look in self._workspace.project.display.channels)
        self._edit(None, clip=float(value) if value else None, channels=fitted)

    def _reset(self) -> None:
        if image := self._workspace.image:
            self._resetting.submit(lambda: Display().settled(image), lambda usual: self._edit(None, **vars(usual)))

    def _edit(self, gesture: object, **changes: Any) -> None:
        self._workspace.edit("change of display", lambda p: replace(p, display=replace(p.display, **changes)), gesture)
