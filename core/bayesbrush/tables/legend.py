"""What the tables need to know of a project. A folder of results keeps it, so that they can be made without one."""

from dataclasses import replace
from typing import Self

import msgspec

from bayesbrush.model.decision.loss import LossMatrix, for_classes
from bayesbrush.project.document import Category, Project
from bayesbrush.project.objects import ObjectSettings
from bayesbrush.project.ratios import Ratio


class Legend(msgspec.Struct, frozen=True):
    classes: tuple[Category, ...]
    added_actions: tuple[Category, ...]
    counted: tuple[int, ...]
    kinds: tuple[Category, ...]
    ratios: tuple[Ratio, ...]
    area_unit: str | None

    @classmethod
    def of(cls, project: Project) -> Self:
        counted = project.objects.class_ids
        return cls(project.classes, project.added_actions, counted, project.kinds, project.ratios, project.area_unit)

    @property
    def project(self) -> Project:
        """One with these names and nothing else."""
        bare = Project(classes=self.classes, added_actions=self.added_actions, kinds=self.kinds, ratios=self.ratios)
        loss = for_classes(LossMatrix.zero_one(()), bare.class_ids, [action.id for action in self.added_actions])
        return replace(bare, loss=loss, objects=ObjectSettings(self.counted), area_unit=self.area_unit)
