"""A paragraph for a paper's methods section."""

from collections import Counter
from collections.abc import Iterator

from bayesbrush import __version__
from bayesbrush._util.words import counted, listed
from bayesbrush.data.ids import CLASS_IDS, REJECT, SOMETHING_ELSE
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.model.auto.model import AutoModel, texture_of
from bayesbrush.model.decision.loss import LossMatrix, for_classes
from bayesbrush.model.decision.risk import hopeless_actions
from bayesbrush.model.model import Model
from bayesbrush.model.textbook import em_fits
from bayesbrush.project.document import Project
from bayesbrush.project.quantities import amount_of
from bayesbrush_app.report.sections import Checked, Section
from bayesbrush_app.wording import percent, with_interval

_PRIORS = {
    "equal": "were equal",
    "samples": "followed the sample counts",
    "image": "were estimated from each image by expectation-maximisation (Saerens et al. 2002)",
}
_MOST_COSTS_LISTED = 12


def methods_paragraph(
    project: Project, model: Model, used: int, confusion: Confusion, sections: list[Section], study: Checked | None
) -> str:
    loss = for_classes(project.loss, model.outcome_ids)
    can_reject = REJECT not in hopeless_actions(loss)
    checks = [sentence for section in sections for sentence in _checks(section, can_reject)]
    checks += _points("Areas", study) if study else []
    sentences = [
        *_model(project, model, used),
        f"The action of least expected loss was taken, {_costs(project, loss, can_reject)}.",
        f"On the labelled samples, accuracy was {_accuracy(confusion, can_reject)} ({_lower(confusion.method)}).",
    ]
    if project.images and not checks:
        sentences.append(
            "These samples were chosen, not drawn at random, so that figure need not hold for the whole map."
        )
    return " ".join([*sentences, *_measurements(project, sections), *checks])


def _model(project: Project, model: Model, used: int) -> Iterator[str]:
    settings, names = project.settings, model.space.pixel.names
    samples = counted(used, "training sample")
    if used < (labelled := int(project.sample_counts.sum())):
        samples += f" drawn from {labelled:,} labelled"
    yield (
        f"{'Pixels' if project.images else 'Samples'} were classified with BayesBrush {__version__} into "
        f"{', '.join(project.names(model.class_ids))}, from {samples}."
    )
    channels = ", ".join(names) if len(names) <= 8 else f"{len(names)} channels"
    if len(model.space.names) < len(names):
        channels = f"the first {len(model.space.names)} principal components of {channels}"
    yield f"Each class was modelled on {channels} by {_density(project, model)}."
    if isinstance(model, AutoModel) and model.network:
        yield "A small neural network, trained on the same pixels, refined the log-likelihoods."
    if (texture := texture_of(model)) and texture.scale > 1:
        yield f"Texture was measured on the image reduced {texture.scale} times."
    if texture and texture.in_depth:
        size = texture.pixel_size
        apart = f"{size.depth:g} {size.unit} apart" if size and size.depth else "assumed to be one pixel apart"
        yield f"Context reached across planes, which were {apart}."
    if settings.pooled and settings.uses("pooled"):
        yield "The classes shared one pooled covariance."
    if model.reference and model.reference.adapt and model.reference.images:
        yield "Each image's exposure, white balance and stain were estimated and allowed for before it was classified."
    priors = settings.priors
    if isinstance(priors, str):
        yield f"Class priors {_PRIORS[priors]}."
    else:
        shares = zip(project.names(model.class_ids), model.priors, strict=True)
        yield f"Class priors were set to {', '.join(f'{prior:.3g} for {name}' for name, prior in shares)}."
    if model.something_else:
        yield f"A further class of uniform density and prior {model.something_else:g} stood for anything not sampled."
    if model.smoothing:
        yield f"Posteriors were smoothed by an edge-preserving filter of strength {model.smoothing:.2g}."
    if model.obeys_strokes and project.painted:
        yield "Painted pixels kept their class, and corrected the like pixels around them."
    if touched := [entry for entry in project.images if entry.touch_ups]:
        pixels = counted(sum(len(entry.touch_ups or ()) for entry in touched), "pixel")
        where = listed([entry.name for entry in touched])
        yield f"The analyst set the class of {pixels} in {where} by hand; these did not train the model."


