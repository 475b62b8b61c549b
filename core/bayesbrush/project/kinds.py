"""Edits to the kinds of objects. Kinds have names, colours and a loss matrix, just as classes do."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.ids import ADDED_ACTION_IDS, REJECT
from bayesbrush.project import edits
from bayesbrush.project.colours import unused_colour
from bayesbrush.project.document import REJECT_CATEGORY, Category, Project, ProjectImage
from bayesbrush.project.objects import KindLabel, Threshold
from bayesbrush.project.quantities import parse_size

OTHER = Category(ADDED_ACTION_IDS[0], "Other", "#9a9a9a")
_RELATIONS: dict[str, Any] = {">": ">", ">=": ">=", "≥": ">=", "<": "<", "<=": "<=", "≤": "<="}
_THRESHOLD = re.compile(r"(.+?)\s*(>=|<=|[<>≥≤])\s*(.+)")


def as_classes(project: Project) -> Project:
    """A project whose classes are these kinds, for all that edits, reads or shows classes and their costs."""
    return Project(classes=project.kinds, loss=project.kind_loss)


def edit_as_classes(project: Project, edit: Callable[[Project], Project]) -> Project:
    edited = edit(as_classes(project))
    if edited.added_actions:
        raise BayesBrushError(f"“{edited.added_actions[0].name}” is not one of the kinds, nor Reject.")
    return replace(project, kinds=edited.classes, kind_loss=edited.loss)


def outcomes(project: Project) -> dict[int, Category]:
    """All that an object can be sorted as, by id."""
    return {kind.id: kind for kind in (*project.kinds, OTHER, REJECT_CATEGORY)}


def rest_kind(project: Project) -> int:
    """The id of what meets no threshold, where no examples decide: the one kind that has none, or else Other."""
    free = [kind for kind in project.kinds if all(each.kind_id != kind.id for each in project.thresholds)]
    if project.thresholds and len(free) == 1:
        return free[0].id
    return (as_classes(project).find(OTHER.name) or OTHER).id


def shown_outcomes(project: Project, met: Iterable[int]) -> list[Category]:
    """The kinds, and Other and Reject only if they are among the ids that were `met`."""
    hidden = {OTHER.id, REJECT} - set(met)
    return [kind for kind in outcomes(project).values() if kind.id not in hidden]


def add_kind(project: Project, name: str | None = None) -> Project:
    """Its colour is no class's, since kinds are drawn over the map."""
    kinds = as_classes(project)
    kind_id = edits.free_id(kinds)
    colour = unused_colour(kind_id, {each.colour for each in (*project.categories.values(), *project.kinds)}, None)
    name = name or edits.free_name(kinds, "Kind", kind_id)
    return edit_as_classes(project, lambda kinds: edits.add_class(kinds, name, kind_id, colour))


def ensure_kind(project: Project, name: str) -> tuple[Project, int]:
    if as_classes(project).find(name) not in project.kinds:
        project = add_kind(project, name)
    found = as_classes(project).find(name)
    assert found
    return project, found.id


def delete_kind(project: Project, kind_id: int) -> Project:
    """With its labels and its threshold."""
    images = (
        replace(entry, kind_labels=tuple(label for label in entry.kind_labels if label.kind_id != kind_id))
        for entry in project.images
    )
    project = replace(set_threshold(project, kind_id, ""), images=tuple(images))
    return edit_as_classes(project, lambda kinds: edits.delete_category(kinds, kind_id))


def set_threshold(project: Project, kind_id: int, text: str) -> Project:
    """From text such as "mean_DAB > 0.2" or "area > 50 and roundness > 0.8". Empty text takes the kind's away."""
    thresholds = [each for each in project.thresholds if each.kind_id != kind_id]
    for part in filter(None, re.split(r"(?i)\s+and\s+", text.strip())):
        if (found := _THRESHOLD.fullmatch(part)) is None:
            raise BayesBrushError(f"“{part}” is not a threshold: give a measure, > or <, and a number, as “area > 50”.")
        thresholds.append(Threshold(kind_id, found[1], _RELATIONS[found[2]], parse_size(found[3])))
    return replace(project, thresholds=tuple(thresholds))


def threshold_text(project: Project, kind_id: int) -> str:
    """As `set_threshold` reads it."""
    return " and ".join(str(each) for each in project.thresholds if each.kind_id == kind_id)


def with_thresholds(project: Project, texts: Iterable[str]) -> Project:
    """From texts such as "positive: mean_DAB > 0.2", or a kind's name alone. Kinds that are not named keep theirs."""
    rules: dict[int, list[str]] = {}
    for text in texts:
        name, _, rule = text.partition(":")
        if not name.strip() or re.search("[<>≤≥=]", name):
            raise BayesBrushError(f"“{text}” needs a kind and its threshold, as in “positive: mean_DAB > 0.2”.")
        project, kind_id = ensure_kind(project, name.strip())
        rules.setdefault(kind_id, []).append(rule)
    for kind_id, own in rules.items():
        project = set_threshold(project, kind_id, " and ".join(filter(str.strip, own)))
    return project


def relabel(
    project: Project, entry: ProjectImage, new: Iterable[KindLabel], gone: Collection[tuple[float, float]] = ()
) -> Project:
    """An image's labels, less those at the points that are `gone`. A new one replaces any at its own point."""
    project, own = edits.joined(project, entry)
    kept = (label for label in own.kind_labels if (label.x, label.y) not in gone)
    by_point = {(label.x, label.y): label for label in (*kept, *new)}
    return edits.change_image(project, own.id, kind_labels=tuple(by_point.values()))
