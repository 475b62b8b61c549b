"""What the report says of kinds of objects, comparisons between groups, and change."""

from dataclasses import dataclass

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.batch.comparing import compare
from bayesbrush.batch.study import Study
from bayesbrush.evaluation.change_check import ChangeEstimate
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.project.document import Project
from bayesbrush.project.kinds import threshold_text
from bayesbrush.tables.comparison import Comparison
from bayesbrush_app.wording import percent


@dataclass(frozen=True)
class Compared:
    comparisons: list[Comparison]
    problems: list[str]  # of those that can no longer be made

    @classmethod
    def of(cls, study: Study | None) -> "Compared":
        """Each that was ever made of this study is made again from its present records."""
        found = cls([], [])
        if study is None:
            return found
        for question in study.questions:
            try:
                found.comparisons.append(compare(study, question))
            except BayesBrushError as error:
                found.problems.append(f"{question.measure} can no longer be compared by {question.by}. {error}")
        return found


def comparison_methods(found: Comparison) -> str:
    """Sentences for a paper's methods section."""
    question, sizes = found.question, ", ".join(f"{len(group.values)} {group.name}" for group in found.groups)
    unit = question.replicate or "image"
    averaged = f", each the mean of its {found.of_rows}s" if found.of_rows != unit else ""
    sentences = [
        f"The measure {question.measure} was compared by {question.by} with Welch's two-sided t-test, "
        f"on one value for each {unit}{averaged} (n = {sizes}). Differences from {question.reference} are given with "
        "95% intervals."
    ]
    if len(found.contrasts) > 1:
        sentences.append(
            f"The p-values, but not the intervals, were adjusted for {len(found.contrasts)} comparisons (Holm 1979)."
        )
    if found.is_checked:
        points = sum(group.bias.points for group in found.groups if group.bias)
        sentences.append(
            f"Each group's mean was corrected for its maps' bias, estimated from {points:,} random points drawn within "
            "the groups and stratified by mapped action (Olofsson et al. 2014), and the variance of that estimate was "
            "added to the variance between replicates."
        )
    else:
        sentences.append("The comparison was not checked for errors of the maps that differ between the groups.")
    return " ".join(sentences)


def kind_methods(project: Project, confusion: Confusion | None) -> list[str]:
    rules = {kind.name: threshold_text(project, kind.id) for kind in project.kinds}
    sentences = [f"An object was {name} where {rule}." for name, rule in rules.items() if rule]
    if confusion:
        rejected = f", with {percent(confusion.reject_rate)} rejected" if confusion.reject_rate else ""
        sentences.append(
            f"{'Other objects' if sentences else 'Objects'} were sorted into kinds by least expected loss, from "
            f"Student-t densities of their size, shape, intensity and texture. {confusion.method}, accuracy was "
            f"{percent(confusion.accuracy)}{rejected}."
        )
    return sentences


def change_methods(found: ChangeEstimate | None) -> str:
    checked = (
        f"Its areas were estimated from {found.points:,} random points, stratified by mapped change and labelled on "
        "both dates (Olofsson et al. 2014)."
        if found
        else "Its areas were not corrected for the errors of the two maps."
    )
    return f"Change was found by comparing the two dates' maps on the earlier grid, where both were clear. {checked}"
