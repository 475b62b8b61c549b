"""Every recipe that a saved model may name.

A released recipe never changes, nor does any function that it calls, so saved projects keep their pixels.
An improvement is a new recipe.
"""

from dataclasses import replace

from bayesbrush.model.decision import sharpening, smoothing
from bayesbrush.model.features import context, depth, texture
from bayesbrush.model.features.recipe import Recipe, Smoother

TEXTURE_1 = Recipe(
    name="texture-1",
    scale=1,
    halo=context.HALO,
    blocks=context.context_blocks,
    features=context.context_features,
    smoother=Smoother("edge-stopping-1", smoothing.smooth, smoothing.REACH, usual_amount=2.0),
)

SCALES = (1, 2, 4, 8)
TEXTURE_2 = {
    scale: Recipe(
        name="texture-2",
        scale=scale,
        halo=texture.HALO,
        blocks=texture.texture_blocks,
        features=texture.texture_features,
        smoother=Smoother("edge-stopping-2", smoothing.smooth, smoothing.REACH + sharpening.REACH, usual_amount=2.0),
        on_lattice=True,
    )
    for scale in SCALES
}
VOLUME_1 = {
    scale: replace(recipe, name="volume-1", blocks=depth.volume_blocks, in_depth=True)
    for scale, recipe in TEXTURE_2.items()
}

RECIPES = {(recipe.name, recipe.scale): recipe for recipe in [TEXTURE_1, *TEXTURE_2.values(), *VOLUME_1.values()]}
