"""One form for a run: its input, how many images that is, its output, and what else to write."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import counted
from bayesbrush.batch.finding import Found, find_images
from bayesbrush_app.gui.state.study import Request, options_of
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Choice, Note, button, column, row, tip

_FORMATS = {"": "PNG for pictures, TIFF for other files", "png": "PNG", "tiff": "TIFF"}
_EXTRAS = {
    "stack": "One map for each whole stack, and volumes",
    "probabilities": "Probabilities",
    "risk": "Risk",
    "intensities": "Mean intensities",
    "outlines": "Objects' outlines",
}


class PathField(QWidget):
    """A typed or chosen path, or several chosen files."""

    changed = Signal()

    def __init__(self, name: str, paths: Sequence[str], files: str = "") -> None:
        super().__init__()
        self.line = QLineEdit()
        self.line.setAccessibleName(name)
        self.line.setMinimumWidth(22 * self.fontMetrics().height())
        self._several: dict[str, Sequence[str]] = {}  # by the words that stand for them
        parts = [self.line, button("Folder…", name, lambda: self._chosen([dialogs.ask_folder(self, name)]))]
        if files:
            parts.append(button("Files…", name, lambda: self._chosen(dialogs.ask_files(self, name, files))))
        self.setLayout(row(*parts))
        self._chosen(paths)
        self.line.textChanged.connect(self.changed)

    @property
    def paths(self) -> tuple[str, ...]:
        typed = self.line.text().strip().strip('"')  # Windows copies paths with quotes
        if typed in self._several:
            return tuple(self._several[typed])
        return (str(Path(typed).expanduser().absolute()),) if typed else ()

    def _chosen(self, paths: Sequence[Path | str | None]) -> None:
        names = [str(path) for path in paths if path]
        if len(names) > 1:
            self._several = {f"{names[0]} and {len(names) - 1:,} more": names}
            self.line.setText(next(iter(self._several)))
        elif names:
            self.line.setText(names[0])


class RunForm:
    def __init__(self, workspace: Workspace, request: Request) -> None:
        self._workspace, self._lane = workspace, workspace.workers.lane()
        project, entry, image = workspace.project, workspace.entry, workspace.image
        self._inputs = PathField("The images to classify", request.inputs, dialogs.IMAGES)
        self._output = PathField("A folder for the results", [request.output])
        self._named = QLineEdit(request.named, placeholderText="anything, or for example *.tif")
        self._named.setAccessibleName("Named like")
        self._count, self._refusal = Note(" "), ""
        self._count.setAccessibleName("Images found")
        self._format = Choice("The class maps' format", lambda _: None, _FORMATS)
        self._format.select(request.format)
        needed = {"stack": bool(image and image.stack), "outlines": bool(project.objects.class_ids)}
        self._extras = {name: QCheckBox(text) for name, text in _EXTRAS.items() if needed.get(name, True)}
        for name, box in self._extras.items():
            box.setChecked(name in request.extras)
        kinds = {"own": "Those that each image has in the project, if any", "files": "From a file, or a folder of them"}
        if entry and entry.regions:
            kinds["these"] = "This image's, for all images"
        self._region_files = PathField("The regions", [request.region_files], "Outlines (*)")
        self._regions = Choice("Regions", lambda kind: self._region_files.setVisible(kind == "files"), kinds)
        self._regions.select(request.regions)
        self._inputs.changed.connect(self._recount)
        self._named.textChanged.connect(self._recount)

    def ask(self, window: QWidget) -> Request | None:
        extras, regions = QWidget(), QWidget()
        extras.setLayout(column(*self._extras.values(), margin=0))
        regions.setLayout(column(self._regions, self._region_files, margin=0))
        self._region_files.setVisible(self._regions.value == "files")
        fields: list[tuple[str, QWidget]] = [
            ("Classify", self._inputs),
            ("Named like", self._named),
            ("", self._count),
            ("Results go in", self._output),
            ("Format", self._format),
            ("Regions", regions),
            ("Also write", extras),
        ]
        text = "Each image gets a class map and a row in summary.csv. Running again redoes only what has changed."
        self._recount()
        accepted = dialogs.fill_in(window, "Classify many images", text, fields, self._problem)
        self._lane.cancel()
        self._workspace.workers.retire(self._lane)
        return self._request() if accepted else None

    def _request(self) -> Request:
        return Request(
            self._inputs.paths,
            next(iter(self._output.paths), ""),
            self._named.text().strip(),
            self._format.value,
            tuple(name for name, box in self._extras.items() if box.isChecked()),
            self._regions.value,
            next(iter(self._region_files.paths), ""),
        )

    def _problem(self) -> str:
        request = self._request()
        if not (request.inputs and request.output):
            return "Choose the images, and a folder for the results."
        if self._refusal:
            return self._refusal
        if request.regions == "files" and len(self._region_files.paths) != 1:
            return "Choose one file of regions for all images, or a folder with a file for each."
        try:
            options_of(request, self._workspace.entry)
        except BayesBrushError as error:
            return str(error)
        return ""

    def _recount(self) -> None:
        paths, reading = [Path(path) for path in self._inputs.paths], self._workspace.project.reading
        named = self._named.text().strip() or "*"

        def done(found: Found) -> None:
            others = f"; {counted(len(found.passed_over), 'other file')} passed over" if found.passed_over else ""
            self._count.say(f"{counted(len(found.sources), 'image')}, subfolders included{others}.")
            self._count.setToolTip(tip(" ".join(found.notes()[:6])))

        def work() -> Found:
            if absent := [path for path in paths if not path.exists() and "*" not in str(path)]:
                raise BayesBrushError(f"{absent[0]} does not exist.")
            return find_images(paths, reading, named)

        def failed(problem: str) -> None:
            self._refusal = problem
            self._count.say(problem)

        self._refusal = ""
        self._count.say("Counting…")
        self._lane.submit(work, done, failed)
