"""How much of the current image each action covers."""

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from bayesbrush._util import typed_values
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.measure.areas import areas
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush_app.gui.state.results import MOST_PIXELS_COUNTED, Results
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Listing, Note, button, column, row
from bayesbrush_app.wording import area_unit, number, percent

_LARGEST_SIDE = 1e12


class AreasPanel(QWidget):
    def __init__(self, workspace: Workspace, results: Results) -> None:
        super().__init__()
        self._workspace, self._results = workspace, results
        self.table, self.note = Listing("Areas"), Note()
        self.pixel_size = button("Pixel size…", "Give areas in real units", self._ask_pixel_size, "ruler")
        self.count = button("Count all", "Classify the whole image to count exactly", results.count_exactly)
        self.setLayout(column(self.table, self.note, row(self.pixel_size, self.count, None)))
        workspace.changed.connect(self._refresh)
        results.counted.connect(self._refresh)

    def _refresh(self) -> None:
        project, entry, results = self._workspace.project, self._workspace.entry, self._results
        image = self._workspace.image
        size, about = image.metadata.pixel_size if image else None, "" if results.class_map else "≈"
        unit, each = area_unit(size, entry.size[0] * entry.size[1] if entry else 0)
        rows = [
            (project.categories[found.id], about + number(found.pixels * each), percent(found.share))
            + ((number(found.pixels),) if size else ())
            for found in (areas(project, results.counts, size) if results.counts is not None else [])
        ]
        headings = ("Area", unit, "Share", "Pixels") if size else ("Area", "Pixels", "Share")
        self.table.fill(headings, rows)
        if results.fitted is None:
            self.note.say("Areas appear once there is a map.")
        elif not results.class_map:
            self.note.say(
                "Preview; counting every pixel…" if results.counting else "Preview, not yet a count of every pixel."
            )
        else:
            self.note.say("Every pixel counted." if results.live or results.current else "Counted on an earlier map.")
        self.count.setVisible(
            bool(results.fitted) and not results.class_map and not results.counting and self._is_huge()
        )
        self.pixel_size.setEnabled(entry is not None)
        self.setVisible(entry is not None)

    def _is_huge(self) -> bool:
        return bool((image := self._workspace.image) and image.bounds.area > MOST_PIXELS_COUNTED)

    def _ask_pixel_size(self) -> None:
        if (entry := self._workspace.entry) is None:
            return
        now = self._workspace.project.pixel_size_of(entry)
        width, height = (QLineEdit(f"{side:g}" if now else "") for side in ((now.width, now.height) if now else (0, 0)))
        height.setPlaceholderText("the same")
        unit = QComboBox(editable=True)
        unit.addItems(["µm", "nm", "mm", "cm", "m", "km"])
        unit.setCurrentText(now.unit if now else "µm")
        text = "The size of one pixel. It also applies to other images that give none. Empty means unknown."

        def edit(project: Project) -> Project:
            size = None
            if width.text().strip():
                sides = [typed_values.number(field.text().strip() or width.text()) for field in (width, height)]
                if not all(0 < side < _LARGEST_SIDE for side in sides) or not unit.currentText().strip():
                    raise BayesBrushError("A pixel's size must be a number above zero, and have a unit.")
                size = PixelSize(sides[0], sides[1], unit.currentText().strip())
            return edits.set_pixel_size(project, entry, size)

        fields = [("Width", width), ("Height", height), ("Unit", unit)]
        dialogs.fill_in(self, "Pixel size", text, fields, lambda: self._workspace.edit("change of pixel size", edit))
