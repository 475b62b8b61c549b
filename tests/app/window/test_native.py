"""What differs between systems, and between a checkout and an installed copy."""

import pytest
from PySide6.QtCore import QSize
from PySide6.QtGui import QAction, QIcon, QKeySequence
from PySide6.QtWidgets import QPlainTextEdit, QTextBrowser, QWidget

from bayesbrush._util import installation
from bayesbrush_app.gui.shell.about import About
from bayesbrush_app.gui.widgets import keys
from bayesbrush_app.gui.widgets.basic import icon
from pictures import save, stripes


class MacKeys(QKeySequence):
    def toString(self, form):
        text = super().toString()
        return text.replace("Ctrl+", "⌘") if form == QKeySequence.SequenceFormat.NativeText else text


def test_no_hint_says_ctrl_on_a_mac(new_user, monkeypatch):
    monkeypatch.setattr(keys, "QKeySequence", MacKeys)
    window = new_user().window
    hints = [part.toolTip() for kind in (QWidget, QAction) for part in window.findChildren(kind)]
    assert {"Save (⌘S)", "Select objects. Hold ⌘ for several"} <= set(hints)
    assert not [hint for hint in hints if "Ctrl" in hint]


@pytest.mark.parametrize("key", ["Del", "Backspace"])
def test_either_key_deletes_a_row(user, tmp_path, key):
    user.open(save(tmp_path / "leaf.png", stripes()[0]))
    for x in (5, 15):
        user.click(x, 5)
    user.show(user.window.samples)
    user.settle()
    user.click_cell(user.window.samples.table, 0, 1)
    user.press(key)
    assert user.project.sample_counts.sum() == 1


def test_about_gives_the_credits_and_an_installed_copys_licences(user, tmp_path, monkeypatch):
    monkeypatch.setattr(installation, "NOTICES", tmp_path / "notices.txt")
    installation.NOTICES.write_text("Qt © its authors", "utf-8")
    user.window.menus.actions["About"].trigger()
    about = user.window.findChild(About)
    assert "Colonic glands" in about.findChild(QTextBrowser).toPlainText()
    assert about.findChild(QPlainTextEdit).toPlainText() == "Qt © its authors"


def test_an_icon_is_fainter_when_disabled(user):
    def ink(mode):
        picture = icon("brush").pixmap(QSize(20, 20), mode).toImage()
        return sum(picture.pixelColor(x, y).alphaF() for x in range(20) for y in range(20))

    assert 0 < 2 * ink(QIcon.Mode.Disabled) < ink(QIcon.Mode.Normal) < 200
