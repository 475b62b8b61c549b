"""Giving each object its kind: by the user's own label, else by a threshold, else by least risk."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.headings import as_heading
from bayesbrush._util.threads import parallel_map
from bayesbrush._util.words import counted, listed
from bayesbrush.data.axes import depth_axis
from bayesbrush.data.ids import REJECT
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.measure.objects.columns import Column
from bayesbrush.measure.objects.table import Objects
from bayesbrush.model.decision.loss import for_classes
from bayesbrush.model.decision.risk import decide
from bayesbrush.model.kinds import fit_kinds
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.kinds import outcomes, rest_kind
from bayesbrush.project.marks import Marks
from bayesbrush.project.objects import KindLabel, Threshold
from bayesbrush.project.quantities import POWERS, Quantity, amount_in, conversion

_MOST_CHANNELS = 8  # of a cube, whose neighbouring bands say the same
_OBJECTS_AT_ONCE = 20_000
_PLACES, _NOT_MEASURES = ("x", "y", "z"), ("object", "id", "kind", "kind_posterior")
_NEEDS = {
    **dict.fromkeys(("ring", "ratio"), "a ring (--ring)"),
    **dict.fromkeys(("dab", "eosin", "haematoxylin"), "the stains to be measured (--stains)"),
    "volume": "objects in 3D (--stack)",
}
_FEWER_MEASURES = (
    "These objects lack some measures of the labelled ones, as between 2D and 3D or with no pixel size, so their kinds "
    "are less sure. Label some objects in images like this one."
)
_RELATIONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def features(objects: Objects, numbers: Array) -> dict[str, Array]:
    """The measures by which kinds are told apart, each (n,). A size's name has its unit, so none is mistaken."""
    stack, found = objects.stack, {}
    for name in ("diameter", "surface" if stack.deep else "perimeter", "piece_area"):
        if column := objects.columns.get(name):
            unit = "m" + column.unit.removeprefix(stack.unit)
            factor = conversion(column.unit, unit)
            found[f"log {name} in {unit if factor else column.unit}"] = np.log(column.values(numbers) * (factor or 1))
    shape = "3D " if stack.deep else ""
    found[f"{shape}elongation"] = np.log(objects.column("major_axis", numbers) / objects.column("minor_axis", numbers))
    found |= {shape + name: objects.column(name, numbers) for name in ("roundness", "solidity")}
    count = stack.images[0].shape[2]
    values = [*stack.value_names[: count : -(-count // _MOST_CHANNELS)], *stack.value_names[count:]]
    others = ["grain", "piece_share", *(f"{what}_{name}" for what in ("mean", "sd", "ring_mean") for name in values)]
    return found | {name: objects.column(name, numbers) for name in others if name in objects.columns}


def measures_of(objects: Objects, number: int) -> dict[str, float | None]:
    """One object's `features`, as a project keeps them. Number 0 is no object, and has none."""
    found = features(objects, np.array([number])) if number else {}
    return {name: float(values[0]) if np.isfinite(values[0]) else None for name, values in found.items()}


class Examples(NamedTuple):
    """The labelled objects of all a project's images."""

    measures: list[Mapping[str, float | None]]
    kinds: Array  # (n,)
    class_ids: set[int]  # of those objects
    notes: list[str]

    @classmethod
    def of(cls, project: Project, deep: bool = False) -> "Examples":
        by_object: dict[object, tuple[Mapping[str, float | None], int]] = {}
        lost, twice, class_ids = [], [], set()
        for entry in project.images:
            for label in entry.kind_labels:
                if (example := label.example(deep)) is None or not example.number:
                    lost.append(_place(entry, label))
                    continue
                depth = depth_axis(entry.plane) if example is label.deep else None
                key = entry.source, *(at for axis, at in entry.plane.items() if axis != depth), example.number
                if key in by_object and by_object[key][1] != label.kind_id:
                    twice.append(_place(entry, label))
                by_object[key] = example.measures, label.kind_id
                class_ids.add(example.class_id)
        kinds, notes = np.array([kind_id for _, kind_id in by_object.values()], int), []
        if lost:
            notes.append(f"On no object, and so not learnt from: {counted(len(lost), 'label')}, at {listed(lost)}.")
        if twice:
            notes.append(f"An object has labels of two kinds, of which the later holds, at {listed(twice)}.")
        known = {*kinds.tolist(), *(threshold.kind_id for threshold in project.thresholds)}
        if len(set(kinds.tolist())) < 2:
            known.add(rest_kind(project))
        if idle := [kind.name for kind in project.kinds if kind.id not in known]:
            notes.append(f"No object can be {listed(idle)}, for want of an example or a threshold.")
        if len(set(kinds.tolist())) == 1 and not project.thresholds:
            notes.append("Objects are sorted once two kinds have examples.")
        return cls([measures for measures, _ in by_object.values()], kinds, class_ids, notes)

    @property
    def suffice(self) -> bool:
        return len(np.unique(self.kinds)) > 1

    @property
    def names(self) -> list[str]:
        """Of the measures that they all have."""
        return [name for name in self.measures[0] if all(name in each for each in self.measures)]

    def table(self, names: Sequence[str]) -> Array:
        """(n, D), with NaN for None."""
        return np.array([[each[name] for name in names] for each in self.measures], float)


def _place(entry: ProjectImage, label: KindLabel) -> str:
    return f"x {int(label.x)}, y {int(label.y)} of {entry.path.parent.name}/{entry.name}".replace("of /", "of ")


def held_out_confusion(project: Project, deep: bool = False) -> Confusion:
    """How the labelled objects are sorted by fits that did not see them."""
    if not (examples := Examples.of(project, deep)).suffice:
        raise BayesBrushError("Kinds can be tested once two of them have labelled objects.")
    model, posteriors = fit_kinds(examples.table(examples.names), examples.kinds)
    actions = decide(posteriors.astype(np.float32), for_classes(project.kind_loss, model.kind_ids))
    method = f"Cross-validated on {counted(len(actions), 'labelled object')}"
    return Confusion.of(actions, examples.kinds, project.kind_loss, method)


def sort_objects(objects: Objects, project: Project, marks: Marks) -> Objects:
    """With their kinds, if the project has any. It learns from the examples that the project's labels hold.

    Once some objects are labelled, only those of the same classes are sorted. If a threshold is unusable, none is.
    """
    if not project.kinds:
        return objects
    kinds, posteriors = np.full(len(objects) + 1, rest_kind(project), np.uint8), np.full(len(objects) + 1, np.nan)
    examples, notes = Examples.of(project, objects.stack.deep), []
    try:
        meeting = {kind.id: _meeting(objects, project, kind.id) for kind in project.kinds}
    except BayesBrushError as error:
        return objects.with_kinds(0 * kinds, posteriors, {0: ""}, [f"No kinds were given. {error}"])
    if examples.suffice and len(objects):
        taught = examples.names
        names = [name for name in features(objects, objects.numbers[:1]) if name in taught]
        if len(names) < len(taught):
            notes.append(_FEWER_MEASURES)
        kinds[1:], posteriors[1:] = _by_least_risk(objects, project, examples, names)
    for kind_id, numbers in reversed(meeting.items()):  # so that the first kind that fits holds
        kinds[numbers], posteriors[numbers] = kind_id, 1
    if examples.class_ids:
        others = objects.numbers[~np.isin(objects.column("id"), list(examples.class_ids))]
        kinds[others], posteriors[others] = 0, np.nan
    elif project.thresholds and len(objects.counts) > 1:
        notes.append("The kinds are of all the counted classes together. Label an object to keep them to its class.")
    for plane, image in enumerate(objects.stack.images):
        for label in marks.kinds_on(image.plane):
            number = objects.at(label.x, label.y, plane)
            kinds[number], posteriors[number] = label.kind_id, 1
    kinds[0] = 0
    return objects.with_kinds(
        kinds, posteriors, {0: ""} | {n: kind.name for n, kind in outcomes(project).items()}, notes
    )


def _by_least_risk(objects: Objects, project: Project, examples: Examples, names: list[str]) -> Iterable[Array]:
    """Each object's action, and the posterior of that kind. A rejected one gets that of its likeliest."""
    model = fit_kinds(examples.table(names), examples.kinds)[0]
    loss = for_classes(project.kind_loss, model.kind_ids)

    def of_some(start: int) -> tuple[Array, Array]:
        found = features(objects, np.arange(start, min(start + _OBJECTS_AT_ONCE, len(objects))) + 1)
        posteriors = model.posteriors(np.column_stack([found[name] for name in names]))
        actions = decide(posteriors.astype(np.float32), loss)
        own = (posteriors * np.equal.outer(model.kind_ids, actions)).sum(axis=0)
        return actions, np.where(actions == REJECT, posteriors.max(axis=0), own)

    return map(np.concatenate, zip(*parallel_map(of_some, range(0, len(objects), _OBJECTS_AT_ONCE)), strict=True))


def _meeting(objects: Objects, project: Project, kind_id: int) -> Array:
    """The numbers of the objects that meet all of a kind's thresholds, if it has any."""
    thresholds = [each for each in project.thresholds if each.kind_id == kind_id]
    numbers = objects.numbers[: None if thresholds else 0]
    for threshold in thresholds:
        column, value = _resolved(objects, project, threshold)
        numbers = numbers[_RELATIONS[threshold.relation](column.values(numbers), value)]
    return numbers


def settled_thresholds(objects: Objects, project: Project, kind_id: int) -> Project:
    """With a kind's thresholds checked against these objects. A size in pixels stays so if the project gets a unit."""
    thresholds = list(project.thresholds)
    for place, each in enumerate(thresholds):
        is_size = each.kind_id == kind_id and _resolved(objects, project, each)[0].unit and each.measure not in _PLACES
        thresholds[place] = replace(each, value=project.kept_in_pixels(each.value)) if is_size else each
    return replace(project, thresholds=tuple(thresholds))


def _resolved(objects: Objects, project: Project, threshold: Threshold) -> tuple[Column, float]:
    """A threshold's column, and its value in that column's unit."""
    names = {as_heading(name): name for name in objects.columns if name not in _NOT_MEASURES}
    if (name := names.get(asked := as_heading(threshold.measure))) is None:
        near = [names[key] for key in get_close_matches(asked, names, 3, 0.3)]
        needs = next((f" It needs {need}." for word, need in _NEEDS.items() if word in asked), "")
        raise BayesBrushError(
            f"The threshold “{threshold}” names no measure of these objects."
            + (needs or f" They have {', '.join(near or ['roundness'])} and the other columns of their table.")
        )
    column, value = objects.columns[name], threshold.value
    if column.unit and name not in _PLACES:
        power = next(key for key, mark in POWERS.items() if column.unit == objects.stack.unit + mark)
        value = amount_in(project.quantity(value, power), objects.stack.pixel_size, power)
    if isinstance(value, Quantity):
        raise BayesBrushError(f"{name} has no unit to choose, so its threshold must be a plain number.")
    return column, value
