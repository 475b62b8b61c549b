"""A paragraph for a paper's methods section."""

from bayesbrush import __version__
from bayesbrush.decision.loss import LossMatrix, reject_cost_of
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.model import Model
from bayesbrush.project.document import Project
from bayesbrush_app.wording import counted, percent

_PRIORS = {
    "equal": "were equal",
    "samples": "followed the sample counts",
    "image": "were estimated from each image by expectation-maximisation (Saerens et al. 2002)",
}


def methods_paragraph(project: Project, model: Model, confusion: Confusion, checked_points: int) -> str:
    settings, cost = project.settings, reject_cost_of(project.loss)
    names = model.space.pixel.names
    channels = ", ".join(names) if len(names) <= 8 else f"{len(names)} channels"
    priors = _PRIORS[settings.priors] if isinstance(settings.priors, str) else "were set by the analyst"
    if project.loss == LossMatrix.zero_one(project.loss.class_ids, cost):
        rule = "zero-one loss" + (f", with a reject option that cost {cost:g}" if cost < 1 else "")
    else:
        rule = "a loss matrix set by the analyst, which included a reject option"
    samples = counted(int(project.sample_counts.sum()), "training sample")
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
        f"Accuracy on accepted samples was {percent(confusion.accuracy)}, with {percent(confusion.reject_rate)} "
        f"rejected ({confusion.method[0].lower()}{confusion.method[1:]}).",
        f"Areas were corrected from {counted(checked_points, 'random point')}, stratified by mapped action and "
        "labelled blind (Olofsson et al. 2014), with 95% intervals from Dirichlet posteriors." * bool(checked_points),
    ]
    return " ".join(filter(None, sentences))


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
        + (" over colour and multiscale texture features, refined on unlabelled pixels" if model.space.context else ""),
    }[settings.model]
