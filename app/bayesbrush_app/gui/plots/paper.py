"""Choosing and saving a figure for a paper."""

from dataclasses import replace

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QLabel, QSpinBox, QWidget

from bayesbrush._util.boxes import Box
from bayesbrush_app.gui.state.measurements import Measurements
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Choice
from bayesbrush_app.plots.figure import KINDS, PIXELS_AN_INCH, encoded, save
from bayesbrush_app.plots.paper import CONTENTS, DPIS, MM_AN_INCH, WIDTHS_MM, FigureOptions, figure_of

_PREVIEW = 440, 260


def export_figure(
    parent: QWidget, workspace: Workspace, measurements: Measurements, tasks: Tasks, on_screen: Box
) -> None:
    """Of the current image. `on_screen` is the part of it that the canvas shows."""
    analysis, entry = workspace.analysis, workspace.entry
    if entry is None or workspace.image is None:
        return
    form = FigureForm(workspace, measurements, on_screen)
    try:
        accepted = dialogs.fill_in(parent, "Figure for a paper", "", form.fields)
        options = form.options()
    finally:
        form.close()
    class_map = measurements.exported_map
    suffixes = (f".{kind}" for kind in KINDS)
    if accepted and (path := dialogs.ask_where(parent, "Save the figure", f"{entry.path.stem}_figure", *suffixes)):
        QSettings().setValue("figure/width", options.width_mm)
        QSettings().setValue("figure/dpi", options.dpi)
        tasks.write(path.name, lambda: save(figure_of(analysis, entry, options, class_map), path))


class FigureForm:
    def __init__(self, workspace: Workspace, measurements: Measurements, on_screen: Box) -> None:
        self._workspace, self._measurements, self._on_screen = workspace, measurements, on_screen
        self._lane = workspace.workers.lane()
        usual, remembered = FigureOptions(), QSettings()
        contents = CONTENTS if workspace.project.sample_counts.any() else {"image": CONTENTS["image"]}
        self.content = Choice("What the figure shows", lambda _: self._changed(), contents)
        parts = {"whole": "The whole image", "screen": "What is on screen"}
        self.part = Choice("The part of the image", lambda _: self._changed(), parts)
        self.width = QDoubleSpinBox(suffix=" mm", decimals=1, minimum=WIDTHS_MM[0], maximum=WIDTHS_MM[1])
        self.width.setValue(float(str(remembered.value("figure/width", usual.width_mm))))
        self.width.setToolTip("Journals' columns are about 85 mm wide, and their pages about 170 mm")
        self.dpi = QSpinBox(suffix=" dpi", minimum=DPIS[0], maximum=DPIS[1], singleStep=50)
        self.dpi.setValue(int(str(remembered.value("figure/dpi", usual.dpi))))
        self.legend, self.scale_bar = QCheckBox("Legend"), QCheckBox("Scale bar")
        self.legend.setChecked(usual.legend)
        self.scale_bar.setChecked(usual.scale_bar)
        self.preview = QLabel(alignment=Qt.AlignmentFlag.AlignCenter, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.preview.setFixedSize(*_PREVIEW)
        self.height = QLabel()
        for signal in (self.width.valueChanged, self.legend.toggled, self.scale_bar.toggled, measurements.changed):
            signal.connect(self._changed)
        self.fields: list[tuple[str, QWidget]] = [
            ("Show", self.content),
            ("Of", self.part),
            ("Width", self.width),
            ("Height", self.height),
            ("Resolution", self.dpi),
            ("With", self.legend),
            ("", self.scale_bar),
            ("", self.preview),
        ]
        self._changed()

    def options(self) -> FigureOptions:
        return FigureOptions(
            self.content.value,
            self.width.value(),
            self.dpi.value(),
            self.legend.isChecked(),
            self.scale_bar.isChecked(),
            self._on_screen if self.part.value == "screen" else None,
        )

    def close(self) -> None:
        self._measurements.changed.disconnect(self._changed)
        self._lane.cancel()
        self._workspace.workers.retire(self._lane)

    def _changed(self, *_: object) -> None:
        analysis, entry, class_map = self._workspace.analysis, self._workspace.entry, self._measurements.exported_map
        options, ratio = replace(self.options(), dpi=PIXELS_AN_INCH), self.preview.devicePixelRatioF()
        self.legend.setEnabled(options.content != "image")
        if entry is None or (class_map is None and options.content != "image"):
            self._lane.cancel()
            self._without_preview("The whole map is not made yet. It will be when the figure is saved.")
            return

        def work() -> tuple[bytes, float]:
            drawing, (width, height), _ = figure_of(analysis, entry, options, class_map)
            dpi = max(int(ratio * PIXELS_AN_INCH * min(_PREVIEW[0] / width, _PREVIEW[1] / height)), 10)
            return encoded(drawing, "png", (width, height), dpi), height / PIXELS_AN_INCH * MM_AN_INCH

        def done(found: tuple[bytes, float]) -> None:
            picture = QPixmap()
            picture.loadFromData(found[0])
            picture.setDevicePixelRatio(ratio)
            self.preview.setPixmap(picture)
            self.height.setText(f"{found[1]:.1f} mm")

        self._lane.submit(work, done, self._without_preview)

    def _without_preview(self, reason: str) -> None:
        self.preview.setText(reason)
        self.height.setText("Follows from the width")
