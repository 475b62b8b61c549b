"""A confusion matrix and its figures, as every panel shows them."""

from typing import Literal

import numpy as np

from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.project.document import Project
from bayesbrush_app.gui.widgets.matrix import Cell, Heading, Matrix, shade
from bayesbrush_app.wording import figures, percent

Shown = Literal["counts", "of class", "of all"]  # the last two are percentages


def _brief(share: float | None) -> str:
    """A character fewer in each column lets five classes fit a laptop's panel."""
    return percent(share).replace("100.0", "100")


def show_confusion(
    table: Matrix,
    project: Project,
    confusion: Confusion | None,
    shown: Shown,
    also: Confusion | None = None,
    with_precision: bool = True,
) -> None:
    """`also` is the training confusion, whose recall gets a row of its own."""
    if confusion is None:
        table.display([], [], lambda place, field: Cell())
        return
    loss, counts, precision = confusion.loss, confusion.counts, confusion.precision
    actions, classes = ([project.categories[key] for key in ids] for ids in (loss.action_ids, loss.class_ids))
    recalls = [confusion.recall, *([also.recall] if also else [])]
    totals, whole = counts.sum(axis=0), max(counts.sum(), 1e-12)
    shares = counts / np.maximum(totals, 1e-12)

    def cell(place: int, field: int) -> Cell:
        if place >= len(actions):
            rates = recalls[place - len(actions)]
            return (
                Cell(_brief(rates[field]), "The share of this class that was found.") if field < len(rates) else Cell()
            )
        if field == len(classes):
            return (
                Cell(_brief(precision[place]), "The share of this decision that was right.")
                if place < len(precision)
                else Cell()
            )
        count, share, right = round(counts[place, field]), shares[place, field], actions[place] == classes[field]
        hint = f"{percent(share)} of {classes[field].name} ({count:,} of {totals[field]:,.0f}) got the decision "
        hint += f"{actions[place].name}."
        if right:
            hint += f" Of those decisions, {percent(precision[place])} were right."
        return Cell(
            f"{count:,}"
            if shown == "counts"
            else _brief(share if shown == "of class" else counts[place, field] / whole),
            hint,
            shade("#2a8fd0" if right else "#e0602a", 0.8 * share**0.5),
        )

    rows: list[Heading] = [*actions, *("Recall", "Training recall")[: len(recalls)]]
    table.display(rows, [*classes, *(["Precision"] if with_precision else [])], cell)


def summary(confusion: Confusion, whole: str = "the area checked") -> str:
    """`whole` names what the confusion counts, so that the share rejected says what it is a share of."""
    shown = figures(confusion)
    shown["Rejected"] += f" of {whole}"
    if confusion.coverage == 1:  # nothing was rejected
        shown = {"Accuracy": shown.pop("Accuracy on accepted")} | shown
        del shown["Rejected"], shown["Coverage"]
    return " · ".join(f"{name} {value}".replace(" ", "\N{NO-BREAK SPACE}") for name, value in shown.items())
