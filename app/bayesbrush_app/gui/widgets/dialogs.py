"""Questions and messages."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QFormLayout, QMessageBox, QWidget

from bayesbrush.io.images.opening import IMAGE_SUFFIXES
from bayesbrush_app.gui.widgets.basic import Note, column

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".trn", ".tst")


def patterns(suffixes: Sequence[str]) -> str:
    return " ".join(f"*{suffix}" for suffix in suffixes)


IMAGES = f"Images ({patterns(IMAGE_SUFFIXES)})"
TABLES = f"Tables ({patterns(TABLE_SUFFIXES)})"


def ask_files(parent: QWidget, title: str, kinds: str, several: bool = True) -> list[Path]:
    dialog = QFileDialog(parent, title, filter=f"{kinds};;All files (*)")
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles if several else QFileDialog.FileMode.ExistingFile)
    return _chosen(dialog)


def ask_folder(parent: QWidget, title: str) -> Path | None:
    dialog = QFileDialog(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    return next(iter(_chosen(dialog)), None)


def ask_where(parent: QWidget, title: str, stem: str, *suffixes: str) -> Path | None:
    """A file to write. The first suffix is the usual one."""
    kinds = {f"{suffix[1:].upper()} (*{suffix})": suffix for suffix in suffixes}
    dialog = QFileDialog(parent, title, filter=";;".join(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffixes[0])
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kinds[kind]))
    return next(iter(_chosen(dialog, stem + suffixes[0])), None)


def _chosen(dialog: QFileDialog, name: str = "") -> list[Path]:
    dialog.setDirectory(str(QSettings().value("folder", ".")))
    dialog.selectFile(name)
    paths = [Path(chosen) for chosen in dialog.selectedFiles()] if dialog.exec() else []
    dialog.deleteLater()
    if paths:
        remember_folder(paths[0])
    return paths


def remember_folder(path: Path) -> None:
    QSettings().setValue("folder", str(path.absolute().parent))


def _box(parent: QWidget, kind: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(kind, "BayesBrush", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    return box


def tell(parent: QWidget, text: str, details: str = "", warning: bool = True) -> QMessageBox:
    box = _box(parent, QMessageBox.Icon.Warning if warning else QMessageBox.Icon.Information, text)
    box.addButton(QMessageBox.StandardButton.Ok)
    box.setDetailedText(details)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
    return box


def choose(parent: QWidget, text: str, *answers: str, cancel: str = "Cancel") -> str | None:
    """One of the answers, the first being the default, or None."""
    box = _box(parent, QMessageBox.Icon.Question, text)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    box.setEscapeButton(box.addButton(cancel, QMessageBox.ButtonRole.RejectRole))
    box.setDefaultButton(buttons[0])
    box.exec()
    clicked = box.clickedButton()
    box.deleteLater()
    return next((answer for answer, made in zip(answers, buttons, strict=True) if made is clicked), None)


def fill_in(
    parent: QWidget, title: str, text: str, fields: Sequence[tuple[str, QWidget]], apply: Callable[[], str] = str
) -> bool:
    """Show a form, whose fields can be read as soon as this returns. It stays open while `apply` names a problem."""
    dialog, form = QDialog(parent), QFormLayout()
    dialog.setWindowTitle(title)
    dialog.setMinimumWidth(420)
    for label, field in fields:
        form.addRow(label, field)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    problem = Note(warning=True)

    def accept() -> None:
        problem.say(apply())
        if not problem.text():
            dialog.accept()

    buttons.accepted.connect(accept)
    buttons.rejected.connect(dialog.reject)
    dialog.setLayout(column(Note(text), form, problem, buttons, margin=12))
    accepted = bool(dialog.exec())
    dialog.deleteLater()
    return accepted


def show(parent: QWidget, title: str, content: QWidget) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(column(content))
    dialog.show()
