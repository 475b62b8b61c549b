"""Asking for a label file, and for what it does not say itself."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from bayesbrush._util.words import listed
from bayesbrush.data.image import Image
from bayesbrush.io.images.opening import IMAGE_SUFFIXES
from bayesbrush.io.labels.formats import Format, format_of
from bayesbrush.io.labels.reading import LABEL_SUFFIXES, class_fields
from bayesbrush.project.imports import LabelOptions
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Choice, Note

_KINDS = f"Labels and outlines ({dialogs.patterns([*IMAGE_SUFFIXES, *LABEL_SUFFIXES])})"


def ask_label_file(
    window: QWidget,
    tasks: Tasks,
    title: str,
    image: Image,
    then: Callable[[Path, LabelOptions], object],
    chosen: Path | None = None,
) -> None:
    """`then` is not called if the user cancels. With a `chosen` file, only the rest is asked."""
    if not (paths := [chosen] if chosen else dialogs.ask_files(window, title, _KINDS, several=False)):
        return
    path = paths[0]

    def ask(found: tuple[Format, dict[str, list[str]]]) -> None:
        kind, fields = found
        options: LabelOptions | None = LabelOptions()
        if kind is Format.IMAGE:
            options = _ask_about_values(window, title, path)
        elif len(fields) > 1:
            options = _ask_for_field(window, title, path, fields)
        if options:
            then(path, options)

    tasks.run(f"Reading {path.name}", lambda: (format_of(path), class_fields(path, image)), ask)


def _ask_about_values(window: QWidget, title: str, path: Path) -> LabelOptions | None:
    zero = Choice("What 0 or black means", str, {"": "Unlabelled", "class": "The first class"})
    void = QLineEdit(placeholderText="none; or such as 255, or #e0e0c0")
    text = f"What does {path.name} hold? 0 is unlabelled in ilastik's files, and a class in Weka's and in masks."
    if not dialogs.fill_in(window, title, text, [("0, or black, is", zero), ("Also unlabelled", void)]):
        return None
    return LabelOptions(zero_is_class=bool(zero.value), void=void.text().strip() or None)


def _ask_for_field(window: QWidget, title: str, path: Path, fields: dict[str, list[str]]) -> LabelOptions | None:
    values = Note(listed(next(iter(fields.values()))))
    field = Choice("The class field", lambda name: values.say(listed(fields[name])), {name: name for name in fields})
    text = f"Which field of {path.name} gives each outline's class?"
    if not dialogs.fill_in(window, title, text, [("Field", field), ("Classes", values)]):
        return None
    return LabelOptions(class_field=field.value)
