"""Every recipe that a saved model may name.

A released recipe never changes, nor does any function that it calls, so saved projects keep their pixels.
An improvement is a new recipe.
"""

from bayesbrush.model.decision import smoothing
from bayesbrush.model.features import context
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.recipe import Recipe, Smoother

TEXTURE_1 = Recipe(
    name="texture-1",
    scale=1,
    halo=context.HALO,
    make_basis=Basis.of,
    blocks=context.context_blocks,
    features=context.context_features,
    smoother=Smoother("edge-stopping-1", smoothing.smooth, smoothing.REACH, usual_amount=2.0),
)

RECIPES = {(recipe.name, recipe.scale): recipe for recipe in [TEXTURE_1]}
