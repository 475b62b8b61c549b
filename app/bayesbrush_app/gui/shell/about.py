"""The version, the credits, and the licences of all that an installer carries."""

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit, QTabWidget, QTextBrowser, QWidget

from bayesbrush import __version__
from bayesbrush._util import installation
from bayesbrush_app.gui.widgets.basic import Note, column, heading
from bayesbrush_assets import FOLDER

_SUMMARY = (
    "Interactive Bayesian pixel classification, under the MIT licence. It uses Qt, GEOS and other libraries under the "
    "GNU Lesser General Public License, and you may replace them with your own builds."
)


class About(QWidget):
    def __init__(self) -> None:
        super().__init__()
        pages, credits = QTabWidget(), QTextBrowser()
        credits.setMarkdown((FOLDER / "CREDITS.md").read_text("utf-8"))
        pages.addTab(credits, "Credits")
        if installation.is_packaged():  # otherwise each library came with its own
            licences = QPlainTextEdit(installation.NOTICES.read_text("utf-8"), readOnly=True)
            licences.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
            pages.addTab(licences, "Licences and notices")
        self.setLayout(column(heading(f"BayesBrush {__version__}"), Note(_SUMMARY), pages))
        self.setMinimumSize(760, 480)
