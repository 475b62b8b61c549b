"""Overruling what a file says of itself: its series, axes, alpha and no-data value, its band files and its mask."""

import math
import re
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QLineEdit, QSpinBox, QWidget

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.typed_values import number
from bayesbrush.data.image import MOST_CHANNELS, Metadata
from bayesbrush.data.mask import Mask
from bayesbrush.data.reading import Reading
from bayesbrush.io.geo.patterns import mask_pattern, patterns_of
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Choice, button, row

_ALPHA = {
    "": "As the file says",
    "mask": "A mask: no data where it is 0",
    "channel": "A channel, such as near-infrared",
}
_MASKS = {"": "None", "band": "A band of this image", "file": "A file"}
_BETWEEN_PATTERNS = ", "


class ReadingForm:
    """`found` is how the file is read now, or None if it has not been opened, when every choice is offered."""

    def __init__(self, parent: QWidget, path: Path, reading: Reading, found: Metadata | None) -> None:
        self._parent, self._path, self.reading = parent, path, reading
        names = found.series_names if found else ()
        listed = {str(n): f"{n}: {name}" if name else str(n) for n, name in enumerate(names, 1)}
        self.series = Choice(
            "Which of the file's separate images to read", str, {"": "This one, and all in a batch"} | listed
        )
        self.series.select(str(reading.series or ""))
        self.axes = _box(reading.axes or "", found.axes if found else "Such as CYX or TZYX", "Axes")
        self.axes.setToolTip(
            "A letter for each stored axis, in order: Y, X, C (channels), Z, T (time), M (positions), P (other planes)"
        )
        self.alpha = Choice("What the last band of two or four is", str, _ALPHA)
        self.alpha.select(reading.alpha or "")
        no_data = "" if reading.no_data is None else f"{reading.no_data:.17g}"
        self.no_data = _box(no_data, "As the file says", "No-data value")
        self.bands = _box(_BETWEEN_PATTERNS.join(reading.bands), "All in this file", "Band files")
        self.bands.setToolTip("One pattern for each band, in order and split by commas. * is the scene's name.")
        self.choose_bands = button("Choose…", "Choose the scene's band files", self._ask_bands)
        self.fields: list[tuple[str, QWidget]] = []
        if len(names) > 1:
            self.fields.append(("Series", self.series))
        if found is None or len(found.stored_shape) > 2 or reading.axes:
            shape = " × ".join(f"{size:,}" for size in found.stored_shape) if found else ""
            self.fields.append((f"Axes of {shape}" if shape else "Axes", self.axes))
        if found is None or found.has_alpha or reading.alpha or _channel_count(found) in (2, 4):
            self.fields.append(("Alpha is", self.alpha))
        self.fields += [("No-data value", self.no_data), ("Band files", _side_by_side(self.bands, self.choose_bands))]
        self._add_mask_fields(reading.mask)
        self.as_stored = QCheckBox("Apply no scale or offset, and hide no fill or data bar")
        self.as_stored.setChecked(reading.as_stored)
        self.fields.append(("As stored", self.as_stored))

    def _add_mask_fields(self, mask: Mask | None) -> None:
        self.mask = Choice("What marks clouds or a collar", lambda _: self._follow_mask(), _MASKS)
        self.mask.select("" if mask is None else "file" if mask.file else "band")
        self.mask_file = _box(mask.file if mask else "", "Such as *_QA_PIXEL.TIF", "Mask file")
        self.choose_mask = button("Choose…", "Choose this image's mask file", self._ask_mask)
        self.mask_band = QSpinBox(minimum=1, maximum=MOST_CHANNELS, value=mask.band if mask else 1)
        self.hide = _box(mask.hide if mask else "", "Such as 0, or 2-4,255, or nonzero, or bits 3,4", "Values to hide")
        self._mask_file_row = _side_by_side(self.mask_file, self.choose_mask)
        self.fields += [
            ("Mask", self.mask),
            ("Mask file", self._mask_file_row),
            ("Its band", self.mask_band),
            ("Hide values", self.hide),
        ]
        self._follow_mask()

    def _follow_mask(self) -> None:
        self._mask_file_row.setEnabled(self.mask.value == "file")
        for field in self.mask_band, self.hide:
            field.setEnabled(bool(self.mask.value))

    def _ask_bands(self) -> None:
        if len(paths := dialogs.ask_files(self._parent, "The scene's band files", dialogs.IMAGES)) > 1:
            self.bands.setText(_BETWEEN_PATTERNS.join(patterns_of(sorted(paths, key=_by_number))))

    def _ask_mask(self) -> None:
        for path in dialogs.ask_files(self._parent, "The mask", dialogs.IMAGES, several=False):
            self.mask_file.setText(mask_pattern(path, self._path, self._patterns()))

    def _patterns(self) -> tuple[str, ...]:
        return tuple(pattern.strip() for pattern in self.bands.text().split(",") if pattern.strip())

    def ask(self) -> Reading | None:
        text = f"How to read {self._path.name}. Images added later, and every file of a batch, are read the same way."
        return self.reading if dialogs.fill_in(self._parent, "Read as", text, self.fields, self._take) else None

    def _take(self) -> str:
        """The problem with what was typed, if there is one."""
        file = self.mask_file.text().strip() if self.mask.value == "file" else ""
        if self.mask.value == "file" and not file:
            return "Choose the mask file."
        try:
            self.reading = replace(
                self.reading,
                series=int(self.series.value) if self.series.value else None,
                axes=self.axes.text().strip() or None,
                alpha=self.alpha.value or None,
                no_data=number(self.no_data.text()) if self.no_data.text().strip() else None,
                bands=self._patterns(),
                as_stored=self.as_stored.isChecked(),
                mask=Mask(self.hide.text(), file, self.mask_band.value()) if self.mask.value else None,
            )
        except BayesBrushError as error:
            return str(error)
        return ""


def offer_mask(window: QWidget, workspace: Workspace, tasks: Tasks, mask: Mask) -> None:
    """For a band of the current image that seems to mark its clouds."""
    question = f"Band {mask.band} looks like a cloud mask (Fmask), and not a measurement."
    if (entry := workspace.entry) and dialogs.choose(
        window, question, "Hide its clouds, shadows and snow", cancel="Keep it as a channel"
    ):
        reading = replace(entry.reading, mask=mask)
        tasks.edit(f"Reading {entry.name}", "choice of a mask", lambda now: now.with_reading(entry, reading))


def _by_number(path: Path) -> list[str]:
    """So that B2 comes before B10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def _box(text: str, when_empty: str, name: str) -> QLineEdit:
    box = QLineEdit(text)
    box.setPlaceholderText(when_empty)
    box.setAccessibleName(name)
    return box


def _side_by_side(*parts: QWidget) -> QWidget:
    holder = QWidget()
    holder.setLayout(row(*parts))
    return holder


def _channel_count(found: Metadata) -> int:
    return math.prod(size for axis, size in zip(found.axes, found.stored_shape, strict=True) if axis == "C")
