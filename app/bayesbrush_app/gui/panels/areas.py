"""How much of the current image, or of its stack, each action covers."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from bayesbrush._util.words import listed
from bayesbrush.data.ids import REJECT
from bayesbrush.data.image import Image
from bayesbrush.measure.areas import Area, areas
from bayesbrush.measure.survey import Survey, Volume, remark_on
from bayesbrush.project.document import Category, plane_label
from bayesbrush_app.gui.commands.calibrating import Calibrating
from bayesbrush_app.gui.state.checking import Checking
from bayesbrush_app.gui.state.measurements import Measurements
from bayesbrush_app.gui.state.results import MOST_PIXELS_COUNTED, Results
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Listing, Note, button, column, fit_height, row
from bayesbrush_app.gui.widgets.keys import key_name
from bayesbrush_app.wording import UNKNOWN, area_unit, number, percent, with_interval

Columns = dict[str, list[str]]  # by heading, a cell for each action


class AreasPanel(QWidget):
    check_wanted, regions_wanted, objects_wanted = Signal(), Signal(), Signal()

    def __init__(
        self,
        workspace: Workspace,
        calibrating: Calibrating,
        results: Results,
        measurements: Measurements,
        checking: Checking,
    ) -> None:
        super().__init__()
        self._workspace, self._results, self._measurements = workspace, results, measurements
        self._checking = checking
        self.table, self.note, self.bias = Listing("Areas"), Note(), Note(warning=True)
        self.pixel_size = button("Pixel size…", "Give areas in real units", calibrating.ask_size)
        self.regions = button("Regions", "Measure inside outlines (R)", self.regions_wanted.emit)
        self.objects = button("Count objects", "Count and measure the separate things (O)", self.objects_wanted.emit)
        self.count = button("Count all", "Classify every pixel, to count exactly", self._count)
        self.check = button(
            "Check the map", f"Get unbiased areas from random points ({key_name('Ctrl+K')})", self.check_wanted.emit
        )
        self.whole_stack = QCheckBox("Whole stack")
        self.whole_stack.setToolTip("Give volumes, and check and export every plane")
        self.whole_stack.clicked.connect(measurements.want_whole_stack)
        occasional, warning = row(self.whole_stack, self.count, None), row(self.bias, self.check)
        warning.setStretch(0, 1)
        usual = row(self.pixel_size, self.regions, self.objects, None)
        self.setLayout(column(self.table, self.note, warning, occasional, usual, margin=2))
        for signal in (
            workspace.changed,
            results.counted,
            measurements.changed,
            measurements.stack_toggled,
            checking.estimated,
        ):
            signal.connect(self._refresh)

    def _count(self) -> None:
        (self._measurements.measure_stack if self._measurements.whole_stack else self._results.count_exactly)()

    def _refresh(self) -> None:
        project, image = self._workspace.project, self._workspace.image
        results, survey, volume = self._results, self._measurements.survey, self._volume()
        if survey and (survey.class_map is not results.class_map or survey.image is not image):
            survey = None
        found: list[Area] = []
        columns: Columns = {"Pixels": [], "Share": []}
        if volume:
            found = _listed(volume.volumes)
            columns = _volume_columns(found)
        elif image and results.counts is not None:
            found = _listed(survey.areas if survey else areas(project, results.counts, image.metadata.pixel_size))
            columns = self._area_columns(found, image, "" if survey else "≈")
        is_checked = self._add_checked(columns, found, volume is not None)
        is_biased = bool(survey) and not (volume or is_checked) and self._add_equal_costs(columns, found)
        rows: list[list[str | Category]] = [
            [project.categories[area.id], *(cells[place] for cells in columns.values())]
            for place, area in enumerate(found)
            if area.id in project.categories
        ]
        if survey and not (volume or is_checked or is_biased) and (hidden := survey.hidden):
            cells = self._area_columns(hidden, survey.image, "").values()
            rows.append([hidden[0].name, *(column[0] for column in cells)])
        self.table.fill(("Volume" if volume else "Area", *columns), rows)
        fit_height(self.table, len(rows))
        remark = _volume_remark(volume) if volume else self._remark(survey)
        self.note.say(f"{remark} {self._denominator(found)}".strip())
        self.bias.say(_bias(survey) if survey and is_biased else "")
        self.check.setVisible(is_biased)
        self._offer_controls(volume is not None)

    def _offer_controls(self, shows_volume: bool) -> None:
        image, results, whole_stack = self._workspace.image, self._results, self._measurements.whole_stack
        is_huge = bool(image and image.bounds.area > MOST_PIXELS_COUNTED)
        is_uncounted = not shows_volume if whole_stack else is_huge and not results.class_map and not results.counting
        self.count.setVisible(bool(results.fitted) and is_uncounted)
        self.whole_stack.setVisible(bool(image and image.stack and results.fitted))
        self.whole_stack.setChecked(whole_stack)
        for control in (self.pixel_size, self.regions, self.objects):
            control.setEnabled(image is not None)

    def _volume(self) -> Volume | None:
        """Of the stack at the time in view, if it was asked for and is at hand."""
        image, volumes = self._workspace.image, self._measurements.volumes if self._measurements.whole_stack else None
        return next((found for found in volumes or [] if image and found.moment.items() <= image.plane.items()), None)

    def _area_columns(self, found: list[Area], image: Image, about: str) -> Columns:
        size, shares = image.metadata.pixel_size, [percent(area.share) for area in found]
        if size is None or not found:
            return {"Pixels": [about + number(area.pixels) for area in found], "Share": shares}
        unit, factor = found[0].unit, 1.0
        if unit == f"{size.unit}²" != self._workspace.project.area_unit:
            unit, each = area_unit(size, image.bounds.area)
            factor = each / size.area
        sizes = [about + number((area.area or 0) * factor) for area in found]
        return {unit: sizes, "Share": shares, "Pixels": [number(area.pixels) for area in found]}

    def _add_checked(self, columns: Columns, found: list[Area], of_stack: bool) -> bool:
        """Returns whether there is an answered check of just what is counted here."""
        outcome, entry = self._checking.answered, self._workspace.entry
        if not (found and outcome and outcome.found and entry) or entry.regions or self._workspace.project.map_regions:
            return False
        if self._checking.scope != ("stack" if of_stack else "image") or outcome.check.regions_signature:
            return False
        if of_stack and (outcome.check.places[0].path != entry.path or len(self._measurements.volumes or ()) > 1):
            return False
        shares = [outcome.found.shares.get(area.id) for area in found]
        for name in list(columns):
            if name != "Share":  # for want of room
                del columns[name]
        columns["Mapped"] = columns.pop("Share")
        columns["Checked (95%)"] = [with_interval(share) if share else UNKNOWN for share in shares]
        return True

    def _add_equal_costs(self, columns: Columns, found: list[Area]) -> bool:
        """Returns whether the costs change the map."""
        if (counts := self._results.equal_counts) is None:
            return False
        del columns["Pixels"]  # for want of room
        shares = {area.id: area.share for area in areas(self._workspace.project, counts, None)}
        columns["At equal costs"] = [percent(shares.get(area.id)) for area in found]
        return True

    def _remark(self, survey: Survey | None) -> str:
        results = self._results
        if not results.can_map:
            return "Areas appear once there is a map."
        if survey is None:
            under_way = results.counting or results.class_map
            return "Preview; counting every pixel…" if under_way else "Preview, not yet a count of every pixel."
        parts = ["Every pixel counted" if results.live or results.current else "Counted on an earlier map"]
        if self._measurements.whole_stack:
            parts[0] += " of this plane alone"
        if not survey.regions.placed.whole:
            parts.append("outside the regions too")
        return f"{', '.join(filter(None, [*parts, remark_on([survey])]))}."

    def _denominator(self, found: list[Area]) -> str:
        if not found:
            return ""
        names = [category.name for category in self._workspace.project.classes if category.background]
        less = f", less {listed(names)}" if names else ""
        return f"Shares are of all pixels with data{less}."


def _listed(found: list[Area]) -> list[Area]:
    """Reject has a row only once something is rejected."""
    return [area for area in found if area.pixels or area.id != REJECT]


def _volume_columns(found: list[Area]) -> Columns:
    sizes = {found[0].unit: [number(area.area) for area in found]} if found[0].unit else {}
    return sizes | {"Share": [percent(area.share) for area in found], "Voxels": [number(area.pixels) for area in found]}


def _volume_remark(volume: Volume) -> str:
    first, when = volume.planes[0], f" of {plane_label(volume.moment)}" if volume.moment else ""
    scope = "" if first.scope == "whole image" else f", {first.scope.removeprefix('whole image, ')}"
    advice = "" if volume.volumes[0].unit else " For volumes, give the distance between planes under Pixel size."
    return f"Every voxel{when} counted{scope}.{advice}"


def _bias(survey: Survey) -> str:
    differs = survey.sieve_remark or _excludes(survey) or survey.image.metadata.ground_areas
    basis = " The last column is of all pixels, before any sieve." if differs else ""
    return f"Unequal costs bias areas.{basis}"


def _excludes(survey: Survey) -> bool:
    return any(region.excluded for region in survey.marks.regions)
