"""The first screen."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QShowEvent
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

from bayesbrush_app.gui.commands.files import Files, recent_files
from bayesbrush_app.gui.widgets.basic import column, icon, row, tip, without_mnemonics
from bayesbrush_assets import FOLDER

_MOST_RECENT = 4


class Welcome(QWidget):
    def __init__(self, files: Files) -> None:
        super().__init__()
        self._files = files
        logo, title = QLabel(), QLabel("<h1>BayesBrush</h1>")
        logo.setPixmap(QIcon(str(FOLDER / "icon.svg")).pixmap(96))
        steps = QLabel("Paint examples of each class, say what each mistake costs,\nand export the classified image.\n")
        drop = QLabel("or drop an image, a folder, a project or a table here\n")
        for label in (logo, title, steps, drop):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.open = QPushButton(icon("folder-open-outline"), "Open…")
        self.sample = QPushButton(icon("flask-outline"), "Try the sample project")
        self.open.clicked.connect(files.ask_open)
        self.sample.clicked.connect(partial(files.open_example, "tissue"))
        for choice in (self.open, self.sample):
            choice.setMinimumSize(200, 40)
        self._recent = [QPushButton(flat=True) for _ in range(_MOST_RECENT)]
        for place, link in enumerate(self._recent):
            link.clicked.connect(partial(self._open_recent, place))
        recent = row(None, column(*self._recent), None)
        self.setLayout(column(None, logo, title, steps, row(None, self.open, self.sample, None), drop, recent, None))

    def showEvent(self, event: QShowEvent) -> None:
        self._paths = recent_files()
        for place, link in enumerate(self._recent):
            link.setVisible(place < len(self._paths))
            if place < len(self._paths):
                link.setText(without_mnemonics(self._paths[place].name))
                link.setToolTip(tip(str(self._paths[place])))

    def _open_recent(self, place: int) -> None:
        self._files.open([self._paths[place]])
