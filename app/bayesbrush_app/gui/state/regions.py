"""The regions of the image in view: which is selected, and their outlines."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.measure.measured_regions import MeasuredRegions
from bayesbrush.project import edits
from bayesbrush.project.objects import PieceEdit
from bayesbrush.project.regions import MapRegions, Region, with_unique_names
from bayesbrush.project.runs import Runs
from bayesbrush_app.gui.state.measurements import Measurements
from bayesbrush_app.gui.state.workspace import Workspace


class Regions(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, measurements: Measurements) -> None:
        super().__init__(workspace)
        self._workspace, self.measurements, self._tracing = workspace, measurements, workspace.workers.lane()
        self.pieces: list[Region] = []  # from the last map, so that they do not blink at every stroke
        self._traced: MeasuredRegions | None = None
        self._piece_runs: list[Runs] = []  # the pixels of each of `pieces`
        self._selected_name: str | None = None
        self._image = workspace.image
        workspace.changed.connect(self._refresh)
        measurements.changed.connect(self._refresh)

    @property
    def drawn(self) -> tuple[Region, ...]:
        return entry.regions if (entry := self._workspace.entry) else ()

    @property
    def listed(self) -> list[Region]:
        return [*self.drawn, *self.pieces]

    @property
    def selected(self) -> Region | None:
        return next((region for region in self.listed if region.name == self._selected_name), None)

    @property
    def editable(self) -> Region | None:
        """The selected region, unless it comes from the map."""
        return next((region for region in self.drawn if region.name == self._selected_name), None)

    def select(self, region: Region | None) -> None:
        self._selected_name = region.name if region else None
        self.changed.emit()

    def add(self, new: Sequence[Region], what: str) -> str:
        """Like the other edits, it returns the reason if it is refused."""
        regions = with_unique_names(self.drawn, new)
        self._selected_name = regions[-1].name
        return self._set(what, regions)

    def rename(self, region: Region, name: str) -> str:
        if any(other.name == name for other in self.listed if other is not region):
            return f"The name “{name}” is already in use."
        try:
            if region not in self.drawn:
                self._selected_name = name
                return self._edit_piece("renaming of a piece", region, name)
            return self.exchange(region, replace(region, name=name), "renaming of a region")
        except BayesBrushError as error:
            return str(error)

    def exchange(self, old: Region, new: Region, what: str) -> str:
        if self._selected_name == old.name:
            self._selected_name = new.name
        return self._set(what, tuple(new if region is old else region for region in self.drawn))

    def delete_selected(self) -> None:
        if doomed := self.editable:
            self._set("deletion of a region", tuple(region for region in self.drawn if region is not doomed))
        elif piece := self.selected:
            self._edit_piece("deletion of a piece", piece, None)

    def _edit_piece(self, what: str, piece: Region, name: str | None) -> str:
        entry, runs = self._workspace.entry, self._piece_runs[self.pieces.index(piece)]
        edit = PieceEdit(*runs.anchor, name, runs.pixels)
        return self._workspace.edit(what, lambda project: edits.edit_piece(project, entry, edit)) if entry else ""

    def set_rule(self, rule: MapRegions | None) -> None:
        self._workspace.edit("change of regions", lambda project: replace(project, map_regions=rule))

    def _set(self, what: str, regions: tuple[Region, ...]) -> str:
        entry = self._workspace.entry
        return self._workspace.edit(what, lambda project: edits.set_regions(project, entry, regions)) if entry else ""

    def _refresh(self) -> None:
        project, image, survey = self._workspace.project, self._workspace.image, self.measurements.survey
        if image is not self._image or project.map_regions is None or not project.sampled_ids:
            self._tracing.cancel()
            self._image, self.pieces, self._traced = image, [], None
        if project.map_regions and survey and survey.image is image and survey.regions is not self._traced:
            self._traced = survey.regions
            self._tracing.submit(survey.regions.pieces, partial(self._adopt, survey.regions))
        self.changed.emit()

    def _adopt(self, measured: MeasuredRegions, pieces: list[Region]) -> None:
        self.pieces, self._piece_runs = pieces, measured.placed.runs[measured.placed.drawn :]
        self.changed.emit()
