"""A comparison of groups: what was asked, what a check knows of each group, and the table."""

from dataclasses import dataclass

import msgspec

from bayesbrush.evaluation.groups import Contrast, Group
from bayesbrush.tables.definitions import Rows


class Question(msgspec.Struct, frozen=True):
    measure: str  # a column of a table, such as "rust_share", or one for a class or kind, such as "area of nucleus"
    by: str  # a column of the design
    replicate: str = ""  # another. By default each image is a replicate
    reference: str = ""  # the group that the others are compared with


Answers = list[tuple[int, int, int]]  # the action that was mapped, the answer, and how many such points there are


class GroupChecks(msgspec.Struct, frozen=True):
    """The answers of a check whose points were drawn within groups."""

    signature: str  # of the maps
    groups: tuple[str, ...] = ()  # the digest of which images each holds
    answers: dict[str, Answers] = {}  # by the image's name


@dataclass(frozen=True, eq=False)
class Comparison:
    question: Question  # with each name as the study spells it
    unit: str
    of_rows: str  # what a replicate's value is the mean of: "image", "object" or "region"
    is_share: bool  # whether the measure is a class's share, which a check can correct
    groups: list[Group]  # the reference first
    images: list[list[list[float]]]  # by group and by replicate, each of its images' own mean
    contrasts: list[Contrast]  # of the groups after the first
    notes: list[str]

    @property
    def is_checked(self) -> bool:
        return self.groups[0].bias is not None

    @property
    def caution(self) -> str:
        if self.is_checked:
            return ""
        remedy = (
            "Check the map within the groups to correct it." if self.is_share else "Look at some maps of each group."
        )
        return f"Unchecked: if the map's errors differ between the groups, they can fake or hide a difference. {remedy}"


def comparison_table(found: Comparison) -> Rows:
    yield [
        "measure",
        "group",
        "n",
        "mean",
        "difference",
        "low",
        "high",
        "p",
        "p_unadjusted",
        "unit",
        "checked",
        "mapped_mean",
    ]
    state = "checked" if found.is_checked else "unchecked"
    for group, contrast in zip(found.groups, [[None] * len(Contrast._fields), *found.contrasts], strict=True):
        first = found.question.measure, group.name, len(group.values), group.mean
        yield [*first, *contrast, found.unit, state, float(group.values.mean())]
