"""One frame of the samples arriving, and all of them as a GIF."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.threads import with_progress
from bayesbrush.data.image import Image
from bayesbrush.evaluation.projection import project_model
from bayesbrush.evaluation.replay import Replay
from bayesbrush.io.export.render import blended, palette
from bayesbrush.io.files import atomic_write
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.predict.predictor import Predictor
from bayesbrush.predict.view import overview
from bayesbrush.project.document import Project
from bayesbrush_app.plots import marks
from bayesbrush_app.plots.feature_space import draw_feature_space
from bayesbrush_app.plots.figure import PAGE, Drawing, render

FRAME_MILLISECONDS = 250
_MAP_SIDE = 300


def replay_frame(
    project: Project, replay: Replay, frame: int, shown: tuple[int, Image] | None, store: FeatureStore
) -> Drawing:
    """`shown` is the id and the image whose posterior map goes beside the feature space."""
    model, samples = replay.model(frame), replay.arrived(frame).samples
    axes_shown = (0, 1) if len(model.space.names) == 2 else None
    caption = f"After {len(samples):,} of {len(replay.training.samples):,} samples"
    projection = replace(project_model(model, replay.training, axes_shown), caption=caption)
    found = overview(Predictor(model, shown[1], store), _MAP_SIDE) if shown else None

    def draw(figure: Any) -> None:
        space, *rest = figure.subplots(1, 2 if shown else 1, squeeze=False)[0]
        draw_feature_space(space, project, projection, samples, blend=True)
        if found and shown:
            rest[0].imshow(blended(found.posteriors.planes, palette(project)[list(model.outcome_ids)]))
            if len(here := samples[samples.image_ids == shown[0]]):
                marks.scatter(rest[0], project, np.column_stack([here.x, here.y]) / found.step, here)
            rest[0].set_axis_off()
        marks.legend(figure, project, model.class_ids)

    return draw


def write_gif(
    path: Path, project: Project, replay: Replay, shown: tuple[int, Image] | None, store: FeatureStore
) -> None:
    import PIL.Image

    frames = [
        PIL.Image.fromarray(render(replay_frame(project, replay, frame, shown, store), PAGE).rgba).convert("RGB")
        for frame in with_progress(range(len(replay.counts)), len(replay.counts))
    ]
    with atomic_write(path) as file:
        frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=FRAME_MILLISECONDS, loop=0)
