"""The figures that describe a project's model, for a report."""

from bayesbrush.analysis import Analysis
from bayesbrush.evaluation.forecast import Forecast
from bayesbrush.evaluation.projection import project_model, usual_axes
from bayesbrush.evaluation.validation import Tested
from bayesbrush.model.textbook import em_fits
from bayesbrush_app.plots.classes import separability_bars, spectra
from bayesbrush_app.plots.feature_space import feature_space
from bayesbrush_app.plots.figure import Drawing
from bayesbrush_app.plots.fit import em_fit, em_progress
from bayesbrush_app.plots.tradeoff import trade_off


def model_figures(analysis: Analysis, tested: Tested) -> dict[str, Drawing]:
    """By title."""
    project, model, training = analysis.project, analysis.model(), analysis.training_set()
    projection = project_model(model, training, usual_axes(model))
    drawings = {"Feature space": feature_space(project, projection)}
    if len(model.space.pixel.channels.names) > 3:
        drawings["Spectra"] = spectra(project, training)
    if len(model.class_ids) > 2:
        drawings["Separability"] = separability_bars(project, tested)
    entry = next((entry for entry in project.painted if analysis.has_image(entry)), None)
    forecast = analysis.forecast(entry) if entry else Forecast.of_samples(tested)
    drawings["Rejecting, and reliability"] = trade_off(forecast, tested, project.loss)
    if em_fits(model):
        drawings["The fit"] = em_fit(project, model, projection)
        drawings["EM's log-likelihood"] = em_progress(project, model)
    return drawings
