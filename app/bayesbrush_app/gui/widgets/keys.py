"""Keys as each system names and places them."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget


def key_name(keys: str) -> str:
    """For a hint. "Ctrl+K" is ⌘K on a Mac."""
    return QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)


def control_key_name() -> str:
    return key_name("Ctrl+K").removesuffix("K").removesuffix("+")


def on_delete(widget: QWidget, delete: Callable[[], object]) -> None:
    """The key that a Mac's keyboard calls Delete is Backspace to Qt, so both count."""
    for key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
        QShortcut(QKeySequence(key), widget, delete).setContext(Qt.ShortcutContext.WidgetShortcut)
