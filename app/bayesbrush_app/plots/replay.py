"""One frame of the samples arriving, and all of them as a GIF."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import with_progress
from bayesbrush.data.image import Image
from bayesbrush.evaluation.projection import project_model, usual_axes
from bayesbrush.evaluation.replay import Replay
from bayesbrush.io.export.render import blended, palette
from bayesbrush.io.files import atomic_write
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.project.document import Project
from bayesbrush_app.plots import marks
from bayesbrush_app.plots.feature_space import Layers, draw_feature_space
from bayesbrush_app.plots.figure import Drawing, render

FRAME_MILLISECONDS = 250
_MOST_GIF_FRAMES = 600
_GIF_SIZE, _GIF_SIZE_WITH_MAP = (720, 440), (1040, 420)
_MAP_SIDE = 300
_MOST_MEANS_LISTED = 3
_LEGEND_INCHES = 2.1  # fixed, so that the plots stay still while its numbers change


def replay_frame(
    project: Project, replay: Replay, frame: int, shown: tuple[int, Image] | None, store: FeatureStore
) -> Drawing:
    """`shown` is the id and the image whose posterior map goes beside the feature space."""
    model, samples = replay.model(frame), replay.arrived(frame).samples
    caption = f"After {len(samples):,} of {len(replay.training.samples):,} samples" if frame else "The prior"
    projection = replace(project_model(model, replay.training, usual_axes(model)), caption=caption)
    found = replay.overview(model, shown[1], store, _MAP_SIDE) if shown else None
    layers = Layers("posteriors", components=frame > 0 or replay.settings.model == "bayesian", starts=False)

    def draw(figure: Any) -> None:
        space, *rest = figure.subplots(1, 2 if shown else 1, squeeze=False)[0]
        keys = draw_feature_space(space, project, projection, samples, layers)
        if found and shown:
            rest[0].imshow(blended(found.posteriors.planes, palette(project)[list(model.outcome_ids)]))
            if len(here := samples[samples.image_ids == shown[0]]):
                marks.scatter(rest[0], project, np.column_stack([here.x, here.y]) / found.step, here)
            rest[0].set_axis_off()
        share = min(_LEGEND_INCHES / figure.get_figwidth(), 0.45)
        marks.legend(figure, marks.keys(project, model.class_ids, _parameters(replay, frame)) + keys, share)

    return draw


def _parameters(replay: Replay, frame: int) -> dict[int, str]:
    """What follows each class's name in the legend."""
    alphas = replay.alphas(frame)
    if replay.settings.model != "bayesian":
        counts = replay.arrived(frame).counts
        return {
            key: f"\nn = {counts[key]:,}   α = {alpha:g}" for key, alpha in zip(replay.class_ids, alphas, strict=True)
        }
    remarks = {}
    for class_id, belief, alpha in zip(replay.class_ids, replay.beliefs(frame), alphas, strict=True):
        mean = [f"{value:.4g}" for value in belief.mean]
        if len(mean) > _MOST_MEANS_LISTED:
            mean[_MOST_MEANS_LISTED - 1 :] = ["…"]
        remarks[class_id] = f"\nm = ({', '.join(mean)})\nβ = {belief.beta:g}  ν = {belief.nu:g}  α = {alpha:g}"
    return remarks


def write_gif(
    path: Path, project: Project, replay: Replay, shown: tuple[int, Image] | None, store: FeatureStore
) -> None:
    import PIL.Image

    count = len(replay.counts)
    if count > _MOST_GIF_FRAMES:
        raise BayesBrushError(
            f"A GIF can have {_MOST_GIF_FRAMES} frames, and one for every sample would make {count:,}."
        )

    def picture(frame: int) -> PIL.Image.Image:
        drawing = replay_frame(project, replay, frame, shown, store)
        return PIL.Image.fromarray(render(drawing, _GIF_SIZE_WITH_MAP if shown else _GIF_SIZE).rgba).convert("RGB")

    frames = map(picture, with_progress(range(count), count))
    with atomic_write(path) as file:
        next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=FRAME_MILLISECONDS, loop=0)
