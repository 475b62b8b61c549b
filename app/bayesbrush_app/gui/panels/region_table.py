"""A row of figures for each region. Only the rows in view are worked out, so thousands cost nothing."""

import math
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal

from bayesbrush.data.calibration import pixel_area
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.measure.areas import areas
from bayesbrush.project.document import Category
from bayesbrush.project.kinds import outcomes
from bayesbrush.project.regions import Region
from bayesbrush_app.gui.state.regions import Regions
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import RIGHT, swatch, tip
from bayesbrush_app.wording import UNKNOWN, area_unit, number, percent

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_TOP = QModelIndex()


class RegionTable(QAbstractTableModel):
    refused = Signal(str)

    def __init__(self, workspace: Workspace, regions: Regions) -> None:
        super().__init__(workspace)
        self._workspace, self._regions = workspace, regions
        self.shares = True  # or else areas
        self.rows: list[Region] = []
        self._columns: list[tuple[str, str, Category | None]] = []  # heading, tooltip and class
        self._places: dict[str, int] = {}  # of each region among the measured ones
        self._cells: dict[int, list[str]] = {}

    def refresh(self) -> None:
        rows, columns, survey = self._regions.listed, self._headings(), self._regions.measurements.survey
        reshaped = (len(rows), len(columns)) != (len(self.rows), len(self._columns))
        if reshaped:
            self.beginResetModel()
        self.rows, self._columns, self._cells = rows, columns, {}
        self._places = {name: place for place, name in enumerate(survey.regions.placed.names if survey else ())}
        if reshaped:
            self.endResetModel()
        elif rows:
            # Not the names, as Qt would overwrite one that is being typed.
            self.dataChanged.emit(self.index(0, 1), self.index(len(rows) - 1, len(columns) - 1))
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(columns) - 1)

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self._columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self._columns):
            return None
        heading, hint, category = self._columns[section]
        if role == Role.DecorationRole and category:
            return swatch(category.colour)
        return {Role.DisplayRole: heading, Role.ToolTipRole: tip(hint)}.get(Role(role))

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.TextAlignmentRole and index.column():
            return RIGHT
        if role not in (Role.DisplayRole, Role.EditRole, Role.ToolTipRole):
            return None
        if index.row() not in self._cells:
            self._cells[index.row()] = self._row(self.rows[index.row()])
        text = self._cells[index.row()][index.column()]
        return tip(text) if role == Role.ToolTipRole else text

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags if index.column() else flags | Qt.ItemFlag.ItemIsEditable

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        region, name = self.rows[index.row()], " ".join(str(value).split())
        if name != region.name and (problem := self._regions.rename(region, name)):
            self.refused.emit(problem)
        return True

    def _actions(self) -> list[Category]:
        """Background has no share, and an action that no region has, such as an unused Reject, no column."""
        project, survey = self._workspace.project, self._regions.measurements.survey
        actions = (project.categories[action_id] for action_id in project.loss.action_ids)
        return [
            action
            for action in actions
            if not action.background
            and (action.id in CLASS_IDS or (survey and survey.regions.counts.inside[action.id]))
        ]

    def _unit(self) -> tuple[str, float]:
        """Of area, and one pixel's area in it."""
        image, chosen = self._workspace.image, self._workspace.project.area_unit
        size = image.metadata.pixel_size if image else None
        if size and chosen:
            each, unit = pixel_area(size, chosen)
            return unit, each
        return area_unit(size, image.bounds.area if image else 0)

    def _headings(self) -> list[tuple[str, str, Category | None]]:
        unit, project = self._unit()[0], self._workspace.project
        meaning = "Its share of what is not background" if self.shares else f"Its area ({unit})"
        counted = [project.categories[class_id] for class_id in project.objects.class_ids]
        return [
            ("Region", "Double-click a name to change it", None),
            (unit, "The region's area that is not background", None),
            *((action.name, f"{action.name}: {meaning}", action) for action in self._actions()),
            *(
                (f"{each.name} objects", f"{each.name}: Objects whose centre is in the region", None)
                for each in counted
            ),
            *((name, f"The ratio {name}", None) for name in map(project.ratio_name, project.ratios)),
            *([("Kind", "That of its largest object", None)] if project.kinds else []),
        ]

    def _row(self, region: Region) -> list[str]:
        project, survey = self._workspace.project, self._regions.measurements.survey
        if region.excluded:
            return [region.name, "excluded", *[""] * len(self._columns)]
        if survey is None or (place := self._places.get(region.name)) is None:
            return [region.name, *[UNKNOWN] * len(self._columns)]
        amounts, each, actions = survey.regions.weighted.by_region[place], self._unit()[1], self._actions()
        if self.shares:
            shares = {area.id: area.share for area in areas(project, amounts, None)}
            figures = [percent(shares[action.id]) for action in actions]
        else:
            figures = [number(amounts[action.id] * each) for action in actions]
        for class_id in project.objects.class_ids:
            if survey.objects is not None and class_id in survey.objects.settings.class_ids:
                figures.append(f"{survey.objects.region_counts[place, class_id]:,}")
            else:
                figures.append(UNKNOWN)
        ratios = {ratio: values[place] for ratio, values in zip(survey.project.ratios, survey.ratios, strict=True)}
        known = {ratio: float(value) for ratio, value in ratios.items() if not math.isnan(value)}
        figures += [number(known.get(ratio)) for ratio in project.ratios]
        if project.kinds:
            kind = outcomes(project).get(survey.kind_in_region(place))
            figures.append(kind.name if kind else UNKNOWN)
        return [region.name, number(sum(amounts[action.id] for action in actions) * each), *figures]
