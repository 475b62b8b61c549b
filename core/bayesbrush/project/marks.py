"""What the user has drawn on an image that changes its measurements, and never the model."""

from dataclasses import dataclass

from bayesbrush.data.image import Plane
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.objects import ObjectEdit
from bayesbrush.project.regions import Region


@dataclass(frozen=True)
class Marks:
    regions: tuple[Region, ...] = ()
    object_edits: tuple[tuple[Plane, tuple[ObjectEdit, ...]], ...] = ()  # of each plane that has any

    @classmethod
    def of(cls, project: Project, entry: ProjectImage) -> "Marks":
        """Those of all the planes of the entry's stack."""
        planes = [other for other in project.images if other.source == entry.source]
        return cls(entry.regions, tuple((other.plane, other.object_edits) for other in planes if other.object_edits))

    def edits_on(self, plane: Plane) -> tuple[ObjectEdit, ...]:
        """Changes to objects in 3D are kept with the first plane of their volume."""
        for place, edits in self.object_edits:
            if all(place.get(axis, 0) == plane.get(axis, 0) for axis in place | plane):
                return edits
        return ()
