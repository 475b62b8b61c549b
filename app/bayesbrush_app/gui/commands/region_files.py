"""Importing and exporting the regions of the image in view."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from bayesbrush._util.words import counted
from bayesbrush.io.labels.reading import OUTLINE_SUFFIXES
from bayesbrush_app.gui.state.regions import Regions
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs

if TYPE_CHECKING:
    from bayesbrush.io.labels.region_files import FoundRegions


class RegionFiles:
    def __init__(self, parent: QWidget, workspace: Workspace, regions: Regions, tasks: Tasks) -> None:
        self._parent, self._workspace, self._regions, self._tasks = parent, workspace, regions, tasks

    def ask_import(self) -> None:
        kinds = f"Outlines ({dialogs.patterns(OUTLINE_SUFFIXES)})"
        for path in dialogs.ask_files(self._parent, "Import regions", kinds, several=False):
            self.read(path)

    def read(self, path: Path) -> None:
        from bayesbrush.io.labels.region_files import read_regions

        if (image := self._workspace.image) is None:
            return

        def done(found: "FoundRegions") -> None:
            if self._workspace.image is not image:
                dialogs.tell(self._parent, f"{path.name} was not imported, as another image is now in view.")
                return
            if found.regions and not self._regions.add(found.regions, "import of regions"):
                self._workspace.said.emit(
                    f"Imported {counted(len(found.regions), 'region')}; press R for their figures."
                )
            if found.notes:
                dialogs.tell(self._parent, "\n\n".join(found.notes), warning=False)

        self._tasks.run(f"Reading {path.name}", lambda: read_regions(path, image), done)

    def ask_export(self) -> None:
        from bayesbrush.io.labels.region_files import REGION_SUFFIXES, write_regions

        entry, image = self._workspace.entry, self._workspace.image
        if entry is None or image is None:
            return
        if path := dialogs.ask_where(self._parent, "Export regions", f"{entry.path.stem}_regions", *REGION_SUFFIXES):
            regions = self._regions.listed
            self._tasks.write(path.name, lambda: write_regions(path, regions, image))
