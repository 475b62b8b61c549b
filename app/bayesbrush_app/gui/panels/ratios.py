"""The button by which ratios are added to the table of regions, and taken away."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QToolButton, QWidget

from bayesbrush.project.ratios import Ratio, Term
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Choice, menu_button, without_mnemonics

_ABOUT = "Each region gets a column with this ratio, such as its area of nucleus over its area of cytoplasm."


def ratio_button(parent: QWidget, workspace: Workspace) -> QToolButton:
    made = menu_button("Ratios", "A ratio of two classes' areas or intensities, for each region", {})

    def fill() -> None:
        project, menu = workspace.project, made.menu()
        menu.clear()
        menu.addAction("Add a ratio…", partial(_ask, parent, workspace)).setEnabled(bool(project.classes))
        for ratio in project.ratios:
            rest = tuple(other for other in project.ratios if other != ratio)
            remove = partial(workspace.edit, "removal of a ratio", partial(replace, ratios=rest))
            menu.addAction(f"Remove {without_mnemonics(project.ratio_name(ratio))}", remove)

    made.menu().aboutToShow.connect(fill)
    return made


def _ask(parent: QWidget, workspace: Workspace) -> None:
    project = workspace.project
    classes = sorted(project.classes, key=lambda category: category.background)
    titles = {Term(each.id): f"Area of {each.name}" for each in classes}
    titles |= {
        Term(each.id, value): f"Mean {value} in {each.name}" for value in project.value_names for each in classes
    }
    terms, options = list(titles), {str(place): title for place, title in enumerate(titles.values())}
    top, bottom = Choice("What is divided", str, options), Choice("What it is divided by", str, options)
    bottom.select("1")
    if dialogs.fill_in(parent, "Ratio", _ABOUT, [("Divide", top), ("by", bottom)]):
        ratio = Ratio(terms[int(top.value)], terms[int(bottom.value)])
        workspace.edit("new ratio", lambda p: replace(p, ratios=tuple(dict.fromkeys((*p.ratios, ratio)))))
