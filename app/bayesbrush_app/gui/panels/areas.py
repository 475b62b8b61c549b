"""How much of the current image each action covers."""

from PySide6.QtWidgets import QWidget

from bayesbrush.data.image import Image
from bayesbrush.measure.areas import Area, areas
from bayesbrush.measure.survey import Survey
from bayesbrush_app.gui.commands.calibrating import Calibrating
from bayesbrush_app.gui.state.measurements import Measurements
from bayesbrush_app.gui.state.results import MOST_PIXELS_COUNTED, Results
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Listing, Note, button, column, row
from bayesbrush_app.wording import area_unit, number, percent


class AreasPanel(QWidget):
    def __init__(
        self, workspace: Workspace, calibrating: Calibrating, results: Results, measurements: Measurements
    ) -> None:
        super().__init__()
        self._workspace, self._results, self._measurements = workspace, results, measurements
        self.table, self.note = Listing("Areas"), Note()
        self.pixel_size = button("Pixel size…", "Give areas in real units", calibrating.ask_size, "ruler")
        self.count = button("Count all", "Classify the whole image to count exactly", results.count_exactly)
        self.setLayout(column(self.table, self.note, row(self.pixel_size, self.count, None)))
        workspace.changed.connect(self._refresh)
        results.counted.connect(self._refresh)
        measurements.changed.connect(self._refresh)

    def _refresh(self) -> None:
        project, entry, image = self._workspace.project, self._workspace.entry, self._workspace.image
        results, survey = self._results, self._measurements.survey
        if survey and (survey.class_map is not results.class_map or survey.image is not image):
            survey = None
        if survey:
            self._fill(survey.areas, survey.image, "")
        elif image and results.counts is not None:
            self._fill(areas(project, results.counts, image.metadata.pixel_size), image, "≈")
        else:
            self.table.fill(("Area", "Pixels", "Share"), [])
        self.note.say(self._remark(survey))
        self.count.setVisible(
            bool(results.fitted) and not results.class_map and not results.counting and self._is_huge()
        )
        self.pixel_size.setEnabled(entry is not None)
        self.setVisible(entry is not None)

    def _fill(self, found: list[Area], image: Image, about: str) -> None:
        project, size = self._workspace.project, image.metadata.pixel_size
        named = [(project.categories[area.id], area) for area in found if area.id in project.categories]
        if size is None:
            rows = [(category, about + number(area.pixels), percent(area.share)) for category, area in named]
            self.table.fill(("Area", "Pixels", "Share"), rows)
            return
        unit, factor = found[0].unit, 1.0
        if unit == f"{size.unit}²" != project.area_unit:
            unit, each = area_unit(size, image.bounds.area)
            factor = each / size.area
        measured = [
            (category, about + number((area.area or 0) * factor), percent(area.share), number(area.pixels))
            for category, area in named
        ]
        self.table.fill(("Area", unit, "Share", "Pixels"), measured)

    def _remark(self, survey: Survey | None) -> str:
        results = self._results
        if results.fitted is None:
            return "Areas appear once there is a map."
        if survey is None:
            under_way = results.counting or results.class_map
            return "Preview; counting every pixel…" if under_way else "Preview, not yet a count of every pixel."
        parts = ["Every pixel counted" if results.live or results.current else "Counted on an earlier map"]
        if any(region.excluded for region in survey.marks.regions):
            parts.append("less the excluded regions")
        if survey.sieve_remark:
            parts.append(survey.sieve_remark)
        return f"{', '.join(parts)}."

    def _is_huge(self) -> bool:
        return bool((image := self._workspace.image) and image.bounds.area > MOST_PIXELS_COUNTED)
