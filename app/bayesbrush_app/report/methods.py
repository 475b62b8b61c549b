"""A paragraph for a paper's methods section."""

from bayesbrush import __version__
from bayesbrush._util.words import counted
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.map_check import CheckEstimate
from bayesbrush.model.decision.loss import LossMatrix, reject_cost_of
from bayesbrush.model.fitted import Model
from bayesbrush.project.document import Project
from bayesbrush_app.wording import percent, with_interval

_PRIORS = {
    "equal": "were equal",
    "samples": "followed the sample counts",
    "image": "were estimated from each image by expectation-maximisation (Saerens et al. 2002)",
}


def methods_paragraph(project: Project, model: Model, used: int, confusion: Confusion, checks: list[str]) -> str:
    settings, cost = project.settings, reject_cost_of(project.loss)
    names = model.space.pixel.names
    channels = ", ".join(names) if len(names) <= 8 else f"{len(names)} channels"
    priors = _PRIORS[settings.priors] if isinstance(settings.priors, str) else "were set by the analyst"
    if project.loss == LossMatrix.zero_one(project.loss.class_ids, cost):
        rule = "zero-one loss" + (f", with a reject option that cost {cost:g}" if cost < 1 else "")
    else:
        rule = "a loss matrix set by the analyst, which included a reject option"
    samples = counted(used, "training sample")
    if used < (labelled := int(project.sample_counts.sum())):
        samples += f" drawn from {labelled:,} labelled"
    background = ", ".join(category.name for category in project.classes if category.background)
    sizes = {size for entry in project.images if (size := project.pixel_size_of(entry))}
    sentences = [
        f"{'Pixels' if project.images else 'Samples'} were classified with BayesBrush {__version__} into "
        f"{', '.join(project.names(model.class_ids))}, from {samples}.",
        f"Each class was modelled on {channels} by {_density(project, model)}.",
        f"Class priors {priors}.",
        f"A further class of uniform density and prior {model.something_else:g} stood for anything not sampled."
        * bool(model.something_else),
        f"Posteriors were smoothed by an edge-preserving filter of strength {model.smoothing:g}."
        * bool(model.smoothing),
        f"The action of least expected loss was taken under {rule}.",
        f"On the labelled samples, accuracy was {percent(confusion.accuracy)} with {percent(confusion.reject_rate)} "
        f"rejected ({confusion.method[0].lower()}{confusion.method[1:]}).",
        "These samples were chosen, not drawn at random, so that figure need not hold for the whole map."
        * (bool(project.images) and not any(checks)),
        *(f"A pixel measured {size.width:g} × {size.height:g} {size.unit}." for size in sizes if len(sizes) == 1),
        f"Shares of area exclude {background}." * bool(background),
        *checks,
    ]
    return " ".join(filter(None, sentences))


def check_sentence(name: str, truth: Confusion | None, checked: CheckEstimate | None, stale: bool) -> str:
    sentences = []
    if truth:
        sentences.append(
            f"Against a ground-truth mask of {name}, accuracy was {percent(truth.accuracy)} with "
            f"{percent(truth.reject_rate)} rejected."
        )
    if checked:
        sentences.append(
            f"Areas in {name} were {checked.confusion.method[0].lower()}{checked.confusion.method[1:]}, stratified "
            "by mapped action and labelled blind (Olofsson et al. 2014), with 95% intervals from Dirichlet posteriors."
        )
        if checked.accuracy and not stale:
            sentences.append(f"By those points, accuracy on accepted pixels was {with_interval(checked.accuracy)}.")
    return " ".join(sentences)


def _density(project: Project, model: Model) -> str:
    settings = project.settings
    counts = ", ".join(str(len(fit.mixture.weights)) for fit in model.fits)
    return {
        "naive": "an independent Gaussian for each channel",
        "gaussian": "one Gaussian with full covariance",
        "mixture": f"a Gaussian mixture with {settings.covariance} covariances, fitted by expectation-maximisation "
        f"({counts} components)",
        "bayesian": "the Student-t predictive density of a Gaussian with a Normal-Wishart prior",
        "histogram": f"a histogram with {settings.bins} bins on each axis",
        "auto": "regularised mixtures of Student-t densities"
        + (" over their values and multiscale texture, refined on unlabelled pixels" if model.space.context else ""),
    }[settings.model]
