"""The ratios that are worked out for each region or piece, such as nucleus to cytoplasm."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Term:
    """A class's area, or with `value`, the mean of that channel or index over the class."""

    class_id: int
    value: str = ""


@dataclass(frozen=True)
class Ratio:
    top: Term
    bottom: Term

    @property
    def terms(self) -> tuple[Term, Term]:
        return self.top, self.bottom
