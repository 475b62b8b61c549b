"""What a run did, and the sentences that say so."""

from dataclasses import dataclass, field

from bayesbrush._util.words import counted
from bayesbrush.batch.study import Study
from bayesbrush.io.images.listing import Source
from bayesbrush.project.document import Project

CLASH = "to avoid a clash."  # the end of a note about a file's name
_MOST_ALIKE = 3  # notes that differ only in their file


@dataclass
class Summary:
    project: Project  # with the run's own options
    done: int = 0
    resumed: int = 0
    failures: list[str] = field(default_factory=list)
    failed: list[Source] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    study: Study | None = None

    def sentence(self) -> str:
        parts = [f"Classified {counted(self.done, 'image')}"]
        if self.resumed:
            parts.append(f"{self.resumed:,} already done")
        if self.failures:
            parts.append(f"{len(self.failures):,} failed")
        return "; ".join(parts) + "."

    def about_specks(self) -> str:
        """What the smallest size that was chosen has left out, if anything."""
        rows = self.study.rows if self.study and self.project.objects.min_size is None else []
        dropped = sum(sizes.dropped for row in rows for each in row.counted.populations for sizes in each.sizes)
        remedy = "sizes.csv has the smallest size, and --min-size sets another"
        return f"Left out of the objects: {counted(dropped, 'speck')}. {remedy}." if dropped else ""

    def brief_notes(self) -> list[str]:
        """The notes, with many that say the same of different files counted and not listed."""
        kinds: dict[str, list[str]] = {}
        for note in self.notes:
            kind = CLASH if note.endswith(CLASH) else note.partition(": ")[2] or note
            kinds.setdefault(kind, []).append(note)
        sentences = []
        for notes in kinds.values():
            sentences += notes[:_MOST_ALIKE]
            if len(notes) > _MOST_ALIKE:
                sentences.append(f"The same goes for {counted(len(notes) - _MOST_ALIKE, 'more file')}.")
        return sentences

    def advice(self) -> str:
        """Where to look first."""
        flagged = [row for row in self.study.ranked if row.result.review.warnings] if self.study else []
        if not (self.study and self.study.rows):
            return ""
        if not flagged:
            return "" if all(row.result.review.painted for row in self.study.rows) else about_warnings(0)
        first, lit_otherwise = flagged[0], any(row.result.review.lighting_shift for row in flagged)
        lit_otherwise &= not self.project.settings.adapts
        return (
            f"{counted(len(flagged), 'image')} to look at in {self.study.folder / 'review.html'}. The first is "
            f"{first.name}: {first.result.review.reason}."
            + (" Training with --adapt would allow for their lighting." if lit_otherwise else "")
        )


def about_warnings(flagged: int) -> str:
    """A warning says that an image is unlike the painted ones. The lack of one says nothing about its map."""
    found = f"{flagged:,} may be unlike the painted ones" if flagged else "None looks unlike the painted ones"
    return f"{found}, but only a check shows how right the maps are."
