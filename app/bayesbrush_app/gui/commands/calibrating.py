"""Asking for the size of a pixel, typed or from a line of known length, and for the unit of areas."""

from dataclasses import replace

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from bayesbrush.data.axes import depth_axis
from bayesbrush.data.calibration import PixelSize, size_from_line, typed_size
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.canvas.ruler import Ruler
from bayesbrush_app.gui.state.workspace import Edit, Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Choice, button

_UNITS = ["µm", "nm", "mm", "cm", "m", "km", "in", "ft"]
_AREA_UNITS = {"": "The pixel size's unit"} | {unit: unit for unit in ("µm²", "mm²", "cm²", "m²", "km²", "ft²")}
_AREA_UNITS |= {"ha": "Hectares", "acre": "Acres"}


class Calibrating:
    def __init__(self, workspace: Workspace, canvas: Canvas) -> None:
        self._workspace, self._canvas = workspace, canvas
        self.ruler = Ruler(canvas, self._ask_length)

    def draw_line(self) -> None:
        self._canvas.use(self.ruler)
        self._canvas.setFocus()

    def ask_size(self, for_spacing: bool = False) -> None:
        entry, image, area_unit = self._workspace.entry, self._workspace.image, self._workspace.project.area_unit
        if entry is None or image is None:
            return
        now = image.metadata.pixel_size
        sides = (now.width, None if now.height == now.width else now.height, now.depth) if now else (None,) * 3
        width, height, depth = (QLineEdit("" if side is None else f"{side:.10g}") for side in sides)
        height.setPlaceholderText("the same")
        unit = _unit_box(now)
        areas = Choice("The unit of areas", str, _AREA_UNITS)
        if area_unit and area_unit not in _AREA_UNITS:
            areas.addItem(area_unit, area_unit)
        areas.select(area_unit or "")
        line = button("Draw a line of known length…", "Find the size from a ruler or a scale bar", symbol="ruler")
        line.clicked.connect(lambda: line.window().close())
        line.clicked.connect(lambda: self.draw_line())
        fields: list[tuple[str, QWidget]] = [("Width", width), ("Height", height)]
        if depth_axis(image.metadata.plane_axes):
            fields.append(("Between planes", depth))
        fields += [("Unit", unit), ("", line), ("Areas in", areas)]

        def typed() -> tuple[str, str, str, str]:
            return width.text(), height.text(), depth.text(), unit.currentText()

        untouched = typed()

        def edit(project: Project) -> Project:
            # A size that was only looked at stays the file's, which on a map may vary from pixel to pixel.
            if typed() != untouched:
                project = edits.set_pixel_size(project, entry, typed_size(*typed()))
            return replace(project, area_unit=areas.value or None)

        text = "The size of one pixel. It also applies to other images that give none. Empty leaves it to the file."
        if image.metadata.ground_areas:
            text = f"On this map a pixel's size varies, and areas follow it. This is the size at the centre.\n\n{text}"
        if for_spacing and now:
            QTimer.singleShot(0, depth, depth.setFocus)
        self._ask("Pixel size", text, fields, edit)

    def _ask_length(self, pixels: float) -> None:
        entry, image = self._workspace.entry, self._workspace.image
        if entry is None or image is None:
            return
        now = image.metadata.pixel_size
        length, unit = QLineEdit(), _unit_box(now)

        def edit(project: Project) -> Project:
            return edits.set_pixel_size(project, entry, size_from_line(pixels, length.text(), unit.currentText(), now))

        text = f"The line is {pixels:,.1f} pixels long. How long is it really?"
        self._ask("Known length", text, [("Length", length), ("Unit", unit)], edit)

    def _ask(self, title: str, text: str, fields: list[tuple[str, QWidget]], edit: Edit) -> None:
        window = self._canvas.window()
        dialogs.fill_in(window, title, text, fields, lambda: self._workspace.edit("change of pixel size", edit))


def _unit_box(size: PixelSize | None) -> QComboBox:
    box = QComboBox(editable=True)
    box.addItems(_UNITS)
    box.setCurrentText(size.unit if size else _UNITS[0])
    return box