def _costs(project: Project, loss: LossMatrix, can_reject: bool) -> str:
    """Every cost that could decide a pixel: the commonest, and then the exceptions to it."""
    names, never = {key: category.name for key, category in project.categories.items()}, hopeless_actions(loss)
    cells = {
        (action, truth): cost
        for action, row in zip(loss.action_ids, loss.costs.tolist(), strict=True)
        for truth, cost in zip(loss.class_ids, row, strict=True)
        if action in CLASS_IDS or action not in never
    }
    mistakes = Counter(cost for (action, truth), cost in cells.items() if action in CLASS_IDS and action != truth)
    usual = min(mistakes, key=lambda cost: (-mistakes[cost], cost), default=1.0)
    others = [
        f"calling {names[truth]} {names[action]} cost {cost:g}"
        if action != truth
        else f"finding {names[truth]} cost {cost:g}"
        for (action, truth), cost in cells.items()
        if action in CLASS_IDS and cost != (0 if action == truth else usual)
    ]
    extras = []
    for action in (action for action in loss.action_ids if action not in CLASS_IDS and action not in never):
        deed = "leaving a pixel undecided (Reject)" if action == REJECT else f"the action “{names[action]}”"
        by_class = {truth: cells[action, truth] for truth in loss.class_ids}
        if len({cost for truth, cost in by_class.items() if truth != SOMETHING_ELSE or cost}) == 1:
            extras.append(f"{deed} cost {max(by_class.values(), key=abs):g}")
        else:
            extras.append(f"{deed} cost {', '.join(f'{cost:g} for {names[key]}' for key, cost in by_class.items())}")
    if len(others) > _MOST_COSTS_LISTED:
        return "under the loss matrix given in this report" + (", which allowed rejection" if can_reject else "")
    return "where " + "; ".join([*others, f"{'any other' if others else 'every'} mistake cost {usual:g}", *extras])


def _measurements(project: Project, sections: list[Section]) -> Iterator[str]:
    sizes, objects = {size for section in sections if (size := section.survey.pixel_size)}, project.objects_for()
    if len(sizes) == 1:
        size = sizes.pop()
        yield f"A pixel measured {size.width:g} × {size.height:g} {size.unit}."
    if background := [category.name for category in project.classes if category.background]:
        yield f"Shares of area exclude {', '.join(background)}."
    if sections and sections[0].survey.sieve_remark:
        yield f"Areas were counted {sections[0].survey.sieve_remark}."
    if project.map_regions:
        yield "Each connected piece of the map that was not background was measured as a region."
        if holding := project.names(project.map_regions.holding):
            yield f"Pieces without {' or '.join(holding)} were left out."
    if any(index.bands is None for index in objects.indices):
        yield "Stains were separated by colour deconvolution with fixed vectors (Ruifrok and Johnston 2001)."
    if objects.class_ids:
        steps = ["holes were filled"] if objects.fill_holes else []
        steps += (
            [f"touching objects were split by a watershed of eagerness {objects.eagerness:g}"] if objects.split else []
        )
        if objects.min_size is None:
            steps.append(
                "specks were dropped, being under the square root of the pixels of the painted images' typical object"
            )
        elif amount_of(objects.min_size):
            steps.append(f"those under {objects.min_size} were dropped")
        steps += [f"those over {objects.max_size} were dropped"] if objects.max_size is not None else []
        steps += ["those on the border were dropped"] if objects.drop_border else []
        yield (
            "; ".join([f"Objects were connected pixels of {', '.join(project.names(objects.class_ids))}", *steps]) + "."
        )
        if amount_of(objects.ring):
            yield f"A ring {objects.ring} wide was measured around each."
        found = [section.survey.objects for section in sections if section.survey.objects is not None]
        if changed := sum(each.changes.changed for each in found):
            yield f"The analyst deleted, merged or cut {counted(changed, 'object')}."


def _checks(section: Section, can_reject: bool) -> list[str]:
    name, sentences = section.entry.name, []
    if section.truth:
        sentences.append(f"Against a ground-truth mask of {name}, accuracy was {_accuracy(section.truth, can_reject)}.")
    return sentences + (_points(f"Areas in {name}", section.checked) if section.checked else [])


def _points(subject: str, checked: Checked) -> list[str]:
    blind = " and labelled blind" if checked.check.blind else ""
    sentences = [
        f"{subject} were {_lower(checked.estimate.confusion.method)}, stratified by mapped action{blind} "
        "(Olofsson et al. 2014), with 95% intervals from Dirichlet posteriors."
    ]
    if checked.estimate.accuracy and not checked.caution:
        sentences.append(f"By those points, accuracy was {with_interval(checked.estimate.accuracy)}.")
    return sentences


def _accuracy(confusion: Confusion, can_reject: bool) -> str:
    rejected = f" on what was decided, with {percent(confusion.reject_rate)} rejected" if can_reject else ""
    return percent(confusion.accuracy) + rejected


def _lower(text: str) -> str:
    return text[0].lower() + text[1:]


def _density(project: Project, model: Model) -> str:
    settings = project.settings
    counts = ", ".join(str(len(fit.mixture.weights)) for fit in em_fits(model))
    return {
        "naive": "an independent Gaussian for each channel",
        "gaussian": "one Gaussian with full covariance",
        "mixture": f"a Gaussian mixture with {settings.covariance} covariances, fitted by expectation-maximisation "
        f"({counts} components)",
        "bayesian": "the Student-t predictive density of a Gaussian with a Normal-Wishart prior",
        "histogram": f"a histogram with {settings.bins} bins on each axis",
        "auto": "regularised mixtures of Student-t densities"
        + (" over their values and multiscale texture, self-trained on unlabelled pixels" if texture_of(model) else ""),
    }[settings.model]
