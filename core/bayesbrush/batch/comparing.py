"""Comparing the groups of a study. It works from the records, so no image is classified again."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable, counted, listed
from bayesbrush.batch import tables
from bayesbrush.batch.folder import locked
from bayesbrush.batch.journal import Record
from bayesbrush.batch.measures import Totals, find_measure, totals_of
from bayesbrush.batch.study import Row, Study, common_size, group_key
from bayesbrush.evaluation.groups import Bias, Group, contrasts
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.project.document import Project
from bayesbrush.tables.comparison import Comparison, Question, comparison_table

_CONTROLS = ("control", "controls", "ctrl", "ctl", "untreated", "mock", "vehicle", "wt", "wild type", "wildtype")


def compare(study: Study, question: Question) -> Comparison:
    project = study.named
    name, measure = find_measure(project, study, question.measure)
    by, replicate = study.condition(question.by), question.replicate
    replicate = "" if comparable(replicate) in ("", "image") else study.condition(replicate)
    totals, members = totals_of(project, study, measure), study.groups(by)
    left_out = {
        column: [row.name for row in study.rows if not row.conditions[column]] for column in (by, replicate) if column
    }
    left_out[name] = [row.name for row, count in zip(study.rows, totals.counts, strict=True) if not count]
    notes = [
        f"Left out, for want of a value of {what}: {counted(len(images), 'image')} ({listed(images)})."
        for what, images in left_out.items()
        if images
    ]
    parts = {group: _replicates(study, rows, replicate, totals) for group, rows in members.items() if group}
    if len(names := sorted((group for group in parts if parts[group]), key=_natural)) < 2:
        raise BayesBrushError(
            " ".join([f"A comparison needs two groups with a value, and {by} gives {len(names)}.", *notes])
        )
    reference = _reference(names, question.reference, by)
    names = [reference, *(group for group in names if group != reference)]
    class_id = next((each.id for each in project.classes if measure[:2] == ("summary", f"{each.name}_share")), None)
    biases = [_bias(project, study, members[group], class_id) for group in names]
    groups = [
        Group(
            group,
            np.array([np.divide(*np.sum(each, axis=0)) for each in parts[group].values()]),
            bias if all(biases) else None,
        )
        for group, bias in zip(names, biases, strict=True)
    ]
    found = contrasts(groups[1:], groups[0])
    if alone := [group.name for group in groups if len(group.values) == 1]:
        notes.append(f"There is only one replicate of {listed(alone)}, which gives no spread, no interval and no p.")
    elif flat := [group.name for group, contrast in zip(groups[1:], found, strict=True) if contrast.p is None]:
        notes.append(f"The replicates of {listed([reference, *flat])} do not vary, so there is no interval and no p.")
    if replicate and (shared := sorted(set(parts[reference]).intersection(*(parts[group] for group in names)))):
        notes.append(f"Every group has a {replicate} called {listed(shared)}. They were taken to be different ones.")
    question = Question(name, by, replicate, reference)
    images = [[[total / count for total, count in each] for each in parts[group].values()] for group in names]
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
            for name in tables.FIGURES if draw else ():
                assert draw
                draw(found, staging / name)
            folder.retire_files([] if draw else tables.FIGURES)
        folder.journal.add(Record(question=found.question))
    found.notes.extend(folder.notes)
    return found


def _replicates(
    study: Study, rows: Sequence[Row], replicate: str, totals: Totals
) -> dict[str, list[tuple[float, int]]]:
    """Each one's sum and count in each of its rows. Without a column for them each file is one, with all its planes."""
    members, found = set(rows), dict[str, list[tuple[float, int]]]()
    for row, total, count in zip(study.rows, totals.sums, totals.counts, strict=True):
        if row in members and count and (name := row.conditions[replicate] if replicate else row.file_name):
            found.setdefault(name, []).append((total, count))
    return found


def _reference(names: Sequence[str], wanted: str, by: str) -> str:
    """By default the group that is named like a control, or else the first."""
    if not wanted:
        return next((name for name in names if comparable(name) in _CONTROLS), names[0])
    if found := [name for name in names if comparable(name) in (comparable(wanted), wanted.replace(",", "."))]:
        return found[0]
    raise BayesBrushError(f"“{wanted}” is not one of the groups of {by} ({listed(names)}).")


def _bias(project: Project, study: Study, rows: Sequence[Row], class_id: int | None) -> Bias | None:
    """The group's true share by its own points, less its share as it was counted."""
    checked = study.group_shares.get(group_key(rows))
    if checked is None or class_id not in checked.shares:
        return None
    weights = zip(rows, common_size(rows)[1], strict=True)
    pixels = np.sum([plane.inside.weighted * weight for row, weight in weights for plane in row.result.planes], axis=0)
    whole = sum(pixels[action] for action in project.loss.action_ids if not project.categories[action].background)
    share, variance = checked.shares[class_id]
    return Bias(share - float(pixels[class_id] / whole), variance, checked.points) if whole else None


def _natural(name: str) -> list[float | str]:
    """So that a dose of 2 comes before one of 10."""
    return [
        float(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+(?:\.\d+)?)", name.casefold()))
    ]
