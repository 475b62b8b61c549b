"""How much of the current image each action covers."""

from PySide6.QtWidgets import QWidget

from bayesbrush.measure.areas import areas
from bayesbrush_app.gui.commands.calibrating import Calibrating
from bayesbrush_app.gui.state.results import MOST_PIXELS_COUNTED, Results
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Listing, Note, button, column, row
from bayesbrush_app.wording import area_unit, number, percent


class AreasPanel(QWidget):
    def __init__(self, workspace: Workspace, calibrating: Calibrating, results: Results) -> None:
        super().__init__()
        self._workspace, self._results = workspace, results
        self.table, self.note = Listing("Areas"), Note()
        self.pixel_size = button("Pixel size…", "Give areas in real units", calibrating.ask_size, "ruler")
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
