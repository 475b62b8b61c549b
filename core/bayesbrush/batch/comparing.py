"""Comparing the groups of a study. It works from the records, so no image is classified again."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable, counted, listed
from bayesbrush.batch import tables
from bayesbrush.batch.folder import locked
from bayesbrush.batch.journal import Record
from bayesbrush.batch.measures import find_measure, totals_of
from bayesbrush.batch.study import Row, Study, common_size
from bayesbrush.evaluation.groups import Bias, Group, contrasts, true_share
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.project.document import SKIPPED, Project
from bayesbrush.tables.comparison import Comparison, Question, comparison_table

_CONTROL = re.compile(r"(?<![a-z])(controls?|ctrl|ctl|untreated|mock|vehicle|wt|wild.?type)(?![a-z])")


class _Value(NamedTuple):
    """Of one image, or one plane."""

    row: Row
    total: float
    number: int  # of the values in that total


Replicates = dict[str, list[_Value]]  # by name


def compare(study: Study, question: Question) -> Comparison:
    project = study.named
    name, measure = find_measure(project, study, question.measure)
    by, replicate = study.condition(question.by), question.replicate
    replicate = "" if comparable(replicate) in ("", "image") else study.condition(replicate)
    totals = totals_of(project, study, measure)
    values = list(map(_Value, study.rows, totals.sums, totals.counts))
    parts, notes = _replicates(values, by, replicate), _left_out(values, name, [by, replicate])
    if len(names := sorted(parts, key=_natural)) < 2:
        raise BayesBrushError(
            " ".join([f"A comparison needs two groups with a value, and {by} gives {len(names)}.", *notes])
        )
    reference = _reference(names, question.reference, by)
    names = [reference, *(group for group in names if group != reference)]
    groups = [Group(group, np.array([*map(_mean, parts[group].values())])) for group in names]
    class_id = next((each.id for each in project.classes if measure[:2] == ("summary", f"{each.name}_share")), None)
    if class_id and study.is_checked_within(study.groups(by)[group] for group in names):
        biases = [_bias(project, study, parts[group.name], class_id, group.mean) for group in groups]
        groups = [
            group._replace(bias=bias if all(biases) else None) for group, bias in zip(groups, biases, strict=True)
        ]
    found = contrasts(groups[1:], groups[0])
    if alone := [group.name for group in groups if len(group.values) == 1]:
        notes.append(f"There is only one replicate of {listed(alone)}, which gives no spread, no interval and no p.")
    elif flat := [group.name for group, contrast in zip(groups[1:], found, strict=True) if contrast.p is None]:
        notes.append(f"The replicates of {listed([reference, *flat])} do not vary, so there is no interval and no p.")
    if replicate and (shared := sorted(set(parts[reference]).intersection(*parts.values()))):
        notes.append(f"Every group has a {replicate} called {listed(shared)}. They were taken to be different ones.")
    if joined := _with_several_parts(value.row for value in values):
        notes.append(f"The planes, time points or positions of each stack were averaged: {listed(joined)}.")
    question = Question(name, by, replicate, reference)
    images = [[[_mean([value]) for value in each] for each in parts[group].values()] for group in names]
    return Comparison(question, totals.unit, measure.of_rows, class_id is not None, groups, images, found, notes)


def write_comparison(
    path: Path, question: Question, draw: Callable[[Comparison, Path], None] | None = None
) -> Comparison:
    """Compare the groups of the results in a folder, and put the table there. `draw` writes a figure beside it."""
    if not Study.read(path).rows:
        raise BayesBrushError(f"{path} holds no results of a run.")
    with locked(path) as folder:
        found = compare(Study.of(folder), question)
        with folder.writing("comparison") as staging:
            write_csv(staging / tables.COMPARISON, comparison_table(found))
            if draw:
                for name in tables.FIGURES:
                    draw(found, staging / name)
            else:
                folder.retire_files(tables.FIGURES)
        folder.journal.add(Record(question=found.question))
    found.notes.extend(folder.notes)
    return found


def _replicates(values: Sequence[_Value], by: str, replicate: str) -> dict[str, Replicates]:
    """By group. Without a column for them each file is a replicate, with all its planes."""
    found: dict[str, Replicates] = {}
    for value in values:
        group, name = value.row.conditions[by], value.row.conditions[replicate] if replicate else value.row.file_name
        if group and name and value.number:
            found.setdefault(group, {}).setdefault(name, []).append(value)
    return found


def _mean(values: Sequence[_Value]) -> float:
    return sum(value.total for value in values) / sum(value.number for value in values)


def _left_out(values: Sequence[_Value], measure: str, columns: Sequence[str]) -> list[str]:
    lacking = {name: [v.row.name for v in values if not v.row.conditions[name]] for name in columns if name}
    lacking[measure] = [value.row.name for value in values if not value.number]
    return [
        f"Left out, for want of a value of {what}: {counted(len(images), 'image')} ({listed(images)})."
        for what, images in lacking.items()
        if images
    ]


def _with_several_parts(rows: Iterable[Row]) -> list[str]:
    parts = Counter(row.file_name for row in rows for _ in range(row.counted.moments))
    return [name for name, count in parts.items() if count > 1]


def _reference(names: Sequence[str], wanted: str, by: str) -> str:
    """By default the group that is named like a control, or else the first."""
    if not wanted:
        return next((name for name in sorted(names, key=len) if _CONTROL.search(comparable(name))), names[0])
    if found := [name for name in names if comparable(name) in (comparable(wanted), wanted.replace(",", "."))]:
        return found[0]
    raise BayesBrushError(f"“{wanted}” is not one of the groups of {by} ({listed(names)}).")


def _bias(project: Project, study: Study, replicates: Replicates, class_id: int, mean: float) -> Bias | None:
    """The group's true share by its own points, less its `mean`. Each replicate counts alike, however large it is."""
    actions, answers = list(project.loss.action_ids), [*project.class_ids, SKIPPED]
    in_share = [action for action in actions if not project.categories[action].background]
    rows = [(value.row, len(values)) for values in replicates.values() for value in values]
    wholes = [sum(plane.inside.weighted[in_share].sum() for plane in row.result.planes) for row, _ in rows]
    # Points fell by area on the ground, so a pixel of each image is first given its own.
    sizes = np.array(common_size([row for row, _ in rows])[1])
    weights = 1 / (np.array(wholes) * sizes * [images for _, images in rows])
    mapped = np.array([sum(row.frame(plane).weighted[actions] for plane in row.result.planes) for row, _ in rows])
    points = np.zeros((len(rows), len(actions), len(answers)))
    for place, (row, _) in enumerate(rows):
        for action, answer, count in study.checks.answers.get(row.name, ()):
            points[place, actions.index(action), answers.index(answer)] += count
    counted = np.isin(project.class_ids, in_share)
    found = true_share(weights, mapped * sizes[:, None], points, counted, project.class_ids.index(class_id))
    return Bias(found[0] - mean, found[1], int(points[..., :-1].sum())) if found else None


def _natural(name: str) -> list[float | str]:
    """So that a dose of 2 comes before one of 10."""
    return [
        float(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+(?:\.\d+)?)", name.casefold()))
    ]
